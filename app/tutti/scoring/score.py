"""Run a model over encoded rows, with whatever extras were asked for."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from tutti.arrays import Matrix
from tutti.encoding import Encoded
from tutti.errors import Code, TuttiError
from tutti.runtime import conformal
from tutti.runtime.budget import checkpoint, slice_rows, slices
from tutti.runtime.explain import explain
from tutti.runtime.model import Model
from tutti.runtime.node import Decision, Panel
from tutti.scoring.answer import Answer, Voice
from tutti.spec.base import Rule
from tutti.spec.predictions import PredictionQuery

POLLED_ANSWERS = 2**18


@dataclass(frozen=True)
class Options:
    combine: Rule | None = None
    threshold: float | None = None
    members: bool = False
    interval: float | None = None
    explain: bool = False

    @classmethod
    def of(cls, query: PredictionQuery) -> "Options":
        options = cls(query.combine, query.threshold, query.members, query.interval, query.explain)
        return PLAIN if options == PLAIN else options


PLAIN = Options()


def score(
    model: Model, encoded: Encoded, options: Options = PLAIN, pool: Executor | None = None
) -> Answer:
    """Long inputs are split over `pool`, which must not be the one that runs this call."""
    x = encoded.x
    if options is PLAIN and pool is None:
        return Answer(model, model.decide(x), encoded.warnings)

    answer = Answer(model, _decide(model, x, options, pool), encoded.warnings)
    if options.members:
        answer.members = _voices(panel_of(model), x, slice_rows(model.card.latency_us))
    if options.interval is not None and options.combine is not None:
        dropped = "'interval' is dropped: it was calibrated without 'combine'."
        answer.warnings = [*answer.warnings, dropped]
    elif options.interval is not None:
        _add_coverage(answer, options.interval)
    if options.explain:
        answer.explanations = explain(model, x, options.combine)
    return answer


def panel_of(model: Model) -> Panel:
    panel = model.root.panel
    if panel is None:
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"A model of kind '{model.card.ensemble.kind}' has no members that each give a whole "
            "answer, so 'members' does not apply. Leave it out.",
        )
    return panel


def _decide(model: Model, x: Matrix, options: Options, pool: Executor | None) -> Decision:
    def decide(rows: Matrix) -> Decision:
        checkpoint()
        return model.decide(rows, combine=options.combine, threshold=options.threshold)

    step = slice_rows(model.card.latency_us)
    if pool is None or len(x) <= step:
        return decide(x)
    return Decision.joined(list(pool.map(decide, slices(x, step))))


def _voices(panel: Panel, x: Matrix, step: int) -> list[Voice]:
    names, weights = panel.member_names, panel.member_weights
    values, labels = [], []
    for rows in slices(x, min(step, max(1, POLLED_ANSWERS // len(names) // 8))):
        polls = panel.poll(rows)
        # Only regression reads a member's outputs, and it has one.
        values.append(polls.outputs[:, :, :1].copy())
        labels.append(polls.labels)
    decisions = map(Decision, np.concatenate(values, axis=1), np.concatenate(labels, axis=1))
    shares = [None] * len(names) if weights is None else weights.tolist()
    return list(map(Voice, names, shares, decisions))


def _add_coverage(answer: Answer, level: float) -> None:
    model, outputs = answer.model, answer.decision.outputs
    if model.card.task == "regression":
        answer.intervals = conformal.intervals(model, outputs, level)
    else:
        answer.sets = conformal.label_sets(model, outputs, level)
