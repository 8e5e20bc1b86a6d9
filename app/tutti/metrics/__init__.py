"""Evaluation of predictions against the truth: metrics, per-row losses and the jury theorem."""
