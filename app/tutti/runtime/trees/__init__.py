"""Decision trees: their stored form, and the nodes and kernels that run them."""

from tutti.runtime.trees.runner import leaves

__all__ = ["leaves"]
