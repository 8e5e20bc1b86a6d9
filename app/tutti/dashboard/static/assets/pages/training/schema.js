// The API's description of its requests, so that forms offer whatever the service accepts.

import { get } from "../../core/api.js";
import { useResource } from "../../core/resources.js";
import { parseExactly } from "./values.js";

let loaded;

/** Load the OpenAPI document. It cannot change while the service runs, so it is fetched once. */
export function useOpenApi() {
  const load = async (route, options) => (loaded ??= await get(route, options));
  return useResource("../openapi.json", { load });
}

/** Return the members of a union that is told apart by `kind`, each a schema with its `kind`. */
function kindsOf(openApi, union) {
  return union.oneOf.map(({ $ref }) => {
    const schema = openApi.components.schemas[$ref.split("/").at(-1)];
    return { kind: schema.properties.kind.const, ...schema["x-traits"], ...schema };
  });
}

/** Return the fields of a training request, by name. */
export const trainingFields = (openApi) => openApi.components.schemas.TrainingRequest.properties;

/** Return the kinds of spec that suit a task or, where it is not chosen yet, some target. */
export function specKinds(openApi, task) {
  const suits = (each) => (task ? each === task : each !== "anomaly");
  const kinds = kindsOf(openApi, trainingFields(openApi).ensemble);
  return kinds.filter(({ role, tasks }) => role !== "external" && tasks.some(suits));
}

/** Return the kinds of analysis. */
export function analysisKinds(openApi) {
  const { content } = openApi.paths["/v1/analyses"].post.requestBody;
  return kindsOf(openApi, content["application/json"].schema);
}

/** Return the forms that a field's value may take, other than null. */
export const formsOf = (field) => (field.anyOf ?? [field]).filter(({ type }) => type !== "null");

/** Return the words that a field may hold. */
export const wordsOf = (field) => formsOf(field).flatMap((form) => form.enum ?? form.const ?? []);

/** Split a field's description into what it is `about`, and its default as JSON text. */
export function described({ description = "" }) {
  const [about, defaultText] = description.split(/ ?Default: `(.*)`\.$/);
  return { about, defaultText };
}

/** Return a spec, and those within it, without the fields that hold their default. */
export function withoutDefaults(spec, kinds) {
  if (Array.isArray(spec)) return spec.map((member) => withoutDefaults(member, kinds));
  const schema = kinds.find(({ kind }) => kind === spec?.kind);
  if (!schema) return spec;
  // As text, 1 and 1.0 differ.
  const written = (value) => JSON.stringify(withoutDefaults(value, kinds));
  const isSet = ([field, value]) => {
    const { defaultText = "null" } = described(schema.properties[field] ?? {});
    return written(value) !== written(parseExactly(defaultText));
  };
  const brief = ([field, value]) => [field, withoutDefaults(value, kinds)];
  return { kind: spec.kind, ...Object.fromEntries(Object.entries(spec).filter(isSet).map(brief)) };
}
