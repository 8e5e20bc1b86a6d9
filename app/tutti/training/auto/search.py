"""Works through the portfolio while time lasts and the blend still improves."""

import logging
import math
import time
from dataclasses import replace

from tutti.errors import Code, TuttiError, listed
from tutti.planning.plan import AUTO_TIME_LIMIT
from tutti.spec.boosting import DEFAULT_LEAVES, GradientBoosting
from tutti.spec.detectors import IsolationForest
from tutti.spec.ensembles import Auto
from tutti.spec.trees import RandomForest
from tutti.training.auto.cost_model import CostModel, plan_blend
from tutti.training.auto.cv_boosting import boost_with_cv
from tutti.training.auto.finalize import finalize
from tutti.training.auto.leaderboard import MAX_BYTES, Leaderboard
from tutti.training.auto.portfolio import PORTFOLIO, MemberBudget, PortfolioEntry
from tutti.training.auto.suitability import suited
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.ensembles.members import FittedMember, fit_members
from tutti.training.fit import fit
from tutti.training.validation.cv_plan import CvPlan

DEFAULT_LATENCY_US = 900.0
PATIENCE = 7
"""How many members in a row may add nothing."""
# A member that cannot stop early is sized to this share of what is left, as estimates are rough.
MARGIN = 0.75
AMPLE_SECONDS = 1e6

log = logging.getLogger(__name__)


def fit_auto(spec: Auto, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit portfolio members on shared folds, and return the best blend or stack of them.

    Anomaly detection gets an isolation forest, and a table too small for folds a single learner.
    """
    if data.table.task == "anomaly":
        return fit(IsolationForest(name=spec.name), data, context)
    if context.deadline == math.inf:
        # Inside another ensemble's corrections there is no deadline, but a search needs one.
        context = replace(context, deadline=time.time() + AUTO_TIME_LIMIT)
    latency_us = spec.max_latency_us or DEFAULT_LATENCY_US
    costs = CostModel.of(data)
    template = plan_blend(data, context, costs, latency_us).model_copy(update={"name": spec.name})
    cv = CvPlan.for_members(template, data, context.seed)
    if not cv.folds:
        forest = suited(RandomForest(name=spec.name), data.table)
        boosting = data.table.scoring.fit_for(data.table.metric, GradientBoosting(name=spec.name))
        return fit(forest or boosting, data, context)

    search = _Search(Leaderboard(template, cv, context, latency_us), costs)
    search.run()
    if not search.board.members:
        raise TuttiError(
            Code.TRAINING_FAILED, " ".join(["No member could be fitted.", *search.notes])
        )
    fitted = finalize(search.board, search.slowdown)
    cuts = search.truncation_notes(fitted)
    return replace(fitted, truncated=bool(cuts), notes=(*fitted.notes, *search.notes, *cuts))


class _Search:
    """Shares the time limit out among the portfolio's members, and adds them to the leaderboard."""

    def __init__(self, board: Leaderboard, costs: CostModel) -> None:
        cv = board.cv
        self.board, self.data, self.context = board, cv.data, board.context
        self.notes: list[str] = []
        self.slowdown = 1.0
        """How much slower than the reference this machine has turned out to be."""
        self._costs = replace(costs, rows=len(cv.training_set(len(cv.folds) // 2)))
        self._waves = math.ceil((len(cv.folds) + board.template.refit) / self.context.threads)
        self._served = 1 if board.template.refit else len(cv.folds)
        self._started = time.time()
        self._time_limit = max(self.context.deadline - self._started, 1e-3)
        self._shrinkage: float | None = None
        self._skipped: list[str] = []

    def run(self) -> None:
        """Try each member in order. One that fails is left out, with a note."""
        for done, entry in enumerate(PORTFOLIO, 1):
            left = self.context.deadline - time.time() - self.board.finalize_seconds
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
                self._skipped.append(entry.name)
            spent = (time.time() - self._started) / self._time_limit
            self.context.report(min(1.0, max(spent, done / len(PORTFOLIO))))

    def truncation_notes(self, fitted: Fitted) -> list[str]:
        """Return a note for each thing that the time limit cost `fitted`.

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
            rows = f"{self._costs.rows:,} of {len(self.data):,} rows"
            notes.append(f"The time limit left room to fit on {rows}.")
        if len(self._skipped) > len(board.members):
            notes.append(f"The time limit left no room for {listed(self._skipped)}.")
        return notes

    def _fit(self, entry: PortfolioEntry, left: float) -> FittedMember | None:
        """Size and fit one member. Return None if it does not suit the table or the time left."""
        seconds = min(left, entry.share * self._time_limit)
        if not self.board.members and len(self.board.cv.folds) == 1:
            # Rows are being left out for lack of time, so one good member is worth more than many.
            seconds = min(left, 2 * seconds)
        budget = MemberBudget(
            self._costs,
            min(seconds, MARGIN * left) / self._waves / self.slowdown,
            self.board.latency_us / self._served,
            MAX_BYTES / self._served,
            self._shrinkage,
        )
        spec = (
            None
            if self.board.members and left <= 0
            else suited(entry.make(budget), self.data.table)
        )
        if spec is None:
            if suited(entry.make(replace(budget, seconds=AMPLE_SECONDS)), self.data.table):
                self._skipped.append(entry.name)
            return None
        spec = spec.model_copy(update={"name": entry.name})
        if isinstance(spec, GradientBoosting):
            return self._boost(spec, seconds)
        context = self.context.child(deadline=time.time() + left)
        return fit_members([spec], self.board.cv, context, refit=self.board.template.refit)[0]

    def _boost(self, spec: GradientBoosting, seconds: float) -> FittedMember:
        """Fit a boosted member. The first also measures the machine, and the shrinkage needed."""
        context = self.context.child(deadline=time.time() + seconds)
        run = boost_with_cv(spec, self.board.cv, context, refit=self.board.template.refit)
        if self._shrinkage is None:
            self._shrinkage = run.shrinkage
            per_round = self._costs.round_seconds(
                spec.max_leaf_nodes or DEFAULT_LEAVES, spec.max_bins
            )
            expected = run.rounds * per_round * self._waves
            # A short run is mostly fixed costs, which say little about the machine.
            self.slowdown = max(0.8, (run.seconds + 0.3) / (expected + 0.3))
        return run.member
