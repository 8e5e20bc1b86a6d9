// The frame of a page: its heading, tabs, cards and headline figures.

import { html, useEffect } from "../core/preact.js";
import { href, useAddress } from "../core/router.js";

/** A link to a page. With `class="button"` it looks like a button. */
export function Link({ to, children, ...attributes }) {
  return html`<a href=${href(to)} ...${attributes}>${children}</a>`;
}

/** A page's title, with its actions as children. `breadcrumbs` is a list of [route, label]. */
export function Heading({ title, badges, about, breadcrumbs = [], children }) {
  useEffect(() => {
    document.title = `${title} · Tutti`;
    return () => (document.title = "Tutti");
  }, [title]);
  const steps = breadcrumbs.map(([route, label]) => html`<${Link} to=${route}>${label}<//>`);
  return html`
    <header class="heading">
      <div>
        ${steps.length > 0 && html`<nav class="breadcrumbs" aria-label="Breadcrumb">${steps}</nav>`}
        <div class="title"><h1>${title}</h1>${badges}</div>
        ${about && html`<p class="muted">${about}</p>`}
      </div>
      <div class="actions">${children}</div>
    </header>
  `;
}

/** Links to a subject's pages. `tabs` is a list of [route, label]; false entries are skipped. */
export function Tabs({ tabs }) {
  const { path } = useAddress();
  const tab = ([route, label]) => html`
    <${Link} to=${route} aria-current=${route === path ? "page" : null}>${label}<//>
  `;
  return html`<nav class="tabs" aria-label="Views">${tabs.filter(Boolean).map(tab)}</nav>`;
}

/** A section of a page. `actions` stand beside its title. */
export function Card({ title, about, actions, children }) {
  const header = html`
    <header>
      <div><h2>${title}</h2>${about && html`<p class="muted">${about}</p>`}</div>
      <div class="actions">${actions}</div>
    </header>
  `;
  return html`<section class="card">${title && header}${children}</section>`;
}

/** Headline figures. `figures` is a list of [label, value]. */
export function Stats({ figures }) {
  return html`<${Definitions} class="stats" pairs=${figures} />`;
}

/** Names and values, one to a line. `facts` is a list of [label, value]. */
export function Facts({ facts }) {
  return html`<${Definitions} class="facts" pairs=${facts} />`;
}

/** A definition list without the pairs that are false or have no value. */
function Definitions({ pairs, ...attributes }) {
  const known = pairs.filter((pair) => pair && pair[1] != null && pair[1] !== false);
  const items = known.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`);
  return items.length > 0 && html`<dl ...${attributes}>${items}</dl>`;
}

/** A short label. `tone` is "plain", "accent", "good", "warn" or "bad". */
export function Badge({ tone = "plain", children }) {
  return html`<span class="badge ${tone}">${children}</span>`;
}
