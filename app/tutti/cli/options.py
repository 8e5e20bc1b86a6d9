"""Options that several commands share."""

import gc
import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

if TYPE_CHECKING:
    from types import ModuleType

    from tutti.client.client import Client
    from tutti.client.options import ReadArgs

READING = "Reading the file (each is found by itself where it can be)"

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Url = Annotated[
    str | None,
    Option("--url", help="Where the service is.", show_default="TUTTI_URL, or this machine"),
]
ModelArgument = Annotated[str, Argument(help="The model's name.")]
TableArgument = Annotated[
    str,
    Argument(metavar="FILE", help="A table ('-' is standard input), or a stored dataset's id."),
]
Wait = Annotated[bool, Option(help="Follow the job to its end. Ctrl-C cancels it.")]


def connect(url: Url = None) -> "Client":
    # A client command is mostly imports. They leave no garbage worth looking for, and httpx does
    # without its own command line, and the libraries behind that, when it cannot import it.
    gc.set_threshold(200_000)
    sys.modules.setdefault("httpx._main", cast("ModuleType", None))
    from tutti.client.client import Client

    return Client(url)


def reading(
    header: Annotated[
        bool | None, Option(help="Whether the file has a header row.", rich_help_panel=READING)
    ] = None,
    delimiter: Annotated[
        str | None, Option(help="What separates cells.", rich_help_panel=READING)
    ] = None,
    decimal: Annotated[
        str | None, Option(help="The decimal mark: '.' or ','.", rich_help_panel=READING)
    ] = None,
    encoding: Annotated[
        str | None, Option(help="The text encoding, such as cp1252.", rich_help_panel=READING)
    ] = None,
    sheet: Annotated[
        str | None, Option(help="A workbook's sheet.", rich_help_panel=READING)
    ] = None,
    dayfirst: Annotated[
        bool | None, Option(help="Whether 01/02/2024 is 1 February.", rich_help_panel=READING)
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(help="One more marker of a missing value. Repeatable.", rich_help_panel=READING),
    ] = None,
    literal: Annotated[
        list[str] | None,
        Option(help="A word, such as NA, that is a level. Repeatable.", rich_help_panel=READING),
    ] = None,
    types: Annotated[
        list[str] | None, Option(help="Such as zip:category,age:number.", rich_help_panel=READING)
    ] = None,
) -> "ReadArgs":
    return cast("ReadArgs", given(**locals()))


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave, so that the others keep the service's defaults."""
    return {name: value for name, value in options.items() if value is not None}


SHARED: dict[str, Callable[..., Any]] = {"client": connect, "reading": reading}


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
