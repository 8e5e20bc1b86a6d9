"""The commands that work on a service's own database and store, and need no key."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Context, Option, Typer

from tutti.cli.options import AsJson, Reason, Url, connect
from tutti.cli.output import print_line, print_result, print_stderr, print_table
from tutti.errors import Code, TuttiError, quoted

if TYPE_CHECKING:
    from tutti.client.keys import Keys
    from tutti.schemas.admin import BackupSummary, CreatedKey, Key, Role
    from tutti.services.container import Services

keys = Typer(
    help="List, create and revoke API keys.\n\n"
    "They work on the database under TUTTI_HOME, so the first key needs no key. With --url, or "
    "with TUTTI_URL alone set, they go through that service and need an admin key."
)


def backup(
    file: Annotated[Path, Argument(help="The tar file to write.")],
    skip_damaged: Annotated[
        bool, Option("--skip-damaged", help="Leave out stored files that are missing or damaged.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Copy all of TUTTI_HOME's datasets, models and keys to one file, even while serving."""
    from tutti.services.backup import backup
    from tutti.settings import Settings

    summary = backup(Settings(), file, skip_damaged=skip_damaged)
    print_result(summary, partial(_show_summary, "Backed up"), as_json)


def restore(
    file: Annotated[Path, Argument(help="A file that 'tutti backup' wrote.")],
    as_json: AsJson = False,
) -> None:
    """Fill an empty home, or an empty database and store, from a backup."""
    from tutti.services.backup import restore
    from tutti.settings import Settings

    print_result(restore(Settings(), file), partial(_show_summary, "Restored"), as_json)


@keys.callback(invoke_without_command=True)
def list_by_default(context: Context, as_json: AsJson = False, url: Url = None) -> None:
    """List the keys when no subcommand is given."""
    if context.invoked_subcommand is None:
        list_keys(as_json, url)


@keys.command("list")
def list_keys(as_json: AsJson = False, url: Url = None) -> None:
    """List the valid keys. The keys themselves are not stored."""
    with _open_keys(url) as manager:
        print_result(list(manager.list()), _show_keys, as_json)


@keys.command()
def create(
    name: Annotated[
        str | None, Argument(help="Who or what will use it.", show_default="its role")
    ] = None,
    role: Annotated[
        Literal["predict", "train", "admin"], Option(help="Each may do all that those before may.")
    ] = "predict",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make a key and print it, this once. From the first key on, every request needs one."""
    with _open_keys(url, may_be_new=True) as manager:
        print_result(
            manager.create(role if name is None else name, role=role), _show_new_key, as_json
        )


@keys.command()
def revoke(
    key: Annotated[str, Argument(help="The key's id.")], reason: Reason = None, url: Url = None
) -> None:
    """Revoke a key. A running service refuses it within a second."""
    with _open_keys(url) as manager:
        manager.revoke(key, reason=reason)
    print_line(f"Revoked {key}.")


class LocalKeys:
    """The methods of `client.keys`, on the database itself."""

    def __init__(self, services: "Services") -> None:
        self._keys = services.keys

    def list(self) -> Iterator["Key"]:
        """Yield the valid keys, newest first."""
        page = self._keys.page(1000, None)
        yield from page.items
        while page.next is not None:
            page = self._keys.page(1000, page.next)
            yield from page.items

    def create(self, name: str, *, role: "Role") -> "CreatedKey":
        """Create a key."""
        from pydantic import ValidationError

        from tutti.schemas.admin import KeyRequest

        try:
            request = KeyRequest(name=name, role=role)
        except ValidationError as error:
            raise BadParameter(error.errors()[0]["msg"], param_hint="name") from None
        return self._keys.create(request)

    def revoke(self, key: str, *, reason: str | None) -> None:
        """Revoke a key by its id."""
        self._keys.revoke(key, reason=reason)


@contextmanager
def _open_keys(url: str | None, *, may_be_new: bool = False) -> Iterator["Keys | LocalKeys"]:
    at_home = os.environ.get("TUTTI_HOME") or os.environ.get("TUTTI_DATABASE_URL")
    if url or (os.environ.get("TUTTI_URL") and not at_home):
        yield connect(url).keys
        return

    from tutti.services import open_services
    from tutti.settings import Settings

    settings = Settings()
    if settings.database_url is None and not settings.home.exists():
        absent = f"There is no home folder at {quoted(str(settings.home.absolute()), 500)}"
        if not may_be_new:
            raise TuttiError(Code.NOT_FOUND, f"{absent}. Set TUTTI_HOME, or give --url.")
        print_stderr(f"{absent}, so one is made. Only a service with that home will know the key.")
    with closing(open_services(settings)) as services:
        yield LocalKeys(services)


def _show_keys(items: "list[Key]") -> None:
    print_table(
        ["id", "name", "role", "created"], ([k.id, k.name, k.role, k.created_at] for k in items)
    )


def _show_new_key(key: "CreatedKey") -> None:
    print_stderr(f"Made {key.id}, with the role '{key.role}'. Keep the key: it is not shown again.")
    print_line(key.key)


def _show_summary(verb: str, summary: "BackupSummary") -> None:
    print_line(
        f"{verb} datasets: {summary.datasets:,}, models: {summary.models:,}, "
        f"versions: {summary.versions:,}, jobs: {summary.jobs:,} ({summary.bytes / 1e6:,.1f} MB)."
    )
    for name in summary.left_out:
        print_stderr(f"The backup lacks the file of {name}, which was missing or damaged.")
