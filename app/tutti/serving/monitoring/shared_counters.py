"""Counters in shared memory, so that any API process can report exact totals for all of them.

Each process writes a page of its own and needs no lock. A page outlives its process, and the
replacement counts on from there, so no total ever falls. prometheus_client's multiprocess mode
takes a lock for each increment, and keeps files that must be cleaned up. A page is `ROWS` rows of:

    | labels as JSON, padded with zeros (LABEL_BYTES) | CELLS float64 counts |
"""

import json
from collections.abc import Iterator, Sequence
from multiprocessing.sharedctypes import RawArray
from typing import Any

ROWS = 2048
LABEL_BYTES = 192
CELLS = 24
ROW_BYTES = LABEL_BYTES + 8 * CELLS

Labels = tuple[str, ...]
CounterPage = Any


def allocate_pages(processes: int) -> list[CounterPage]:
    """Return a zeroed page of shared memory for each process."""
    return [RawArray("B", ROWS * ROW_BYTES) for _ in range(processes)]


class SharedCounters:
    """Rows of counts by label. This process writes page `own`, and reads them all."""

    def __init__(self, pages: Sequence[CounterPage], own: int) -> None:
        self._pages = [memoryview(page).cast("B") for page in pages]
        self._page = self._pages[own]
        self._rows = dict(_rows_of(self._page))

    @property
    def half_full(self) -> bool:
        """Whether half of this process's rows are in use."""
        return len(self._rows) >= ROWS // 2

    def __contains__(self, labels: Labels) -> bool:
        return labels in self._rows

    def row(self, labels: Labels) -> "memoryview[float]":
        """Return the counts under `labels`, to add to in place. Only one thread may do so."""
        if labels not in self._rows:
            start = len(self._rows) * ROW_BYTES
            if start == len(self._page):
                return memoryview(bytearray(8 * CELLS)).cast("d")
            text = json.dumps(labels).encode().ljust(LABEL_BYTES, b"\0")
            # The first byte goes last, so that a reader never meets half a label.
            self._page[start + 1 : start + LABEL_BYTES] = text[1:]
            self._page[start] = text[0]
            self._rows[labels] = _counts(self._page, start)
        return self._rows[labels]

    def totals(self) -> dict[Labels, list[float]]:
        """Return every row, summed over the processes."""
        totals: dict[Labels, list[float]] = {}
        for page in self._pages:
            for labels, counts in _rows_of(page):
                before = totals.get(labels, [0.0] * CELLS)
                totals[labels] = [a + b for a, b in zip(before, counts.tolist(), strict=True)]
        return totals


def _rows_of(page: memoryview) -> Iterator[tuple[Labels, "memoryview[float]"]]:
    for start in range(0, len(page), ROW_BYTES):
        if not page[start]:
            return
        text = bytes(page[start : start + LABEL_BYTES]).rstrip(b"\0")
        yield tuple(json.loads(text)), _counts(page, start)


def _counts(page: memoryview, start: int) -> "memoryview[float]":
    return page[start + LABEL_BYTES : start + ROW_BYTES].cast("d")
