"""The commands for a live model: its traffic, log, outcomes and accuracy, and retraining."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer, confirm

from tutti.cli.commands.train import PROMOTIONS, show_trained
from tutti.cli.files import as_dataset, source_of
from tutti.cli.options import AsJson, ModelArgument, Reason, Wait, Yes, with_shared_options
from tutti.cli.output import print_line, print_result
from tutti.cli.views.monitoring import show_accuracy, show_log, show_outcome_counts, show_traffic
from tutti.client.options import ReadArgs

if TYPE_CHECKING:
    from tutti.client.client import Client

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
    print_result(started, show_log, as_json)


@log.command()
@with_shared_options
def show(client: "Client", model: ModelArgument, as_json: AsJson = False) -> None:
    """Show what a log holds, and what it has dropped."""
    print_result(client.logs.get(model), show_log, as_json)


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
    yes: Yes = False,
) -> None:
    """Stop logging, and erase the predictions and the outcomes."""
    if not yes:
        confirm(f"Erase the log of {model!r} for good?", abort=True, err=True)
    client.logs.erase(model, reason=reason)
    print_line(f"Erased the log of {model!r}.")


def traffic(
    client: "Client",
    model: ModelArgument,
    hours: Annotated[int, Option(min=1, help="How far back, up to a week.")] = 24,
    as_json: AsJson = False,
) -> None:
    """Show each version's requests, latency and drift, and how a shadow differs."""
    print_result(client.models.traffic(model, hours=hours), show_traffic, as_json)


def outcomes(
    client: "Client",
    read_args: ReadArgs,
    model: ModelArgument,
    file: Annotated[str, Argument(help="A table of ids and targets; '-' is standard input.")],
    as_json: AsJson = False,
) -> None:
    """Send the true outcomes of logged predictions."""
    counts = client.logs.add_outcomes(model, source_of(file), **read_args)
    print_result(counts, show_outcome_counts, as_json)


def accuracy(
    client: "Client",
    model: ModelArgument,
    days: Days = None,
    by_day: Annotated[bool, Option("--by-day", help="Add each day's scores.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show each version's scores on its outcomes, beside those from training."""
    print_result(client.logs.accuracy(model, days=days), partial(show_accuracy, by_day), as_json)


def retrain(
    client: "Client",
    model: ModelArgument,
    dataset: Annotated[
        str | None,
        Option(
            metavar="FILE", help="A table, or a stored dataset.", show_default="the newest upload"
        ),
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
    client.models.alias(model)  # Raises if no version is live.
    with as_dataset(client, dataset, {}) if dataset else nullcontext() as stored:
        job = client.retrain(
            model,
            dataset=stored,
            include_outcomes=include_outcomes,
            promote=PROMOTIONS[promote],
            reason=reason,
            wait=wait,
        )
    print_result(job, partial(show_trained, client), as_json)
