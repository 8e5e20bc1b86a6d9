import json
import os
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from tests.support.homes import add_versions, churn_csv, refused, training, upload
from tutti.errors import Code
from tutti.schemas.datasets import ReadOptions


def test_a_name_stands_for_its_newest_upload(services):
    older, newer = upload(services, seed=1), upload(services, seed=2)
    assert services.datasets.get("churn") == newer
    with refused(Code.NOT_FOUND, "by its id"):
        services.datasets.delete("churn")
    services.datasets.delete(newer.id)
    assert services.datasets.get("churn") == older
    with refused(Code.NOT_FOUND, "Did you mean 'churn'"):
        services.datasets.get("chrun")


def test_rows_come_in_order_whole_or_in_parts(services, monkeypatch):
    monkeypatch.setattr("tutti.services.datasets.DOWNLOAD_CELLS", 250)
    dataset = upload(services)
    shown = json.loads(services.datasets.rows(dataset.id, 118, 10))["rows"]
    assert [row["customer"] for row in shown] == ["c0-118", "c0-119"]
    assert json.loads(services.datasets.rows(dataset.id, 10**30, 10**30)) == {"rows": []}
    parts = list(services.datasets.csv(dataset.id))
    assert [part.count(b"\n") for part in parts] == [51, 50, 20]
    typed = pl.read_csv(b"".join(parts)).with_columns(
        pl.col("left").replace_strict({"no": False, "yes": True})
    )
    assert typed.equals(pl.read_parquet(services.datasets.file(dataset.id)))


def test_pages_skip_and_repeat_nothing_while_the_list_changes(services):
    ids = [upload(services, rows=10).id for _ in range(5)]
    first = services.datasets.page(2, None)
    upload(services, rows=10)
    services.datasets.delete(ids[3])
    rest = services.datasets.page(3, first.next)
    assert [dataset.id for dataset in first.items + rest.items] == ids[::-1]
    assert rest.next is None


def test_a_cursor_that_no_page_gave_is_refused(services):
    for cursor in ["", "x", "-1", "1\n", "9" * 40, "²", "\0"]:
        with refused(Code.INVALID_REQUEST, "cursor"):
            services.datasets.page(2, cursor)
    assert services.models.page(2, "9" * 18).items == []
    add_versions(services, 1)
    assert len(services.models.versions("churn", 2, "9" * 18).items) == 1


def test_odd_text_is_refused_or_not_found_but_breaks_nothing(services):
    add_versions(services, 1)
    for text in ["a\0b", "\ud800", "x" * 100_000, "'; DROP TABLE jobs; --\n", "9" * 5000]:
        for look_up in (
            services.datasets.get,
            services.datasets.delete,
            services.jobs.get,
            services.jobs.cancel,
            services.models.get,
            services.models.delete,
            services.keys.revoke,
            services.aliases.rollback,
            lambda text: services.aliases.get("churn", text),
            lambda text: services.catalog.current().route("churn", text),
        ):
            with refused(Code.NOT_FOUND):
                look_up(text)
        assert services.jobs.page(5, None, model=text).items == []
        with refused(Code.INVALID_REQUEST):
            upload(services, name=text)
        with refused(Code.INVALID_REQUEST):
            services.jobs.train(
                training().model_copy(update={"dataset": text}), idempotency_key=text
            )
    for number in (0, -1, 2**31, 10**30):
        with refused(Code.NOT_FOUND):
            services.models.version("churn", number)


def test_any_printable_name_is_kept_as_it_came(services):
    name = "données 2024/Q1 — <b>'%_😀"
    assert upload(services, name=name) == services.datasets.get(name)


def test_an_upload_repeated_under_one_key_is_stored_once(services):
    def send(data):
        return services.datasets.upload(data, "churn", ReadOptions(), idempotency_key="key")

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(send, [churn_csv()] * 4))
    assert answers == services.datasets.page(10, None).items * 4
    with refused(Code.IDEMPOTENCY_MISMATCH):
        send(churn_csv(seed=1))


def test_a_waiting_job_keeps_its_dataset(services):
    dataset = upload(services)
    job = services.jobs.train(training())
    with refused(Code.CONFLICT, job.id):
        services.datasets.delete(dataset.id)
    services.jobs.cancel(job.id)
    services.datasets.delete(dataset.id)


def test_a_blob_is_collected_once_nothing_names_it_and_its_grace_is_over(services):
    twins = upload(services), upload(services)
    file = services.datasets.file(twins[0].id)
    services.datasets.delete(twins[0].id)
    services.blobs.collect_garbage(grace_seconds=-1)
    assert services.datasets.file(twins[1].id) == file
    services.datasets.delete(twins[1].id)
    services.blobs.collect_garbage(grace_seconds=3600)
    assert file.exists()
    services.blobs.collect_garbage(grace_seconds=-1)
    assert not file.exists()


def test_a_writer_that_reuses_an_abandoned_blob_restarts_its_grace(services):
    digest = services.blobs.put_bytes(b"abandoned long ago")
    with services.database.write() as tx:
        tx.connection.exec_driver_sql("UPDATE blobs SET touched_at = 0")
    services.blobs.put_bytes(b"abandoned long ago")
    services.blobs.collect_garbage(grace_seconds=3600)
    assert services.blobs.read(digest) == b"abandoned long ago"


def test_a_blob_that_was_collected_first_never_gets_a_row(services, monkeypatch):
    put_file = services.blobs.put_file

    def overtaken(file):
        digest = put_file(file)
        services.blobs.collect_garbage(grace_seconds=-1)
        return digest

    monkeypatch.setattr(services.blobs, "put_file", overtaken)
    with refused(Code.UNAVAILABLE, "TUTTI_BLOB_GRACE_SECONDS"):
        upload(services)
    assert services.datasets.page(10, None).items == []


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_only_stale_scratch_files_are_swept(services, queue):
    with services.scratch() as stale, services.scratch() as fresh:
        stale.touch()
        fresh.touch()
        os.utime(stale, (0, 0))
        queue.clean_up()
        assert (stale.exists(), fresh.exists()) == (False, True)
