"""Decide whether a newly trained model is better than the live one, on the same rows.

Where the dataset has enough rows that are new to the live version, both predict some of them, and
the candidate is judged as fitted on all that the live version saw. Otherwise the live version has
seen nearly every row, and the two specs are compared on the job's folds.
"""

from tutti.data.table import Table
from tutti.errors import TuttiError
from tutti.metrics.labelled import target_cells
from tutti.metrics.scores import as_loss
from tutti.model.model import Model
from tutti.planning import Plan
from tutti.schemas.jobs import LiveComparison
from tutti.schemas.training import TrainingRequest
from tutti.spec.labels import same_classes
from tutti.training.core.context import FitContext
from tutti.training.core.executor import FitExecutor
from tutti.training.paired_scores import PairedScores, on_new_rows, on_shared_folds
from tutti.training.train import Trained

ROUNDING = 1e-9
TIE_SHARE, TIE_STANDARD_ERRORS = 0.01, 1.5
"""A candidate that loses by less than either of these has tied."""


def compare(
    trained: Trained,
    live: Model,
    live_version: int,
    table: Table,
    plan: Plan[TrainingRequest],
    executor: FitExecutor,
) -> LiveComparison:
    """Score both versions by the job's metric. The better wins, and a tie goes to newer data."""
    card, data, out_of_fold = trained.model.card, trained.data, trained.out_of_fold
    metric = card.metric or "log_loss"

    def verdict(
        reason: str, scores: PairedScores | None = None, promoted: bool = False
    ) -> LiveComparison:
        return LiveComparison(
            metric=metric,
            rows=scores.rows if scores else 0,
            live_version=live_version,
            live=scores.live if scores else None,
            candidate=scores.candidate if scores else None,
            promoted=promoted,
            reason=reason,
        )

    # An imported version need not name its target.
    same_target = live.card.task == card.task and live.card.target in (card.target, None)
    if not (same_target and same_classes(live.card.classes or [], plan.classes)):
        return verdict("The live version has another target, task or classes.")
    if out_of_fold is None:
        return verdict("The new version has no held-out predictions to compare.")
    try:
        x = live.encoder.encode_table(table).x[plan.rows]
        targets = target_cells(live, table, name := card.target or "")
    except TuttiError as error:
        return verdict(f"The live version cannot read this dataset. {error.detail}")
    if not targets.equals(table.frame.get_column(name)):
        return verdict("The live version predicts the target in another unit.")

    unseen = live.unseen_mask(x, data.y)
    newer = bool(unseen.any()) or len(data) > live.card.rows_used
    if not newer and len(data) < live.card.rows_used * (1 - TIE_SHARE):
        return verdict("The live version has learned from all of these rows, and from more.")
    context = FitContext(seed=card.seed, threads=executor.threads, executor=executor)
    scores = on_new_rows(trained, out_of_fold, live, x, unseen, context)
    scores = scores or on_shared_folds(trained, out_of_fold, live, x, context)
    if scores is None:
        return verdict("There are too few rows that neither version has learned from.")

    old, new = as_loss(metric, scores.live), as_loss(metric, scores.candidate)
    margin = max(TIE_SHARE * abs(old), TIE_STANDARD_ERRORS * scores.standard_error)
    if old - new > ROUNDING * abs(old):
        promoted, outcome = True, "is better than the live one"
    elif newer and new - old <= margin:
        promoted, outcome = True, "ties with the live one, and has learned from newer data"
    else:
        promoted, outcome = False, "is no better than the live one"
    return verdict(f"On {scores.basis}, the new version {outcome}.", scores, promoted)
