"""The function that fits each kind of spec. A new kind adds one line to `FITTERS`."""

from typing import Any

from tutti.spec import boosting, detectors, ensembles, external, learners, trees
from tutti.spec.kind import BaseSpec
from tutti.training.auto import fit_auto
from tutti.training.boosting import fit_gradient_boosting
from tutti.training.core.fitted import Fitter, S
from tutti.training.ensembles.adaboost import fit_adaboost
from tutti.training.ensembles.bagging import fit_bagging, fit_forest
from tutti.training.ensembles.blending import fit_blending
from tutti.training.ensembles.external import fit_external
from tutti.training.ensembles.stacking import fit_stacking
from tutti.training.ensembles.temporal import fit_detrended, fit_recency_weighted
from tutti.training.ensembles.voting import fit_voting
from tutti.training.learners.isolation_forest import fit_isolation_forest
from tutti.training.learners.knn import fit_knn
from tutti.training.learners.linear import fit_linear
from tutti.training.learners.mlp import fit_mlp
from tutti.training.learners.naive_bayes import fit_naive_bayes
from tutti.training.learners.svm import fit_svm
from tutti.training.learners.tree import fit_tree


def _entry(spec_class: type[S], fitter: Fitter[S]) -> tuple[type[BaseSpec], Fitter[Any]]:
    """Pair the two, so that mypy checks that the class is in `Spec` and the function takes it."""
    return spec_class, fitter


FITTERS = dict(
    [
        _entry(trees.Tree, fit_tree),
        _entry(learners.Linear, fit_linear),
        _entry(learners.Svm, fit_svm),
        _entry(learners.NaiveBayes, fit_naive_bayes),
        _entry(learners.Knn, fit_knn),
        _entry(learners.Mlp, fit_mlp),
        _entry(detectors.IsolationForest, fit_isolation_forest),
        _entry(ensembles.Bagging, fit_bagging),
        _entry(trees.RandomForest, fit_forest),
        _entry(trees.ExtraTrees, fit_forest),
        _entry(ensembles.AdaBoost, fit_adaboost),
        _entry(boosting.GradientBoosting, fit_gradient_boosting),
        _entry(ensembles.Detrended, fit_detrended),
        _entry(ensembles.RecencyWeighted, fit_recency_weighted),
        _entry(ensembles.Voting, fit_voting),
        _entry(ensembles.Blending, fit_blending),
        _entry(ensembles.Stacking, fit_stacking),
        _entry(external.ColumnMember, fit_external),
        _entry(external.VersionMember, fit_external),
        _entry(ensembles.Auto, fit_auto),
    ]
)
