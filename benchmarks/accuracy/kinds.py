"""Compare each kind's test error with scikit-learn's at the same settings."""

from typing import Any

import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn import ensemble, linear_model, tree
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.support.harness import print_table
from benchmarks.support.real_data import (
    SPECS,
    RealSet,
    data_arguments,
    print_ratios,
    real_sets,
    run,
    warm_service,
)
from tests.support.service import Service

RARE_SHARE = 0.05


def peers(classifies: bool) -> dict[str, Any]:
    """Return scikit-learn's estimator for each kind that it has."""

    def make(module: Any, name: str, **settings: Any) -> Any:
        return getattr(module, name + ("Classifier" if classifies else "Regressor"))(**settings)

    seeded, parallel = {"random_state": 0}, {"random_state": 0, "n_jobs": -1}
    plain = linear_model.LogisticRegression(max_iter=200) if classifies else linear_model.Ridge()
    boosting = make(ensemble, "HistGradientBoosting", early_stopping=False, **seeded)
    members = [
        ("forest", make(ensemble, "RandomForest", n_estimators=30, **parallel)),
        ("boosting", boosting),
        ("linear", plain),
    ]
    return {
        "tree": make(tree, "DecisionTree", **seeded),
        "linear": plain,
        "bagging": make(ensemble, "Bagging", **seeded),
        "random_forest": make(ensemble, "RandomForest", **parallel),
        "extra_trees": make(ensemble, "ExtraTrees", **parallel),
        "adaboost": make(ensemble, "AdaBoost", **seeded),
        "gradient_boosting": boosting,
        "voting": make(
            ensemble, "Voting", estimators=members, **({"voting": "soft"} if classifies else {})
        ),
        "stacking": make(ensemble, "Stacking", estimators=members),
    }


def prepared(data: RealSet) -> tuple[Any, Any, Any]:
    """Return training features, target and test features: imputed, scaled and one-hot encoded."""
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", max_categories=64, sparse_output=False)
    steps = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=levels
    )
    train, test = (part.drop(data.target).to_pandas() for part in (data.train, data.test))
    return steps.fit_transform(train), data.train[data.target].to_numpy(), steps.transform(test)


def peer_errors(data: RealSet) -> dict[str, float]:
    """Return scikit-learn's test error by kind. It has no blending, so stacking stands in."""
    x, y, test = prepared(data)
    classifies, errors = data.task != "regression", {}
    for kind, peer in peers(classifies).items():
        peer.fit(x, y)
        errors[kind] = data.error(peer.predict_proba(test) if classifies else peer.predict(test))
    return errors | {"blending": errors["stacking"]}


def balanced_forest(service: Service, data: RealSet) -> list[str]:
    """Return a table row that compares a balanced forest with imbalanced-learn's."""
    x, y, test = prepared(data)
    peer = BalancedRandomForestClassifier(random_state=0, n_jobs=-1).fit(x, y)
    done = run(service, data, {"kind": "random_forest", "balance": True})
    truth = data.test[data.target].to_numpy()
    shares = [np.mean(y == label) for label in data.classes]
    rare = int(np.argmin(shares))
    ours, theirs = (
        balanced_accuracy_score(truth, each)
        for each in (done.answer["predictions"], peer.predict(test))
    )
    return [
        data.name,
        f"{ours:.3f}",
        f"{theirs:.3f}",
        f"{done.outputs[:, rare].mean():.4f}",
        f"{shares[rare]:.4f}",
    ]


def main() -> None:
    ratios, balanced = {}, []
    with warm_service() as service:
        for data in real_sets(data_arguments(__doc__).parse_args()):
            theirs = peer_errors(data)
            ratios[data.name] = [
                data.error(run(service, data, spec, validation={"method": "none"}).outputs)
                / theirs[kind]
                for kind, spec in SPECS.items()
            ]
            rarest = data.train[data.target].unique_counts().to_numpy().min() / len(data.train)
            if data.task == "binary" and rarest < RARE_SHARE:
                balanced.append(balanced_forest(service, data))
    print_ratios(["Test error / scikit-learn's", *SPECS], ratios)
    print()
    scores = ["Balanced accuracy", "imbalanced-learn's", "Mean probability", "True share"]
    print_table(["Balanced forest", *scores], balanced)


if __name__ == "__main__":
    main()
