"""Which rows a model finds unusual, and which of their cells."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from tauboltz._types import Array
from tauboltz.inference._clamping import Question, as_rows, check_rows, visible_units
from tauboltz.inference._search import single_changes
from tauboltz.inference._units import Discrete


class Anomalies(NamedTuple):
    """Each row's free energy in `scores`, and in `p_values` its standing among reference rows."""

    scores: NDArray[np.float64]
    p_values: NDArray[np.float64] | None


def _whole_rows(model: Any, X: Any, name: str) -> Array:
    rows = check_rows(model, as_rows(model, X, name), name)
    for row, column in np.argwhere(np.isnan(rows))[:1]:
        raise ValueError(
            f"{name}[{row}, {column}] is NaN, but only whole rows can be compared; "
            "fill them with infer(model, X).best"
        )
    return rows


def anomaly_scores(model: Any, X: Any, *, reference: Any = None) -> Anomalies:
    """Score rows by their exact free energy, which is -log p up to a constant: high is unusual.

    Args:
        model: An `RBM` or a `BoltzmannMachine`.
        X: One row or a table of them.
        reference: Normal rows that the model was not trained on. Their weights are not used.

    Returns:
        The scores and, with a reference, conformal p-values: a normal row gets one of at most
        p with probability at most p, however poor the model.
    """
    rows = _whole_rows(model, X, "X")
    scores = model.free_energy(rows)
    if reference is None:
        return Anomalies(scores, None)
    normal = np.sort(model.free_energy(_whole_rows(model, reference, "reference")))
    n_as_high = len(normal) - np.searchsorted(normal, scores)
    return Anomalies(scores, (1 + n_as_high) / (1 + len(normal)))


def surprise(model: Any, X: Any) -> NDArray[np.float64]:
    """Return -log p(cell | the rest of its row) for every cell, exactly: where a row is odd.

    Args:
        model: An `RBM` with discrete visible units, or a `BoltzmannMachine`.
        X: One row or a table of them.
    """
    rows, units = _whole_rows(model, X, "X"), visible_units(model)
    if not isinstance(units, Discrete):
        raise ValueError(
            "surprise needs discrete visible units, not Gaussian ones; "
            "compare X with denoise(model, X, noise).marginals instead"
        )
    check_rows(model, rows, "X", fractions=False)
    landscape = Question(model, np.full_like(rows[:1], np.nan), None, np.float64).landscape
    for row, codes in zip(rows, np.searchsorted(units.levels, rows), strict=True):
        rises = single_changes(landscape, units, codes)[1]
        row[:] = np.logaddexp(0, logsumexp(-rises, axis=1))
    return rows
