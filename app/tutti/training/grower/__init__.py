"""The histogram tree grower behind single trees, forests, bagged trees and AdaBoost.

grower       owns the memory, calls the kernel once a tree and gathers the results
binning      ranks each column once, as 16-bit codes
growing      the kernel: sums up a node, then deals its rows to two children or makes it a leaf
splitting    samples the features of a node and keeps the best cut
histogram    finds the cut of one feature, in a large node
sweep        finds the cuts of 32 features at once, in a small node or for extra trees
categories   recodes a node's levels by their mean target, so that a cut is a set
recording    turns cuts among codes into thresholds and sets

`workspace` has the values that pass between these, and `chance` and `lanes` serve all.
"""

from tutti.training.grower.grower import Grower, compile_grower

__all__ = ["Grower", "compile_grower"]
