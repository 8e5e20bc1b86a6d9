"""Support vector machines, with an RBF or a linear kernel."""

import time
from dataclasses import replace
from functools import partial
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
from tutti.training.core.data import PARITY_ROWS, TrainingSet
from tutti.training.core.fitted import Fitted, check_parity
from tutti.training.learners.preprocessing import SOFT_CLIP, compact_matrix, fit_preprocessor
from tutti.training.learners.svm_calibration import FitMargins, calibrate_margins
from tutti.training.learners.target import EncodedTarget

COST_EXPONENT = {"rbf": 2.2, "linear": 1.2}
"""A fit's time grows as the rows to this power."""
TRIAL_ROWS = 1000
STEPS_PER_ROW = 100
"""Far more than libsvm needs, unless C is so large that it would never converge."""


def fit_svm(spec: Svm, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit a one-vs-one classifier with calibrated probabilities, or a support vector regression.

    It learns from a random subsample where `max_samples` or the deadline calls for one.
    """
    soft_clip, max_levels = (SOFT_CLIP, 32) if spec.kernel == "rbf" else (0.0, 256)
    preprocessor = fit_preprocessor(data, soft_clip, max_levels, sparse=spec.kernel == "linear")
    if not preprocessor.width:
        return Fitted(EncodedTarget.of(data).baseline(preprocessor), spec)
    fit_margins = partial(_fit_rbf if spec.kernel == "rbf" else _fit_linear, spec, preprocessor)
    order = _subsample_order(data, context.seed)
    wanted = min(len(data), spec.max_samples or len(data))
    allowed = _affordable_rows(spec, fit_margins, data, context, order[:wanted])
    if allowed < wanted:
        spec = spec.model_copy(update={"max_samples": allowed})
    data = data.take(np.sort(order[: max(allowed, 2)]))
    node: Node = fit_margins(data)
    if data.classifies:
        node = calibrate_margins(node, data, context.seed, fit_margins)
    return Fitted(node, spec, truncated=allowed < wanted)


def _subsample_order(data: TrainingSet, seed: int) -> Indices:
    """Return shuffled positions, led by a row of each class so that no prefix lacks one."""
    order = np.random.default_rng(seed).permutation(len(data))
    if not data.classifies:
        return order
    firsts = np.unique(data.labels[order], return_index=True)[1]
    return np.concatenate([order[firsts], np.delete(order, firsts)])


def _affordable_rows(
    spec: Svm, fit_margins: FitMargins, data: TrainingSet, context: FitContext, order: Indices
) -> int:
    """Return how many rows can be fitted by the deadline, from timed fits on ever more of them.

    The solvers cannot be interrupted. Calibration takes about as long again as the margins, and
    more on few rows.
    """
    if np.isinf(context.deadline):
        return len(order)
    rows, affordable = TRIAL_ROWS, len(order)
    while 3 * rows <= affordable:
        started = time.time()
        fit_margins(data.take(np.sort(order[:rows])))
        spent, left = time.time() - started, max(context.deadline - time.time(), 0)
        estimate = rows * (left / (2.5 * spent)) ** (1 / COST_EXPONENT[spec.kernel])
        affordable = max(rows, min(len(order), int(estimate)))
        if estimate > 2 * len(order):
            break
        rows *= 3
    return affordable


def _fit_rbf(spec: Svm, preprocessor: Preprocessor, data: TrainingSet) -> KernelSvm:
    """Fit with libsvm a node that predicts the target, or a margin for each pair of classes."""
    target, x = EncodedTarget.of(data), data.full_x
    inputs = preprocessor.predict(x)
    total_variance = max(inputs.var() * preprocessor.width, 1e-3)
    gamma = 1 / total_variance if spec.gamma == "scale" else spec.gamma
    options = {"C": spec.C, "gamma": gamma, "max_iter": STEPS_PER_ROW * max(len(x), 1000)}
    if data.classifies:
        machine = SVC(decision_function_shape="ovo", random_state=0, **options)
        decide = machine.fit(inputs, target.y, target.weights).decision_function
        counts = machine.n_support_.astype(np.int64)
    else:
        machine = SVR(epsilon=spec.epsilon, **options)
        decide = machine.fit(inputs, target.y, target.weights).predict
        counts = np.array([len(machine.support_), 0])
    # With two classes, and only then, the library's margin is positive for the second.
    sign = -1.0 if len(target.seen) == 2 else 1.0
    duals = np.ascontiguousarray(sign * machine.dual_coef_.T)
    vectors, intercepts = inputs[machine.support_], sign * machine.intercept_
    node = KernelSvm(preprocessor, float(gamma), vectors, counts, duals, intercepts, OutputScaler())
    original = sign * decide(inputs[:PARITY_ROWS]).reshape(-1, len(intercepts))
    # A large C or gamma magnifies the rounding of both.
    tolerance = 1e-9 * max(1.0, np.abs(duals).sum() / 1e4) * max(1.0, gamma)
    check_parity("SVM", node.predict(x[:PARITY_ROWS]), original, tolerance)
    return replace(node, scaler=target.scaler or OutputScaler())


def _fit_linear(spec: Svm, preprocessor: Preprocessor, data: TrainingSet) -> DenseNetwork:
    """Do the same with liblinear's primal solvers, since the dual ones share one random state."""
    target, x = EncodedTarget.of(data), data.full_x
    inputs = compact_matrix(preprocessor, x)
    options = {"C": spec.C, "dual": False, "random_state": 0, "max_iter": 100}
    if data.classifies:
        machines = []
        for first, second in combinations(range(len(target.seen)), 2):
            rows = np.flatnonzero((target.y == first) | (target.y == second))
            wins = target.y[rows] == first
            machines.append(LinearSVC(**options).fit(inputs[rows], wins, target.weights[rows]))
        original = [machine.decision_function(inputs[:PARITY_ROWS]) for machine in machines]
    else:
        machine = LinearSVR(epsilon=spec.epsilon, loss="squared_epsilon_insensitive", **options)
        machines = [machine.fit(inputs, target.y, target.weights)]
        original = [machine.predict(inputs[:PARITY_ROWS])]
    layer = Layer(
        np.column_stack([machine.coef_.ravel() for machine in machines]),
        np.hstack([machine.intercept_ for machine in machines]),
    )
    node = DenseNetwork(preprocessor, (), layer, OutputScaler())
    check_parity("SVM", node.predict(x[:PARITY_ROWS]), np.column_stack(original))
    return replace(node, scaler=target.scaler or OutputScaler())
