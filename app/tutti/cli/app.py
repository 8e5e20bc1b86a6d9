"""The table of commands."""

import typer

from tutti.cli import service

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(service.serve)
app.command()(service.worker)
