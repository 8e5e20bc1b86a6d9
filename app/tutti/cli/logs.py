"""Logs as JSON lines on standard error."""

import json
import logging
import os
import queue
import threading
import traceback
from contextlib import suppress
from datetime import UTC, datetime

from tutti.errors import Code, TuttiError, quoted

LEVELS = ("debug", "info", "warning", "error", "critical")
STANDARD_FIELDS = frozenset(vars(logging.makeLogRecord({}))) | {"message", "color_message"}


def start_logging(level: str) -> None:
    """Send all of this process's logs to standard error, with Tutti's own from `level` up."""
    if level.lower() not in LEVELS:
        raise TuttiError(
            Code.INVALID_SETTING,
            f"TUTTI_LOG_LEVEL should be one of {', '.join(LEVELS)}, but it is {quoted(level)}.",
        )
    handler = _NonBlockingHandler()
    handler.setFormatter(JsonFormatter())
    # Libraries stay at warnings: below that some of them log the values that they are given.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("tutti").setLevel(level.upper())


class JsonFormatter(logging.Formatter):
    """Formats a record as one line of JSON, with its `extra` fields."""

    def format(self, record: logging.LogRecord) -> str:
        """Return the line, without an exception's message."""
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage().strip(),
            **{name: value for name, value in vars(record).items() if name not in STANDARD_FIELDS},
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote a cell or a key, so only its type and place are kept.
            line["exception"] = type(error).__name__
            line["stack"] = [
                f"{frame.f_code.co_filename}:{number} in {frame.f_code.co_name}"
                for frame, number in traceback.walk_tb(error.__traceback__)
            ]
        return json.dumps(line, default=str)


class _NonBlockingHandler(logging.Handler):
    """Drops lines when standard error is full or gone, so that a stuck reader stops nothing.

    `QueueListener` with a `StreamHandler` would wait for that reader for ever when the process
    exits. `logging` calls `close` then, which waits only briefly.
    """

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[str | None] = queue.Queue(10_000)
        self._writer = threading.Thread(target=self._write, name="logs", daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(self.format(record))

    def close(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(None)
        self._writer.join(timeout=0.5)
        super().close()

    def _write(self) -> None:
        for line in iter(self._lines.get, None):
            with suppress(OSError):
                os.write(2, f"{line}\n".encode())
