"""Each member on held-out rows: its own score, and what the ensemble would lose without it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tutti.analysis.report.diversity import diversity
from tutti.analysis.report.held_out import HeldOutProbe
from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.metrics.row_losses import GroundTruth, finite_or_none
from tutti.model.ensembles.rules import combine
from tutti.model.ensembles.stacking import StackingEnsemble, meta_features
from tutti.model.ensembles.voting import ProductEnsemble, WeightedEnsemble, smoothed_log
from tutti.model.node import Decision, Ensemble, MemberOutputs
from tutti.model.outputs import softmax
from tutti.schemas.report import Diversity, MemberContribution

TEAM_CELLS = 2**17
POLL_CELLS = 2**21
TEAM_SHOWN = 24
CROWD_SHOWN = 8
LEAST_ROWS = 32


class Leads(NamedTuple):
    best_member: str | None = None
    over_best_member: float | None = None
    over_average_member: float | None = None


def recombine(
    panel: WeightedEnsemble, polls: MemberOutputs, weights: Vector, heard: Mask | None
) -> Decision:
    """What the panel would answer if its members had these weights."""
    if isinstance(panel, ProductEnsemble) and panel.rule == "average":
        powers = weights * (panel.weights.sum() / weights.sum())
        logs = np.tensordot(powers, smoothed_log(polls.outputs), 1)
        return Decision.of(softmax(logs, logs.shape[1]), panel.decision_weights)
    return combine(polls, weights, panel.rule, panel.decision_weights, heard)


@dataclass(frozen=True, eq=False)
class MemberComparison:
    """What a panel's members said about some rows."""

    panel: Ensemble
    key: GroundTruth
    x: Matrix
    polls: MemberOutputs
    heard: Mask
    """Shaped (members, rows): who did not learn from the row."""
    size: int
    """How many of them are published. An out-of-bag witness has more."""
    is_crowd: bool
    """Whether the members are many of a kind, and were polled on a sample of rows."""

    @classmethod
    def hold(cls, inquiry: HeldOutProbe, published: Ensemble | None) -> "MemberComparison | None":
        """Reuse a team's held-out predictions; poll any other kind's witness."""
        evidence = inquiry.evidence
        if published is not None and len(evidence.members) == len(published.member_names):
            cells = len(evidence.members) * inquiry.data.table.outputs
            key = inquiry.draw(evidence.positions, max(2_000, TEAM_CELLS // cells))
            at = np.searchsorted(evidence.positions, key.positions)
            polls = MemberOutputs(
                np.array([member.outputs[at] for member in evidence.members]),
                np.array([member.labels[at] for member in evidence.members]),
            )
            everyone = np.ones(polls.labels.shape, np.bool_)
            x = inquiry.x(key.positions)
            return cls(published, key, x, polls, everyone, len(everyone), is_crowd=False)
        witness = inquiry.witness
        if witness is None or (panel := witness.node.ensemble) is None:
            return None
        cells = len(panel.member_names) * inquiry.data.table.outputs
        rows = min(inquiry.budget // 10, POLL_CELLS // cells, 2_000)
        key = inquiry.draw(witness.test, max(LEAST_ROWS, rows))
        x, bags = inquiry.x(key.positions), witness.bags
        polls = panel.predict_members(x)
        if bags is None:
            heard = np.ones(polls.labels.shape, np.bool_)
        else:
            heard = bags.out_of_bag(key.positions)
        return cls(
            panel, key, x, polls, heard, round(len(heard) / witness.size_ratio), is_crowd=True
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.panel.member_names

    @cached_property
    def shown(self) -> Indices:
        """The weightiest members, in their own order."""
        weights = self.panel.member_weights
        say = np.ones(self.size) if weights is None else weights[: self.size]
        return np.sort(
            np.argsort(-say, stable=True)[: CROWD_SHOWN if self.is_crowd else TEAM_SHOWN]
        )

    def parts(self) -> list[MemberContribution]:
        weights, shown = self.panel.member_weights, self.shown
        polls = MemberOutputs(self.polls.outputs[shown], self.polls.labels[shown])
        return [
            MemberContribution(
                name=self.names[at],
                weight=None if weights is None else weights[at] / weights[: self.size].sum(),
                scores=scores,
                contribution=self._contribution(at),
            )
            for at, scores in zip(
                shown, self.key.scores_of_each(polls, self.heard[shown]), strict=True
            )
        ]

    def diversity(self) -> Diversity:
        names = [self.names[at] for at in self.shown]
        return diversity(self.key, self.polls, self.heard, names, self.shown)

    def leads(self, ensemble: Decision) -> Leads:
        """The share of its best and of its average member's error that the ensemble removes.

        The best of a crowd on a few rows is mostly the luckiest, so there the member that is
        chosen on each half of the rows is marked on the other.
        """
        key, heard, rows = self.key, self.heard[: self.size], np.arange(len(self.key))
        alone = key.squared_errors(self.polls.outputs[: self.size])
        together = key.squared_errors(ensemble.outputs)

        def best(among: Mask) -> int:
            return int(np.nan_to_num(key.mean(alone, heard & among), nan=np.inf).argmin())

        def lead(errors: Vector, answered: Mask) -> float | None:
            ratio = float(key.mean(together, answered) / key.mean(errors, answered))
            return finite_or_none(1 - (ratio if key.classes else ratio**0.5))

        even, winner = rows % 2 == 0, best(rows >= 0)
        marked = np.where(even, best(~even), best(even)) if self.is_crowd else winner
        average = (alone * heard).sum(axis=0) / heard.sum(axis=0)
        return Leads(
            self.names[winner],
            lead(alone[marked, rows], heard[marked, rows]),
            lead(average, np.isfinite(average)),
        )

    def _contribution(self, member: int) -> float | None:
        if self._together is None or (without := self._combined(member)) is None:
            return None
        answered = ~np.isnan(without.outputs[:, 0])
        before, after = self._error(self._together, answered), self._error(without, answered)
        return None if before is None or after is None else after - before

    @cached_property
    def _together(self) -> Decision | None:
        return self._combined(absent=None)

    def _combined(self, absent: int | None) -> Decision | None:
        panel = self.panel
        if isinstance(panel, WeightedEnsemble):
            others = np.arange(len(self.names)) != absent
            # Where the absent member had all of the weight, the others share it equally.
            weights = panel.weights * others if panel.weights[others].any() else others * 1.0
            return recombine(panel, self.polls, weights, self.heard)
        if isinstance(panel, StackingEnsemble):
            # The meta-learner needs every input, so the others' mean stands in for the absent one.
            told = list(self.polls.outputs)
            if absent is not None:
                told[absent] = np.delete(self.polls.outputs, absent, axis=0).mean(axis=0)
            return panel.meta.decide(meta_features(told, self.x.take(panel.passthrough, axis=1)))
        return None

    def _error(self, decision: Decision, rows: Mask) -> float | None:
        return self.key.scores(decision, rows)[self.key.measure]
