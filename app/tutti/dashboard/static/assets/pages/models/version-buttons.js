// Exporting and deleting a version.

import { DownloadButton } from "../../components/files.js";
import { html } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { DeleteButton } from "./delete-button.js";
import { isInUse, versionRoute } from "./versions.js";

/** Saves a version as one file. It is for admins, since the file can hold training rows. */
export function ExportButton({ model, version, class: look }) {
  const route = `${versionRoute(model.name, version)}/artifact`;
  const filename = `${model.name}-${version}.tutti`;
  return can("admin") && html`
    <${DownloadButton} class=${look} ...${{ route, filename }}>Export<//>
  `;
}

/** Deletes a version, if no alias uses it. */
export function DeleteVersionButton({ model, version, ...button }) {
  return can("train") && !isInUse(model, version) && html`
    <${DeleteButton}
      label="Delete"
      title="Delete version ${version}?"
      about="No rollback can return to it afterwards. This cannot be undone."
      route=${versionRoute(model.name, version)}
      done="Version ${version} is deleted."
      ...${button}
    />
  `;
}
