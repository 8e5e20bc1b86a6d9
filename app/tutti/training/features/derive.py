"""Derive the features of a training set, once for all the fits that share its rows."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from itertools import groupby
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from tutti.data.encoding.feature import Feature
from tutti.model.features.combinations import Combinations
from tutti.model.features.derived import WithFeatures
from tutti.model.features.statistics import TargetStatistics, level_keys
from tutti.model.node import Node
from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Spec
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.features.combinations import fit_combinations
from tutti.training.features.identifiers import Identifiers
from tutti.training.features.statistics import fit_statistics
from tutti.training.features.targets import CrossFitted, Targets
from tutti.training.features.text import fit_text

MAX_KEPT_FITS = 24
MAX_SPLIT_LEVELS = 1024
"""A category with more levels is learned only through its statistics, as splits overfit it."""


@dataclass(frozen=True, eq=False)
class Derived:
    """A training set with its derived features, and the nodes that compute them."""

    data: TrainingSet
    width: int = 0
    """How many columns the table had before."""
    features: tuple[Node, ...] = ()
    key: str = ""

    def held_out(self, other: TrainingSet) -> TrainingSet:
        """Write the features of other rows into the table of `data`, and return those rows."""
        if self.features:
            x = other.full_x
            self.data.table.x[other.rows] = np.hstack([x, *(f.predict(x) for f in self.features)])
        return replace(self.data, rows=other.rows, weights=other.weights)

    def wrap(self, node: Node) -> Node:
        """Return a node that was fitted on `data` as one that reads the encoder's features."""
        return WithFeatures(node, self.width, self.features, self.key) if self.features else node


@dataclass(eq=False)
class _Fit:
    """The features of one set of rows. The first fit to need them holds the lock to learn them."""

    lock: Lock = field(default_factory=Lock)
    features: list[CrossFitted] | None = None
    combinations: list[Node] | None = None
    """One node, or none if no combination helps. Only a fit that asks for them learns them."""


@dataclass(eq=False)
class _TableCache:
    identifiers: Identifiers
    fits: dict[str, _Fit] = field(default_factory=dict)


_caches: WeakKeyDictionary[TrainingTable, _TableCache] = WeakKeyDictionary()
_caches_lock = Lock()


def derive(data: TrainingSet, spec: Spec | None = None) -> Derived:
    """Return `data` with features for its texts and identifiers, and without its packed texts.

    Data that has none of these, or that came from this function, gets none. A booster's `spec` may
    add combinations, or leave out the statistics.
    """
    table, boosting = data.table, spec if isinstance(spec, GradientBoosting) else GradientBoosting()
    with _caches_lock:
        if table not in _caches:
            _caches[table] = _TableCache(Identifiers(table.x, table.features))
        cache = _caches[table]
    texts = [] if table.derived else _packed_texts(data)
    learns = not table.derived and bool(texts or cache.identifiers.candidates)
    if not learns and not boosting.combinations:
        return Derived(data)
    if table.task == "anomaly" or not np.ptp(data.y):
        return Derived(underived(data))

    parts = (part.tobytes() for part in (data.rows, data.y, data.weights, data.columns))
    key = hashlib.sha256(b"".join(parts)).hexdigest()[:24]
    with _caches_lock:
        fit = cache.fits[key] = cache.fits.pop(key, _Fit())
        if len(cache.fits) > MAX_KEPT_FITS:
            del cache.fits[next(iter(cache.fits))]
    with fit.lock:
        if fit.features is None:
            fit.features = _learn(data, texts, cache.identifiers) if learns else []
        if boosting.combinations and fit.combinations is None:
            found = fit_combinations(_widened(data, fit.features), table.x.shape[1])
            fit.combinations = [] if found is None else [found]
    combinations = fit.combinations if boosting.combinations and fit.combinations else []
    features = [*fit.features, *(CrossFitted(n, n.predict(data.full_x)) for n in combinations)]
    used = [_used_outputs(feature, boosting) for feature in features]
    # Only the last can be dropped: members of a blend share features by their places.
    while used and not used[-1]:
        del features[-1], used[-1]
    nodes = tuple(feature.node for feature in features)
    return Derived(_widened(data, features, used), table.x.shape[1], nodes, key)


def _used_outputs(feature: CrossFitted, spec: GradientBoosting) -> int:
    """Return how many of a node's first outputs a fit learns from."""
    outputs: int = feature.values.shape[1]
    if isinstance(feature.node, Combinations):
        return min(outputs, spec.combinations)
    left_out = isinstance(feature.node, TargetStatistics) and not spec.target_statistics
    return 0 if left_out else outputs


def _packed_texts(data: TrainingSet) -> list[tuple[int, int]]:
    """Return where each packed text starts and stops. A feature of another kind precedes each."""
    features = data.table.features
    runs = groupby(data.columns.tolist(), lambda column: features[column].kind == "packed")
    texts = [list(columns) for packed, columns in runs if packed]
    return [(columns[0], columns[-1] + 1) for columns in texts]


def underived(data: TrainingSet) -> TrainingSet:
    """Return the columns that a learner can use as they are, and mark that none are to be added."""
    most = math.inf if data.table.task == "anomaly" else MAX_SPLIT_LEVELS
    usable = [f.kind != "packed" and f.levels <= most for f in data.features]
    columns = data.columns[usable] if any(usable) else data.columns
    return replace(data, table=replace(data.table, derived=True), columns=columns)


def _learn(
    data: TrainingSet, texts: list[tuple[int, int]], identifiers: Identifiers
) -> list[CrossFitted]:
    targets = Targets(data)
    fits = [fit_text(targets, start, stop, len(texts)) for start, stop in texts]
    return [fit for fit in (*fits, fit_statistics(targets, identifiers)) if fit is not None]


def _widened(
    data: TrainingSet, features: list[CrossFitted], used: list[int] | None = None
) -> TrainingSet:
    """Return `data` with these further features, in a table that is blank in its other rows.

    `used` is how many of each one's outputs are to be learned from. By default all are.
    """
    data = underived(data)
    if not features:
        return data
    table, counts = data.table, [feature.values.shape[1] for feature in features]
    starts = np.cumsum([table.x.shape[1], *counts])
    x = np.zeros((len(table.x), starts[-1]))
    x[data.rows] = np.hstack([data.full_x, *(feature.values for feature in features)])
    added = (Feature(f"derived {number}", "") for number in range(sum(counts)))
    own = [start + np.arange(count) for start, count in zip(starts, used or counts, strict=False)]
    table = replace(table, x=x, features=(*table.features, *added))
    return replace(data, table=table, columns=np.concatenate([data.columns, *own]))


def compile_features() -> None:
    """Compile the kernels, or load them from the cache, so that no job has to wait for them."""
    values = np.arange(4.0)
    table = TrainingTable(values[:, None], values, "regression", (Feature("x", "x", "packed"),))
    derive(TrainingSet.whole(table))
    level_keys(table.x, np.arange(1), 0, 0)
