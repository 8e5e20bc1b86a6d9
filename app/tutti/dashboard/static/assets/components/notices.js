// What a page says about its own state: loading, empty or failed; and the service's notes.

import { inFormWords } from "../core/advice.js";
import { html } from "../core/preact.js";
import { useStore } from "../core/store.js";
import { dismiss, toasts } from "../core/toasts.js";
import { Card } from "./layout.js";

/**
 * Shows `children(data)` once the resource `of` has loaded, and until then its progress or its
 * failure. `of` may be a list of resources, whose data are then the arguments in order.
 */
export function Loaded({ of, children }) {
  const resources = [of].flat();
  const failed = resources.filter(({ error }) => error);
  const isReady = resources.every(
    ({ data, error, loading }) => data !== undefined || !(error || loading),
  );
  const retry = () => failed.forEach(({ reload }) => reload());
  const waiting = failed.length === 0 && html`<p class="loading" role="status">Loading…</p>`;
  return html`
    <${ErrorNotice} error=${failed[0]?.error}>
      ${isReady && html`<p class="muted">What is shown may be out of date.</p>`}
      <button type="button" class="button" onClick=${retry}>Retry</button>
    <//>
    ${isReady ? children(...resources.map(({ data }) => data)) : waiting}
  `;
}

/** An error or a problem body in the forms' words, or nothing. Children offer a way on. */
export function ErrorNotice({ error, children }) {
  if (!error) return null;
  return html`
    <div class="problem" role="alert">
      <strong>${error.title ?? "Something went wrong"}</strong>
      <p>${inFormWords(error.detail ?? error.message)}</p>
      ${children}
    </div>
  `;
}

/** Stands where there is nothing to show. Children offer a next step. */
export function Empty({ title, about, children }) {
  return html`<div class="empty"><h2>${title}</h2><p class="muted">${about}</p>${children}</div>`;
}

/** A card of the service's sentences in the forms' words, or nothing if there are none. */
export function Notes({ notes, children, ...card }) {
  if (!notes?.length) return null;
  return html`
    <${Card} ...${card}>
      <ul class="sentences">${notes.map((note) => html`<li>${inFormWords(note)}</li>`)}</ul>
      ${children}
    <//>
  `;
}

/** The corner where toasts appear. */
export function Toasts() {
  const item = (shown) => html`
    <div class="toast ${shown.tone}">
      <span>${shown.message}</span>
      <button class="button quiet small" aria-label="Dismiss" onClick=${() => dismiss(shown)}>
        ×
      </button>
    </div>
  `;
  return html`<div class="toasts" role="status">${useStore(toasts).map(item)}</div>`;
}
