// The frame of a page: its heading, tabs, cards and headline figures.

import { h } from "../dom.js";

export const link = (route, ...content) => h("a", { href: `#/${route}` }, content);

export function linkButton(route, label, { primary = false } = {}) {
  return h(`a.button${primary ? ".primary" : ""}`, { href: `#/${route}` }, label);
}

/** `breadcrumbs` is a list of [route, label] for the pages above this one. */
export function heading({ title, badges, about, breadcrumbs = [], actions }) {
  return h(
    "header.heading",
    {},
    h(
      "div",
      {},
      breadcrumbs.length > 0 &&
        h(
          "nav.breadcrumbs",
          { "aria-label": "Breadcrumb" },
          breadcrumbs.map((step) => link(...step)),
        ),
      h("div.title", {}, h("h1", {}, title), badges),
      about && h("p.muted", {}, about),
    ),
    actions && h("div.actions", {}, actions),
  );
}

export function tabs(steps) {
  const tab = ([route, label]) =>
    h("a", { href: `#/${route}`, "aria-current": location.hash === `#/${route}` && "page" }, label);
  return h("nav.tabs", { "aria-label": "Views" }, steps.map(tab));
}

export function card(title, about, ...content) {
  const head = title && h("header", {}, h("h2", {}, title), about && h("p.muted", {}, about));
  return h("section.card", {}, head, content);
}

export const grid = (...cards) => h("div.grid", {}, cards);

/** `figures` is a list of [label, value]. */
export function stats(figures) {
  const stat = ([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  return figures.length > 0 && h("dl.stats", {}, figures.map(stat));
}

export const badge = (label, tone = "plain") => h(`span.badge.${tone}`, {}, label);

export function sentences(title, list) {
  const items = list.map((sentence) => h("li", {}, sentence));
  return items.length > 0 && card(title, null, h("ul.sentences", {}, items));
}
