"""How many threads this process may keep busy."""

import math
import os
from pathlib import Path

from tutti import cgroups


def available_cpus(root: Path = cgroups.ROOT) -> int:
    """The smaller of the CPU affinity and the control groups' quota; never the host's count."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, math.ceil(min(allowed or 1, cgroups.cpu_limit(root))))
