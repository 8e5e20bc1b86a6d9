from tests.support.homes import add_versions, artifact, churn_csv, finish, refused, training, upload
from tutti.errors import Code
from tutti.schemas.admin import KeyRequest
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.models import AliasRoute, ImportOptions
from tutti.schemas.outcomes import RetrainRequest


def changes(services, **filters):
    """Oldest first."""
    records = services.audit.page(100, None, **filters).items[::-1]
    return [(each.action, each.actor, each.version, each.reason) for each in records]


def test_a_model_s_whole_life_is_recorded_and_outlives_it(services, queue):
    dataset = services.datasets.upload(churn_csv(), "churn", ReadOptions(), actor="etl")
    for _ in range(2):
        finish(services, queue, job := services.jobs.train(training(), actor="trainer"))
    services.aliases.set("churn", "live", AliasRoute(version=2), actor="ops", reason="better")
    services.aliases.rollback("churn", actor="ops", reason="slow")
    services.models.delete_version("churn", 2, actor="ops")
    services.jobs.cancel(services.jobs.train(training()).id, actor="ops", reason="typo")
    services.models.delete("churn", actor="root", reason="retired")
    services.datasets.delete(dataset.id, actor="etl")

    life = changes(services, model="churn")
    assert life[2][:3] == ("alias.set", "trainer", 1)
    assert life[:2] + life[3:] == [
        ("job.submit", "trainer", None, None),
        ("version.create", "trainer", 1, None),
        ("job.submit", "trainer", None, None),
        ("version.create", "trainer", 2, None),
        ("alias.set", "ops", 2, "better"),
        ("alias.rollback", "ops", 1, "slow"),
        ("version.delete", "ops", 2, None),
        ("job.submit", None, None, None),
        ("job.cancel", "ops", None, "typo"),
        ("alias.delete", "root", 1, "retired"),
        ("model.delete", "root", None, "retired"),
    ]
    everything = services.audit.page(100, None).items
    assert [(each.action, each.subject) for each in (everything[-1], everything[0])] == [
        ("dataset.create", dataset.id),
        ("dataset.delete", dataset.id),
    ]
    assert job.id in {each.subject for each in everything}


def test_a_change_that_is_refused_or_repeated_adds_no_record(services):
    upload(services)
    add_versions(services, 1)
    job = services.jobs.train(training(), "once")
    services.jobs.cancel(job.id)
    before = changes(services)

    services.jobs.train(training(), "once")
    services.jobs.cancel(job.id)
    services.aliases.set("churn", "live", AliasRoute(version=1))
    with refused(Code.CONFLICT):
        services.models.delete_version("churn", 1)
    assert changes(services) == before


def test_changes_to_keys_can_be_left_out(services):
    key = services.keys.create(KeyRequest(name="app", role="predict"), actor="root")
    services.keys.revoke(key.id, actor="root", reason="leaked")
    assert changes(services) == [
        ("key.create", "root", None, None),
        ("key.revoke", "root", None, "leaked"),
    ]
    assert changes(services, with_keys=False) == []


def test_an_import_and_a_retrain_record_their_own_reasons(services, queue):
    services.models.import_version("copy", artifact(), ImportOptions(reason="from staging"))
    assert changes(services, model="copy") == [
        ("version.create", None, 1, "from staging"),
        ("alias.set", None, 1, "from staging"),
    ]
    upload(services)
    finish(services, queue, services.jobs.train(training(description="first try")))
    for reason in ("it drifted", None):
        services.retraining.submit("churn", RetrainRequest(reason=reason))
    reasons = [why for action, *_, why in changes(services) if action == "job.submit"]
    assert reasons == ["first try", "it drifted", "Retrains version 1."]
