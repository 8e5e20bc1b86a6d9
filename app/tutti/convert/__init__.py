"""Converts models that other libraries fitted into Tutti's nodes. None of those is imported.

detect                                      finds a file's format, and calls its reader:
  xgboost, ubjson, lightgbm, catboost         the libraries' own files
  estimator                                   what the Python client sends for a fitted estimator
converted                                   what every reader returns
node_arrays, linked_trees, predictors       trees and linear models as nodes
version, held_out                           make a `Model` of that, and score it
"""
