from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.support.homes import add_versions, artifact, refused, training, upload
from tutti.errors import Code
from tutti.schemas.admin import KeyRequest
from tutti.schemas.jobs import BatchRequest
from tutti.schemas.models import AliasRoute, Canary, ImportOptions
from tutti.services import open_services
from tutti.services.keys import hash_key


def live(services):
    return services.catalog.current().route("churn")


def test_only_the_first_version_goes_live_unless_told(services):
    add_versions(services, 2)
    assert live(services).version == 1
    assert services.models.import_version(
        "churn", artifact(), ImportOptions(promote=True)
    ).aliases == ["live"]
    info = services.models.get("churn")
    assert [version.version for version in info.versions] == [1, 2, 3]
    assert info.aliases["live"].version == 3
    assert services.models.page(10, None).items == [info]


def test_an_export_is_the_file_that_was_imported(services):
    version = services.models.import_version("churn", artifact())
    assert services.models.artifact("churn", 1).read_bytes() == artifact()
    assert version.artifact_bytes == len(artifact())
    assert services.models.report("churn", 1) == services.models.resolve("churn", 1)[1].report


def test_a_bad_import_stores_nothing(services):
    with refused(Code.INVALID_ARTIFACT):
        services.models.import_version("churn", artifact()[:-1])
    with refused(Code.INVALID_REQUEST):
        services.models.import_version("../churn", artifact())
    assert services.models.page(10, None).items == []


def test_a_deleted_number_is_never_used_again(services):
    add_versions(services, 2)
    services.models.delete_version("churn", 2)
    assert add_versions(services, 1) == [3]
    services.models.delete("churn")
    with refused(Code.NOT_FOUND):
        services.models.get("churn")
    assert add_versions(services, 1) == [4]
    assert live(services).version == 4
    with refused(Code.CONFLICT):
        services.aliases.rollback("churn")


def test_a_version_that_an_alias_names_in_any_way_cannot_be_deleted(services):
    add_versions(services, 3)
    route = AliasRoute(version=1, canary=Canary(version=2, share=0.1), shadow=3)
    services.aliases.set("churn", "staging", route)
    for number in (1, 2, 3):
        with refused(Code.CONFLICT, "alias"):
            services.models.delete_version("churn", number)
    services.aliases.delete("churn", "staging")
    services.models.delete_version("churn", 3)
    with refused(Code.CONFLICT):
        services.aliases.delete("churn", "live")


def test_a_version_that_a_waiting_job_reads_cannot_be_deleted(services):
    add_versions(services, 3)
    upload(services, seed=1)
    members = [{"kind": "version", "model": "churn", "version": 3}, {"kind": "tree"}]
    jobs = {
        2: services.jobs.batch(BatchRequest(dataset="churn", model="churn", version=2)),
        3: services.jobs.train(
            training(model="b", ensemble={"kind": "voting", "members": members})
        ),
    }
    for number, job in jobs.items():
        with refused(Code.CONFLICT, job.id):
            services.models.delete_version("churn", number)
        with refused(Code.CONFLICT):
            services.models.delete("churn")
        services.jobs.cancel(job.id)
        services.models.delete_version("churn", number)


def test_an_alias_names_only_versions_that_exist_and_is_no_number(services):
    add_versions(services, 1)
    with refused(Code.INVALID_REQUEST, "no version 7") as raised:
        services.aliases.set("churn", "live", AliasRoute(version=1, shadow=7))
    assert raised.value.pointer == "/shadow"
    with refused(Code.INVALID_REQUEST, "version number"):
        services.aliases.set("churn", "2", AliasRoute(version=1))


def test_the_directory_is_read_again_only_after_a_change_by_any_replica(services, settings):
    add_versions(services, 2)
    before = services.catalog.current()
    upload(services)
    assert services.catalog.current() is before
    with closing(open_services(settings)) as replica:
        replica.aliases.set("churn", "live", AliasRoute(version=2))
    assert live(services).version == 2


def test_a_key_is_stored_as_a_hash_and_revoking_the_last_leaves_the_service_guarded(services):
    assert not services.catalog.current().requires_key
    new = services.keys.create(KeyRequest(name="reports", role="train"))
    assert services.catalog.current().keys[hash_key(new.key)].role == "train"
    with services.database.read() as tx:
        assert new.key not in str(tx.connection.exec_driver_sql("SELECT * FROM keys").all())
    services.keys.revoke(new.id)
    directory = services.catalog.current()
    assert (directory.keys, directory.requires_key, services.keys.page(9, None).items) == (
        {},
        True,
        [],
    )


def test_of_replicas_that_start_together_one_makes_the_first_key(services):
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda _: services.keys.create_first(), range(4)))
    assert [key.role for key in made if key] == ["admin"]
