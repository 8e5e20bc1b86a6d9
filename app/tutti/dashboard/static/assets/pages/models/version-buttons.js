// Exporting and deleting a version.

import { DeleteButton } from "../../components/delete-button.js";
import { DownloadButton } from "../../components/files.js";
import { html } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { versionRoute } from "../../core/urls.js";
import { isInUse } from "./versions.js";

/** Saves a version as one file. It is for admins, since the file can hold training rows. */
export function ExportButton({ model, version }) {
  const route = `${versionRoute(model.name, version)}/artifact`;
  const filename = `${model.name}-${version}.tutti`;
  return can("admin") && html`<${DownloadButton} ...${{ route, filename }}>Export<//>`;
}

/** Deletes a version, if no alias uses it. */
export function DeleteVersionButton({ model, version, onDone }) {
  return can("train") && !isInUse(model, version) && html`
    <${DeleteButton}
      label="Delete"
      class="quiet"
      title="Delete version ${version}?"
      about="No rollback can return to it afterwards. This cannot be undone."
      route=${versionRoute(model.name, version)}
      done="Deleted version ${version}."
      onDone=${onDone}
    />
  `;
}
