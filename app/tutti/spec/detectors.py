"""Specs of anomaly detectors."""

from typing import Annotated, Literal

from pydantic import Field

from tutti.spec.base import Count, Share
from tutti.spec.kind import ANOMALY, BaseSpec, Estimators, Traits


class IsolationForest(BaseSpec):
    """Random trees, in which anomalies are the rows that few splits isolate."""

    traits = Traits(
        role="learner",
        tasks=ANOMALY,
        weighting="approximate",
        predict_cost="low",
        truncatable=False,
        keeps=frozenset(),
    )

    kind: Literal["isolation_forest"] = "isolation_forest"
    n_estimators: Estimators = 100
    max_samples: Literal["auto"] | Count | Share = "auto"
    max_features: Count | Share | None = None
    contamination: Literal["auto"] | Annotated[float, Field(gt=0, le=0.5)] = "auto"
