"""A linear model over the hashed word and character n-grams of a text, weighted by TF-IDF.

An n-gram counts once however often a text has it. Words and characters are two blocks, each scaled
to unit length, or the many character n-grams would drown the words.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Float32Matrix, Indices, Matrix, Uint64s, Vector
from tutti.data.encoding.tokens import MULTIPLIER, hash_words, max_characters, unpack
from tutti.jit import helper, inlined, kernel
from tutti.model.node import Node, require

NGRAMS_PER_CHARACTER = 5
"""At most: a word, a pair of words, and three lengths of character n-gram."""


@dataclass(frozen=True, eq=False)
class NgramModel(Node):
    """Scores the text that is packed into the columns `start` to `stop`."""

    start: int
    stop: int
    table: Float32Matrix
    """Shaped (buckets, 1 + outputs): each bucket's squared IDF, then its weights times its IDF."""

    def predict(self, x: Matrix) -> Matrix:
        return _score(x, self.start, self.stop, self.table)

    def validate(self, width: int) -> int:
        require(0 <= self.start < self.stop <= width, "a text's columns exist")
        require(len(self.table) and self.table.shape[1] > 1, "n-grams have weights")
        require(np.isfinite(self.table).all(), "the weights of n-grams are finite")
        return int(self.table.shape[1]) - 1


class Scratch(NamedTuple):
    """The arrays in which one text at a time is split."""

    characters: Indices
    words: Uint64s
    buckets: AnyArray
    """uint32: the text's distinct buckets, those of words first."""
    seen: Uint64s
    """One bit for each bucket, all 0 between texts."""


@inlined
def new_scratch(cells: int, buckets: int) -> Scratch:
    """Return scratch arrays for texts of so many cells."""
    length = max_characters(cells)
    return Scratch(
        np.empty(length, np.int64),
        np.empty(length, np.uint64),
        np.empty(NGRAMS_PER_CHARACTER * length + 1, np.uint32),
        np.zeros(buckets // 64 + 1, np.uint64),
    )


@helper
def find_ngrams(cells: Vector, buckets: int, scratch: Scratch) -> tuple[int, int]:
    """Fill `scratch.buckets` for one text. Return where its words end, and where all of it does.

    The n-grams are words, pairs of words, the whole text, and runs of 2 to 4 characters.
    """
    characters, words, found, seen = scratch
    length = unpack(cells, characters)
    count, previous, whole = 0, MULTIPLIER, MULTIPLIER
    for word in words[: hash_words(characters[:length], words)]:
        count = _add(word, buckets, found, seen, count)
        count = _add(_joined(previous, word), buckets, found, seen, count)
        previous, whole = word, _joined(whole, word)
    count = word_count = _add(_joined(whole, whole), buckets, found, seen, count)
    window = np.uint64(0)
    for character in characters[:length]:
        # The last four characters, in 16 bits each.
        window = window << np.uint64(16) ^ np.uint64(character)
        count = _add((window & np.uint64(2**32 - 1)) * MULTIPLIER, buckets, found, seen, count)
        count = _add((window & np.uint64(2**48 - 1)) * MULTIPLIER, buckets, found, seen, count)
        count = _add(_joined(window, window), buckets, found, seen, count)
    for bucket in found[:count]:
        seen[bucket >> np.uint32(6)] = 0
    return word_count, count


@inlined
def _joined(first: np.uint64, second: np.uint64) -> np.uint64:
    return (first >> np.uint64(29) ^ second) * MULTIPLIER


@inlined
def _add(ngram: np.uint64, buckets: int, found: AnyArray, seen: Uint64s, count: int) -> int:
    """Append the n-gram's bucket unless the text has it already, and return the new count."""
    bucket = (ngram >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)
    at, bit = bucket >> np.uint64(6), np.uint64(1) << (bucket & np.uint64(63))
    bits = seen[at]
    found[np.uint64(count)], seen[at] = bucket, bits | bit
    return count + int(bits & bit == 0)


@kernel
def _score(x: Matrix, start: int, stop: int, table: Float32Matrix) -> Matrix:
    scores = np.zeros((len(x), table.shape[1] - 1))
    scratch = new_scratch(stop - start, len(table))
    for row in range(len(x)):
        words, count = find_ngrams(x[row, start:stop], len(table), scratch)
        _add_block(table, scratch.buckets[:words], scores[row])
        _add_block(table, scratch.buckets[words:count], scores[row])
    return scores


@inlined
def _add_block(table: Float32Matrix, buckets: AnyArray, scores: Vector) -> None:
    """Add the scores of these buckets, scaled as if their IDFs had unit length."""
    for output in range(len(scores)):
        squares = total = 0.0
        for bucket in buckets:
            squares += table[bucket, 0]
            total += table[bucket, 1 + output]
        if squares > 0:
            scores[output] += total / np.sqrt(squares)
