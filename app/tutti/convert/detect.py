"""Finds a model file's format from its content, and reads it."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tutti.convert import ubjson
from tutti.convert.catboost import read_catboost
from tutti.convert.converted import Converted
from tutti.convert.estimator import read_estimator
from tutti.convert.lightgbm import read_lightgbm
from tutti.convert.xgboost import read_xgboost
from tutti.errors import Code, TuttiError

# Files that people will try, by their first bytes.
_OTHER_FORMATS = {
    b"CBM1": "This is CatBoost's binary format. Save the model with format='json'.",
    b"binf": "This is XGBoost's old binary format. Save the model as .json or .ubj.",
    b"\x80": "This is a pickle, which can run code and is never opened. Load it yourself, and pass "
    "the estimator to the Python client's import_model.",
}
_UNKNOWN = (
    "This is not a model file that Tutti reads, or it is damaged. Send an exported version, or "
    "what save_model writes: XGBoost's JSON or UBJSON, LightGBM's text or CatBoost's JSON."
)


def is_artifact(data: bytes) -> bool:
    """Return whether a file starts as Tutti's own do: with a header's length, and then JSON."""
    return data[4:9] == b"\0\0\0\0{"


def read_model(data: bytes) -> Converted:
    """Convert another library's file. Call it within `refusing_damage`."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if re.match(rb"tree\r?\n", data):
        return read_lightgbm(data.decode().replace("\r\n", "\n"))
    if re.match(rb"\{[iUIlL]", data):
        return _read_document(ubjson.loads(data))
    if re.match(rb"\s*\{", data):
        # The faster parsers refuse the NaN and Infinity that XGBoost writes.
        return _read_document(json.loads(data))
    advice = (text for start, text in _OTHER_FORMATS.items() if data.startswith(start))
    raise TuttiError(Code.INVALID_ARTIFACT, next(advice, _UNKNOWN))


def _read_document(document: dict[str, Any]) -> Converted:
    if "learner" in document:
        return read_xgboost(document)
    if "features_info" in document:
        return read_catboost(document)
    if "tutti_estimator" in document:
        return read_estimator(document, read_model)
    raise TuttiError(Code.INVALID_ARTIFACT, _UNKNOWN)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Turn what an absent or mistyped field raises into `INVALID_ARTIFACT`.

    Readers therefore check only what would otherwise pass unnoticed. Safety does not rest on them:
    the node that they build is validated as any artifact's is.
    """
    try:
        with np.errstate(all="ignore"):
            yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise TuttiError(Code.INVALID_ARTIFACT, _UNKNOWN) from error
