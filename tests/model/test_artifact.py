import inspect

import numpy as np
import orjson
import pytest
import safetensors.numpy

from tests.support.problems import mixed_frame, model_of
from tests.support.stored_trees import plain_leaves, values_at
from tutti.errors import Code, TuttiError
from tutti.model import artifact, upgrades
from tutti.model.kinds import NODE_TYPES
from tutti.model.node import Node
from tutti.model.serialization import pack

SMALL = {"n_estimators": 3}
EVERY_NODE = {
    "kind": "stacking",
    "passthrough": True,
    "members": [
        {"kind": "random_forest", "max_depth": 3, "balance": True, **SMALL},
        {"kind": "gradient_boosting", **SMALL},
        {"kind": "adaboost", **SMALL},
        {"kind": "mlp", "hidden_layer_sizes": [3], "max_iter": 2},
        {"kind": "voting", "combine": "majority", "members": [{"kind": "tree"}, {"kind": "knn"}]},
        {"kind": "linear", "splines": True},
        {"kind": "svm"},
        {"kind": "naive_bayes"},
        {"kind": "column", "column": "theirs"},
    ],
}


@pytest.fixture(scope="module")
def stored():
    frame = mixed_frame(60, classes=3)
    frame = frame.with_columns(theirs=frame["y"].shuffle(seed=0))
    return artifact.dump(model_of(frame, EVERY_NODE, validation={"method": "none"}))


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


def test_every_concrete_node_of_the_package_has_a_stored_name():
    def concrete(base):
        for each in base.__subclasses__():
            yield from concrete(each)
        if base.__module__.startswith("tutti.model.") and not inspect.isabstract(base):
            yield base

    assert set(concrete(Node)) == set(NODE_TYPES.values())


def test_a_loaded_model_is_stored_as_the_same_bytes(stored):
    assert artifact.dump(artifact.load(stored)) == stored


def test_any_flipped_bit_or_lost_tail_is_refused(stored):
    random = np.random.default_rng(0)
    for place in random.integers(len(stored), size=150):
        flipped = stored[:place] + bytes([stored[place] ^ 4]) + stored[place + 1 :]
        assert not survives(flipped)
        assert not survives(stored[:place])


def test_forged_arrays_are_refused_or_harmless(stored):
    random = np.random.default_rng(0)
    originals = safetensors.numpy.load(stored)
    verdicts = []
    for name, array in originals.items():
        if not name.isdigit() or not array.size:
            continue
        poked = array.copy()
        poked.flat[random.integers(array.size)] = np.array(random.choice([-7, 2**30])).astype(
            array.dtype
        )
        assert not survives(resealed(originals | {name: array.astype(np.float32)}))
        for forged in (poked, array[:-1].copy(), array.T.copy()):
            verdicts.append(survives(resealed(originals | {name: forged})))
    assert 0 < sum(verdicts) < len(verdicts)


def places_in(value):
    keys = value.keys() if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def test_a_forged_manifest_is_refused_or_harmless(stored):
    random = np.random.default_rng(0)
    arrays = safetensors.numpy.load(stored)
    manifest = orjson.loads(arrays["manifest"].tobytes())
    places = [*places_in(manifest["root"]), *places_in(manifest["encoder"])]
    places += [(manifest["card"], key) for key in manifest["card"]]
    oddities = [None, -1, 0, 10**6, 2**63, 0.5, "0", "vote", "median", [], {}, True]
    verdicts = []
    for holder, key in places:
        kept, holder[key] = holder[key], oddities[random.integers(len(oddities))]
        forged = np.frombuffer(orjson.dumps(manifest), np.uint8)
        holder[key] = kept
        verdicts.append(survives(resealed(arrays | {"manifest": forged})))
    assert 0 < sum(verdicts) < len(verdicts)


def test_a_newer_format_says_to_upgrade(stored):
    newer = safetensors.numpy.load(stored) | {"format": np.array([artifact.FORMAT + 1])}
    with pytest.raises(
        TuttiError, match=f"has format {artifact.FORMAT + 1}.*Upgrade Tutti"
    ) as refusal:
        artifact.load(resealed(newer))
    assert refusal.value.code is Code.INVALID_ARTIFACT


def rewritten(stored, change, number=artifact.FORMAT):
    arrays = safetensors.numpy.load(stored)
    manifest = orjson.loads(arrays["manifest"].tobytes())
    change(manifest)
    arrays["manifest"] = np.frombuffer(orjson.dumps(manifest), np.uint8)
    return resealed(arrays | {"format": np.array([number])})


def test_only_a_field_with_a_default_may_be_absent(stored):
    assert artifact.load(rewritten(stored, lambda model: model.pop("report"))).report is None
    assert not survives(rewritten(stored, lambda model: model.pop("threshold")))
    assert not survives(rewritten(stored, lambda model: model.update(unknown=1)))
    assert not survives(rewritten(stored, lambda model: None, number=0))


def test_an_upgrade_step_renames_adds_and_removes_fields_at_any_depth(stored, monkeypatch):
    def age(manifest):
        for holder, key in list(places_in(manifest["root"])):
            if key == "node" and holder[key] == "boosted":
                holder["start"] = holder.pop("base")
        for column in manifest["card"]["columns"]:
            column["title"] = column.pop("name")
        del manifest["card"]["truncated"]
        manifest["obsolete"] = 1

    step = [
        upgrades.rename("boosted", start="base"),
        upgrades.rename("model.card.columns", title="name"),
        upgrades.add("model.card", "truncated", False),
        upgrades.remove("model", "obsolete"),
    ]
    monkeypatch.setitem(upgrades.STEPS, artifact.FORMAT - 1, step)
    assert artifact.dump(artifact.load(rewritten(stored, age, artifact.FORMAT - 1))) == stored
    assert not survives(rewritten(stored, age))


def test_format_1_trees_of_many_classes_give_the_same_bits():
    frame = mixed_frame(300, classes=0)
    frame = frame.with_columns(y="c" + (frame["y"].rank("ordinal") % 60).cast(str))
    spec = {"kind": "random_forest", "min_samples_leaf": 3, **SMALL}
    model = model_of(frame, spec, validation={"method": "none"})
    trees, arrays = model.root.trees, {}
    manifest = pack(model, arrays)
    dense = trees.table()._asdict() | {"values": trees.values.dense()}
    manifest["root"]["trees"] = {name: pack(array, arrays) for name, array in dense.items()}
    arrays |= {"manifest": np.frombuffer(orjson.dumps(manifest), np.uint8), "format": np.array([1])}

    x = model.background[:50]
    expected = values_at(trees, plain_leaves(trees, x)).cumsum(axis=1)[:, -1] / len(trees)
    np.testing.assert_array_equal(artifact.load(resealed(arrays)).decide(x).outputs, expected)
    for name in manifest["root"]["trees"].values():
        assert not survives(resealed(arrays | {name: arrays[name].astype(np.float32)}))
    short = manifest["root"]["trees"]["child"]
    assert not survives(resealed(arrays | {short: arrays[short][:-1]}))
