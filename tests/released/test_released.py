"""What each release stored must open in this one. Add a folder for a new format; change none."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import tutti
from tests.support.service import ok, serving

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def assert_same(answer, expected):
    assert answer["predictions"] == pytest.approx(expected["predictions"], abs=1e-9)
    for field in expected.keys() & {"probabilities", "scores"}:
        np.testing.assert_allclose(answer[field], expected[field], rtol=0, atol=1e-9)
    for level, quantiles in expected.get("quantiles", {}).items():
        assert answer["quantiles"][level] == pytest.approx(quantiles, abs=1e-9)


def test_each_released_format_is_among_the_fixtures():
    assert [release.name for release in RELEASES] == ["0.1.0", "0.2.0"]


@each_release
def test_a_released_artifact_gives_its_answers(release):
    expected = json.loads((release / "expected.json").read_text())
    answer = tutti.load(release / "churn.tutti").predict(expected["rows"])
    assert_same(answer.model_dump(), expected["answers"][1])


@each_release
def test_a_released_home_opens_whole(release, tmp_path):
    expected = json.loads((release / "expected.json").read_text())
    with tarfile.open(release / "home.tar.gz") as archive:
        archive.extractall(tmp_path / "home", filter="data")
    with serving(tmp_path / "home", "--workers", 0) as service:
        assert service.http.get("/v1/models").status_code == 401
        service.http.headers["authorization"] = f"Bearer {expected['key']}"
        rows = ok(service.http.get(f"/v1/datasets/{expected['dataset']}/rows?limit=4"))["rows"]
        assert rows == expected["rows"]
        jobs = ok(service.http.get("/v1/jobs"))["items"]
        assert [job["status"] for job in jobs] == ["succeeded"] * len(expected["answers"])
        for answer in expected["answers"]:
            model, version = answer["model"], answer["version"]
            assert_same(service.predict(model, rows, version=version), answer)
            assert ok(service.http.get(f"/v1/models/{model}/versions/{version}/report"))["findings"]
        listed = ok(service.http.get("/v1/models/churn"))["versions"][0]
        card = ok(service.http.get("/v1/models/churn/versions/1"))
        assert (listed["target"], listed["metric"]) == (card["target"], card["metric"])
        for model, metrics in expected.get("live_metrics", {}).items():
            (version,) = ok(service.http.get(f"/v1/models/{model}/accuracy"))["versions"]
            assert version["metrics"] == pytest.approx(metrics)
        assert service.predict("churn", rows)["version"] == 2
        assert ok(service.http.post("/v1/models/churn/rollback"))["version"] == 1
        history = ok(service.http.get("/v1/models/churn/aliases/live/history"))["items"]
        changes = [(change["action"], change["version"]) for change in history]
        promoted = "set" if release.name == "0.1.0" else "train"
        assert changes == [("rollback", 1), (promoted, 2), (promoted, 1)]
