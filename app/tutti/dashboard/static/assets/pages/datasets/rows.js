// A dataset's rows: a page at a time, or those that an analysis names; and its file.

import { NumberField } from "../../components/fields.js";
import { DownloadButton } from "../../components/files.js";
import { Card, Link } from "../../components/layout.js";
import { Loaded } from "../../components/notices.js";
import { dataColumn, Table, useCut } from "../../components/tables.js";
import { get } from "../../core/api.js";
import { count, counted } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { useResource } from "../../core/resources.js";
import { useQuery } from "../../core/router.js";
import { datasetRoute, withQuery } from "../../core/urls.js";
import { datasetPage } from "./frame.js";

const PREVIEW_ROWS = 10;
const PAGE_ROWS = 50;
const SHOWN_COLUMNS = 100;

/** The page of a dataset's rows. Its query has an `offset`, or the positions of some `rows`. */
export const RowsPage = datasetPage(Browser);

/** The card of a dataset's first rows. */
export function Preview({ dataset }) {
  const about = `The first ${counted(Math.min(PREVIEW_ROWS, dataset.rows), "row")}.`;
  return html`
    <${Card} title="Preview" about=${about}>
      <${Rows} dataset=${dataset} query=${{ offset: 0, limit: PREVIEW_ROWS }} />
    <//>
  `;
}

/** The buttons that save a whole dataset. */
export function DownloadButtons({ dataset }) {
  const route = datasetRoute(dataset.id);
  const button = (format, label) => html`
    <${DownloadButton} route="${route}/file?format=${format}" filename="${dataset.name}.${format}">
      Download ${label}
    <//>
  `;
  return [button("csv", "CSV"), button("parquet", "Parquet")];
}

/** The rows that the address asks for, and buttons that save them all. */
function Browser({ dataset }) {
  const [named] = useQuery("rows");
  const actions = html`<${DownloadButtons} dataset=${dataset} />`;
  return html`
    <${Card} title="Rows" about="They are counted from 0, as analyses do." actions=${actions}>
      ${named
        ? html`<${NamedRows} dataset=${dataset} positions=${named.split(",")} />`
        : html`<${PagedRows} dataset=${dataset} />`}
    <//>
  `;
}

/** The rows at some positions, in the order given. */
function NamedRows({ dataset, positions }) {
  return html`
    <p class="cut">
      <span>Showing ${count(positions.length)} of ${counted(dataset.rows, "row")}</span>
      <${Link} to="${datasetRoute(dataset.id)}/rows" class="button small">Browse all<//>
    </p>
    <${Rows} dataset=${dataset} query=${{ row: positions }} />
  `;
}

/** One page of rows, and the way to the others. */
function PagedRows({ dataset }) {
  const [text, setText] = useQuery("offset");
  const asked = text === "" ? undefined : Number(text);
  const offset = Math.max(0, Math.min(Math.floor(asked) || 0, dataset.rows - 1));
  const end = Math.min(offset + PAGE_ROWS, dataset.rows);
  const moveTo = (row) => setText(String(row ?? ""));
  const step = (label, row, disabled) => html`
    <button class="button" disabled=${disabled} onClick=${() => moveTo(row)}>${label}</button>
  `;
  return html`
    <div class="pager">
      <${NumberField} label="From row" min="0" step="1" value=${asked} onChange=${moveTo} />
      ${step("Previous", Math.max(0, offset - PAGE_ROWS), offset === 0)}
      ${step("Next", end, end === dataset.rows)}
      <span class="muted">Showing ${count(end - offset)} of ${counted(dataset.rows, "row")}</span>
    </div>
    <${Rows} dataset=${dataset} query=${{ offset, limit: PAGE_ROWS }} />
  `;
}

/** The table of the rows that `query` asks the service for. */
function Rows({ dataset, query }) {
  // The last rows stay until the next arrive, so each carries its own position.
  const load = async (route, options) => {
    const { rows } = await get(route, options);
    return rows.map((cells, index) => [query.row?.[index] ?? query.offset + index, cells]);
  };
  const route = withQuery(`${datasetRoute(dataset.id)}/rows`, query);
  const resource = useResource(route, { load, keep: true });
  const [shown, cut] = useCut(dataset.columns, SHOWN_COLUMNS, "columns");
  const columns = [
    { name: "Row", cell: ([position]) => html`<span class="muted">${position}</span>` },
    ...shown.map(dataColumn).map((each) => ({ ...each, cell: ([, cells]) => each.cell(cells) })),
  ];
  return html`
    <${Loaded} of=${resource}>
      ${(rows) => html`<${Table} label="Rows" columns=${columns} rows=${rows} />${cut}`}
    <//>
  `;
}
