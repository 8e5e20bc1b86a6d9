"""Resolve a request against a dataset, for submission and the worker alike.

Whatever can be known to fail is refused here, so that it is a 422 now and not a failed job later.
"""

from tutti.plan.borrowing import Versions
from tutti.plan.plan import Plan, decisive_columns, resolve, resolve_training

__all__ = ["Plan", "Versions", "decisive_columns", "resolve", "resolve_training"]
