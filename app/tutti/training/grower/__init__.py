"""The histogram tree grower behind single trees, forests, bagged trees and AdaBoost.

It grows CART trees (Breiman et al., 1984) depth first, in one compiled call for each tree.

grower         the entry from Python: owns the memory and collects the trees
binning        turns each feature into 16-bit codes, once for all trees
kernel         the loop over nodes: partitions a node's rows, or makes it a leaf
splitting      samples a node's features and keeps the best cut
histogram      finds the cut of one feature, in a large node
block_search   finds the cuts of 32 features at once, in a small node or for extra trees
categories     orders a node's levels by their mean target, so that a cut is a set of levels
tree_writer    turns cuts among codes into thresholds and sets
workspace      the records and buffers that these pass to each other
"""

from tutti.training.grower.grower import Grower, compile_grower

__all__ = ["Grower", "compile_grower"]
