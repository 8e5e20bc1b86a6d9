"""Whole services, killed under load. `benchmarks/endurance/faults.py` does the same for longer."""

from tests.support.faults import MODEL, ROW, SETTINGS, VICTIMS, run
from tests.support.fleet import Fleet


def test_nothing_is_lost_duplicated_or_stuck_whatever_is_killed(tmp_path):
    with Fleet(tmp_path, SETTINGS) as fleet:
        outcome = run(fleet, VICTIMS, seed=1)
    assert outcome.faults == []


def test_two_replicas_and_three_workers_finish_fifty_jobs_exactly_once(
    tmp_path, postgresql, bucket
):
    shared = SETTINGS | {"database_url": postgresql.new_database(), "store_url": bucket}

    def restart_the_database():
        requests = [(client, f"/v1/models/{MODEL}/predict?version=1") for client in fleet.clients]
        before = [client.post(path, json=ROW).json() for client, path in requests]
        with postgresql.down():
            assert [client.post(path, json=ROW).json() for client, path in requests] == before
            assert fleet.clients[0].get("/v1/jobs").status_code == 503

    with Fleet(tmp_path, shared, replicas=2, own_workers=0, workers=3) as fleet:
        outcome = run(fleet, [restart_the_database, "worker", "api", "child"], seed=1, jobs=50)
    assert (outcome.jobs, outcome.faults) == (50, [])
