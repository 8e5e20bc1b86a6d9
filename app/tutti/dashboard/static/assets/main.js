// The entry point: the bar, and under it the page that the address names.

import { Link } from "./components/layout.js";
import { Empty, ErrorNotice, Loaded, Toasts } from "./components/notices.js";
import { get } from "./core/api.js";
import { html, render, useErrorBoundary, useLayoutEffect } from "./core/preact.js";
import { useResource } from "./core/resources.js";
import { match, useAddress } from "./core/router.js";
import { can, session, signOut } from "./core/session.js";
import { useStore } from "./core/store.js";
import { chooseTheme, theme } from "./core/theme.js";
import { SignInPage } from "./pages/sign-in.js";
import { ROUTES } from "./routes.js";

const focusPage = () => document.querySelector("main").focus({ preventScroll: true });

/** The whole dashboard. */
function App() {
  const { key, caller, refused } = useStore(session);
  const sections = caller ? ROUTES.filter((route) => route.section && can(route.role)) : [];
  const path = useAddress().path || sections[0]?.path || "";
  useLayoutEffect(() => {
    scrollTo(0, 0);
    focusPage();
  }, [path]);

  let content = html`<${Page} key=${path} path=${path} />`;
  if (!caller) content = html`<${Identify} />`;
  if (refused) content = html`<${SignInPage} hadKey=${Boolean(key)} />`;
  return html`
    <button class="button skip" onClick=${focusPage}>Skip to the content</button>
    <${Bar} sections=${sections} path=${path} caller=${key && caller} />
    <main tabindex="-1">${content}</main>
    <${Toasts} />
  `;
}

/** Asks the service who the caller is, which decides what every page shows. */
function Identify() {
  const load = async (route, options) => {
    const caller = await get(route, options);
    session.set({ ...session.value, caller });
  };
  return html`<${Loaded} of=${useResource("whoami", { load })}>${() => null}<//>`;
}

/** The sections, the theme, and the `caller` if a key was needed. */
function Bar({ sections, path, caller }) {
  const other = useStore(theme) === "dark" ? "light" : "dark";
  const switchTheme = () => chooseTheme(other);
  const link = (route) => html`
    <${Link} to=${route.path} aria-current=${path.startsWith(route.path) ? "page" : null}>
      ${route.section}
    <//>
  `;
  return html`
    <header class="bar">
      <${Link} to="" class="brand"><img src="assets/logo.svg" alt="" />Tutti<//>
      <nav aria-label="Sections">${sections.map(link)}</nav>
      <div class="bar-tools">
        ${caller && html`<span class="caller">${caller.name} · ${caller.role}</span>`}
        <a class="button quiet" href="docs">API</a>
        <button class="button quiet" aria-label="${other} theme" onClick=${switchTheme}>
          ${other === "dark" ? "Dark" : "Light"}
        </button>
        ${caller && html`<button class="button quiet" onClick=${signOut}>Sign out</button>`}
      </div>
    </header>
  `;
}

/** The page at `path`, or the reason why it cannot be shown. */
function Page({ path }) {
  const [error] = useErrorBoundary((failure) => console.error(failure));
  const route = match(ROUTES, path);
  const home = html`<${Link} to="" class="button">Go to the first page<//>`;
  if (error) return html`<${ErrorNotice} error=${error}>${home}<//>`;
  if (!route) {
    const about = "The address may be mistyped.";
    return html`<${Empty} title="There is no such page" about=${about}>${home}<//>`;
  }
  if (!can(route.role)) {
    const about = `It needs a key with the role “${route.role}”.`;
    return html`<${Empty} title="This key may not see this page" about=${about}>${home}<//>`;
  }
  return html`<${route.page} ...${route.parameters} />`;
}

render(html`<${App} />`, document.getElementById("app"));
