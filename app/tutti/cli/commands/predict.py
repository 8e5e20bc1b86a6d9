"""`tutti predict` and `tutti batch`."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from tutti.cli.files import dataset_for_job, source_of
from tutti.cli.options import AsJson, ModelArgument, TableArgument, Url, connect
from tutti.cli.output import print_line, print_stderr
from tutti.client.options import ReadArgs, without_none

if TYPE_CHECKING:
    from tutti.client.client import Client

Version = Annotated[str | None, Option(help="A number or an alias.", show_default="live")]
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
    version: Version = None,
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
    with _destination(output, "json" if as_json else "csv") as to:
        if exported:
            from tutti.inference.portable import load

            warnings = load(model).predict_to(source_of(file), to, **options)
        else:
            client = connect(url)
            warnings = client.predict_to(model, source_of(file), to, version=version, **options)
    for warning in warnings:
        print_stderr(f"Warning: {warning}")


def batch(
    client: "Client",
    read_args: ReadArgs,
    model: ModelArgument,
    file: TableArgument,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A .csv or .parquet file.", show_default="CSV on standard output"
        ),
    ] = None,
    version: Version = None,
    keep: Keep = None,
    interval: Interval = None,
    explain: Explain = False,
) -> None:
    """Predict for a table of any size, as a job. The result is also stored as a dataset."""
    with _destination(output, "csv") as to:
        with dataset_for_job(client, file, read_args) as dataset:
            job = client.batch(
                dataset,
                model=model,
                version=version,
                keep=keep or (),
                interval=interval,
                explain=explain,
            )
        assert job.result is not None
        print_stderr(f"Predicted with version {job.version}, as dataset {job.result['dataset']}.")
        for note in job.notes:
            print_stderr(f"Note: {note}")
        client.datasets.download(job.result["dataset"], to)


@contextmanager
def _destination(output: Path | None, suffix: str) -> Iterator[Path]:
    """Yield the file to write. Without `output` it is a temporary one, which is then printed."""
    from tutti.client.formats import format_of

    if output is not None:
        format_of(output)
        yield output
        return
    with TemporaryDirectory() as folder:
        file = Path(folder, f"predictions.{suffix}")
        yield file
        with file.open("rb") as lines:
            if sys.stdout.isatty():
                for line in lines:
                    print_line(line.decode().rstrip("\r\n"))
            else:
                shutil.copyfileobj(lines, sys.stdout.buffer)
