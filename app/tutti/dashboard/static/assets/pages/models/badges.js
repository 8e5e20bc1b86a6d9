// A version's number, and what it is used for.

import { Badge, Link } from "../../components/layout.js";
import { percent } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { versionRoute } from "../../core/urls.js";
import { findVersion } from "./versions.js";

/** A badge for each alias that uses a version. A canary's or a shadow's names its alias. */
export function AliasBadges({ model, version }) {
  const badges = ({ alias, canary, shadow, version: main }) => [
    main === version && [alias === "live" ? "good" : "accent", alias],
    canary?.version === version && ["warn", `${percent(canary.share)} canary of ${alias}`],
    shadow === version && ["plain", `shadow of ${alias}`],
  ];
  const shown = Object.values(model.aliases).flatMap(badges).filter(Boolean);
  return shown.map(([tone, text]) => html`<${Badge} tone=${tone}>${text}<//>`);
}

/** A version's number, which links to its page unless it has been deleted. */
export function VersionLink({ model, version }) {
  if (!findVersion(model, version)) return html`<span>Version ${version} (deleted)</span>`;
  return html`<${Link} to=${versionRoute(model.name, version)}>Version ${version}<//>`;
}

/** A version's link with its badges, which wrap where there is little room. */
export function VersionName(properties) {
  return html`
    <span class="title">
      <${VersionLink} ...${properties} />
      <${AliasBadges} ...${properties} />
    </span>
  `;
}
