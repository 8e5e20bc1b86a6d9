"""Features that are learned from the target: text scores, target statistics and combinations.

Each fit derives them from its own rows alone, so a held-out row's target reaches no feature. The
fit's rows are cross-fitted in turn: a learner sees, for each, a value from the other rows, as it
will when it predicts.
"""

from tutti.training.features.derive import Derived, compile_features, derive, underived

__all__ = ["Derived", "compile_features", "derive", "underived"]
