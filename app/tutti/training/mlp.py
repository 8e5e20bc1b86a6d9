"""A multi-layer perceptron: Adam at three falling rates, with the weights averaged on the way."""

import math
from dataclasses import dataclass

import numpy as np

from tutti.runtime.learners.network import Network
from tutti.runtime.metrics import loss
from tutti.spec.base import Metric
from tutti.spec.learners import Mlp
from tutti.training.mlp_descent import Descent
from tutti.training.preparation import SOFTNESS, Recipe, learn_preparation
from tutti.training.sample import Fitted, Sample
from tutti.training.splits import holdout
from tutti.training.target import Target

STRAIGHT, CURVED = Recipe(SOFTNESS), Recipe(SOFTNESS, max_knots=320)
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

    rows: Sample | None
    least: tuple[float, float] = (math.inf, math.inf)

    def improves(self, network: Network) -> bool:
        if self.rows is None:
            return True
        rows, problem = self.rows, self.rows.problem
        answers = network.decide(rows.full_x)
        # A metric of labels often stands still while the probabilities get better.
        smooth: Metric = "log_loss" if rows.classifies else "rmse"
        asked = loss(problem.metric, rows.y, answers, rows.weights, problem.positive)
        losses = (asked, loss(smooth, rows.y, answers, rows.weights, problem.positive))
        if losses > self.least:
            return False
        self.least = losses
        return True


def fit_mlp(spec: Mlp, sample: Sample) -> Fitted:
    preparation = learn_preparation(sample, CURVED if spec.splines else STRAIGHT)
    if not preparation.width:
        return Fitted(Target.of(sample).baseline(preparation, sample), spec)
    learned, watched = _set_aside(sample) if spec.early_stopping else (sample, None)
    epochs = spec.max_iter or _usual_epochs(len(learned))
    batch = min(spec.batch_size or _usual_batch(len(learned) * epochs), len(learned))
    total = math.ceil(epochs * len(learned) / batch)
    planned = spec.stage_steps or np.diff(np.ceil(np.multiply([0, *STAGE_ENDS], total))).tolist()
    descent, watch = Descent(spec, preparation, learned, batch, total), _Watch(watched)
    stride = max(1, min(total // ROUNDS, int(ROUND_WORK / descent.step_work)))
    clocks = [sample.within(end) for end in STAGE_ENDS]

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
            sample.report(min(1.0, (sum(planned[:stage]) + done) / total))
            if stale >= PATIENCE[stage] * max(stride, total // ROUNDS):
                break
    node = descent.finish()
    if allowed == planned:
        return Fitted(node, spec)
    return Fitted(node, spec.model_copy(update={"stage_steps": allowed}), truncated=True)


def _set_aside(sample: Sample) -> tuple[Sample, Sample | None]:
    """The rows to learn from, and those to stop early on if enough can be spared."""
    fold = holdout(sample, min(WATCHED_SHARE, MOST_WATCHED / len(sample)))
    if fold is None or not LEAST_WATCHED <= len(fold.test) < len(fold.train):
        return sample, None
    learned = sample.take(fold.train)
    loses_class = sample.classifies and len(np.unique(learned.y)) < len(np.unique(sample.y))
    if loses_class or np.ptp(learned.y) == 0:
        return sample, None
    return learned, sample.take(fold.test)


def _usual_epochs(rows: int) -> int:
    return int(np.clip(5000 / math.sqrt(rows), 5, 100))


def _usual_batch(rows_shown: int) -> int:
    """Each step has a fixed cost, so batches grow once there are steps enough."""
    return int(np.clip(rows_shown // 1000, 32, 512))
