"""`Dataset`: checked rows, with their weights, labels and names."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tauboltz import _checks
from tauboltz._data.convert import one_per_row, row_weights, to_rows
from tauboltz._data.rows import (
    BitRows,
    Cell,
    Conversion,
    Index,
    Predicate,
    SparseRows,
    blocks,
    single,
)
from tauboltz._data.summary import Summary, summarize
from tauboltz._types import Array

Missing = Literal["error", "marginalize"]
CHUNK_CELLS = 2**20


class Dataset:
    """Rows to train on or evaluate, one column for each visible unit.

    Rows of zeros and ones are held as bits and sparse matrices stay sparse. Memory maps and
    HDF5 datasets are not read, and so not checked, until they are first used. Other arrays are
    not copied: make a new `Dataset` after changing one.

    Args:
        values: A two-dimensional array of numbers, a DataFrame, a SciPy sparse matrix, a
            memory map or an HDF5 dataset.
        weights: How much each row counts: finite, not negative and not all zero.
        labels: A class or target for each row.
        ids: A name for each row.
        columns: A name for each column. A DataFrame's own are the default.
        alphabet: The letters that the values 0, 1, 2... stand for.
        threshold: Values above it become 1 and the others 0.
        divide_by: Values are divided by it, as grey levels are by 255.
        binarize: Take values in [0, 1] as probabilities, and draw bits from them each epoch.
        missing: "error" refuses NaN. "marginalize" takes it for an empty cell, to be summed out.

    Attributes:
        labels, ids: Arrays with an entry for each row, or None.
        columns: A list of names, or None.
        alphabet, binarize, missing: As given.
        image_shape: The shape that a row had in a file of images, or None.

    Raises:
        ValueError: For text, infinity, unwanted NaN or a wrong shape, naming the place.
    """

    def __init__(
        self,
        values: Any,
        *,
        weights: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        columns: Iterable[object] | None = None,
        alphabet: str | None = None,
        threshold: float | None = None,
        divide_by: float | None = None,
        binarize: bool = False,
        missing: Missing = "error",
    ) -> None:
        self._rows = to_rows(values, check_options(threshold, divide_by, binarize, missing))
        self._found: Summary | None = None
        self._first_row = 0  # Of a share, so that errors count rows as the user does.
        self._file: str | None = None
        n_rows, n_columns = self.shape
        self.weights = weights
        self.labels = None if labels is None else one_per_row("labels", labels, n_rows)
        self.ids = None if ids is None else one_per_row("ids", ids, n_rows)
        if columns is None:
            columns = getattr(values, "columns", None)
        self.columns = None if columns is None else [str(name) for name in columns]
        if self.columns is not None and len(self.columns) != n_columns:
            raise ValueError(
                f"columns has {len(self.columns):,} names, but X has {n_columns:,} columns"
            )
        self.alphabet = None if alphabet is None else check_alphabet(alphabet)
        if alphabet is not None and (binarize or threshold is not None or divide_by is not None):
            raise ValueError("letters cannot be scaled or binarized; use visible='potts' units")
        self.binarize = bool(binarize)
        self.missing = missing
        self.image_shape: tuple[int, ...] | None = None
        if not self._rows.lazy:
            self._summary()

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self._rows.shape

    @property
    def values(self) -> Array:
        """All rows as a dense, read-only array.

        Bits, sparse rows and converted values are expanded to float32 at each access.
        """
        self._summary()
        values = self._rows.whole().view()
        values.flags.writeable = False
        return values

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """The weight of each row, or None if all count alike. Assign an array to change them."""
        return self._weights

    @weights.setter
    def weights(self, weights: ArrayLike | None) -> None:
        self._weights = None if weights is None else row_weights(weights, len(self))
        self._found = None

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Dataset:
        """Return a range of rows, such as `data[:100]`, with their weights, labels and names.

        No other row is read or expanded.
        """
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError(
                f"a Dataset takes a range of rows, such as data[:100], not {rows!r:.40}; "
                "index data.values for others"
            )
        start, stop, _ = rows.indices(len(self))
        if start >= stop:
            raise ValueError(f"rows {start:,} to {stop:,} of {len(self):,} are an empty range")
        part = self._share(start, stop)
        part.weights = part.weights  # Refuses weights that are all zero.
        return part

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __repr__(self) -> str:
        parts = [f"{self.shape[0]:,} rows x {self.shape[1]:,} columns"]
        if self.alphabet:
            parts.append(f"alphabet {self.alphabet}")
        elif self._found and self._found.is_binary:
            parts.append("binary")
        elif self._found:
            parts.append(f"values {self._found.minimum:g} to {self._found.maximum:g}")
        notes = {
            "held as bits": isinstance(self._rows, BitRows),
            "sparse": isinstance(self._rows, SparseRows),
            "on disk": self._rows.lazy,
            "some missing": self._found and self._found.has_missing,
            "binarized each epoch": self.binarize,
            "weighted": self.weights is not None,
            "labelled": self.labels is not None,
        }
        return f"<Dataset: {', '.join(parts + [note for note in notes if notes[note]])}>"

    def _take(self, index: Index) -> NDArray[np.float32]:
        """Return rows as C-contiguous float32. A slice may give a view: do not write to it."""
        return single(self._rows.read(index))

    def _take_bits(self, index: Index) -> NDArray[np.uint8]:
        """Return binary rows as bytes, with the first column in the lowest bit."""
        return self._rows.bits(index)

    def _chunks(self) -> Iterator[slice]:
        """Cover the rows with ranges of at most 4,096 rows and about a million cells."""
        return blocks(self.shape, CHUNK_CELLS)

    def _first(self, predicate: Predicate) -> Cell | None:
        """Return the (row, column, value) first marked by an elementwise test of float32 blocks."""
        return self._rows.first(predicate)

    def _place(self, row: int, column: int) -> str:
        """Name a cell for an error message, counting rows from the start of the whole data."""
        place = f"X[{self._first_row + row}, {column}]"
        if self.columns:
            place += f" (column {self.columns[column]!r})"
        return f"{self._file}: {place}" if self._file else place

    def _share(self, start: int, stop: int) -> Dataset:
        """Return a range of rows, unread. It may be empty, and its weights may all be zero."""
        start, stop, _ = slice(start, stop).indices(len(self))
        stop = max(start, stop)
        share = copy.copy(self)
        share._rows = self._rows.share(start, stop)
        share._found, share._first_row = None, self._first_row + start
        share._weights, share.labels, share.ids = (
            None if each is None else each[start:stop]
            for each in (self._weights, self.labels, self.ids)
        )
        return share

    def _summary(self) -> Summary:
        """Read and check every row, once. Call this before taking rows that may be on disk."""
        if self._found is None:
            found, rows = summarize(self._rows, self._weights, as_bits=self.alphabet is None)
            self._check(found)
            self._found, self._rows = found, rows
        return self._found

    def _check(self, found: Summary) -> None:
        if found.has_missing and self.missing == "error":
            self._refuse(np.isnan, "; fill it in, or use missing='marginalize' to sum it out")
        if found.minimum == -math.inf or found.maximum == math.inf:
            self._refuse(np.isinf, ", but values must be finite and fit in float32")
        if self.binarize and (found.minimum < 0 or found.maximum > 1):
            self._refuse(
                lambda x: (x < 0) | (x > 1),
                f" (values run from {found.minimum:g} to {found.maximum:g}), but binarize=True "
                "takes probabilities in [0, 1]; for grey levels pass divide_by=255",
            )
        if self.alphabet is not None:
            last = len(self.alphabet) - 1
            if found.minimum < 0 or found.maximum > last or not found.is_integer:
                self._refuse(
                    lambda x: (x < 0) | (x > last) | (x > np.floor(x)),
                    f", but the alphabet {self.alphabet!r} has the codes 0 to {last}",
                )

    def _refuse(self, predicate: Predicate, reason: str) -> None:
        if cell := self._first(predicate):
            raise ValueError(f"{self._place(cell[0], cell[1])} is {cell[2]:g}{reason}")


def as_dataset(data: Any) -> Dataset:
    """Return `data` if it is a `Dataset`, and otherwise a `Dataset` of it."""
    return data if isinstance(data, Dataset) else Dataset(data)


def check_options(
    threshold: float | None, divide_by: float | None, binarize: bool, missing: str
) -> Conversion:
    """Check the options that `Dataset` and `load_data` share, before any row is read."""
    _checks.choice("missing", missing, ("error", "marginalize"))
    if not isinstance(binarize, bool | np.bool_):
        raise TypeError(
            f"binarize must be True or False, not {binarize!r}; did you mean threshold?"
        )
    if threshold is not None and (binarize or divide_by is not None):
        raise ValueError("threshold cannot be combined with binarize or divide_by; pass only one")
    return Conversion(
        None if threshold is None else _checks.real("threshold", threshold),
        None if divide_by is None else _checks.positive("divide_by", divide_by),
    )


def check_alphabet(alphabet: object) -> str:
    """Return `alphabet`, if it is a string of distinct letters."""
    if not isinstance(alphabet, str):
        raise TypeError(f"alphabet must be a string, not {alphabet!r}")
    if len(alphabet) < 2 or len(set(alphabet)) < len(alphabet):
        raise ValueError(f"alphabet must have two or more letters, each once, not {alphabet!r}")
    return alphabet
