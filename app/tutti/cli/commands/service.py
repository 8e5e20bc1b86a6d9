"""The commands that run the service."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from tutti.client.client import Client


def serve(
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs an API key.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    processes: Annotated[int, Option(min=1, help="API processes.")] = 1,
    workers: Annotated[int, Option(min=0, help="Training workers; 0 starts none.")] = 1,
) -> None:
    """Run the API, the dashboard and training workers."""
    from tutti.cli.serve import serve

    serve(host, port, processes, workers)


def worker() -> None:
    """Run a training worker alone, on the same database and store as the API."""
    from tutti.cli.serve import work

    work()


def health(client: "Client") -> None:
    """Ask the service whether it is ready to predict. The exit code is 0 if it is."""
    client.check_ready()
    print("Ready.")


def compile_() -> None:
    """Compile every kernel into Numba's cache, so that no later start has to."""
    from tutti.settings import Settings
    from tutti.worker import warmup

    warmup.load_kernels(Settings())
    warmup.train_tiny_model()
    print("Every kernel is compiled.")
