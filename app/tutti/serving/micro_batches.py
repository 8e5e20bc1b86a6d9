"""Predict the small requests that arrive in one turn of the event loop as one matrix.

Much of an ensemble's time for one row goes on calls that cost the same for many. No request waits
for another to arrive, and its result does not depend on its batch.
"""

import asyncio
from contextlib import suppress

import numpy as np

from tutti.arrays import Matrix
from tutti.inference.budget import slices
from tutti.model.model import Model
from tutti.model.node import Decision
from tutti.model.trees.predictor import MIN_SWEEP_ROWS

MAX_ROWS = MIN_SWEEP_ROWS - 1
"""For more at once, a model would first plan its sweeps, and stall the event loop meanwhile."""


class BatchedDecision(asyncio.Future[Decision]):
    """A request's part of a micro-batch. It is ready by the event loop's next turn."""


class MicroBatcher:
    """Keeps each model's batch open until the event loop has read all that has arrived."""

    def __init__(self) -> None:
        self._open: dict[Model, dict[BatchedDecision, Matrix]] = {}
        self._loop: asyncio.AbstractEventLoop

    def decide(self, model: Model, x: Matrix) -> BatchedDecision:
        """Return the future result of `model.decide(x)`."""
        if (batch := self._open.get(model)) is None:
            batch = self._open[model] = {}
            # Asking for the loop is a system call, so only a batch's first request does.
            self._loop = asyncio.get_running_loop()
            self._loop.call_soon(self._close, model)
        future = BatchedDecision(loop=self._loop)
        batch[future] = x
        return future

    def _close(self, model: Model) -> None:
        batch = self._open.pop(model)
        with suppress(Exception):
            _decide_together(model, batch)
            return
        # The model may have refused a row, which must fail only the request that sent it.
        for future, x in batch.items():
            try:
                future.set_result(model.decide(x))
            except Exception as error:
                future.set_exception(error)


def _decide_together(model: Model, batch: dict[BatchedDecision, Matrix]) -> None:
    parts = slices(np.concatenate([*batch.values()]), MAX_ROWS)
    outputs, labels = Decision.concatenate([model.decide(x) for x in parts])
    start = 0
    for future, x in batch.items():
        own, start = slice(start, start + len(x)), start + len(x)
        future.set_result(Decision(outputs[own], labels[own]))
