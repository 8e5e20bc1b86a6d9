"""Datasets, jobs and versions, as a person reads them."""

from typing import TYPE_CHECKING

from tutti.cli.output import print_line, print_table
from tutti.client.terminal import place_in_queue

if TYPE_CHECKING:
    from tutti.schemas.card import MemberScore
    from tutti.schemas.datasets import Dataset
    from tutti.schemas.jobs import Job
    from tutti.schemas.models import Alias, Version
    from tutti.spec.base import Metrics

HEADLINE_METRICS = (
    *("accuracy", "balanced_accuracy", "roc_auc", "log_loss"),
    *("pinball", "poisson_deviance", "tweedie_deviance", "gamma_deviance", "rmse", "mae", "r2"),
)
MEMBERS_SHOWN = 15


def dataset_line(dataset: "Dataset") -> str:
    """Return a dataset's id and shape, as a sentence."""
    return f"Dataset {dataset.id}: {dataset.rows:,} rows, {len(dataset.columns):,} columns."


def show_dataset(dataset: "Dataset") -> None:
    """Print a dataset's shape, columns and notes."""
    print_line(dataset_line(dataset))
    print_line()
    print_table(
        ["column", "type", "missing", "distinct"],
        ([column.name, column.type, column.missing, column.distinct] for column in dataset.columns),
    )
    show_notes(dataset.notes)


def show_job(job: "Job") -> None:
    """Print a job's state, or the scores of the version that it trained."""
    if job.kind == "training" and job.status == "succeeded":
        state = "live" if job.live else "not live"
        print_line(f"Trained {job.model} version {job.version} ({state}): {_work_done(job)}.")
        show_scores(job.metrics or {}, job.members)
    else:
        reached = f", {job.progress:.0%}, {job.stage}" if job.status == "running" else ""
        print_line(f"Job {job.id} ({job.kind}): {job.status}{place_in_queue(job)}{reached}.")
    if job.error:
        print_line(job.error.detail)
    notes = list(job.notes)
    if job.task == "classification" and job.threshold not in (None, 0.5):
        notes.append(f"The positive label is given from a probability of {job.threshold:.4g}.")
    if job.comparison:
        notes.append(job.comparison.reason)
    show_notes(notes)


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
    show_scores(version.metrics, version.members)
    print_line()
    print_table(["column", "type"], ([column.name, column.type] for column in version.columns))
    show_notes(version.notes)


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


def show_scores(metrics: "Metrics", members: "list[MemberScore]") -> None:
    """Print the ensemble's held-out scores below those of its heaviest members."""
    names = headline_metrics([metrics, *(member.metrics for member in members)])
    if not names and not members:
        return
    shown = members
    if len(members) > MEMBERS_SHOWN:
        shown = sorted(members, key=lambda member: -(member.weight or 0))[: MEMBERS_SHOWN - 1]
    rows = [[member.name, member.weight, *map(member.metrics.get, names)] for member in shown]
    if hidden := len(members) - len(shown):
        rows.append([f"({hidden:,} more)", None, *(None for _ in names)])
    print_line()
    print_table(["member", "weight", *names], [*rows, ["ensemble", None, *map(metrics.get, names)]])


def headline_metrics(scores: "list[Metrics]") -> list[str]:
    """Return the metrics worth a column, of those that occur in `scores`."""
    return [name for name in HEADLINE_METRICS if any(s.get(name) is not None for s in scores)]


def show_notes(notes: "list[str]") -> None:
    """Print notes, after a blank line."""
    if notes:
        print_line()
    for note in notes:
        print_line(f"Note: {note}")


def _work_done(job: "Job") -> str:
    work = f"{job.task} on {job.rows_used or 0:,} rows and {len(job.features):,} columns"
    if job.started_at and job.finished_at:
        work += f" in {(job.finished_at - job.started_at).total_seconds():.1f} s"
    return work + (", cut short by the time limit" if job.truncated else "")
