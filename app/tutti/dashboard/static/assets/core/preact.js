// Preact and its hooks, with htm's `html` tag in place of JSX, which would need a build step.

import htm from "../vendor/htm/htm.module.js";
import { h } from "../vendor/preact/preact.module.js";

export * from "../vendor/preact/hooks.module.js";
export { render } from "../vendor/preact/preact.module.js";

/** A template tag for elements. A value becomes a text node or a property, never markup. */
export const html = htm.bind(h);
