from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.homes import (
    add_versions,
    artifact,
    changed,
    churn_csv,
    finish,
    refused,
    training,
    upload,
)
from tutti.errors import Code, TuttiError
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.models import AliasRoute, Canary, ImportOptions
from tutti.services import open_services
from tutti.settings import Settings
from tutti.storage.blobs.store import open_store

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def live(services):
    return services.catalog.current().route("churn")


def point(services, version, alias="live", **others):
    return services.aliases.set("churn", alias, AliasRoute(version=version, **others))


def history(services, alias="live"):
    return services.aliases.history("churn", alias).items


def test_rollback_steps_back_past_repeats_and_deleted_versions(services):
    add_versions(services, 4)
    for number in (2, 3, 3, 4):
        services.aliases.set("churn", "live", AliasRoute(version=number))
    assert [alias.version for alias in history(services)] == [4, 3, 2, 1]
    services.models.delete_version("churn", 2)
    assert [services.aliases.rollback("churn").version for _ in range(2)] == [3, 1]
    with refused(Code.CONFLICT, "no earlier"):
        services.aliases.rollback("churn")
    assert live(services).version == 1


def test_rollback_ends_a_canary_and_never_brings_back_what_it_flees(services):
    add_versions(services, 2)
    trial = AliasRoute(version=1, canary=Canary(version=2, share=0.5))
    services.aliases.set("churn", "live", trial)
    assert services.aliases.rollback("churn").route == AliasRoute(version=1)
    services.aliases.set("churn", "live", trial)
    services.aliases.set("churn", "live", AliasRoute(version=2))
    assert services.aliases.rollback("churn").route == AliasRoute(version=1)


def test_imports_and_rollbacks_repeated_under_one_key_happen_once(services):
    add_versions(services, 1)
    for key in "aabb":
        services.models.import_version(
            "churn", artifact(), ImportOptions(promote=True), idempotency_key=key
        )
    assert live(services).version == 3
    assert [services.aliases.rollback("churn", idempotency_key="c").version for _ in range(2)] == [
        2,
        2,
    ]
    with refused(Code.IDEMPOTENCY_MISMATCH):
        services.aliases.rollback("churn", idempotency_key="a")


def test_history_only_grows_and_says_who_did_what_and_why(services):
    add_versions(services, 3)
    services.aliases.set(
        "churn", "live", AliasRoute(version=2), actor="ci", reason="a\0 'better' one"
    )
    before = history(services)
    services.aliases.rollback("churn", actor="on call", reason="slow")
    newest, *others = history(services)
    assert others == before
    assert [(each.version, each.action, each.actor, each.reason) for each in [newest, *others]] == [
        (1, "rollback", "on call", "slow"),
        (2, "set", "ci", "a\ufffd 'better' one"),
        (1, "import", None, None),
    ]
    point(services, 3)
    first = services.aliases.history("churn", "live", 2)
    assert (first.rollback_to, services.aliases.rollback("churn").version) == (1, 1)
    assert services.aliases.history("churn", "live", 2, first.next).items == before
    assert services.aliases.history("churn", "live").rollback_to is None


def test_history_outlives_its_alias_and_its_model(services):
    add_versions(services, 2)
    point(services, 2, "next")
    services.aliases.delete("churn", "next", actor="ci")
    with refused(Code.NOT_FOUND):
        services.aliases.get("churn", "next")
    assert [each.action for each in history(services, "next")] == ["delete", "set"]
    services.models.delete("churn")
    add_versions(services, 1)
    assert [(each.action, each.version) for each in history(services)] == [
        ("import", 3),
        ("delete", 1),
        ("import", 1),
    ]
    assert list(services.models.get("churn").aliases) == ["live"]


def test_rollback_restarts_no_canary_or_shadow(services):
    add_versions(services, 4)
    point(services, 1, shadow=4)
    point(services, 2)
    point(services, 2, canary=Canary(version=3, share=0.5))
    point(services, 2)
    assert services.aliases.rollback("churn").route == AliasRoute(version=1)
    with refused(Code.CONFLICT, "no earlier"):
        services.aliases.rollback("churn")


def test_a_change_from_a_version_that_has_been_replaced_is_refused_but_a_repeat_is_not(services):
    add_versions(services, 3)
    for _ in range(2):
        services.aliases.set("churn", "live", AliasRoute(version=2), from_version=1)
    with refused(Code.CONFLICT, "is version 2, not 1"):
        services.aliases.set("churn", "live", AliasRoute(version=1, shadow=3), from_version=1)
    assert live(services) == AliasRoute(version=2)


