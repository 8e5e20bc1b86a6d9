"""Warnings from scikit-learn that tell a user of the service nothing."""

import warnings

from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning


def silence() -> None:
    """Call once in each process that fits: `catch_warnings` is not safe among threads."""
    # Iterations are capped on purpose, and held-out scores tell how good the result is.
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    # One-hot columns are collinear, which only a penalty near zero exposes.
    warnings.filterwarnings("ignore", category=LinAlgWarning)
    # Labels are classes by then, however few rows each has.
    warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
