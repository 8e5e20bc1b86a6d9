"""What a fit is given, and what it gives back."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.encoding.feature import Feature
from tutti.errors import Code, TuttiError
from tutti.plan.validation import Scheme
from tutti.runtime.node import Node
from tutti.spec.base import Label, Metric, Task
from tutti.spec.card import MemberScore
from tutti.spec.ensembles import Spec

if TYPE_CHECKING:
    from tutti.training.borrowing import Borrowed
    from tutti.training.crew import Crew
    from tutti.training.evidence import Bags, Evidence

T = TypeVar("T")
R = TypeVar("R")

CONFIRMED_ROWS = 16
"""About how many rows a compiled member is checked on."""


@dataclass(frozen=True, eq=False)
class Problem:
    """The encoded table, shared by every fit of a job."""

    x: Matrix
    y: Vector
    """Values, or class positions. All zeros for anomaly detection."""
    task: Task
    features: tuple[Feature, ...]
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    metric: Metric = "log_loss"
    groups: Indices | None = None
    times: Indices | None = None
    """Ranks: equal times have equal ranks."""
    scheme: Scheme = field(default_factory=Scheme)
    """How the job is validated, which is also how blends and stacks split by default."""
    borrowed: Mapping[str, "Borrowed"] = field(default_factory=dict)

    @property
    def outputs(self) -> int:
        """A node's outputs: one for every class of the problem, seen in its sample or not."""
        return len(self.classes) or 1


@dataclass(frozen=True, eq=False)
class Sample:
    """The part of a problem that one fit may learn from, and what it may spend."""

    problem: Problem
    rows: Indices
    """Distinct and ascending. A bootstrap's copies are weights, so no split can part them."""
    weights: Vector
    """Positive, one for each of `rows`."""
    columns: Indices
    """The features to learn from. The fitted node still reads the problem's full width."""
    seed: int = 0
    deadline: float = math.inf
    """On the `time.time` clock."""
    threads: int = 1
    crew: "Crew | None" = None
    """Runs member and fold fits. Only the outermost level has one: nested submits deadlock."""
    advance: Callable[[float], None] | None = None
    """Takes the share of this fit that is done."""
    rank: Callable[[list[MemberScore]], None] | None = None
    """Takes the leaderboard so far."""
    wants_evidence: bool = False

    @classmethod
    def whole(cls, problem: Problem, seed: int = 0, threads: int = 1) -> "Sample":
        rows, width = problem.x.shape
        return cls(problem, np.arange(rows), np.ones(rows), np.arange(width), seed, threads=threads)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def full_x(self) -> Matrix:
        """These rows at the problem's full width, as nodes read them. Do not write to it."""
        x = self.problem.x
        return x if len(self.rows) == len(x) else x.take(self.rows, axis=0)

    @property
    def probe(self) -> Matrix:
        """A few of those, from all over the sample, to `confirm` a node on."""
        return self.problem.x[self.rows[:: max(1, len(self) // CONFIRMED_ROWS)]]

    @cached_property
    def y(self) -> Vector:
        return self.problem.y[self.rows]

    @cached_property
    def labels(self) -> Indices:
        return self.y.astype(np.int64)

    @property
    def features(self) -> list[Feature]:
        return [self.problem.features[column] for column in self.columns]

    @property
    def classifies(self) -> bool:
        return self.problem.task == "classification"

    @property
    def width(self) -> int:
        """How many of this fit's member or fold fits run at once."""
        return 1 if self.crew is None else self.crew.width

    @property
    def out_of_time(self) -> bool:
        return time.time() >= self.deadline

    def take(self, positions: Indices) -> "Sample":
        """The rows at these ascending positions within this sample."""
        return replace(self.part(), rows=self.rows[positions], weights=self.weights[positions])

    def part(self) -> "Sample":
        """The same rows for a fit that is one step of this one, and so reports to nobody."""
        return replace(self, advance=None, rank=None, wants_evidence=False)

    def within(self, share: float) -> "Sample":
        """The same, with only this share of the time that is left."""
        now = time.time()
        return replace(self, deadline=now + (self.deadline - now) * share)

    def mean_outputs(self) -> Vector:
        """The constant guess: the weighted class shares, or the weighted mean."""
        if not self.classifies:
            return np.array([self.y[0] + np.average(self.y - self.y[0], weights=self.weights)])
        totals = np.bincount(self.labels, self.weights, self.problem.outputs)
        shares: Vector = totals / totals.sum()
        return shares

    def seeds(self, count: int) -> list[int]:
        """Drawn before any parallel work. The first seeds are the same whatever the count."""
        return [int(s) >> 1 for s in np.random.SeedSequence(self.seed).generate_state(count)]

    def in_threads(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Share out work that releases the GIL among this fit's own threads."""
        if self.threads == 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(work, items))

    def report(self, share: float) -> None:
        if self.advance is not None:
            self.advance(share)


@dataclass(frozen=True, eq=False)
class Fitted:
    node: Node
    spec: Spec
    """Resolved: with the same sample and no deadline, it gives this node again."""
    truncated: bool = False
    notes: tuple[str, ...] = ()
    bags: "Bags | None" = None
    """Which rows each member of a plain bootstrap drew."""
    evidence: "Evidence | None" = None
    """Held-out predictions that the method made on its way."""
    records: tuple[int, ...] = ()
    """Under early stopping, each round that was the best so far."""

    def capped(self, n_estimators: int) -> Node:
        """The node that a fit allowed only this many members or rounds would have kept."""
        kept = max((at for at in self.records if at <= n_estimators), default=n_estimators)
        return self.node.first(min(kept, self.node.size))


def confirm(kind: str, compiled: Matrix, original: Matrix, tolerance: float = 1e-9) -> None:
    """Refuse a compiled member that disagrees with the library that fitted it."""
    scale = max(1.0, float(np.abs(original).max(initial=0)))
    if not np.allclose(compiled, original, rtol=0, atol=tolerance * scale):
        raise TuttiError(
            Code.TRAINING_FAILED,
            f"The compiled {kind} disagrees with the library that fitted it, so it is not "
            "published. Check that the installed versions are supported.",
        )
