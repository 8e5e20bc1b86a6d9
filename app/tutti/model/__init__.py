"""Trained models in compiled form: plain arrays, and the NumPy and Numba code that runs them.

A `Model` holds an encoder and a tree of `Node`s. Start with `node.py`. `kinds.py` lists every kind
of node, and `artifact.py` stores a model as one file. No fitting library is imported here.
"""
