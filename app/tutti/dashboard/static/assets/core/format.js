// How numbers, times and names are written.

const NONE = "–";
const LOCALE = "en";
/** A result below this is what floating point leaves of zero. */
const ROUNDING_ERROR = 1e-12;

const magnitude = (size) => Math.floor(Math.log10(size));

function fixed(value, digits, style) {
  const decimals = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return value.toLocaleString(LOCALE, { signDisplay: "negative", ...decimals, ...style });
}

function decimalsFor(size) {
  if (size >= 1000 || size < ROUNDING_ERROR) return 0;
  return size < 0.01 ? 1 - magnitude(size) : 3 - Math.max(0, magnitude(size));
}

/** Write a measured or computed figure, to about four digits. */
export function number(value) {
  if (value == null) return NONE;
  const size = Math.abs(value);
  return size >= 1e15 ? value.toExponential(2) : fixed(value, decimalsFor(size));
}

/** Write "low to high", with the decimals that tell the two apart, or one figure if none do. */
export function range(low, high) {
  if (Math.abs(high - low) < ROUNDING_ERROR) return number(low);
  const usual = decimalsFor(Math.max(Math.abs(low), Math.abs(high)));
  const digits = Math.max(usual, -magnitude(Math.abs(high - low)));
  return `${fixed(low, digits)} to ${fixed(high, digits)}`;
}

/** Return a function that writes changes with a sign, and the decimals that the largest needs. */
export function signedFormatter(values) {
  const largest = Math.max(...values.map(Math.abs));
  const digits = largest < ROUNDING_ERROR ? 0 : Math.max(0, 2 - magnitude(largest));
  return (value) => (value == null ? NONE : fixed(value, digits, { signDisplay: "exceptZero" }));
}

/** Write a table's own value or label as its file did: 1996, not 1,996, and Yes, not true. */
export function cellText(value, column) {
  if (value == null) return NONE;
  if (typeof value === "boolean") return column?.spellings?.[Number(value)] ?? String(value);
  if (typeof value !== "number" || Number.isInteger(value)) return String(value);
  return value.toLocaleString(LOCALE, { useGrouping: false, maximumSignificantDigits: 12 });
}

/** Write a whole number. */
export const count = (value) => value?.toLocaleString(LOCALE) ?? NONE;

/** Write "1 row" or "2 rows". */
export function counted(value, noun, plural = `${noun}s`) {
  return `${count(value)} ${value === 1 ? noun : plural}`;
}

/** Write a share. One that is nearly none or nearly all is not rounded to either. */
export function percent(share) {
  if (share == null) return NONE;
  if (share > ROUNDING_ERROR && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1 - ROUNDING_ERROR) return ">99.9%";
  return fixed(share, 1, { style: "percent", minimumFractionDigits: 0 });
}

/** Write a length of time in the unit that suits it. */
export function duration(seconds) {
  if (seconds == null) return NONE;
  if (seconds < 1e-3) return `${Math.round(seconds * 1e6)}\u00a0µs`;
  if (seconds < 1) return `${Number((seconds * 1e3).toPrecision(3))}\u00a0ms`;
  return seconds < 120 ? `${seconds.toFixed(1)}\u00a0s` : `${Math.round(seconds / 60)}\u00a0min`;
}

/** Write a file's size. */
export function bytes(size) {
  const [unit, name] = size < 2 ** 20 ? [2 ** 10, "KiB"] : [2 ** 20, "MiB"];
  return `${fixed(size / unit, 1)}\u00a0${name}`;
}

/** Write a moment in the reader's time zone. */
export function dateTime(time) {
  if (time == null) return NONE;
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

const SPELLED = new Map([
  ["adaboost", "AdaBoost"],
  ["bias_variance", "Bias and variance"],
  ["naive_bayes", "Naive Bayes"],
  ["svm", "SVM"],
  ["knn", "Neighbours"],
  ["mlp", "Neural net"],
]);

/** Write one of the API's names, such as "random_forest", as words. */
export function words(name) {
  return SPELLED.get(name) ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** Return a file's name without its suffixes. */
export const stem = (file) => file.name.replace(/(\.\w+)?(\.gz)?$/, "") || file.name;
