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
    "Differences in bias between the two specs are still real. Name a 'truth' column to part them."
)


def bias_variance(
    request: BiasVarianceRequest,
    data: TrainingSet,
    context: FitContext,
    truth: Matrix | None,
    notes: list[str],
) -> BiasVariance:
    """`truth` holds the ideal outputs for each row of the sample."""
    fold = split_or_refuse(data, TEST_SHARE, context.seed)
    rng = np.random.default_rng(context.seed)
    key = GroundTruth.of_sample(data).take(fold.test).draw(TEST_ROWS, rng)
    specs = [request.ensemble] if request.base is None else [request.ensemble, request.base]
    train, asked = data.take(fold.train), data.rows[key.positions]
    tasks = (
        FitTask(spec, resample, context.child(seed=seed), asked)
        for seed in context.seeds(request.rounds)
        for resample in [
            train.resampled(draw_rows(train, seed, None, bootstrap=True, balance=False))
        ]
        for spec in specs
    )
    spreads = [_Spread(key) for _ in specs]
    for at, result in enumerate(in_batches(tasks, request.rounds * len(specs), context)):
        assert result.predictions is not None
        spreads[at % len(specs)].add(result.predictions.outputs)
    ideal = None if truth is None else truth[key.positions]
    ensemble, *base = (each.parts(spec, ideal) for each, spec in zip(spreads, specs, strict=True))
    return BiasVariance(
        ensemble=ensemble,
        base=base[0] if base else None,
        rounds=request.rounds,
        test_rows=len(key),
        notes=[*notes, NOISE_UNKNOWN] if truth is None else notes,
        findings=list(_findings(ensemble, base[0])) if base else [],
    )


class _Spread:
    """The running mean and scatter of the refits' outputs, by Welford's method."""

    def __init__(self, key: GroundTruth) -> None:
        self.key = key
        self.rounds = 0
        self.centre = np.zeros((len(key), key.classes or 1))
        self.scatter = 0.0

    def add(self, outputs: Matrix) -> None:
        self.rounds += 1
        self.scatter += self._distance(outputs, self.centre) * (1 - 1 / self.rounds)
        self.centre += (outputs - self.centre) / self.rounds

    def parts(self, spec: Spec, truth: Matrix | None) -> ErrorDecomposition:
        recorded = self.key.ideal()
        scatter = self.scatter / self.rounds
        off_centre = self._distance(self.centre, recorded if truth is None else truth)
        # The mean of a few refits still varies, and that share of its miss is variance, not bias.
        unsettled = min(off_centre, scatter / (self.rounds - 1))
        noise = None if truth is None else self._distance(recorded, truth)
        return ErrorDecomposition(
            spec=spec,
            error=off_centre + scatter + (noise or 0),
            bias=off_centre - unsettled,
            variance=scatter + unsettled,
            noise=noise,
            measured_error=self._distance(self.centre, recorded) + scatter,
        )

    def _distance(self, outputs: Matrix, others: Matrix) -> float:
        # Of two classes one says it all, as in the Brier score.
        squares = np.square(outputs - others).sum(axis=1) / (2 if self.key.classes == 2 else 1)
        return float(self.key.mean(squares))


def _findings(ensemble: ErrorDecomposition, base: ErrorDecomposition) -> Iterator[str]:
    bias = "bias and noise together" if base.noise is None else "bias"
    for part, own, other in [
        ("variance", ensemble.variance, base.variance),
        (bias, ensemble.bias, base.bias),
    ]:
        cut = error_reduction(own, other)
        if cut is not None and abs(cut) >= CLEAR_CHANGE:
            verb = "cuts" if cut > 0 else "raises"
            yield f"The ensemble {verb} its base learner's {part} by {abs(cut):.0%}."
        elif cut is not None:
            yield f"The ensemble leaves its base learner's {part} about the same."
