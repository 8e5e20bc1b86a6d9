"""Training and held-out error as members are added. The gap between them is what is overfitted."""

import numpy as np

from tutti.analysis.report.held_out import HeldOutProbe
from tutti.analysis.report.members import LEAST_ROWS, MemberComparison, recombine
from tutti.arrays import Mask
from tutti.metrics.row_losses import GroundTruth
from tutti.model.ensembles.voting import WeightedEnsemble
from tutti.model.node import MemberOutputs
from tutti.schemas.report import StagedScore
from tutti.spec.base import Metrics

STAGES = 8
MOST_ROWS = 2_000

ONE_FOLD = "The error as members are added is that of one fold's model, on {:,} held-out rows."


def staged_scores(
    inquiry: HeldOutProbe, hearing: MemberComparison | None
) -> tuple[list[StagedScore], list[str]]:
    """The stages, and a note where they rest on fewer rows than the members' scores."""
    witness = inquiry.witness
    if witness is None or witness.node.size < 2:
        return [], []
    if witness.bags is not None and hearing is not None:
        # Every member answers for the training error, and those left out for the held-out one.
        return _recombined(hearing, hearing.key, hearing.polls, witness.size_ratio), []
    rows = int(np.clip(inquiry.budget // 16, LEAST_ROWS, MOST_ROWS))
    seen = inquiry.draw(witness.train, rows)
    seen_x, panel = inquiry.x(seen.positions), witness.node.ensemble
    if hearing is not None and not hearing.is_crowd and panel is not None:
        return _recombined(hearing, seen, panel.predict_members(seen_x), 1), []
    unseen = inquiry.draw(witness.test, rows)
    unseen_x, stages = inquiry.x(unseen.positions), []
    for count in _counts(witness.node.size):
        node = witness.node if count == witness.node.size else witness.node.truncate(count)
        training, held_out = seen.scores(node.decide(seen_x)), unseen.scores(node.decide(unseen_x))
        stages.append(StagedScore(members=count, training=training, held_out=held_out))
    return stages, [ONE_FOLD.format(len(unseen))]


def _recombined(
    hearing: MemberComparison, seen: GroundTruth, on_seen: MemberOutputs, stretch: float
) -> list[StagedScore]:
    """Where each member's answers are at hand, a stage is only another way to combine them."""
    panel = hearing.panel
    assert isinstance(panel, WeightedEnsemble)

    def scores(
        key: GroundTruth, polls: MemberOutputs, count: int, heard: Mask | None = None
    ) -> Metrics:
        first = MemberOutputs(polls.outputs[:count], polls.labels[:count])
        weights = panel.weights[:count] if panel.weights[:count].any() else np.ones(count)
        present = None if heard is None else heard[:count]
        return key.scores(recombine(panel, first, weights, present))

    return [
        StagedScore(
            members=count,
            training=scores(seen, on_seen, count),
            held_out=scores(hearing.key, hearing.polls, round(count * stretch), hearing.heard),
        )
        for count in _counts(hearing.size)
    ]


def _counts(size: int) -> list[int]:
    if size <= STAGES:
        return list(range(1, size + 1))
    return sorted({round(count) for count in np.geomspace(1, size, STAGES).tolist()})
