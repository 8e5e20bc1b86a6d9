"""A dated table is replayed: its rule changes, the outcomes show it, and a retrain mends it."""

from contextlib import ExitStack
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.support.service import serving, wait_until
from tutti import Client

PER_WEEK, CHANGE = 70, 6


def orders(*weeks):
    """From the week `CHANGE` on, express orders take longer."""
    frames = []
    for week in weeks:
        random = np.random.default_rng(week)
        distance, express = random.uniform(0, 10, PER_WEEK), random.random(PER_WEEK) < 0.5
        hours = 2 * distance + 12 * express * (week >= CHANGE) + random.normal(20, 1, PER_WEEK)
        days = [date(2024, 1, 1) + timedelta(7 * week + n // 10) for n in range(PER_WEEK)]
        ids = [f"o{week}-{n}" for n in range(PER_WEEK)]
        columns = {"order_id": ids, "day": days, "distance": distance, "express": express}
        frames.append(pl.DataFrame(columns | {"hours": hours}))
    return pl.concat(frames)


@pytest.fixture(params=["sqlite", "postgresql and s3"])
def replicas(request, tmp_path):
    if request.param == "sqlite":
        yield [request.getfixturevalue("service")]
        return
    shared = {
        "database_url": request.getfixturevalue("postgresql").new_database(),
        "store_url": request.getfixturevalue("bucket"),
    }
    with ExitStack() as running:
        yield [
            running.enter_context(serving(tmp_path / f"home-{n}", "--workers", n, **shared))
            for n in (1, 0)
        ]


def test_a_model_that_has_gone_wrong_is_noticed_retrained_shadowed_and_replaced(replicas, request):
    clients = [Client(replica.url, api_key="") for replica in replicas]
    for client in clients:
        request.addfinalizer(client.close)
    first, last, model = clients[0], clients[-1], "delivery"

    def serve(week):
        """Every replica answers a share of the week. Its outcomes come afterwards, in reverse."""
        table = orders(week)
        for number, client in enumerate(clients):
            client.predict(model, table.drop("hours").gather_every(len(clients), number))
        for client in clients:
            client.logs.get(model)
        counts = last.logs.add_outcomes(model, table.select("order_id", "hours").reverse())
        assert (counts.matched, counts.unmatched) == (PER_WEEK, 0)
        return first.logs.accuracy(model).versions

    def synchronise():
        """A write makes a replica read the catalog, which it otherwise does a moment later."""
        for client in clients[1:]:
            client.upload([{"tick": 1}, {"tick": 2}])

    first.upload(orders(0, 1, 2), name="deliveries")
    dataset = last.upload(orders(3, 4), extends="deliveries")
    forest = {"kind": "random_forest", "n_estimators": 20, "max_features": 1.0}
    first.train(dataset, model=model, target="hours", ensemble=forest, progress=False)
    first.logs.start(model, "order_id", reason="Watch it.")
    synchronise()

    (healthy,) = serve(CHANGE - 1)
    promised = healthy.expected_metrics["rmse"]
    assert healthy.metrics["rmse"] < 1.5 * promised
    for week in range(CHANGE, CHANGE + 3):
        (ailing,) = serve(week)
    assert ailing.metrics["rmse"] > 3 * promised
    gauge = f'tutti_live_error{{metric="rmse",model="{model}",version="1"}} '
    for replica in replicas:
        wait_until(lambda http=replica.http: gauge in http.get("/metrics").text)

    job = last.retrain(model, include_outcomes=True, promote=False, progress=False)
    assert (job.version, job.rows_used, job.live) == (2, 9 * PER_WEEK, False)
    first.promote(model, 1, shadow=2, reason="Try the retrained version.")
    synchronise()
    comparison = serve(CHANGE + 3)[1].comparison
    assert (comparison.verdict, comparison.paired, comparison.rows) == ("better", True, PER_WEEK)
    first.promote(model, 2, reason="It is better on outcomes.")
    last.logs.erase(model, reason="No longer needed.")

    records = reversed(replicas[-1].http.get("/v1/audit", params={"model": model}).json()["items"])
    story = [(each["action"], each["version"], each["reason"]) for each in records]
    assert story[3:] == [
        ("logging.set", None, "Watch it."),
        *[("outcomes.add", None, None)] * 4,
        ("job.submit", None, "Retrains version 1."),
        ("version.create", 2, None),
        ("alias.set", 1, "Try the retrained version."),
        ("outcomes.add", None, None),
        ("alias.set", 2, "It is better on outcomes."),
        ("logging.delete", None, "No longer needed."),
    ]
