"""The processes of `tutti serve` and `tutti worker`. Each imports only what its role needs."""

import ipaddress
import socket
import sys
from contextlib import closing
from functools import partial

from tutti.cli.logs import start_logging
from tutti.errors import Code, TuttiError
from tutti.processes.supervisor import ProcessSupervisor
from tutti.services.catalog import CatalogCache
from tutti.services.keys import KeyService
from tutti.serving.monitoring.shared_counters import CounterPage, SharedCounters, allocate_pages
from tutti.settings import Settings
from tutti.storage.blobs.store import open_store
from tutti.storage.db.database import Database

BACKLOG = 2048


def serve(host: str, port: int, processes: int, workers: int) -> None:
    """Listen, and keep the API processes and workers running until SIGINT or SIGTERM."""
    settings = Settings()
    start_logging(settings.log_level)
    with (
        _listen(host, port) as listener,
        ProcessSupervisor(settings.shutdown_seconds) as supervisor,
    ):
        exposed = not ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        _prepare(settings, exposed)
        pages = allocate_pages(processes)
        for slot in range(processes):
            supervisor.start("api", partial(run_api, listener, exposed, pages, slot))
        for _ in range(workers):
            supervisor.start("worker", run_worker)
        print(f"Tutti is serving at {_url(listener)}", flush=True)
        supervisor.watch()
        # New clients should be refused at once, not queue here while the children finish.
        listener.close()


def work() -> None:
    """Run one worker. A bad setting of the store fails here, before any job does."""
    open_store(Settings()).check()
    run_worker()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise TuttiError(
            Code.INVALID_SETTING,
            f"Cannot listen on {host}:{port}: {reason}. Choose another --host or --port.",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _prepare(settings: Settings, exposed: bool) -> None:
    """Migrate, and make a key where nobody could get in without one. A bad setting fails here."""
    open_store(settings).check()
    with closing(Database(settings)) as database:
        needs_key = exposed or CatalogCache(database).current().requires_key
        if needs_key and settings.api_key is None and (made := KeyService(database).create_first()):
            # On standard output, apart from the logs.
            print("This service needs a key, so an admin key was made. It is shown only this once:")
            print(f"\n    export TUTTI_API_KEY={made.key}\n", flush=True)


def run_api(listener: socket.socket, exposed: bool, pages: list[CounterPage], slot: int) -> None:
    """Serve HTTP on `listener`. `slot` is this process's page of the shared counters."""
    settings = Settings()
    start_logging(settings.log_level)
    # Numba loads SciPy's BLAS wherever it can, which costs memory and time. Serving never calls it.
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]

    from tutti.api.app import create_app, create_state
    from tutti.api.server.run import run_server
    from tutti.dashboard import create_dashboard
    from tutti.processes.pool import ProcessPool, default_memory
    from tutti.services import open_services

    pool = ProcessPool(
        ["tutti.services.job_checks"], settings.read_memory_bytes or default_memory()
    )
    with closing(open_services(settings, pool)) as services:
        state = create_state(services, SharedCounters(pages, slot))
        app = create_app(state, exposed=exposed, dashboard=create_dashboard())
        run_server(app, state, listener)


def run_worker() -> None:
    """Run jobs until SIGTERM."""
    settings = Settings()
    start_logging(settings.log_level)

    from tutti.worker.main import run

    run(settings)
