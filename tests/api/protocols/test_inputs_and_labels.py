"""Faults that users of other servers have met, each checked from upload to answer."""

import io

import polars as pl
import pytest

from tests.support.service import customers, ok, refused

TREE = {"kind": "tree"}
ROW = {"age": 30, "visits": 2.5, "plan": "basic"}


def tree_on(service, text, ensemble=TREE, **options):
    """A tree that learns column `y` of a CSV whose rows are each repeated."""
    head, *rows = text.split()
    dataset = service.upload("\n".join([head, *rows * 12]), **options)
    return service.train(dataset, "y", ensemble, task="classification")["model"]


def test_an_unseen_level_is_named_and_leaves_other_rows_alone(service):
    model = tree_on(service, "c,y a,p b,q c,r")
    alone = service.predict(model, [{"c": "c"}])
    beside = service.predict(model, [{"c": "aa"}, {"c": "c"}])
    assert beside["probabilities"][1:] == alone["probabilities"]
    assert "'aa'" in beside["warnings"][0]
    assert "warnings" not in alone
    assert "warnings" not in service.predict(model, [{"c": None}])


def test_an_integer_may_come_as_a_float_or_as_text(service, churn):
    answer = service.predict(churn, [{**ROW, "age": age} for age in (30, 30.0, "30", None)])
    first, *same, _ = answer["probabilities"]
    assert same == [first, first]


def test_every_row_of_a_nullable_parquet_file_is_a_valid_request(service):
    frame = pl.DataFrame(
        {"n": [1, None, 3] * 10, "b": [True, False, None] * 10, "y": [0, 1, 1] * 10}
    )
    frame.write_parquet(file := io.BytesIO())
    model = service.train(service.upload(file.getvalue()), "y", TREE)["model"]
    from_file = ok(service.http.post(f"/v1/models/{model}/predict", content=file.getvalue()))
    assert from_file == service.predict(model, frame.to_dicts())
    assert from_file["predictions"] == frame["y"].to_list()


def test_nan_is_missing_and_an_infinity_is_refused_by_its_cell(service, churn):
    def ask(token):
        body = f'{{"rows": [{{"age": 30, "visits": {token}, "plan": "pro"}}]}}'
        return service.http.post(f"/v1/models/{churn}/predict", content=body)

    assert ok(ask("NaN")) == ok(ask("null"))
    for token in ("Infinity", "-Infinity", "1e999"):
        assert refused(ask(token), 422)["errors"][0]["pointer"] == "/rows/0/visits"


def test_padded_codes_and_labels_stay_distinct_strings(service):
    model = tree_on(service, "code,y 00501,01 501,1")
    assert service.predict(model, [{"code": "501"}, {"code": "00501"}])["predictions"] == [
        "1",
        "01",
    ]


def test_a_declared_category_takes_any_spelling_of_a_number(service):
    model = tree_on(service, "c,y 1,p 2,q 3,p", types="c:category")
    answer = service.predict(model, [{"c": 2}, {"c": 2.0}, {"c": "2"}])
    assert answer["predictions"] == ["q"] * 3
    assert "warnings" not in answer


def test_users_see_their_own_column_names_under_gradient_boosting(service):
    names = ["distance, km", "a[0]", "a:b", "a_b"]
    source = customers(60)
    frame = source.select("age", "visits", "plan", "spend").rename(
        dict(zip(["age", "visits", "plan", "spend"], names, strict=True))
    )
    dataset = service.upload(frame.with_columns(y=source["churn"]))
    job = service.train(dataset, "y", {"kind": "gradient_boosting", "n_estimators": 3})
    answer = service.predict(job["model"], frame.head(1).to_dicts(), explain=True)
    assert job["features"] == list(answer["explanations"][0]["contributions"]) == names


@pytest.mark.parametrize("labels", [[10, 20, 30], [-1, 1], [False, True], ["cat", "dog"]])
def test_labels_come_back_with_their_values_and_types(service, labels):
    cells = [f"{x},{str(label).lower()}" for x, label in enumerate(labels, start=5)]
    model = tree_on(service, " ".join(["x,y", *cells]))
    rows = [{"x": x} for x in range(5, 5 + len(labels))]
    arrow = service.http.post(
        f"/v1/models/{model}/predict",
        json={"rows": rows},
        headers={"accept": "application/vnd.apache.arrow.file"},
    )
    assert repr(service.predict(model, rows)["predictions"]) == repr(labels)
    assert repr(pl.read_ipc(arrow.content)["prediction"].to_list()) == repr(labels)


def test_class_weights_find_their_labels_and_a_tied_vote_follows_the_rule(service):
    members = [{**TREE, "class_weight": {label: 50}} for label in ("10", "20")]
    vote = {"kind": "voting", "members": members, "combine": "plurality"}
    model = tree_on(service, "x,y 5,10 5,20 6,10 6,20 6,20", vote)
    answer = service.predict(model, [{"x": 5}, {"x": 6}], members=True)
    assert [member["predictions"] for member in answer["members"]] == [[10, 10], [20, 20]]
    assert answer["probabilities"] == [[0.5, 0.5]] * 2
    assert answer["predictions"] == [10, 20]
