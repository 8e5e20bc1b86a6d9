"""Jobs, versions and aliases."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tutti.cli.output import print_line, print_notes, print_section
from tutti.client.terminal import place_in_queue
from tutti.errors import counted

if TYPE_CHECKING:
    from tutti.schemas.card import MemberScore
    from tutti.schemas.jobs import Job
    from tutti.schemas.models import Alias, Version
    from tutti.spec.base import Metrics

HEADLINE_METRICS = (
    *("accuracy", "balanced_accuracy", "roc_auc", "log_loss"),
    *("pinball", "poisson_deviance", "tweedie_deviance", "gamma_deviance", "rmse", "mae", "r2"),
)
MEMBERS_SHOWN = 15
EQUAL_MEMBERS_SHOWN = 3
"""Of a forest's many members, which are all alike, a few examples are enough."""


def show_job(job: "Job", findings: Sequence[str] = ()) -> None:
    """Print a job's state, or the scores of the version that it trained, with any `findings`."""
    if job.kind == "training" and job.status == "succeeded":
        state = "live" if job.live else "not live"
        print_line(f"Trained {job.model} version {job.version} ({state}): {_work_done(job)}.")
        _show_scores(job.metrics or {}, job.members)
        _show_validation(job)
    else:
        reached = f", {job.progress:.0%}, {job.stage}" if job.status == "running" else ""
        print_line(f"Job {job.id} ({job.kind}): {job.status}{place_in_queue(job)}{reached}.")
    if job.error:
        print_notes([job.error.detail], "Error:", spaced=False)
    print_notes(findings, "-")
    notes = [note for note in job.notes if note not in findings]
    if job.task == "classification" and job.threshold not in (None, 0.5):
        notes.append(f"The positive label is given from a probability of {job.threshold:.4g}.")
    if job.comparison:
        notes.append(job.comparison.reason)
    print_notes(notes)


def show_version(version: "Version") -> None:
    """Print a version's scores, columns and notes."""
    aliases = f" ({', '.join(version.aliases)})" if version.aliases else ""
    target = f" of {version.target}" if version.target else ""
    rows = f" on {version.rows_used:,} rows" if version.rows_used else ""
    print_line(
        f"{version.model} version {version.version}{aliases}: {version.ensemble.kind}, "
        f"{version.task}{target}{rows}."
    )
    if version.description:
        print_line(version.description)
    if tags := version.tags:
        labels = map("=".join, tags.items()) if isinstance(tags, dict) else tags
        print_line(f"Tags: {', '.join(labels)}")
    _show_requirements(version)
    _show_scores(version.metrics, version.members)
    _show_validation(version)
    print_section(["column", "type"], ([column.name, column.type] for column in version.columns))
    print_notes(version.notes)


def alias_line(alias: "Alias") -> str:
    """Return where an alias points, as a sentence."""
    line = f"{alias.model}: {alias.alias} is version {alias.version}"
    if alias.canary:
        line += (
            f", with {100 * alias.canary.share:g}% of requests on version {alias.canary.version}"
        )
    if alias.shadow:
        line += f", shadowed by version {alias.shadow}"
    return line + "."


def headline_metrics(scores: "list[Metrics]") -> list[str]:
    """Return the metrics worth a column, of those that occur in `scores`."""
    return [name for name in HEADLINE_METRICS if any(s.get(name) is not None for s in scores)]


def _show_scores(metrics: "Metrics", members: "list[MemberScore]") -> None:
    """Print the ensemble's held-out scores below those of its heaviest members."""
    names = headline_metrics([metrics, *(member.metrics for member in members)])
    if not names and not members:
        return
    shown = members
    if len(members) > MEMBERS_SHOWN:
        alike = len({member.weight for member in members}) == 1
        count = EQUAL_MEMBERS_SHOWN if alike else MEMBERS_SHOWN - 1
        shown = sorted(members, key=lambda member: -(member.weight or 0))[:count]
    rows = [[member.name, member.weight, *map(member.metrics.get, names)] for member in shown]
    if hidden := len(members) - len(shown):
        rows.append([f"({hidden:,} more)", None, *(None for _ in names)])
    whole = ["ensemble" if members else "model", None, *map(metrics.get, names)]
    print_section(["member" if members else "scores", "weight", *names], [*rows, whole])


def _show_validation(trained: "Job | Version") -> None:
    """Print how rows were held out, unless at random, and the validation checks."""
    used = {} if trained.validation is None else trained.validation.model_dump()
    if used.get("time") or used.get("group"):
        print_line()
    if time := used.get("time"):
        print_line(f"The scores are for later rows, by {time!r}.")
    if group := used.get("group"):
        print_line(f"The scores are for new values of {group!r}.")
    rows = {"time": "later rows by", "group": "new values of"}
    print_section(
        ["validation check", "error, as a multiple of random folds'"],
        (
            [f"{rows.get(check.kind, check.kind)} {check.column!r}", f"{check.error_ratio:.2f}"]
            for check in trained.validation_checks
        ),
    )


def _show_requirements(version: "Version") -> None:
    for column, direction in (version.monotone or {}).items():
        if direction:
            print_line(f"It never {'falls' if direction > 0 else 'rises'} as {column!r} rises.")
    if version.exposure:
        print_line(f"It is proportional to {version.exposure!r}.")
    if version.quantiles:
        print_line(f"Quantiles: {', '.join(map(str, version.quantiles))}")


def _work_done(job: "Job") -> str:
    table = f"{counted(job.rows_used or 0, 'row')} and {counted(len(job.features), 'column')}"
    work = f"{job.task} on {table}"
    if job.started_at and job.finished_at:
        work += f" in {(job.finished_at - job.started_at).total_seconds():.1f} s"
    return work + (", cut short by the time limit" if job.truncated else "")
