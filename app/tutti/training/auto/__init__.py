"""`auto`: fit a portfolio on shared folds, and blend or stack the members that help."""

from tutti.training.auto.search import fit_auto

__all__ = ["fit_auto"]
