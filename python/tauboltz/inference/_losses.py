"""Losses that push the correct answer's energy below the others', with their gradients.

Source: LeCun, Chopra, Hadsell, Ranzato and Huang, "A Tutorial on Energy-Based Learning", 2006.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logsumexp, softmax

from tauboltz import _checks
from tauboltz._types import Doubles

Indices = NDArray[np.intp]


class Loss(NamedTuple):
    """Each row's loss in `values`, and its derivative by each of the row's energies."""

    values: Doubles
    gradient: Doubles


class _Constants(NamedTuple):
    margin: float
    gamma: float


# A loss of two energies gives its value and its derivative by each.
_Terms = tuple[Doubles, Doubles | float, Doubles | float]


def _energy(right: Doubles, wrong: Doubles, constants: _Constants) -> _Terms:
    return right, 1.0, 0.0


def _hinge(right: Doubles, wrong: Doubles, constants: _Constants) -> _Terms:
    excess = np.maximum(0, constants.margin + right - wrong)
    return excess, np.sign(excess), -np.sign(excess)


def _perceptron(right: Doubles, wrong: Doubles, constants: _Constants) -> _Terms:
    return _hinge(right, wrong, constants._replace(margin=0.0))


def _log(right: Doubles, wrong: Doubles, constants: _Constants) -> _Terms:
    slope = expit(right - wrong)
    return np.logaddexp(0, right - wrong), slope, -slope


def _square_square(right: Doubles, wrong: Doubles, constants: _Constants) -> _Terms:
    shortfall = np.maximum(0, constants.margin - wrong)
    return right**2 + shortfall**2, 2 * right, -2 * shortfall


def _square_exponential(right: Doubles, wrong: Doubles, constants: _Constants) -> _Terms:
    push = constants.gamma * np.exp(-wrong)
    return right**2 + push, 2 * right, -push


_OF_TWO_ENERGIES: dict[str, Callable[[Doubles, Doubles, _Constants], _Terms]] = {
    "energy": _energy,
    "perceptron": _perceptron,
    "hinge": _hinge,
    "log": _log,
    "square-square": _square_square,
    "square-exponential": _square_exponential,
}
LOSSES = (*_OF_TWO_ENERGIES, "nll")


def _read(energies: ArrayLike, correct: ArrayLike) -> tuple[Doubles, Indices]:
    """Return energies as rows x answers, and one index a row."""
    table, indices = np.asarray(energies, np.float64), np.asarray(correct)
    if table.ndim == 0 or table.shape[-1] < 2:
        raise ValueError(
            f"energies has shape {table.shape}, but its last axis needs two answers or more"
        )
    if indices.dtype.kind not in "iu":
        raise TypeError(f"correct must hold integer positions of answers, not {indices.dtype}")
    if indices.shape != table.shape[:-1]:
        raise ValueError(
            f"correct has shape {indices.shape}, but energies of shape {table.shape} need "
            f"{table.shape[:-1]}: one position for each row"
        )
    table, indices = table.reshape(-1, table.shape[-1]), indices.astype(np.intp).ravel()
    for row in np.flatnonzero((indices < 0) | (indices >= table.shape[1]))[:1]:
        raise ValueError(
            f"correct[{row}] is {indices[row]}, but the answers are 0 to {table.shape[1] - 1}"
        )
    allowed = np.isfinite(table) | (np.isposinf(table) & _wrong_answers(table, indices))
    for row, column in np.argwhere(~allowed)[:1]:
        raise ValueError(
            f"energies[{row}, {column}] is {table[row, column]}, but energies must be finite, "
            "or +inf to rule out a wrong answer"
        )
    for row in np.flatnonzero(np.isfinite(table).sum(axis=1) < 2)[:1]:
        raise ValueError(f"energies[{row}] rules out every wrong answer; leave one finite")
    return table, indices


def _wrong_answers(table: Doubles, indices: Indices) -> NDArray[np.bool_]:
    return np.asarray(np.arange(table.shape[1]) != indices[:, None])


def _offenders(table: Doubles, indices: Indices) -> Indices:
    return np.asarray(np.where(_wrong_answers(table, indices), table, np.inf).argmin(axis=1))


def most_offending(energies: ArrayLike, correct: ArrayLike) -> Indices:
    """Return the position of each row's wrong answer of lowest energy, the first if several tie.

    The arguments are those of `loss`, and the result has the shape of `correct`.
    """
    return _offenders(*_read(energies, correct)).reshape(np.shape(correct))


def loss(
    name: str,
    energies: ArrayLike,
    correct: ArrayLike,
    *,
    margin: float = 1.0,
    gamma: float = 1.0,
    beta: float = 1.0,
) -> Loss:
    """Return a loss for each row of energies, with its gradient.

    With E the energy of the correct answer and W that of the most offending one, the losses are
    "energy", E; "perceptron", max(0, E - W); "hinge", max(0, margin + E - W); "log",
    log(1 + exp(E - W)); "square-square", E² + max(0, margin - W)²; "square-exponential",
    E² + gamma exp(-W); and "nll", E + log Σ exp(-beta energies) / beta.

    Args:
        name: One of `LOSSES`.
        energies: The energy of each answer, along the last axis. +inf rules out a wrong answer,
            such as one too near the correct one to count as wrong.
        correct: The position of each row's correct answer.
        margin: The margin of "hinge" and "square-square".
        gamma: The weight of the exponential in "square-exponential".
        beta: The inverse temperature of "nll".

    Returns:
        `values` in the shape of `correct`, and `gradient` in that of `energies`.
    """
    _checks.choice("the loss", name, LOSSES)
    constants = _Constants(_checks.real("margin", margin, 0), _checks.real("gamma", gamma, 0))
    beta = _checks.positive("beta", beta)
    table, indices = _read(energies, correct)
    rows = np.arange(len(table))
    right = table[rows, indices]
    if name == "nll":
        values = logsumexp(beta * (right[:, None] - table), axis=1) / beta
        gradient = -softmax(-beta * table, axis=1)
        gradient[rows, indices] += 1
    else:
        offenders, gradient = _offenders(table, indices), np.zeros_like(table)
        terms = _OF_TWO_ENERGIES[name](right, table[rows, offenders], constants)
        values, gradient[rows, indices], gradient[rows, offenders] = terms
    return Loss(values.reshape(np.shape(correct)), gradient.reshape(np.shape(energies)))
