"""Models and their versions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tutti.data.cells import Column
from tutti.errors import Code, TuttiError, quoted
from tutti.model import artifact
from tutti.model.model import Model
from tutti.processes.pool import InlinePool
from tutti.schemas.card import ModelCard
from tutti.schemas.models import LIVE, AliasRoute, ImportOptions, ModelInfo, Version
from tutti.schemas.report import Report
from tutti.services.aliases import check_compatible
from tutti.services.blobs import BlobService
from tutti.services.catalog import CatalogCache
from tutti.services.datasets import DatasetService
from tutti.services.idempotency import IdempotentWrite
from tutti.services.model_files import read_model_file
from tutti.services.names import check_path_name
from tutti.settings import Limits
from tutti.spec.base import Page
from tutti.storage.blobs.folder import digest_of
from tutti.storage.db.database import Database, Transaction
from tutti.storage.repositories.aliases import ChangeCause
from tutti.storage.repositories.models import NewVersion


@dataclass(frozen=True)
class ModelService:
    """Reads, imports and deletes models and versions. An unknown one raises `NOT_FOUND`."""

    _database: Database
    _blobs: BlobService
    _catalog: CatalogCache
    _datasets: DatasetService
    _limits: Limits
    _pool: InlinePool

    def page(self, limit: int, cursor: str | None) -> Page[ModelInfo]:
        """Return a page of models, newest first."""
        with self._database.read() as tx:
            return tx.models.page(limit, cursor)

    def get(self, name: str) -> ModelInfo:
        """Return a model with its versions and aliases."""
        with self._database.read() as tx:
            self._catalog.as_of(tx).entry(name)
            return tx.models.info(name)

    def versions(self, name: str, limit: int, cursor: str | None) -> Page[Version]:
        """Return a page of a model's versions, newest first."""
        with self._database.read() as tx:
            self._catalog.as_of(tx).entry(name)
            return tx.models.versions(name, limit, cursor)

    def version(self, name: str, number: int) -> Version:
        """Return one version."""
        with self._database.read() as tx:
            self._catalog.as_of(tx).digest(name, number)
            return tx.models.version(name, number)

    def report(self, name: str, number: int) -> Report:
        """Return a version's report."""
        with self._database.read() as tx:
            self._catalog.as_of(tx).digest(name, number)
            report = tx.models.report(name, number)
        if report is None:
            raise TuttiError(
                Code.NOT_FOUND,
                f"Version {number} of {quoted(name)} has no report; its notes say why. "
                "Run an evaluation analysis to score it.",
            )
        return Report.model_validate_json(report)

    def artifact(self, name: str, number: int) -> Path:
        """Return the path of a version's artifact."""
        return self._blobs.fetch(self._catalog.current().digest(name, number))

    def load(self, digest: str) -> Model:
        """Load and validate the artifact with this digest."""
        return artifact.load(self._blobs.read(digest))

    def resolve(self, name: str, version: int | str | None) -> tuple[int, Model]:
        """Load a version by number or alias, by default `live`, and return it with its number.

        A regression that stores no rules for its target is given those of its training dataset.
        """
        catalog = self._catalog.current()
        number = catalog.route(name, version).version
        model = self.load(catalog.digest(name, number))
        if model.card.task != "regression" or model.encoder.target:
            return number, model
        with self._database.read() as tx:
            self._catalog.as_of(tx).digest(name, number)
            stored = tx.models.version(name, number)
            target = dataset_target(tx, stored) or bare_target(stored)
        return number, replace(model, encoder=model.encoder.model_copy(update={"target": target}))

    def store(self, name: str, model: Model, data: bytes) -> NewVersion:
        """Put a model's artifact into the blob store, ready for `add_version`."""
        return NewVersion(name, self._blobs.put_bytes(data), model.card, _report_json(model))

    def import_version(
        self,
        name: str,
        source: Path | bytes,
        options: ImportOptions | None = None,
        idempotency_key: str | None = None,
        *,
        actor: str | None = None,
    ) -> Version:
        """Add a model file as the next version. A refused promotion adds nothing."""
        check_path_name("model", name)
        options = options or ImportOptions()
        if options.dataset is not None and options.target is None:
            detail = "'dataset' needs 'target', the column that the model predicts. Add it."
            raise TuttiError(Code.INVALID_REQUEST, detail)
        request = IdempotentWrite(
            self._database, Version, idempotency_key, lambda: (name, options, digest_of(source))
        )
        if earlier := request.earlier():
            return earlier
        held_out = None if options.dataset is None else self._datasets.open(options.dataset)
        read = partial(read_model_file, source, options, held_out, self._limits)
        with self._blobs.scratch() as file:
            card, report = self._pool.run(partial(_write_artifact, read, file))
            dataset = held_out.dataset.id if held_out else None
            new = NewVersion(name, self._blobs.put_file(file), card, report, dataset=dataset)

        def publish(tx: Transaction) -> Version:
            number, wanted_live = add_version(tx, new, options.promote, actor, options.reason)
            if wanted_live:
                cause = ChangeCause("import", actor, options.reason)
                make_live(tx, name, number, cause, force=options.force)
            return tx.models.version(name, number)

        return request.commit(publish)

    def delete_version(
        self, name: str, number: int, *, actor: str | None = None, reason: str | None = None
    ) -> None:
        """Delete a version, unless an alias or an unfinished job needs it."""
        with self._database.write() as tx:
            catalog = self._catalog.as_of(tx)
            digest = catalog.digest(name, number)
            for alias, route in catalog.entry(name).aliases.items():
                if number in route.versions.values():
                    raise TuttiError(
                        Code.CONFLICT,
                        f"Version {number} of {quoted(name)} is in use by the alias "
                        f"{quoted(alias)}. Point the alias elsewhere first.",
                    )
            _remove_version(tx, name, number, digest)
            tx.audit.record("version.delete", actor, reason, model=name, version=number)
            tx.bump_revision()

    def delete(self, name: str, *, actor: str | None = None, reason: str | None = None) -> None:
        """Delete a model with its versions, aliases and log. The aliases' history is kept."""
        with self._database.write() as tx:
            entry = self._catalog.as_of(tx).entry(name)
            for alias, route in entry.aliases.items():
                tx.aliases.append(name, alias, route, ChangeCause("delete", actor, reason))
            for number, digest in entry.artifacts.items():
                _remove_version(tx, name, number, digest)
            tx.logs.erase(name)
            tx.models.mark_deleted(name)
            tx.audit.record("model.delete", actor, reason, model=name)
            tx.bump_revision()
        self._blobs.collect_expired()


