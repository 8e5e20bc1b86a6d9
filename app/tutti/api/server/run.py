"""Run the application under uvicorn, on a socket that is already listening."""

import gc
import math
import resource
import signal
import socket
import sys
from contextlib import suppress
from types import FrameType

import uvicorn

from tutti.api.dependencies import AppState
from tutti.api.middleware import Middleware
from tutti.api.server.fast_path import protocol_for

SWITCH_SECONDS = 0.0002
"""How long a thread that reads a large body may keep the event loop from the interpreter."""
YOUNG_OBJECTS = 50_000
"""A parsed body is many containers and no cycles: collecting while it is built finds nothing."""
UNSENT_BYTES = 2**16
"""How much of a reply the kernel queues. With its own megabytes, a slow reader would look idle."""


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, state: AppState) -> None:
        super().__init__(config)
        self._state = state

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Drain, then return to the caller, which has more to close. Ctrl+C is the supervisor's."""
        if sig != signal.SIGINT:
            self._state.closing = self.should_exit = True


def run_server(middleware: Middleware, state: AppState, listener: socket.socket) -> None:
    """Serve until SIGTERM, finish the requests in flight, and return."""
    settings = state.services.settings
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(YOUNG_OBJECTS)
    _allow_open_files(4 * settings.max_connections)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, UNSENT_BYTES)
    config = uvicorn.Config(
        middleware,
        http=protocol_for(middleware, settings),
        ws="none",
        lifespan="on",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=math.ceil(settings.shutdown_seconds),
    )
    _Server(config, state).run([listener])


def _allow_open_files(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
