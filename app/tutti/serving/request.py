"""What the serving engine knows of a request: whose it is, and the memory that it holds."""

from dataclasses import dataclass, field

from tutti.errors import Code, TuttiError
from tutti.serving.memory import MemoryPool, Reservation


@dataclass(slots=True)
class Peer:
    """The other end of one connection."""

    address: str = ""
    gone: bool = False


@dataclass(slots=True)
class RequestContext:
    """One request's client and reserved memory. Its threads use it as their `RequestBudget`."""

    memory: MemoryPool
    peer: Peer
    key: str | None = field(default=None, init=False)
    """The id of its API key. None where the service has no keys."""
    reservation: Reservation | None = field(default=None, init=False)
    """None until it holds memory, which a small prediction never does."""
    may_batch: bool = field(default=False, init=False)
    """Whether it may join a micro-batch. Only the fast path allows that: nothing cancels it."""

    @property
    def client(self) -> str:
        """Whose share of memory and threads it uses: its key, or else its address."""
        return self.key or self.peer.address

    def hold(self, size: int) -> None:
        """Reserve `size` more bytes, or refuse the request."""
        self.memory.reserve(self._reserved(), size)

    def release(self) -> None:
        """Give back all the memory that the request holds."""
        if self.reservation is not None:
            self.memory.release(self.reservation)

    def check(self) -> None:
        """Raise if the client has gone, so that no more work is done for it."""
        if self.peer.gone:
            raise TuttiError(Code.BAD_REQUEST, "The connection closed before the reply was ready.")

    def _reserved(self) -> Reservation:
        self.reservation = self.reservation or Reservation(self.client)
        return self.reservation
