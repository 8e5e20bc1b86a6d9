"""Nodes that compute features which were learned from the target, and the node that adds them."""
