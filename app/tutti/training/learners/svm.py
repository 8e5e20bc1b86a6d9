"""Support vector machines, with probabilities fitted on held-out margins."""

import time
from dataclasses import replace
from itertools import combinations

import numpy as np
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from tutti.arrays import Indices
from tutti.model.learners.layer import Layer
from tutti.model.learners.network import DenseNetwork
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.learners.svm import KernelSvm
from tutti.model.node import Node
from tutti.model.outputs import OutputScaler
from tutti.spec.learners import Svm
from tutti.training.core.context import FitContext
from tutti.training.core.data import CONFIRMED_ROWS, TrainingSet
from tutti.training.core.fitted import Fitted, confirm
from tutti.training.learners.preprocessing import (
    SOFTNESS,
    PreprocessingOptions,
    compact_matrix,
    fit_preprocessor,
    unit_weights,
)
from tutti.training.learners.svm_calibration import calibrate_margins
from tutti.training.learners.target import EncodedTarget

RECIPES = {
    "rbf": PreprocessingOptions(SOFTNESS, max_levels=32),
    "linear": PreprocessingOptions(max_levels=256, sparse=True),
}
GROWTH = {"rbf": 2.2, "linear": 1.2}
"""The power of the rows with which a fit's time grows."""
TRIAL_ROWS = 1000
STEPS_PER_ROW = 100
"""Far more than libsvm needs, unless C is so large that it would never converge."""


def fit_svm(spec: Svm, data: TrainingSet, context: FitContext) -> Fitted:
    preparation = fit_preprocessor(data, RECIPES[spec.kernel])
    if not preparation.width:
        return Fitted(EncodedTarget.of(data).baseline(preparation, data), spec)
    order = _draw_order(data, context.seed)
    wanted = min(len(data), spec.max_samples or len(data))
    allowed = _affordable_rows(spec, preparation, data, context, order[:wanted])
    if allowed < wanted:
        spec = spec.model_copy(update={"max_samples": allowed})
    data = data.take(np.sort(order[: max(allowed, 2)]))
    node = _fit_margins(spec, preparation, data)
    if data.classifies:
        node = calibrate_margins(
            node, data, context.seed, lambda part: _fit_margins(spec, preparation, part)
        )
    return Fitted(node, spec, truncated=allowed < wanted)


def _draw_order(data: TrainingSet, seed: int) -> Indices:
    """Shuffled positions, led by a row of each class, so that a short draw lacks none."""
    order = np.random.default_rng(seed).permutation(len(data))
    if not data.classifies:
        return order
    leaders = np.unique(data.labels[order], return_index=True)[1]
    return np.concatenate([order[leaders], np.delete(order, leaders)])


def _affordable_rows(
    spec: Svm, preparation: Preprocessor, data: TrainingSet, context: FitContext, order: Indices
) -> int:
    """The libraries cannot be stopped, so trials on ever more rows tell how many there is time for.

    Probabilities take about as long again as the margins, and more on few rows.
    """
    if np.isinf(context.deadline):
        return len(order)
    rows, affordable = TRIAL_ROWS, len(order)
    while 3 * rows <= affordable:
        started = time.time()
        _fit_margins(spec, preparation, data.take(np.sort(order[:rows])))
        spent, left = time.time() - started, max(context.deadline - time.time(), 0)
        reach = rows * (left / (2.5 * spent)) ** (1 / GROWTH[spec.kernel])
        affordable = max(rows, min(len(order), int(reach)))
        if reach > 2 * len(order):
            break
        rows *= 3
    return affordable


def _fit_margins(spec: Svm, preparation: Preprocessor, data: TrainingSet) -> Node:
    """A value, or a margin for each pair of the classes that the sample holds."""
    return (_fit_gaussian if spec.kernel == "rbf" else _fit_flat)(spec, preparation, data)


def _fit_gaussian(spec: Svm, preparation: Preprocessor, data: TrainingSet) -> KernelSvm:
    target, x = EncodedTarget.of(data), data.full_x
    prepared = preparation.predict(x)
    gamma = (
        1 / max(prepared.var() * preparation.width, 1e-3) if spec.gamma == "scale" else spec.gamma
    )
    options = {"C": spec.C, "gamma": gamma, "max_iter": STEPS_PER_ROW * max(len(x), 1000)}
    if data.classifies:
        machine = SVC(decision_function_shape="ovo", random_state=0, **options)
        decide = machine.fit(prepared, target.y, unit_weights(data)).decision_function
        counts = machine.n_support_.astype(np.int64)
    else:
        machine = SVR(epsilon=spec.epsilon, **options)
        decide = machine.fit(prepared, target.y, unit_weights(data)).predict
        counts = np.array([len(machine.support_), 0])
    # With two classes, and only then, the library's margin is positive for the second.
    sign = -1.0 if len(target.seen) == 2 else 1.0
    duals = np.ascontiguousarray(sign * machine.dual_coef_.T)
    vectors, intercepts = prepared[machine.support_], sign * machine.intercept_
    node = KernelSvm(preparation, float(gamma), vectors, counts, duals, intercepts, OutputScaler())
    original = sign * decide(prepared[:CONFIRMED_ROWS]).reshape(-1, len(intercepts))
    # A large C or gamma magnifies the rounding of both.
    tolerance = 1e-9 * max(1.0, np.abs(duals).sum() / 1e4) * max(1.0, gamma)
    confirm("SVM", node.predict(x[:CONFIRMED_ROWS]), original, tolerance)
    return replace(node, scaler=target.scaler or OutputScaler())


def _fit_flat(spec: Svm, preparation: Preprocessor, data: TrainingSet) -> DenseNetwork:
    """The primal solvers draw no random numbers, which liblinear would share among threads."""
    target, weights, x = EncodedTarget.of(data), unit_weights(data), data.full_x
    prepared = compact_matrix(preparation, x)
    options = {"C": spec.C, "dual": False, "random_state": 0, "max_iter": 100}
    if data.classifies:
        machines = []
        for first, second in combinations(range(len(target.seen)), 2):
            rows = np.flatnonzero((target.y == first) | (target.y == second))
            wins = target.y[rows] == first
            machines.append(LinearSVC(**options).fit(prepared[rows], wins, weights[rows]))
        original = [machine.decision_function(prepared[:CONFIRMED_ROWS]) for machine in machines]
    else:
        machine = LinearSVR(epsilon=spec.epsilon, loss="squared_epsilon_insensitive", **options)
        machines = [machine.fit(prepared, target.y, weights)]
        original = [machine.predict(prepared[:CONFIRMED_ROWS])]
    layer = Layer(
        np.column_stack([machine.coef_.ravel() for machine in machines]),
        np.hstack([machine.intercept_ for machine in machines]),
    )
    node = DenseNetwork(preparation, (), layer, OutputScaler())
    confirm("SVM", node.predict(x[:CONFIRMED_ROWS]), np.column_stack(original))
    return replace(node, scaler=target.scaler or OutputScaler())
