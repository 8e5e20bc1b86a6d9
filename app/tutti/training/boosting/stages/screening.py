"""Rule out a bundle of features for a node, at far less cost than a search of each."""

import numpy as np

from tutti.arrays import AnyArray
from tutti.jit import stage
from tutti.training.boosting.stages.gain import free_gain, halves, terms_of
from tutti.training.boosting.stages.histogram import is_spent
from tutti.training.boosting.stages.layout import VECTOR_CELLS
from tutti.training.boosting.state import PLAIN, Record, Tree

LEAST_GAIN = np.finfo(np.float32).smallest_subnormal


@stage
def is_ruled_out(
    features: AnyArray, chosen: AnyArray, bundle: Record, node: int, tree: Tree, best: Record
) -> bool:
    """Return whether it is plain that no split on a bundle gains as much as `best`."""
    first, last = chosen[bundle.first], chosen[bundle.stop - 1]
    # This comes first because it leaves a mark, which must not depend on a thread's `best`.
    if last.radix == 1 and is_spent(features[first.feature], first.start, node, tree):
        return True
    if not bundle.screened:
        return False
    cells, terms = tree.histograms[tree.nodes[node].slot], terms_of(tree.terms[node, PLAIN])
    least, rivals = max(best.gain, LEAST_GAIN), False
    for at in range(first.start, last.stop, VECTOR_CELLS):
        for lane in range(VECTOR_CELLS):
            rivals |= bool(free_gain(*halves(cells[np.uint64(at + lane)]), terms) >= least)
    return not rivals
