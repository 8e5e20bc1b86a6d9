"""Gradient boosting: LightGBM grows the trees, and they are compiled to our arrays."""

from tutti.training.gradient_boosting.booster import Booster
from tutti.training.gradient_boosting.fitting import fit_gradient_boosting

__all__ = ["Booster", "fit_gradient_boosting"]
