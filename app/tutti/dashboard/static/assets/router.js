// Shows the page that the address names. A page is `async (signal, ...parts) => nodes`, and its
// signal aborts when the user leaves it.

import { session } from "./api.js";
import { fill, h } from "./dom.js";
import { empty, problem } from "./parts/notices.js";
import { signIn } from "./parts/sign-in.js";

const outlet = document.getElementById("page");
let routes = [];
let visit = new AbortController();

export function startRouter(table) {
  routes = Object.entries(table).map(([pattern, page]) => ({
    pattern: new RegExp(`^${pattern.replaceAll("*", "([^/]+)")}$`),
    page,
  }));
  addEventListener("hashchange", async () => {
    await refresh();
    scrollTo(0, 0);
  });
  refresh({ focus: false });
}

export function go(route) {
  location.hash = `#/${route}`;
}

export async function refresh({ focus = true } = {}) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const route = location.hash.slice("#/".length) || "datasets";
  outlet.ariaBusy = "true";
  const content = await build(route, signal).catch(failure);
  if (signal.aborted) return;
  fill(outlet, content);
  outlet.ariaBusy = "false";
  document.title = [outlet.querySelector("h1")?.textContent, "Tutti"].filter(Boolean).join(" · ");
  document.getElementById("sign-out").hidden = !session.key();
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = `#/${route}`.startsWith(link.hash) ? "page" : null;
  }
  const first = outlet.querySelector("[autofocus]") ?? (focus ? outlet : null);
  first?.focus({ preventScroll: true });
}

async function build(route, signal) {
  for (const { pattern, page } of routes) {
    const match = pattern.exec(route);
    if (match) return page(signal, ...match.slice(1).map(decodeURIComponent));
  }
  return empty("There is no such page", "The address may be mistyped.", home());
}

function failure(error) {
  if (error.status === 401) return signIn(refresh);
  const retry = h("button.button", { onclick: () => refresh() }, "Try again");
  return [problem(error), h("div.actions", {}, retry, home())];
}

const home = () => h("a.button", { href: "#/datasets" }, "Go to datasets");
