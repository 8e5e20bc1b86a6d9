"""Decision trees: their stored form, and the nodes and kernels that run them."""

from tutti.model.trees.predictor import leaf_indices

__all__ = ["leaf_indices"]
