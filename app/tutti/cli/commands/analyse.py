"""`tutti analyse`."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from tutti.cli.files import as_dataset
from tutti.cli.options import TableArgument, Texts
from tutti.cli.output import print_result
from tutti.cli.specs import apply_assignments
from tutti.client.options import ReadArgs, without_none

if TYPE_CHECKING:
    from tutti.client.client import Client


def analyse(
    client: "Client",
    read_args: ReadArgs,
    kind: Annotated[
        Literal["bias_variance", "outliers", "feature_selection", "hard_rows", "evaluation"],
        Argument(
            metavar="KIND",
            help="bias_variance, outliers, feature_selection, hard_rows or evaluation.",
        ),
    ],
    file: TableArgument,
    target: Annotated[str | None, Option("--target", "-t", help="The column to predict.")] = None,
    task: Annotated[str | None, Option(help="classification or regression; else inferred.")] = None,
    features: Annotated[
        Texts, Option("--feature", metavar="COLUMN", help="Use only these. Repeatable.")
    ] = None,
    exclude: Annotated[Texts, Option(metavar="COLUMN", help="Leave it out. Repeatable.")] = None,
    model: Annotated[str | None, Option(help="The model that an evaluation scores.")] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Add an evaluation's scores by segment.")
    ] = None,
    settings: Annotated[
        Texts,
        Option(
            "--set",
            "-s",
            metavar="NAME=VALUE",
            help="Any other field: versions=1,2, rounds=5, ensemble=adaboost. Repeatable.",
        ),
    ] = None,
    as_json: Annotated[
        bool | None,
        Option("--json/--table", help="How to print it.", show_default="tables, unless piped"),
    ] = None,
) -> None:
    """Run an analysis of a table or of a model, and print its result."""
    from tutti.cli.views.analyses import show_analysis  # It loads the specs.

    named = without_none(
        target=target, task=task, features=features, exclude=exclude, model=model, by=by
    )
    fields = apply_assignments(named, settings or ())
    client.jobs.check("analysis", {**fields, "kind": kind})
    if model is not None:
        client.models.get(model)  # Raises if there is none.
    with as_dataset(client, file, read_args) as dataset:
        job = client.analyse(kind, dataset, **fields)
    assert job.result is not None
    print_result(job.result, show_analysis, not sys.stdout.isatty() if as_json is None else as_json)
