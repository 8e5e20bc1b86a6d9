"""A live model's traffic, log and accuracy."""

from typing import TYPE_CHECKING

from tutti.cli.output import Cell, print_line, print_section, print_table
from tutti.cli.views.training import headline_metrics
from tutti.errors import counted

if TYPE_CHECKING:
    from tutti.schemas.outcomes import Logging, ModelAccuracy, OutcomeCounts, VersionAccuracy
    from tutti.schemas.traffic import DriftReport, ModelTraffic, VersionTraffic


def show_traffic(traffic: "ModelTraffic") -> None:
    """Print each version's requests, its drift by column, and how it differs as a shadow."""
    window = "in the last " + ("hour" if traffic.hours == 1 else f"{traffic.hours} hours")
    used = [version for version in traffic.versions if version.requests or version.shadow]
    if not used:
        print_line(f"{traffic.model} has had no requests {window}.")
    for version in used:
        if version is not used[0]:
            print_line()
        if version.requests:
            _show_requests(version, window)
        _show_shadow(version)


def _show_requests(version: "VersionTraffic", window: str) -> None:
    volume = f"{counted(version.requests, 'request')} for {counted(version.rows, 'row')}"
    latency = version.latency_ms
    speed = f" Latency: median {latency.p50:.3g} ms, p99 {latency.p99:.3g} ms." if latency else ""
    print_line(f"Version {version.version}: {volume} {window}.{speed}")
    rows = [
        [c.name, *_drift(c), *map(_percent, (c.missing_rate, c.unseen_rate, c.out_of_range_rate))]
        for c in version.columns
    ]
    print_section(
        ["column", "drifted", "drift", "recent drift", "missing", "unseen", "out of range"],
        [*rows, ["(predictions)", *_drift(version.predictions), None, None, None]],
    )


def _drift(report: "DriftReport") -> list[Cell]:
    if report.drift is None:
        return [None, None, None]
    return ["yes" if report.drifted else "no", report.drift, report.recent_drift]


def _percent(share: float) -> str:
    return f"{share:.1%}"


def _show_shadow(version: "VersionTraffic") -> None:
    for shadow in version.shadow:
        line = f"Version {version.version} shadowed version {shadow.against} on "
        line += counted(shadow.rows, "row")
        if shadow.mean_difference is not None:
            line += f", and differed by {shadow.mean_difference:.3g} on average"
        elif shadow.disagreement is not None:
            line += f", and disagreed on {_percent(shadow.disagreement)}"
        if shadow.failures:
            line += f". It could not read {counted(shadow.failures, 'request')}"
        print_line(line + ".")


def show_log(state: "Logging") -> None:
    """Print a log's settings and what it holds."""
    kept = counted(state.keep_days, "day")
    print_line(f"{state.model} is logged by {state.id_column!r}, and rows are kept for {kept}.")
    counts = [state.rows, state.outcomes, state.bytes, state.dropped_rows, state.rows_without_id]
    print_table(["rows", "outcomes", "bytes", "dropped", "without an id"], [counts])


def show_outcome_counts(counts: "OutcomeCounts") -> None:
    """Print what became of the rows of a table of outcomes."""
    print_line(
        f"{counts.matched:,} matched, {counts.unmatched:,} not in the log, "
        f"{counts.skipped:,} without an id or an outcome."
    )


def show_accuracy(by_day: bool, report: "ModelAccuracy") -> None:
    """Print each version's scores on its outcomes, and how it compares with the live one."""
    if not report.versions:
        print_line("No prediction has been logged.")
    for version in report.versions:
        if version is not report.versions[0]:
            print_line()
        print_line(f"Version {version.version}: {counted(version.rows, 'row')} with an outcome.")
        if version.rows:
            _show_scores(version, by_day)
        if (against := version.comparison) is not None:
            print_line(
                f"Against version {against.live_version}: {against.verdict}. "
                f"Its {against.metric} is {against.candidate:.3g} against {against.live:.3g}, "
                f"a gain of {against.improvement:.3g} "
                f"(95%: {against.improvement_low:.3g} to {against.improvement_high:.3g})."
            )


def _show_scores(version: "VersionAccuracy", by_day: bool) -> None:
    names = headline_metrics([version.metrics])
    scores = {"in training": version.expected_metrics, "on outcomes": version.metrics}
    if by_day:
        scores |= {f"{day.day} ({counted(day.rows, 'row')})": day.metrics for day in version.days}
    print_table(["scores", *names], ([label, *map(m.get, names)] for label, m in scores.items()))
