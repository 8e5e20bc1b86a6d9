"""Rows of models and their versions."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import RowMapping, delete, func, insert, select, update

from tutti.schemas.card import ModelCard
from tutti.schemas.models import ModelInfo, Version, VersionSummary
from tutti.spec.base import Page
from tutti.storage.db.schema import blobs, models, versions
from tutti.storage.repositories.aliases import AliasRepository
from tutti.storage.repositories.base import Now, Repository, next_number

_MODELS = select(models).where(models.c.created_at.is_not(None))
_VERSIONS = select(
    *versions.c["model", "version", "job", "dataset", "created_at", "card"], blobs.c.size
).join(blobs)


@dataclass(frozen=True)
class NewVersion:
    """A stored artifact that waits for its number."""

    model: str
    blob: str
    card: ModelCard
    report: str | None
    job: str | None = None
    dataset: str | None = None


class ModelRepository(Repository):
    """Queries of models and versions. Callers check in the catalog that these exist."""

    def add_version(self, new: NewVersion) -> int:
        """Insert a model's next version, creating the model if need be, and return its number."""
        number = self._take_number(new.model)
        card = new.card
        summary = card.model_dump(mode="json", include=set(VersionSummary.model_fields))
        self._execute(
            insert(versions).values(
                model=new.model,
                version=number,
                blob=new.blob,
                job=new.job,
                dataset=new.dataset,
                created_at=Now(),
                summary=json.dumps(summary | {"kind": card.ensemble.kind}),
                card=card.model_dump_json(),
                report=new.report,
            )
        )
        return number

    def _take_number(self, name: str) -> int:
        row = self._first(
            update(models)
            .filter_by(name=name)
            .values(
                last_version=models.c.last_version + 1,
                created_at=func.coalesce(models.c.created_at, Now()),
            )
            .returning(models.c.last_version)
        )
        if row is not None:
            return int(row["last_version"])
        first = {
            "name": name,
            "seq": next_number(models.c.seq),
            "last_version": 1,
            "created_at": Now(),
        }
        self._execute(insert(models).values(first))
        return 1

    def has_versions(self, name: str) -> bool:
        """Return whether a model has any version."""
        return self._first(select(versions.c.version).filter_by(model=name).limit(1)) is not None

    def artifacts(self) -> dict[str, dict[int, str]]:
        """Return the digest of every version's artifact, by model and number."""
        found: dict[str, dict[int, str]] = {row["name"]: {} for row in self._all(_MODELS)}
        query = select(*versions.c["model", "version", "blob"]).order_by(versions.c.version)
        for row in self._all(query):
            found[row["model"]][row["version"]] = row["blob"]
        return found

    def info(self, name: str) -> ModelInfo:
        """Return a model with its versions and aliases."""
        return self._info(self._one(_MODELS.filter_by(name=name)))

    def page(self, limit: int, cursor: str | None) -> Page[ModelInfo]:
        """Return a page of models, newest first."""
        return self._page(_MODELS, models.c.seq, limit, cursor, self._info)

    def version(self, name: str, number: int) -> Version:
        """Return one version."""
        query = _VERSIONS.where(versions.c.model == name, versions.c.version == number)
        return self._version(self._one(query))

    def versions(self, name: str, limit: int, cursor: str | None) -> Page[Version]:
        """Return a page of a model's versions, newest first."""
        query = _VERSIONS.where(versions.c.model == name)
        return self._page(query, versions.c.version, limit, cursor, self._version)

    def card(self, name: str, number: int) -> ModelCard:
        """Return a version's card."""
        query = select(versions.c.card).filter_by(model=name, version=number)
        return ModelCard.model_validate_json(self._one(query)["card"])

    def cards(self, name: str) -> Iterator[ModelCard]:
        """Iterate over a model's cards, newest first, reading each only when it is reached."""
        query = select(versions.c.version).filter_by(model=name).order_by(versions.c.version.desc())
        return (self.card(name, row["version"]) for row in self._all(query))

    def report(self, name: str, number: int) -> str | None:
        """Return a version's report as JSON, or None if it has none."""
        query = select(versions.c.report).filter_by(model=name, version=number)
        return self._text(query)

    def remove_version(self, name: str, number: int) -> None:
        """Delete a version's row. Its blob is left to the garbage collector."""
        self._execute(delete(versions).filter_by(model=name, version=number))

    def mark_deleted(self, name: str) -> None:
        """Hide a model. Its row stays, so that its version numbers are never used again."""
        self._execute(update(models).filter_by(name=name).values(created_at=None))

    def _info(self, model: RowMapping) -> ModelInfo:
        query = select(*versions.c["version", "created_at", "summary"]).filter_by(
            model=model["name"]
        )
        return ModelInfo(
            name=model["name"],
            versions=[
                VersionSummary.model_validate({**row, **json.loads(row["summary"])})
                for row in self._all(query.order_by(versions.c.version))
            ],
            aliases={
                alias.alias: alias for alias in AliasRepository(self.connection).of(model["name"])
            },
            created_at=model["created_at"],
        )

    def _version(self, row: RowMapping) -> Version:
        in_force = AliasRepository(self.connection).of(row["model"])
        return Version.model_validate(
            {
                **row,
                **dict(ModelCard.model_validate_json(row["card"])),
                "aliases": [alias.alias for alias in in_force if alias.version == row["version"]],
                "artifact_bytes": row["size"],
            }
        )
