"""Three ways to hold rows: a dense source read on demand, packed bits, and a sparse matrix."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tauboltz._types import Array

Index: TypeAlias = slice | NDArray[np.integer[Any]]
Predicate: TypeAlias = Callable[[NDArray[np.float32]], NDArray[np.bool_]]
Cell: TypeAlias = tuple[int, int, float]

CACHE_CELLS = 2**17  # A block of float64 and its masks stay in a second-level cache.
MAX_BLOCK_ROWS = 4096  # Callers widen each row to a hidden layer, so rows are bounded too.


def blocks(shape: tuple[int, int], n_cells: int = CACHE_CELLS) -> Iterator[slice]:
    """Cut the rows into consecutive ranges of about `n_cells` cells."""
    step = min(max(n_cells // shape[1], 1), MAX_BLOCK_ROWS)
    for start in range(0, shape[0], step):
        yield slice(start, min(start + step, shape[0]))


def pack(ones: Array) -> NDArray[np.uint8]:
    """Pack each row into bytes, with the first column in the lowest bit."""
    return np.packbits(np.ascontiguousarray(ones), axis=1, bitorder="little")


def single(block: Array) -> NDArray[np.float32]:
    """Convert to float32; what does not fit becomes infinite and is reported by the summary."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.ascontiguousarray(block, dtype=np.float32)


@dataclass(frozen=True)
class Conversion:
    """What happens to values as they are read: a threshold, a division or nothing."""

    threshold: float | None = None
    divide_by: float | None = None

    def __call__(self, block: Array) -> Array:
        if self.divide_by is not None:
            return single(block) / np.float32(self.divide_by)
        if self.threshold is None:
            return block
        if block.dtype.kind in "iu":
            return block > math.floor(self.threshold)  # Spares a conversion of every cell.
        ones = block > self.threshold
        finite = np.isfinite(block)
        return ones if finite.all() else np.where(finite, ones, block)


class RowSource:
    """A table from which any rows can be read as a dense block."""

    shape: tuple[int, int]
    lazy = False
    """Whether the rows are on disk, so that none should be read before it is needed."""

    def read(self, index: Index) -> Array:
        """Return the rows in whichever type is cheapest; the result may be a view."""
        raise NotImplementedError

    def share(self, start: int, stop: int) -> Self:
        """Return a range of the rows without reading any."""
        raise NotImplementedError

    def bits(self, index: Index) -> NDArray[np.uint8]:
        """Return rows of zeros and ones, packed."""
        return pack(self.read(index) != 0)

    def whole(self) -> Array:
        """Return all rows, with zeros and ones as floats so that arithmetic cannot wrap."""
        values = np.empty(self.shape, np.float32)
        for block in blocks(self.shape):
            values[block] = self.read(block)
        return values

    def first(self, predicate: Predicate) -> Cell | None:
        """Return the first cell, in reading order, that the predicate marks."""
        for block in blocks(self.shape):
            values = self.read(block)
            marked = predicate(single(values))
            if marked.any():
                row, column = divmod(int(marked.argmax()), self.shape[1])
                return block.start + row, column, float(values[row, column])
        return None


@dataclass
class DenseRows(RowSource):
    """A range of the rows of an array, a memory map or an HDF5 dataset, each flattened."""

    source: Any
    shape: tuple[int, int]
    lazy: bool = False
    start: int = 0
    convert: Conversion = Conversion()

    def read(self, index: Index) -> Array:
        if isinstance(index, slice):
            start, stop, step = index.indices(self.shape[0])
            if step != 1:
                return self.read(np.arange(start, stop, step))
            block = self.source[self.start + start : self.start + max(start, stop)]
        elif isinstance(self.source, np.ndarray):
            block = self.source[self.start : self.start + self.shape[0]][index]
        else:
            # HDF5 takes increasing indices without repeats.
            distinct, inverse = np.unique(self._from_start(index), return_inverse=True)
            block = self.source[self.start + distinct][inverse]
        return self.convert(np.asarray(block).reshape(len(block), self.shape[1]))

    def _from_start(self, index: Array) -> Array:
        n_rows = self.shape[0]
        if index.size and not -n_rows <= index.min() <= index.max() < n_rows:
            raise IndexError(f"a row index is out of range for {n_rows:,} rows")
        return index.astype(np.int64) % max(n_rows, 1)

    def share(self, start: int, stop: int) -> Self:
        return replace(self, start=self.start + start, shape=(stop - start, self.shape[1]))

    def whole(self) -> Array:
        return self.read(slice(None)) if self.convert == Conversion() else super().whole()


@dataclass
class BitRows(RowSource):
    """Zeros and ones, eight to a byte."""

    packed: NDArray[np.uint8]
    shape: tuple[int, int]

    def read(self, index: Index) -> Array:
        ones = np.unpackbits(self.packed[index], axis=1, count=self.shape[1], bitorder="little")
        return ones.view(np.bool_)

    def bits(self, index: Index) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self.packed[index])

    def share(self, start: int, stop: int) -> Self:
        return replace(self, packed=self.packed[start:stop], shape=(stop - start, self.shape[1]))


@dataclass
class SparseRows(RowSource):
    """A float32 CSR array with sorted columns and no stored zeros."""

    matrix: Any
    shape: tuple[int, int]

    def read(self, index: Index) -> Array:
        return np.asarray(self.matrix[index].toarray())

    def bits(self, index: Index) -> NDArray[np.uint8]:
        part = self.matrix[index].tocoo()
        packed = np.zeros((part.shape[0], (self.shape[1] + 7) // 8), np.uint8)
        np.add.at(packed, (part.row, part.col >> 3), (1 << (part.col & 7)).astype(np.uint8))
        return packed

    def share(self, start: int, stop: int) -> Self:
        return replace(self, matrix=self.matrix[start:stop], shape=(stop - start, self.shape[1]))

    def whole(self) -> Array:
        return np.asarray(self.matrix.toarray())

    def first(self, predicate: Predicate) -> Cell | None:
        if predicate(np.zeros((1, 1), np.float32)).any():
            return super().first(predicate)
        marked = np.flatnonzero(predicate(self.matrix.data[None, :]))
        if not marked.size:
            return None
        entry = marked[0]
        row = np.searchsorted(self.matrix.indptr, entry, side="right") - 1
        return int(row), int(self.matrix.indices[entry]), float(self.matrix.data[entry])
