"""What a job is given to run with."""

from collections.abc import Callable
from dataclasses import dataclass

from tutti.services.container import Services
from tutti.services.queue import Claim
from tutti.worker.messages import Message


@dataclass(frozen=True)
class JobContext:
    """A claimed job, the services that it uses, and its channel to the supervisor."""

    claim: Claim
    services: Services
    report: Callable[[Message], None]
    started: float
    """On the `time.time` clock."""
