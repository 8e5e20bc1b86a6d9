// Turning what was entered in a form into a request, and back.

import { get, Problem } from "../../core/api.js";

/**
 * Parse JSON so that numbers are written out again as they came.
 *
 * In a spec 1 is a count and 1.0 is a share, but JavaScript has one number for both.
 */
export function parseExactly(text) {
  if (!JSON.rawJSON && /\d\.0+(?!\d)/.test(text)) {
    const detail = "It would turn a share of 1.0 into a count of 1. Use a newer browser.";
    throw new Problem({ title: "This browser cannot read the spec", detail });
  }
  const keepSource = (_, value, context) =>
    Number.isInteger(value) && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
  return JSON.parse(text, keepSource);
}

/** Like `get`, with the reply read by `parseExactly`. */
export function getExactly(route, options) {
  return get(route, { ...options, read: async (response) => parseExactly(await response.text()) });
}

/** Return what `parseExactly` gave with ordinary numbers in it. */
export const plainValue = (exact) => JSON.parse(JSON.stringify(exact));

/** Return the text from which `typedValue` gives `value`, or undefined for none. */
export function typedText(value) {
  if (value == null) return undefined;
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Return typed text as the number, list or object that it spells, or else as a word. */
export function typedValue(text) {
  try {
    return parseExactly(text);
  } catch {
    return text;
  }
}

/** Return the items of text such as "a, b", or undefined if there is none. */
export const listed = (text) => text?.split(",").map((item) => item.trim()).filter(Boolean);

/** Whether a control holds anything. */
export const isEntered = (value) => value !== undefined && value.length !== 0;

/** Return the entered values of these fields, with a name such as "costs.false_negative" nested. */
export function requestOf(values, names) {
  const request = {};
  for (const name of names.filter((each) => isEntered(values[each]))) {
    const [outer, inner] = name.split(".");
    request[outer] = inner ? { ...request[outer], [inner]: values[name] } : values[name];
  }
  return request;
}

/** Return the values from which `requestOf` gives these fields of `request`. */
export function valuesOf(request, names) {
  const valueOf = (name) => name.split(".").reduce((parent, key) => parent?.[key], request);
  return Object.fromEntries(names.map((name) => [name, valueOf(name) ?? undefined]));
}
