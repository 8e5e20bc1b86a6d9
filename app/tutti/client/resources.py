"""The service's collections: `client.datasets`, `.jobs`, `.models` and `.keys`."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tutti.client.bodies import json_body
from tutti.client.errors import JobError
from tutti.client.formats import media_type_of
from tutti.client.terminal import JobCallback
from tutti.client.transport import Transport, api_path, save_to
from tutti.schemas.admin import CreatedKey, Identity, Key, Role
from tutti.schemas.datasets import Dataset, DatasetRows
from tutti.schemas.jobs import Job
from tutti.schemas.models import LIVE, Alias, AliasChange, DefaultName, ModelInfo, Version
from tutti.schemas.report import Report
from tutti.schemas.traffic import ModelTraffic
from tutti.spec.base import Page

RETRIES_WHILE_WAITING = 12
"""About half a minute: a job outlives a restart of the service, so waiting for it should too."""


@dataclass(frozen=True)
class Collection:
    """The routes under one path. Each `list` fetches pages as it is iterated."""

    _transport: Transport


class Datasets(Collection):
    """Stored datasets. A `dataset` is an id, or a name for its newest upload."""

    def list(self) -> Iterator[Dataset]:
        """Iterate over the datasets, newest first."""
        return self._transport.items(Page[Dataset], api_path("datasets"))

    def get(self, dataset: str) -> Dataset:
        """Return a dataset's columns and notes."""
        return self._transport.fetch(Dataset, "GET", api_path("datasets", dataset))

    def model_name(self, dataset: str, target: str | None = None) -> str:
        """Return a name for a model of this dataset and target, which no unrelated model has."""
        path = api_path("datasets", dataset, "model-name")
        return self._transport.fetch(DefaultName, "GET", path, query={"target": target}).name

    def rows(
        self,
        dataset: str,
        *,
        limit: int | None = None,
        offset: int = 0,
        positions: Sequence[int] | None = None,
    ) -> DatasetRows:
        """Return up to `limit` typed rows from `offset`, or those at `positions`, from 0."""
        if positions is not None and not positions:
            return DatasetRows(rows=[])  # In a query, none would mean a page.
        path = api_path("datasets", dataset, "rows")
        query = {"limit": limit, "offset": offset, "row": positions and list(positions)}
        return self._transport.fetch(DatasetRows, "GET", path, query=query)

    def download(self, dataset: str, to: str | os.PathLike[str]) -> Path:
        """Save the dataset as CSV or Parquet, whichever the file's suffix names."""
        file = Path(to)
        path, headers = api_path("datasets", dataset, "file"), {"Accept": media_type_of(file)}
        self._transport.send("GET", path, headers=headers, receive=save_to(file))
        return file

    def delete(self, dataset: str, *, reason: str | None = None) -> None:
        """Delete a dataset by its id."""
        self._transport.send("DELETE", api_path("datasets", dataset), query={"reason": reason})


class Jobs(Collection):
    """Training, batch and analysis jobs, by id."""

    def list(self) -> Iterator[Job]:
        """Iterate over the jobs, newest first."""
        return self._transport.items(Page[Job], api_path("jobs"))

    def get(self, job: str) -> Job:
        """Return a job as it is now."""
        return self._transport.fetch(Job, "GET", api_path("jobs", job))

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


class Models(Collection):
    """Models and their versions. A `version` is a number or an alias."""

    def list(self) -> Iterator[ModelInfo]:
        """Iterate over the models, newest first."""
        return self._transport.items(Page[ModelInfo], api_path("models"))

    def get(self, model: str) -> ModelInfo:
        """Return a model with its versions and aliases."""
        return self._transport.fetch(ModelInfo, "GET", api_path("models", model))

    def version(self, model: str, version: int | str = LIVE) -> Version:
        """Return a version's spec, columns and metrics."""
        return self._transport.fetch(Version, "GET", self.version_route(model, version))

    def report(self, model: str, version: int | str = LIVE) -> Report:
        """Return a version's report."""
        return self._transport.fetch(Report, "GET", self.version_route(model, version) + "/report")

    def history(self, model: str, alias: str = LIVE) -> Iterator[AliasChange]:
        """Iterate over an alias's changes, newest first, with who made each and why."""
        path = api_path("models", model, "aliases", alias, "history")
        return self._transport.items(Page[AliasChange], path)

    def traffic(self, model: str) -> ModelTraffic:
        """Return each version's recent requests, latency and drift."""
        return self._transport.fetch(ModelTraffic, "GET", api_path("models", model, "traffic"))

    def delete(self, model: str, *, reason: str | None = None) -> None:
        """Delete the model with all of its versions."""
        self._transport.send("DELETE", api_path("models", model), query={"reason": reason})

    def delete_version(self, model: str, version: int, *, reason: str | None = None) -> None:
        """Delete one version, which no alias may point at."""
        self._transport.send(
            "DELETE", api_path("models", model, "versions", version), query={"reason": reason}
        )

    def version_route(self, model: str, version: int | str) -> str:
        """Return a version's path, asking the service for an alias's number."""
        if not str(version).isdecimal():
            path = api_path("models", model, "aliases", version)
            version = self._transport.fetch(Alias, "GET", path).version
        return api_path("models", model, "versions", version)


class Keys(Collection):
    """API keys. All but `whoami` need an admin key."""

    def whoami(self) -> Identity:
        """Return the name and role of this client's key."""
        return self._transport.fetch(Identity, "GET", api_path("whoami"))

    def list(self) -> Iterator[Key]:
        """Iterate over the valid keys, newest first."""
        return self._transport.items(Page[Key], api_path("keys"))

    def create(self, name: str, *, role: Role = "predict") -> CreatedKey:
        """Create a key. Its secret is in the response, and is never shown again."""
        body = json_body({"name": name, "role": role})
        return self._transport.fetch(CreatedKey, "POST", api_path("keys"), body=body)

    def revoke(self, key: str, *, reason: str | None = None) -> None:
        """Revoke a key by its id."""
        self._transport.send("DELETE", api_path("keys", key), query={"reason": reason})
