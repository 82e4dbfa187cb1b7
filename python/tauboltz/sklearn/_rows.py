"""Check that rows hold probabilities, while allowing for what scikit-learn's scalers produce."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils import check_array

from tauboltz import Dataset

ROUNDING = 1e-5  # MinMaxScaler can overshoot its range by a few rounding errors.
STRAY_SHARE = 0.25  # Of non-zero values. Grey levels, ratings and spins have far more outside.


def read_rows(X: Any, *, allow_strays: bool = False) -> Any:
    """Return an array or CSR matrix of values in [0, 1], in the type of number it came in.

    A scaler fitted to training rows leaves a few held-out values outside the range. With
    `allow_strays`, these are clipped with a warning, in place of an error.
    """
    rows = _as_numbers(X)
    low, high = float(rows.min()), float(rows.max())
    if low >= 0 and high <= 1:
        return rows
    is_sparse = scipy.sparse.issparse(rows)
    if is_sparse:
        rows = rows.copy()
        rows.sum_duplicates()
    values = rows.data if is_sparse else rows
    if not np.isfinite([low, high]).all():
        raise ValueError(
            f"{_first(rows, ~np.isfinite(values))}, but NaN and infinity cannot be used; "
            "fill it in, for example with SimpleImputer"
        )
    outside = (values < -ROUNDING) | (values > 1 + ROUNDING)
    if outside.any():
        message = (
            f"{'Negative values in data: ' if low < -ROUNDING else ''}{_first(rows, outside)} "
            f"(values run from {low:g} to {high:g}), but binary units take values in [0, 1]; "
            "put Binarizer(threshold=...) or MinMaxScaler(clip=True) first, "
            "or divide grey levels by 255"
        )
        if not allow_strays or outside.sum() > STRAY_SHARE * np.count_nonzero(values):
            raise ValueError(message)
        warnings.warn(f"{message}. The values were clipped", stacklevel=4)
    if not is_sparse:
        return rows.clip(0, 1)
    rows.data = values.clip(0, 1)
    return rows


def refuse_weights(X: Any, remedy: str) -> None:
    """Refuse to train on a `Dataset` whose weights would be dropped with no word."""
    if isinstance(X, Dataset) and X.weights is not None and np.ptp(X.weights) > 0:
        raise ValueError(f"X has unequal weights, which this class would not read; {remedy}")


def _as_numbers(X: Any) -> Any:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X  # check_array would too, in the time of a small update.
    try:
        return check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
    except ValueError as error:
        if "string" in str(error):
            Dataset(X)  # Its error says where the text is.
        raise


def _first(rows: Any, marked: Any) -> str:
    """Name the first marked cell of an array, or the first marked entry of a sparse matrix."""
    index = marked.argmax()
    if marked.ndim == 2:
        row, column = divmod(index, rows.shape[1])
    else:
        row, column = np.searchsorted(rows.indptr, index, side="right") - 1, rows.indices[index]
    return f"X[{row}, {column}] is {rows[row, column]:g}"
