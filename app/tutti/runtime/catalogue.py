"""Every kind of node, found by importing the package's modules."""

import importlib
import pkgutil
from functools import cache

import tutti.runtime
from tutti.runtime.node import Node


@cache
def node_kinds() -> dict[str, type[Node]]:
    for module in pkgutil.walk_packages(tutti.runtime.__path__, "tutti.runtime."):
        importlib.import_module(module.name)
    return Node.kinds


def warm() -> None:
    """Compile every serving kernel, or load it from the cache, so that no request waits for one."""
    for kind in node_kinds().values():
        for node, x in kind.examples():
            node.decide(x)
            if node.panel is not None:
                node.panel.poll(x)
