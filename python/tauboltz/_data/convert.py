"""Turn the arrays, tables and matrices that users pass into rows, or say what is wrong."""

import math
import mmap
import numbers
import sys
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from tauboltz._data.rows import Conversion, DenseRows, RowSource, SparseRows, single
from tauboltz._types import Array

REAL_KINDS = "biuf"


def to_rows(values: Any, convert: Conversion) -> RowSource:
    """Wrap a two-dimensional table of numbers, copying as little as possible."""
    if isinstance(values, DenseRows):
        return replace(values, convert=convert)
    if isinstance(values, str | bytes) or hasattr(values, "__fspath__"):
        raise TypeError(f"X must be an array, not {values!r:.80}; read a file with load_data(path)")
    if is_sparse(values):
        return _sparse_rows(values, convert)
    h5py = sys.modules.get("h5py")
    if not (h5py and isinstance(values, h5py.Dataset)):
        values = _array(values)
    _check_shape(values.shape or ())
    if values.dtype.kind not in REAL_KINDS:
        values = _numbers(np.asarray(values))
    return replace(flattened(values), convert=convert)


def is_sparse(values: object) -> bool:
    """Test for a SciPy sparse matrix. Whoever holds one has imported SciPy, so we need not."""
    sparse = sys.modules.get("scipy.sparse")
    return bool(sparse and sparse.issparse(values))


def flattened(source: Any) -> DenseRows:
    """Wrap an array-like source of numbers, taking all axes after the first as one."""
    shape = tuple(source.shape or ())
    if len(shape) > 2:
        shape = (shape[0], math.prod(shape[1:]))
    _check_shape(shape)
    if source.dtype.kind not in REAL_KINDS:
        raise ValueError(f"X holds values of type {source.dtype}, but real numbers are needed")
    owner = source
    while isinstance(owner, np.ndarray) and owner.base is not None:
        owner = owner.base
    on_disk = isinstance(owner, mmap.mmap) or not isinstance(source, np.ndarray)
    return DenseRows(source, (shape[0], shape[1]), lazy=on_disk)


def row_weights(weights: Any, n_rows: int) -> Array:
    """Return a read-only float64 copy of one weight for each row."""
    given = np.asarray(weights)
    if given.shape != (n_rows,):
        raise ValueError(f"weights has shape {given.shape}, but X has {n_rows:,} rows")
    if given.dtype.kind not in REAL_KINDS:
        given = _numbers(given, "weights")
    result = given.astype(np.float64)
    bad = np.flatnonzero(~np.isfinite(result) | (result < 0))
    if bad.size:
        raise ValueError(
            f"weights[{bad[0]}] is {result[bad[0]]:g}, but weights must be finite and not negative"
        )
    if not result.any():
        raise ValueError("all weights are zero; at least one row needs a positive weight")
    if result.max() > 1e100:
        raise ValueError(f"weights[{result.argmax()}] is too large to sum; scale the weights down")
    result.flags.writeable = False
    return result


def one_per_row(name: str, values: Any, n_rows: int) -> Array:
    """Return labels or ids as an array whose first axis matches the rows."""
    result = np.asarray(values)
    if result.shape[:1] != (n_rows,):
        raise ValueError(f"{name} has shape {result.shape}, but X has {n_rows:,} rows")
    return result


def _check_shape(shape: tuple[int, ...]) -> None:
    if shape[:1] == (0,):
        raise ValueError(f"X has no rows (its shape is {shape})")
    if len(shape) != 2:
        remedy = {
            0: "pass a table of rows",
            1: "use X.reshape(1, -1) for one row, or X.reshape(-1, 1) for one column",
        }.get(len(shape), "flatten each row with X.reshape(len(X), -1)")
        raise ValueError(f"X must have two dimensions, but its shape is {shape}; {remedy}")
    if shape[1] == 0:
        raise ValueError(f"X has no columns (its shape is {shape})")


def _array(values: Any) -> Array:
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in REAL_KINDS:
        return np.where(np.ma.getmaskarray(values), np.nan, np.asarray(values))
    try:
        array = np.asarray(values)
    except ValueError:
        widths = [np.size(row) for row in values]
        for row, width in enumerate(widths):
            if width != widths[0]:
                raise ValueError(f"X[{row}] has {width} values, but X[0] has {widths[0]}") from None
        raise
    if array.dtype.kind in "SU" and not isinstance(values, np.ndarray):
        return np.array(values, dtype=object)  # One word among numbers made text of them all.
    return array


def _numbers(cells: Array, name: str = "X") -> Array:
    """Convert an array of objects, in which None and pandas' NA stand for an empty cell."""
    if cells.dtype.kind not in "OSUT":
        raise ValueError(f"{name} holds values of type {cells.dtype}, but real numbers are needed")
    flat = cells.ravel().tolist()
    number = (numbers.Real, np.bool_, Decimal)
    others = {kind for kind in set(map(type, flat)) if not issubclass(kind, number)}
    for place, cell in enumerate(flat if others else ()):
        if type(cell) not in others:
            continue
        if cell is not None and type(cell).__name__ != "NAType":
            where = ", ".join(map(str, np.unravel_index(place, cells.shape)))
            raise ValueError(
                f"{name}[{where}] is {cell!r:.40}, not a number; convert it or leave it out"
            )
        flat[place] = math.nan
    return np.array(flat, dtype=np.float64).reshape(cells.shape)


def _sparse_rows(values: Any, convert: Conversion) -> SparseRows:
    from scipy.sparse import csr_array

    _check_shape(values.shape)
    if values.dtype.kind not in REAL_KINDS:
        raise ValueError(f"X holds values of type {values.dtype}, but real numbers are needed")
    if convert.threshold is not None and convert.threshold < 0:
        raise ValueError(
            f"threshold={convert.threshold:g} would turn every zero of a sparse matrix into 1; "
            "use a threshold of 0 or more, or pass a dense array"
        )
    matrix = csr_array(values, copy=True)
    matrix.sum_duplicates()
    matrix.data = single(convert(matrix.data))
    matrix.eliminate_zeros()
    return SparseRows(matrix, (int(values.shape[0]), int(values.shape[1])))
