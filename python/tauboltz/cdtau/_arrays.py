"""Pass between cdtau's arrays and lists, and our models and rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import tauboltz as tb


class Result(dict[str, Any]):
    """R's named list: its `fit$w` is `fit.w` or `fit["w"]` here."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the result has no field {name!r}, only {', '.join(self)}")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def vector(name: str, values: ArrayLike, size: int) -> NDArray[Any]:
    """Return a flat array of `size` entries. A matrix with one column serves too."""
    array = np.asarray(values)
    if array.shape not in ((size,), (size, 1)):
        raise ValueError(f"{name} has shape {array.shape}, but needs {size:,} entries")
    return array.ravel()


def to_model(w: ArrayLike, b: ArrayLike, c: ArrayLike, suffix: str = "") -> tb.RBM:
    """Return a binary RBM. `suffix` completes the arrays' names in errors."""
    if np.ndim(w) != 2:
        raise ValueError(f"w{suffix} has shape {np.shape(w)}, but must be visible x hidden")
    m, n = np.shape(w)
    return tb.RBM.from_arrays(w, vector(f"b{suffix}", b, m), vector(f"c{suffix}", c, n))


def to_rows(dat: ArrayLike, m: int) -> NDArray[Any]:
    """Return the observations, which are the columns of `dat`, as rows."""
    columns = np.asarray(dat)
    if columns.ndim != 2 or len(columns) != m:
        raise ValueError(
            f"dat has shape {columns.shape}, but needs {m:,} rows, one for each visible unit, and "
            "a column for each observation; if observations are rows, pass dat.T"
        )
    return columns.T


def next_seed(random: np.random.Generator) -> int:
    """Draw a seed for a call to the core."""
    return int(random.integers(2**31))
