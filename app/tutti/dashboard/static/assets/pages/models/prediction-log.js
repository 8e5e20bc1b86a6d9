// A model's prediction log: starting, changing, downloading and erasing it, and adding outcomes.

import { DeleteButton } from "../../components/delete-button.js";
import { DialogButton, FormDialog } from "../../components/dialogs.js";
import { NumberField, ReasonField, TextField } from "../../components/fields.js";
import { DownloadButton, FileField, ReadingOptions } from "../../components/files.js";
import { Card, Facts } from "../../components/layout.js";
import { Empty } from "../../components/notices.js";
import { post, put } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { bytes, count, counted } from "../../core/format.js";
import { html, useState } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { toast } from "../../core/toasts.js";
import { logRoute, modelRoute, withQuery } from "../../core/urls.js";

/** Says what a log is for, and lets an admin start it. */
export function LogIsOff({ name }) {
  const purpose = "A log keeps requests and answers, to be scored when their outcomes are known.";
  const about = can("admin") ? purpose : `${purpose} An admin can start it.`;
  return html`
    <${Empty} title="The prediction log is off" about=${about}>
      <${SettingsButton} label="Start logging" class="primary" name=${name} />
    <//>
  `;
}

/** A log's settings and size, with what the role may do to it. */
export function LogCard({ log }) {
  const { model: name, id_column: idColumn, keep_days: keepDays } = log;
  const facts = [
    ["Id column", idColumn],
    ["Kept for", counted(keepDays, "day")],
    ["Answers", count(log.rows)],
    ["Outcomes", count(log.outcomes)],
    ["Size", bytes(log.bytes)],
    log.rows_without_id > 0 && ["Rows without an id", count(log.rows_without_id)],
    log.dropped_rows > 0 && ["Rows that could not be logged", count(log.dropped_rows)],
  ];
  const settings = { id_column: idColumn, keep_days: keepDays };
  return html`
    <${Card} title="Prediction log">
      <${Facts} facts=${facts} />
      <div class="actions">
        <${DialogButton}
          label="Add outcomes"
          class="primary"
          dialog=${OutcomesDialog}
          ...${{ name, idColumn }}
        />
        <${DownloadButton} route="${logRoute(name)}/file" filename="${name}-log.parquet">
          Download
        <//>
        <${SettingsButton} label="Change" ...${{ name, settings }} />
        ${can("admin") && html`
          <${DeleteButton}
            label="Stop and erase"
            title="Erase the log of ${name}?"
            about="Logging stops, and its predictions and outcomes are deleted for good."
            route=${logRoute(name)}
            done="The log is erased."
          />
        `}
      </div>
    <//>
  `;
}

/** For an admin: starts a log, or changes its `settings`. */
function SettingsButton(properties) {
  return can("admin") && html`<${DialogButton} dialog=${SettingsDialog} ...${properties} />`;
}

/** Asks how rows are identified, and for how long they are kept. */
function SettingsDialog({ name, settings, onClose }) {
  const { values, bind } = useFields(null, settings);
  const submit = async () => {
    const log = await put(logRoute(name), values);
    toast(`Predictions are logged for ${counted(log.keep_days, "day")}.`);
  };
  return html`
    <${FormDialog} title="Log the predictions of ${name}" label="Save" ...${{ submit, onClose }}>
      <${TextField}
        label="Id column"
        hint="Callers send it with each row, and an outcome names the same id."
        required
        ...${bind("id_column")}
      />
      <${NumberField}
        label="Days to keep"
        hint="Allow for your slowest outcomes. Older rows are deleted."
        placeholder=${settings?.keep_days ?? 30}
        min="1"
        step="1"
        ...${bind("keep_days")}
      />
      <${ReasonField} ...${bind("reason")} />
    <//>
  `;
}

/** Sends a table of outcomes, and says how many found their prediction. */
function OutcomesDialog({ name, idColumn, onClose }) {
  const [file, setFile] = useState();
  const options = useFields(null);
  const submit = async () => {
    const route = withQuery(`${modelRoute(name)}/outcomes`, options.values);
    toast(outcomeSummary(await post(route, file)));
  };
  return html`
    <${FormDialog}
      title="Add outcomes"
      about="A table with the column “${idColumn}” and the true value of the target."
      label="Add"
      ...${{ submit, onClose }}
    >
      <${FileField} value=${file} onChange=${setFile} />
      <${ReadingOptions} fields=${options} />
    <//>
  `;
}

function outcomeSummary({ matched, unmatched, skipped }) {
  const sentences = [
    `${counted(matched, "outcome")} matched a logged prediction.`,
    unmatched > 0 && `${count(unmatched)} did not, and will count once their ids are logged.`,
    skipped > 0 && `${counted(skipped, "row")} had no id or no outcome.`,
  ];
  return sentences.filter(Boolean).join(" ");
}
