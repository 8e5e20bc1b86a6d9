"""Run a job's fits on a Dask cluster."""


# mypy: allow-untyped-calls

import asyncio
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import dask.config
from distributed import Client, KilledWorker
from distributed import Future as DaskFuture
from distributed.comm.core import CommClosedError

from tutti.errors import Code, TuttiError, quoted
from tutti.training.core.executor import FitExecutor

P = ParamSpec("P")
T = TypeVar("T")

DISTRIBUTION = "tutti-ensembles"
WORKERS_SECONDS = 60.0
POLL_SECONDS = 0.5
CONNECT_SECONDS = 10
# Dask warns of a table that is sent within a task, which `_broadcast` does on purpose.
CONFIG = {"distributed.admin.large-graph-warning-threshold": "1 PB"}


@contextmanager
def dask_executor(address: str, threads: int) -> Iterator[FitExecutor]:
    """Connect to the scheduler at `address`, and yield an executor on its workers.

    Each job is a Dask client of its own. When that goes, even by a kill, its tasks are released.
    """
    with dask.config.set(CONFIG), ExitStack() as opened:
        try:
            # Fitted forests are large, and would otherwise all pass through the scheduler.
            client = Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=True
            )
            opened.enter_context(client).wait_for_workers(1, timeout=WORKERS_SECONDS)
            concurrency = max(1, sum(client.nthreads().values()))
            executor = opened.enter_context(ClusterExecutor(client))
        except OSError as error:
            raise _unavailable("does not answer, or has no workers") from error
        broadcast = partial(_broadcast, client, WeakKeyDictionary())
        try:
            yield FitExecutor(executor, concurrency, threads, broadcast)
        except (CancelledError, CommClosedError, ConnectionError, KilledWorker) as error:
            raise _unavailable("lost its scheduler, or every worker that tried a task") from error


class ClusterExecutor(Executor):
    """Runs tasks on a cluster, and fails them once it has had no worker for a while.

    Dask's own `ClientExecutor` waits for a worker for ever, and leaves a future unresolved when
    fetching its result fails. Here each future is the outcome of one coroutine on the client's
    event loop, so it resolves however that ends.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._loop: asyncio.AbstractEventLoop = client.loop.asyncio_loop  # type: ignore[union-attr]
        self._checked: set[str] = set()
        client.sync(self._check_workers)
        self._watchdog = asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Run `fn` on the cluster. Cancelling the future releases its task."""
        if self._client.status != "running":
            raise ConnectionError("The scheduler is gone.")
        # Fits get their deadlines in turn, and Dask would shuffle those submitted together.
        options: dict[str, Any] = {"pure": False, "fifo_timeout": 0, **kwargs}
        task = self._client.submit(fn, *args, **options)
        return asyncio.run_coroutine_threadsafe(self._result(task), self._loop)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop watching the cluster, which cancels every unresolved future."""
        self._loop.call_soon_threadsafe(self._watchdog.cancel)

    async def _result(self, task: "DaskFuture[T]") -> T:
        fetched = asyncio.create_task(self._fetch(task))
        try:
            await asyncio.wait([fetched, self._watchdog], return_when=asyncio.FIRST_COMPLETED)
            if not fetched.done():
                raise self._watchdog.result()
            return fetched.result()
        finally:
            fetched.cancel()
            task.release()

    async def _fetch(self, task: "DaskFuture[T]") -> T:
        try:
            result: T = await task
            return result
        finally:
            # A worker may have joined and run this since the last look.
            await self._check_workers()

    async def _start(self) -> asyncio.Task[Exception]:
        return asyncio.create_task(self._watch())

    async def _watch(self) -> Exception:
        """Wait until the cluster is of no more use, and return the error that says why."""
        try:
            async with asyncio.timeout(WORKERS_SECONDS) as timeout:
                while True:
                    if await self._check_workers():
                        timeout.reschedule(self._loop.time() + WORKERS_SECONDS)
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            return _unavailable(f"has had no worker for {WORKERS_SECONDS:g} seconds")
        except Exception as error:
            return error

    async def _check_workers(self) -> bool:
        """Return whether there is any worker. One with another release of Tutti is an error."""
        if self._client.status != "running":
            raise ConnectionError("The scheduler is gone.")
        workers = await self._client.nthreads()
        if workers.keys() - self._checked:
            found: Any = await self._client.get_versions(packages=[DISTRIBUTION])  # type: ignore[misc]
            _require_same_release("scheduler", found["scheduler"], found["client"])
            for address, versions in found["workers"].items():
                _require_same_release(f"worker at {quoted(address)}", versions, found["client"])
            self._checked.update(found["workers"])
        return bool(workers)


def _unavailable(reason: str) -> TuttiError:
    """Return the error for a cluster that failed, after which the job is tried again."""
    return TuttiError(
        Code.UNAVAILABLE,
        f"The Dask cluster {reason}. Check it and TUTTI_DASK_SCHEDULER, then submit again.",
    )


def _require_same_release(who: str, theirs: dict[str, Any], ours: dict[str, Any]) -> None:
    found, wanted = (versions["packages"][DISTRIBUTION] for versions in (theirs, ours))
    if found != wanted:
        raise TuttiError(
            Code.INVALID_SETTING,
            f"The Dask {who} has {f'Tutti {found}' if found else 'no Tutti'}, and this job's "
            f"worker has Tutti {wanted}. Install the same release on both, then submit again.",
        )


def _broadcast(client: Client, sent: "WeakKeyDictionary[object, object]", value: object) -> object:
    """Return a Dask future that stands for `value` in tasks, sending the value only once."""
    # Scattered data dies with the workers that hold it. A task's result can be made again, from
    # the scheduler's copy, and each worker still fetches it only once.
    if value not in sent:
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        sent[value] = client.submit(pickle.loads, pickled, pure=False)
    return sent[value]
