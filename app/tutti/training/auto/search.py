"""Work through the portfolio while time lasts and the blend still gains."""

import logging
import math
import time
from dataclasses import replace

from tutti.errors import Code, TuttiError, listed
from tutti.planning.plan import AUTO_TIME_LIMIT
from tutti.spec.boosting import GradientBoosting
from tutti.spec.detectors import IsolationForest
from tutti.spec.ensembles import Auto, Spec
from tutti.spec.trees import RandomForest
from tutti.training.auto.cost_model import CostModel, plan_blend
from tutti.training.auto.cv_boosting import boost_with_cv
from tutti.training.auto.finalize import finalize
from tutti.training.auto.leaderboard import MAX_BYTES, Leaderboard
from tutti.training.auto.portfolio import PORTFOLIO, MemberBudget, PortfolioEntry
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.ensembles.members import FittedMember, fit_members
from tutti.training.fit import fit
from tutti.training.validation.cv_plan import CvPlan

USUAL_LATENCY_US = 900.0
PATIENCE = 7
"""How many members in a row may add nothing."""
# A member that cannot stop early is sized to this share of what is left, as estimates are rough.
MARGIN = 0.75
AMPLE_SECONDS = 1e6

log = logging.getLogger(__name__)


def fit_auto(spec: Auto, data: TrainingSet, context: FitContext) -> Fitted:
    if data.table.task == "anomaly":
        return fit(IsolationForest(name=spec.name), data, context)
    if context.deadline == math.inf:
        # Inside another ensemble's corrections there is no deadline, but a search needs one.
        context = replace(context, deadline=time.time() + AUTO_TIME_LIMIT)
    latency_us = spec.max_latency_us or USUAL_LATENCY_US
    shape = CostModel.of(data)
    frame = plan_blend(data, context, shape, latency_us).model_copy(update={"name": spec.name})
    schedule = CvPlan.for_members(frame, data, context.seed)
    if not schedule.folds:
        return fit(RandomForest(name=spec.name), data, context)

    search = _Search(Leaderboard(frame, schedule, context, latency_us), shape)
    search.run()
    if not search.board.members:
        raise TuttiError(
            Code.TRAINING_FAILED, " ".join(["No member could be fitted.", *search.notes])
        )
    fitted = finalize(search.board, search.pace)
    cuts = search.cuts(fitted)
    return replace(fitted, truncated=bool(cuts), notes=(*fitted.notes, *search.notes, *cuts))


class _Search:
    def __init__(self, board: Leaderboard, shape: CostModel) -> None:
        schedule = board.schedule
        self.board, self.data, self.context = board, schedule.data, board.context
        self.notes: list[str] = []
        self.pace = 1.0
        """How much slower than the reference this machine has turned out to be."""
        self._shape = replace(shape, rows=len(schedule.training_set(len(schedule.folds) // 2)))
        self._turns = math.ceil((len(schedule.folds) + board.template.refit) / self.context.threads)
        self._served = 1 if board.template.refit else len(schedule.folds)
        self._started = time.time()
        self._budget = max(self.context.deadline - self._started, 1e-3)
        self._reach: float | None = None
        self._no_time_for: list[str] = []

    def run(self) -> None:
        for done, entry in enumerate(PORTFOLIO, 1):
            left = self.context.deadline - time.time() - self.board.closing_seconds
            if self.board.members and self.board.stale >= PATIENCE:
                return
            try:
                member = self._fit(entry, left)
            except Exception as error:
                log.warning(
                    "member failed", extra={"member": entry.name, "error": type(error).__name__}
                )
                self.notes.append(f"The member '{entry.name}' failed, and is left out.")
                continue
            if member is not None and member.repeatable:
                self.board.add(member)
            elif member is not None:
                self._no_time_for.append(entry.name)
            spent = (time.time() - self._started) / self._budget
            self.context.report(min(1.0, max(spent, done / len(PORTFOLIO))))

    def cuts(self, fitted: Fitted) -> list[str]:
        """A note for each thing that the time limit cost `fitted`.

        Most searches leave a few members untried, so that counts only where most were.
        """
        board, notes = self.board, []
        assert fitted.node.ensemble is not None
        for member in board.members:
            if member.truncated and member.name in fitted.node.ensemble.member_names:
                rounds = getattr(member.spec, "n_estimators", None)
                size = "" if rounds is None else f", at n_estimators={rounds}"
                notes.append(f"The time limit cut the member '{member.name}' short{size}.")
        if board.template.max_samples is not None:
            notes.append(
                f"The time limit left room to fit on {self._shape.rows:,} of "
                f"{len(self.data):,} rows."
            )
        if len(self._no_time_for) > len(board.members):
            notes.append(f"The time limit left no room for {listed(self._no_time_for)}.")
        return notes

    def _fit(self, entry: PortfolioEntry, left: float) -> FittedMember | None:
        seconds = min(left, entry.share * self._budget)
        if not self.board.members and len(self.board.schedule.folds) == 1:
            # Rows are being left out for lack of time, so one good member is worth more than many.
            seconds = min(left, 2 * seconds)
        means = MemberBudget(
            self._shape,
            min(seconds, MARGIN * left) / self._turns / self.pace,
            self.board.latency_us / self._served,
            MAX_BYTES / self._served,
            self._reach,
        )
        spec = None if self.board.members and left <= 0 else entry.make(means)
        if spec is None:
            if entry.make(replace(means, seconds=AMPLE_SECONDS)) is not None:
                self._no_time_for.append(entry.name)
            return None
        spec = spec.model_copy(update={"name": entry.name})
        if isinstance(spec, GradientBoosting):
            return self._boost(spec, seconds)
        return self._fit_whole(spec, left)

    def _boost(self, spec: GradientBoosting, seconds: float) -> FittedMember:
        boost = boost_with_cv(
            spec, self.board.schedule, self._context_for(seconds), refit=self.board.template.refit
        )
        if self._reach is None:
            self._reach = boost.reach
            a_round = self._shape.round_seconds(spec.max_leaf_nodes, spec.max_bins)
            expected = boost.rounds * a_round * self._turns
            # A short run is mostly fixed costs, which say little about the machine.
            self.pace = max(0.8, (boost.seconds + 0.3) / (expected + 0.3))
        return boost.member

    def _fit_whole(self, spec: Spec, seconds: float) -> FittedMember:
        return fit_members(
            [spec], self.board.schedule, self._context_for(seconds), refit=self.board.template.refit
        )[0]

    def _context_for(self, seconds: float) -> FitContext:
        return self.context.child(deadline=time.time() + seconds)
