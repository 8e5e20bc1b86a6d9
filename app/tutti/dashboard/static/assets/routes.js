// Every page: its address, the least role that may see it, and its component, which gets the
// address's `:parts` as properties. A page with a `section` is listed in the bar, and the first
// of those that a role may see is its home.

export const ROUTES = [
  // Datasets

  // Training and jobs

  // Models

  // Versions

  // The audit log
];
