"""What a job is given to run with."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from tutti.errors import Code, TuttiError
from tutti.services import Services
from tutti.services.queue import Claim
from tutti.worker.messages import Message

T = TypeVar("T")

OUTAGE_SECONDS = 120.0


@dataclass(frozen=True)
class JobContext:
    claim: Claim
    services: Services
    report: Callable[[Message], None]
    started: float
    """On the `time.time` clock."""


def retry_on_outage(use_storage: Callable[[], T]) -> T:
    """Wait out a restart of the database or the store, which need not cost a job its work."""
    until = time.monotonic() + OUTAGE_SECONDS
    while True:
        try:
            return use_storage()
        except TuttiError as error:
            if error.code is not Code.UNAVAILABLE or time.monotonic() > until:
                raise
        time.sleep(0.5)
