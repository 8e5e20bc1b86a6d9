"""Each member on held-out rows: its own score, and what the ensemble would lose without it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.analysis.diversity import diversity
from tutti.analysis.inquiry import Inquiry
from tutti.analysis.marking import AnswerKey, share_removed
from tutti.arrays import Indices, Mask, Matrix
from tutti.runtime.committee import Committee
from tutti.runtime.node import Decision, Panel, Polls
from tutti.runtime.rules import combine
from tutti.runtime.stack import Stack, meta_input
from tutti.spec.base import Metrics
from tutti.spec.report import Diversity, MemberPart

TEAM_CELLS = 2**17
POLL_CELLS = 2**21
TEAM_SHOWN = 24
CROWD_SHOWN = 8
LEAST_ROWS = 32


@dataclass(frozen=True, eq=False)
class Hearing:
    """What a panel's members said about some rows."""

    panel: Panel
    key: AnswerKey
    x: Matrix
    polls: Polls
    heard: Mask
    """Shaped (members, rows): who did not learn from the row."""
    size: int
    """How many of them are published. An out-of-bag witness has more."""
    most_shown: int

    @classmethod
    def hold(cls, inquiry: Inquiry, published: Panel | None) -> "Hearing | None":
        """Reuse a team's held-out predictions; poll any other kind's witness."""
        evidence = inquiry.evidence
        if published is not None and len(evidence.members) == len(published.member_names):
            cells = len(evidence.members) * inquiry.sample.problem.outputs
            key = inquiry.draw(evidence.positions, max(2_000, TEAM_CELLS // cells))
            at = np.searchsorted(evidence.positions, key.positions)
            polls = Polls(
                np.array([member.outputs[at] for member in evidence.members]),
                np.array([member.labels[at] for member in evidence.members]),
            )
            everyone = np.ones(polls.labels.shape, np.bool_)
            x = inquiry.x(key.positions)
            return cls(published, key, x, polls, everyone, len(everyone), TEAM_SHOWN)
        if not evidence.witnesses or (panel := inquiry.witness.node.panel) is None:
            return None
        cells = len(panel.member_names) * inquiry.sample.problem.outputs
        rows = min(inquiry.budget // 10, POLL_CELLS // cells, 2_000)
        witness = inquiry.witness
        key = inquiry.draw(witness.test, max(LEAST_ROWS, rows))
        x, bags = inquiry.x(key.positions), witness.bags
        polls = panel.poll(x)
        if bags is None:
            heard = np.ones(polls.labels.shape, np.bool_)
        else:
            heard = bags.left_out(key.positions)
        return cls(panel, key, x, polls, heard, round(len(heard) / witness.stretch), CROWD_SHOWN)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.panel.member_names

    @cached_property
    def shown(self) -> Indices:
        """The weightiest members, in their own order."""
        weights = self.panel.member_weights
        say = np.ones(self.size) if weights is None else weights[: self.size]
        return np.sort(np.argsort(-say, stable=True)[: self.most_shown])

    def first(self, count: int) -> Polls:
        return Polls(self.polls.outputs[:count], self.polls.labels[:count])

    def parts(self) -> list[MemberPart]:
        weights = self.panel.member_weights
        return [
            MemberPart(
                name=self.names[at],
                weight=None if weights is None else weights[at] / weights[: self.size].sum(),
                scores=self._scores[at],
                contribution=self._contribution(at),
            )
            for at in self.shown
        ]

    def diversity(self) -> Diversity:
        names = [self.names[at] for at in self.shown]
        return diversity(self.key, self.polls, self.heard, names, self.shown)

    def lead_over_best(self, ensemble: Decision) -> tuple[str | None, float | None]:
        """The best member, and the ensemble's gain on the rows that this member may answer."""
        errors = [scores[self.key.measure] for scores in self._scores]
        best = int(np.argmin([np.inf if error is None else error for error in errors]))
        lead = share_removed(self._error(ensemble, self.heard[best]), errors[best])
        return (None, None) if lead is None else (self.names[best], lead)

    @cached_property
    def _scores(self) -> list[Metrics]:
        return self.key.scores_of_each(self.first(self.size), self.heard[: self.size])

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
        if isinstance(panel, Committee):
            others = np.arange(len(self.names)) != absent
            # Where the absent member had all of the weight, the others share it equally.
            weights = panel.weights * others if panel.weights[others].any() else others * 1.0
            return combine(self.polls, weights, panel.rule, panel.lean, self.heard)
        if isinstance(panel, Stack):
            # The meta-learner needs every input, so the others' mean stands in for the absent one.
            told = list(self.polls.outputs)
            if absent is not None:
                told[absent] = np.delete(self.polls.outputs, absent, axis=0).mean(axis=0)
            return panel.meta.decide(meta_input(told, self.x.take(panel.passthrough, axis=1)))
        return None

    def _error(self, decision: Decision, rows: Mask) -> float | None:
        return self.key.scores(decision, rows)[self.key.measure]
