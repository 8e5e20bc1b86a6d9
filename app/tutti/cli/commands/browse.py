"""The commands that list things, or show one of them."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from tutti.cli.options import AsJson, ModelArgument, Version
from tutti.cli.output import print_json, print_line, print_result, print_table
from tutti.cli.views.datasets import show_dataset
from tutti.cli.views.report import show_report
from tutti.cli.views.training import alias_line, headline_metrics, show_job, show_version

if TYPE_CHECKING:
    from tutti.client.client import Client
    from tutti.schemas.audit import AuditRecord
    from tutti.schemas.datasets import Dataset
    from tutti.schemas.jobs import Job
    from tutti.schemas.models import AliasChange, ModelInfo

Limit = Annotated[int | None, Option("--limit", "-n", min=1, help="List at most this many.")]


def whoami(client: "Client", as_json: AsJson = False) -> None:
    """Show the name and role of the key in use."""
    print_result(client.keys.whoami(), lambda key: print_line(f"{key.name} ({key.role})"), as_json)


def datasets(
    client: "Client",
    dataset: Annotated[str | None, Argument(help="An id or a name: show its columns.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List the datasets, or show one."""
    if dataset is None:
        print_result(list(islice(client.datasets.list(), limit)), _list_datasets, as_json)
    else:
        print_result(client.datasets.get(dataset), show_dataset, as_json)


def jobs(
    client: "Client",
    job: Annotated[str | None, Argument(help="An id: show its state and result.")] = None,
    status: Annotated[
        Literal["queued", "running", "succeeded", "failed", "cancelled"] | None,
        Option(metavar="STATE", help="queued, running, succeeded, failed or cancelled."),
    ] = None,
    kind: Annotated[
        Literal["training", "batch", "analysis"] | None,
        Option(metavar="TYPE", help="training, batch or analysis."),
    ] = None,
    model: Annotated[str | None, Option(help="List only this model's jobs.")] = None,
    wait: Annotated[bool, Option(help="Follow the job to its end.")] = False,
    request: Annotated[bool, Option(help="Print what the job was asked, as JSON.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List the jobs, or show one."""
    if job is None:
        listed = client.jobs.list(status=status, kind=kind, model=model)
        print_result(list(islice(listed, limit)), _list_jobs, as_json)
        return
    if request:
        print_json(client.jobs.request(job))
        return
    if wait:
        from tutti.client.terminal import progress_bar

        with progress_bar() as watcher:
            client.jobs.wait(job, watcher=watcher)
    print_result(client.jobs.get(job), _show_job_and_result, as_json)


def models(
    client: "Client",
    model: Annotated[str | None, Argument(help="A name: list its versions.")] = None,
    version: Annotated[
        str | None, Argument(help="A number or an alias: show its members and columns.")
    ] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or show one, or one of its versions."""
    if model is None:
        print_result(list(islice(client.models.list(), limit)), _list_models, as_json)
    elif version is None:
        print_result(client.models.get(model), _list_versions, as_json)
    else:
        print_result(client.models.version(model, version), show_version, as_json)


def report(
    client: "Client", model: ModelArgument, version: Version = "live", as_json: AsJson = False
) -> None:
    """Show a version's findings, what each member adds, and which columns matter.

    The curves are in the dashboard, and in --json.
    """
    print_result(client.models.report(model, version), show_report, as_json)


def history(
    client: "Client",
    model: ModelArgument,
    alias: Annotated[str, Option(help="The alias whose changes to list.")] = "live",
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List the changes to an alias, newest first, with who made them and why."""
    print_result(list(islice(client.models.history(model, alias), limit)), _list_changes, as_json)


def audit(
    client: "Client",
    model: Annotated[str | None, Argument(help="Only the changes to this model.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List who changed what and why, newest first."""
    print_result(list(islice(client.audit(model), limit)), _list_audit, as_json)


def _show_job_and_result(job: "Job") -> None:
    from tutti.cli.views.analyses import show_analysis  # It loads the specs.

    show_job(job)
    if job.result and job.kind == "analysis":
        show_analysis(job.result)
    elif job.result and job.kind == "batch":
        print_line(f"Save its result with: tutti download {job.result['dataset']} -o scores.csv")


def _list_audit(items: "list[AuditRecord]") -> None:
    print_table(
        ["when", "actor", "action", "subject", "model", "version", "reason"],
        ([r.at, r.actor, r.action, r.subject, r.model, r.version, r.reason] for r in items),
    )


def _list_changes(items: "list[AliasChange]") -> None:
    def canary(change: "AliasChange") -> str | None:
        trial = change.canary
        return f"{trial.version} ({100 * trial.share:g}%)" if trial else None

    print_table(
        ["when", "action", "version", "canary", "shadow", "actor", "reason"],
        (
            [c.updated_at, c.action, c.version, canary(c), c.shadow, c.actor, c.reason]
            for c in items
        ),
    )


def _list_datasets(items: "list[Dataset]") -> None:
    print_table(
        ["id", "name", "rows", "columns", "created"],
        ([d.id, d.name, d.rows, len(d.columns), d.created_at] for d in items),
    )


def _list_jobs(items: "list[Job]") -> None:
    print_table(
        ["id", "kind", "status", "progress", "model", "version", "created"],
        (
            [j.id, j.kind, j.status, f"{j.progress:.0%}", j.model, j.version, j.created_at]
            for j in items
        ),
    )


def _list_models(items: "list[ModelInfo]") -> None:
    def aliases(model: "ModelInfo") -> str:
        return " ".join(f"{name}={alias.version}" for name, alias in model.aliases.items())

    print_table(
        ["name", "versions", "aliases", "created"],
        ([model.name, len(model.versions), aliases(model), model.created_at] for model in items),
    )


def _list_versions(model: "ModelInfo") -> None:
    names = headline_metrics([version.metrics for version in model.versions])
    print_table(
        ["version", "kind", *names, "created"],
        ([v.version, v.kind, *map(v.metrics.get, names), v.created_at] for v in model.versions),
    )
    print_line()
    for alias in model.aliases.values():
        print_line(alias_line(alias))
