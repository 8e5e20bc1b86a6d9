"""`client.logs`: prediction logs, their outcomes, and the accuracy that those show."""

import os
from pathlib import Path
from typing import Unpack

from tutti.client.bodies import TableSource, json_body, table_body
from tutti.client.options import ReadArgs, without_none
from tutti.client.transport import Routes, api_path, save_to
from tutti.schemas.outcomes import Logging, ModelAccuracy, OutcomeCounts


class Logs(Routes):
    """Prediction logs, by model."""

    def start(
        self, model: str, id_column: str, *, keep_days: int | None = None, reason: str | None = None
    ) -> Logging:
        """Keep the model's requests and answers. This needs an admin key."""
        body = json_body(without_none(id_column=id_column, keep_days=keep_days, reason=reason))
        path = api_path("models", model, "logging")
        return self._transport.fetch(Logging, "PUT", path, body=body, idempotent=True)

    def get(self, model: str) -> Logging:
        """Return a log's settings and size, and how many rows it has dropped."""
        return self._transport.fetch(Logging, "GET", api_path("models", model, "logging"))

    def download(self, model: str, to: str | os.PathLike[str], *, days: int | None = None) -> Path:
        """Save the logged predictions as Parquet."""
        path = api_path("models", model, "logging", "file")
        self._transport.send("GET", path, query={"days": days}, receive=save_to(Path(to)))
        return Path(to)

    def erase(self, model: str, *, reason: str | None = None) -> None:
        """Stop logging, and erase the predictions and the outcomes. This needs an admin key."""
        path = api_path("models", model, "logging")
        self._transport.send("DELETE", path, query={"reason": reason})

    def add_outcomes(
        self, model: str, table: TableSource, **read_args: Unpack[ReadArgs]
    ) -> OutcomeCounts:
        """Send a table of ids and true targets. A later outcome for an id replaces the earlier."""
        path = api_path("models", model, "outcomes")
        return self._transport.post_once(
            OutcomeCounts, path, query=read_args, body=table_body(table)
        )

    def accuracy(self, model: str, *, days: int | None = None) -> ModelAccuracy:
        """Return each version's scores on its outcomes, in all and by day."""
        path = api_path("models", model, "accuracy")
        return self._transport.fetch(ModelAccuracy, "GET", path, query={"days": days})
