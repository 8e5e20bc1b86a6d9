"""A boosting run that its caller advances, a few rounds at a time."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices, Matrix
from tutti.data.encoding.feature import Feature
from tutti.errors import Code, TuttiError
from tutti.model.trees.arrays import Trees
from tutti.model.trees.boosted import BoostedTrees, apply_link
from tutti.model.trees.leaf_values import LeafValues
from tutti.spec.boosting import GradientBoosting
from tutti.training.boosting import parallel
from tutti.training.boosting.binning import bin_features
from tutti.training.boosting.export import export_trees
from tutti.training.boosting.kernel import LEADER, MAX_SPLITLESS_ROUNDS, boost
from tutti.training.boosting.objectives import huber_delta, objective_of
from tutti.training.boosting.rules import minimum_rows, noise_penalties, rules_of
from tutti.training.boosting.state import HUBER
from tutti.training.boosting.workspace import allocate, nothing_grown, with_room
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet, TrainingTable

CALL_SECONDS = 0.01
"""About how long the kernel runs between two looks at the clock."""
MIN_THREADED_ROWS = 2**14
"""Threads that binned shorter columns would mostly wait for the GIL."""
DIVERGED = 1e12
"""A leaf value, in standard deviations, that only a run which has diverged can reach."""


class Booster:
    """Learns from `data`, and keeps its outputs on `watch` up to date.

    It keeps the table's monotone constraints, which need a single margin, so at most two classes.
    Any thread may use a booster, one at a time.
    """

    def __init__(
        self,
        spec: GradientBoosting,
        data: TrainingSet,
        context: FitContext,
        watch: TrainingSet | None = None,
    ) -> None:
        if data.table.outputs > 2 and data.table.monotone:
            raise ValueError("Monotone constraints need at most two classes.")
        self._spec, self._data, self._context = spec, data, context
        rows = data.rows if watch is None else np.append(data.rows, watch.rows)
        # The copy takes the targets that it caches with it.
        objective = objective_of(spec, replace(data))
        small = len(rows) < MIN_THREADED_ROWS
        self._binned = bin_features(
            data.table.x,
            rows,
            len(data),
            data.columns,
            np.array([feature.levels for feature in data.features]),
            spec.max_bins,
            *minimum_rows(spec, data),
            (FitContext() if small else context).map_in_threads,
        )
        features = self._binned.codes.features
        columns = (data.table.features[at].column for at in features["column"])
        features["monotone"] = [data.table.monotone.get(name, 0) for name in columns]
        rules = rules_of(spec, data, objective, features, context.threads)

        margins = np.repeat(objective.start.astype(np.float32)[:, None], len(rows), axis=1)
        weights = data.weights / data.weights.mean() if np.ptp(data.weights) else np.empty(0)
        self._workspace = allocate(
            self._binned.codes,
            objective.targets,
            weights.astype(np.float32),
            margins,
            noise_penalties(spec, objective),
            rules,
            context.seeds(1)[0],
        )
        self._workspace.progress["loss_parameter"] = objective.parameter
        self._objective, self._rules = objective, rules
        self._grown = nothing_grown(len(margins))
        self._helpers = ThreadPoolExecutor(max(1, rules.threads - 1))
        self._stride = 1

    @property
    def rounds(self) -> int:
        """How many trees have been grown."""
        return int(self._workspace.progress["rounds"][0])

    @property
    def finished(self) -> bool:
        """Whether the spec's rounds are done, or nothing is left to learn."""
        stalled = self._workspace.progress["splitless_rounds"][0] >= MAX_SPLITLESS_ROUNDS
        return self.rounds >= self._spec.n_estimators or bool(stalled)

    def advance(self, rounds: int) -> None:
        """Boost that many rounds; fewer once finished or out of time, but never none in all."""
        last = min(self.rounds + rounds, self._spec.n_estimators)
        counters = parallel.new_counters(self._rules.threads)
        try:
            # Waking a thread can take milliseconds, so helpers stay for all calls of the kernel.
            for thread in range(1, self._rules.threads):
                self._helpers.submit(self._run_kernel, last, counters, thread)
            while self.rounds < last and not self.finished:
                if self.rounds and self._context.out_of_time:
                    return
                self._boost(min(self._stride, last - self.rounds), counters)
                self._context.report(self.rounds / self._spec.n_estimators)
        finally:
            parallel.dismiss(counters)

    def _boost(self, rounds: int, counters: Indices) -> None:
        """Boost that many rounds in one call, and choose how many the next may have."""
        started = time.perf_counter()
        rows, progress = self._workspace.rows, self._workspace.progress
        if self._rules.loss == HUBER:
            residuals = rows.margins[0, : len(rows.targets)] - rows.targets
            progress["loss_parameter"] = huber_delta(residuals)
        self._grown = with_room(self._grown, progress, rounds * self._rules.max_leaves)
        self._run_kernel(self.rounds + rounds, counters, LEADER)
        if self._rules.loss != HUBER:
            fitting = rounds * CALL_SECONDS / max(time.perf_counter() - started, 1e-6)
            self._stride = max(1, min(int(fitting), 8 * self._stride, 1000))

    def _run_kernel(self, last_round: int, counters: Indices, thread: int) -> None:
        boost(*self._workspace, self._rules, self._grown, last_round, counters, thread)

    def watched(self) -> Matrix:
        """Return the outputs on the watched rows after the rounds so far, to float32's digits."""
        objective, margins = self._objective, self._workspace.rows.margins
        sums = margins[:, len(self._data) :].T.astype(np.float64, order="C") * objective.unit
        outputs = self._data.table.outputs
        return apply_link(sums, objective.centre, objective.link, objective.positions, outputs)

    def compile(self, rounds: int) -> BoostedTrees:
        """Return the model as it stood after that many rounds."""
        objective = self._objective
        table, values = export_trees(self._grown, rounds, self._binned)
        if not (np.abs(values) < DIVERGED).all():
            raise TuttiError(
                Code.TRAINING_FAILED,
                f"Gradient boosting diverged at a learning_rate of {self._spec.learning_rate:g}. "
                "Use a lower one, such as 0.1.",
            )
        base = objective.centre
        if objective.link == "softmax":
            # A node has one base, so each class's own goes into the first tree.
            values[: (table.starts[1] + 1) // 2] += objective.start
        else:
            base += float(objective.start[0])
        trees = Trees.of(table, LeafValues.of(values * objective.unit))
        return BoostedTrees(
            trees, base, objective.link, objective.positions, self._data.table.outputs
        )


def compile_booster() -> None:
    """Compile the kernels, or load them from the cache, so that no job has to wait for them."""
    values = np.arange(2.0)
    data = TrainingSet.whole(
        TrainingTable(values[:, None], values, "regression", (Feature("x", "x"),))
    )
    Booster(GradientBoosting(), data, FitContext()).advance(1)
