"""`tutti predict` and `tutti batch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from tutti.cli.files import as_dataset, output_file, source_of
from tutti.cli.options import AsJson, ModelArgument, TableArgument, TableOutput, Url, connect
from tutti.cli.output import print_remarks, print_stderr
from tutti.client.options import ReadArgs, without_none

if TYPE_CHECKING:
    from tutti.client.client import Client

ServedVersion = Annotated[str | None, Option(help="A number or an alias.", show_default="live")]
Keep = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Copy it to the output. Repeatable.")
]
Interval = Annotated[
    float | None, Option(help="Add intervals, or sets of labels, with this coverage: 0.9.")
]
Explain = Annotated[bool, Option("--explain", help="Add each column's contribution.")]


def predict(
    read_args: ReadArgs,
    model: Annotated[
        str, Argument(help="A model's name, or an exported file, which needs no service.")
    ],
    file: Annotated[str, Argument(help="The rows to predict for; '-' is standard input.")],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A .csv, .json, .parquet or .arrow file.",
            show_default="CSV on standard output",
        ),
    ] = None,
    version: ServedVersion = None,
    keep: Keep = None,
    combine: Annotated[
        Literal["average", "plurality", "majority", "median"] | None,
        Option(help="Another rule over the same members."),
    ] = None,
    threshold: Annotated[
        float | None, Option(help="The probability from which the positive label is given.")
    ] = None,
    interval: Interval = None,
    members: Annotated[bool, Option("--members", help="Add each member's prediction.")] = False,
    explain: Explain = False,
    monitor: Annotated[
        bool, Option(help="Count the rows in traffic, drift and the prediction log.")
    ] = True,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Predict for a file, with a served model or an exported one."""
    from tutti.client.formats import format_of

    if as_json and output is not None and format_of(output) != "json":
        raise BadParameter("the output's name must then end in .json.", param_hint="--json")
    options = without_none(
        keep=keep,
        combine=combine,
        threshold=threshold,
        interval=interval,
        members=members or None,
        explain=explain or None,
        **read_args,
    )
    exported = model.endswith(".tutti") or Path(model).name != model or Path(model).is_file()
    if exported and version is not None:
        raise BadParameter("an exported file holds one version.", param_hint="--version")
    with output_file(output, "json" if as_json else "csv") as to:
        if exported:
            from tutti.inference.portable import load

            warnings = load(model).predict_to(source_of(file), to, **options)
        else:
            client, options = connect(url), options if monitor else {**options, "monitor": False}
            warnings = client.predict_to(model, source_of(file), to, version=version, **options)
    print_remarks("Warning", warnings)


def batch(
    client: "Client",
    read_args: ReadArgs,
    model: ModelArgument,
    file: TableArgument,
    output: TableOutput = None,
    version: ServedVersion = None,
    keep: Keep = None,
    interval: Interval = None,
    explain: Explain = False,
) -> None:
    """Predict for a table of any size, as a job. The result is also stored as a dataset."""
    from tutti.client.formats import format_of

    fields = without_none(model=model, version=version, keep=keep, interval=interval)
    with output_file(output, "csv") as to:
        if format_of(to) not in ("csv", "parquet"):
            raise BadParameter("a batch is saved as .csv or .parquet.", param_hint="--output")
        client.jobs.check("batch", fields)
        client.models.version(model, version or "live")  # Raises if there is none.
        with as_dataset(client, file, read_args) as dataset:
            job = client.batch(dataset, explain=explain, **fields)
        assert job.result is not None
        print_stderr(f"Predicted with version {job.version}, as dataset {job.result['dataset']}.")
        print_remarks("Note", job.notes)
        client.datasets.download(job.result["dataset"], to)
