"""Prometheus gauges of drift. It is stored, so every replica reports the same."""

from heapq import nlargest

from prometheus_client.core import GaugeMetricFamily, Metric

from tutti.services.monitoring.traffic import TrafficService

COLUMNS_PER_VERSION = 20


def drift_metrics(traffic: TrafficService) -> list[Metric]:
    """Return the recent drift of each active version's predictions and most drifted columns."""
    meaning = "The recent population stability index of {}, less all that chance could give."
    columns = GaugeMetricFamily(
        "tutti_column_drift", meaning.format("a column"), labels=["model", "version", "column"]
    )
    predictions = GaugeMetricFamily(
        "tutti_prediction_drift", meaning.format("the predictions"), labels=["model", "version"]
    )
    for each in traffic.recent_drift():
        labels = [each.model, str(each.version)]
        for name in nlargest(COLUMNS_PER_VERSION, each.columns, each.columns.__getitem__):
            columns.add_metric([*labels, name], each.columns[name])
        if each.predictions is not None:
            predictions.add_metric(labels, each.predictions)
    return [columns, predictions]
