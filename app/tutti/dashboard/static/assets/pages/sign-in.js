// Stands in for any page while the service refuses the key, or the lack of one.

import { TextField } from "../components/fields.js";
import { Form } from "../components/forms.js";
import { ErrorNotice } from "../components/notices.js";
import { html, useEffect, useState } from "../core/preact.js";
import { signIn } from "../core/session.js";

const REFUSED = { title: "That key was not accepted", detail: "It may be mistyped or revoked." };

/** Asks for a key. `hadKey` says that one was tried. */
export function SignInPage({ hadKey }) {
  const [key, setKey] = useState();
  useEffect(() => document.querySelector("input").focus(), []);
  return html`
    <section class="card sign-in">
      <h1>Sign in</h1>
      <p class="muted">
        This service needs an API key. To make one, run <code>tutti keys create --role train</code>.
      </p>
      <${ErrorNotice} error=${hadKey && REFUSED} />
      <${Form} label="Sign in" submit=${() => signIn(key.trim())} refresh=${false}>
        <${TextField}
          label="API key"
          hint="Kept until this tab is closed."
          type="password"
          pattern="\\s*[!-~]+\\s*"
          required
          value=${key}
          onChange=${setKey}
        />
      <//>
    </section>
  `;
}
