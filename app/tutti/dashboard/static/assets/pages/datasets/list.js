// The list of datasets, and the place to upload more.

import { DropZone, ReadingOptions } from "../../components/files.js";
import { Heading, Link } from "../../components/layout.js";
import { Empty, ErrorNotice } from "../../components/notices.js";
import { PagedTable } from "../../components/tables.js";
import { useIsShown } from "../../core/actions.js";
import { useFields } from "../../core/drafts.js";
import { count, dateTime } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { useStore } from "../../core/store.js";
import { toast, toastProblem } from "../../core/toasts.js";
import { datasetRoute } from "../../core/urls.js";
import { openDataset } from "./frame.js";
import { forget, upload, uploads } from "./uploads.js";

const COLUMNS = [
  { name: "Name", cell: ({ id, name }) => html`<${Link} to=${datasetRoute(id)}>${name}<//>` },
  { name: "Rows", numeric: true, cell: (dataset) => count(dataset.rows) },
  { name: "Columns", numeric: true, cell: (dataset) => count(dataset.columns.length) },
  { name: "Uploaded", numeric: true, cell: (dataset) => dateTime(dataset.created_at) },
];

/** The page of all datasets. */
export function DatasetsPage() {
  const advice = "A table needs a row for each example, and a column to predict.";
  const empty = html`<${Empty} title="No datasets yet" about=${advice} />`;
  return html`
    <${Heading} title="Datasets" about="Upload a table, then train an ensemble on it." />
    <${Uploader} />
    <${PagedTable} label="Datasets" route="datasets" columns=${COLUMNS} empty=${empty} />
  `;
}

/** Takes files, and shows those that are on their way or were refused. */
function Uploader() {
  const options = useFields("reading options");
  const unfinished = useStore(uploads).filter(({ dataset }) => !dataset);
  const isShown = useIsShown();

  const send = async (file, isAlone) => {
    const { dataset, error } = await upload(file, options.values);
    const isLast = uploads.value.every((each) => each.dataset);
    if (error && !isShown()) toastProblem({ ...error, title: `${file.name} was not stored` });
    if (error) return;
    if (isLast) options.reset(); // They were for these files, and would misread the next.
    if (isAlone && isLast && isShown()) openDataset(dataset);
    else toast(`Stored ${dataset.name}.`);
  };
  const sendAll = (files) => files.forEach((file) => send(file, files.length === 1));
  const needsOptions =
    unfinished.some(({ error }) => error?.status === 422) || Object.keys(options.values).length > 0;
  return html`
    <${DropZone} label="Drop tables here, or choose files" multiple onFiles=${sendAll} />
    ${unfinished.map((each) => html`<${Upload} upload=${each} onRetry=${sendAll} />`)}
    <${ReadingOptions} fields=${options} open=${needsOptions} />
  `;
}

/** One file that is being read, or why it was not. */
function Upload({ upload: shown, onRetry }) {
  const { file, error } = shown;
  if (!error) return html`<p class="muted" role="status">Reading ${file.name}…</p>`;
  const retry = html`
    <button class="button" onClick=${() => onRetry([file])}>Read it again</button>
  `;
  return html`
    <${ErrorNotice} error=${{ ...error, title: `${file.name}: ${error.title}` }}>
      <div class="actions">
        ${error.code !== "file_changed" && retry}
        <button class="button quiet" onClick=${() => forget(shown)}>Dismiss</button>
      </div>
    <//>
  `;
}
