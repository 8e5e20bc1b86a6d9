"""Decide whether a newly trained model is better than the live one."""

import numpy as np

from tutti.data.table import Table
from tutti.errors import TuttiError
from tutti.metrics.scores import as_loss
from tutti.model.model import Model
from tutti.planning import Plan
from tutti.schemas.jobs import LiveComparison
from tutti.schemas.training import TrainingRequest
from tutti.spec.labels import same_classes
from tutti.training.train import Trained
from tutti.training.validation.scores import score_at

MIN_ROWS = 30
TIE = 1e-9


def compare(
    trained: Trained, live: Model, live_version: int, table: Table, plan: Plan[TrainingRequest]
) -> LiveComparison:
    """Score both on the rows that are held out from the candidate and new to the live version."""
    card, data, out_of_fold = trained.model.card, trained.data, trained.out_of_fold
    metric = card.metric or "log_loss"

    def verdict(
        reason: str, rows: int = 0, old: float | None = None, new: float | None = None
    ) -> LiveComparison:
        gain = as_loss(metric, old) - as_loss(metric, new) if None not in (old, new) else 0.0
        return LiveComparison(
            metric=metric,
            rows=rows,
            live_version=live_version,
            live=old,
            candidate=new,
            promoted=gain > TIE * max(1.0, abs(old or 0)),
            reason=reason,
        )

    same_target = (live.card.task, live.card.target) == (card.task, card.target)
    if not (same_target and same_classes(live.card.classes or [], plan.classes)):
        return verdict("The live version has another target, task or classes.")
    if out_of_fold is None:
        return verdict("The new version has no held-out predictions to compare.")
    try:
        x = live.encoder.encode_table(table).x[plan.rows[out_of_fold.positions]]
    except TuttiError as error:
        return verdict(f"The live version cannot read this dataset. {error.detail}")
    unseen = live.unseen_mask(x, data.y[out_of_fold.positions])
    rows = int(np.count_nonzero(unseen))
    if rows < MIN_ROWS:
        return verdict(
            f"Only {rows} held-out rows are new to the live version, and {MIN_ROWS} are needed.",
            rows,
        )
    old, new = (
        score_at(data, out_of_fold.positions[unseen], decision)[metric]
        for decision in (live.decide(x[unseen]), out_of_fold.predictions.take(unseen))
    )
    result = verdict("The new version is no better than the live one.", rows, old, new)
    better = {"reason": "The new version is better than the live one."}
    return result.model_copy(update=better) if result.promoted else result
