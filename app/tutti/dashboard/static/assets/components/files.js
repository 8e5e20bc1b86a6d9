// Choosing a file, saying how it is read, and saving one.

import { download } from "../core/api.js";
import { html, useState } from "../core/preact.js";
import { SelectField, TextField } from "./fields.js";
import { ActionButton, Folded } from "./forms.js";

const TABLE_FORMATS = "CSV, TSV, Excel, Parquet, Arrow or JSON, as you saved it";

/** A place to drop or choose files, which `onFiles` gets as a list. */
export function DropZone({ label, about = TABLE_FORMATS, multiple, required, onFiles }) {
  const [isOver, setOver] = useState(false);
  const [gotSeveral, setGotSeveral] = useState(false);
  const take = ([...files]) => {
    const tooMany = !multiple && files.length > 1;
    setGotSeveral(tooMany);
    if (files.length > 0 && !tooMany) onFiles(files);
  };
  const onDrag = (event) => {
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files);
  };
  const onChange = ({ target }) => {
    take(target.files);
    target.value = ""; // Otherwise choosing the same file again, once mended, would be no change.
  };
  return html`
    <label
      class="drop ${isOver ? "over" : ""}"
      onDragOver=${onDrag}
      onDragLeave=${onDrag}
      onDrop=${onDrag}
    >
      <input class="unseen" type="file" ...${{ multiple, required, onChange }} />
      <strong>${label}</strong>
      <span class="muted">${about}</span>
      ${gotSeveral && html`<span class="bad" role="alert">Drop one file at a time.</span>`}
    </label>
  `;
}

/** A form's one required file. Its value is a `File`. */
export function FileField({ about, value, onChange }) {
  return html`
    <${DropZone}
      label=${value?.name ?? "Drop a file here, or choose one"}
      about=${value ? "Drop or choose another to replace it" : about}
      required=${!value}
      onFiles=${([file]) => onChange(file)}
    />
  `;
}

/** The folded controls for how a table is read. `fields` then holds the query. */
export function ReadingOptions({ fields: { bind }, open }) {
  return html`
    <${Folded} title="Reading options" open=${open}>
      <div class="fields">
        <${SelectField} ...${bind("header")} blank="Detect" />
        <${SelectField} ...${bind("delimiter")} blank="Detect" />
        <${SelectField} ...${bind("decimal")} blank="Detect" />
        <${SelectField} ...${bind("dayfirst")} blank="Detect" />
        <${TextField} ...${bind("encoding")} placeholder="Detect" />
        <${TextField} ...${bind("sheet")} placeholder="The first filled one" />
        <${TextField} ...${bind("missing")} hint="Such as -200,none" />
        <${TextField} ...${bind("literal")} hint="Such as NA" />
        <${TextField} ...${bind("types")} hint="Such as zip:category,n:number" wide />
      </div>
    <//>
  `;
}

/** A button that saves the file at one of the API's routes. */
export function DownloadButton({ route, filename, ...button }) {
  const act = () => download(route, filename);
  return html`<${ActionButton} act=${act} refresh=${false} ...${button} />`;
}
