"""Is a newly trained model better than the live one?"""

import numpy as np

from tutti.data.table import Table
from tutti.errors import TuttiError
from tutti.metrics.scores import as_loss
from tutti.model.model import Model
from tutti.planning import Plan
from tutti.schemas.jobs import LiveComparison
from tutti.schemas.training import TrainingRequest
from tutti.spec.labels import match_class
from tutti.training.train import Trained
from tutti.training.validation.scores import score_at

FEWEST_ROWS = 30
TIE = 1e-9


def compare(
    trained: Trained, live: Model, live_version: int, table: Table, plan: Plan[TrainingRequest]
) -> LiveComparison:
    """The candidate's held-out predictions against the live version's, on rows new to it."""
    card, data, evidence = trained.model.card, trained.data, trained.out_of_fold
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

    places = [match_class(label, plan.classes) for label in live.card.classes or []]
    if (live.card.task, live.card.target, places) != (
        card.task,
        card.target,
        [*range(len(plan.classes))],
    ):
        return verdict("The live version has another target, task or classes.")
    if evidence is None:
        return verdict("The new version has no held-out predictions to compare.")
    try:
        x = live.encoder.encode_table(table).x[plan.rows[evidence.positions]]
    except TuttiError as error:
        return verdict(f"The live version cannot read this dataset. {error.detail}")
    fair = live.unseen_mask(x, data.y[evidence.positions])
    rows = int(np.count_nonzero(fair))
    if rows < FEWEST_ROWS:
        return verdict(
            f"Only {rows} held-out rows are new to the live version, and {FEWEST_ROWS} are needed.",
            rows,
        )
    old, new = (
        score_at(data, evidence.positions[fair], decision)[metric]
        for decision in (live.decide(x[fair]), evidence.predictions.take(fair))
    )
    result = verdict("The new version is no better than the live one.", rows, old, new)
    better = {"reason": "The new version is better than the live one."}
    return result.model_copy(update=better) if result.promoted else result
