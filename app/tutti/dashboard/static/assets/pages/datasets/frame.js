// What a dataset's pages share: loading it, its heading and its tabs.

import { DeleteButton } from "../../components/delete-button.js";
import { DialogButton, FormDialog } from "../../components/dialogs.js";
import { FileField, ReadingOptions } from "../../components/files.js";
import { Heading, Link, Tabs } from "../../components/layout.js";
import { Loaded } from "../../components/notices.js";
import { post } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { counted, dateTime } from "../../core/format.js";
import { html, useState } from "../../core/preact.js";
import { useResource } from "../../core/resources.js";
import { go } from "../../core/router.js";
import { toast } from "../../core/toasts.js";
import { datasetRoute, withQuery } from "../../core/urls.js";

/** Return the breadcrumbs of a page under a dataset. */
export const datasetBreadcrumbs = (dataset) => [
  ["datasets", "Datasets"],
  [datasetRoute(dataset.id), dataset.name],
];

/** Open a dataset's page. */
export const openDataset = (dataset) => go(datasetRoute(dataset.id));

/** Return the page that shows the component `View`, which gets the `dataset`, under the heading. */
export function datasetPage(View) {
  return ({ id }) => html`
    <${Loaded} of=${useResource(datasetRoute(id))}>
      ${(dataset) => html`<${DatasetHeading} dataset=${dataset} /><${View} dataset=${dataset} />`}
    <//>
  `;
}

/** The name, size, actions and tabs. */
function DatasetHeading({ dataset }) {
  const route = datasetRoute(dataset.id);
  const about = [
    counted(dataset.rows, "row"),
    counted(dataset.columns.length, "column"),
    dateTime(dataset.created_at),
  ];
  const tabs = [
    [route, "Columns"],
    [`${route}/rows`, "Rows"],
    [`${route}/correct`, "Correct"],
  ];
  const breadcrumbs = [["datasets", "Datasets"]];
  return html`
    <${Heading} title=${dataset.name} about=${about.join(" · ")} breadcrumbs=${breadcrumbs}>
      <${DeleteButton}
        label="Delete"
        class="quiet"
        title="Delete ${dataset.name}?"
        about="This cannot be undone. Models that were trained on it keep working."
        route=${route}
        done="Deleted ${dataset.name}."
        onDone=${() => go("datasets")}
      />
      <${DialogButton} label="Add rows" dialog=${ExtendDialog} dataset=${dataset} />
      <${Link} to="${route}/analyse" class="button">Analyse<//>
      <${Link} to="${route}/train" class="button primary">Train a model<//>
    <//>
    <${Tabs} tabs=${tabs} />
  `;
}

/** Stores the dataset's rows and a file's as a new dataset. */
function ExtendDialog({ dataset, onClose }) {
  const [file, setFile] = useState();
  const options = useFields(null);
  const submit = async () => {
    const query = { ...options.values, extends: dataset.id };
    const extended = await post(withQuery("datasets", query), file);
    toast(`Added ${counted(extended.rows - dataset.rows, "row")} to ${dataset.name}.`);
    return extended;
  };
  return html`
    <${FormDialog}
      title="Add rows to ${dataset.name}"
      about="The file needs the same columns. The result is a new dataset of the same name."
      label="Add rows"
      wide
      ...${{ submit, onClose, onDone: openDataset }}
    >
      <${FileField} value=${file} onChange=${setFile} />
      <${ReadingOptions} fields=${options} />
    <//>
  `;
}
