"""`tutti train`."""

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Option

from tutti.cli.files import as_dataset
from tutti.cli.options import AsJson, TableArgument, Wait
from tutti.cli.output import print_json, print_line
from tutti.cli.specs import apply_assignments, read_spec
from tutti.cli.views.training import show_job
from tutti.client.options import ReadArgs, without_none
from tutti.errors import TuttiError

if TYPE_CHECKING:
    from tutti.client.client import Client
    from tutti.schemas.jobs import Job

PROMOTIONS: dict[str | None, Any] = {"true": True, "false": False, "if_better": "if_better"}
MAX_INLINE_ROW = 4000


def _column(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, metavar="COLUMN", rich_help_panel="Columns")


def _validation(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Validation and decisions")


def train(
    client: "Client",
    read_args: ReadArgs,
    file: TableArgument,
    target: Annotated[
        str | None, Option("--target", "-t", help="The column to predict; none for anomalies.")
    ] = None,
    name: Annotated[
        str | None, Option(help="The model's name.", show_default="the file's name")
    ] = None,
    ensemble: Annotated[
        str,
        Option(
            "--ensemble",
            "-e",
            metavar="KIND|FILE",
            help="A spec in a JSON file, or a kind: {kinds}.",
        ),
    ] = "auto",
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            "-s",
            metavar="NAME=VALUE",
            help="A field of the spec: n_estimators=200, members=tree,linear, base=knn, "
            "members.0.max_depth=3. Repeatable.",
        ),
    ] = None,
    task: Annotated[
        Literal["classification", "regression", "anomaly"] | None,
        Option(metavar="TASK", help="classification, regression or anomaly; else inferred."),
    ] = None,
    time_limit: Annotated[float | None, Option(help="Seconds from start to published.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same model.")] = None,
    promote: Annotated[
        Literal["true", "false", "if_better"] | None,
        Option(metavar="WHEN", help="true, false or if_better; else only a first version."),
    ] = None,
    description: Annotated[str | None, Option(help="What it is for, and why.")] = None,
    tags: Annotated[
        list[str] | None, Option("--tag", help="A label for the job and version. Repeatable.")
    ] = None,
    features: Annotated[
        list[str] | None, _column("Use only these. Repeatable.", "--feature")
    ] = None,
    exclude: Annotated[list[str] | None, _column("Leave it out. Repeatable.")] = None,
    weight: Annotated[str | None, _column("It holds the rows' weights.")] = None,
    exposure: Annotated[str | None, _column("Predictions are proportional to it.")] = None,
    increasing: Annotated[
        list[str] | None, _column("Predictions never fall as it rises. Repeatable.")
    ] = None,
    decreasing: Annotated[
        list[str] | None, _column("Predictions never rise as it rises. Repeatable.")
    ] = None,
    quantiles: Annotated[
        list[float] | None,
        Option("--quantile", metavar="LEVEL", help="Also predict this quantile. Repeatable."),
    ] = None,
    group: Annotated[str | None, _column("Rows that share it stay in one fold.")] = None,
    time: Annotated[list[str] | None, _column("Validate only on later rows. Repeatable.")] = None,
    validation: Annotated[
        Literal["auto", "kfold", "holdout", "none"] | None,
        _validation("auto, kfold, holdout or none.", "METHOD"),
    ] = None,
    folds: Annotated[int | None, _validation("How many folds.")] = None,
    fraction: Annotated[float | None, _validation("The share of rows in a holdout.")] = None,
    metric: Annotated[str | None, _validation("What to optimise, such as roc_auc or mae.")] = None,
    positive: Annotated[
        str | None, _validation("The positive class; else 1, true, yes or the rarer.", "LABEL")
    ] = None,
    false_negative_cost: Annotated[
        float | None, _validation("What a missed positive costs. Sets the threshold.")
    ] = None,
    false_positive_cost: Annotated[
        float | None, _validation("What a false alarm costs. Sets the threshold.")
    ] = None,
    min_precision: Annotated[
        float | None, _validation("The lowest precision allowed. Sets the threshold.")
    ] = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Upload a table, train an ensemble on it, and print its scores and findings.

    For example: tutti train churn.csv --target Churn -e random_forest -s n_estimators=300
    """
    spec = apply_assignments(read_spec(ensemble), settings or ())
    split = without_none(method=validation, folds=folds, fraction=fraction, group=group, time=time)
    costs = without_none(false_negative=false_negative_cost, false_positive=false_positive_cost)
    if both := set(increasing or ()) & set(decreasing or ()):
        raise BadParameter(f"{min(both)!r} is also --increasing.", param_hint="--decreasing")
    monotone = dict.fromkeys(increasing or (), 1) | dict.fromkeys(decreasing or (), -1)
    fields = without_none(
        target=target,
        task=task,
        features=features,
        exclude=exclude,
        weight=weight,
        monotone=monotone or None,
        exposure=exposure,
        quantiles=quantiles,
        validation=split or None,
        metric=metric,
        positive=positive,
        costs=costs or None,
        min_precision=min_precision,
        time_limit=time_limit,
        seed=seed,
        promote=PROMOTIONS.get(promote),
        description=description,
        tags=tags,
    )
    client.jobs.check("training", without_none(model=name, ensemble=spec, **fields))
    with as_dataset(client, file, read_args) as dataset:
        job = client.train(dataset, model=name, ensemble=spec, wait=wait, **fields)
    if as_json:
        print_json(job)
        return
    show_trained(client, job)
    if job.status == "succeeded":
        print_line("Query it with:")
        print_line(_curl_line(client, job, file))


def show_trained(client: "Client", job: "Job") -> None:
    """Print a training job, with its report's findings once it has published a version."""
    if job.status != "succeeded":
        show_job(job)
        print_line(f"Follow it with: tutti jobs {job.id} --wait")
        return
    assert job.model is not None
    assert job.version is not None
    findings: list[str] = []
    with suppress(TuttiError):  # A version may have no report, and its notes then say why.
        findings = client.models.report(job.model, job.version).findings
    show_job(job, findings)
    print_line()
    if not job.live:
        print_line(f"Make it live with: tutti promote {job.model} {job.version}")


def _curl_line(client: "Client", job: "Job", file: str) -> str:
    """Return a curl command that predicts the table's first row with the new version."""
    assert job.model is not None
    assert job.version is not None
    inputs = client.models.version(job.model, job.version).columns
    first = client.datasets.rows(job.dataset, limit=1).rows[0]
    # ASCII JSON has no character that a terminal would act on, or that printing would alter.
    body = json.dumps({"rows": [{column.name: first[column.name] for column in inputs}]})
    data = ["-d", body]
    if len(body) > MAX_INLINE_ROW and Path(file).is_file():
        data = ["--data-binary", f"@{file}"]
    query = "" if job.live else f"?version={job.version}"
    line = shlex.join(["curl", f"{client.url}/v1/models/{job.model}/predict{query}", *data])
    key = ' -H "Authorization: Bearer $TUTTI_API_KEY"' if os.environ.get("TUTTI_API_KEY") else ""
    return line + key
