"""The table of commands."""

from collections.abc import Callable

import typer

from tutti import __version__
from tutti.cli.commands import (
    admin,
    analyse,
    browse,
    datasets,
    manage,
    monitor,
    predict,
    service,
    train,
)
from tutti.cli.options import with_shared_options
from tutti.cli.specs import CommandListingKinds

PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Train and predict": (train.train, predict.predict, predict.batch, analyse.analyse),
    "Datasets": (
        browse.datasets,
        datasets.upload,
        datasets.derive,
        datasets.rows,
        datasets.download,
    ),
    "Models and jobs": (
        browse.models,
        browse.report,
        manage.export,
        manage.import_,
        browse.jobs,
        manage.cancel,
        manage.delete,
    ),
    "Roll out": (manage.promote, manage.rollback, browse.history, browse.audit),
    "After deployment": (monitor.traffic, monitor.outcomes, monitor.accuracy, monitor.retrain),
    "Operate": (
        service.serve,
        service.worker,
        service.health,
        browse.whoami,
        service.compile_,
        admin.backup,
        admin.restore,
    ),
}

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 done, 1 refused or failed, 2 wrong usage, 3 no answer from the service, "
    "130 interrupted.",
)
for panel, commands in PANELS.items():
    for command in commands:
        name = command.__name__.rstrip("_")
        app.command(name, cls=CommandListingKinds, rich_help_panel=panel)(
            with_shared_options(command)
        )
app.add_typer(monitor.log, name="log", rich_help_panel="After deployment")
app.add_typer(admin.keys, name="keys", rich_help_panel="Operate")


def show_version(asked: bool) -> None:
    """Print the version and exit, if `--version` was given."""
    if asked:
        print(f"tutti {__version__}")
        raise typer.Exit


@app.callback()
def tutti(
    version: bool = typer.Option(
        False, "--version", callback=show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Train ensembles on tables, and serve their predictions.

    Start the service with 'tutti serve', then try 'tutti train FILE --target COLUMN'.

    Commands find the service at TUTTI_URL, and send it the key in TUTTI_API_KEY.
    """
