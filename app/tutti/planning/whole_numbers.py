"""Tell counts and other amounts from numbered classes, in a target of whole numbers."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from tutti.arrays import Indices, Vector
from tutti.data.cells import Column
from tutti.schemas.training import LearningTask

CLASS_WORDS = {"category", "class", "cluster", "code", "id", "label", "type"}
MANY_CLASSES = range(21, 256)
"""How many distinct values make the features worth consulting."""
MIN_COUNT_VALUES, TAIL_SHARE, TAIL_ROWS = 4, 0.01, 5
MAX_COLUMNS = 50
# An F statistic that chance does not reach with over 20 groups.
INFORMATIVE = 3.0
ORDERED_RATIO = 0.35


def looks_like_counts(name: str, values: Vector, rows: Indices) -> bool:
    """Return whether the values start at 0 or 1, and their rows dwindle from one peak to a tail.

    `values` are distinct and ascending, and `rows` says how often each occurs.
    """
    if len(values) < MIN_COUNT_VALUES or values[0] not in (0, 1) or _names_classes(name):
        return False
    if rows[-1] > max(TAIL_SHARE * rows.sum(), min(TAIL_ROWS, rows.max() / 10)):
        return False
    # Counts often have a spike at 0, apart from their peak.
    rows = rows[1:] if values[0] == 0 else rows
    towards_peak = np.where(np.arange(len(rows) - 1) < rows.argmax(), 1, -1)
    poisson_error = np.sqrt(rows[1:] + rows[:-1])
    return bool((towards_peak * np.diff(rows) > -3 * poisson_error).all())


def looks_like_codes(name: str, target: Vector, features: Sequence[pl.Series]) -> bool:
    """Return whether many whole numbers are labels: the features tell them apart, in no order."""
    values, groups = np.unique(target, return_inverse=True)
    ratios = [_von_neumann_ratio(feature, groups) for feature in features]
    informative = [ratio for ratio in ratios if ratio is not None]
    if not informative:
        return _names_classes(name)
    numbered = values[0] in (0, 1) and len(values) >= 0.8 * values[-1]
    return min(informative) > ORDERED_RATIO and (numbered or _names_classes(name))


def columns_to_infer_task(request: LearningTask, columns: Sequence[Column]) -> list[str]:
    """Return the features that `looks_like_codes` is given: none unless the task is in doubt."""
    in_doubt = request.task is None and any(
        column.name == request.target and column.whole and column.distinct in MANY_CLASSES
        for column in columns
    )
    if not in_doubt:
        return []
    numeric = [c.name for c in columns if c.type in ("number", "boolean") and not c.identifier]
    left_out = {request.target, request.weight, *request.exclude}
    chosen = set(request.features or numeric) - left_out
    return [name for name in numeric if name in chosen][:MAX_COLUMNS]


def _names_classes(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    return bool(words) and words[-1].lower() in CLASS_WORDS


def _von_neumann_ratio(feature: pl.Series, groups: Indices) -> float | None:
    """Return how much neighbouring groups' means differ, relative to any two groups' means.

    It is near 0 if the feature follows the groups' order, and near 1 if that order is arbitrary.
    Both parts are corrected for sampling error. It is None if the groups do not differ at all.
    """
    ranks = feature.cast(pl.Float64).rank().fill_null(strategy="mean").fill_null(0).to_numpy()
    rows = np.bincount(groups)
    means = np.bincount(groups, ranks) / rows
    within = np.square(ranks - means[groups]).sum() / (len(ranks) - len(rows))
    between = rows @ np.square(means - ranks.mean()) / (len(rows) - 1)
    if between <= INFORMATIVE * within:
        return None
    neighbours = np.mean(np.square(np.diff(means)) / (1 / rows[1:] + 1 / rows[:-1]))
    return float((neighbours - within) / (between - within))
