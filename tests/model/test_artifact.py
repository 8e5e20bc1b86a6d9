import inspect
import os
import subprocess
import sys

import numpy as np
import orjson
import pytest
import safetensors.numpy

from tests.support.forgeries import places_in, resealed, survives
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


def test_every_concrete_node_of_the_package_has_a_stored_name():
    def concrete(base):
        for each in base.__subclasses__():
            yield from concrete(each)
        # A private class is a view of another node, and is never stored.
        stored = not inspect.isabstract(base) and not base.__name__.startswith("_")
        if stored and base.__module__.startswith("tutti.model."):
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


def test_an_array_of_another_type_is_refused(stored):
    arrays = safetensors.numpy.load(stored)
    for name in filter(str.isdigit, arrays):
        assert not survives(resealed(arrays | {name: arrays[name].astype(np.float32)}))


def test_no_forgery_leads_a_kernel_out_of_bounds(stored, tmp_path, pytestconfig):
    # Numba's cache does not tell checked code from unchecked, so the child gets an empty one.
    child = subprocess.run(
        [sys.executable, "-m", "tests.support.forgeries"],
        input=stored,
        capture_output=True,
        cwd=pytestconfig.rootpath,
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
    )
    assert child.returncode == 0, child.stderr.decode()
    arrays_accepted, manifests_accepted = map(float, child.stdout.split())
    assert 0 < arrays_accepted < 1
    assert 0 < manifests_accepted < 1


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
