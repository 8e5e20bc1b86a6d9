import { session } from "../api.js";
import { h } from "../dom.js";
import { field, form } from "./forms.js";
import { problem } from "./notices.js";

const MAKE = "tutti keys create --role train";

/** Shown in place of any page that the service refuses without a valid key. */
export function signIn(retry) {
  const refused = session.key() && {
    title: "That key was not accepted",
    detail: "It may be mistyped or revoked.",
  };
  session.signOut();
  const key = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
  });
  const submit = () => {
    session.signIn(key.value.trim());
    return retry();
  };
  return h(
    "section.card.sign-in",
    {},
    h("h1", {}, "Sign in"),
    h("p.muted", {}, "This service needs an API key. To make one, run ", h("code", {}, MAKE), "."),
    refused && problem(refused),
    form({ label: "Sign in", submit }, field("API key", key, "Kept until this tab is closed.")),
  );
}
