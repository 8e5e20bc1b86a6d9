// The names of the metrics, and which way is better.

import { words } from "./format.js";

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

/** Return a metric's name for people. */
export const metricName = (metric) => METRICS[metric]?.name ?? words(metric);

/** Whether a metric is a loss. */
export const lowerIsBetter = (metric) => Boolean(METRICS[metric]?.lowerIsBetter);

/** Return the metrics that any of these scores has, the most informative first. */
export function metricsIn(scores) {
  return Object.keys(METRICS).filter((metric) => scores.some((each) => each?.[metric] != null));
}
