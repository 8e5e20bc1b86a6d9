"""Compiled models: plain arrays, and the NumPy and Numba code that runs them."""
