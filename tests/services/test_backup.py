from contextlib import closing

import numpy as np
import pytest

from tests.support.homes import add_versions, artifact, changed, finish, refused, training, upload
from tutti.errors import Code
from tutti.services import open_services
from tutti.services.backup import backup, restore
from tutti.services.queue import Queue
from tutti.settings import Settings
from tutti.spec.keys import KeyRequest
from tutti.spec.models import Route


def everything(services):
    _, model = services.models.resolve("churn", None)
    x = model.encoder.encode_table(services.datasets.open("churn").table()).x
    return [
        model.decide(x).outputs.tolist(),
        services.datasets.page(9, None),
        services.models.page(9, None),
        services.models.versions("churn", 9, None),
        services.aliases.history("churn", "live"),
        services.directory.current().keys,
    ]


@pytest.fixture
def saved(services, settings, queue, tmp_path):
    """A backup made while one job was running."""
    upload(services)
    finish(services, queue, services.jobs.train(training(seed=1)))
    add_versions(services, 2)
    services.models.delete_version("churn", 3)
    services.aliases.set("churn", "live", Route(version=2))
    services.keys.create(KeyRequest(name="reports"))
    services.jobs.train(training())
    queue.claim()
    summary = backup(settings, tmp_path / "backup.tar")
    assert (summary.datasets, summary.models, summary.versions, summary.jobs) == (1, 1, 2, 2)
    return tmp_path / "backup.tar"


@pytest.fixture(params=["sqlite and folder", "postgresql and s3"])
def elsewhere(request, tmp_path):
    if request.param == "sqlite and folder":
        return Settings(home=tmp_path / "elsewhere")
    return Settings(
        home=tmp_path / "elsewhere",
        database_url=request.getfixturevalue("postgresql").new_database(),
        store_url=request.getfixturevalue("bucket"),
    )


def test_a_restored_service_is_the_same_and_carries_on(services, saved, elsewhere, tmp_path):
    restore(elsewhere, saved)
    if elsewhere.store_url:
        elsewhere = changed(elsewhere, home=tmp_path / "without a cache")
    with closing(open_services(elsewhere)) as restored, closing(Queue(elsewhere)) as queue:
        assert everything(restored) == everything(services)
        [interrupted] = restored.jobs.page(9, None, status="queued").items
        assert finish(restored, queue, interrupted).version == 4
        assert restored.aliases.rollback("churn").version == 1


def test_a_restore_overwrites_nothing(settings, saved):
    with refused(Code.CONFLICT, "already holds"):
        restore(settings, saved)


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_damaged_backup_restores_nothing_and_a_good_one_then_can(saved, tmp_path):
    good = saved.read_bytes()
    flipped = np.frombuffer(good, np.uint8).copy()
    flipped[good.index(artifact()) + 100] ^= 1
    target = Settings(home=tmp_path / "elsewhere")
    for bad in (b"", b"no tar file", good[: good.index(artifact()) + 100], flipped.tobytes()):
        saved.write_bytes(bad)
        with refused(Code.INVALID_REQUEST, "not a whole Tutti backup"):
            restore(target, saved)
    saved.write_bytes(good)
    assert restore(target, saved).versions == 2


def test_a_damaged_blob_fails_the_backup_and_keeps_the_earlier_one(services, settings, saved):
    earlier = saved.read_bytes()
    services.datasets.file("churn").write_bytes(b"rot")
    with refused(Code.DAMAGED_BLOB):
        backup(settings, saved)
    assert saved.read_bytes() == earlier


def test_a_mistyped_home_is_not_backed_up_as_empty(tmp_path):
    with refused(Code.NOT_FOUND, "TUTTI_HOME"):
        backup(Settings(home=tmp_path / "typo"), tmp_path / "backup.tar")
