"""Prometheus metrics of the prediction logs. They are stored, so every replica reports the same."""

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from tutti.services.monitoring.outcomes import OutcomeService


def log_metrics(outcomes: OutcomeService) -> list[Metric]:
    """Return the errors of the versions that an alias uses, and each log's dropped rows."""
    errors, dropped_rows = outcomes.gauges()
    names = ["model", "version", "metric"]
    live = GaugeMetricFamily("tutti_live_error", "The error on recent outcomes.", labels=names)
    expected = GaugeMetricFamily(
        "tutti_expected_error", "The same error on training's held-out rows.", labels=names
    )
    for each in errors:
        labels = [each.model, str(each.version), each.metric]
        live.add_metric(labels, each.error)
        if each.expected is not None:
            expected.add_metric(labels, each.expected)
    dropped = CounterMetricFamily(
        "tutti_log_dropped_rows", "Rows that were answered but not logged.", labels=["model"]
    )
    for model, rows in dropped_rows.items():
        dropped.add_metric([model], rows)
    return [live, expected, dropped]
