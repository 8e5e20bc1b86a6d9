"""What every benchmark needs: synthetic tables, timing, and a table of results."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.datasets import make_classification, make_regression

from tutti.arrays import Matrix, Vector
from tutti.data.encoding.feature import Feature
from tutti.training.core.data import TrainingSet, TrainingTable

LEVELS = 12


@dataclass(frozen=True, eq=False)
class Synthetic:
    """An encoded table. Its first `categories` columns hold levels. 0 classes is regression."""

    x: Matrix
    y: Vector
    classes: int
    categories: int

    @property
    def names(self) -> list[str]:
        return [f"x{column}" for column in range(self.x.shape[1])]

    def split(self, rows: int) -> tuple["Synthetic", "Synthetic"]:
        """Return the first `rows` rows, and the rest."""
        return (
            Synthetic(self.x[:rows], self.y[:rows], self.classes, self.categories),
            Synthetic(self.x[rows:], self.y[rows:], self.classes, self.categories),
        )

    def sample(self) -> TrainingSet:
        """The whole table, as Tutti's fit functions take it."""
        features = tuple(
            Feature(name, name, "category", LEVELS) if at < self.categories else Feature(name, name)
            for at, name in enumerate(self.names)
        )
        if self.classes:
            positive = 1 if self.classes == 2 else None
            labels = tuple(range(self.classes))
            table = TrainingTable(self.x, self.y, "classification", features, labels, positive)
        else:
            table = TrainingTable(self.x, self.y, "regression", features, metric="rmse")
        return TrainingSet.whole(table)


def synthetic(
    rows: int,
    columns: int = 20,
    classes: int = 2,
    *,
    categories: int = 0,
    missing: float = 0.0,
    seed: int = 0,
) -> Synthetic:
    """Make a noisy table with up to ten informative columns, and a `missing` share of NaN."""
    informative = min(columns, 10)
    if classes:
        x, y = make_classification(
            rows,
            columns,
            n_informative=informative,
            n_redundant=0,
            n_classes=classes,
            flip_y=0.03,
            random_state=seed,
        )
    else:
        x, y = make_regression(
            rows, columns, n_informative=informative, noise=30, random_state=seed
        )
    random = np.random.default_rng(seed)
    for column in x.T[:categories]:
        edges = np.quantile(column, np.arange(1, LEVELS) / LEVELS)
        column[:] = random.permutation(LEVELS)[np.searchsorted(edges, column)]
    if missing:
        x[random.random(x.shape) < missing] = np.nan
    return Synthetic(np.ascontiguousarray(x), y.astype(np.float64), classes, categories)


def best_of(*works: Callable[[], object], repeats: int = 5, calls: int = 1) -> list[float]:
    """Return each function's best time in seconds over `repeats`, each a mean of `calls` calls.

    The functions alternate, so that other load on the machine affects them equally.
    """
    best = [math.inf] * len(works)
    for _ in range(repeats):
        for position, work in enumerate(works):
            started = time.perf_counter()
            for _ in range(calls):
                work()
            best[position] = min(best[position], (time.perf_counter() - started) / calls)
    return best


@dataclass(frozen=True)
class Result:
    """Tutti's figure and a peer's, or a budget. A ratio above 1 is in Tutti's favour."""

    work: str
    unit: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None
    better: Literal["lower", "higher"] = "lower"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.better == "lower" else self.ours / self.theirs

    @property
    def verdict(self) -> str:
        if self.target is None:
            return ""
        return f"{self.target:.3g}x, {'met' if self.ratio >= self.target else 'MISSED'}"


def print_results(results: Iterable[Result]) -> None:
    """Print results as a Markdown table."""
    print_table(
        ["Work", "Unit", "Tutti", "Peer", "Peer's", "Ratio", "Target"],
        (
            [r.work, r.unit, figure(r.ours), r.peer, figure(r.theirs), f"{r.ratio:.2f}x", r.verdict]
            for r in results
        ),
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print("|", " | ".join(header), "|")
    print("|" + "---|" * len(header))
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)


def figure(value: float) -> str:
    """Format a number with three significant digits, or as an integer from 100 up."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
