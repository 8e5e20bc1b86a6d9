"""Other libraries' models, from the upload to everything that a version can do."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import tutti
from tests.support.commands import Terminal
from tests.support.imports import CATEGORIES, NUMBERS, table
from tests.support.service import ok, refused, unique, wait_until

X, Y = table(categories=True)
HELD, TRUTH = table(seed=1, categories=True)
LABELS = np.array(["stay", "leave"])
ROWS = HELD.astype(object).to_dict("records")


@pytest.fixture(scope="module")
def booster():
    return xgboost.XGBClassifier(n_estimators=9, n_jobs=1, enable_categorical=True).fit(
        X, Y["binary"]
    )


@pytest.fixture(scope="module")
def file(booster):
    return bytes(booster.get_booster().save_raw("ubj"))


@pytest.fixture(scope="module")
def client(service):
    with tutti.Client(service.url) as connected:
        yield connected


@pytest.fixture(scope="module")
def held_out(client):
    labelled = HELD.assign(churn=LABELS[TRUTH["binary"]], value=TRUTH["value"])
    return client.upload(labelled.to_csv(index=False).encode())


def post(service, name, content, **query):
    return service.http.post(f"/v1/models/{name}/versions", content=content, params=query)


def predict(service, name, rows=ROWS, **query):
    return service.http.post(f"/v1/models/{name}/predict", json={"rows": rows}, params=query)


def probability(response, label):
    return [row[ok(response)["classes"].index(label)] for row in ok(response)["probabilities"]]


def test_a_file_is_served_watched_and_exported(service, client, booster, file, tmp_path):
    version = ok(post(service, name := unique("xgb"), file), 201)
    assert (version["classes"], version["aliases"], version["metrics"]) == ([0, 1], ["live"], {})
    assert version["ensemble"]["library"] == "xgboost"
    expected = booster.predict_proba(HELD)[:, 1]
    assert probability(predict(service, name), 1) == pytest.approx(expected, abs=1e-6)

    labels = booster.predict(HELD).tolist()
    tensors = [
        {"name": n, "datatype": "BYTES", "shape": [len(HELD)], "data": [*map(str, HELD[n])]}
        for n in HELD
    ]
    inferred = ok(service.http.post(f"/v2/models/{name}/infer", json={"inputs": tensors}))
    assert inferred["outputs"][0]["data"] == labels
    records = {"dataframe_records": ROWS}
    invoked = ok(service.http.post(f"/mlflow/{name}/invocations", json=records))
    assert invoked["predictions"] == labels
    for extra in ({"explain": True}, {"interval": 0.9}):
        assert "'dataset'" in refused(predict(service, name, ROWS[:1], **extra), 422)["detail"]
    traffic = f"/v1/models/{name}/traffic"
    columns = wait_until(lambda: ok(service.http.get(traffic))["versions"][0]["columns"], 30)
    assert {(each["drift"], each["drifted"]) for each in columns} == {(None, False)}

    exported = client.export_model(name, tmp_path / "model.tutti")
    assert tutti.load(exported).predict(ROWS).predictions == labels
    assert client.import_model(name, exported).version == 2


def test_held_out_rows_give_scores_label_sets_and_explanations(service, booster, file, held_out):
    query = {"classes": "stay,leave", "dataset": held_out.id, "target": "churn"}
    version = ok(post(service, name := unique("xgb"), file, **query), 201)
    assert (version["positive"], version["dataset"]) == ("leave", held_out.id)
    loss = log_loss(TRUTH["binary"], booster.predict_proba(HELD))
    assert version["metrics"]["log_loss"] == pytest.approx(loss, rel=1e-5)
    answer = service.predict(name, ROWS[:1], interval=0.9, explain=True)
    (explanation,) = answer["explanations"]
    total = explanation["base"] + sum(explanation["contributions"].values())
    assert total == pytest.approx(answer["probabilities"][0][1])
    assert answer["predictions"][0] in answer["sets"][0]


def test_imported_versions_vote_with_a_trained_one(service, client, booster, held_out):
    columns = make_column_transformer(
        (OneHotEncoder(), CATEGORIES[:1]), (StandardScaler(), NUMBERS)
    )
    pipeline = make_pipeline(columns, LogisticRegression()).fit(X, LABELS[Y["binary"]])
    names = unique("xgb"), unique("logistic"), unique("tree")
    client.import_model(names[0], booster, classes=["stay", "leave"])
    client.import_model(names[1], pipeline)
    rows = {"id": held_out.id}
    service.train(rows, "churn", {"kind": "tree"}, model=names[2], exclude=["value"])
    members = [{"kind": "version", "model": name} for name in names]
    blend = service.train(rows, "churn", {"kind": "voting", "members": members}, exclude=["value"])
    parts = booster.predict_proba(HELD)[:, 1], pipeline.predict_proba(HELD)[:, 0]
    expected = (sum(parts) + probability(predict(service, names[2]), "leave")) / 3
    assert probability(predict(service, blend["model"]), "leave") == pytest.approx(
        expected, abs=1e-6
    )
    # Its callers get the same classes, so an import can replace the trained version.
    assert client.import_model(names[2], pipeline, promote=True).aliases == ["live"]


def test_the_command_line_binds_lightgbm_s_names_to_the_dataset_s(service, client, tmp_path):
    spaced = {"age": "age in years"}
    fitted = lightgbm.LGBMRegressor(n_estimators=9, n_jobs=1, verbose=-1)
    fitted.fit(X.rename(columns=spaced), Y["value"])
    fitted.booster_.save_model(tmp_path / f"{(name := unique('lgbm'))}.txt")
    held = HELD.rename(columns=spaced)
    dataset = client.upload(held.assign(value=TRUTH["value"]).to_csv(index=False).encode())
    terminal = Terminal(tmp_path, service.url)
    terminal.run("import", f"{name}.txt", "--dataset", dataset.id, "--target", "value")
    rows = client.predict(name, held.to_csv(index=False).encode(), interval=0.8).predictions
    assert rows == pytest.approx(fitted.predict(held), abs=1e-9)


def test_mistakes_are_refused_and_add_nothing(service, file, artifact, held_out):
    ranker = xgboost.XGBRanker(n_estimators=1, n_jobs=1).fit(X[NUMBERS], Y["binary"], group=[400])
    name, rows = unique("refused"), {"dataset": held_out.id}
    for content, query, code in [
        (file[:-9], {}, "invalid_artifact"),
        (bytes(ranker.get_booster().save_raw("json")), {}, "unsupported_model"),
        (file, {"classes": "a,b,c"}, "invalid_request"),
        (file, rows, "invalid_request"),
        (file, rows | {"target": "chrun"}, "unknown_column"),
        (file, rows | {"target": "churn"}, "invalid_target"),
        (file, rows | {"target": "age"}, "invalid_target"),
        (artifact, {"classes": "a,b"}, "invalid_request"),
    ]:
        refused(post(service, name, content, **query), 422, code)
    refused(service.http.get(f"/v1/models/{name}"), 404)
