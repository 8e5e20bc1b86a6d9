"""Each kind as a spec, and as the scikit-learn model of the same size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tutti.arrays import Indices


@dataclass(frozen=True)
class Pairing:
    """A spec and the equivalent scikit-learn estimator."""

    kind: str
    spec: dict[str, Any]
    estimator: Any
    scaled: bool = False
    """Whether the estimator needs standardised numbers and one-hot categories. Trees take codes."""

    @property
    def is_anomaly_model(self) -> bool:
        return self.kind == "isolation_forest"

    def fit(self, frame: pd.DataFrame, y: Indices) -> Callable[[pd.DataFrame], Any]:
        """Fit the estimator with the least preprocessing needed, and return its predictor."""
        numbers = list(frame.select_dtypes("number"))
        categories = list(frame.select_dtypes(exclude="number"))
        scale = [StandardScaler()] if self.scaled else []
        if not categories:
            model = make_pipeline(*scale, self.estimator).fit(frame.to_numpy(), y)
            answer = model.score_samples if self.is_anomaly_model else model.predict_proba
            return lambda rows: answer(rows.to_numpy())
        levels = (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False)
            if self.scaled
            else OrdinalEncoder(encoded_missing_value=-1)
        )
        prepare = make_column_transformer(
            (make_pipeline(SimpleImputer(), *scale), numbers), (levels, categories)
        )
        model = make_pipeline(prepare, self.estimator).fit(frame, y)
        return model.score_samples if self.is_anomaly_model else model.predict_proba


def pairings(*, wide: bool) -> list[Pairing]:
    """Return a pairing for each kind. Wide tables get smaller models, to keep fitting short."""
    trees, rounds = (20, 3) if wide else (100, 20)
    members = [{"kind": "random_forest", "n_estimators": 10}, {"kind": "linear", "max_iter": 20}]

    def pair(kind: str, estimator: Any, scaled: bool = False, **fields: Any) -> Pairing:
        name = f"{kind} ({fields['kernel']})" if "kernel" in fields else kind
        return Pairing(name, {"kind": kind, **fields}, estimator, scaled)

    def calibrated(estimator: Any) -> Any:
        return CalibratedClassifierCV(estimator, cv=2, ensemble=False)

    def originals() -> list[tuple[str, Any]]:
        linear = make_pipeline(StandardScaler(), LogisticRegression(max_iter=20))
        return [("forest", ensemble.RandomForestClassifier(10)), ("linear", linear)]

    boosted = ensemble.HistGradientBoostingClassifier(max_iter=rounds, max_bins=31)
    return [
        pair("tree", DecisionTreeClassifier()),
        pair("linear", LogisticRegression(max_iter=20), True, max_iter=20),
        pair("svm", calibrated(SVC()), True, kernel="rbf"),
        pair("svm", calibrated(LinearSVC(max_iter=3)), True, kernel="linear"),
        pair("naive_bayes", GaussianNB(), True),
        pair("knn", KNeighborsClassifier(), True),
        pair("mlp", MLPClassifier((128, 128), max_iter=1), True, max_iter=1, splines=False),
        pair("bagging", ensemble.BaggingClassifier(n_estimators=rounds), n_estimators=rounds),
        pair("random_forest", ensemble.RandomForestClassifier(trees), n_estimators=trees),
        pair("extra_trees", ensemble.ExtraTreesClassifier(trees), n_estimators=trees),
        pair("adaboost", ensemble.AdaBoostClassifier(n_estimators=rounds), n_estimators=rounds),
        pair("gradient_boosting", boosted, n_estimators=rounds, max_bins=31),
        pair("isolation_forest", ensemble.IsolationForest(n_estimators=trees), n_estimators=trees),
        pair("voting", ensemble.VotingClassifier(originals(), voting="soft"), members=members),
        pair("blending", ensemble.VotingClassifier(originals(), voting="soft"), members=members),
        pair("stacking", ensemble.StackingClassifier(originals(), cv=2), members=members, folds=2),
    ]
