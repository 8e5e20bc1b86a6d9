"""The memory that requests in flight may hold, and each client's share of it."""

import asyncio
import io
from collections import Counter
from dataclasses import dataclass
from threading import Lock
from time import monotonic

from tutti.errors import Code, TuttiError
from tutti.serving.semaphores import KeyedSemaphores

SMALL_BODY_BYTES = 2**14
"""A JSON body up to this size is read faster than it could be handed to a thread. A request that
holds no more than this is never refused for lack of memory."""
UPLOAD_SLOTS = 4
"""How many uploads are read into memory at once, half for one client. Others wait on disk."""
TASK_SLOTS = 2
"""How many of one client's other tasks run in child processes at once. With its uploads, that is
half of the children."""
SLOW_SECONDS = 0.25
PROGRESS_BYTES = 2**16
"""A body is slow while it has not grown by `PROGRESS_BYTES` in the last `SLOW_SECONDS`."""


@dataclass(eq=False, slots=True)
class Reservation:
    """The memory that one request holds."""

    client: str
    size: int = 0
    arriving: io.BytesIO | None = None
    """Its body, until all has come. The pool drops a slow one to make room."""
    progressed_at: float = 0.0

    def append(self, chunk: bytes) -> None:
        """Add to the arriving body, unless it has been dropped."""
        if (body := self.arriving) is not None:
            if not body.tell() or body.tell() % PROGRESS_BYTES + len(chunk) >= PROGRESS_BYTES:
                self.progressed_at = monotonic()
            body.write(chunk)

    def finish(self) -> bytes:
        """Return the whole body, without a copy."""
        body, self.arriving = self.arriving, None
        if body is None:
            raise TuttiError(
                Code.OVERLOADED, "The body came slowly while others needed its room. Try again."
            )
        return body.getvalue()


class MemoryPool:
    """Counts bodies, what they inflate and parse to, and responses until they are sent.

    One client gets half. Its only request may be larger still, since each request has limits of its
    own, but even then the other half is left to the others. Any thread may call this.
    """

    def __init__(self, capacity: int) -> None:
        self.uploads = asyncio.Semaphore(UPLOAD_SLOTS)
        self.uploads_of = KeyedSemaphores(UPLOAD_SLOTS // 2)
        self.tasks_of = KeyedSemaphores(TASK_SLOTS)
        self._capacity = capacity
        self._share = capacity // 2
        self._by_client: Counter[str] = Counter()
        self._reservations: set[Reservation] = set()
        self._lock = Lock()

    def reserve(self, reservation: Reservation, size: int) -> None:
        """Add `size` bytes to a reservation. Drop slow bodies to make room, or raise a 429."""
        with self._lock:
            self._reservations.add(reservation)
            reservation.size += size
            self._by_client[reservation.client] += size
            while reservation.size > SMALL_BODY_BYTES and not self._fits(reservation):
                if (slow := self._largest_slow_body(reservation)) is None:
                    self._release(reservation)
                    raise TuttiError(
                        Code.OVERLOADED, "Too many large bodies or replies are waiting. Try again."
                    )
                self._release(slow)

    def release(self, reservation: Reservation) -> None:
        """Give back all of a reservation."""
        with self._lock:
            self._release(reservation)

    def _release(self, reservation: Reservation) -> None:
        self._reservations.discard(reservation)
        self._by_client[reservation.client] -= reservation.size
        if not self._by_client[reservation.client]:
            del self._by_client[reservation.client]
        reservation.size, reservation.arriving = 0, None

    def _within_share(self, reservation: Reservation) -> bool:
        return self._by_client[reservation.client] <= max(self._share, reservation.size)

    def _fits(self, reservation: Reservation) -> bool:
        used = sum(min(size, self._share) for size in self._by_client.values())
        return used <= self._capacity and self._within_share(reservation)

    def _largest_slow_body(self, requester: Reservation) -> Reservation | None:
        """Return the body to drop. A client that is past its share displaces only its own."""
        since, anyone = monotonic() - SLOW_SECONDS, self._within_share(requester)
        slow = [
            each
            for each in self._reservations
            if each.arriving is not None and each.progressed_at < since and each is not requester
            if anyone or each.client == requester.client
        ]
        return max(slow, key=lambda each: each.size, default=None)
