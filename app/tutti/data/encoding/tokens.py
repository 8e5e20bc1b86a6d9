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
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""Of Fibonacci hashing, whose top bits are the best mixed."""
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


def encode_texts(texts: Sequence[bytes], words: Uint64s, cells: int) -> Matrix:
    """Return a row for each text: a free column, the count of each of `words`, and its cells.

    `words` are hashes. A text that is too long for its cells loses its middle.
    """
    x = np.zeros((len(texts), 1 + len(words) + cells))
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    _encode(np.frombuffer(b"".join(texts), np.uint8), lengths, words, x)
    return x


@kernel
def _encode(joined: AnyArray, lengths: Indices, words: Uint64s, x: Matrix) -> None:
    start, offset = 1 + len(words), 0
    characters = np.empty(max_characters(x.shape[1] - start), np.int64)
    hashes = np.empty(len(characters), np.uint64)
    for row, length in enumerate(lengths):
        text, cells, counts = joined[offset : offset + length], x[row, start:], x[row, 1:start]
        offset += length
        if length <= BYTES_PER_CELL * len(cells):
            _pack(text, cells)
        else:
            half = len(cells) // 2
            _pack(text[: BYTES_PER_CELL * half], cells)
            _pack(text[BYTES_PER_CELL * (half - len(cells)) :], cells[half:])
        if len(words):
            for word in hashes[: hash_words(characters[: unpack(cells, characters)], hashes)]:
                for at in range(len(words)):
                    counts[at] += words[at] == word


@inlined
def _pack(text: AnyArray, cells: Vector) -> None:
    for cell in range((len(text) + BYTES_PER_CELL - 1) // BYTES_PER_CELL):
        value = 0
        for byte in range(BYTES_PER_CELL):
            at = BYTES_PER_CELL * cell + byte
            value |= (text[np.uint64(at)] if at < len(text) else 0) << 8 * byte
        cells[cell] = value


@inlined
def max_characters(cells: int) -> int:
    """Return the room that `unpack` needs for a text of so many cells."""
    return BYTES_PER_CELL * cells + 2


@kernel
def unpack(cells: Vector, characters: Indices) -> int:
    """Decode one text into code points, with single spaces around and between; return how many.

    Any numbers are safe to decode, not only those that `encode_texts` wrote.
    """
    characters[0], count, last = SPACE, 1, SPACE
    for cell in cells:
        if not 0 < cell < _CELL_LIMIT:
            break
        value = int(cell)
        for shift in range(0, 8 * BYTES_PER_CELL, 8):
            byte = value >> shift & 0xFF
            if byte < 0x80:
                count += (byte > SPACE) | (last != SPACE)
                last = max(byte, SPACE)
            elif byte >= 0xC0:
                count, last = count + 1, byte & (0x1F if byte < 0xE0 else 0x0F)
            else:
                last = (last << 6 | byte & 0x3F) & 0x1FFFFF
            characters[np.uint64(count - 1)] = last
    characters[count] = SPACE
    return count + (last != SPACE)


@kernel
def hash_words(characters: Indices, hashes: Uint64s) -> int:
    """Write the hash of each word of an unpacked text, and return how many there are."""
    count, state, in_word = 0, np.uint64(0), False
    for character in characters:
        letter = _IS_LETTER[np.uint64(min(character, len(_IS_LETTER) - 1))]
        # Without branches, which word boundaries would mispredict.
        continues = letter & in_word
        state = ((state & -np.uint64(continues)) + np.uint64(character)) * MULTIPLIER
        count -= continues
        hashes[np.uint64(count)] = state
        count += character != SPACE
        in_word = letter
    return count


def hash_of_word(word: str) -> np.uint64:
    """Return the hash that `hash_words` gives this word."""
    hashes = np.zeros(len(word) + 1, np.uint64)
    hash_words(np.array([*map(ord, word)], np.int64), hashes)
    return np.uint64(hashes[0])


def compile_tokenizer() -> None:
    """Compile the kernels that encode a text, or load them from the cache."""
    encode_texts([b"a"], np.array([hash_of_word("a")]), 1)
