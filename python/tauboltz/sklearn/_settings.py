"""The arguments that both classes add to scikit-learn's usual ones."""

from joblib import effective_n_jobs  # type: ignore[import-untyped]

import tauboltz as tb
from tauboltz import _checks
from tauboltz._estimators import Estimator


def read_estimator(estimator: object, batch_size: int) -> Estimator:
    """Return the estimator that a name stands for, or the one that was given."""
    if isinstance(estimator, Estimator):
        return estimator
    name = _checks.choice("estimator", estimator, ("pcd", "cd", "ucd"))
    return tb.PCD(n_chains=batch_size) if name == "pcd" else tb.CD() if name == "cd" else tb.UCD()


def count_threads(n_jobs: object) -> int:
    """Return the threads that `n_jobs` means to joblib."""
    checked = None if n_jobs is None else _checks.integer("n_jobs", n_jobs, -(2**31))
    return int(effective_n_jobs(checked))
