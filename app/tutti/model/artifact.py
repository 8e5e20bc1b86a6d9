"""Store a model as one file: a safetensors container of arrays and a JSON manifest. No pickle.

The array `format` holds the format version, `manifest` holds the JSON, and `checksum` holds the
CRC-32 of all the others. The rest are numbered, and the manifest refers to them by number.
"""

import zlib

import numpy as np
import orjson
import safetensors.numpy
from safetensors import SafetensorError

from tutti.arrays import AnyArray
from tutti.errors import Code, TuttiError
from tutti.model.model import Model
from tutti.model.node import require
from tutti.model.serialization import pack, unpack
from tutti.model.upgrades import FORMAT, STEPS, upgrade
from tutti.schemas.card import Imported


def dump(model: Model) -> bytes:
    """Serialise a model. Equal models give equal bytes."""
    arrays: dict[str, AnyArray] = {}
    manifest = orjson.dumps(pack(model, arrays))
    arrays["manifest"] = np.frombuffer(manifest, np.uint8)
    arrays["format"] = np.array([FORMAT])
    arrays["checksum"] = np.array([_checksum(arrays)])
    return safetensors.numpy.save(arrays)


def load(data: bytes) -> Model:
    """Read an artifact of any released format, or raise `INVALID_ARTIFACT`.

    The file is not trusted. Kernels check no bounds, so all that they rely on is validated here.
    """
    try:
        arrays = safetensors.numpy.load(data)
        require(arrays.pop("checksum").item() == _checksum(arrays), "its checksum matches")
        found = arrays.pop("format").item()
        _validate_format(found)
        manifest = orjson.loads(arrays.pop("manifest").tobytes())
        upgrade(manifest, arrays, found)
        model: Model = unpack(Model, manifest, arrays)
        with np.errstate(all="ignore"):
            _validate(model)
    except (SafetensorError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise TuttiError(
            Code.INVALID_ARTIFACT,
            "This is not a Tutti model file, or it is damaged. Export it again.",
        ) from error
    return model


def _checksum(arrays: dict[str, AnyArray]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name}{array.dtype.str}{array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.ravel().view(np.uint8).data, checksum)
    return checksum


def _validate_format(found: int) -> None:
    if found > FORMAT:
        raise TuttiError(
            Code.INVALID_ARTIFACT,
            f"The model file has format {found}, and this release reads formats up to {FORMAT}. "
            "Upgrade Tutti.",
        )
    require(found == FORMAT or found in STEPS, "its format is one that was released")


def _validate(model: Model) -> None:
    card, width = model.card, len(model.encoder.features)
    classes = card.classes or []
    outputs = {"classification": len(classes), "regression": 1, "anomaly": 2}[card.task]
    require(model.root.validate(width) == outputs > 0, "the model has one output for each class")
    require(card.task != "regression" or not classes, "a regression has no classes")
    require(card.task != "anomaly" or classes == [False, True], "anomaly labels are boolean")
    require(card.positive is None or (outputs == 2 and card.positive in classes), "positive exists")
    require(model.threshold is None or card.positive is not None, "a threshold has a class")
    require(model.background.shape[1] == width, "sample rows fit")
    require(np.isfinite(model.held_out_errors).all(), "held-out errors are finite")
    if model.error_groups is not None:
        model.error_groups.validate(width, len(classes))
    if model.profile is not None:
        model.profile.validate(width)
    require(card.exposure is None or model.exposure is not None, "the exposure is a feature")
    levels = None if model.quantiles is None else list(model.quantiles.levels)
    require(levels == card.quantiles and (levels is None or not classes), "quantiles are listed")
    if model.quantiles is not None:
        model.quantiles.validate(width)
    if not isinstance(card.ensemble, Imported):
        require(model.fitted_rows and len(model.background), "the model was fitted on some rows")
    for hashes in model.fitted_rows:
        hashes.validate(width)
    if len(model.background):
        first = model.decide(model.background[:1]).outputs
        require(first.shape == (1, outputs) and np.isfinite(first).all(), "its outputs are finite")
