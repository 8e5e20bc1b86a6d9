"""What the process that runs jobs tells its supervisor."""

from dataclasses import dataclass

from tutti.errors import TuttiError
from tutti.processes.child import ExceptionReport
from tutti.schemas.card import Progress


@dataclass(frozen=True)
class Idle:
    """The child is warm, or has finished its job: without `error`, it has stored the result."""

    error: TuttiError | None = None


Message = Idle | Progress | ExceptionReport
