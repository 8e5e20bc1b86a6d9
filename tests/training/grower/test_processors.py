import os
import pickle
import subprocess
import sys

from tests.support.trees import awkward

GROW = """
import hashlib, pickle, sys
from tutti.model.serialization import pack
from tutti.spec.trees import RandomForest
from tutti.training.core.context import FitContext
from tutti.training.grower import Grower

for sample in pickle.load(sys.stdin.buffer):
    for random_cuts in (False, True):
        grower = Grower(RandomForest(), sample, FitContext(), random_cuts=random_cuts)
        arrays = {}
        pack(grower.concatenate([grower.grow(sample.weights, seed) for seed in range(3)]), arrays)
        print(hashlib.sha256(b"".join(each.tobytes() for each in arrays.values())).hexdigest())
"""


def test_a_seed_gives_the_same_trees_on_a_processor_with_narrower_vectors():
    samples = pickle.dumps([awkward(2000, classes) for classes in (0, 2, 13)])
    here, generic = (
        subprocess.check_output([sys.executable, "-c", GROW], input=samples, env=os.environ | cpu)
        for cpu in ({}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""})
    )
    assert len(set(here.split())) == 6
    assert generic == here
