"""The commands that store a dataset, or read its rows."""

from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tutti.cli.files import output_file, source_of
from tutti.cli.options import AsJson, DatasetArgument, TableOutput, Texts
from tutti.cli.output import print_result
from tutti.cli.views.datasets import show_dataset, show_rows
from tutti.client.options import ReadArgs

if TYPE_CHECKING:
    from tutti.client.client import Client


def upload(
    client: "Client",
    read_args: ReadArgs,
    file: Annotated[str, Argument(help="A table; '-' is standard input.")],
    name: Annotated[str | None, Option(help="Its name.", show_default="the file's name")] = None,
    extends: Annotated[
        str | None, Option(help="A dataset whose rows come first, and whose name is taken.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Store a table as a dataset, and show how it was read."""
    dataset = client.upload(source_of(file), name=name, extends=extends, **read_args)
    print_result(dataset, show_dataset, as_json)


def derive(
    client: "Client",
    dataset: DatasetArgument,
    types: Annotated[Texts, Option(help="Column types, such as zip:category,age:number.")] = None,
    missing: Annotated[Texts, Option(help="One more marker of a missing value.")] = None,
    name: Annotated[str | None, Option(help="Its name.", show_default="the source's")] = None,
    as_json: AsJson = False,
) -> None:
    """Store a copy of a dataset with other column types or missing values."""
    derived = client.derive(dataset, name=name, types=types, missing=missing)
    print_result(derived, show_dataset, as_json)


def rows(
    client: "Client",
    dataset: DatasetArgument,
    numbers: Annotated[
        list[int] | None,
        Argument(metavar="[ROW]...", min=0, help="Only these rows, counted from 0."),
    ] = None,
    offset: Annotated[int, Option(min=0, help="Otherwise, the first row.")] = 0,
    limit: Annotated[int, Option("--limit", "-n", min=1, help="And how many.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show a dataset's first rows, or the rows that an analysis names."""
    if numbers:
        page = client.datasets.rows(dataset, positions=numbers)
    else:
        page = client.datasets.rows(dataset, limit=limit, offset=offset)
    print_result(page, partial(show_rows, numbers or count(offset)), as_json)


def download(client: "Client", dataset: DatasetArgument, output: TableOutput = None) -> None:
    """Save a dataset, such as the result of a batch."""
    with output_file(output, "csv") as to:
        client.datasets.download(dataset, to)
