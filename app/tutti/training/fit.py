"""The one entry through which every spec is fitted, and so the reason that kinds nest."""

import importlib
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from tutti.arrays import Indices, Matrix
from tutti.runtime.node import Decision, Node
from tutti.runtime.wiring import Constant
from tutti.spec.ensembles import Spec
from tutti.training.imbalance import fit_tilted, is_tilted
from tutti.training.library_warnings import silence
from tutti.training.sample import Fitted, Problem, Sample

# Each module has a function `fit_<its name>`. They are named here, not imported, because the
# ensembles among them import this module to fit their members.
MODULES = {
    "tree": "tree",
    "linear": "linear",
    "svm": "svm",
    "naive_bayes": "naive_bayes",
    "knn": "knn",
    "mlp": "mlp",
    "bagging": "bagging",
    "random_forest": "forest",
    "extra_trees": "forest",
    "adaboost": "adaboost",
    "gradient_boosting": "gradient_boosting",
    "voting": "voting",
    "blending": "blending",
    "stacking": "stacking",
    "isolation_forest": "isolation_forest",
    "column": "borrowing",
    "version": "borrowing",
    "auto": "auto",
}
# These need neither features nor a varied target, or have members that do not.
ALWAYS_FITTED = ("voting", "blending", "stacking", "bagging", "column", "version")
# Of the time that is left, what a trial may take past its turn to finish answering.
GRACE_SHARE = 0.15
FIRST_SLICE_ROWS, SLICE_SECONDS = 256, 0.05


def fit(spec: Spec, sample: Sample) -> Fitted:
    if spec.kind not in ALWAYS_FITTED and _nothing_to_learn(sample):
        return Fitted(Constant(sample.mean_outputs()), spec)
    learn = method(spec.kind)
    return fit_tilted(spec, sample, learn) if is_tilted(spec, sample) else learn(spec, sample)


@cache
def method(kind: str) -> Callable[[Any, Sample], Fitted]:
    module = importlib.import_module(f"tutti.training.{MODULES[kind]}")
    # Fits run side by side, and a sum's last digits would depend on how BLAS shared it out.
    threadpool_limits(1, "blas")
    silence()
    learn: Callable[[Any, Sample], Fitted] = getattr(module, f"fit_{MODULES[kind]}")
    return learn


def _nothing_to_learn(sample: Sample) -> bool:
    return sample.problem.task != "anomaly" and (not len(sample.columns) or np.ptp(sample.y) == 0)


@dataclass(frozen=True, eq=False)
class Trial:
    """A fit, and the problem's rows that it is then asked about."""

    spec: Spec
    sample: Sample
    asked: Indices | None = None
    gives_up: float = math.inf
    """When it stops answering, and returns answers for only the first rows of `asked`."""


class Outcome(NamedTuple):
    fitted: Fitted
    answers: Decision | None
    seconds: float
    answering: float
    """The part of `seconds` that went on the answers."""


def fit_all(fits: Sequence[tuple[Spec, Sample]], within: Sample) -> list[Fitted]:
    return [outcome.fitted for outcome in run([Trial(*each) for each in fits], within)]


def run(trials: Sequence[Trial], within: Sample) -> list[Outcome]:
    """Run trials side by side where `within` has a crew, and otherwise in turn."""
    crew = within.crew
    if crew is None or len(trials) == 1:
        outcomes = []
        for trial in trials:
            outcomes.append(_attempt(trial))
            within.report(len(outcomes) / len(trials))
        return outcomes
    threads = max(1, within.threads // len(trials))
    futures = [
        crew.executor.submit(
            _attempt_remotely, crew.share(trial.sample.problem), _Order(trial, threads)
        )
        for trial in trials
    ]
    try:
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            within.report(done / len(trials))
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def run_while_time_lasts(trials: Sequence[Trial], within: Sample, least: int) -> list[Outcome]:
    """Run trials in turns, and start none past the deadline once `least` are done."""
    if within.deadline == math.inf:
        return run(trials, within)
    grace = GRACE_SHARE * max(0.0, within.deadline - time.time())
    timed = [replace(t, gives_up=t.sample.deadline + grace) for t in in_turns(trials, within)]
    outcomes: list[Outcome] = []
    while len(outcomes) < len(trials):
        if len(outcomes) >= least and time.time() >= within.deadline + grace:
            break
        outcomes += run(timed[len(outcomes) :][: within.width], within.part())
        within.report(len(outcomes) / len(trials))
    return outcomes


def in_turns(trials: Sequence[Trial], within: Sample) -> list[Trial]:
    """Give trials of like cost like shares of the time, so that the last are not starved."""
    turns = -(-len(trials) // within.width)
    deadlines = [within.within((turn + 1) / turns).deadline for turn in range(turns)]
    return [
        replace(trial, sample=replace(trial.sample, deadline=deadlines[index // within.width]))
        for index, trial in enumerate(trials)
    ]


def _attempt(trial: Trial) -> Outcome:
    started = time.perf_counter()
    fitted = fit(trial.spec, trial.sample)
    answers, asked_at = None, time.perf_counter()
    if trial.asked is not None:
        x = trial.sample.problem.x.take(trial.asked, axis=0)
        answers = _answer(fitted.node, x, trial.gives_up)
    ended = time.perf_counter()
    return Outcome(fitted, answers, ended - started, ended - asked_at)


def _answer(node: Node, x: Matrix, gives_up: float) -> Decision:
    """Neighbours and kernel machines take far longer to answer than to fit, so watch the clock."""
    if gives_up == math.inf:
        return node.decide(x)
    parts: list[Decision] = []
    done, step = 0, FIRST_SLICE_ROWS
    while not parts or (done < len(x) and time.time() < gives_up):
        started = time.time()
        parts.append(node.decide(x[done : done + step]))
        done += step
        if time.time() - started < SLICE_SECONDS:
            step *= 4
    return Decision.joined(parts)


class _Order:
    """A trial without its problem. It is no dataclass, as a cluster would search inside one."""

    def __init__(self, trial: Trial, threads: int) -> None:
        sample = replace(trial.sample.part(), crew=None, threads=threads)
        self._sample = {field.name: getattr(sample, field.name) for field in fields(sample)}
        del self._sample["problem"]
        self._spec, self._asked, self._gives_up = trial.spec, trial.asked, trial.gives_up

    def trial(self, problem: Problem) -> Trial:
        return Trial(self._spec, Sample(problem, **self._sample), self._asked, self._gives_up)


def _attempt_remotely(problem: Problem, order: _Order) -> Outcome:
    return _attempt(order.trial(problem))
