"""Find the predictions that an outcome is for. An id is held as its 64-bit hash, its key."""

import numpy as np
import polars as pl

from tutti.arrays import AnyArray, Indices, Mask
from tutti.metrics.live.files import LogFiles, read_chunks

NEVER = 2**63 - 1


def read_cutoffs(files: LogFiles, target: str | None) -> tuple[AnyArray, Indices]:
    """Return the sorted keys that have an outcome, and the last microsecond to predict each.

    That is when its first outcome arrived, since a later request may already reflect the outcome.
    Sending it again or correcting it does not move the cutoff. An outcome that came before any
    prediction waits for the first, by whichever version.
    """
    key_parts, at_parts = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    early_parts = [np.empty(0, np.bool_)]
    for chunk in read_chunks(files.outcomes, ["id", "at", "target", "early"], 4):
        own = chunk.filter(pl.col("target") == target)
        key_parts.append(own["id"].hash().to_numpy())
        at_parts.append(own["at"].to_physical().to_numpy())
        early_parts.append(own["early"].to_numpy())
    keys, first = np.unique(drain(key_parts), return_index=True)
    cutoffs, early = drain(at_parts)[first], drain(early_parts)[first]
    del first
    if early.any():
        cutoffs[early] = np.maximum(cutoffs[early], _first_predicted(keys[early], files))
    return keys, cutoffs


def is_logged(ids: pl.Series, files: LogFiles) -> Mask:
    """Return, for each of these ids, whether any version has predicted it."""
    keys, positions = np.unique(ids.hash().to_numpy(), return_inverse=True)
    logged: Mask = _first_predicted(keys, files) < NEVER
    return logged[positions]


def _first_predicted(keys: AnyArray, files: LogFiles) -> Indices:
    """Return when each of the sorted `keys` was first predicted, or `NEVER`."""
    first = np.full(len(keys), NEVER, np.int64)
    for version in files.predictions:
        for chunk in files.read_predictions(version):
            chunk = chunk.with_columns(pl.col("id").hash()).sort("id")
            rows, positions = find_keys(keys, chunk["id"].to_numpy())
            np.minimum.at(first, positions, chunk["at"].to_physical().to_numpy()[rows])
    return first


def find_keys(keys: AnyArray, wanted: AnyArray) -> tuple[Indices, Indices]:
    """Return which of `wanted` are among the sorted `keys`, and their positions there."""
    positions = np.searchsorted(keys, wanted)
    rows = np.flatnonzero(positions < len(keys))
    rows = rows[keys[positions[rows]] == wanted[rows]]
    return rows, positions[rows]


def drain(parts: list[AnyArray]) -> AnyArray:
    """Concatenate the parts and empty their list, which frees their memory."""
    whole = np.concatenate(parts)
    parts.clear()
    return whole
