"""Models: rollouts, export and import, and `client.models`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from tutti.client.bodies import FileSource, json_body, model_body
from tutti.client.formats import check_export_name
from tutti.client.options import csv_line, without_none
from tutti.client.transport import Routes, api_path, save_to
from tutti.schemas.datasets import Dataset
from tutti.schemas.models import LIVE, Alias, AliasChange, ModelInfo, Version
from tutti.schemas.report import Report
from tutti.schemas.traffic import ModelTraffic
from tutti.spec.base import Label, Page


class Models(Routes):
    """Models and their versions. A `version` is a number or an alias."""

    def list(self) -> Iterator[ModelInfo]:
        """Iterate over the models, newest first."""
        return self._transport.items(Page[ModelInfo], api_path("models"))

    def get(self, model: str) -> ModelInfo:
        """Return a model with its versions and aliases."""
        return self._transport.fetch(ModelInfo, "GET", api_path("models", model))

    def versions(self, model: str) -> Iterator[Version]:
        """Iterate over a model's versions in full."""
        return self._transport.items(Page[Version], api_path("models", model, "versions"))

    def version(self, model: str, version: int | str = LIVE) -> Version:
        """Return a version's spec, columns and metrics."""
        return self._transport.fetch(Version, "GET", self.version_route(model, version))

    def report(self, model: str, version: int | str = LIVE) -> Report:
        """Return a version's report."""
        return self._transport.fetch(Report, "GET", self.version_route(model, version) + "/report")

    def alias(self, model: str, alias: str = LIVE) -> Alias:
        """Return an alias's version, canary and shadow."""
        return self._transport.fetch(Alias, "GET", api_path("models", model, "aliases", alias))

    def history(self, model: str, alias: str = LIVE) -> Iterator[AliasChange]:
        """Iterate over an alias's changes, newest first, with who made each and why."""
        path = api_path("models", model, "aliases", alias, "history")
        return self._transport.items(Page[AliasChange], path)

    def traffic(self, model: str, *, hours: int | None = None) -> ModelTraffic:
        """Return each version's requests, latency and drift over the last `hours`, or day."""
        path = api_path("models", model, "traffic")
        return self._transport.fetch(ModelTraffic, "GET", path, query={"hours": hours})

    def delete(self, model: str, *, reason: str | None = None) -> None:
        """Delete the model with all of its versions."""
        self._transport.send("DELETE", api_path("models", model), query={"reason": reason})

    def delete_version(self, model: str, version: int, *, reason: str | None = None) -> None:
        """Delete one version, which no alias may point at."""
        self._transport.send(
            "DELETE", api_path("models", model, "versions", version), query={"reason": reason}
        )

    def delete_alias(self, model: str, alias: str, *, reason: str | None = None) -> None:
        """Remove an alias other than `live`. Its versions and its history are kept."""
        path = api_path("models", model, "aliases", alias)
        self._transport.send("DELETE", path, query={"reason": reason})

    def version_route(self, model: str, version: int | str) -> str:
        """Return a version's path, asking the service for an alias's number."""
        if not str(version).isdecimal():
            version = self.alias(model, str(version)).version
        return api_path("models", model, "versions", version)


class ModelMethods(Routes):
    """The methods of `Client` that roll out, export and import versions."""

    models: Models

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
