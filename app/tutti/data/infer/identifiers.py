"""Recognizing columns that identify rows rather than measure them."""

import re

import numpy as np

from tutti.arrays import AnyArray
from tutti.data.cells.names import name_words

IDENTIFIER_NOTE = "it identifies the rows, so it is not a feature by default."

_KEY_WORDS = {"id", "uuid", "guid", "key", "pk", "identifier", "unnamed", "rowid", "rownames"}
_COUNTER_WORDS = {
    *("#", "no", "nr", "num", "number", "index", "idx", "row", "rows", "obs", "record", "serial"),
    *("sno", "seq", "case", "instant", "customer", "patient", "subject", "respondent", "column"),
}
_JOINED_KEY = re.compile(r"(user|customer|cust|client|order|item|product|passenger|patient)id")


def is_key_name(name: str) -> bool:
    """Return whether a column's name suggests a key, as `customer_id` and `UUID` do."""
    words = name_words(name)
    return bool({words[0], words[-1]} & _KEY_WORDS or _JOINED_KEY.fullmatch(words[-1]))


def is_consecutive(values: AnyArray) -> bool:
    """Return whether whole numbers go up by one from row to row."""
    return len(values) > 2 and bool((np.diff(values) == 1).all())


def is_row_number(name: str, values: AnyArray, row_names: str | None) -> bool:
    """Return whether distinct whole numbers identify rows.

    Measurements can be distinct too, so the name decides. `row_names` is the column that holds the
    file's own row labels, if there is one.
    """
    if name == row_names or (is_key_name(name) and len(values) > 1):
        return True
    return name_words(name)[-1] in _COUNTER_WORDS and is_consecutive(values)
