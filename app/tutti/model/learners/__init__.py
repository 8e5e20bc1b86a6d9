"""Nodes for the learners that are not trees: linear models, MLPs, SVMs, k-NN and naive Bayes.

Each transforms its input with a `Preprocessor`, and multiplies matrices with a `Layer`.
"""
