"""Ensemble learning as a REST service.

`Client` talks to a running service, and `load` opens an exported model with no service at all.
Both are imported on first use, so that neither pays for the other's libraries.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tutti.errors import NEEDS_SERVICE, TuttiError

if TYPE_CHECKING:
    from tutti.client.client import Client
    from tutti.client.errors import ApiError, JobError, UnreachableError
    from tutti.inference.portable import load

__version__ = "0.2.0"
__all__ = ["ApiError", "Client", "JobError", "TuttiError", "UnreachableError", "load"]

_HOMES = {
    "ApiError": "tutti.client.errors",
    "Client": "tutti.client.client",
    "JobError": "tutti.client.errors",
    "UnreachableError": "tutti.client.errors",
    "load": "tutti.inference.portable",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tutti' has no attribute {name!r}")
    if name == "load" and find_spec("tutti.inference") is None:
        raise ImportError(f"tutti.load runs a model in this process. {NEEDS_SERVICE}")
    return getattr(import_module(_HOMES[name]), name)
