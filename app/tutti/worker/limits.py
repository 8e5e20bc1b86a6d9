"""The memory and the time past which a job is stopped by force."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from tutti import cgroups
from tutti.errors import Code, TuttiError
from tutti.processes.child import available_memory
from tutti.services.queue import Claim
from tutti.settings import MIB

JOB_SHARE = 0.8
GRACE_SECONDS = 60.0


def default_memory_limit(root: Path = cgroups.ROOT) -> int:
    """Return a job's default limit: most of the available memory, leaving some for serving."""
    return int(JOB_SHARE * available_memory(root))


@dataclass(frozen=True)
class JobLimits:
    """The resident bytes and the running time that one job may reach."""

    memory: int
    seconds: float

    @classmethod
    def of(cls, claim: Claim, memory: int) -> "JobLimits":
        """Return a claimed job's limits.

        Training keeps to its own `time_limit`. This later one catches a fit that cannot be
        interrupted.
        """
        time_limit = json.loads(claim.request).get("time_limit") or math.inf
        return cls(memory, 2 * time_limit + GRACE_SECONDS)

    def exceeded(self, memory: int, seconds: float) -> TuttiError | None:
        """Return the error for a job that has passed a limit, or None."""
        if memory > self.memory:
            return TuttiError(
                Code.MEMORY_LIMIT,
                f"The job reached {memory // MIB:,} MiB of memory, and the limit is "
                f"{self.memory // MIB:,} MiB. Use fewer rows, columns or members, or raise "
                "TUTTI_JOB_MEMORY_BYTES.",
            )
        if seconds > self.seconds:
            return TuttiError(
                Code.TIME_LIMIT,
                f"The job was still running after {seconds:.0f} s, far past its time_limit, and "
                "was stopped. Raise time_limit, or choose quicker members.",
            )
        return None
