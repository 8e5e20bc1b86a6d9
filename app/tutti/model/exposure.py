"""Predictions that are proportional to an exposure: a rate, times one column of the input."""

from dataclasses import dataclass, replace

from tutti.arrays import Matrix
from tutti.model.calibration import Wrapper
from tutti.model.ensembles.voting import WeightedEnsemble
from tutti.model.node import Ensemble, EnsembleView, MemberOutputs, Node, require
from tutti.spec.base import Rule


@dataclass(frozen=True, eq=False)
class Proportional(Wrapper):
    """The inner node's rate times the exposure, which that node did not learn from."""

    column: int | None
    """None if the job has no exposure, and only the balance applies."""
    balance: float
    """A factor on every rate, which makes predictions add up to the target."""

    def predict(self, x: Matrix) -> Matrix:
        return self.inner.predict(x) * self._factors(x)

    def _factors(self, x: Matrix) -> Matrix | float:
        return self.balance if self.column is None else self.balance * x[:, self.column, None]

    def with_rule(self, rule: Rule) -> Node:
        return replace(self, inner=self.inner.with_rule(rule))

    @property
    def ensemble(self) -> Ensemble | None:
        rates = self.inner.ensemble
        if rates is not None and isinstance(vote := rates.combiner, WeightedEnsemble):
            return _ProportionalVote(rates, self.column, self.balance, vote.weights, vote.rule)
        return None if rates is None else _ProportionalMembers(rates, self.column, self.balance)

    def validate(self, width: int) -> int:
        require(self.column is None or 0 <= self.column < width, "the exposure is a feature")
        require(self.balance > 0, "the balance is positive")
        require(self.inner.validate(width) == 1, "only a regression has an exposure")
        return 1


@dataclass(frozen=True, eq=False)
class _ProportionalMembers(Proportional, EnsembleView):
    """A view of an ensemble of rates, in which each member predicts totals."""

    inner: Ensemble

    def predict_members(self, x: Matrix) -> MemberOutputs:
        rates, labels = self.inner.predict_members(x)
        return MemberOutputs(rates * self._factors(x), labels)

    @property
    def ensemble(self) -> Ensemble:
        return self


@dataclass(frozen=True, eq=False)
class _ProportionalVote(WeightedEnsemble, _ProportionalMembers):
    """The same view of a vote, so that reports and out-of-bag scores can recombine its members."""

    def truncate(self, count: int) -> Node:
        first = Proportional(self.inner.truncate(count), self.column, self.balance)
        return first.ensemble or first
