"""Split a spec's squared error into bias, variance and noise, by refitting it on resamples.

Bias is how far the mean of the refits lies from the truth, variance how far each lies from that
mean, and noise how far the recorded target lies from the truth.
"""

from collections.abc import Iterator

import numpy as np

from tutti.analysis.studies.resampling import in_batches, split_or_refuse
from tutti.arrays import Matrix
from tutti.metrics.row_losses import GroundTruth, error_reduction
from tutti.schemas.analyses import BiasVariance, BiasVarianceRequest, ErrorDecomposition
from tutti.spec.ensembles import Spec
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.ensembles.bootstrap import draw_rows
from tutti.training.parallel import FitTask

TEST_SHARE = 0.3
TEST_ROWS = 5_000
CLEAR_CHANGE = 0.1

NOISE_UNKNOWN = (
    "Each row's target was seen once, so noise cannot be told from bias, and 'bias' holds both. "
    "Differences in bias between the two specs are still real. A 'truth' column separates them."
)


def bias_variance(
    request: BiasVarianceRequest,
    data: TrainingSet,
    context: FitContext,
    truth: Matrix | None,
    notes: list[str],
) -> BiasVariance:
    """Decompose the error of the ensemble, and of its base learner, over bootstrap refits.

    `truth` holds each row's noise-free outputs, of shape (rows, outputs), if they are known.
    """
    fold = split_or_refuse(data, TEST_SHARE, context.seed)
    rng = np.random.default_rng(context.seed)
    observed = GroundTruth.of(data.y, data.weights, data.table.outputs)
    observed = observed.take(fold.test).draw(TEST_ROWS, rng)
    specs = [request.ensemble] if request.base is None else [request.ensemble, request.base]
    train, test_rows = data.take(fold.train), data.rows[observed.positions]
    tasks = (
        FitTask(spec, resample, context.child(seed=seed), test_rows)
        for seed, resample in _bootstraps(train, context.seeds(request.rounds))
        for spec in specs
    )
    moments = [_RunningMoments(observed) for _ in specs]
    for at, result in enumerate(in_batches(tasks, request.rounds * len(specs), context)):
        assert result.predictions is not None
        moments[at % len(specs)].add(result.predictions.outputs)
    ideal = None if truth is None else truth[observed.positions]
    ensemble, *base = (m.decompose(spec, ideal) for m, spec in zip(moments, specs, strict=True))
    return BiasVariance(
        ensemble=ensemble,
        base=base[0] if base else None,
        rounds=request.rounds,
        test_rows=len(observed),
        notes=[*notes, NOISE_UNKNOWN] if truth is None else notes,
        findings=list(_findings(ensemble, base[0])) if base else [],
    )


def _bootstraps(data: TrainingSet, seeds: list[int]) -> Iterator[tuple[int, TrainingSet]]:
    for seed in seeds:
        yield seed, data.resampled(draw_rows(data, seed, None, bootstrap=True, balance=False))


class _RunningMoments:
    """The running mean and scatter of the refits' outputs, by Welford's method."""

    def __init__(self, observed: GroundTruth) -> None:
        self.observed = observed
        self.rounds = 0
        self.centre = np.zeros((len(observed), observed.classes or 1))
        self.scatter = 0.0

    def add(self, outputs: Matrix) -> None:
        self.rounds += 1
        self.scatter += self._distance(outputs, self.centre) * (1 - 1 / self.rounds)
        self.centre += (outputs - self.centre) / self.rounds

    def decompose(self, spec: Spec, truth: Matrix | None) -> ErrorDecomposition:
        recorded = self.observed.ideal_outputs()
        scatter = self.scatter / self.rounds
        squared_bias = self._distance(self.centre, recorded if truth is None else truth)
        # The mean of a few refits still varies. That part of its error is variance, not bias.
        correction = min(squared_bias, scatter / (self.rounds - 1))
        noise = None if truth is None else self._distance(recorded, truth)
        return ErrorDecomposition(
            spec=spec,
            error=squared_bias + scatter + (noise or 0),
            bias=squared_bias - correction,
            variance=scatter + correction,
            noise=noise,
            measured_error=self._distance(self.centre, recorded) + scatter,
        )

    def _distance(self, outputs: Matrix, others: Matrix) -> float:
        # With two classes only one counts, as in the Brier score.
        squares = np.square(outputs - others).sum(axis=1) / (2 if self.observed.classes == 2 else 1)
        return float(self.observed.mean(squares))


def _findings(ensemble: ErrorDecomposition, base: ErrorDecomposition) -> Iterator[str]:
    bias = "bias and noise together" if base.noise is None else "bias"
    for part, own, other in [
        ("variance", ensemble.variance, base.variance),
        (bias, ensemble.bias, base.bias),
    ]:
        reduction = error_reduction(own, other)
        if reduction is not None and abs(reduction) >= CLEAR_CHANGE:
            verb = "cuts" if reduction > 0 else "raises"
            yield f"The ensemble {verb} its base learner's {part} by {abs(reduction):.0%}."
        elif reduction is not None:
            yield f"The ensemble leaves its base learner's {part} about the same."
