"""Nearest-neighbour adversarial accuracy (Yale et al. 2020), with ties shared out."""

from typing import NamedTuple

import numpy as np

from tauboltz._types import Doubles, Indices

ROUNDING = 1e-11  # Of a row's squared norm. Squared distances this close are tied.


class Nearest(NamedTuple):
    """For each row, the least squared distance to a set, and how many rows lie that near."""

    squares: Doubles
    counts: Indices
    slack: Doubles


def within(rows: Doubles) -> Nearest:
    """Find each row's nearest among the others of its own set."""
    squares = _squares(rows, rows)
    np.fill_diagonal(squares, np.inf)
    return _nearest(squares, rows)


def accuracies(data: Doubles, among_data: Nearest, others: Doubles) -> tuple[float, float]:
    """Return the shares of data rows, and of the others, whose nearest row is of their own set."""
    squares = _squares(data, others)
    return (
        _own_share(among_data, _nearest(squares, data)),
        _own_share(within(others), _nearest(squares.T, others)),
    )


def _own_share(own: Nearest, other: Nearest) -> float:
    # As if one of the tied rows were picked at random. Calling a tie a miss would make any data
    # with duplicates look copied, and calling it a half would hide wrong frequencies.
    ours = own.counts * (own.squares <= other.squares + own.slack)
    theirs = other.counts * (other.squares <= own.squares + other.slack)
    return float(np.mean(ours / (ours + theirs)))


def _norms(rows: Doubles) -> Doubles:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _squares(first: Doubles, second: Doubles) -> Doubles:
    squares = first @ second.T
    squares *= -2
    squares += _norms(first)[:, None]
    squares += _norms(second)
    return squares


def _nearest(squares: Doubles, rows: Doubles) -> Nearest:
    least = squares.min(axis=1)
    slack = ROUNDING * (_norms(rows) + np.abs(least))
    return Nearest(least, (squares <= (least + slack)[:, None]).sum(axis=1), slack)
