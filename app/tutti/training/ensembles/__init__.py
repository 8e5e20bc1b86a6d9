"""Ensembles of any specs. Each fits its members through `fit`, which is why they nest."""
