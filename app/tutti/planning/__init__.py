"""Planning: decide everything that a request leaves open, given its dataset.

Submission and the worker both plan. Whatever can be known to fail is refused here, so that it is a
422 now and not a failed job later.
"""

from tutti.planning.external_members import VersionLoader
from tutti.planning.plan import Plan, columns_to_plan, plan_job, plan_training

__all__ = ["Plan", "VersionLoader", "columns_to_plan", "plan_job", "plan_training"]
