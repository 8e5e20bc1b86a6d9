"""Training and held-out error as members are added. The gap between them is what is overfitted."""

import numpy as np

from tutti.analysis.inquiry import Inquiry
from tutti.analysis.members import LEAST_ROWS, Hearing
from tutti.arrays import Mask
from tutti.runtime.committee import Committee
from tutti.runtime.rules import combine
from tutti.spec.base import Metrics
from tutti.spec.report import Stage

STAGES = 8
MOST_ROWS = 2_000


def growth(inquiry: Inquiry, hearing: Hearing | None) -> list[Stage]:
    if not inquiry.evidence.witnesses or inquiry.witness.node.size < 2:
        return []
    witness = inquiry.witness
    if witness.bags is not None and hearing is not None:
        return _out_of_bag(hearing, witness.stretch)
    rows = int(np.clip(inquiry.budget // 16, LEAST_ROWS, MOST_ROWS))
    seen, unseen = inquiry.draw(witness.train, rows), inquiry.draw(witness.test, rows)
    seen_x, unseen_x = inquiry.x(seen.positions), inquiry.x(unseen.positions)
    stages = []
    for count in _counts(witness.node.size):
        node = witness.node if count == witness.node.size else witness.node.first(count)
        training, held_out = seen.scores(node.decide(seen_x)), unseen.scores(node.decide(unseen_x))
        stages.append(Stage(members=count, training=training, held_out=held_out))
    return stages


def _out_of_bag(hearing: Hearing, stretch: float) -> list[Stage]:
    """One poll gives both curves: all members answer for training, those left out for held-out."""
    panel = hearing.panel
    assert isinstance(panel, Committee)

    def scores(count: int, heard: Mask | None) -> Metrics:
        weights, present = panel.weights[:count], None if heard is None else heard[:count]
        return hearing.key.scores(
            combine(hearing.first(count), weights, panel.rule, panel.lean, present)
        )

    return [
        Stage(
            members=count,
            training=scores(count, None),
            held_out=scores(round(count * stretch), hearing.heard),
        )
        for count in _counts(hearing.size)
    ]


def _counts(size: int) -> list[int]:
    if size <= STAGES:
        return list(range(1, size + 1))
    return sorted({round(count) for count in np.geomspace(1, size, STAGES).tolist()})
