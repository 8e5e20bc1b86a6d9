"""Run a model over encoded rows, with whatever extras were asked for."""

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
from tutti.schemas.predictions import PredictionQuery
from tutti.spec.base import Rule

_MEMBER_OUTPUTS_AT_ONCE = 2**18


@dataclass(frozen=True)
class PredictOptions:
    combine: Rule | None = None
    threshold: float | None = None
    members: bool = False
    interval: float | None = None
    explain: bool = False

    @classmethod
    def of(cls, query: PredictionQuery) -> "PredictOptions":
        options = cls(query.combine, query.threshold, query.members, query.interval, query.explain)
        return DEFAULT_OPTIONS if options == DEFAULT_OPTIONS else options


DEFAULT_OPTIONS = PredictOptions()


def predict(
    model: Model,
    encoded: Encoded,
    options: PredictOptions = DEFAULT_OPTIONS,
    pool: Executor | None = None,
) -> PredictionResult:
    """Long inputs are split over `pool`, which must not be the one that runs this call."""
    x = encoded.x
    if options is DEFAULT_OPTIONS and pool is None:
        return PredictionResult(model, model.decide(x), encoded.warnings)

    answer = PredictionResult(model, _decide(model, x, options, pool), encoded.warnings)
    if options.members:
        answer.members = _member_decisions(
            require_ensemble(model), x, slice_rows(model.card.latency_us)
        )
    if options.interval is not None and options.combine is not None:
        dropped = "'interval' is dropped: it was calibrated without 'combine'."
        answer.warnings = [*answer.warnings, dropped]
    elif options.interval is not None:
        _add_conformal(answer, options.interval)
    if options.explain:
        answer.explanations = explain(model, x, options.combine)
    return answer


def require_ensemble(model: Model) -> Ensemble:
    panel = model.root.ensemble
    if panel is None:
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"A model of kind '{model.card.ensemble.kind}' has no members that each give a whole "
            "answer, so 'members' does not apply. Leave it out.",
        )
    return panel


def _decide(model: Model, x: Matrix, options: PredictOptions, pool: Executor | None) -> Decision:
    def decide(rows: Matrix) -> Decision:
        checkpoint()
        return model.decide(rows, combine=options.combine, threshold=options.threshold)

    step = slice_rows(model.card.latency_us)
    if pool is None or len(x) <= step:
        return decide(x)
    return Decision.concatenate(list(pool.map(decide, slices(x, step))))


def _member_decisions(panel: Ensemble, x: Matrix, step: int) -> list[MemberDecision]:
    names, weights = panel.member_names, panel.member_weights
    values, labels = [], []
    for rows in slices(x, min(step, max(1, _MEMBER_OUTPUTS_AT_ONCE // len(names) // 8))):
        polls = panel.predict_members(rows)
        # Only regression reads a member's outputs, and it has one.
        values.append(polls.outputs[:, :, :1].copy())
        labels.append(polls.labels)
    decisions = map(Decision, np.concatenate(values, axis=1), np.concatenate(labels, axis=1))
    shares = [None] * len(names) if weights is None else weights.tolist()
    return list(map(MemberDecision, names, shares, decisions))


def _add_conformal(answer: PredictionResult, level: float) -> None:
    model, outputs = answer.model, answer.decision.outputs
    if model.card.task == "regression":
        answer.intervals = conformal.intervals(model, outputs, level)
    else:
        answer.sets = conformal.label_sets(model, outputs, level)
