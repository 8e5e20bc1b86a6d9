"""Work through the portfolio while time lasts and the blend still gains."""

import logging
import math
import time
from dataclasses import replace

from tutti.errors import Code, TuttiError, listed
from tutti.plan.plan import AUTO_SECONDS
from tutti.spec.boosting import GradientBoosting
from tutti.spec.detectors import IsolationForest
from tutti.spec.ensembles import Auto, Spec
from tutti.spec.trees import RandomForest
from tutti.training.auto.board import MOST_BYTES, Board
from tutti.training.auto.conclusion import conclude
from tutti.training.auto.lockstep import boost_in_lockstep
from tutti.training.auto.portfolio import PORTFOLIO, Entry, Means
from tutti.training.auto.shape import Shape, frame_for
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.fit import fit
from tutti.training.members import Member, fit_members
from tutti.training.schedule import Schedule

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
        context = replace(context, deadline=time.time() + AUTO_SECONDS)
    latency_us = spec.max_latency_us or USUAL_LATENCY_US
    shape = Shape.of(data)
    frame = frame_for(data, context, shape, latency_us).model_copy(update={"name": spec.name})
    schedule = Schedule.of_team(frame, data, context.seed)
    if not schedule.folds:
        return fit(RandomForest(name=spec.name), data, context)

    search = _Search(Board(frame, schedule, context, latency_us), shape)
    search.run()
    if not search.board.members:
        raise TuttiError(
            Code.TRAINING_FAILED, " ".join(["No member could be fitted.", *search.notes])
        )
    fitted = conclude(search.board, search.pace)
    cuts = search.cuts(fitted)
    return replace(fitted, truncated=bool(cuts), notes=(*fitted.notes, *search.notes, *cuts))


class _Search:
    def __init__(self, board: Board, shape: Shape) -> None:
        schedule = board.schedule
        self.board, self.data, self.context = board, schedule.data, board.context
        self.notes: list[str] = []
        self.pace = 1.0
        """How much slower than the reference this machine has turned out to be."""
        self._shape = replace(shape, rows=len(schedule.learning(len(schedule.folds) // 2)))
        self._turns = math.ceil((len(schedule.folds) + board.frame.refit) / self.context.threads)
        self._served = 1 if board.frame.refit else len(schedule.folds)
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
        assert fitted.node.panel is not None
        for member in board.members:
            if member.truncated and member.name in fitted.node.panel.member_names:
                rounds = getattr(member.spec, "n_estimators", None)
                size = "" if rounds is None else f", at n_estimators={rounds}"
                notes.append(f"The time limit cut the member '{member.name}' short{size}.")
        if board.frame.max_samples is not None:
            notes.append(
                f"The time limit left room to fit on {self._shape.rows:,} of "
                f"{len(self.data):,} rows."
            )
        if len(self._no_time_for) > len(board.members):
            notes.append(f"The time limit left no room for {listed(self._no_time_for)}.")
        return notes

    def _fit(self, entry: Entry, left: float) -> Member | None:
        seconds = min(left, entry.share * self._budget)
        if not self.board.members and len(self.board.schedule.folds) == 1:
            # Rows are being left out for lack of time, so one good member is worth more than many.
            seconds = min(left, 2 * seconds)
        means = Means(
            self._shape,
            min(seconds, MARGIN * left) / self._turns / self.pace,
            self.board.latency_us / self._served,
            MOST_BYTES / self._served,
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

    def _boost(self, spec: GradientBoosting, seconds: float) -> Member:
        boost = boost_in_lockstep(
            spec, self.board.schedule, self._context_for(seconds), refit=self.board.frame.refit
        )
        if self._reach is None:
            self._reach = boost.reach
            a_round = self._shape.round_seconds(spec.max_leaf_nodes, spec.max_bins)
            expected = boost.rounds * a_round * self._turns
            # A short run is mostly fixed costs, which say little about the machine.
            self.pace = max(0.8, (boost.seconds + 0.3) / (expected + 0.3))
        return boost.member

    def _fit_whole(self, spec: Spec, seconds: float) -> Member:
        return fit_members(
            [spec], self.board.schedule, self._context_for(seconds), refit=self.board.frame.refit
        )[0]

    def _context_for(self, seconds: float) -> FitContext:
        return self.context.child(deadline=time.time() + seconds)
