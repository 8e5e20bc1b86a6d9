// Turning what was entered in a form into a request.

import { Problem } from "../../core/api.js";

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
