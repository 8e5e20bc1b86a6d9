"""The function that fits each kind of spec. A new kind adds one line to `FITTERS`."""

from collections.abc import Callable
from typing import Any, TypeVar

from tutti.spec import boosting, detectors, ensembles, learners, trees
from tutti.spec.ensembles import Spec
from tutti.spec.kind import Kind
from tutti.training.adaboost import fit_adaboost
from tutti.training.auto import fit_auto
from tutti.training.bagging import fit_bagging
from tutti.training.blending import fit_blending
from tutti.training.borrowing import fit_borrowing
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.forest import fit_forest
from tutti.training.gradient_boosting import fit_gradient_boosting
from tutti.training.isolation_forest import fit_isolation_forest
from tutti.training.knn import fit_knn
from tutti.training.linear import fit_linear
from tutti.training.mlp import fit_mlp
from tutti.training.naive_bayes import fit_naive_bayes
from tutti.training.stacking import fit_stacking
from tutti.training.svm import fit_svm
from tutti.training.tree import fit_tree
from tutti.training.voting import fit_voting

S = TypeVar("S", bound=Spec)
Fitter = Callable[[S, TrainingSet, FitContext], Fitted]


def _entry(spec_class: type[S], fitter: Fitter[S]) -> tuple[type[Kind], Fitter[Any]]:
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
        _entry(ensembles.Voting, fit_voting),
        _entry(ensembles.Blending, fit_blending),
        _entry(ensembles.Stacking, fit_stacking),
        _entry(ensembles.ColumnMember, fit_borrowing),
        _entry(ensembles.VersionMember, fit_borrowing),
        _entry(ensembles.Auto, fit_auto),
    ]
)
