"""Score trained versions on a labelled dataset, and apart on the rows that are new to them all."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tutti.analysis.importance import (
    features_by_column,
    permutation_importance,
    rows_for_every_column,
)
from tutti.arrays import Indices, Mask, Vector
from tutti.data.table import Table
from tutti.metrics.row_losses import GroundTruth
from tutti.metrics.scores import score
from tutti.model.model import Model
from tutti.model.node import Decision
from tutti.planning import VersionLoader
from tutti.planning.analyses import EvaluatedVersion, load_evaluated_version, named_versions
from tutti.schemas.analyses import Evaluation, EvaluationRequest, VersionEvaluation
from tutti.schemas.report import Importance
from tutti.spec.base import Metrics

FLATTERED = (
    "Some versions were fitted on some of these rows, which flatters their 'metrics'. "
    "Compare 'unseen_metrics'."
)
NONE_NEW = "No row is new to all of these versions, so none of the scores is a fair test."


@dataclass(frozen=True, eq=False)
class _Paper:
    """One version's answers, kept until it is known which rows are new to every version."""

    model: Model
    positions: Indices
    y: Vector
    decision: Decision

    def score(self, among: Mask) -> Metrics:
        rows = among[self.positions]
        decision = self.decision.take(rows)
        return score(self.model.card.task, self.y[rows], decision, None, self.model.positive)


def evaluate(
    request: EvaluationRequest,
    table: Table,
    versions: VersionLoader,
    advance: Callable[[float], None],
) -> Evaluation:
    names = named_versions(request)
    every = np.ones(table.frame.height, np.bool_)
    new_to_all, papers, entries = every.copy(), [], []
    for name in names:
        sitter = load_evaluated_version(request, name, table, versions)
        rows = sitter.rows
        paper = _Paper(sitter.model, rows.positions, rows.y, sitter.model.decide(rows.x))
        new_to_all &= np.bincount(rows.positions[rows.unseen], minlength=len(every)) > 0
        papers.append(paper)
        entries.append(
            VersionEvaluation(
                model=sitter.name,
                version=sitter.version,
                rows=len(rows.y),
                rows_fitted=np.count_nonzero(~rows.unseen),
                metrics=paper.score(every),
                importances=_importances(sitter, request.seed) if request.importance else None,
            )
        )
        advance(len(entries) / len(names))
    flattered = [FLATTERED] if any(entry.rows_fitted for entry in entries) else []
    if not new_to_all.any():
        return Evaluation(versions=entries, unseen_rows=0, notes=[NONE_NEW])
    entries = [
        entry.model_copy(update={"unseen_metrics": paper.score(new_to_all)})
        for entry, paper in zip(entries, papers, strict=True)
    ]
    return Evaluation(versions=entries, unseen_rows=np.count_nonzero(new_to_all), notes=flattered)


def _importances(sitter: EvaluatedVersion, seed: int) -> list[Importance]:
    """On the rows that are new to the version, unless too few are."""
    model, rows, rng = sitter.model, sitter.rows, np.random.default_rng(seed)
    columns = features_by_column(model.encoder.features)
    wanted = rows_for_every_column(columns, rows.x.shape[1])
    key = GroundTruth.of(rows.y, np.ones(len(rows.y)), len(model.card.classes or []))
    enough = np.count_nonzero(rows.unseen) >= min(wanted, len(key)) / 2
    key = (key.take(rows.unseen) if enough else key).draw(wanted, rng)
    own, donors = rows.x[key.positions], rows.x[rng.integers(len(rows.x), size=len(key))]
    return permutation_importance(lambda x, _: model.root.predict(x), own, donors, key, columns)
