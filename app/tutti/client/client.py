"""The client's verbs: upload, train, predict, promote and the rest."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, Unpack
from uuid import uuid4

from tutti.client.bodies import FileSource, TableSource, json_body, model_body, table_body
from tutti.client.formats import check_export_name, format_of, media_type_of
from tutti.client.logs import Logs
from tutti.client.options import PredictArgs, ReadArgs, TrainArgs, csv_line, without_none
from tutti.client.resources import Datasets, Jobs, Keys, Models
from tutti.client.terminal import progress_bar
from tutti.client.transport import Transport, api_path, save_to
from tutti.data.cells import ColumnType
from tutti.errors import TuttiError
from tutti.schemas.audit import AuditRecord
from tutti.schemas.datasets import Dataset
from tutti.schemas.jobs import Job
from tutti.schemas.models import LIVE, Alias, Version
from tutti.schemas.names import dataset_name
from tutti.schemas.predictions import WARNINGS_HEADER, Predictions
from tutti.spec.base import Label, Page
from tutti.spec.ensembles import ReportedSpec

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """A connection to a Tutti service, safe to share between threads.

    `url` and `api_key` default to `TUTTI_URL` and `TUTTI_API_KEY`. `timeout` is the longest
    silence, in seconds, that one attempt waits through. A request is tried up to `retries` more
    times, but only where that cannot do its work twice.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float | None = 300.0,
        retries: int = 3,
    ) -> None:
        url = url or os.environ.get("TUTTI_URL") or DEFAULT_URL
        api_key = os.environ.get("TUTTI_API_KEY") if api_key is None else api_key
        self._transport = Transport(url, api_key, timeout, retries)
        self.url = self._transport.url
        self.datasets = Datasets(self._transport)
        self.jobs = Jobs(self._transport)
        self.models = Models(self._transport)
        self.logs = Logs(self._transport)
        self.keys = Keys(self._transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections."""
        self._transport.close()

    def check_ready(self) -> None:
        """Raise unless the service can predict now. It is asked once, with no retry."""
        self._transport.send("GET", "/readyz", retries=0)

    def audit(self, model: str | None = None) -> Iterator[AuditRecord]:
        """Iterate over the changes to one model or to everything, newest first."""
        return self._transport.items(Page[AuditRecord], api_path("audit"), model=model)

    def upload(
        self,
        table: TableSource,
        *,
        name: str | None = None,
        extends: Dataset | str | None = None,
        **read_args: Unpack[ReadArgs],
    ) -> Dataset:
        """Store a table: a path, a file's bytes, a pandas or polars frame, rows or columns.

        With `extends`, the new dataset has that one's rows first, and its rules and name.
        """
        if name is None and extends is None and isinstance(table, str | os.PathLike):
            name = dataset_name(Path(os.fspath(table).removesuffix(".gz")).stem)
        query = {"name": name, "extends": getattr(extends, "id", extends), **read_args}
        return self._transport.post_once(
            Dataset, api_path("datasets"), query=query, body=table_body(table)
        )

    def derive(
        self,
        dataset: Dataset | str,
        *,
        name: str | None = None,
        types: Mapping[str, ColumnType] | Sequence[str] | None = None,
        missing: Sequence[str | float] | None = None,
    ) -> Dataset:
        """Store a copy of a dataset with other column types or markers of missing values."""
        path = api_path("datasets", dataset if isinstance(dataset, str) else dataset.id, "derive")
        query = {"name": name, "types": types, "missing": missing}
        return self._transport.post_once(Dataset, path, query=query)

    def train(
        self,
        dataset: Dataset | str,
        *,
        model: str | None = None,
        ensemble: ReportedSpec | Mapping[str, Any] | str | None = None,
        wait: bool = True,
        progress: bool = True,
        idempotency_key: str | None = None,
        **fields: Unpack[TrainArgs],
    ) -> Job:
        """Train the next version of `model`, which is by default named after the dataset.

        `ensemble` is a spec, or just its kind.
        """
        if model is None:
            source = dataset if isinstance(dataset, str) else dataset.id
            model = self.datasets.model_name(source, fields.get("target"))
        spec = {"kind": ensemble} if isinstance(ensemble, str) else ensemble
        request = {"model": model, "ensemble": spec, **fields}
        return self._submit(api_path("jobs"), dataset, request, idempotency_key, wait, progress)

    def retrain(
        self,
        model: str,
        *,
        dataset: Dataset | str | None = None,
        include_outcomes: bool = False,
        promote: bool | Literal["if_better"] = "if_better",
        reason: str | None = None,
        wait: bool = True,
        progress: bool = True,
        idempotency_key: str | None = None,
    ) -> Job:
        """Repeat the live version's training, by default on the newest upload of its dataset."""
        path = api_path("models", model, "retrain")
        request = {"include_outcomes": include_outcomes, "promote": promote, "reason": reason}
        return self._submit(path, dataset, request, idempotency_key, wait, progress)

    def predict(
        self,
        model: str,
        table: TableSource,
        *,
        version: int | str | None = None,
        **options: Unpack[PredictArgs],
    ) -> Predictions:
        """Predict for a table with the live version, or with the given number or alias."""
        return self._transport.fetch(
            Predictions,
            "POST",
            api_path("models", model, "predict"),
            query={"version": version, **options},
            body=table_body(table),
            idempotent=True,
        )

    def predict_to(
        self,
        model: str,
        table: TableSource,
        to: str | os.PathLike[str],
        *,
        version: int | str | None = None,
        **options: Unpack[PredictArgs],
    ) -> list[str]:
        """Predict into a file of the format that its suffix names, and return the warnings."""
        response = self._transport.send(
            "POST",
            api_path("models", model, "predict"),
            query={"version": version, **options},
            body=table_body(table),
            headers={"Accept": media_type_of(Path(to))},
            idempotent=True,
            receive=save_to(Path(to)),
        )
        if format_of(Path(to)) == "json":
            return Predictions.model_validate_json(Path(to).read_bytes()).warnings or []
        return list(json.loads(response.headers.get(WARNINGS_HEADER, "[]")))

    def batch(
        self,
        dataset: Dataset | str,
        *,
        model: str,
        version: int | str | None = None,
        keep: Sequence[str] = (),
        interval: float | None = None,
        explain: bool = False,
        wait: bool = True,
        progress: bool = True,
        idempotency_key: str | None = None,
    ) -> Job:
        """Predict for a stored dataset of any size, into the job's `result["dataset"]`."""
        extras = {"interval": interval, "explain": explain or None}
        request = {"model": model, "version": version, "keep": keep, **extras}
        return self._submit(api_path("batches"), dataset, request, idempotency_key, wait, progress)

    def analyse(
        self,
        kind: str,
        dataset: Dataset | str,
        *,
        wait: bool = True,
        progress: bool = True,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Job:
        """Run an analysis, such as `outliers` or `evaluation`. The job's `result` holds it."""
        request = {"kind": kind, **fields}
        return self._submit(api_path("analyses"), dataset, request, idempotency_key, wait, progress)

    def promote(
        self,
        model: str,
        version: int,
        *,
        alias: str = LIVE,
        canary: tuple[int, float] | None = None,
        shadow: int | None = None,
        reason: str | None = None,
        force: bool = False,
        from_version: int | None = None,
    ) -> Alias:
        """Point an alias at a version. `canary` is another version and its share of requests.

        `force` allows another task, target, classes, quantiles or exposure than the alias has.
        With `from_version`, the service refuses unless the alias still points at that version.
        """
        split = canary and {"version": canary[0], "share": canary[1]}
        fields = without_none(canary=split, shadow=shadow, reason=reason, force=force or None)
        body = json_body(without_none(version=version, from_version=from_version, **fields))
        path = api_path("models", model, "aliases", alias)
        return self._transport.fetch(Alias, "PUT", path, body=body, idempotent=True)

    def rollback(
        self, model: str, *, from_version: int | None = None, reason: str | None = None
    ) -> Alias:
        """Return `live` to the version that it had before, with no canary or shadow.

        With `from_version`, the service refuses unless that version is still live.
        """
        body = json_body(without_none(from_version=from_version, reason=reason))
        return self._transport.post_once(Alias, api_path("models", model, "rollback"), body=body)

    def export_model(
        self, model: str, to: str | os.PathLike[str], *, version: int | str = LIVE
    ) -> Path:
        """Save a version as one file, for `tutti.load` or for `import_model` elsewhere."""
        check_export_name(Path(to))
        path = self.models.version_route(model, version) + "/artifact"
        self._transport.send("GET", path, receive=save_to(Path(to)))
        return Path(to)

    def import_model(
        self,
        model: str,
        file: FileSource | object,
        *,
        promote: bool | None = None,
        force: bool = False,
        classes: Sequence[Label] | str | None = None,
        dataset: Dataset | str | None = None,
        target: str | None = None,
        reason: str | None = None,
    ) -> Version:
        """Add a model file or a fitted estimator as the next version. By default a first goes live.

        For another library's model, `classes` names its outputs, and the held-out rows in
        `dataset` give it scores, intervals, explanations and a drift baseline.
        """
        query = {
            "promote": promote,
            "force": force or None,
            "classes": classes
            if classes is None or isinstance(classes, str)
            else csv_line(classes),
            "dataset": dataset.id if isinstance(dataset, Dataset) else dataset,
            "target": target,
            "reason": reason,
        }
        path = api_path("models", model, "versions")
        return self._transport.post_once(Version, path, query=query, body=model_body(file))

    def _submit(
        self,
        path: str,
        dataset: Dataset | str | None,
        fields: Mapping[str, Any],
        key: str | None,
        wait: bool,
        progress: bool,
    ) -> Job:
        body = json_body(without_none(**fields, dataset=getattr(dataset, "id", dataset)))
        submit = partial(self._transport.post_once, Job, path, key=key or str(uuid4()), body=body)
        if not wait:
            return submit()
        with progress_bar() if progress else nullcontext() as watcher:
            try:
                return self.jobs.wait(submit().id, watcher=watcher)
            except KeyboardInterrupt:
                # Nobody would know of the job, and it would hold up the queue and then go live.
                # Its id may not have come yet, but the same key gives the same job again.
                with suppress(TuttiError):
                    self.jobs.cancel(submit().id)
                raise
