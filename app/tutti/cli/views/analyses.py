"""The results of analyses."""

from collections.abc import Callable
from typing import Any

from tutti.cli.output import print_json, print_line, print_notes, print_section
from tutti.cli.views.datasets import exact
from tutti.cli.views.report import show_importances
from tutti.cli.views.training import headline_metrics
from tutti.errors import counted
from tutti.schemas.analyses import (
    BiasVariance,
    Evaluation,
    FeatureSelection,
    HardRows,
    Outliers,
)
from tutti.spec.base import Response


def show_analysis(result: dict[str, Any]) -> None:
    """Print an analysis's tables and notes, or its JSON if it is of a newer release's kind."""
    if result.get("kind") not in VIEWS:
        print_json(result)
        return
    schema, show = VIEWS[result["kind"]]
    show(schema.model_validate(result))
    print_notes(result["notes"])


def _show_bias_variance(result: BiasVariance) -> None:
    print_line(f"Squared error on {result.test_rows:,} rows, over {result.rounds} refits:")
    parts = [part for part in (result.base, result.ensemble) if part]
    print_section(
        ["kind", "error", "bias", "variance", "noise"],
        ([part.spec.kind, part.error, part.bias, part.variance, part.noise] for part in parts),
    )
    print_notes(result.findings, "-")


def _show_outliers(result: Outliers) -> None:
    print_line(f"Of {result.rows:,} rows, these are the farthest from their own class:")
    print_section(
        ["row", "label", "score", "nearest rows"],
        (
            [
                outlier.row,
                exact(outlier.label),
                outlier.score,
                ", ".join(f"{near.row} ({exact(near.label)})" for near in outlier.nearest),
            ]
            for outlier in result.outliers
        ),
    )


def _show_feature_selection(result: FeatureSelection) -> None:
    print_line(f"Selected {len(result.selected):,} of {counted(len(result.columns), 'column')}:")
    print_section(
        ["column", "stability", "importance", "selected"],
        (
            [c.column, c.stability, c.importance, "yes" if c.column in result.selected else "no"]
            for c in result.columns
        ),
    )


def _show_hard_rows(result: HardRows) -> None:
    print_line(f"Of {result.rows:,} rows, these drew {result.weight_share:.0%} of the weight:")
    print_section(
        ["row", "target", "weight", "missed"],
        ([row.row, exact(row.target), row.weight, row.missed] for row in result.hardest),
    )


def _show_evaluation(result: Evaluation) -> None:
    # Rows that a version was fitted on flatter it, so they are scored only if there are no others.
    unseen = result.unseen_rows > 0
    rows = f"the {counted(result.unseen_rows, 'row')} that no version was fitted on"
    print_line(f"Scores on {rows if unseen else 'all rows, which are not held out'}:")
    names = headline_metrics([version.metrics for version in result.versions])

    def cells(scored: Any, count: int) -> list[Any]:
        metrics = (scored.unseen_metrics or {}) if unseen else scored.metrics
        return [count if unseen else scored.rows, *map(metrics.get, names)]

    print_section(
        ["model", "version", "rows", *names],
        ([v.model, v.version, *cells(v, result.unseen_rows)] for v in result.versions),
    )
    print_section(
        ["model", "version", result.by or "", "rows", *names],
        (
            [v.model, v.version, segment.name, *cells(segment, segment.unseen_rows)]
            for v in result.versions
            for segment in v.segments or ()
        ),
    )
    for version in result.versions:
        if version.importances:
            print_line()
            print_line(f"{version.model} version {version.version}:")
            show_importances(version.importances)


VIEWS: dict[str, tuple[type[Response], Callable[[Any], None]]] = {
    "bias_variance": (BiasVariance, _show_bias_variance),
    "outliers": (Outliers, _show_outliers),
    "feature_selection": (FeatureSelection, _show_feature_selection),
    "hard_rows": (HardRows, _show_hard_rows),
    "evaluation": (Evaluation, _show_evaluation),
}
