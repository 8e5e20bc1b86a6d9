"""The use cases. Each is synchronous, owns its transactions and raises `TuttiError`."""

from typing import TYPE_CHECKING

from tutti.processes.pool import InlinePool
from tutti.settings import Settings

if TYPE_CHECKING:
    from tutti.services.container import Services


def open_services(settings: Settings, pool: InlinePool | None = None) -> "Services":
    """Connect to the database and the store, and migrate the database.

    Work whose cost follows a dataset's size runs in `pool`, or else in this process.
    """
    # Imported late, so that a worker's supervisor can use the queue without NumPy, polars or Numba.
    from tutti.services.container import Services

    return Services(settings, pool or InlinePool())