def _write_artifact(
    read: Callable[[], tuple[Model, bytes]], file: Path
) -> tuple[ModelCard, str | None]:
    """Write the artifact that `read` gives to `file`, and return its card and its report."""
    model, data = read()
    file.write_bytes(data)
    return model.card, _report_json(model)


def dataset_target(tx: Transaction, version: Version) -> Column | None:
    """Return the rules by which a version's dataset read its target, if that is still stored."""
    stored = tx.datasets.by_id(version.dataset) if version.dataset else None
    columns = stored.dataset.columns if stored else []
    return next((column for column in columns if column.name == version.target), None)


def bare_target(version: Version) -> Column:
    """Return the rules for a target whose unit is not known, which refuse a number with one."""
    return Column(name=version.target or "", type="number")


def _report_json(model: Model) -> str | None:
    return None if model.report is None else model.report.model_dump_json()


def add_version(
    tx: Transaction,
    new: NewVersion,
    promote: bool | None,
    actor: str | None,
    reason: str | None = None,
) -> tuple[int, bool]:
    """Insert a version; return its number and whether it is to go live (by default, a first)."""
    live = not tx.models.has_versions(new.model) if promote is None else promote
    tx.blobs.touch(new.blob)
    number = tx.models.add_version(new)
    tx.audit.record(
        "version.create", actor, reason, subject=new.job, model=new.model, version=number
    )
    tx.bump_revision()
    return number, live


def make_live(
    tx: Transaction, name: str, number: int, cause: ChangeCause, *, force: bool = False
) -> None:
    """Point `live` at a version that `tx` has just added, and that the caller has loaded."""
    route = AliasRoute(version=number)
    if not force:
        check_compatible(tx, name, LIVE, route)
    tx.aliases.append(name, LIVE, route, cause)


def _remove_version(tx: Transaction, name: str, number: int, digest: str) -> None:
    if job := tx.jobs.reading_version(name, number):
        raise TuttiError(
            Code.CONFLICT,
            f"Version {number} of {quoted(name)} is needed by the job {job}. "
            "Wait for that job to end, or cancel it.",
        )
    tx.models.remove_version(name, number)
    tx.blobs.touch(digest)
