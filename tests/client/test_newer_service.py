"""The client against a service from a later release, which has more of everything."""

import json
from typing import get_type_hints

import pytest
from pydantic import BaseModel

from tests.support.commands import Terminal
from tests.support.scripted import DATASET, JOB, KEY, NOW, client, server
from tutti import Client, JobError
from tutti.client.transport import Routes
from tutti.spec.ensembles import Voting
from tutti.spec.reported import UnrecognisedSpec
from tutti.spec.trees import Tree

__all__ = ["client", "server"]

VOTING = Voting(members=[Tree(max_depth=2)]).model_dump(mode="json")
VERSION = {
    **dict.fromkeys(["target", "metric", "classes", "positive", "threshold", "job", "dataset"]),
    **{name: [] for name in ["columns", "fold_metrics", "members", "notes", "aliases"]},
    **dict.fromkeys(["version", "seed", "rows_used", "latency_us", "artifact_bytes"], 1),
    "model": "m",
    "task": "regression",
    "ensemble": VOTING,
    "validation": {"method": "kfold", "folds": 3},
    "dataset_hash": "",
    "libraries": {},
    "metrics": {},
    "truncated": False,
    "created_at": NOW,
}


def resubmitted(server, client, ensemble):
    server.script = [JOB]
    client.train("d", model="m", target="y", ensemble=ensemble, wait=False)
    return json.loads(server.seen[-1][2])["ensemble"]


def test_a_spec_of_this_release_keeps_its_type(server, client):
    server.script = [VERSION]
    version = client.models.version("m", 1)
    assert version.ensemble == Voting(members=[Tree(max_depth=2)])
    assert resubmitted(server, client, version.ensemble) == VOTING


@pytest.mark.parametrize(
    "ensemble",
    [
        VOTING | {"added": {"kind": 3}},
        VOTING | {"combine": "borda"},
        VOTING | {"members": [{"kind": "tree", "oblique": True}, {"kind": "transformer"}]},
        {"kind": "cascade", "members": VOTING["members"], "base": 3, "meta": {"kind": "gam"}},
    ],
)
def test_a_newer_spec_is_read_and_submitted_again_whole(server, client, ensemble):
    server.script = [VERSION | {"ensemble": ensemble}]
    read = client.models.version("m", 1).ensemble
    assert isinstance(read, UnrecognisedSpec)
    assert (read.kind, read.members[0].kind) == (ensemble["kind"], "tree")
    assert read.model_dump() == resubmitted(server, client, read) == ensemble


def test_newer_values_and_fields_are_read_everywhere(server, client, tmp_path):
    version = VERSION | {"task": "ranking", "metric": "ndcg", "tags": ["new"]}
    version["validation"] = {"method": "forward", "folds": 3, "gap": 7}
    canary = {"version": 2, "share": 0.1, "sticky": True}
    alias = {"model": "m", "alias": "live", "version": 1, "canary": canary, "updated_at": NOW}
    server.script = [
        version,
        DATASET | {"columns": [{"name": "t", "type": "tags", "missing": 0}]},
        KEY | {"role": "auditor"},
        {"items": [alias | {"action": "expire", "actor": None, "reason": None}]},
        {"measure": "pinball"},
        version | {"ensemble": {"kind": "cascade"}},
    ]
    read = client.models.version("m", 1)
    assert (read.task, read.metric, read.validation.method) == ("ranking", "ndcg", "forward")
    assert client.datasets.get("d").columns[0].type == "tags"
    assert client.keys.create("k").role == "auditor"
    (change,) = client.models.history("m")
    assert (change.action, change.route.canary.share) == ("expire", 0.1)
    assert client.models.report("m", 1).measure == "pinball"
    assert "cascade, ranking" in Terminal(tmp_path, server.url).run("models", "m", 1).stdout


def test_waiting_goes_on_through_a_newer_status_until_the_job_has_finished(server, client):
    job = JOB | {"kind": "retraining", "task": "ranking"}
    server.script = [job | {"status": "paused"}, job | {"status": "expired", "finished_at": NOW}]
    with pytest.raises(JobError, match="was expired"):
        client.jobs.wait("job_1")


def closed_parts(schema, definitions, seen):
    """The enums and closed objects in a JSON schema that have no open alternative beside them."""
    if isinstance(schema, list):
        return [part for each in schema for part in closed_parts(each, definitions, seen)]
    if not isinstance(schema, dict):
        return []
    if "$ref" in schema:
        name = schema["$ref"].split("/")[-1]
        return [] if name in seen else closed_parts(definitions[name], definitions, {*seen, name})
    if any(
        each == {"type": "string"} or "Unrecognised" in each.get("$ref", "")
        for each in schema.get("anyOf", [])
    ):
        return []
    if "enum" in schema or "const" in schema or schema.get("additionalProperties") is False:
        return [schema]
    return closed_parts(list(schema.values()), definitions, seen)


def test_no_answer_that_the_client_reads_is_closed_to_additions():
    answers = set()
    for owner in [Client, *Routes.__subclasses__()]:
        for method in filter(callable, vars(owner).values()):
            returned = get_type_hints(method).get("return")
            answers.update(getattr(returned, "__args__", [returned]))
    models = [each for each in answers if isinstance(each, type) and issubclass(each, BaseModel)]
    assert len(models) >= 10
    for model in models:
        schema = model.model_json_schema()
        assert closed_parts(schema, schema.pop("$defs", {}), set()) == [], model
