"""Run many fits on a job's executor, within its deadline."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Future, as_completed
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.node import Decision, Node
from tutti.spec.ensembles import Spec
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.core.executor import FitExecutor
from tutti.training.core.fitted import Fitted
from tutti.training.core.process import configure_process
from tutti.training.fit import fit

# The share of the remaining time that a task may take past its deadline to finish predicting.
GRACE_SHARE = 0.15
FIRST_SLICE_ROWS, SLICE_SECONDS = 256, 0.05


@dataclass(frozen=True, eq=False)
class FitTask:
    """The arguments of one `fit`, and the rows that the fitted node then predicts."""

    spec: Spec
    data: TrainingSet
    context: FitContext
    test_rows: Indices | None = None
    """Rows of the table."""
    predict_until: float = math.inf
    """When it stops predicting, and returns predictions for only the first of `test_rows`."""


class FitResult(NamedTuple):
    """What a `FitTask` gave, and how long it took."""

    fitted: Fitted
    predictions: Decision | None
    seconds: float
    predict_seconds: float
    """The part of `seconds` that went on the predictions."""


def run_fits(tasks: Sequence[FitTask], context: FitContext) -> list[FitResult]:
    """Run the tasks, side by side if `context` has an executor, and return results in order."""
    if context.executor is None or len(tasks) == 1:
        results = []
        for task in tasks:
            results.append(_run(task))
            context.report(len(results) / len(tasks))
        return results
    threads = max(1, context.threads // len(tasks))
    futures = [_submit(task, context.executor, threads) for task in tasks]
    try:
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            context.report(done / len(tasks))
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def run_fits_until_deadline(
    tasks: Sequence[FitTask], context: FitContext, at_least: int
) -> list[FitResult]:
    """Run the tasks in waves, and start no wave past the deadline once `at_least` are done."""
    if context.deadline == math.inf:
        return run_fits(tasks, context)
    grace = GRACE_SHARE * max(0.0, context.deadline - time.time())
    tasks = [
        replace(task, predict_until=task.context.deadline + grace)
        for task in stagger_deadlines(tasks, context)
    ]
    results: list[FitResult] = []
    while len(results) < len(tasks):
        if len(results) >= at_least and time.time() >= context.deadline + grace:
            break
        results += run_fits(tasks[len(results) :][: context.concurrency], context.child())
        context.report(len(results) / len(tasks))
    return results


def stagger_deadlines(tasks: Sequence[FitTask], context: FitContext) -> list[FitTask]:
    """Give each wave of tasks an equal share of the time, so that the last are not starved."""
    waves = math.ceil(len(tasks) / context.concurrency)
    deadlines = [context.with_time_share((wave + 1) / waves).deadline for wave in range(waves)]
    return [
        replace(task, context=task.context.child(deadline=deadlines[index // context.concurrency]))
        for index, task in enumerate(tasks)
    ]


def _submit(task: FitTask, executor: FitExecutor, threads: int) -> Future[FitResult]:
    """Submit the task apart from its table, which a cluster is sent only once."""
    data = task.data
    work = partial(
        _run_submitted,
        task.spec,
        (data.rows, data.weights, data.columns),
        task.context.without_executor(threads),
        task.test_rows,
        task.predict_until,
    )
    return executor.pool.submit(work, executor.broadcast(data.table))


def _run_submitted(
    spec: Spec,
    view: tuple[Indices, Vector, Indices],
    context: FitContext,
    test_rows: Indices | None,
    predict_until: float,
    table: TrainingTable,
) -> FitResult:
    configure_process()  # This may be a cluster's worker.
    return _run(FitTask(spec, TrainingSet(table, *view), context, test_rows, predict_until))


def _run(task: FitTask) -> FitResult:
    started = time.perf_counter()
    fitted = fit(task.spec, task.data, task.context)
    predictions, fitted_at = None, time.perf_counter()
    if task.test_rows is not None:
        x = task.data.table.x.take(task.test_rows, axis=0)
        predictions = _predict_until(fitted.node, x, task.predict_until)
    ended = time.perf_counter()
    return FitResult(fitted, predictions, ended - started, ended - fitted_at)


def _predict_until(node: Node, x: Matrix, deadline: float) -> Decision:
    """Predict `x` in slices until the deadline: k-NN and SVMs predict slower than they fit."""
    if deadline == math.inf:
        return node.decide(x)
    parts: list[Decision] = []
    done, step = 0, FIRST_SLICE_ROWS
    while not parts or (done < len(x) and time.time() < deadline):
        started = time.time()
        parts.append(node.decide(x[done : done + step]))
        done += step
        if time.time() - started < SLICE_SECONDS:
            step *= 4
    return Decision.concatenate(parts)
