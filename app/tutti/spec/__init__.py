"""Ensemble specs: one class for each kind, with its fields and its traits."""
