"""The commands that roll out, move and delete versions, and stop jobs."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option, confirm

from tutti.cli.files import as_dataset
from tutti.cli.options import AsJson, ModelArgument, Reason, Version, Yes
from tutti.cli.output import print_line, print_result
from tutti.cli.views.training import alias_line, show_job, show_version
from tutti.client.options import without_none
from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.names import model_name

if TYPE_CHECKING:
    from tutti.client.client import Client
    from tutti.schemas.models import Alias

FromVersion = Annotated[int | None, Option(help="Refuse unless the alias is at this version.")]
Force = Annotated[
    bool, Option("--force", help="Allow another task, target, classes, quantiles or exposure.")
]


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
    """Make a version live, or point another alias at it, with or without a canary and a shadow.

    To try version 2 beside 1: tutti promote churn 1 --canary 2. Without --canary and --shadow,
    any that the alias has are ended.
    """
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
    version: Version = "live",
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
    dataset: Annotated[
        str | None, Option(metavar="FILE", help="Held-out rows: a table, or a stored dataset.")
    ] = None,
    target: Annotated[str | None, Option(help="The column that it predicts.")] = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Add a model file as a model's next version."""
    if dataset is not None and target is None:
        raise BadParameter("it needs --target COLUMN.", param_hint="--dataset")
    file.stat()  # A mistyped path is reported before the held-out rows are uploaded.
    name = name or _default_name(client, file)
    with as_dataset(client, dataset, {}) if dataset else nullcontext() as held_out:
        version = client.import_model(
            name,
            file,
            promote=promote,
            force=force,
            classes=classes,
            dataset=held_out,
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
    alias: Annotated[str | None, Option(help="Only this alias of the model.")] = None,
    yes: Yes = False,
    reason: Reason = None,
) -> None:
    """Delete a dataset, a model with all its versions, or one version or alias."""
    parts = without_none(version=version, alias=alias)
    if parts and what == "dataset":
        raise BadParameter("it applies only to a model.", param_hint=f"--{min(parts)}")
    if len(parts) > 1:
        raise BadParameter("give it or --version, not both.", param_hint="--alias")
    thing = "".join(f"{part} {which!r} of " for part, which in parts.items()) + f"{what} {name!r}"
    if not yes:
        confirm(f"Delete {thing} for good?", abort=True, err=True)
    if what == "dataset":
        client.datasets.delete(name, reason=reason)
    elif alias is not None:
        client.models.delete_alias(name, alias, reason=reason)
    elif version is None:
        client.models.delete(name, reason=reason)
    else:
        client.models.delete_version(name, version, reason=reason)
    print_line(f"Deleted {thing}.")


def _default_name(client: "Client", file: Path) -> str:
    """Return the model that a file is named after, or raise if that one may be unrelated.

    An export is named after its model, but other libraries' files are often all `model.json`.
    """
    name = model_name(file.stem)
    if file.suffix == ".tutti":
        return name
    try:
        client.models.get(name)
    except TuttiError as error:
        if error.code is Code.NOT_FOUND:
            return name
        raise
    raise TuttiError(
        Code.CONFLICT,
        f"There is already a model {quoted(name)}. Give --name {name} to add a version to it, "
        "or another name for a new model.",
    )


def _show_alias(alias: "Alias") -> None:
    print_line(alias_line(alias))
