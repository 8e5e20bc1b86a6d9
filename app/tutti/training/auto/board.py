"""The members fitted so far, and the best ensemble of them that is quick enough to serve."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices, Mask, Vector
from tutti.errors import Code, TuttiError
from tutti.spec.card import MemberScore
from tutti.spec.ensembles import Blending, Spec
from tutti.training.blending import assembler, blend
from tutti.training.cross_fitting import Assemble, cross_fit
from tutti.training.latency import latency_us
from tutti.training.members import Member
from tutti.training.sample import Fitted
from tutti.training.schedule import Schedule
from tutti.training.scores import score_at
from tutti.training.selection import Candidates, select

LEAST_GAIN = 3e-4
TIGHTENINGS = 4

log = logging.getLogger(__name__)


class Board:
    def __init__(self, frame: Blending, schedule: Schedule, latency_us: float) -> None:
        self.frame, self.schedule, self.latency_us = frame, schedule, latency_us
        self.members: list[Member] = []
        self.stale = 0
        """How many members in a row have not improved the blend."""
        self.closing_seconds = 0.0
        """What concluding will take, were the search to stop now."""
        self._latencies: list[float] = []
        self._scores: list[MemberScore] = []
        self._notes: list[str] = []
        self._room = latency_us
        self._least = np.inf
        self._everywhere = np.arange(len(schedule.held))

    def attempt(self, spec: Spec, fit: Callable[[], Member]) -> None:
        try:
            member = fit()
        except (TuttiError, ArithmeticError, ValueError, MemoryError) as error:
            log.warning("member failed", extra={"member": spec.name, "error": type(error).__name__})
            reason = error.detail if isinstance(error, TuttiError) else type(error).__name__
            self._notes.append(f"The member '{spec.name}' failed and was left out: {reason}")
            return
        if member.repeatable:
            self._add(member)

    def _add(self, member: Member) -> None:
        sample = self.schedule.sample
        self.members.append(member)
        self._latencies.append(latency_us(member.node, sample.problem.x))
        started = time.time()
        metrics = score_at(sample, self.schedule.held, member.held_out)
        scored = time.time()
        self._scores.append(MemberScore(name=member.name, metrics=metrics, seconds=member.seconds))
        candidates, weights = self._select(self._everywhere)
        reached = candidates.loss_of(candidates.mixed(weights))
        self.stale = 0 if reached < self._least * (1 - LEAST_GAIN) else self.stale + 1
        self._least = min(self._least, reached)
        selections, scorings = len(self.schedule.folds) + 4, len(self.members) + 3
        self.closing_seconds = (time.time() - scored) * selections + (scored - started) * scorings
        if sample.rank is not None:
            shares = (weights / weights.sum()).tolist()
            ranked = [
                s.model_copy(update={"weight": w})
                for s, w in zip(self._scores, shares, strict=True)
            ]
            sample.rank(sorted(ranked, key=lambda entry: -(entry.weight or 0)))

    def conclude(self) -> Fitted:
        """An ordinary blend of the chosen members, scored as a choice among all of them."""
        if not self.members:
            raise TuttiError(
                Code.TRAINING_FAILED, " ".join(["No member could be fitted.", *self._notes])
            )
        sample = self.schedule.sample
        unscored = replace(self.schedule, sample=sample.part())
        for _ in range(TIGHTENINGS):
            picks = np.flatnonzero(self._select(self._everywhere)[1])
            chosen = [self.members[pick] for pick in picks]
            spec = self.frame.model_copy(update={"members": [member.spec for member in chosen]})
            fitted = blend(spec, unscored, chosen)
            # Together, members crowd one another out of the cache.
            measured = latency_us(fitted.node, sample.problem.x)
            if measured <= 0.9 * self.latency_us:
                break
            self._room = (
                sum(self._latencies[pick] for pick in picks) * 0.8 * self.latency_us / measured
            )
        if measured > self.latency_us:
            self._notes.append(
                f"No ensemble answers within {self.latency_us:g} microseconds; this one takes {measured:.0f}."
            )
        fitted = replace(fitted, truncated=False, notes=(*fitted.notes, *self._notes))
        if not sample.wants_evidence:
            return fitted
        order = [*picks, *np.setdiff1d(np.arange(len(self.members)), picks)]
        self.members = [self.members[index] for index in order]
        self._latencies = [self._latencies[index] for index in order]
        evidence = cross_fit(self.schedule, self.members, self._learn)
        return replace(
            fitted, evidence=evidence and replace(evidence, members=evidence.members[: len(picks)])
        )

    def _learn(self, places: Indices) -> Assemble:
        return assembler(self.frame, self.members, *self._select(places))

    def _select(self, places: Indices) -> tuple[Candidates, Vector]:
        latencies = np.array(self._latencies)
        room = max(self._room, latencies.min())

        def affordable(chosen: Mask) -> Mask:
            allowed: Mask = chosen | (latencies[chosen].sum() + latencies <= room)
            return allowed

        candidates = Candidates.of(self.schedule, self.members, places)
        return candidates, select(candidates, affordable)
