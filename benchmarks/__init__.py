"""Benchmarks against other libraries and servers. Run one with `python -m benchmarks.NAME`."""
