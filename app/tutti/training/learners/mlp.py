"""A multi-layer perceptron: Adam at three falling rates, with the weights averaged on the way."""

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
from tutti.training.learners.mlp_optimizer import AveragedAdam
from tutti.training.learners.preprocessing import SOFTNESS, PreprocessingOptions, fit_preprocessor
from tutti.training.learners.target import EncodedTarget
from tutti.training.validation.splits import holdout

STRAIGHT, CURVED = PreprocessingOptions(SOFTNESS), PreprocessingOptions(SOFTNESS, max_knots=320)
RATES = (1.0, 0.3, 0.07)
STAGE_ENDS = (0.5, 0.8, 1.0)
"""How much of the epochs, or of the time, is spent when each rate's stage ends."""
PATIENCE = (5, 3, 2)
"""How many rounds without a gain end each stage early."""
ROUNDS = 30
"""About how often a whole fit stops to average its weights and to look at the clock."""
ROUND_WORK = 2e9
WATCHED_SHARE = 0.12
LEAST_WATCHED, MOST_WATCHED = 25, 4000


@dataclass
class _Watch:
    """Judges networks on rows set aside. Without any, the latest is always the best."""

    rows: TrainingSet | None
    least: tuple[float, float] = (math.inf, math.inf)

    def improves(self, network: DenseNetwork) -> bool:
        if self.rows is None:
            return True
        rows, table = self.rows, self.rows.table
        answers = network.decide(rows.full_x)
        # A metric of labels often stands still while the probabilities get better.
        smooth: Metric = "log_loss" if rows.classifies else "rmse"
        asked = loss(table.metric, rows.y, answers, rows.weights, table.positive)
        losses = (asked, loss(smooth, rows.y, answers, rows.weights, table.positive))
        if losses > self.least:
            return False
        self.least = losses
        return True


def fit_mlp(spec: Mlp, data: TrainingSet, context: FitContext) -> Fitted:
    preparation = fit_preprocessor(data, CURVED if spec.splines else STRAIGHT)
    if not preparation.width:
        return Fitted(EncodedTarget.of(data).baseline(preparation, data), spec)
    learned, watched = _set_aside(data, context.seed) if spec.early_stopping else (data, None)
    epochs = spec.max_iter or _usual_epochs(len(learned))
    batch = min(spec.batch_size or _usual_batch(len(learned) * epochs), len(learned))
    total = math.ceil(epochs * len(learned) / batch)
    planned = spec.stage_steps or np.diff(np.ceil(np.multiply([0, *STAGE_ENDS], total))).tolist()
    descent, watch = (
        AveragedAdam(spec, preparation, learned, batch, total, context.seed),
        _Watch(watched),
    )
    stride = max(1, min(total // ROUNDS, int(ROUND_WORK / descent.step_work)))
    clocks = [context.with_time_share(end) for end in STAGE_ENDS]

    allowed = [int(steps) for steps in planned]
    for stage, (rate, clock) in enumerate(zip(RATES, clocks, strict=True)):
        descent.restart(spec.learning_rate_init * rate)
        stale = 0
        for done in range(0, allowed[stage], stride):
            if (stage or done) and clock.out_of_time:
                allowed[stage] = done
                break
            descent.advance(min(stride, allowed[stage] - done))
            stale = 0 if watch.improves(descent.network()) else stale + stride
            if not stale:
                descent.mark()
            context.report(min(1.0, (sum(planned[:stage]) + done) / total))
            if stale >= PATIENCE[stage] * max(stride, total // ROUNDS):
                break
    node = descent.finish()
    if allowed == planned:
        return Fitted(node, spec)
    return Fitted(node, spec.model_copy(update={"stage_steps": allowed}), truncated=True)


def _set_aside(data: TrainingSet, seed: int) -> tuple[TrainingSet, TrainingSet | None]:
    """The rows to learn from, and those to stop early on if enough can be spared."""
    fold = holdout(data, min(WATCHED_SHARE, MOST_WATCHED / len(data)), seed)
    if fold is None or not LEAST_WATCHED <= len(fold.test) < len(fold.train):
        return data, None
    learned = data.take(fold.train)
    loses_class = data.classifies and len(np.unique(learned.y)) < len(np.unique(data.y))
    if loses_class or np.ptp(learned.y) == 0:
        return data, None
    return learned, data.take(fold.test)


def _usual_epochs(rows: int) -> int:
    return int(np.clip(5000 / math.sqrt(rows), 5, 100))


def _usual_batch(rows_shown: int) -> int:
    """Each step has a fixed cost, so batches grow once there are steps enough."""
    return int(np.clip(rows_shown // 1000, 32, 512))
