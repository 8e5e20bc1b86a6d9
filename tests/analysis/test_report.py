import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import calibration, metrics

from tests.support.problems import mixed_frame, trained_on
from tutti.analysis.report.build import build_report
from tutti.metrics.row_losses import GroundTruth

FOREST = {"kind": "random_forest", "n_estimators": 30}
LINEAR, STUMP = {"kind": "linear"}, {"kind": "tree", "max_depth": 1}
TEAM = {"members": [FOREST, LINEAR]}
ENSEMBLES = {
    "forest": FOREST,
    "extra_trees": {"kind": "extra_trees", "n_estimators": 10},
    "bagging": {"kind": "bagging", "base": LINEAR, "n_estimators": 3},
    "adaboost": {"kind": "adaboost", "n_estimators": 10},
    "voting": {"kind": "voting", **TEAM},
    "blending": {"kind": "blending", "calibrate": True, **TEAM},
    "stacking": {"kind": "stacking", "passthrough": True, **TEAM},
}


def report_of(frame, ensemble, **fields):
    report = build_report(trained_on(frame, ensemble, **fields))
    json.dumps(report.model_dump(), allow_nan=False)
    return report


def says(report, words):
    return any(words in finding for finding in report.findings)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("name", ENSEMBLES)
def test_every_ensemble_gets_every_part(name, classes):
    report = report_of(mixed_frame(200, classes), ENSEMBLES[name])
    assert report.gain.over_constant > 0.2
    assert report.gain.over_best_member is not None
    assert all(member.contribution is not None for member in report.members)
    assert len(report.diversity.error_correlation) == len(report.members) > 1
    assert report.growth or name == "stacking"
    assert report.importances[0].column == "a"
    assert bool(report.curves and report.confusion and report.reliability) == bool(classes)
    assert bool(report.residuals) != bool(classes)
    assert report.findings


def test_a_single_learner_has_no_members_and_boosting_has_only_rounds():
    alone = report_of(mixed_frame(), LINEAR)
    assert (alone.members, alone.growth, alone.diversity) == ([], [], None)
    boosted = report_of(mixed_frame(), {"kind": "gradient_boosting", "n_estimators": 30})
    training = [stage.training["brier"] for stage in boosted.growth]
    assert training == sorted(training, reverse=True)
    assert boosted.growth[-1].members == 30


def test_a_forests_error_falls_as_trees_are_added_and_stays_above_its_training_error():
    report = report_of(mixed_frame(1_000, 0), FOREST)
    first, last = report.growth[0], report.growth[-1]
    assert (first.members, last.members) == (1, 30)
    assert last.training["rmse"] < last.held_out["rmse"] < first.held_out["rmse"]
    assert last.held_out["rmse"] == pytest.approx(report.gain.ensemble["rmse"], rel=0.25)
    assert report.diversity.independent_error < report.diversity.vote_error
    assert says(report, "Combining pays")


@pytest.mark.parametrize("seed", range(5))
def test_the_luckiest_tree_is_not_said_to_beat_its_forest(seed):
    report = report_of(mixed_frame(seed=seed, noise=1.5), {"kind": "random_forest"})
    assert report.gain.over_best_member > 0
    assert says(report, "below that of its average member")


def test_curves_agree_with_scikit_learn():
    trained = trained_on(mixed_frame(400, noise=1), LINEAR)
    report, positive = build_report(trained), trained.model.positive
    y, (outputs, labels) = trained.data.labels, trained.out_of_fold.predictions
    truth, chance = y == positive, outputs[:, positive]
    assert report.confusion.counts == metrics.confusion_matrix(y, labels).tolist()
    assert report.gain.ensemble["brier"] == pytest.approx(metrics.brier_score_loss(truth, chance))
    assert report.gain.constant["brier"] == pytest.approx(truth.var())
    [curve] = report.curves
    area = metrics.auc([0, *curve.false_positive_rate], [0, *curve.recall])
    assert area == pytest.approx(metrics.roc_auc_score(truth, chance), abs=0.005)
    assert curve.precision[20] == pytest.approx(
        metrics.precision_score(truth, chance >= curve.threshold[20])
    )
    observed, predicted = calibration.calibration_curve(truth, chance, n_bins=10)
    assert report.reliability.observed == pytest.approx(observed)
    assert report.reliability.predicted == pytest.approx(predicted)