def test_of_those_who_roll_back_from_one_version_one_succeeds(services):
    add_versions(services, 3)
    point(services, 2)
    point(services, 3)

    def roll_back(_):
        try:
            return services.aliases.rollback("churn", from_version=3).version
        except TuttiError as error:
            return error.pointer

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(roll_back, range(4)), key=str) == [*["/from_version"] * 3, 2]
    assert live(services).version == 2


@on_sqlite
def test_a_rollback_that_is_overtaken_loads_the_version_that_it_ends_on(services):
    add_versions(services, 3)
    point(services, 2)
    loaded = []

    def load(_, route):
        loaded.append(route.version)
        point(services, 3)

    assert services.aliases.rollback("churn", load=load).version == 2
    assert loaded == [1, 2]


@on_sqlite
@pytest.mark.parametrize(
    ("aspect", "fields"),
    [
        ("task", {"target": "x"}),
        ("target", {"target": "plan"}),
        ("classes", {"dataset": "renamed"}),
    ],
)
def test_what_callers_get_changes_only_by_force(services, queue, aspect, fields):
    add_versions(services, 1)
    upload(services)
    services.datasets.upload(churn_csv().replace(b",yes", b",gone"), "renamed", ReadOptions())
    job = finish(services, queue, services.jobs.train(training(promote=True, **fields)))
    assert (job.status, job.version, job.live) == ("succeeded", 2, False)
    assert f"did not go live. Version 2 has the {aspect}" in job.notes[-1]

    routes = {
        "/version": AliasRoute(version=2),
        "/canary/version": AliasRoute(version=1, canary=Canary(version=2, share=0.1)),
        "/shadow": AliasRoute(version=1, shadow=2),
    }
    for pointer, route in routes.items():
        with refused(Code.CONFLICT, aspect) as raised:
            services.aliases.set("churn", "live", route)
        assert raised.value.pointer == pointer
    with refused(Code.CONFLICT, aspect):
        point(services, 2, "new", shadow=1)
    other = services.models.artifact("churn", 2).read_bytes()
    with refused(Code.CONFLICT, aspect):
        services.models.import_version("churn", other, ImportOptions(promote=True))
    assert len(history(services)) == 1

    assert point(services, 2, "new").version == 2
    assert services.aliases.set("churn", "live", AliasRoute(version=2), force=True).version == 2
    assert services.aliases.rollback("churn").version == 1
    forced = services.models.import_version("churn", other, ImportOptions(promote=True, force=True))
    assert (forced.version, forced.aliases) == (3, ["live"])


@on_sqlite
@pytest.mark.parametrize("change", [{"quantiles": [0.1, 0.9]}, {"exposure": "years"}])
def test_quantiles_and_the_exposure_change_only_by_force(services, queue, change):
    table = "\n".join(["x,years,cost", *(f"{n % 7},{1 + n % 3},{n % 11}" for n in range(60))])
    services.datasets.upload(table.encode(), "churn", ReadOptions())
    spec = {"kind": "gradient_boosting", "n_estimators": 2}
    for fields in (change, {}):
        request = training(target="cost", task="regression", ensemble=spec, **fields)
        assert finish(services, queue, services.jobs.train(request)).status == "succeeded"
    with refused(Code.CONFLICT, *change):
        point(services, 2)
    assert services.aliases.set("churn", "live", AliasRoute(version=2), force=True).version == 2


@on_sqlite
@pytest.mark.parametrize("promote", [True, "if_better"])
def test_a_job_whose_file_does_not_load_promotes_nothing(services, queue, monkeypatch, promote):
    monkeypatch.setattr("tutti.worker.jobs.training.dump", lambda _: b"not a model")
    upload(services)
    job = finish(services, queue, services.jobs.train(training(promote=promote)))
    assert (job.status, services.models.page(9, None).items) == ("failed", [])


def test_a_cached_copy_does_not_hide_a_file_that_the_bucket_has_lost(bucket, tmp_path):
    settings = Settings(home=tmp_path / "home", store_url=bucket)
    with closing(open_services(settings)) as services:
        add_versions(services, 2)
        point(services, 2)
        elsewhere = open_store(changed(settings, home=tmp_path / "elsewhere"))
        elsewhere.delete(services.catalog.current().digest("churn", 1))
        with refused(Code.DAMAGED_BLOB, "Version 1 cannot be loaded"):
            services.aliases.rollback("churn")
        assert live(services).version == 2
