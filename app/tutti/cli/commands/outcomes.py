"""The commands for a model that is live: its log, its outcomes, its accuracy and retraining."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer, confirm

from tutti.cli.commands.manage import Reason
from tutti.cli.commands.train import PROMOTIONS
from tutti.cli.files import source_of
from tutti.cli.options import AsJson, ModelArgument, Wait, with_shared_options
from tutti.cli.output import print_line, print_result, print_table
from tutti.cli.views import show_job
from tutti.client.options import ReadArgs

if TYPE_CHECKING:
    from tutti.client.client import Client
    from tutti.schemas.outcomes import Logging, ModelAccuracy, OutcomeCounts

Days = Annotated[int | None, Option(min=1, help="How far back.", show_default="the whole log")]

log = Typer(no_args_is_help=True, help="Keep a model's requests and answers.")


@log.command()
@with_shared_options
def start(
    client: "Client",
    model: ModelArgument,
    id_column: Annotated[str, Option(help="The column by which outcomes find their rows.")],
    keep_days: Annotated[
        int | None, Option(help="Days to keep a row.", show_default="30, or what the log has")
    ] = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Start a model's log, or change how long it keeps rows."""
    started = client.logs.start(model, id_column, keep_days=keep_days, reason=reason)
    print_result(started, _show_log, as_json)


@log.command()
@with_shared_options
def show(client: "Client", model: ModelArgument, as_json: AsJson = False) -> None:
    """Show what a log holds, and what it has dropped."""
    print_result(client.logs.get(model), _show_log, as_json)


@log.command()
@with_shared_options
def download(
    client: "Client",
    model: ModelArgument,
    file: Annotated[Path, Argument(help="The Parquet file to write.")],
    days: Days = None,
) -> None:
    """Save the logged predictions."""
    print_line(f"Wrote {client.logs.download(model, file, days=days)}.")


@log.command()
@with_shared_options
def erase(
    client: "Client",
    model: ModelArgument,
    reason: Reason = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Stop logging, and erase the predictions and the outcomes."""
    if not yes:
        confirm(f"Erase the log of {model!r} for good?", abort=True, err=True)
    client.logs.erase(model, reason=reason)
    print_line(f"Erased the log of {model!r}.")


def outcomes(
    client: "Client",
    read_args: ReadArgs,
    model: ModelArgument,
    file: Annotated[str, Argument(help="A table of ids and targets; '-' is standard input.")],
    as_json: AsJson = False,
) -> None:
    """Send the true outcomes of logged predictions."""
    counts = client.logs.add_outcomes(model, source_of(file), **read_args)
    print_result(counts, _show_counts, as_json)


def accuracy(
    client: "Client", model: ModelArgument, days: Days = None, as_json: AsJson = False
) -> None:
    """Show each version's scores on its outcomes, beside those from training."""
    print_result(client.logs.accuracy(model, days=days), _show_accuracy, as_json)


def retrain(
    client: "Client",
    model: ModelArgument,
    dataset: Annotated[
        str | None, Option(help="An id or a name.", show_default="the newest upload")
    ] = None,
    include_outcomes: Annotated[
        bool, Option("--include-outcomes", help="Add the logged rows that have an outcome.")
    ] = False,
    promote: Annotated[
        Literal["true", "false", "if_better"],
        Option(metavar="WHEN", help="true, false or if_better."),
    ] = "if_better",
    reason: Reason = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Repeat the live version's training on newer data."""
    when = PROMOTIONS[promote]
    job = client.retrain(
        model,
        dataset=dataset,
        include_outcomes=include_outcomes,
        promote=when,
        reason=reason,
        wait=wait,
    )
    print_result(job, show_job, as_json)


def _show_log(state: "Logging") -> None:
    print_line(f"{state.model} is logged by {state.id_column!r} for {state.keep_days} days.")
    counts = [state.rows, state.outcomes, state.bytes, state.dropped_rows, state.rows_without_id]
    print_table(["rows", "outcomes", "bytes", "dropped", "without an id"], [counts])


def _show_counts(counts: "OutcomeCounts") -> None:
    print_line(
        f"{counts.matched:,} matched, {counts.unmatched:,} not in the log, "
        f"{counts.skipped:,} without an id or an outcome."
    )


def _show_accuracy(report: "ModelAccuracy") -> None:
    if not report.versions:
        print_line("No prediction has been logged.")
    for each in report.versions:
        print_line(f"Version {each.version}: {each.rows:,} rows with an outcome.")
        scores = [(m, value, each.expected_metrics.get(m)) for m, value in each.metrics.items()]
        print_table(["metric", "on outcomes", "in training"], scores)
        if (against := each.comparison) is not None:
            print_line(
                f"Against version {against.live_version}: {against.verdict}. It improves "
                f"{against.metric} by {against.improvement:.3g} "
                f"(95%: {against.improvement_low:.3g} to {against.improvement_high:.3g})."
            )
