"""Default names: a dataset's from its file's, and a model's from either."""

import hashlib
import unicodedata
from itertools import groupby

MAX_MODEL_NAME = 100


def dataset_name(text: str) -> str:
    """Return the words of a text, in any script, joined by dashes: `Q1 sales` gives `Q1-sales`."""
    runs = groupby(unicodedata.normalize("NFC", text), _is_in_word)
    joined = "".join("".join(run) if in_word else "-" for in_word, run in runs)
    return joined.strip("._-")[:MAX_MODEL_NAME] or "table"


def model_name(text: str, suffix: str = "") -> str:
    """Return a name that a model may have, ending in `suffix`: `Café sales` gives `Cafe-sales`.

    A model's name is ASCII. A short hash stands for other letters, so that names stay distinct.
    """
    words = dataset_name(text)
    unaccented = [c for c in unicodedata.normalize("NFKD", words) if not unicodedata.combining(c)]
    kept = "".join(c if c.isascii() else " " for c in unaccented)
    if not all(c.isascii() for c in unaccented):
        suffix = f"-{hashlib.sha256(words.encode()).hexdigest()[:6]}{suffix}"
    stem = dataset_name(kept) if any(map(str.isalnum, kept)) else "model"
    return stem[: MAX_MODEL_NAME - len(suffix)] + suffix


def _is_in_word(character: str) -> bool:
    # Letters, numbers, and the marks that are vowels in many scripts.
    return character in "._-" or unicodedata.category(character)[0] in "LNM"
