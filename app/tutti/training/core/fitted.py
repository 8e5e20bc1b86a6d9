"""What a fit returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from tutti.arrays import Matrix
from tutti.errors import Code, TuttiError
from tutti.model.node import Node
from tutti.model.quantiles import Quantiles
from tutti.spec.ensembles import Spec
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.out_of_fold import Bags, OutOfFold


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fit's result: the node, the resolved spec, notes, and any out-of-fold predictions."""

    node: Node
    spec: Spec
    """Resolved: with the same data and seed, and no deadline, it gives this node again."""
    truncated: bool = False
    """Whether the deadline cut the fit short."""
    notes: tuple[str, ...] = ()
    bags: Bags | None = None
    """Which rows each member of a plain bootstrap drew."""
    out_of_fold: OutOfFold | None = None
    """Set by validation, or by the method itself under `context.wants_out_of_fold`."""
    best_rounds: tuple[int, ...] = ()
    """Under early stopping, each round that was the best so far."""
    quantiles: Quantiles | None = None
    """In a job with `quantiles`, where `node` is the median."""

    def node_capped_at(self, n_estimators: int) -> Node:
        """Return the node that a fit allowed only this many members or rounds would have kept."""
        kept = max((at for at in self.best_rounds if at <= n_estimators), default=n_estimators)
        return self.node.truncate(min(kept, self.node.size))


S = TypeVar("S", bound=Spec)
Fitter = Callable[[S, TrainingSet, FitContext], Fitted]
"""The function that fits one kind of spec."""


def check_parity(kind: str, compiled: Matrix, original: Matrix, tolerance: float = 1e-9) -> None:
    """Raise unless a node's predictions match those of the library model that it came from."""
    scale = max(1.0, float(np.abs(original).max(initial=0)))
    if not np.allclose(compiled, original, rtol=0, atol=tolerance * scale):
        raise TuttiError(
            Code.TRAINING_FAILED,
            f"The compiled {kind} disagrees with the library that fitted it, so it is not "
            "published. Check that the installed versions are supported.",
        )
