"""Tutti beside its peers. Run a module with `python -m benchmarks.NAME` from the checkout."""
