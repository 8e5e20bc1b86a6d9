"""How many threads this process may keep busy."""

import math
import os
from pathlib import Path

from tutti import cgroups


def available_cpus(root: Path = cgroups.ROOT) -> int:
    """Return the smaller of the CPU affinity and the control groups' quota; at least 1."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, math.ceil(min(allowed or 1, cgroups.cpu_limit(root))))
