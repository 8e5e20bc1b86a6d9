"""A whole training job: encode, fit, score, and wrap the result as a model."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import cast

from tutti import __version__
from tutti.data.encoding import Encoder
from tutti.data.table import Table
from tutti.errors import listed
from tutti.model.latency import latency_us
from tutti.model.model import Model, sample_background
from tutti.model.node import Node
from tutti.model.row_hashes import RowHashes
from tutti.model.training_profile import TrainingProfile
from tutti.planning import Plan
from tutti.schemas.card import MemberScore, ModelCard, Progress
from tutti.schemas.training import TrainingRequest
from tutti.spec.ensembles import Auto, Spec
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.executor import FitExecutor
from tutti.training.core.out_of_fold import OutOfFold
from tutti.training.core.process import configure_process
from tutti.training.exposure import held_out_rates
from tutti.training.job_fit import fit_job
from tutti.training.postprocess.conformal import conformal_errors
from tutti.training.postprocess.thresholds import ThresholdPolicy
from tutti.training.prepare import prepare_data
from tutti.training.validation import scores
from tutti.training.validation.checks import check_validation
from tutti.training.validation.fold_count import with_fold_count

# The share of the time limit for fitting a given spec, and for `auto`'s search. The rest, and
# `CLOSING_SECONDS` more, is for scoring, the report and publishing.
FITTING_SHARE, SEARCHING_SHARE, CLOSING_SECONDS = 0.7, 0.95, 0.2


@dataclass(frozen=True, eq=False)
class Trained:
    """A finished model, with what its report and a comparison with the live version need."""

    model: Model
    data: TrainingSet
    out_of_fold: OutOfFold | None
    findings: tuple[str, ...] = ()
    """What the validation checks found."""

    @property
    def spec(self) -> Spec:
        """The resolved spec. Only an imported model's card has none."""
        return cast(Spec, self.model.card.ensemble)


def train(
    plan: Plan[TrainingRequest],
    table: Table,
    *,
    dataset_hash: str,
    executor: FitExecutor,
    started: float,
    on_progress: Callable[[Progress], None],
) -> Trained:
    """Carry out a plan, and return the model with its scores on its card.

    The time limit counts from `started`, on the `time.time` clock.
    """
    request, target = plan.request, plan.target
    progress = _ProgressReporter(on_progress)
    configure_process()
    encoder, data = prepare_data(plan, table)
    context = FitContext(
        seed=request.seed,
        deadline=_deadline(request, started),
        threads=executor.threads,
        executor=executor,
        on_progress=progress.fitting,
        on_leaderboard=progress.ranked,
    )
    progress.fitting(0.0)
    checked = check_validation(plan, table, data)
    spec, data = with_fold_count(plan.spec, checked.data, context)
    fitted = fit_job(spec, data, context, checked.validation, request.quantiles)
    progress.report(0.9, "scoring")

    root, out_of_fold, threshold = fitted.node, fitted.out_of_fold, None
    notes = [*plan.notes, *checked.notes, *_unused_features_note(plan, encoder), *fitted.notes]
    if out_of_fold is None and request.validation.method != "none" and plan.task != "anomaly":
        notes.append("No row could be held out, so this version has no scores.")
    if target.positive is not None and (request.costs or request.min_precision):
        policy = ThresholdPolicy(target.positive, request.costs, request.min_precision)
        threshold, out_of_fold, threshold_notes = policy.tune(data, out_of_fold, request.seed)
        notes += threshold_notes

    metrics, fold_metrics = {}, []
    if out_of_fold is not None:
        metrics = scores.score_at(
            data, out_of_fold.positions, out_of_fold.predictions, out_of_fold.quantiles
        )
        fold_metrics = scores.fold_scores(data, out_of_fold)
    nodes = root, *(fitted.quantiles.nodes if fitted.quantiles else ())
    card = ModelCard(
        task=plan.task,
        target=request.target,
        ensemble=fitted.spec,
        seed=request.seed,
        validation=checked.validation,
        validation_checks=list(checked.checks),
        metric=request.metric,
        monotone=request.monotone,
        exposure=request.exposure,
        quantiles=request.quantiles,
        dataset_hash=dataset_hash,
        rows_used=len(data),
        libraries=_libraries(),
        columns=encoder.describe(),
        classes=list(target.classes) or None,
        positive=target.positive_label,
        threshold=_implied_threshold(root, target.positive) if threshold is None else threshold,
        metrics=metrics,
        fold_metrics=fold_metrics,
        folds_hash=out_of_fold and scores.folds_hash(data, out_of_fold),
        members=scores.member_scores(root, data, out_of_fold, request.seed),
        latency_us=round(sum(latency_us(node, data.table.x) for node in nodes), 1),
        truncated=fitted.truncated,
        notes=list(dict.fromkeys(notes)),
    )
    progress.published(card.members)
    errors, groups = conformal_errors(*held_out_rates(data, out_of_fold), request.seed)
    background = sample_background(data.table.x, request.seed)
    model = Model(card, encoder, root, threshold, (*_fitted_rows(data),), errors, background)
    held_out = None if out_of_fold is None else out_of_fold.predictions
    profile = TrainingProfile.of(encoder, data.table.x, held_out)
    model = replace(model, error_groups=groups, quantiles=fitted.quantiles, profile=profile)
    return Trained(model, data, out_of_fold, checked.findings)


