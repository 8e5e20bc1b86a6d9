"""The members fitted so far, and the best blend of them that is quick and small enough to serve."""

import time
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.model.footprint import stored_bytes
from tutti.model.latency import latency_us
from tutti.schemas.card import MemberScore
from tutti.spec.ensembles import Blending
from tutti.training.core.context import FitContext
from tutti.training.ensembles.greedy_selection import BlendCandidates, select_weights
from tutti.training.ensembles.members import FittedMember
from tutti.training.validation.cv_plan import CvPlan
from tutti.training.validation.scores import score_at

MAX_BYTES = 200_000_000
"""What the chosen members may take in an artifact."""
# Packing, checksums, the digest and the write, on a modest disk.
PUBLISH_BYTES_PER_SECOND = 100e6
MIN_GAIN = 3e-4
# Together, members crowd one another out of the cache, and so take longer than each does alone.
LATENCY_SHARE = 0.8


class Leaderboard:
    """The fitted members, with their out-of-fold scores, latencies and stored sizes.

    `template` is the blend's spec without members. `latency_us` bounds a one-row prediction.
    """

    def __init__(
        self, template: Blending, cv: CvPlan, context: FitContext, latency_us: float
    ) -> None:
        self.template, self.cv, self.latency_us = template, cv, latency_us
        self.context = context
        self.budget_us = latency_us * LATENCY_SHARE
        """What the chosen members' own latencies may add up to."""
        self.members: list[FittedMember] = []
        self.latencies: dict[str, float] = {}
        self.sizes: dict[str, int] = {}
        self.all_rows = np.arange(len(cv.held_out))
        self.stale = 0
        """How many members in a row have not improved the blend."""
        self.finalize_seconds = 0.0
        """What `finalize` will take, were the search to stop now."""
        self._scores: list[MemberScore] = []
        self._best_loss = np.inf

    def add(self, member: FittedMember) -> None:
        """Measure and score `member`, select the blend again, and report the new ranking."""
        data = self.cv.data
        self.members.append(member)
        self.latencies[member.name] = latency_us(member.node, data.table.x)
        self.sizes[member.name] = stored_bytes(member.node)
        started = time.time()
        metrics = score_at(data, self.cv.held_out, member.out_of_fold)
        self._scores.append(MemberScore(name=member.name, metrics=metrics, seconds=member.seconds))
        scored = time.time()
        candidates, weights = self.select(self.all_rows)
        reached = candidates.loss_of(weights)
        self.stale = 0 if reached < self._best_loss * (1 - MIN_GAIN) else self.stale + 1
        self._best_loss = min(self._best_loss, reached)
        selections, scorings = len(self.cv.folds) + 8, len(self.members) + 3
        self.finalize_seconds = (time.time() - scored) * selections + (scored - started) * scorings
        self.finalize_seconds += min(sum(self.sizes.values()), MAX_BYTES) / PUBLISH_BYTES_PER_SECOND
        if self.context.on_leaderboard is not None:
            shares = zip(self._scores, (weights / weights.sum()).tolist(), strict=True)
            scores = [score.model_copy(update={"weight": share}) for score, share in shares]
            self.context.on_leaderboard(sorted(scores, key=lambda score: -(score.weight or 0)))

    def select(self, rows: Indices) -> tuple[BlendCandidates, Vector]:
        """Return the candidates and their weights, by greedy selection on out-of-fold `rows`.

        While the blend is too slow or too large, the member with the least weight for that cost is
        dropped.
        """
        candidates = BlendCandidates.of(self.template, self.cv, self.members, rows)
        latencies = np.array([self.latencies[member.name] for member in self.members])
        sizes = np.array([self.sizes[member.name] for member in self.members])
        # Where no member meets a bound, the nearest sets it.
        max_bytes = max(MAX_BYTES, sizes.min())
        budget_us = max(self.budget_us, latencies[sizes <= max_bytes].min())
        eligible = (latencies <= budget_us) & (sizes <= max_bytes)
        while True:
            weights = np.zeros(len(latencies))
            outputs = candidates.outputs[eligible]
            weights[eligible] = select_weights(replace(candidates, outputs=outputs))
            too_slow = latencies[weights > 0].sum() > budget_us
            if not too_slow and sizes[weights > 0].sum() <= max_bytes:
                return candidates, weights
            costs = latencies if too_slow else sizes
            eligible[np.where(weights > 0, weights / costs, np.inf).argmin()] = False

    def selected(self, rows: Indices) -> list[int]:
        """Return the indices of the members that `select` gives any weight."""
        return [int(index) for index in np.flatnonzero(self.select(rows)[1])]
