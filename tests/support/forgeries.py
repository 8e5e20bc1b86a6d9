"""Artifacts that are altered but carry a right checksum.

As a program, it loads forgeries of the artifact on its input and prints how many were accepted.
"""

import sys

import numba
import numpy as np
import orjson
import safetensors.numpy

from tutti.errors import TuttiError
from tutti.model import artifact


def resealed(arrays):
    """What somebody who knows the format could send: the checksum is right."""
    arrays = {name: array for name, array in arrays.items() if name != "checksum"}
    return safetensors.numpy.save(arrays | {"checksum": np.array([artifact._checksum(arrays)])})


def survives(data):
    """Whether a file is accepted. If it is, it must predict for any floats without a crash."""
    try:
        model = artifact.load(data)
        wild = np.array([np.nan, -1, 0, 1e300, -1e300, 2.0**31, 70])
        with np.errstate(all="ignore"):
            model.decide(np.random.default_rng(0).choice(wild, (70, model.background.shape[1])))
    except TuttiError as error:
        assert error.code.status == 422  # noqa: PT017
        # Numba's bounds checks raise this, and loading would report it as ordinary damage.
        assert str(error.__cause__) != "index is out of bounds"  # noqa: PT017
        return False
    return True


def places_in(value):
    keys = value.keys() if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def forged_arrays(stored):
    """Each array in turn with one wild element, one row short, and transposed."""
    random = np.random.default_rng(0)
    originals = safetensors.numpy.load(stored)
    for name, array in originals.items():
        if name.isdigit() and array.size:
            poked, wild = array.copy(), np.array(random.choice([-7, 2**30]))
            poked.flat[random.integers(array.size)] = wild.astype(array.dtype)
            for forged in (poked, array[:-1].copy(), array.T.copy()):
                yield resealed(originals | {name: forged})


def forged_manifests(stored):
    """Each value of the manifest in turn replaced by an odd one."""
    random = np.random.default_rng(0)
    arrays = safetensors.numpy.load(stored)
    manifest = orjson.loads(arrays["manifest"].tobytes())
    places = [*places_in(manifest["root"]), *places_in(manifest["encoder"])]
    places += [(manifest["card"], key) for key in manifest["card"]]
    oddities = [None, -1, 0, 10**6, 2**63, 0.5, "0", "vote", "median", [], {}, True]
    for holder, key in places:
        kept, holder[key] = holder[key], oddities[random.integers(len(oddities))]
        forged = np.frombuffer(orjson.dumps(manifest), np.uint8)
        holder[key] = kept
        yield resealed(arrays | {"manifest": forged})


if __name__ == "__main__":
    assert numba.config.BOUNDSCHECK
    original = sys.stdin.buffer.read()
    assert survives(original)
    for forge in (forged_arrays, forged_manifests):
        print(np.mean([survives(forged) for forged in forge(original)]))
