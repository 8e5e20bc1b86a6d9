"""`tutti serve` and `tutti worker`: the wiring of processes."""

import ipaddress
import socket
from contextlib import closing
from functools import partial

from tutti.api.watching.ledger import blank_pages
from tutti.cli.logs import start_logging
from tutti.cli.serve_children import run_api, run_worker
from tutti.cli.serve_supervisor import Supervisor
from tutti.errors import Code, TuttiError
from tutti.services.directory import DirectoryCache
from tutti.services.keys import Keys
from tutti.settings import Settings
from tutti.storage.database import Database
from tutti.storage.store import open_store

BACKLOG = 2048


def serve(host: str, port: int, processes: int, workers: int) -> None:
    """This process only holds the socket and replaces its children, so it imports little."""
    settings = Settings()
    start_logging(settings.log_level)
    with _listen(host, port) as listener, Supervisor(settings.shutdown_seconds) as supervisor:
        exposed = not ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        _prepare(settings, exposed)
        pages = blank_pages(processes)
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
        guarded = exposed or DirectoryCache(database).current().guarded
        if guarded and settings.api_key is None and (made := Keys(database).create_first()):
            # On standard output, apart from the logs.
            print("This service needs a key, so an admin key was made. It is shown only this once:")
            print(f"\n    export TUTTI_API_KEY={made.key}\n", flush=True)
