"""Exported models, run in this process with no service and no fitting library."""

from tutti.portable.model import PortableModel, load

__all__ = ["PortableModel", "load"]
