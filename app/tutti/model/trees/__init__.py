"""Decision trees: their stored form, the kernels that run them, and the nodes made of them.

node_table                      trees as they are built, with one entry for each node
arrays, leaf_values             the compact form in which they are stored
predictor                       sums leaf values over trees, with the faster of two kernels:
  traversal, traversal_layout     for any trees and any number of rows
  sweep, sweep_plan               for small trees and large batches
symmetric                       a quicker sum for one row, which ensembles use
forest, boosted, isolation      the nodes
"""
