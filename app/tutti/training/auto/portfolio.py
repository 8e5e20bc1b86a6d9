"""The members that `auto` tries, in order of what they usually add for their time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Spec
from tutti.spec.learners import Linear, Mlp
from tutti.spec.trees import ExtraTrees
from tutti.training.auto.shape import Shape


@dataclass(frozen=True)
class Entry:
    spec: Spec
    seconds: float


def portfolio(shape: Shape, seconds: float, latency_us: float) -> Iterator[Entry]:
    yield Entry(
        GradientBoosting(name="boosting", n_estimators=5000), shape.rows * shape.row_seconds
    )
    yield Entry(Linear(name="splines", splines=True), 0.01)
    yield Entry(ExtraTrees(name="extra_trees", n_estimators=40), 0.01)
    yield Entry(Mlp(name="mlp"), float(np.sqrt(shape.rows)) * 0.01)
