"""Resolve a request against a dataset, for submission and the worker alike.

Whatever can be known to fail is refused here, so that it is a 422 now and not a failed job later.
"""

from tutti.planning.external_members import VersionLoader
from tutti.planning.plan import Plan, columns_to_plan, plan_job, plan_training

__all__ = ["Plan", "VersionLoader", "columns_to_plan", "plan_job", "plan_training"]
