"""Outcomes, and the live accuracy that they show."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from tutti.data.cells import Column
from tutti.errors import Code, TuttiError, quoted
from tutti.metrics.live.accuracy import Cards, accuracy, recent_errors
from tutti.metrics.live.outcomes import convert_outcomes
from tutti.model import artifact
from tutti.processes.pool import InlinePool
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.models import LIVE, Version
from tutti.schemas.outcomes import LiveError, ModelAccuracy, OutcomeCounts
from tutti.services.blobs import BlobService
from tutti.services.catalog import CatalogCache
from tutti.services.idempotency import IdempotentWrite
from tutti.services.models import bare_target, dataset_target
from tutti.services.monitoring.prediction_log import PredictionLogService, add_file
from tutti.settings import Limits
from tutti.storage.blobs.folder import digest_of
from tutti.storage.db.database import Database, Transaction
from tutti.storage.repositories.logs import Log, LogFile

QUICK_SECONDS = 2.0
REST_FACTOR = 20
"""Scoring that is not quick is repeated only after this many times as long as it took."""
_ERRORS = TypeAdapter(list[LiveError])


@dataclass(frozen=True)
class OutcomeService:
    """Stores outcomes in any order, and joins them with a log whenever they are read."""

    _database: Database
    _blobs: BlobService
    _catalog: CatalogCache
    _logs: PredictionLogService
    _limits: Limits
    _pool: InlinePool

    def add(
        self,
        model: str,
        source: Path | bytes,
        options: ReadOptions,
        idempotency_key: str | None = None,
        actor: str | None = None,
    ) -> OutcomeCounts:
        """Store a table of ids and the live version's target."""
        request = IdempotentWrite(
            self._database,
            OutcomeCounts,
            idempotency_key,
            lambda: (model, options, digest_of(source)),
        )
        if earlier := request.earlier():
            return earlier
        log, files = self._logs.open(model)
        with self._database.read() as tx:
            catalog = self._catalog.as_of(tx)
            live, stored = catalog.route(model).version, catalog.entry(model).artifacts
            version = tx.models.version(model, _version_naming_target(tx, model, live, stored))
            _check_target(version)
            target = dataset_target(tx, version)
        if target is None and version.classes is None:
            target = self._pool.run(
                partial(_artifact_target, self._blobs.fetch(stored[version.version]))
            )
        target = target or bare_target(version)
        with self._blobs.scratch() as path:
            task = partial(convert_outcomes, source, options, self._limits, log=files, file=path)
            counts = self._pool.run(
                partial(task, id_column=log.id_column, target=target, classes=version.classes)
            )
            rows = counts.matched + counts.unmatched
            if not rows:
                return counts
            file = LogFile(self._blobs.put_file(path), None, rows, time.time())

        def store(tx: Transaction) -> OutcomeCounts:
            if add_file(tx, log, file):
                tx.audit.record("outcomes.add", actor, model=model)
            return counts

        counts = request.commit(store)
        with suppress(TuttiError):  # The outcomes are stored, and the gauge catches up later.
            self.update_errors(log)
        return counts

    def accuracy(self, model: str, days: int | None = None) -> ModelAccuracy:
        """Score the predictions of the last `days`; by default, all that are kept."""
        log, files = self._logs.open(model, days)
        live = self._catalog.current().entry(model).aliases.get(LIVE)
        cards = self._cards(model, files.predictions)
        versions = self._pool.run(partial(accuracy, files, cards, live.version if live else None))
        days = min(days or log.keep_days, log.keep_days)
        return ModelAccuracy(model=model, days=days, versions=versions)

    def update_errors(self, log: Log) -> None:
        """Compute the recent errors of the versions that an alias uses, and store them."""
        with self._database.read() as tx:
            if not tx.logs.scoring_is_due(log):
                return
            routes = self._catalog.as_of(tx).entry(log.model).aliases.values()
            has_outcomes = any(file.version is None for file in tx.logs.files(log.model))
        started, errors = time.monotonic(), []
        if has_outcomes:
            cards = self._cards(log.model, {n for r in routes for n in r.versions.values()})
            files = self._logs.open(log.model)[1]
            errors = self._pool.run(partial(recent_errors, log.model, files, cards))
        rest = REST_FACTOR * max(0.0, time.monotonic() - started - QUICK_SECONDS)
        with self._database.write() as tx:
            tx.logs.set_errors(log, _ERRORS.dump_json(errors).decode(), rest)

    def gauges(self) -> tuple[list[LiveError], dict[str, int]]:
        """Return the stored recent errors, and the rows that each log has dropped."""
        with self._database.read() as tx:
            states = tx.logs.states()
        errors = [each for row in states for each in _ERRORS.validate_json(row["errors"] or "[]")]
        return errors, {row["model"]: row["dropped_rows"] for row in states}

    def _cards(self, model: str, versions: Iterable[int]) -> Cards:
        """Return the cards of the versions that still exist, each with its target if known."""
        cards = {}
        with self._database.read() as tx:
            stored = self._catalog.as_of(tx).entry(model).artifacts
            for number in sorted(stored.keys() & set(versions)):
                naming = tx.models.card(model, _version_naming_target(tx, model, number, stored))
                card = tx.models.card(model, number)
                cards[number] = card.model_copy(update={"target": naming.target})
        return cards


def _version_naming_target(tx: Transaction, model: str, number: int, stored: Iterable[int]) -> int:
    """Return the version whose card names this one's target, which is usually itself.

    One imported without a target borrows that of the model's other versions with its task and
    classes, provided that they agree.
    """
    own = tx.models.card(model, number)
    if own.target is not None:
        return number
    by_target = {}
    for other in stored:
        card = tx.models.card(model, other)
        if card.target is not None and (card.task, card.classes) == (own.task, own.classes):
            by_target[card.target] = other
    return by_target.popitem()[1] if len(by_target) == 1 else number


def _check_target(version: Version) -> None:
    if version.target is None:
        fix = "" if version.task == "anomaly" else " Import it again with 'target'."
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The live version of {quoted(version.model)} has no target, so it has no outcomes."
            + fix,
        )


def _artifact_target(path: Path) -> Column | None:
    return artifact.load(path.read_bytes()).encoder.target
