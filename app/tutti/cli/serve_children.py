"""What the children of `tutti serve` run. Each imports only what its own role needs."""

import socket
from contextlib import closing

from tutti.api.watching.ledger import Ledger, Page
from tutti.cli.logs import start_logging
from tutti.cli.serve_supervisor import Greet
from tutti.settings import Settings


def run_api(
    listener: socket.socket, exposed: bool, pages: list[Page], slot: int, greet: Greet | None
) -> None:
    """Greets with the admin key, where nobody could get in without a new one."""
    settings = Settings()
    start_logging(settings.log_level)

    from tutti.api.app import create_app, create_context
    from tutti.api.server import run_server
    from tutti.dashboard import create_dashboard
    from tutti.services import open_services

    with closing(open_services(settings)) as services:
        guarded = exposed or services.directory.current().guarded
        if greet is not None:
            made = services.keys.create_first() if guarded and not settings.api_key else None
            greet(made and made.key)
        context = create_context(services, Ledger(pages, slot))
        app = create_app(context, exposed=exposed, dashboard=create_dashboard())
        run_server(app, context, listener)


def run_worker(_: Greet | None = None) -> None:
    settings = Settings()
    start_logging(settings.log_level)

    from tutti.worker import run

    run(settings)
