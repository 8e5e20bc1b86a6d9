"""What the caller is told when a task in a child process gives no result."""

import logging
import signal

from tutti.errors import Code, TuttiError
from tutti.processes.child import ChildProcess, ExceptionReport

log = logging.getLogger(__name__)


def task_failed(failure: Exception | tuple[ExceptionReport, str]) -> Exception:
    """Return the exception to raise for what a task raised in its child."""
    if isinstance(failure, tuple):
        report, message = failure
        log.error("task raised", extra=vars(report))
        return RuntimeError(message)
    return out_of_memory("the machine has") if isinstance(failure, MemoryError) else failure


def child_died(child: ChildProcess) -> TuttiError:
    """Return the error for a task whose child has died."""
    log.warning("task process died", extra={"child": child.pid, "status": child.exit_status()})
    if child.exit_status() == -signal.SIGABRT:  # How Rust and C++ meet a refused allocation.
        return out_of_memory("the machine has")
    return TuttiError(
        Code.UNAVAILABLE,
        "The process that was reading the data died, and nothing was stored. Send it again. "
        "If it dies again, the machine may lack the memory for data of this size.",
    )


def out_of_memory(available: str, adjustable: bool = False) -> TuttiError:
    """Return the error for a task that needs more than is `available`."""
    setting = ", or raise TUTTI_READ_MEMORY_BYTES" if adjustable else ""
    return TuttiError(
        Code.TOO_LARGE,
        f"Reading the data takes more memory than {available}. Use a smaller table{setting}.",
    )
