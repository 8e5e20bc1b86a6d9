"""Works through the portfolio, then tunes its best members while the blend still improves."""

import logging
import math
import time
from concurrent.futures import CancelledError
from dataclasses import replace
from itertools import islice

from tutti.errors import Code, TuttiError, listed
from tutti.model.features.statistics import TargetStatistics
from tutti.planning.plan import AUTO_TIME_LIMIT
from tutti.spec.boosting import GradientBoosting
from tutti.spec.detectors import IsolationForest
from tutti.spec.ensembles import Auto, Spec
from tutti.spec.learners import Mlp
from tutti.spec.trees import RandomForest
from tutti.training.auto.cost_model import CostModel, plan_blend
from tutti.training.auto.cv_boosting import boost_with_cv
from tutti.training.auto.finalize import finalize
from tutti.training.auto.leaderboard import Leaderboard
from tutti.training.auto.paced_network import fit_paced
from tutti.training.auto.portfolio import PORTFOLIO, PortfolioEntry
from tutti.training.auto.serving_costs import ServingBounds, ServingCost
from tutti.training.auto.sizing import MemberBudget, tree_us
from tutti.training.auto.suitability import suited
from tutti.training.auto.variations import variations
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.ensembles.members import FittedMember, fit_members
from tutti.training.features import derive
from tutti.training.fit import fit
from tutti.training.validation.cv_plan import CvPlan

