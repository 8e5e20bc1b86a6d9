"""Resize the boosters of a spec that was written for a tree for each class."""

from collections.abc import Callable

from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Spec, map_children


def with_leaves(spec: Spec, resize: Callable[[int], int | None]) -> Spec:
    """Return `spec` with `resize` applied to each `max_leaf_nodes` that a booster in it sets."""
    if isinstance(spec, GradientBoosting) and spec.max_leaf_nodes is not None:
        return spec.model_copy(update={"max_leaf_nodes": resize(spec.max_leaf_nodes)})
    return map_children(spec, lambda child: with_leaves(child, resize))
