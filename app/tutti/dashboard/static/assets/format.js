// How numbers, times and names are written.

const NONE = "–";
const LOCALE = "en";

const METRICS = {
  roc_auc: { name: "ROC AUC" },
  accuracy: { name: "Accuracy" },
  log_loss: { name: "Log loss", lowerIsBetter: true },
  f1: { name: "F1" },
  balanced_accuracy: { name: "Balanced accuracy" },
  average_precision: { name: "Average precision" },
  precision: { name: "Precision" },
  recall: { name: "Recall" },
  brier: { name: "Brier score", lowerIsBetter: true },
  error_rate: { name: "Error rate", lowerIsBetter: true },
  pinball: { name: "Pinball loss", lowerIsBetter: true },
  poisson_deviance: { name: "Poisson deviance", lowerIsBetter: true },
  tweedie_deviance: { name: "Tweedie deviance", lowerIsBetter: true },
  gamma_deviance: { name: "Gamma deviance", lowerIsBetter: true },
  rmse: { name: "RMSE", lowerIsBetter: true },
  mae: { name: "MAE", lowerIsBetter: true },
  r2: { name: "R²" },
};

export const metricName = (metric) => METRICS[metric]?.name ?? words(metric);
export const lowerIsBetter = (metric) => Boolean(METRICS[metric]?.lowerIsBetter);

/** The metrics that any of these scores has, the most informative first. */
export function metricsIn(scores) {
  return Object.keys(METRICS).filter((metric) => scores.some((each) => each?.[metric] != null));
}

export function number(value) {
  if (value == null) return NONE;
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(1);
  const digits = size >= 1000 || size === 0 ? 0 : Math.max(1, 3 - Math.max(0, magnitude(size)));
  return value.toLocaleString(LOCALE, {
    minimumFractionDigits: digits,
    maximumFractionDigits: size < 0.01 ? 5 : digits,
  });
}

const magnitude = (size) => Math.floor(Math.log10(size));

/** Writes changes with a sign, and all with as many decimals as the largest of them needs. */
export function signedFormatter(values) {
  const largest = Math.max(...values.map(Math.abs)) || 1;
  const digits = Math.min(8, Math.max(0, 2 - magnitude(largest)));
  const style = {
    signDisplay: "exceptZero",
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  };
  return (value) => value?.toLocaleString(LOCALE, style) ?? NONE;
}

export const count = (value) => value?.toLocaleString(LOCALE) ?? NONE;
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function percent(share) {
  if (share == null) return NONE;
  return share.toLocaleString(LOCALE, { style: "percent", maximumFractionDigits: 1 });
}

export function duration(seconds) {
  if (seconds == null) return NONE;
  if (seconds < 1e-3) return `${Math.round(seconds * 1e6)}\u00a0µs`;
  if (seconds < 1) return `${Number((seconds * 1e3).toPrecision(3))}\u00a0ms`;
  return seconds < 120 ? `${seconds.toFixed(1)}\u00a0s` : `${Math.round(seconds / 60)}\u00a0min`;
}

export function dateTime(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

const SPELLED = {
  adaboost: "AdaBoost",
  naive_bayes: "Naive Bayes",
  svm: "SVM",
  knn: "Neighbours",
  mlp: "Neural net",
};

export const words = (name) =>
  SPELLED[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
