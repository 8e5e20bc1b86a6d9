"""Which logged rows count in live accuracy, and what a retrain learns from them."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.homes import add_versions
from tutti.api.app import create_state
from tutti.data.infer.schema import read_table
from tutti.inference import PredictOptions
from tutti.inference.inputs import RowsInput
from tutti.metrics.live.accuracy import accuracy
from tutti.metrics.live.training_rows import with_outcomes
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.outcomes import LoggingRequest
from tutti.schemas.training import LearningTask
from tutti.serving.memory import MemoryPool
from tutti.serving.monitoring.shared_counters import SharedCounters, allocate_pages
from tutti.serving.request import Peer, RequestContext

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)

YES, NO = {"x": 3.0, "noise": 0.0, "plan": "basic"}, {"x": -3.0, "noise": 0.0, "plan": "plus"}


@pytest.fixture(autouse=True)
def _logged(services):
    add_versions(services, 2)
    services.logs.start("churn", LoggingRequest(id_column="id"))


def serve(services, *rows, version="1", **options):
    async def answer():
        dispatcher = create_state(services, SharedCounters(allocate_pages(1), 0)).dispatcher
        resolved, sent = await dispatcher.resolve("churn", version), RowsInput(list(rows))
        dispatcher.ready, resolved.loaded.inline_rows = True, len(rows)
        asked = {"rows": sent.iter_rows, "size": 1, "options": PredictOptions(**options)}
        request = RequestContext(MemoryPool(0), Peer())
        await dispatcher.predict(request, resolved, sent.encode, id, **asked)
        await dispatcher.logger.flush()

    asyncio.run(answer())


def tell(services, outcome, ids="a"):
    table = "\n".join(["id,left", *(f"{each},{outcome}" for each in ids)])
    services.outcomes.add("churn", table.encode(), ReadOptions())


def scores(services):
    versions = services.outcomes.accuracy("churn").versions
    return [(each.rows, each.metrics.get("accuracy")) for each in versions]


def extended(services, csv="x,left\n1,yes\n2,no", **fields):
    table = read_table(csv.encode(), ReadOptions(), services.settings)
    task = LearningTask(dataset="churn", target="left", **fields)
    return with_outcomes(table, services.logs.open("churn")[1], "id", task, services.settings)


@pytest.mark.parametrize(
    "events",
    [
        [YES, NO, "yes", YES],
        [NO, "yes", YES, "yes"],
        [NO, "no", YES, "yes"],
        ["yes", NO, YES],
        ["no", NO, YES, "yes"],
    ],
    ids=["latest before", "sent again", "corrected", "early", "early and corrected"],
)
def test_a_request_made_after_its_outcome_does_not_count(services, events):
    for event in events:
        if isinstance(event, str):
            tell(services, event)
        else:
            serve(services, event | {"id": "a"})
    serve(services, YES | {"id": "a"}, version="2")
    assert scores(services) == [(1, 0.0), (0, None)]
    assert extended(services).frame[2:].rows() == [(NO["x"], True)]


def test_an_outcome_that_outlives_its_prediction_finds_no_later_one(services):
    serve(services, NO | {"id": "a"})
    tell(services, "yes")
    serve(services, YES | {"id": "a"})
    files = services.logs.open("churn")[1]
    expired = replace(files, predictions={1: files.predictions[1][1:]})
    assert accuracy(expired, {1: services.models.resolve("churn", 1)[1].card}, 1)[0].rows == 0


@pytest.mark.parametrize("options", [{"threshold": 0.01}, {"combine": "plurality"}])
def test_an_answer_under_the_caller_s_rule_is_learned_from_but_not_scored(services, options):
    serve(services, NO | {"id": "a"})
    serve(services, YES | {"id": "a"}, YES | {"id": "b"}, **options)
    tell(services, "yes", "ab")
    assert scores(services) == [(1, 0.0)]
    assert extended(services).frame.height == 4


@pytest.mark.parametrize("shops", [("north", "south"), (7, 8), ("2024-01-01", "2024-01-02")])
def test_a_row_without_a_group_or_a_time_gets_its_own(services, shops):
    sent = {"id": "a", "shop": shops[0], "day": "2024-03-01", "size": 5}
    serve(services, YES | sent, YES | {"id": "b"}, YES | {"id": "c", "shop": "", "day": ""})
    tell(services, "yes", "abc")
    csv = "shop,day,size,left\n{},2024-01-01,1,yes\n{},2024-02-01,2,no".format(*shops)
    table = extended(services, csv, validation={"group": "shop", "time": "day"}, weight="size")
    groups, days = table.frame["shop"], table.frame["day"]
    assert (groups[2], groups.n_unique(), table.column("shop").missing) == (groups[0], 4, 0)
    assert days[1] < days[2] < days[3] == days[4]
    assert table.frame["size"].to_list() == [1, 2, 5, 1.5, 1.5]
    assert sum("in 2 logged rows" in note for note in table.notes) == 3
