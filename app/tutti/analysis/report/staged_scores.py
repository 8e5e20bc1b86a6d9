"""Training and held-out error as members are added. Their difference shows overfitting."""

from functools import partial

import numpy as np

from tutti.analysis.report.held_out import HeldOutProbe
from tutti.analysis.report.members import MIN_ROWS, MemberComparison, combine_some
from tutti.metrics.row_losses import GroundTruth
from tutti.model.ensembles.voting import WeightedEnsemble
from tutti.model.node import MemberOutputs
from tutti.schemas.report import StagedScore

STAGES = 8
MAX_ROWS = 2_000

ONE_FOLD = "The error as members are added is that of one fold's model, on {:,} held-out rows."


def staged_scores(
    probe: HeldOutProbe, compared: MemberComparison | None
) -> tuple[list[StagedScore], list[str]]:
    """Return the stages, and a note if they rest on fewer rows than the members' scores do."""
    fold_model = probe.fold_model
    if fold_model is None or fold_model.node.size < 2:
        return [], []
    if fold_model.bags is not None and compared is not None:
        # All members count for the training error, and the out-of-bag ones for the held-out error.
        return _recombined(compared, compared.truth, compared.members, fold_model.size_ratio), []
    rows = int(np.clip(probe.budget // 16, MIN_ROWS, MAX_ROWS))
    seen = probe.draw(fold_model.train, rows)
    seen_x, ensemble = probe.x(seen.positions), fold_model.node.ensemble
    if compared is not None and not compared.homogeneous and ensemble is not None:
        return _recombined(compared, seen, ensemble.predict_members(seen_x), 1), []
    unseen = probe.draw(fold_model.test, rows)
    unseen_x, stages = probe.x(unseen.positions), []
    for count in _counts(fold_model.node.size):
        node = fold_model.node if count == fold_model.node.size else fold_model.node.truncate(count)
        training, held_out = seen.scores(node.decide(seen_x)), unseen.scores(node.decide(unseen_x))
        stages.append(StagedScore(members=count, training=training, held_out=held_out))
    return stages, [ONE_FOLD.format(len(unseen))]


def _recombined(
    compared: MemberComparison, seen: GroundTruth, on_seen: MemberOutputs, size_ratio: float
) -> list[StagedScore]:
    """Score each stage by combining the first members' predictions, which are already at hand."""
    ensemble, stages = compared.ensemble.combiner, []
    assert isinstance(ensemble, WeightedEnsemble)
    for count in _counts(compared.size):
        combine = ensemble.combine if count == compared.size else partial(combine_some, ensemble)
        fitted = combine(on_seen.take(slice(count)), ensemble.first_weights(count), None)
        grown = round(count * size_ratio)
        members, present = compared.members.take(slice(grown)), compared.held_out[:grown]
        held_out = combine(members, ensemble.first_weights(grown), present)
        training, scores = seen.scores(fitted), compared.truth.scores(held_out)
        stages.append(StagedScore(members=count, training=training, held_out=scores))
    return stages


def _counts(size: int) -> list[int]:
    if size <= STAGES:
        return list(range(1, size + 1))
    return sorted({round(count) for count in np.geomspace(1, size, STAGES).tolist()})