class _ProgressReporter:
    """Turns a fit's reports into the job's progress, which never goes back."""

    def __init__(self, on_progress: Callable[[Progress], None]) -> None:
        self._on_progress = on_progress
        self._share = 0.0
        self._leaderboard: list[MemberScore] = []

    def fitting(self, share: float) -> None:
        self.report(0.05 + 0.85 * share, "fitting")

    def ranked(self, leaderboard: list[MemberScore]) -> None:
        self._leaderboard = leaderboard
        self.fitting(0.0)

    def published(self, members: list[MemberScore]) -> None:
        """Replace the search's provisional weights with the model's own, which a stack lacks."""
        weights = {member.name: member.weight for member in members}
        unused = None if None in weights.values() else 0.0
        self._leaderboard = [
            row.model_copy(update={"weight": weights.get(row.name, unused)})
            for row in self._leaderboard
        ]
        self.report(0.9, "scoring")

    def report(self, share: float, stage: str) -> None:
        self._share = max(self._share, share)
        self._on_progress(Progress(share=self._share, stage=stage, leaderboard=self._leaderboard))


def _deadline(request: TrainingRequest, started: float) -> float:
    if request.time_limit is None:
        return math.inf
    share = SEARCHING_SHARE if isinstance(request.ensemble, Auto) else FITTING_SHARE
    return max(time.time(), started + request.time_limit * share - CLOSING_SECONDS)


def _unused_features_note(plan: Plan[TrainingRequest], encoder: Encoder) -> list[str]:
    read = {column.name for column in encoder.columns}
    unused = [name for name in plan.features if name not in read]
    return [f"Left out as having nothing that repeats or varies: {listed(unused)}."] * bool(unused)


def _implied_threshold(root: Node, positive: int | None) -> float | None:
    """Return the probability at which the root's label changes: 0.5 without decision weights."""
    if positive is None:
        return None
    if root.decision_weights is None:
        return 0.5
    # A forest often ties exactly, and a tie goes to the first class whatever rounding does.
    nudge = 1 + 1e-9 if positive else 1 - 1e-9
    return float(root.decision_weights[1 - positive] / root.decision_weights.sum()) * nudge


def _fitted_rows(data: TrainingSet) -> Iterator[RowHashes]:
    """Yield hashes of the rows that this model, or a version inside it, was fitted on."""
    yield RowHashes.of(data.table.x, data.table.y)
    for member in data.table.external.values():
        if isinstance(member.source, Model):
            yield from (rows.shifted(member.offset) for rows in member.source.fitted_rows)


@cache
def _libraries() -> dict[str, str]:
    names = ("numpy", "numba", "scikit-learn")
    return {"tutti": __version__} | {name: version(name) for name in names}
