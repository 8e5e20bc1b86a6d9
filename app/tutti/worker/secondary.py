"""Runs analyses and batches beside a training job, so that they need not wait for it."""

from tutti.cpus import available_cpus
from tutti.errors import TuttiError
from tutti.processes.child import Child
from tutti.services.queue import Claim, Queue
from tutti.settings import Settings
from tutti.worker.supervisor import Supervisor


class SecondarySupervisor(Supervisor):
    """Has a child only while the primary supervisor trains, and only once such a job has waited.

    The two children share the worker's one memory limit. When they pass it together, this one
    hands its job back, which uses no attempt, and starts no other until that training has ended.
    """

    kinds = ("analysis", "batch")

    def __init__(self, queue: Queue, settings: Settings, primary: Supervisor) -> None:
        # Training may have a time limit, so it keeps the larger share of the processors.
        threads = max(1, (settings.threads or available_cpus()) // 2)
        super().__init__(queue, settings.model_copy(update={"threads": threads}))
        self._primary = primary
        self._no_room_beside: Claim | None = None

    def _needs_child(self) -> bool:
        try:
            return self._takes_jobs() and available_cpus() > 1 and self._queue.waiting(self.kinds)
        except TuttiError:
            return False  # The recovery chore has logged the outage.

    def _takes_jobs(self) -> bool:
        running = self._primary.claim
        return (
            running is not None and running.kind == "training" and running != self._no_room_beside
        )

    def _must_kill(self, child: Child) -> bool:
        if child.memory() + self._primary.memory > self._memory_limit:
            self._no_room_beside = self._primary.claim
            return True
        return super()._must_kill(child)
