"""The one pass over the rows that finds their range and column sums, and packs binary ones."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tauboltz._data.rows import BitRows, DenseRows, RowSource, SparseRows, blocks, pack, single
from tauboltz._types import Array


@dataclass
class Summary:
    """Facts about the values, as float32 holds them. Missing cells count towards none of them.

    The column sums are weighted, and are not divided by `mass`, so that those of several
    shares can be added.
    """

    total: NDArray[np.float64]
    total_squares: NDArray[np.float64]
    mass: NDArray[np.float64]
    is_binary: bool = True
    is_integer: bool = True
    has_missing: bool = False
    minimum: float = math.inf
    maximum: float = -math.inf

    def widen(self, minimum: float, maximum: float) -> None:
        """Take in a range of values. NaN, the range of nothing but missing cells, is ignored."""
        self.minimum = min(self.minimum, float(minimum))
        self.maximum = max(self.maximum, float(maximum))


def summarize(
    rows: RowSource, weights: Array | None, *, as_bits: bool
) -> tuple[Summary, RowSource]:
    """Return the summary and the rows, which are packed if `as_bits` and they prove binary."""
    n_rows, n_columns = rows.shape
    mass = np.full(n_columns, float(n_rows if weights is None else weights.sum()))
    summary = Summary(np.zeros(n_columns), np.zeros(n_columns), mass)
    if isinstance(rows, SparseRows):
        _add_sparse(summary, rows, weights)
        return summary, rows

    as_bits = as_bits and isinstance(rows, DenseRows)
    packed = None
    seen = np.zeros(n_columns)  # Summed, not subtracted, so an empty column has no mass at all.
    binary_total = np.zeros(n_columns)
    binary_mass = 0.0
    for block in blocks(rows.shape):
        values = rows.read(block)
        part = None if weights is None else weights[block]
        ones = _ones(values, summary) if summary.is_binary else None
        if ones is None:
            summary.is_binary, packed = False, None
            seen += _add_real(summary, values, part)
            continue
        binary_total += _column_sums(ones, part)
        binary_mass += len(ones) if part is None else part.sum()
        if as_bits:
            if packed is None:
                packed = np.empty((n_rows, (n_columns + 7) // 8), np.uint8)
            packed[block] = pack(ones)
    summary.total += binary_total
    summary.total_squares += binary_total
    if summary.has_missing:
        summary.mass = seen + binary_mass
    return summary, rows if packed is None else BitRows(packed, rows.shape)


def _ones(values: Array, summary: Summary) -> Array | None:
    """Return where a block is 1 and note its range, or None unless the rest is 0."""
    ones = values if values.dtype.kind == "b" else values == 1
    n_ones = np.count_nonzero(ones)
    if ones is not values and np.count_nonzero(values == 0) != values.size - n_ones:
        return None
    summary.widen(float(n_ones == values.size), float(n_ones > 0))
    return ones


def _column_sums(values: Array, weights: Array | None) -> Array:
    if weights is not None:
        return np.asarray(weights @ values.astype(np.float64, copy=False))
    # A block has at most 4,096 rows, so counts fit 16 bits, which add fastest.
    return np.asarray(values.sum(axis=0, dtype=np.uint16 if values.dtype == bool else None))


def _add_real(summary: Summary, block: Array, weights: Array | None) -> Array | float:
    """Add a block of any values, and return the mass of its cells that are not missing."""
    values = single(block)
    low, high = values.min(), values.max()
    mass: Array | float = len(values) if weights is None else weights.sum()
    if np.isnan(low):
        summary.has_missing = True
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        present = ~np.isnan(values)
        values = np.where(present, values, np.float32(0))
        mass = _column_sums(present, weights)
    summary.widen(low, high)
    if np.isinf(low) or np.isinf(high):
        return mass  # The caller refuses these rows.
    if summary.is_integer and block.dtype.kind == "f":
        summary.is_integer = bool((np.rint(values) == values).all())
    wide = values.astype(np.float64)
    summary.total += _column_sums(wide, weights)
    summary.total_squares += _column_sums(np.square(wide, out=wide), weights)
    return mass


def _add_sparse(summary: Summary, rows: SparseRows, weights: Array | None) -> None:
    matrix, (n_rows, n_columns) = rows.matrix, rows.shape
    each = np.repeat(np.ones(n_rows) if weights is None else weights, np.diff(matrix.indptr))
    values, missing = matrix.data, np.isnan(matrix.data)
    columns = matrix.indices
    if missing.any():
        summary.has_missing = True
        summary.mass -= np.bincount(columns[missing], each[missing], n_columns)
        summary.mass[np.bincount(columns[missing], minlength=n_columns) == n_rows] = 0
        values, columns, each = values[~missing], columns[~missing], each[~missing]
    if matrix.nnz < n_rows * n_columns:
        summary.widen(0, 0)
    summary.widen(values.min(initial=math.inf), values.max(initial=-math.inf))
    summary.is_binary = not summary.has_missing and bool((values == 1).all())
    summary.is_integer = bool((np.rint(values) == values).all())
    if np.isfinite(values).all():
        summary.total += np.bincount(columns, each * values, n_columns)
        summary.total_squares += np.bincount(columns, each * values * values, n_columns)
