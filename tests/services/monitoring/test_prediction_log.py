"""Compaction, expiry, backups and outages of the prediction log."""

import asyncio
import time
from contextlib import closing
from functools import partial

import pytest

from tests.support.homes import add_versions, changed
from tutti.errors import Code, TuttiError
from tutti.inference import predict
from tutti.inference.inputs import RowsInput
from tutti.metrics.live import join
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.outcomes import LoggingRequest
from tutti.services import backup, open_services
from tutti.services.monitoring import log_compaction
from tutti.serving.monitoring import prediction_log
from tutti.serving.monitoring.log_rows import served_rows
from tutti.serving.registry import ResolvedVersion
from tutti.settings import Settings

DAY = 86_400


@pytest.fixture
def log(services):
    add_versions(services, 1)
    services.logs.start("churn", LoggingRequest(id_column="id", keep_days=5))
    return services.catalog.current().entry("churn").log


def answered(model, ids):
    """A request for rows that the model is sure to label 'yes'."""
    rows = RowsInput([{"id": each, "x": 3.0, "noise": 0.0, "plan": "basic"} for each in ids])
    return rows.iter_rows, rows.encode, predict(model, rows.encode(model.encoder))


def serve(services, log, ids, days_ago=0):
    model = services.models.resolve("churn", 1)[1]
    rows, _, result = answered(model, ids)
    request = time.time() - days_ago * DAY, rows, None, *result.decision, None
    services.logs.append(log, 1, served_rows(model, 1, [request], "id"))


def tell(services, ids, outcome):
    table = "\n".join(["id,left", *(f"{each},{outcome}" for each in ids)])
    return services.outcomes.add("churn", table.encode(), ReadOptions())


def scored(services, days=None):
    return services.outcomes.accuracy("churn", days).versions[0]


def stored_tables(settings):
    files = [file for file in (settings.home / "blobs").iterdir() if file.is_file()]
    return sum(file.read_bytes().startswith(b"PAR1") for file in files)


def test_merging_keeps_every_row_and_the_order_of_corrections(services, settings, log):
    for number in range(10):
        serve(services, log, [number])
        tell(services, [0, number], "yes" if number == 9 else "no")
    before = scored(services)
    services.log_compactor.compact(log)
    files = services.logs.open("churn")[1]
    assert max(len(files.predictions[1]), len(files.outcomes)) <= 3
    assert scored(services) == before
    assert (before.rows, before.metrics["accuracy"]) == (10, 0.2)
    services.logs.erase("churn")
    serve(services, log, [11])
    assert stored_tables(settings) == 0


def test_old_rows_stop_counting_and_then_are_deleted(services, settings, log, monkeypatch):
    for days_ago in (6, 3, 0):
        serve(services, log, range(10 * days_ago, 10 * days_ago + days_ago + 1), days_ago)
    assert tell(services, range(100), "yes").matched == 5
    assert [day.rows for day in scored(services).days] == [4, 1]
    assert scored(services, days=2).rows == 1
    monkeypatch.setattr(log_compaction.time, "time", partial(float, time.time() + 6 * DAY))
    services.log_compactor.compact(log)
    services.blobs.collect_garbage(-1)
    assert services.logs.describe("churn").rows == stored_tables(settings) == 0


def test_past_the_sample_rows_are_still_counted_exactly(services, log, monkeypatch):
    monkeypatch.setattr(join, "SAMPLE_CELLS", 4 * 400)
    serve(services, log, range(2000))
    tell(services, range(2000), "yes")
    tell(services, range(500), "no")
    version = scored(services)
    assert (version.rows, version.scored_rows) == (2000, 400)
    assert version.metrics["accuracy"] == pytest.approx(0.75, abs=0.07)


@pytest.mark.parametrize("erased_meanwhile", [False, True])
def test_a_backup_has_the_log(services, settings, log, tmp_path, monkeypatch, erased_meanwhile):
    serve(services, log, range(5))
    tell(services, range(3), "yes")
    add_blobs = backup._add_blobs
    if erased_meanwhile:
        erase = partial(services.logs.erase, "churn")
        monkeypatch.setattr(backup, "_add_blobs", lambda *given: erase() or add_blobs(*given))
    backup.backup(settings, tmp_path / "backup")
    other = changed(Settings(), home=tmp_path / "other")
    backup.restore(other, tmp_path / "backup")
    with closing(open_services(other)) as restored:
        if erased_meanwhile:
            assert restored.catalog.current().entry("churn").log is None
        else:
            assert scored(restored) == scored(services)


def test_rows_outlast_an_outage_and_those_with_no_room_are_counted(services, log, monkeypatch):
    def unavailable(*_):
        raise TuttiError(Code.UNAVAILABLE, "The store is down.")

    model = services.models.resolve("churn", 1)[1]
    resolved = ResolvedVersion("churn", 1, model, None, None, log)
    logger = prediction_log.PredictionLogger(services, None)
    for number in range(3):
        size = prediction_log.QUEUE_BYTES // 3
        logger.queue(log, resolved, *answered(model, [number]), size, inline=True)
    with monkeypatch.context() as outage:
        outage.setattr(services.blobs, "put_file", unavailable)
        asyncio.run(logger.flush())
    assert services.logs.describe("churn").rows == 0
    asyncio.run(logger.flush())
    state = services.logs.describe("churn")
    assert (state.rows, state.dropped_rows) == (2, 1)
