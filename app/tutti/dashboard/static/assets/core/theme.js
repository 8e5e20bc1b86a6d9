// Light or dark: the system's choice, until the user makes one.

import { Store } from "./store.js";

const STORED_THEME = "tutti.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export const theme = new Store();

function apply() {
  const name = localStorage.getItem(STORED_THEME) ?? (systemIsDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = name;
  theme.set(name);
}
systemIsDark.addEventListener("change", apply);
apply();

/** Use "light" or "dark" from now on. */
export function chooseTheme(name) {
  localStorage.setItem(STORED_THEME, name);
  apply();
}

/** Return a colour of the style sheet as it is now, for drawing on a canvas. */
export function colour(name) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
