"""What a version stores so that its intervals and label sets follow the row."""

from dataclasses import dataclass, field

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.node import Node, require
from tutti.model.sign import Sign
from tutti.model.structural import Constant


@dataclass(frozen=True, eq=False)
class ErrorGroups:
    """Held-out errors by group, for Mondrian conformal prediction (Vovk and others, 2003).

    In classification a group is a true class, and an error is 1 - its probability. In regression a
    group is a bin of predictions, and an error is the signed residual over the row's spread.
    """

    errors: tuple[Vector, ...]
    """Sorted, for each group."""
    edges: Vector = field(default_factory=lambda: np.zeros(0))
    """The predictions at which one bin ends and the next begins."""
    root_spread: Node = field(default_factory=lambda: Constant(np.ones(1)))
    """Predicts the square root of a residual's size, from the features and then the prediction."""
    sign: Sign = 0
    """The sign that the target keeps, and so its bounds too."""

    def bin_of(self, outputs: Matrix) -> Indices:
        """Return the group of each predicted value."""
        return np.searchsorted(self.edges, outputs[:, 0])

    def spread_of(self, x: Matrix, outputs: Matrix) -> Matrix:
        """Return the typical size of each row's residual, of shape (rows, 1)."""
        return np.square(self.root_spread.predict(np.hstack([x, outputs])))

    def validate(self, width: int, classes: int) -> None:
        """Check that the groups suit a model with so many features and classes (0: regression)."""
        require(len(self.errors) == (classes or len(self.edges) + 1), "each group has its errors")
        require(all(np.isfinite(each).all() for each in self.errors), "grouped errors are finite")
        require(self.root_spread.validate(width + 1) == 1, "a row has one spread")
