"""Jobs: submitting them, and `client.jobs`."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, Literal, Unpack, cast
from uuid import uuid4

from pydantic import TypeAdapter, ValidationError

from tutti.client.bodies import json_body
from tutti.client.datasets import Datasets
from tutti.client.errors import ApiError, JobError
from tutti.client.options import TrainArgs, without_none
from tutti.client.terminal import JobCallback, progress_bar
from tutti.client.transport import Routes, api_path
from tutti.errors import TuttiError
from tutti.schemas.datasets import Dataset
from tutti.schemas.jobs import BatchRequest, Job, JobKind, JobStatus
from tutti.schemas.training import TrainingRequest
from tutti.spec.base import Page
from tutti.spec.reported import ReportedSpec

SUBMIT_PATHS: dict[JobKind, str] = {
    "training": api_path("jobs"),
    "batch": api_path("batches"),
    "analysis": api_path("analyses"),
}
RETRIES_WHILE_WAITING = 12
"""About half a minute: a job outlives a restart of the service, so waiting for it should too."""


class Jobs(Routes):
    """Training, batch and analysis jobs, by id."""

    def list(
        self,
        *,
        status: JobStatus | None = None,
        kind: JobKind | None = None,
        model: str | None = None,
    ) -> Iterator[Job]:
        """Iterate over the jobs that match, newest first."""
        filters = {"status": status, "kind": kind, "model": model}
        return self._transport.items(Page[Job], api_path("jobs"), **filters)

    def check(self, kind: JobKind, fields: Mapping[str, Any]) -> None:
        """Raise if the service would refuse these fields of a job, whatever its dataset.

        Only fields that fail here are sent. The service has the last word, since it may be of a
        newer release, and it words the errors.
        """
        from tutti.schemas.analyses import AnalysisRequest  # It loads slowly.

        schemas: dict[JobKind, Any] = {
            "training": TrainingRequest,
            "batch": BatchRequest,
            "analysis": AnalysisRequest,
        }
        unnamed = {"model": "model"} if kind == "training" else {}
        # No dataset has an empty name, so no job can start.
        body = json_body({**unnamed, **fields, "dataset": ""})
        with suppress(ValidationError):
            TypeAdapter(schemas[kind]).validate_json(cast(bytes, body.content()))
            return
        try:
            self._transport.send("POST", SUBMIT_PATHS[kind], body=body)
        except ApiError as refusal:
            if refusal.pointer != "/dataset":
                raise

    def get(self, job: str) -> Job:
        """Return a job as it is now."""
        return self._transport.fetch(Job, "GET", api_path("jobs", job))

    def request(self, job: str) -> dict[str, Any]:
        """Return what was submitted, with the defaults and what was inferred written out."""
        return dict(self._transport.send("GET", api_path("jobs", job, "request")).json())

    def cancel(self, job: str, *, reason: str | None = None) -> Job:
        """Stop a queued or running job."""
        path, query = api_path("jobs", job, "cancel"), {"reason": reason}
        return self._transport.fetch(Job, "POST", path, query=query, idempotent=True)

    def wait(
        self, job: str, *, timeout: float | None = None, watcher: JobCallback | None = None
    ) -> Job:
        """Return the job once it has succeeded, or raise `JobError` or `TimeoutError`.

        `watcher` is called with the job twice a second until then.
        """
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            seconds = max(0.0, min(0.5 if watcher else 30.0, deadline - time.monotonic()))
            state = self._transport.fetch(
                Job,
                "GET",
                api_path("jobs", job),
                query={"wait": round(seconds, 3)},
                long_poll_seconds=seconds,
                retries=RETRIES_WHILE_WAITING if timeout is None else None,
            )
            if watcher:
                watcher(state)
            if state.status == "succeeded":
                return state
            if state.ended:
                raise JobError(state)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Job {job} is still {state.status} after {timeout:g} s.")


class JobMethods(Routes):
    """The methods of `Client` that submit a job."""

    datasets: Datasets
    jobs: Jobs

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
        path = SUBMIT_PATHS["training"]
        return self._submit(path, dataset, request, idempotency_key, wait, progress)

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
        path = SUBMIT_PATHS["batch"]
        return self._submit(path, dataset, request, idempotency_key, wait, progress)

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
        path = SUBMIT_PATHS["analysis"]
        return self._submit(path, dataset, request, idempotency_key, wait, progress)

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
