"""A version's report, but for its curves."""

from typing import TYPE_CHECKING

from tutti.cli.output import print_line, print_notes, print_section
from tutti.cli.views.datasets import exact

if TYPE_CHECKING:
    from tutti.schemas.report import Importance, Report


def show_report(report: "Report") -> None:
    """Print the findings, then the tables behind them."""
    print_notes(report.findings, "-", spaced=False)
    if (measure := report.measure) is not None:
        _show_errors(report, measure)
    if report.diversity and (correlation := report.diversity.mean_error_correlation) is not None:
        print_line()
        print_line(f"The mean correlation of the members' errors is {correlation:.2f}.")
    if matrix := report.confusion:
        labels = [str(exact(label)) for label in matrix.classes]
        print_section(
            ["true \\ predicted", *labels],
            ([label, *row] for label, row in zip(labels, matrix.counts, strict=True)),
        )
    show_importances(report.importances)
    print_notes(report.notes)


def show_importances(importances: "list[Importance]") -> None:
    """Print each column's permutation importance."""
    print_section(
        ["column", "importance", "standard error"],
        ([each.column, each.importance, each.standard_error] for each in importances),
    )


def _show_errors(report: "Report", measure: str) -> None:
    print_section(
        ["member", "weight", measure, "rise without it"],
        ([m.name, m.weight, m.scores.get(measure), m.contribution] for m in report.members),
    )
    print_section(
        ["members", f"training {measure}", f"held-out {measure}"],
        ([s.members, s.training.get(measure), s.held_out.get(measure)] for s in report.growth),
    )
