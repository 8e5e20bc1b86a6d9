// Correcting how a dataset was read. Either way stores a new dataset, which takes over the name.

import { SelectField, TextField } from "../../components/fields.js";
import { FileField, ReadingOptions } from "../../components/files.js";
import { Form } from "../../components/forms.js";
import { Card } from "../../components/layout.js";
import { Notes } from "../../components/notices.js";
import { useCut } from "../../components/tables.js";
import { post, Problem } from "../../core/api.js";
import { useDraft, useFields } from "../../core/drafts.js";
import { FIELDS } from "../../core/labels.js";
import { html } from "../../core/preact.js";
import { toast } from "../../core/toasts.js";
import { datasetRoute, withQuery } from "../../core/urls.js";
import { datasetPage, openDataset } from "./frame.js";
import { fileOf } from "./uploads.js";

const SHOWN_COLUMNS = 60;
const NO_CHANGE = {
  title: "Nothing is changed",
  detail: "Choose another type for a column, or name what counts as missing.",
};

/** The page of a dataset's corrections. */
export const CorrectPage = datasetPage(Corrections);

/** The notes, beside the two forms in which their advice can be followed. */
function Corrections({ dataset }) {
  return html`
    <${Notes} title="How the file was read" notes=${dataset.notes} />
    <${DeriveForm} dataset=${dataset} />
    <${RereadForm} dataset=${dataset} />
  `;
}

async function store(route, file) {
  const corrected = await post(route, file);
  toast(`Stored a corrected ${corrected.name}.`);
  return corrected;
}

/** Other types or markers of missing values, from the stored cells. */
function DeriveForm({ dataset }) {
  const { values, bind } = useFields(`derive ${dataset.id}`);
  const stored = dataset.columns.map(({ type }) => type);
  const [types, setTypes] = useDraft(`types ${dataset.id}`, stored);
  const [shown, cut] = useCut(dataset.columns, SHOWN_COLUMNS, "columns");

  const submit = () => {
    const changed = dataset.columns.flatMap(({ name, type }, index) =>
      types[index] === type ? [] : [`${name}:${types[index]}`],
    );
    if (changed.length === 0 && !values.missing) throw new Problem(NO_CHANGE);
    return store(withQuery(`${datasetRoute(dataset.id)}/derive`, { ...values, types: changed }));
  };
  const typeField = (column, index) => html`
    <${SelectField}
      label=${column.name}
      choices=${FIELDS.types.choices}
      value=${types[index]}
      onChange=${(type) => setTypes(types.with(index, type))}
    />
  `;
  const about = "This needs no file. The copy takes over the name, and this dataset is kept.";
  return html`
    <${Card} title="Change types" about=${about}>
      <${Form} label="Store a corrected copy" submit=${submit} onDone=${openDataset}>
        <fieldset class="stack">
          <legend class="unseen">${FIELDS.types.label}</legend>
          <div class="fields">${shown.map(typeField)}</div>
          ${cut}
        </fieldset>
        <div class="fields"><${TextField} ...${bind("missing")} hint="Such as -200,none" /></div>
      <//>
    <//>
  `;
}

/** The file once more, under other reading options. */
function RereadForm({ dataset }) {
  const [file, setFile] = useDraft(`file ${dataset.id}`, fileOf(dataset));
  const options = useFields(`reread ${dataset.id}`);
  const query = { ...options.values, name: dataset.name };
  const submit = () => store(withQuery("datasets", query), file);
  const about = "For a wrong header, separator or encoding, or for cells that were dropped.";
  return html`
    <${Card} title="Read the file again" about=${about}>
      <${Form} label="Read it again" submit=${submit} onDone=${openDataset}>
        <${FileField} value=${file} onChange=${setFile} />
        <${ReadingOptions} fields=${options} open />
      <//>
    <//>
  `;
}
