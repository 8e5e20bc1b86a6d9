import io
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.homes import add_versions, artifact, changed, finish, refused, training, upload
from tutti.cli.commands import admin
from tutti.errors import Code
from tutti.schemas.admin import KeyRequest
from tutti.schemas.models import AliasRoute
from tutti.services import open_services
from tutti.services.backup import backup, restore
from tutti.services.queue import JobQueue
from tutti.settings import Settings

# Release 0.1.0 wrote its backups with just these members.
RELEASED = Path(__file__).parents[1] / "released/0.1.0/home.tar.gz"
on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def members(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def packed(files):
    with io.BytesIO() as buffer:
        with tarfile.open(fileobj=buffer, mode="w") as tar:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        return buffer.getvalue()


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


def everything(services):
    _, model = services.models.resolve("churn", None)
    x = model.encoder.encode_table(services.datasets.open("churn").table()).x
    return [
        model.decide(x).outputs.tolist(),
        services.datasets.page(9, None),
        services.models.page(9, None),
        services.models.versions("churn", 9, None),
        services.aliases.history("churn", "live"),
        services.catalog.current().keys,
    ]


@pytest.fixture
def saved(services, settings, queue, tmp_path):
    """A backup made while one job was running."""
    upload(services)
    finish(services, queue, services.jobs.train(training(seed=1)))
    add_versions(services, 2)
    services.models.delete_version("churn", 3)
    services.aliases.set("churn", "live", AliasRoute(version=2))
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
    with closing(open_services(elsewhere)) as restored, closing(JobQueue(elsewhere)) as queue:
        assert everything(restored) == everything(services)
        [interrupted] = restored.jobs.page(9, None, status="queued").items
        assert finish(restored, queue, interrupted).version == 4
        assert restored.aliases.rollback("churn").version == 1


def test_a_restore_overwrites_nothing(services, settings, saved):
    upload(services, "later", seed=1)
    before = everything(services)
    with refused(Code.CONFLICT, "already holds"):
        restore(settings, saved)
    assert everything(services) == before


@on_sqlite
def test_a_damaged_backup_restores_nothing_and_a_good_one_then_can(saved, tmp_path):
    good, files = saved.read_bytes(), members(saved)
    target = Settings(home=tmp_path / "elsewhere")
    for bad, reason in [
        (b"", ""),
        (b"no tar file", ""),
        (good[: good.index(artifact()) + 100], ""),
        (flipped(good, good.index(artifact()) + 100), "blobs/.* fails its checksum"),
        (flipped(good, good.index(b"reports")), "tutti.db fails its checksum"),
        (packed(files | {"tutti.db": b""}), "tutti.db fails its checksum"),
        (flipped(good, good.index(b"database_sha256")), "manifest.json is damaged"),
        (flipped(good, good.rindex(b"manifest.json")), "lacks manifest.json"),
    ]:
        saved.write_bytes(bad)
        with refused(Code.INVALID_REQUEST, f"not a whole Tutti backup.*{reason}"):
            restore(target, saved)
    saved.write_bytes(good)
    assert restore(target, saved).versions == 2


def test_a_backup_of_the_first_release_is_checked_and_restores(elsewhere, tmp_path):
    files, path = members(RELEASED), tmp_path / "backup.tar"
    database = files["tutti.db"]
    blob = next(name for name in files if name.startswith("blobs/")).removeprefix("blobs/")
    for bad in [
        b"",
        database[: len(database) // 2],
        flipped(database, 0),
        flipped(database, database.index(blob.encode())),
        flipped(database, database.index(b'{"version":')),
    ]:
        path.write_bytes(packed(files | {"tutti.db": bad}))
        with refused(Code.INVALID_REQUEST, "tutti.db is (empty|damaged)"):
            restore(elsewhere, path)
    path.write_bytes(packed(files))
    summary = restore(elsewhere, path)
    assert summary.datasets + summary.versions == len(files) - 1
    with closing(open_services(elsewhere)) as restored:
        assert restored.models.resolve("churn", None)[0] == 2
        assert restored.aliases.rollback("churn").version == 1
        history = restored.aliases.history("churn", "live").items
        assert [change.version for change in history] == [1, 2, 1]


@on_sqlite
def test_damaged_blobs_are_named_and_the_earlier_backup_is_kept(services, settings, saved):
    earlier = saved.read_bytes()
    services.datasets.file("churn").write_bytes(b"rot")
    services.models.artifact("churn", 2).unlink()
    with refused(Code.DAMAGED_BLOB, "--skip-damaged") as raised:
        backup(settings, saved)
    assert "dataset 'churn'" in raised.value.detail
    assert "version 2 of 'churn'" in raised.value.detail
    assert "version 1" not in raised.value.detail
    assert saved.read_bytes() == earlier


@on_sqlite
def test_a_missing_blob_can_be_left_out_and_sent_again_after_the_restore(
    services, settings, saved, elsewhere, monkeypatch, capsys
):
    services.models.artifact("churn", 2).unlink()
    monkeypatch.setenv("TUTTI_HOME", str(settings.home))
    admin.backup(saved, skip_damaged=True)
    assert "lacks the file of version 2 of 'churn'" in capsys.readouterr().err
    assert restore(elsewhere, saved).left_out == ["version 2 of 'churn'"]
    with closing(open_services(elsewhere)) as restored:
        assert restored.models.resolve("churn", 1)[0] == 1
        with refused(Code.DAMAGED_BLOB):
            restored.models.resolve("churn", 2)
        add_versions(restored, 1)
        assert restored.models.resolve("churn", 2)[0] == 2


def test_a_mistyped_home_is_not_backed_up_as_empty(tmp_path):
    with refused(Code.NOT_FOUND, "TUTTI_HOME"):
        backup(Settings(home=tmp_path / "typo"), tmp_path / "backup.tar")


def test_an_emptied_database_is_not_backed_up(tmp_path):
    (tmp_path / "tutti.db").touch()
    with refused(Code.NOT_FOUND, "no database"):
        backup(Settings(home=tmp_path), tmp_path / "backup.tar")
