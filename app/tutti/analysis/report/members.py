"""Compare members on held-out rows: each one's score, and what the ensemble loses without it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tutti.analysis.report.diversity import diversity
from tutti.analysis.report.held_out import HeldOutProbe
from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.metrics.row_losses import GroundTruth, finite_or_none
from tutti.model.ensembles.stacking import StackingEnsemble, meta_features
from tutti.model.ensembles.voting import ProductEnsemble, WeightedEnsemble
from tutti.model.node import Decision, Ensemble, MemberOutputs, Node
from tutti.model.sign import SignClipped, keep_sign
from tutti.schemas.report import Diversity, MemberContribution

REUSED_CELLS = 2**17
PREDICTED_CELLS = 2**21
MAX_LISTED = 24
MAX_LISTED_HOMOGENEOUS = 8
MIN_ROWS = 32


class Gains(NamedTuple):
    """The fractions of its members' errors that an ensemble removes."""

    best_member: str | None = None
    over_best_member: float | None = None
    over_average_member: float | None = None


def combine_some(
    ensemble: WeightedEnsemble, members: MemberOutputs, weights: Vector, present: Mask | None
) -> Decision:
    """Combine a part of an ensemble's members. A lone one keeps the scale of its own scores.

    A product would raise it to the power that was fitted for all members together.
    """
    (weighted,) = np.nonzero(weights)
    if isinstance(ensemble, ProductEnsemble) and len(weighted) == 1:
        return Decision(members.outputs[weighted[0]], members.labels[weighted[0]])
    return ensemble.combine(members, weights, present)


@dataclass(frozen=True, eq=False)
class MemberComparison:
    """The predictions of an ensemble's members for a sample of rows."""

    ensemble: Ensemble
    truth: GroundTruth
    x: Matrix
    members: MemberOutputs
    held_out: Mask
    """Shape (members, rows): whether the member was fitted without the row."""
    size: int
    """How many of the members are published. An out-of-bag fold model has more."""
    homogeneous: bool
    """Whether the members are many of one kind, as in a forest."""

    @classmethod
    def collect(
        cls, probe: HeldOutProbe, root: Node, *, homogeneous: bool
    ) -> "MemberComparison | None":
        """Reuse the members' out-of-fold predictions if there are any; else ask one fold model."""
        out_of_fold, outputs, published = probe.out_of_fold, probe.data.table.outputs, root.ensemble
        if published is not None and len(out_of_fold.members) == len(published.member_names):
            rows = max(2_000, REUSED_CELLS // (len(out_of_fold.members) * outputs))
            truth = probe.draw(out_of_fold.positions, rows)
            at = np.searchsorted(out_of_fold.positions, truth.positions)
            members = MemberOutputs.of([member.take(at) for member in out_of_fold.members])
            held_out, x = np.ones(members.labels.shape, np.bool_), probe.x(truth.positions)
            return cls(published, truth, x, members, held_out, len(held_out), homogeneous)
        fold_model = probe.fold_model
        if fold_model is None or (ensemble := fold_model.node.ensemble) is None:
            return None
        cells = len(ensemble.member_names) * outputs
        rows = min(probe.budget // (10 if homogeneous else 4), PREDICTED_CELLS // cells, 2_000)
        truth = probe.draw(fold_model.test, max(MIN_ROWS, rows))
        x, bags = probe.x(truth.positions), fold_model.bags
        members = ensemble.predict_members(x)
        if isinstance(root, SignClipped):
            members = members._replace(outputs=keep_sign(members.outputs, root.sign))
        mask = bags.out_of_bag(truth.positions) if bags else np.ones(members.labels.shape, np.bool_)
        size = round(len(mask) / fold_model.size_ratio)
        return cls(ensemble, truth, x, members, mask, size, homogeneous)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The members' names."""
        return self.ensemble.member_names

    @cached_property
    def listed(self) -> Indices:
        """The indices of the members to list: those with the largest weights, in their order."""
        weights = self.ensemble.member_weights
        weights = np.ones(self.size) if weights is None else weights[: self.size]
        count = MAX_LISTED_HOMOGENEOUS if self.homogeneous else MAX_LISTED
        return np.sort(np.argsort(-weights, stable=True)[:count])

    def parts(self) -> list[MemberContribution]:
        """Return each listed member's weight, scores and contribution."""
        weights, listed = self.ensemble.member_weights, self.listed
        scores = self.truth.member_scores(self.members.take(listed), self.held_out[listed])
        return [
            MemberContribution(
                name=self.names[at],
                weight=None if weights is None else weights[at] / weights[: self.size].sum(),
                scores=own,
                contribution=self._contribution(at),
            )
            for at, own in zip(listed, scores, strict=True)
        ]

    def diversity(self) -> Diversity:
        """Return how differently the listed members err."""
        names = [self.names[at] for at in self.listed]
        return diversity(self.truth, self.members, self.held_out, names, self.listed)

    def gains(self, decision: Decision) -> Gains:
        """Return the fraction of the best and the average member's error that is removed.

        Among many similar members, the best on a few rows is mostly the luckiest. There, the member
        that is chosen on each half of the rows is scored on the other half.
        """
        truth, held_out, rows = self.truth, self.held_out[: self.size], np.arange(len(self.truth))
        alone = truth.losses(self.members.outputs[: self.size])
        together = truth.losses(decision.outputs)

        def best(among: Mask) -> int:
            return int(np.nan_to_num(truth.mean(alone, held_out & among), nan=np.inf).argmin())

        def gain(errors: Vector, among: Mask) -> float | None:
            ratio = float(truth.mean(together, among) / truth.mean(errors, among))
            return finite_or_none(1 - (ratio**0.5 if truth.measure == "rmse" else ratio))

        even, winner = rows % 2 == 0, best(rows >= 0)
        chosen = np.where(even, best(~even), best(even)) if self.homogeneous else winner
        average = (alone * held_out).sum(axis=0) / held_out.sum(axis=0)
        return Gains(
            self.names[winner],
            gain(alone[chosen, rows], held_out[chosen, rows]),
            gain(average, np.isfinite(average)),
        )

    def _contribution(self, member: int) -> float | None:
        """Return how much the ensemble's error rises without this member."""
        if self._together is None or (without := self._combined(member)) is None:
            return None
        among = ~np.isnan(without.outputs[:, 0])
        before, after = self._error(self._together, among), self._error(without, among)
        return None if before is None or after is None else after - before

    @cached_property
    def _together(self) -> Decision | None:
        return self._combined(absent=None)

    def _combined(self, absent: int | None) -> Decision | None:
        ensemble = self.ensemble.combiner
        if isinstance(ensemble, WeightedEnsemble):
            others = np.arange(len(self.names)) != absent
            # Where the absent member had all of the weight, the others share it equally.
            weights = ensemble.weights * others if ensemble.weights[others].any() else others * 1.0
            if absent is None:
                return ensemble.combine(self.members, weights, self.held_out)
            return combine_some(ensemble, self.members, weights, self.held_out)
        if isinstance(ensemble, StackingEnsemble):
            # The meta-learner needs every input, so the others' mean stands in for the absent one.
            outputs = list(self.members.outputs)
            if absent is not None:
                outputs[absent] = np.delete(self.members.outputs, absent, axis=0).mean(axis=0)
            passthrough = self.x.take(ensemble.passthrough, axis=1)
            return ensemble.meta.decide(meta_features(outputs, passthrough))
        return None

    def _error(self, decision: Decision, rows: Mask) -> float | None:
        return self.truth.scores(decision, rows)[self.truth.measure]
