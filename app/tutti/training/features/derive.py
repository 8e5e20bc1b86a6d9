"""Derive the features of a training set, once for all the fits that share its rows."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from itertools import groupby
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from tutti.arrays import Matrix
from tutti.data.encoding.feature import Feature
from tutti.model.features.derived import WithFeatures
from tutti.model.features.statistics import level_keys
from tutti.model.node import Node
from tutti.training.core.data import TrainingSet, TrainingTable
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


@dataclass(eq=False)
class _TableCache:
    identifiers: Identifiers
    fits: dict[str, _Fit] = field(default_factory=dict)


_caches: WeakKeyDictionary[TrainingTable, _TableCache] = WeakKeyDictionary()
_caches_lock = Lock()


def derive(data: TrainingSet) -> Derived:
    """Return `data` with features for its texts and identifiers, and without its packed texts.

    Data that has none of these, or that came from this function, is returned as it is.
    """
    table = data.table
    if table.derived:
        return Derived(data)
    with _caches_lock:
        if table not in _caches:
            _caches[table] = _TableCache(Identifiers(table.x, table.features))
        cache = _caches[table]
    texts = _packed_texts(data)
    if not texts and not cache.identifiers.candidates:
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
            fit.features = _learn(data, texts, cache.identifiers)
    if not fit.features:
        return Derived(underived(data))
    nodes, values = zip(*fit.features, strict=True)
    return Derived(_widened(underived(data), np.hstack(values)), table.x.shape[1], nodes, key)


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


def _widened(data: TrainingSet, values: Matrix) -> TrainingSet:
    """Return `data` with these further features, in a table that is blank in its other rows."""
    table, (rows, width), count = data.table, data.table.x.shape, values.shape[1]
    x = np.zeros((rows, width + count))
    x[data.rows, :width], x[data.rows, width:] = data.full_x, values
    added = (Feature(f"derived {number}", "") for number in range(count))
    table = replace(table, x=x, features=(*table.features, *added))
    return replace(data, table=table, columns=np.append(data.columns, width + np.arange(count)))


def compile_features() -> None:
    """Compile the kernels, or load them from the cache, so that no job has to wait for them."""
    values = np.arange(4.0)
    table = TrainingTable(values[:, None], values, "regression", (Feature("x", "x", "packed"),))
    derive(TrainingSet.whole(table))
    level_keys(table.x, np.arange(1), 0, 0)
