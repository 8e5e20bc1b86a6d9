"""The members fitted so far, and the best blend of them that is quick and small enough to serve."""

import time
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.model.footprint import stored_bytes
from tutti.schemas.card import MemberScore
from tutti.spec.ensembles import Blending
from tutti.training.core.context import FitContext
from tutti.training.core.latency import latency_us
from tutti.training.ensembles.greedy_selection import BlendCandidates, select_weights
from tutti.training.ensembles.members import FittedMember
from tutti.training.validation.cv_plan import CvPlan
from tutti.training.validation.scores import score_at

MAX_BYTES = 200_000_000
"""What the chosen members may take in an artifact."""
# Packing, checksums, the digest and the write, on a modest disk.
PUBLISHED_BYTES_A_SECOND = 100e6
LEAST_GAIN = 3e-4
# Together, members crowd one another out of the cache, and so take longer than each does alone.
UNCROWDED_SHARE = 0.8


class Leaderboard:
    def __init__(
        self, frame: Blending, schedule: CvPlan, context: FitContext, latency_us: float
    ) -> None:
        self.template, self.schedule, self.latency_us = frame, schedule, latency_us
        self.context = context
        self.room_us = latency_us * UNCROWDED_SHARE
        """What the chosen members' own latencies may add up to."""
        self.members: list[FittedMember] = []
        self.latencies: dict[str, float] = {}
        self.sizes: dict[str, int] = {}
        self.everywhere = np.arange(len(schedule.held_out))
        self.stale = 0
        """How many members in a row have not improved the blend."""
        self.closing_seconds = 0.0
        """What concluding will take, were the search to stop now."""
        self._scores: list[MemberScore] = []
        self._least = np.inf

    def add(self, member: FittedMember) -> None:
        data = self.schedule.data
        self.members.append(member)
        self.latencies[member.name] = latency_us(member.node, data.table.x)
        self.sizes[member.name] = stored_bytes(member.node)
        started = time.time()
        metrics = score_at(data, self.schedule.held_out, member.out_of_fold)
        self._scores.append(MemberScore(name=member.name, metrics=metrics, seconds=member.seconds))
        scored = time.time()
        candidates, weights = self.select(self.everywhere)
        reached = candidates.loss_of(weights)
        self.stale = 0 if reached < self._least * (1 - LEAST_GAIN) else self.stale + 1
        self._least = min(self._least, reached)
        selections, scorings = len(self.schedule.folds) + 8, len(self.members) + 3
        self.closing_seconds = (time.time() - scored) * selections + (scored - started) * scorings
        self.closing_seconds += min(sum(self.sizes.values()), MAX_BYTES) / PUBLISHED_BYTES_A_SECOND
        if self.context.on_leaderboard is not None:
            shares = zip(self._scores, (weights / weights.sum()).tolist(), strict=True)
            ranked = sorted(shares, key=lambda pair: -pair[1])
            self.context.on_leaderboard(
                [score.model_copy(update={"weight": share}) for score, share in ranked]
            )

    def select(self, places: Indices) -> tuple[BlendCandidates, Vector]:
        """Weights from the held-out rows at `places`.

        While the blend is too slow or too large, the member with the least weight for that cost
        is struck off.
        """
        candidates = BlendCandidates.of(self.template, self.schedule, self.members, places)
        latencies = np.array([self.latencies[member.name] for member in self.members])
        sizes = np.array([self.sizes[member.name] for member in self.members])
        # Where no member meets a bound, the nearest sets it.
        room_bytes = max(MAX_BYTES, sizes.min())
        room_us = max(self.room_us, latencies[sizes <= room_bytes].min())
        eligible = (latencies <= room_us) & (sizes <= room_bytes)
        while True:
            weights = np.zeros(len(latencies))
            weights[eligible] = select_weights(
                replace(candidates, outputs=candidates.outputs[eligible])
            )
            too_slow = latencies[weights > 0].sum() > room_us
            if not too_slow and sizes[weights > 0].sum() <= room_bytes:
                return candidates, weights
            costs = latencies if too_slow else sizes
            eligible[np.where(weights > 0, weights / costs, np.inf).argmin()] = False

    def picks(self, places: Indices) -> list[int]:
        return [int(pick) for pick in np.flatnonzero(self.select(places)[1])]
