// Drop or choose a file. The reading options stay folded away until a file needs them.

import { post, path } from "../api.js";
import { fill, h } from "../dom.js";
import { go } from "../router.js";
import { field, fields, select } from "./forms.js";
import { problem } from "./notices.js";

const DETECT = ["", "Detect"];
const PROMPT = "Drop a table here, or choose a file";

export function uploader() {
  const options = readingOptions();
  const prompt = h("strong", { role: "status" }, PROMPT);
  const errorBox = h("div");

  const upload = async (file) => {
    if (!file) return;
    prompt.textContent = `Reading ${file.name}…`;
    fill(errorBox);
    const query = new URLSearchParams(options.chosen());
    query.set("name", file.name.replace(/(\.\w+)?(\.gz)?$/, "") || file.name);
    try {
      go(path`datasets/${(await post(`datasets?${query}`, file)).id}`);
    } catch (error) {
      prompt.textContent = PROMPT;
      const retry = h("button.button", { onclick: () => upload(file) }, "Read it again");
      fill(errorBox, h("div.stack", {}, problem(error), h("div.actions", {}, retry)));
      options.element.open ||= error.status === 422;
      input.value = "";
    }
  };
  const hover = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
    if (event.type === "drop") upload(event.dataTransfer.files[0]);
  };

  const input = h("input.unseen", { type: "file", onchange: () => upload(input.files[0]) });
  const zone = h(
    "label.drop",
    { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    input,
    prompt,
    h("span.muted", {}, "CSV, TSV, Excel, Parquet, Arrow or JSON, as you saved it"),
  );
  return h("div.stack", {}, zone, options.element, errorBox);
}

function readingOptions() {
  const text = (placeholder) => h("input", { placeholder });
  const choice = (...choices) => select([DETECT, ...choices]);
  const controls = [
    ["header", "Header row", choice(["true", "Present"], ["false", "Absent"])],
    [
      "delimiter",
      "Separator",
      choice([",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], ["|", "Bar"]),
    ],
    ["decimal", "Decimal mark", choice([".", "Point"], [",", "Comma"])],
    ["dayfirst", "Dates", choice(["true", "Day first"], ["false", "Month first"])],
    ["encoding", "Encoding", text("Detect")],
    ["sheet", "Sheet", text("The first filled one")],
    ["missing", "Also counts as missing", text("-200")],
    ["types", "Column types", text("zip:category,n:number")],
  ];
  const shown = fields(controls.map(([, label, control]) => field(label, control)));
  return {
    element: h("details", {}, h("summary", {}, "Reading options"), shown),
    chosen: () => controls.filter(([, , c]) => c.value).map(([name, , c]) => [name, c.value]),
  };
}
