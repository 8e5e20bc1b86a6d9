"""Texts packed into a row of numbers, and the kernels that split them into words and n-grams.

Nodes read nothing but the float64 matrix, and which n-grams matter is learned within each fold.
So the matrix carries the text itself: its UTF-8 bytes, six to a cell, which a float holds exactly.

    "good tea"  ->  | g o o d _ t | e a 0 0 0 0 | 0 | 0 | ...

A word is a run of letters and digits, in any script. Every other character but a space is a word
of its own: punctuation, emoji, and the characters of Chinese and Japanese, which have no spaces.
Stored models depend on these rules and hashes, so they come from fixed ranges, and never change.
"""

import re
from collections.abc import Sequence

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Uint64s, Vector
from tutti.jit import inlined, kernel

BYTES_PER_CELL = 6
SPACE = 32
_CELL_LIMIT = float(2 ** (8 * BYTES_PER_CELL))
_LETTER_RANGES = (
    *((0x30, 0x39), (0x61, 0x7A), (0xC0, 0x60B), (0x620, 0x963), (0x966, 0x1FFF)),
    *((0x2C00, 0x2DFF), (0xA000, 0xD7FF)),
)
_IS_LETTER = np.zeros(_LETTER_RANGES[-1][1] + 2, np.bool_)
for _first, _last in _LETTER_RANGES:
    _IS_LETTER[_first : _last + 1] = True

LETTERS = re.compile("[" + "".join(f"{chr(a)}-{chr(b)}" for a, b in _LETTER_RANGES) + "]+")
"""Finds the runs of letters that the kernels find, for naming features."""


def pack_texts(texts: Sequence[bytes], x: Matrix, start: int) -> None:
    """Write each text into a row of `x`, from column `start` on. A longer one loses its middle."""
    room = BYTES_PER_CELL * (x.shape[1] - start)
    half = room // 2
    fitting = [text if len(text) <= room else text[:half] + text[-half:] for text in texts]
    _pack(np.array(fitting, f"S{room}").view(np.uint8), x, start)


@kernel
def _pack(padded: AnyArray, x: Matrix, start: int) -> None:
    at = 0
    for row in range(len(x)):
        for cell in range(start, x.shape[1]):
            value = 0
            for byte in range(BYTES_PER_CELL):
                value |= np.int64(padded[at + byte]) << (8 * byte)  # type: ignore[assignment]
            x[row, cell] = value
            at += BYTES_PER_CELL


@inlined
def max_characters(cells: int) -> int:
    """Return the room that `unpack` needs for a text of so many cells."""
    return BYTES_PER_CELL * cells + 2


@kernel
def unpack(cells: Vector, characters: Indices) -> int:
    """Decode one text into code points, with single spaces around and between; return how many.

    Any numbers are safe to decode, not only those that `pack_texts` wrote.
    """
    characters[0], count = SPACE, 1
    for cell in cells:
        if not 0 < cell < _CELL_LIMIT:
            break
        value = np.int64(cell)
        for shift in range(0, 8 * BYTES_PER_CELL, 8):
            byte = value >> shift & 0xFF
            if byte < 0x80:
                characters[count] = byte if byte > SPACE else SPACE
                count += (byte > SPACE) | (characters[count - 1] != SPACE)
            elif byte >= 0xC0:
                characters[count] = byte & (0x1F if byte < 0xE0 else 0x0F)
                count += 1
            else:
                characters[count - 1] = (characters[count - 1] << 6 | byte & 0x3F) & 0x1FFFFF
    characters[count] = SPACE
    return count + int(characters[count - 1] != SPACE)


@inlined
def extend(state: np.uint64, item: np.uint64) -> np.uint64:
    """Return the hash of a sequence with one more item. Its top bits are the best mixed."""
    return (state ^ (state >> np.uint64(31)) ^ item) * np.uint64(0x9E3779B97F4A7C15)


@kernel
def hash_words(characters: Indices, hashes: Uint64s) -> int:
    """Write the hash of each word of an unpacked text, and return how many there are."""
    count, state, in_word = 0, np.uint64(0), False
    for character in characters:
        letter = _IS_LETTER[min(character, len(_IS_LETTER) - 1)]
        # Without branches, which word boundaries would mispredict.
        continues = letter & in_word
        state = extend(state * np.uint64(continues), np.uint64(character))
        count -= continues
        hashes[count] = state
        count += character != SPACE
        in_word = letter
    return count


@kernel
def count_words(x: Matrix, start: int, words: Uint64s) -> None:
    """Count each of `words`, which are hashes, in the texts that are packed from `start` on.

    The counts go into the columns just before `start`.
    """
    characters = np.empty(max_characters(x.shape[1] - start), np.int64)
    hashes, found = np.empty(len(characters), np.uint64), np.empty(len(words))
    for row in range(len(x)):
        length = unpack(x[row, start:], characters)
        found[:] = 0
        for word in hashes[: hash_words(characters[:length], hashes)]:
            for at in range(len(words)):
                found[at] += words[at] == word
        for at in range(len(words)):
            x[row, start - len(words) + at] = found[at]


def hash_of_word(word: str) -> np.uint64:
    """Return the hash that `hash_words` gives this word."""
    hashes = np.zeros(len(word) + 1, np.uint64)
    hash_words(np.array([*map(ord, word)], np.int64), hashes)
    return np.uint64(hashes[0])


def compile_tokenizer() -> None:
    """Compile the kernels that encode a text, or load them from the cache."""
    x = np.empty((1, 2))
    pack_texts([b"a"], x, 1)
    count_words(x, 1, np.array([hash_of_word("a")]))
