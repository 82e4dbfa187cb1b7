"""Draws and reads rows by their weights, a block at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tauboltz._data import Dataset
from tauboltz._data.rows import SparseRows, blocks
from tauboltz._types import Array, Doubles, Floats, Indices

BLOCK_CELLS = 2**21
MOST_ASIDE = 1 / 3  # Of the data.
LEAST_ROWS = 2  # A row needs a neighbour in its own set.
LEAST_WEIGHTED = 30  # Rather than draw fewer, let a row that outweighs the rest come twice.
MOST_REPEATS = 2**53  # Doubles count exactly up to here.


@dataclass(frozen=True)
class Pool:
    """Rows to draw from. Weights that are all whole numbers count repeats of a row."""

    data: Dataset
    weights: Doubles
    are_counts: bool

    @classmethod
    def of(cls, data: Dataset) -> Pool:
        """Return all the rows."""
        weights = np.ones(len(data)) if data.weights is None else data.weights
        are_counts = not (weights % 1).any() and weights.sum() < MOST_REPEATS
        return cls(data, weights, bool(are_counts))

    @property
    def size(self) -> int:
        """How many rows can be drawn by weight without inventing duplicates."""
        if self.are_counts:
            return int(self.weights.sum())
        least = min(int(np.count_nonzero(self.weights)), LEAST_WEIGHTED)
        return max(int((self.weights / self.weights.max()).sum()), least)

    def draw(self, count: int, generator: np.random.Generator) -> Indices:
        """Return that many rows, up to `size`, in random order. They count alike."""
        if not self.are_counts:
            return generator.permutation(_systematic(self.weights, count, generator))
        places = generator.choice(self.size, count, replace=False)
        return np.searchsorted(np.cumsum(self.weights), places, side="right")

    def split(self, wanted: int, generator: np.random.Generator) -> tuple[Pool, Pool]:
        """Return the rest, and a random part from which about that many rows can be drawn."""
        if self.are_counts:
            count = max(min(wanted, int(MOST_ASIDE * self.size)), LEAST_ROWS)
            part = np.bincount(self.draw(count, generator), minlength=len(self.data)).astype(float)
        else:
            rows = np.flatnonzero(self.weights)
            count = max(math.ceil(min(wanted / self.size, MOST_ASIDE) * len(rows)), LEAST_ROWS)
            rows, part = generator.choice(rows, count, replace=False), np.zeros(len(self.data))
            part[rows] = self.weights[rows]
        rest = Pool(self.data, self.weights - part, self.are_counts)
        return rest, Pool(self.data, part, self.are_counts)


def _systematic(weights: Doubles, count: int, generator: np.random.Generator) -> Indices:
    """Draw each row as often as its weight asks, rounded up or down at random."""
    order = generator.permutation(np.flatnonzero(weights))
    edges = np.cumsum(weights[order])
    points = (np.arange(count) + generator.random()) / count * edges[-1]
    return np.asarray(order[np.searchsorted(edges[:-1], points, side="right")])


def thin(weights: Doubles, most: int, generator: np.random.Generator) -> tuple[Indices, Doubles]:
    """Return at most that many rows that stand for all, and their weights, which add up to 1."""
    rows = np.flatnonzero(weights)
    if len(rows) <= most:
        return rows, weights[rows] / weights.sum()
    rows, counts = np.unique(_systematic(weights, most, generator), return_counts=True)
    return rows, counts / most


def read(data: Dataset, rows: Indices, columns: Indices) -> Floats:
    """Return a copy of those cells."""
    if isinstance(data._rows, SparseRows):
        return np.asarray(data._rows.matrix[rows][:, columns].toarray())
    found = np.empty((len(rows), len(columns)), np.float32)
    for block in blocks((len(rows), data.shape[1]), BLOCK_CELLS):
        found[block] = data._rows.read(rows[block])[:, columns]
    return found


def fingerprints(
    data: Dataset, rows: Indices, keys: Array, advance: Callable[[float], object]
) -> Array:
    """Return a number for each whole row, the same for equal rows. `keys` has one a column."""
    if isinstance(data._rows, SparseRows):
        matrix = data._rows.matrix[rows]
        matrix.data = _bits(matrix.data)
        advance(1)
        return np.asarray(matrix @ keys)
    found = np.empty(len(rows), np.uint64)
    for block in blocks((len(rows), data.shape[1])):
        found[block] = _bits(data._take(rows[block])) @ keys
        advance(len(found[block]) / len(rows))
    return found


def _bits(values: Floats) -> Array:
    # Adding zero clears the sign of -0. Round numbers end in zero bits, which would waste the keys.
    return (values + np.float32(0)).view(np.uint32).byteswap().astype(np.uint64)
