"""What the children of `tutti serve` run. Each imports only what its own role needs."""

import socket
import sys
from contextlib import closing

from tutti.api.watching.ledger import Ledger, Page
from tutti.cli.logs import start_logging
from tutti.settings import Settings


def run_api(listener: socket.socket, exposed: bool, pages: list[Page], slot: int) -> None:
    settings = Settings()
    start_logging(settings.log_level)
    # Numba loads SciPy's BLAS wherever it can, which costs memory and time. Serving never calls it.
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]

    from tutti.api.app import create_app, create_context
    from tutti.api.server import run_server
    from tutti.dashboard import create_dashboard
    from tutti.processes.pool import Pool, default_memory
    from tutti.services import open_services

    pool = Pool(["tutti.services.vetting"], settings.read_memory_bytes or default_memory())
    with closing(open_services(settings, pool)) as services:
        context = create_context(services, Ledger(pages, slot))
        app = create_app(context, exposed=exposed, dashboard=create_dashboard())
        run_server(app, context, listener)


def run_worker() -> None:
    settings = Settings()
    start_logging(settings.log_level)

    from tutti.worker import run

    run(settings)
