"""What is kept, and what is said, when time runs out. No test here waits for a clock."""

import numpy as np

from tests.support.problems import mixed_frame, plan_of, trained_on
from tutti.analysis.report.build import build_report
from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Blending
from tutti.spec.learners import Knn, Linear
from tutti.training.core.context import FitContext
from tutti.training.fit import fit
from tutti.training.parallel import FIRST_SLICE_ROWS
from tutti.training.prepare import prepare_data


def sample_of(frame):
    return prepare_data(*plan_of(frame))[1]


def test_scoring_stops_at_the_limit_on_a_fair_draw_of_rows_and_says_so():
    trained = trained_on(mixed_frame(5000).sort("y"), {"kind": "knn"}, time_limit=1e-6)
    card = trained.model.card
    assert len(trained.out_of_fold.positions) == FIRST_SLICE_ROWS
    assert card.truncated
    assert any("256 of 5,000 held-out rows, in 1 of 5 folds" in note for note in card.notes)
    assert card.metrics["roc_auc"] > 0.9
    assert build_report(trained).held_out_rows == FIRST_SLICE_ROWS


def test_bagged_neighbours_are_scored_in_a_way_that_the_limit_can_stop():
    spec = {"kind": "bagging", "base": {"kind": "knn"}}
    trained = trained_on(mixed_frame(5000), spec, time_limit=1e-6)
    assert len(trained.out_of_fold.positions) == FIRST_SLICE_ROWS


def test_a_member_that_cannot_predict_in_time_gives_way_to_the_last_one():
    sample = sample_of(mixed_frame(5000))
    fitted = fit(Blending(members=[Knn(), Linear()]), sample, FitContext(deadline=0.0))
    assert [member.kind for member in fitted.spec.members] == ["linear"]
    assert fitted.truncated


def test_boosting_that_stops_early_can_be_cut_to_what_fewer_rounds_give():
    sample = sample_of(mixed_frame(400, noise=2))
    spec = GradientBoosting(n_estimators=60, learning_rate=0.02, subsample=0.3, early_stopping=True)
    longer = fit(spec, sample, FitContext())
    cap = min(set(range(1, longer.best_rounds[-1])) - set(longer.best_rounds))
    shorter = fit(spec.model_copy(update={"n_estimators": cap}), sample, FitContext())
    x = sample.full_x
    np.testing.assert_array_equal(longer.node_capped_at(cap).predict(x), shorter.node.predict(x))
