"""A crew on a Dask cluster."""

# mypy: allow-untyped-calls

import pickle
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from weakref import WeakKeyDictionary

import dask.config
from distributed import Client, KilledWorker
from distributed.comm.core import CommClosedError

from tutti.training.crew import Crew
from tutti.worker.cluster_executor import WORKERS_SECONDS, ClusterExecutor, unavailable

CONNECT_SECONDS = 10
# Dask warns of a table that is sent within a task, which `_share` does on purpose.
CONFIG = {"distributed.admin.large-graph-warning-threshold": "1 PB"}


@contextmanager
def cluster_crew(address: str, threads: int) -> Iterator[Crew]:
    """Each job is a client of its own. When that goes, even by a kill, its tasks are released."""
    with dask.config.set(CONFIG), ExitStack() as opened:
        try:
            # Fitted forests are large, and would otherwise all pass through the scheduler.
            client = Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=True
            )
            opened.enter_context(client).wait_for_workers(1, timeout=WORKERS_SECONDS)
            width = max(1, sum(client.nthreads().values()))
            executor = opened.enter_context(ClusterExecutor(client))
        except OSError as error:
            raise unavailable("does not answer, or has no workers") from error
        share = partial(_share, client, WeakKeyDictionary())
        try:
            yield Crew(executor, width, threads, share)
        except (CancelledError, CommClosedError, ConnectionError, KilledWorker) as error:
            raise unavailable("lost its scheduler, or every worker that tried a task") from error


def _share(client: Client, sent: "WeakKeyDictionary[object, object]", value: object) -> object:
    # Scattered data dies with the workers that hold it. A task's result can be made again, from
    # the scheduler's copy, and each worker still fetches it only once.
    if value not in sent:
        packed = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        sent[value] = client.submit(pickle.loads, packed, pure=False)
    return sent[value]
