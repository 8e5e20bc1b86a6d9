"""Running a model over encoded rows, with any extras that were asked for."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from tutti.arrays import Matrix
from tutti.data.encoding import Encoded
from tutti.errors import Code, TuttiError
from tutti.inference import conformal
from tutti.inference.budget import checkpoint, slice_rows, slices
from tutti.inference.explain import explain
from tutti.inference.result import MemberDecision, PredictionResult
from tutti.model.model import Model
from tutti.model.node import Decision, Ensemble
from tutti.model.training_profile import far_values_warning
from tutti.schemas.predictions import PredictionQuery
from tutti.spec.base import Rule

_MEMBER_OUTPUTS_AT_ONCE = 2**18


@dataclass(frozen=True)
class PredictOptions:
    """The options of a request that change how it is answered. `PredictionQuery` describes each."""

    combine: Rule | None = None
    threshold: float | None = None
    members: bool = False
    interval: float | None = None
    explain: bool = False
    monitor: bool = True

    @classmethod
    def of(cls, query: PredictionQuery) -> "PredictOptions":
        """Take the options from a query."""
        return cls(
            query.combine,
            query.threshold,
            query.members,
            query.interval,
            query.explain,
            query.monitor,
        )


DEFAULT_OPTIONS = PredictOptions()


def predict(
    model: Model,
    encoded: Encoded,
    options: PredictOptions = DEFAULT_OPTIONS,
    pool: Executor | None = None,
    decision: Decision | None = None,
) -> PredictionResult:
    """Predict encoded rows, adding the members, intervals and explanations that are asked for.

    Long inputs are split over `pool`, which must not be the one that runs this call. `decision` is
    the model's own for these rows, if the caller already has it.
    """
    x, warnings = encoded.x, encoded.warnings
    if far := model.far_values(x):
        warnings = [*warnings, far_values_warning(far)]
    result = PredictionResult(model, decision or _decide(model, x, options, pool), warnings)
    if model.quantiles is not None:
        step = slice_rows(model.card.latency_us)
        run = map if pool is None or len(x) <= step else pool.map
        medians = slices(result.decision.outputs, step)
        result.quantiles = np.concatenate([*run(model.quantiles.predict, slices(x, step), medians)])
    if options.members:
        result.members = _member_decisions(model, x)
    if options.interval is not None and options.combine is not None:
        dropped = "'interval' is dropped: it was calibrated without 'combine'."
        result.warnings = [*result.warnings, dropped]
    elif options.interval is not None:
        _add_conformal(result, x, options.interval)
    if options.explain:
        result.explanations = explain(model, x, options.combine)
    return result


def require_ensemble(model: Model) -> Ensemble:
    """Return the model's ensemble node, or raise if it has no members that predict on their own."""
    ensemble = model.root.ensemble
    if ensemble is None:
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"A model of kind '{model.card.ensemble.kind}' has no members that predict on their "
            "own, so 'members' does not apply. Leave it out.",
        )
    return ensemble


def _decide(model: Model, x: Matrix, options: PredictOptions, pool: Executor | None) -> Decision:
    def decide(rows: Matrix) -> Decision:
        checkpoint()
        return model.decide(rows, combine=options.combine, threshold=options.threshold)

    step = slice_rows(model.card.latency_us)
    if pool is None or len(x) <= step:
        return decide(x)
    return Decision.concatenate(list(pool.map(decide, slices(x, step))))


def _member_decisions(model: Model, x: Matrix) -> list[MemberDecision]:
    ensemble, step = require_ensemble(model), slice_rows(model.card.latency_us)
    names, weights = ensemble.member_names, ensemble.member_weights
    values, labels = [], []
    for rows in slices(x, min(step, max(1, _MEMBER_OUTPUTS_AT_ONCE // len(names) // 8))):
        members = ensemble.predict_members(rows)
        # Only regression reads a member's outputs, and it has one.
        values.append(members.outputs[:, :, :1].copy())
        labels.append(members.labels)
    decisions = map(Decision, np.concatenate(values, axis=1), np.concatenate(labels, axis=1))
    listed = [None] * len(names) if weights is None else weights.tolist()
    return list(map(MemberDecision, names, listed, decisions))


def _add_conformal(result: PredictionResult, x: Matrix, level: float) -> None:
    """Add conformal intervals (regression) or label sets (classification) at this coverage."""
    model, outputs = result.model, result.decision.outputs
    if model.exposure is not None:
        unit, exposures = model.per_unit(x)
        rates = _decide(model, unit, DEFAULT_OPTIONS, None).outputs
        result.intervals = conformal.intervals(model, unit, rates, level) * exposures[:, None]
    elif model.card.task == "regression":
        result.intervals = conformal.intervals(model, x, outputs, level)
    else:
        result.sets = conformal.label_sets(model, outputs, level)
