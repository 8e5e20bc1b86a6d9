"""The commands that change what a service holds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option, confirm

from tutti.cli.files import source_of
from tutti.cli.options import AsJson, ModelArgument, Texts
from tutti.cli.output import print_line, print_result
from tutti.cli.views import alias_line, show_dataset, show_job, show_version
from tutti.client.options import ReadArgs
from tutti.schemas.names import model_name

if TYPE_CHECKING:
    from tutti.client.client import Client
    from tutti.schemas.models import Alias

Reason = Annotated[str | None, Option(help="Why; it is kept in the audit log.")]
FromVersion = Annotated[int | None, Option(help="Refuse unless the alias is at this version.")]
Force = Annotated[
    bool, Option("--force", help="Allow another task, target, classes, quantiles or exposure.")
]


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
    dataset: Annotated[str, Argument(help="A stored dataset's id or name.")],
    types: Annotated[Texts, Option(help="Such as zip:category,age:number.")] = None,
    missing: Annotated[Texts, Option(help="One more marker of a missing value.")] = None,
    name: Annotated[str | None, Option(help="Its name.", show_default="the source's")] = None,
    as_json: AsJson = False,
) -> None:
    """Store a copy of a dataset with other column types or missing values."""
    derived = client.derive(dataset, name=name, types=types, missing=missing)
    print_result(derived, show_dataset, as_json)


def promote(
    client: "Client",
    model: ModelArgument,
    version: Annotated[int, Argument(help="The version that is to answer.")],
    alias: Annotated[str, Option(help="The alias to move.")] = "live",
    canary: Annotated[int | None, Option(help="A version that gets a share of requests.")] = None,
    share: Annotated[
        float | None, Option(min=0, max=1, help="The canary's share.", show_default="0.1")
    ] = None,
    shadow: Annotated[
        int | None, Option(help="A version that predicts too, only for comparison.")
    ] = None,
    from_version: FromVersion = None,
    reason: Reason = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Make a version live, or point another alias at it."""
    if canary is None and share is not None:
        raise BadParameter("it needs --canary VERSION.", param_hint="--share")
    split = None if canary is None else (canary, 0.1 if share is None else share)
    moved = client.promote(
        model,
        version,
        alias=alias,
        canary=split,
        shadow=shadow,
        reason=reason,
        force=force,
        from_version=from_version,
    )
    print_result(moved, _show_alias, as_json)


def rollback(
    client: "Client",
    model: ModelArgument,
    from_version: FromVersion = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Return 'live' to the version that it had before, with no canary or shadow."""
    print_result(
        client.rollback(model, from_version=from_version, reason=reason), _show_alias, as_json
    )


def export(
    client: "Client",
    model: ModelArgument,
    version: Annotated[str, Option(help="A number or an alias.")] = "live",
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file.", show_default="MODEL.tutti")
    ] = None,
) -> None:
    """Save a version as one file, which predicts with no service and imports into another."""
    file = client.export_model(model, output or f"{model}.tutti", version=version)
    print_line(f"Wrote {file}.")


def import_(
    client: "Client",
    file: Annotated[Path, Argument(help="From Tutti, XGBoost, LightGBM or CatBoost.")],
    name: Annotated[
        str | None, Option(help="The model to add it to.", show_default="the file's name")
    ] = None,
    promote: Annotated[
        bool | None, Option(help="Make it live.", show_default="only a first version")
    ] = None,
    force: Force = False,
    classes: Annotated[
        str | None, Option(help="Labels for another library's classes, such as no,yes.")
    ] = None,
    dataset: Annotated[str | None, Option(help="An uploaded dataset of held-out rows.")] = None,
    target: Annotated[str | None, Option(help="The column that it predicts.")] = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Add a model file as a model's next version."""
    version = client.import_model(
        name or model_name(file.stem),
        file,
        promote=promote,
        force=force,
        classes=classes,
        dataset=dataset,
        target=target,
        reason=reason,
    )
    print_result(version, show_version, as_json)


def cancel(
    client: "Client",
    job: Annotated[str, Argument(help="The job's id.")],
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Stop a job that is queued or running."""
    print_result(client.jobs.cancel(job, reason=reason), show_job, as_json)


def delete(
    client: "Client",
    what: Annotated[Literal["dataset", "model"], Argument(help="What kind of thing.")],
    name: Annotated[str, Argument(help="A dataset's id, or a model's name.")],
    version: Annotated[int | None, Option(help="Only this version of the model.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    reason: Reason = None,
) -> None:
    """Delete a dataset, a model with all its versions, or one version."""
    if what == "dataset" and version is not None:
        raise BadParameter("a dataset has no versions.", param_hint="--version")
    thing = f"{what} {name!r}" if version is None else f"version {version} of model {name!r}"
    if not yes:
        confirm(f"Delete {thing} for good?", abort=True, err=True)
    if what == "dataset":
        client.datasets.delete(name, reason=reason)
    elif version is None:
        client.models.delete(name, reason=reason)
    else:
        client.models.delete_version(name, version, reason=reason)
    print_line(f"Deleted {thing}.")


def _show_alias(alias: "Alias") -> None:
    print_line(alias_line(alias))
