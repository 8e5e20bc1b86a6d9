import hashlib
import resource
import shutil
from contextlib import closing, contextmanager

import pytest

from tests.support.homes import changed, refused, upload
from tutti.errors import Code
from tutti.services import open_services
from tutti.settings import Settings
from tutti.storage.blobs.store import open_store
from tutti.storage.disk import scratch_file

DATA = b"some bytes" * 1000
DIGEST = hashlib.sha256(DATA).hexdigest()


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    url = request.getfixturevalue("bucket") if request.param == "s3" else None
    return open_store(Settings(home=tmp_path, store_url=url))


def put(store, data, digest=None):
    digest = digest or hashlib.sha256(data).hexdigest()
    with scratch_file(store.scratch) as file:
        file.write_bytes(data)
        store.put(digest, file)
    return digest


def test_a_blob_comes_back_until_it_is_deleted(store):
    put(store, DATA)
    assert store.read(DIGEST) == store.fetch(DIGEST).read_bytes() == DATA
    assert list(store.scratch.iterdir()) == []
    store.delete(DIGEST)
    store.delete(DIGEST)
    for get in (store.read, store.fetch):
        with refused(Code.DAMAGED_BLOB, "missing"):
            get(DIGEST)


def test_a_damaged_blob_is_caught_and_storing_it_again_mends_it(store):
    store.fetch(put(store, DATA))
    put(store, DATA[:-1] + b"!", DIGEST)
    for get in (store.read, store.fetch):
        with refused(Code.DAMAGED_BLOB, "checksum"):
            get(DIGEST)
    assert store.fetch(put(store, DATA)).read_bytes() == DATA


def test_another_machine_reads_from_the_bucket_and_replaces_a_damaged_copy(bucket, tmp_path):
    put(open_store(Settings(home=tmp_path / "one", store_url=bucket)), DATA)
    other = open_store(Settings(home=tmp_path / "two", store_url=bucket))
    other.fetch(DIGEST).write_bytes(b"rot")
    assert other.read(DIGEST) == DATA


def test_the_cache_drops_the_least_recently_used(bucket, tmp_path, monkeypatch):
    monkeypatch.setattr("tutti.storage.blobs.s3.IN_USE_SECONDS", -1)
    store = open_store(Settings(home=tmp_path, store_url=bucket, blob_cache_bytes=250))
    first, second = put(store, b"1" * 100), put(store, b"2" * 100)
    store.read(first)
    third = put(store, b"3" * 100)
    assert {path.name for path in (tmp_path / "cache").iterdir()} == {first, third, "scratch"}
    assert store.read(second) == b"2" * 100


def test_datasets_outlive_the_machine_that_uploaded_them(settings, bucket, tmp_path):
    with closing(open_services(changed(settings, store_url=bucket))) as services:
        dataset = upload(services)
        rows = services.datasets.rows(dataset.id, 0, 5)
        shutil.rmtree(settings.home / "cache")
        assert services.datasets.rows(dataset.id, 0, 5) == rows


@contextmanager
def files_no_larger_than(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_no_room_for_a_blob_is_disk_full_and_leaves_nothing(services, settings):
    with files_no_larger_than(1000):
        with refused(Code.DISK_FULL):
            upload(services)
        with refused(Code.DISK_FULL):
            services.blobs.put_bytes(DATA)
    assert services.datasets.page(10, None).items == []
    assert [path for path in (settings.home / "blobs").rglob("*") if path.is_file()] == []
