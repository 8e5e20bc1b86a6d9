"""The members fitted so far, and the best blend of them that is quick and small enough to serve."""

import time
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.model.ensembles.voting import VotingEnsemble
from tutti.model.node import Node
from tutti.schemas.card import MemberScore
from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Blending
from tutti.training.auto.selection import select_within
from tutti.training.auto.serving_costs import ServingBounds, ServingCost
from tutti.training.core.context import FitContext
from tutti.training.ensembles.greedy_selection import BlendCandidates
from tutti.training.ensembles.members import FittedMember
from tutti.training.validation.cv_plan import CvPlan
from tutti.training.validation.scores import score_at

# Packing, checksums, the digest and the write, on a modest disk.
PUBLISH_BYTES_PER_SECOND = 100e6
MIN_GAIN = 3e-4


class Leaderboard:
    """The fitted members, with their out-of-fold scores and their costs to serve.

    `template` is the blend's spec without members.
    """

    def __init__(
        self, template: Blending, cv: CvPlan, context: FitContext, bounds: ServingBounds
    ) -> None:
        self.template, self.cv, self.context, self.bounds = template, cv, context, bounds
        self.shared = ServingCost(0, 0)
        """What a blend costs whichever members it has: derived features, and the pooling."""
        self.budget = bounds.total(self.shared)
        """What the chosen members' own costs may add up to."""
        self.members: list[FittedMember] = []
        self.costs: dict[str, ServingCost] = {}
        self.weights = np.zeros(0)
        """Each member's share of the best blend so far."""
        self.all_rows = np.arange(len(cv.held_out))
        self.stale = 0
        """How many members in a row have not improved the blend."""
        self.finalize_seconds = 0.0
        """What `finalize` will take, were the search to stop now."""
        self._shared_costs: dict[tuple[bool, bool], ServingCost] = {}
        self._scores: list[MemberScore] = []
        self._best_loss = np.inf

    def add(self, member: FittedMember) -> None:
        """Measure and score `member`, select the blend again, and report the new ranking."""
        data = self.cv.data
        self.members.append(member)
        self.costs[member.name] = self._measure(member.node).beyond(self._shared_by(member))
        started = time.time()
        metrics = score_at(data, self.cv.held_out, member.out_of_fold)
        self._scores.append(MemberScore(name=member.name, metrics=metrics, seconds=member.seconds))
        scored = time.time()
        candidates, weights = self.select(self.all_rows)
        self.weights = weights / float(weights.sum())
        reached = candidates.loss_of(weights)
        self.stale = 0 if reached < self._best_loss * (1 - MIN_GAIN) else self.stale + 1
        self._best_loss = min(self._best_loss, reached)
        selections, scorings = len(self.cv.folds) + 8, len(self.members) + 3
        self.finalize_seconds = (time.time() - scored) * selections + (scored - started) * scorings
        self.finalize_seconds += self.budget.bytes / PUBLISH_BYTES_PER_SECOND
        if self.context.on_leaderboard is not None:
            shares = zip(self._scores, self.weights.tolist(), strict=True)
            scores = [score.model_copy(update={"weight": share}) for score, share in shares]
            self.context.on_leaderboard(sorted(scores, key=lambda score: -(score.weight or 0)))

    def _shared_by(self, member: FittedMember) -> ServingCost:
        """Return what `member` shares with all that have its features, and budget for that."""
        spec = member.spec if isinstance(member.spec, GradientBoosting) else GradientBoosting()
        features = spec.combinations > 0, spec.combinations > 0 or spec.target_statistics
        if features not in self._shared_costs:
            self._shared_costs[features] = self._measure(_smallest(member.node))
            self.shared = ServingCost(*np.max(list(self._shared_costs.values()), axis=0).tolist())
            self.budget = self.bounds.total(self.shared).beyond(self.shared)
        return self._shared_costs[features]

    def _measure(self, node: Node) -> ServingCost:
        product = self.template.pooling == "product"
        return ServingCost.of(node, self.cv.data.table.x, product=product)

    def select(self, rows: Indices) -> tuple[BlendCandidates, Vector]:
        """Return the candidates and their weights, by greedy selection on out-of-fold `rows`.

        A large member crowds out its smaller likes, which might do better together. So the blend is
        also chosen without the large ones, and the better of the two is kept.
        """
        candidates = BlendCandidates.of(self.template, self.cv, self.members, rows)
        costs = np.array([self.costs[member.name] for member in self.members])
        latencies, sizes = costs.T
        # Where no member meets a bound, the nearest sets it.
        max_bytes = max(self.budget.bytes, sizes.min())
        max_us = max(self.budget.latency_us, latencies[sizes <= max_bytes].min())
        eligible = (latencies <= max_us) & (sizes <= max_bytes)
        small, budget = eligible & (latencies <= max_us / 2), ServingCost(max_us, max_bytes)
        pools = [eligible, small] if 0 < small.sum() < eligible.sum() else [eligible]
        blends = [select_within(candidates, pool, costs, budget) for pool in pools]
        return candidates, min(blends, key=candidates.loss_of)

    def selected(self, rows: Indices) -> list[int]:
        """Return the indices of the members that `select` gives any weight."""
        return [int(index) for index in np.flatnonzero(self.select(rows)[1])]


def _smallest(member: Node) -> Node:
    """Return the member with all its derived features, but with one tree in each of its models."""
    if isinstance(member, VotingEnsemble):
        return replace(member, members=tuple(map(_smallest, member.members)))
    return member.truncate(1)
