"""Process-wide settings of the libraries that fit."""

import warnings
from functools import cache

from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits


@cache
def configure_process() -> None:
    """Limit BLAS to one thread, and silence warnings that tell a user of the service nothing.

    Call it before a process fits anything. Neither setting can be scoped safely among threads.
    """
    # Fits run side by side, and a sum's last digits would depend on how BLAS shared it out.
    # The limit reaches only loaded libraries: the imports above load NumPy's and SciPy's.
    threadpool_limits(1, "blas")
    # Iterations are capped on purpose, and held-out scores tell how good the result is.
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    # One-hot columns are collinear, which only a penalty near zero exposes.
    warnings.filterwarnings("ignore", category=LinAlgWarning)
    # Labels are classes by then, however few rows each has.
    warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