def test_each_of_many_classes_has_its_curves():
    frame = mixed_frame(520).with_columns(y=pl.format("c{}", pl.col("a").rank("ordinal") // 21))
    trained = trained_on(frame, LINEAR)
    report, classes = build_report(trained), trained.model.card.classes
    assert len(classes) == 25
    assert report.confusion.classes == classes
    assert sorted(curve.label for curve in report.curves) == sorted(classes)
    assert sorted(report.partial_dependence[0].classes) == sorted(classes)
    for curve in report.curves:
        at = classes.index(curve.label)
        chance = trained.out_of_fold.predictions.outputs[:, at]
        area = metrics.auc([0, *curve.false_positive_rate], [0, *curve.recall])
        expected = metrics.roc_auc_score(trained.data.labels == at, chance)
        assert area == pytest.approx(expected, abs=0.005)


def test_diversity_and_contributions_match_the_members_held_out_predictions():
    trained = trained_on(mixed_frame(classes=0), {"kind": "voting", "members": [LINEAR, STUMP]})
    report = build_report(trained)
    line, stump = (each.outputs[:, 0] - trained.data.y for each in trained.out_of_fold.members)

    def rms(errors):
        return np.sqrt(np.mean(errors**2))

    assert report.diversity.mean_error_correlation == pytest.approx(np.corrcoef(line, stump)[0, 1])
    assert report.diversity.mean_disagreement == pytest.approx(rms(line - stump))
    assert report.members[1].contribution == pytest.approx(rms(line) - rms((line + stump) / 2))
    held_out = [stage.held_out["rmse"] for stage in report.growth]
    assert held_out == pytest.approx([rms(line), rms((line + stump) / 2)])
    assert says(report, "worse than that of its best member, 'linear'")


def test_twins_are_found_to_make_the_same_mistakes():
    report = report_of(mixed_frame(noise=1), {"kind": "voting", "members": [LINEAR] * 3})
    rate = report.members[0].scores["error_rate"]
    assert report.diversity.vote_error == pytest.approx(rate)
    assert report.diversity.independent_error == pytest.approx(3 * rate**2 - 2 * rate**3)
    assert says(report, "same mistakes")


@pytest.mark.parametrize("classes", [0, 2])
def test_a_leak_is_pointed_out_and_an_honest_table_is_not_accused(classes):
    frame = mixed_frame(classes=classes)
    leaky = frame.with_columns(after=pl.col("y").rank("dense") * 0.5)
    assert says(report_of(leaky, FOREST), "'after' predicts the target almost alone")
    assert not says(report_of(frame, FOREST), "leak")


def test_noise_is_called_no_better_than_a_constant():
    frame = mixed_frame().with_columns(pl.col("y").shuffle(seed=0))
    assert says(report_of(frame, FOREST), "no better than a constant guess")


def test_a_quantile_is_judged_by_its_pinball_loss_against_the_best_constant():
    spec = {"kind": "gradient_boosting", "loss": "quantile", "quantile": 0.95, "n_estimators": 60}
    trained = trained_on(mixed_frame(400, 0, noise=1), spec, validation={"folds": 3})
    report, y = build_report(trained), trained.data.y
    assert report.gain.ensemble["rmse"] > y.std()
    assert report.gain.ensemble["pinball"] == pytest.approx(trained.model.card.metrics["pinball"])
    best = min(metrics.mean_pinball_loss(y, np.full(400, each), alpha=0.95) for each in y[y > 2])
    assert report.gain.constant["pinball"] == pytest.approx(best)
    assert says(report, "The model's pinball loss is")


@pytest.mark.parametrize(("name", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_members_are_compared_by_the_deviance_that_the_job_names(name, power):
    frame = mixed_frame(200, 0).with_columns((pl.col("y") / 2).exp())
    metric, spec = f"{name}_deviance", {"kind": "voting", "members": [FOREST, STUMP]}
    trained = trained_on(frame, spec, metric=metric, validation={"folds": 2})
    report, held_out = build_report(trained), trained.out_of_fold
    together, *alone = (
        metrics.mean_tweedie_deviance(trained.data.y, each.outputs[:, 0], power=power)
        for each in (held_out.predictions, *held_out.members)
    )
    assert [member.scores[report.measure] for member in report.members] == pytest.approx(alone)
    assert report.gain.over_best_member == pytest.approx(1 - together / min(alone))
    assert report.members[1].contribution == pytest.approx(alone[0] - together)


def test_abstentions_are_counted():
    split = {"kind": "voting", "members": [LINEAR, STUMP], "combine": "majority"}
    report = report_of(mixed_frame(classes=3), split)
    assert sum(report.confusion.abstained) + np.sum(report.confusion.counts) == 300
    assert says(report, "No class won a majority")


def test_without_held_out_rows_the_report_says_so():
    report = report_of(mixed_frame(), FOREST, validation={"method": "none"})
    assert report.gain is None
    assert says(report, "No rows were held out")


def test_a_detector_reports_its_scores():
    report = report_of(mixed_frame().drop("y"), {"kind": "isolation_forest"}, target=None)
    assert sum(report.anomaly_scores.counts) == 300
    assert {entry.column for entry in report.importances} == {"a", "b", "idle", "colour"}


def test_many_classes_and_many_columns_stay_small():
    x = np.random.default_rng(0).normal(size=(900, 300))
    frame = pl.DataFrame(x).with_columns(y=pl.format("c{}", pl.nth(7).rank("ordinal") // 3))
    report = report_of(frame, {"kind": "random_forest", "n_estimators": 10, "max_depth": 4})
    assert len(report.confusion.classes) == len(report.curves) == 50
    assert "column_7" in [entry.column for entry in report.importances]
    assert any("Of 300 columns" in note for note in report.notes)
    assert len(report.model_dump_json()) < 50_000


@pytest.mark.parametrize("name", ["forest", "stacking"])
@pytest.mark.parametrize("y", [[0.5, 1.5, 4.5], [1e90, -1e90, 3.5, 0.5], ["a", "a", "b", "c"]])
def test_tiny_and_extreme_tables_give_strict_json(name, y):
    frame = pl.DataFrame({"x": [0.5, 1.5, 2.5, 0.25][: len(y)], "y": y})
    task = "classification" if isinstance(y[0], str) else "regression"
    assert report_of(frame, ENSEMBLES[name], task=task).findings


def test_the_same_job_gives_the_same_report():
    assert report_of(mixed_frame(), FOREST) == report_of(mixed_frame(), FOREST, threads=2)


def test_a_draw_keeps_a_rare_class_and_weighs_it_back():
    y = (np.arange(100_000) < 100).astype(float)
    drawn = GroundTruth.of(y, np.ones(len(y)), 2).draw(200, np.random.default_rng(0))
    assert drawn.y.sum() > 50
    assert drawn.mean(drawn.y) == pytest.approx(0.001, rel=0.3)


def test_a_product_of_members_is_reported_as_a_product():
    spec = {"kind": "blending", "pooling": "product", "members": [FOREST, LINEAR, STUMP]}
    trained = trained_on(mixed_frame(300), spec)
    root, x = trained.model.root, trained.data.full_x
    together = root.combine(root.predict_members(x), root.weights, None)
    np.testing.assert_allclose(together.outputs, root.predict(x))


def test_a_lone_member_of_a_product_has_its_own_score_in_every_part():
    spec = {"kind": "blending", "pooling": "product", "members": [FOREST, LINEAR]}
    trained = trained_on(mixed_frame(300, classes=4), spec)
    assert abs(trained.model.root.weights.sum() - 1) > 0.05
    report = build_report(trained)
    forest, linear = report.members
    assert report.growth[0].held_out == pytest.approx(forest.scores)
    together = report.growth[-1].held_out["brier"]
    assert together + linear.contribution == pytest.approx(forest.scores["brier"])


def test_a_vote_that_is_short_of_time_is_compared_with_its_best_member_on_the_same_rows():
    trained = trained_on(mixed_frame(1_000, 0), {"kind": "voting", "members": [LINEAR, STUMP]})
    late = replace(trained.out_of_fold, members=(), short_of_time=True)
    report = build_report(replace(trained, out_of_fold=late))
    best = min(member.scores["rmse"] for member in report.members)
    assert report.gain.over_best_member == pytest.approx(1 - report.gain.ensemble["rmse"] / best)
    assert report.growth[-1].held_out == pytest.approx(report.gain.ensemble)
    assert says(report, "Combining does not pay")


def test_a_class_that_is_never_found_is_the_first_finding_until_costs_are_set():
    frame = mixed_frame(1_000, 0, noise=5).with_columns(y=pl.col("y") > 9)
    first = report_of(frame, LINEAR).findings[0]
    assert "recall is 0." in first
    assert "'costs'" in first
    assert not says(report_of(frame, LINEAR, costs={"false_negative": 20}), "recall")
