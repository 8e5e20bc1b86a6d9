"""Jobs and users' text on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tutti.schemas.jobs import Job

JobCallback = Callable[["Job"], None]

_CONTROLS = {
    code: repr(chr(code))[1:-1]
    for code in (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
}


def printable(text: str) -> str:
    """Escape the control characters in `text`, so that it cannot drive a terminal."""
    return text.translate(_CONTROLS)


@contextmanager
def progress_bar() -> Iterator[JobCallback]:
    """Yield a callback that draws a job's progress in a terminal or notebook, but not a log."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    if not (console.is_interactive or console.is_jupyter):
        yield lambda job: None
        return
    with Progress(
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
    ) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda job: bar.update(task, completed=job.progress, description=_stage(job))


def place_in_queue(job: "Job") -> str:
    """Return the words that follow a queued job's status, or none for another job."""
    return f", number {job.queue_position:,} in the queue" if job.queue_position else ""


def _stage(job: "Job") -> str:
    if job.status == "queued":
        return f"waiting for a worker{place_in_queue(job)}"
    leader = f" (best so far: {job.leaderboard[0].name})" if job.leaderboard else ""
    return printable(f"{job.stage or job.status}{leader}")