MAX_VARIATIONS = 60
PATIENCE, SECONDS_FOR_MORE_PATIENCE = 8, 15
"""How many members in a row may add nothing; one more for each so many seconds of the limit."""
# A member that cannot stop early is sized to this share of what is left, as estimates are rough.
MARGIN = 0.6
UNTRIED_CAUTION = 1.3
"""Until a kind has been timed, its fits are expected to take this much longer."""
AMPLE_SECONDS = 1e6
MIN_TRIAL_GAIN, MAX_TRIAL_SHRINKAGE = 0.005, 36.0
FIXED_SECONDS = 0.1
"""A short fit is mostly fixed costs, which say little about longer ones."""
FIXED_US = 10.0
"""Likewise for the latency of a few trees."""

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
    bounds, costs = ServingBounds(spec.max_latency_us), CostModel.of(data)
    template = plan_blend(data, context, costs, bounds).model_copy(update={"name": spec.name})
    cv = CvPlan.for_members(template, data, context.seed)
    if not cv.folds:
        forest = suited(RandomForest(name=spec.name), data.table)
        boosting = data.table.scoring.fit_for(data.table.metric, GradientBoosting(name=spec.name))
        return fit(forest or boosting, data, context)

    search = _Search(Leaderboard(template, cv, context, bounds), costs)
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
        """How much longer than estimated the first member took: the guess for an untried kind."""
        self._slowdowns: dict[str, float] = {}
        self._costs = replace(costs, rows=len(cv.training_set(len(cv.folds) // 2)))
        self._served = 1 if board.template.refit else len(cv.folds)
        self._started = time.time()
        self._time_limit = max(self.context.deadline - self._started, 1e-3)
        self._budget = MemberBudget(self._costs, AMPLE_SECONDS, board.budget, shrinkage=None)
        """What the members so far have shown of the table."""
        self._loss_to_beat = math.inf
        self._skipped: list[str] = []

    def run(self) -> None:
        """Try the portfolio in order, and then variations."""
        for entry in PORTFOLIO:
            self._try(entry)
        # Variations that find no time are no loss to report.
        skipped = list(self._skipped)
        patience = PATIENCE + self._time_limit / SECONDS_FOR_MORE_PATIENCE
        # That the portfolio's last kinds added nothing says little about tuning its best.
        self.board.stale = 0
        for entry in islice(variations(self.board), MAX_VARIATIONS):
            if self.board.stale >= patience or self._seconds_left <= 0:
                break
            self._try(entry)
        self._skipped = skipped

    @property
    def _seconds_left(self) -> float:
        return self.context.deadline - time.time() - self.board.finalize_seconds

    def _try(self, entry: PortfolioEntry) -> None:
        """Fit a member and add it to the leaderboard. One that fails is left out, with a note."""
        try:
            member = self._fit(entry, self._seconds_left)
        except Exception as error:
            if _is_cluster_failure(error):
                raise
            log.warning(
                "member failed", extra={"member": entry.name, "error": type(error).__name__}
            )
            self.notes.append(f"The member '{entry.name}' failed, and is left out.")
            return
        if member is not None and member.repeatable:
            self.board.add(member)
        elif member is not None:
            self._skipped.append(entry.name)
        spent = (time.time() - self._started) / self._time_limit
        tried = len(self.board.members) / (len(PORTFOLIO) + MAX_VARIATIONS)
        self.context.report(min(1.0, max(spent, tried)))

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
        elif self._budget.intricate:
            # Boosters that are short of time need a rate too high to add anything.
            seconds = min(left, 1.4 * seconds)
        is_network = [isinstance(member.spec, Mlp) for member in self.board.members]
        network_weight = float(self.board.weights @ is_network)
        budget = replace(
            self._budget, serving=self._serving_budget(), network_weight=network_weight
        )
        ample = suited(entry.make(budget), self.data.table)
        if ample is None:
            return None
        untried = self._slowdowns.get(ample.kind, self.slowdown * UNTRIED_CAUTION)
        slowdown = self._slowdowns.get(_learner(ample), untried)
        planned = min(seconds, left if isinstance(ample, GradientBoosting) else MARGIN * left)
        budget = replace(budget, seconds=planned / self._waves(ample) / slowdown)
        late = self.board.members and left <= 0
        spec = None if late else suited(entry.make(budget), self.data.table)
        if spec is None:
            self._skipped.append(entry.name)
            return None
        spec = spec.model_copy(update={"name": entry.name})
        if isinstance(spec, GradientBoosting):
            return self._boost(spec, seconds, is_trial=entry.is_trial)
        started = time.time()
        context = self.context.child(deadline=started + left)
        if isinstance(spec, Mlp) and self.board.template.refit:
            member = fit_paced(spec, self.board.cv, context, planned)
        else:
            member = fit_members([spec], self.board.cv, context, refit=self.board.template.refit)[0]
        if (expected := self._costs.fit_seconds(spec)) is not None:
            self._record(spec, time.time() - started, expected)
        return member

    def _boost(self, spec: GradientBoosting, seconds: float, *, is_trial: bool) -> FittedMember:
        """Fit a boosted member. The first finds the shrinkage, and trials the features, to use."""
        cv, context = self.board.cv, self.context.child(deadline=time.time() + seconds)
        run = boost_with_cv(spec, cv, context, refit=self.board.template.refit)
        self._record(spec, run.seconds, run.rounds * self._costs.round_seconds(spec))
        if self._budget.shrinkage is None:
            derived = derive(cv.training_set(len(cv.folds) - 1)).features
            found = any(isinstance(node, TargetStatistics) for node in derived)
            self._budget = replace(self._budget, shrinkage=run.shrinkage, has_statistics=found)
            self.slowdown, self._loss_to_beat = max(1.0, self._slowdowns[_learner(spec)]), run.loss
        elif is_trial and run.loss < self._loss_to_beat * (1 - MIN_TRIAL_GAIN):
            features = spec.model_dump(include={"combinations", "target_statistics"})
            # Better features can show more structure. Rates follow, but must not run away.
            shrinkage = max(self._budget.shrinkage, min(run.shrinkage, MAX_TRIAL_SHRINKAGE))
            self._budget = replace(self._budget, features=features, shrinkage=shrinkage)
            self._loss_to_beat = run.loss
        return run.member

    def _serving_budget(self) -> ServingCost:
        """Return the bounds for one fit, in the estimates' terms: less where trees ran slower."""
        measured = expected = FIXED_US
        for member in self.board.members:
            if isinstance(spec := member.spec, GradientBoosting):
                measured += self.board.costs[member.name].latency_us / self._served
                expected += spec.n_estimators * tree_us(spec, self._costs)
        latency_us, size = (bound / self._served for bound in self.board.budget)
        return ServingCost(latency_us / max(1.0, measured / expected), size)

    def _waves(self, spec: Spec) -> int:
        """Return how many of a member's fits run one after another. A paced refit runs alone."""
        folds, refit = len(self.board.cv.folds), self.board.template.refit
        alone = refit and isinstance(spec, Mlp)
        return alone + math.ceil((folds + refit - alone) / self.context.threads)

    def _record(self, spec: Spec, seconds: float, expected_for_one_fit: float) -> None:
        """Note how far the time for all of a member's fits was from the estimate."""
        expected = expected_for_one_fit * self._waves(spec)
        self._slowdowns[_learner(spec)] = (seconds + FIXED_SECONDS) / (expected + FIXED_SECONDS)


def _learner(spec: Spec) -> str:
    """Return the name under which fits of like cost are timed."""
    return "symmetric" if isinstance(spec, GradientBoosting) and spec.symmetric else spec.kind


def _is_cluster_failure(error: Exception) -> bool:
    """Return whether the executor failed rather than the member, so that the job must not go on."""
    if isinstance(error, TuttiError):
        return error.code in (Code.UNAVAILABLE, Code.INVALID_SETTING)
    return isinstance(error, OSError | CancelledError)
