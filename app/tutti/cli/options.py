"""Options that several commands share."""

import gc
import inspect
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from tutti.client.options import ReadArgs, without_none

if TYPE_CHECKING:
    from types import ModuleType

    from tutti.client.client import Client

READ_PANEL = "Reading the file (each is detected where it can be)"

Texts = list[str] | None
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Url = Annotated[
    str | None,
    Option("--url", help="Where the service is.", show_default="TUTTI_URL, or this machine"),
]
ModelArgument = Annotated[str, Argument(help="The model's name.")]
TableArgument = Annotated[
    str,
    Argument(metavar="FILE", help="A table ('-' is standard input), or a stored dataset."),
]
DatasetArgument = Annotated[str, Argument(help="A stored dataset's id or name.")]
TableOutput = Annotated[
    Path | None,
    Option(
        "--output", "-o", help="A .csv or .parquet file.", show_default="CSV on standard output"
    ),
]
Version = Annotated[str, Option(help="A number or an alias.")]
Reason = Annotated[str | None, Option(help="Why; it is kept in the audit log.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
Wait = Annotated[bool, Option(help="Follow the job to its end. Ctrl-C cancels it.")]


def connect(url: Url = None) -> "Client":
    """Return a client for the service at `url`."""
    # A client command is mostly imports. They leave no garbage worth looking for, and httpx does
    # without its own command line, and the libraries behind that, when it cannot import it.
    gc.set_threshold(200_000)
    sys.modules.setdefault("httpx._main", cast("ModuleType", None))
    from tutti.client.client import Client

    return Client(url)


def _read(text: str) -> Any:
    return Option(help=text, rich_help_panel=READ_PANEL)


def read_args(
    header: Annotated[bool | None, _read("Whether the file has a header row.")] = None,
    delimiter: Annotated[str | None, _read("What separates cells: a character, or tab.")] = None,
    decimal: Annotated[str | None, _read("The decimal mark: '.' or ','.")] = None,
    encoding: Annotated[str | None, _read("The text encoding, such as cp1252.")] = None,
    sheet: Annotated[str | None, _read("A workbook's sheet.")] = None,
    dayfirst: Annotated[bool | None, _read("Whether 01/02/2024 is 1 February.")] = None,
    missing: Annotated[Texts, _read("One more marker of a missing value. Repeatable.")] = None,
    literal: Annotated[Texts, _read("A word, such as NA, that is a level. Repeatable.")] = None,
    types: Annotated[Texts, _read("Column types, such as zip:category,age:number.")] = None,
) -> ReadArgs:
    """Return the read options that were given. A test holds them to `ReadOptions`' fields."""
    return cast(ReadArgs, without_none(**locals()))


SHARED: dict[str, Callable[..., Any]] = {"client": connect, "read_args": read_args}


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a parameter named in `SHARED` by the options of the function that makes its value."""
    own = inspect.signature(command).parameters
    groups = {name: inspect.signature(SHARED[name]).parameters for name in own if name in SHARED}
    options = [parameter for name, parameter in own.items() if name not in groups]
    options += [parameter for group in groups.values() for parameter in group.values()]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = SHARED[name](**{option: values.pop(option) for option in group})
        command(**values)

    run.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in options}
    return run
