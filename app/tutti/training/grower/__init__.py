"""The histogram tree grower behind single trees, forests, bagged trees and AdaBoost.

binning      ranks each column once, as 16-bit codes
growing      walks down a tree: sums up a node, then splits its rows or makes it a leaf
splitting    samples the features of a node and keeps the best cut
categories   recodes a node's levels by their mean target, so that a cut is a set
best_cut     finds the best cut of one feature in a histogram
random_cut   draws one, for extra trees
grower       owns the memory, calls the kernel once a tree and gathers the results
"""

from tutti.training.grower.grower import Grower, Sapling, warm

__all__ = ["Grower", "Sapling", "warm"]
