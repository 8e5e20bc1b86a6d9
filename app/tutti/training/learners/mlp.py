"""A multi-layer perceptron: trained at three falling rates, with its weights averaged."""

import math
from dataclasses import dataclass

import numpy as np

from tutti.metrics.scores import loss
from tutti.model.learners.network import DenseNetwork
from tutti.spec.base import Metric
from tutti.spec.learners import Mlp
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.learners.mlp_optimizer import AveragedOptimizer
from tutti.training.learners.preprocessing import SOFT_CLIP, fit_preprocessor
from tutti.training.learners.target import EncodedTarget
from tutti.training.validation.splits import holdout

RATES = (1.0, 0.3, 0.07)
STAGE_ENDS = (0.5, 0.8, 1.0)
"""How much of the epochs, or of the time, is spent when each rate's stage ends."""
PATIENCE = (5, 3, 2)
"""How many rounds without improvement end each stage early."""
ROUNDS = 30
"""About how often a whole fit stops to average its weights and to check the deadline."""
ROUND_WORK = 2e9
MAX_KNOTS = {"adam": 320, "muon": 128}
ENOUGH_STEPS = {"adam": 1000, "muon": 300}
VALIDATION_SHARE = 0.12
MIN_VALIDATION_ROWS, MAX_VALIDATION_ROWS = 25, 4000


@dataclass
class _EarlyStopping:
    """Tracks the best validation loss. Without validation rows, the latest network is the best."""

    rows: TrainingSet | None
    best: tuple[float, float] = (math.inf, math.inf)

    def improves(self, network: DenseNetwork) -> bool:
        """Return whether `network` is at least as good as the best so far, and record it if so."""
        if self.rows is None:
            return True
        rows, table = self.rows, self.rows.table
        decision = network.decide(rows.full_x)
        # A metric of labels often stands still while the probabilities get better.
        smooth: Metric = "log_loss" if rows.classifies else "rmse"
        asked = rows.loss(decision)
        losses = (asked, loss(smooth, rows.y, decision, rows.weights, table.positive))
        if losses > self.best:
            return False
        self.best = losses
        return True


def fit_mlp(spec: Mlp, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit a perceptron in stages, each at a lower learning rate and from the best weights so far.

    If the deadline cuts a stage short, the resolved spec's `stage_steps` records where.
    """
    knots = MAX_KNOTS[spec.solver] * spec.splines
    preprocessor = fit_preprocessor(data, SOFT_CLIP, max_levels=64, max_knots=knots)
    if not preprocessor.width:
        return Fitted(EncodedTarget.of(data).baseline(preprocessor), spec)
    train, validation = _validation_split(spec, data, context.seed)
    epochs = spec.max_iter or _default_epochs(len(train))
    batch = min(spec.batch_size or default_batch(spec, len(train) * epochs), len(train))
    total = math.ceil(epochs * len(train) / batch)
    planned = spec.stage_steps or np.diff(np.ceil(np.multiply([0, *STAGE_ENDS], total))).tolist()
    optimizer = AveragedOptimizer(spec, preprocessor, train, batch, total, context.seed)
    stopping = _EarlyStopping(validation)
    stride = max(1, min(total // ROUNDS, int(ROUND_WORK / optimizer.step_work)))
    stage_contexts = [context.with_time_share(end) for end in STAGE_ENDS]

    allowed = [int(steps) for steps in planned]
    for stage, (rate, stage_context) in enumerate(zip(RATES, stage_contexts, strict=True)):
        optimizer.restart(spec.learning_rate_init * rate)
        stale = 0
        for done in range(0, allowed[stage], stride):
            if (stage or done) and stage_context.out_of_time:
                allowed[stage] = done
                break
            optimizer.advance(min(stride, allowed[stage] - done))
            stale = 0 if stopping.improves(optimizer.network()) else stale + stride
            if not stale:
                optimizer.checkpoint()
            context.report(min(1.0, (sum(planned[:stage]) + done) / total))
            if stale >= PATIENCE[stage] * max(stride, total // ROUNDS):
                break
    node = optimizer.finish()
    if allowed == planned:
        return Fitted(node, spec)
    return Fitted(node, spec.model_copy(update={"stage_steps": allowed}), truncated=True)


def _validation_split(
    spec: Mlp, data: TrainingSet, seed: int
) -> tuple[TrainingSet, TrainingSet | None]:
    """Return the rows to train on, and those to stop early on if enough can be spared."""
    share = min(VALIDATION_SHARE, MAX_VALIDATION_ROWS / len(data))
    fold = holdout(data, share, seed) if spec.early_stopping else None
    if fold is None or not MIN_VALIDATION_ROWS <= len(fold.test) < len(fold.train):
        return data, None
    train = data.take(fold.train)
    loses_class = data.classifies and len(np.unique(train.y)) < len(np.unique(data.y))
    if loses_class or np.ptp(train.y) == 0:
        return data, None
    return train, data.take(fold.test)


def _default_epochs(rows: int) -> int:
    return int(np.clip(5000 / math.sqrt(rows), 5, 100))


def default_batch(spec: Mlp, rows_shown: int) -> int:
    """Return a batch size. Each step has a fixed cost, so batches grow once steps are plenty."""
    return int(np.clip(rows_shown // ENOUGH_STEPS[spec.solver], 32, 512))
