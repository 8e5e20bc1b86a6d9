"""`Client`: one connection, with the methods of the modules beside this one."""

import os
from collections.abc import Iterator
from typing import Self

from tutti.client.datasets import DatasetMethods, Datasets
from tutti.client.jobs import JobMethods, Jobs
from tutti.client.keys import Keys
from tutti.client.logs import Logs
from tutti.client.models import ModelMethods, Models
from tutti.client.predictions import PredictionMethods
from tutti.client.transport import Transport, api_path
from tutti.schemas.audit import AuditRecord
from tutti.spec.base import Page

DEFAULT_URL = "http://127.0.0.1:8000"


class Client(DatasetMethods, JobMethods, PredictionMethods, ModelMethods):
    """A connection to a Tutti service, safe to share between threads.

    `url` and `api_key` default to `TUTTI_URL` and `TUTTI_API_KEY`. `timeout` is the longest
    silence, in seconds, that one attempt waits through. A request is tried up to `retries` more
    times, but only where that cannot do its work twice.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float | None = 300.0,
        retries: int = 3,
    ) -> None:
        url = url or os.environ.get("TUTTI_URL") or DEFAULT_URL
        api_key = os.environ.get("TUTTI_API_KEY") if api_key is None else api_key
        super().__init__(Transport(url, api_key, timeout, retries))
        self.url = self._transport.url
        self.datasets = Datasets(self._transport)
        self.jobs = Jobs(self._transport)
        self.models = Models(self._transport)
        self.logs = Logs(self._transport)
        self.keys = Keys(self._transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections."""
        self._transport.close()

    def check_ready(self) -> None:
        """Raise unless the service can predict now. It is asked once, with no retry."""
        self._transport.send("GET", "/readyz", retries=0)

    def audit(self, model: str | None = None) -> Iterator[AuditRecord]:
        """Iterate over the changes to one model or to everything, newest first."""
        return self._transport.items(Page[AuditRecord], api_path("audit"), model=model)
