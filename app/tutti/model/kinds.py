"""Every kind of node, found by importing the package's modules."""

import importlib
import pkgutil
from functools import cache

import tutti.model
from tutti.model.node import Node


@cache
def node_kinds() -> dict[str, type[Node]]:
    for module in pkgutil.walk_packages(tutti.model.__path__, "tutti.model."):
        importlib.import_module(module.name)
    return Node.kinds


def compile_kernels() -> None:
    """Compile every serving kernel, or load it from the cache, so that no request waits for one."""
    for kind in node_kinds().values():
        for node, x in kind.examples():
            node.decide(x)
            if node.ensemble is not None:
                node.ensemble.predict_members(x)
