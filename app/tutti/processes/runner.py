"""A pool's child: import what its tasks need, then call each function that it is sent."""

import gc
import os
import resource
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from tutti.errors import TuttiError
from tutti.processes.child import NICENESS, ExceptionReport, connect_to_parent


def main() -> None:
    """Answer each task with its result and its failure, one of which is None."""
    pipe = connect_to_parent()
    # A crash must not leave a user's table in a core file.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):  # If the machine runs out of memory, Linux ends this process first.
        Path("/proc/self/oom_score_adj").write_text("1000")
    # Arrow's own allocator keeps what it frees, which doubles the peak of reading Parquet.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    modules, import_niceness = pipe.recv()
    os.nice(import_niceness)
    for module in modules:
        import_module(module)
    # Threads inherit this, and none that does a task's work has started yet.
    os.nice(NICENESS - import_niceness)
    gc.freeze()
    pipe.send("ready")
    while True:
        _run_task(pipe)


def _run_task(pipe: "Connection[Any, Any]") -> None:
    task = pipe.recv()
    try:
        pipe.send((task(), None))
    except (TuttiError, OSError, MemoryError) as error:
        pipe.send((None, error))
    except BaseException as error:  # A panic in a Rust library is no `Exception`.
        pipe.send((None, (ExceptionReport.of(error), str(error))))


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):  # The parent is gone.
        main()
