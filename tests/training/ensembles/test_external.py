import numpy as np
import polars as pl
import pytest

from tests.support.problems import answers, mixed_frame, model_of, plan_of, trained_on
from tutti.errors import TuttiError
from tutti.model import artifact


def columns(*names):
    return [{"kind": "column", "column": name} for name in names]


def version(name):
    return {"kind": "version", "model": name}


def test_teams_that_worked_apart_get_their_best_combination():
    y, *noise = np.random.default_rng(0).normal(size=(4, 4000))
    frame = pl.DataFrame(
        {"y": y, "good": y + noise[0] / 2, "fair": y + noise[1], "lost": 9 * noise[2]}
    )
    model = model_of(frame, {"kind": "blending", "members": columns("good", "fair", "lost")})
    # Independent errors are best weighed by their inverse variances.
    weights = {member.name: member.weight for member in model.card.members}
    assert weights == pytest.approx({"good": 0.8, "fair": 0.2, "lost": 0}, abs=0.04)
    assert model.card.metrics["rmse"] < model.card.members[0].metrics["rmse"]


def test_a_members_column_is_required_and_hidden_from_other_members():
    frame = mixed_frame(200, classes=0).select("idle", "y", oracle="y")
    model = model_of(frame, {"kind": "voting", "members": [*columns("oracle"), {"kind": "linear"}]})
    assert [member.metrics["r2"] > 0.5 for member in model.card.members] == [True, False]
    with pytest.raises(TuttiError, match="oracle"):
        answers(model, frame.drop("oracle"))


@pytest.mark.parametrize(
    "labels", [["cat", "dog", "eel"], [10, 20, 30], [0, 1], [-1, 1], [False, True]]
)
def test_columns_of_labels_vote(labels):
    picks = np.random.default_rng(0).integers(len(labels), size=(3, 90))
    truth, wrong, other = ([labels[pick] for pick in row] for row in picks)
    frame = pl.DataFrame({"y": truth, "a": truth, "b": wrong, "c": other})
    spec = {
        "kind": "voting",
        "members": columns(*"abc"),
        "weights": [3, 1, 1],
        "combine": "majority",
    }
    model = artifact.load(artifact.dump(model_of(frame, spec)))
    assert [model.card.classes[label] for label in answers(model, frame).labels] == truth


def test_a_column_of_labels_may_later_name_a_class_that_it_never_did():
    frame = pl.DataFrame({"y": [10, 10, 20, 30] * 5, "said": [10, 10, 20, 20] * 5})
    model = model_of(frame, {"kind": "voting", "members": columns("said")})
    assert answers(model, pl.DataFrame({"said": [30]})).outputs.tolist() == [[0, 0, 1]]


def test_probabilities_are_the_positive_classs_or_go_by_a_map():
    frame = pl.DataFrame({"y": ["b", "b", "b", "a"] * 5, "p": [0.1, 0.2, 0.3, 0.9] * 5})
    frame = frame.with_columns(q=1 - pl.col("p"))
    for column in ("p", {"b": "q", "a": "p"}):
        model = model_of(frame, {"kind": "voting", "members": columns(column)})
        np.testing.assert_allclose(answers(model, frame).outputs[:, 0], frame["p"])
        gap = model.decide(model.encoder.encode_rows([{"p": None, "q": None}]).x)
        assert gap.outputs.tolist() == [[0.25, 0.75]]
        with pytest.raises(TuttiError, match="'p' is a probability, but it holds 90"):
            model.decide(model.encoder.encode_rows([{"p": 90, "q": 0.1}]).x)
    with pytest.raises(TuttiError, match="higher for 'b'"):
        plan_of(frame, ensemble={"kind": "voting", "members": columns("q")})


@pytest.fixture(scope="module")
def old():
    return mixed_frame(300, noise=1.5)


@pytest.fixture(scope="module")
def versions(old):
    return {
        "deep": model_of(old, {"kind": "tree"}),
        "line": model_of(old.drop("colour"), {"kind": "linear"}, costs={"false_negative": 9}),
    }


def test_versions_are_combined_without_refitting(versions):
    new = mixed_frame(200, seed=1).select("y", "colour", "idle", "b", "a")
    model = model_of(
        new, {"kind": "voting", "members": [*map(version, versions)]}, versions=versions
    )
    mean = np.mean([answers(member, new).outputs for member in versions.values()], axis=0)
    np.testing.assert_allclose(answers(artifact.load(artifact.dump(model)), new).outputs, mean)
    assert [member.version for member in model.card.ensemble.members] == [1, 1]


def test_a_version_keeps_its_threshold(versions):
    new = mixed_frame(200, seed=1)
    model = model_of(new, {"kind": "voting", "members": [version("line")]}, versions=versions)
    np.testing.assert_array_equal(answers(model, new).labels, answers(versions["line"], new).labels)


def test_rows_that_a_version_was_fitted_on_neither_weigh_nor_score_it(old, versions):
    both = pl.concat([old, mixed_frame(200, seed=1, noise=1.5)])
    blend = {"kind": "blending", "members": [*map(version, versions)]}
    trained = trained_on(both, blend, versions=versions)
    deep, line = trained.model.card.members
    assert trained.out_of_fold.positions.tolist() == list(range(300, 500))
    assert deep.metrics["accuracy"] < 0.8
    assert deep.weight < line.weight
    with pytest.raises(TuttiError, match="fitted on 300 of these 300 rows"):
        plan_of(old, versions, ensemble=blend)


def test_a_version_inside_a_version_still_knows_its_rows(old, versions):
    inner = {"kind": "voting", "members": [version("deep")]}
    wrapper = model_of(mixed_frame(100, seed=2), inner, versions=versions)
    outer = {"kind": "voting", "members": [version("wrapper")]}
    model = model_of(old, outer, versions={"wrapper": wrapper})
    assert model.card.metrics == {}
    assert "No row could be held out, so this version has no scores." in model.card.notes


def test_a_version_must_do_the_same_task(versions):
    with pytest.raises(TuttiError, match="same task and classes"):
        plan_of(
            mixed_frame(50, 3), versions, ensemble={"kind": "voting", "members": [version("deep")]}
        )
