"""The dense, weighted view of a data set that the moments in this package are taken over."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import tauboltz as tb
from tauboltz._types import Doubles


class WeightedRows(NamedTuple):
    """Rows, each one's share of the total weight, and their labels if they have any."""

    values: Doubles
    shares: Doubles
    labels: NDArray[Any] | None

    def select(self, chosen: NDArray[np.bool_]) -> "WeightedRows":
        """The chosen rows, with shares that sum to one again."""
        return WeightedRows(
            self.values[chosen], self.shares[chosen] / self.shares[chosen].sum(), None
        )

    def mean(self) -> Doubles:
        return self.shares @ self.values

    def centered(self) -> Doubles:
        return self.values - self.mean()

    def covariance(self) -> Doubles:
        scaled = self.centered() * np.sqrt(self.shares)[:, None]
        return scaled.T @ scaled


def read_rows(X: Any, y: ArrayLike | None = None, name: str = "X") -> WeightedRows:
    """Check a data set, and drop its rows of weight zero. `y` overrides a Dataset's labels."""
    data = X if isinstance(X, tb.Dataset) else tb.Dataset(X, missing="marginalize")
    values = np.asarray(data.values, np.float64)
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(
            f"{name}[{row}, {column}] is {values[row, column]}, but moments need finite values; "
            "drop the row or fill the cell"
        )
    labels = data.labels if y is None else np.asarray(y)
    if labels is not None and labels.shape != (len(values),):
        raise ValueError(
            f"the labels have shape {labels.shape}, but {name} has {len(values):,} rows; "
            "give one label per row"
        )
    if labels is not None and (labels != labels).any():
        raise ValueError(f"label {np.argmax(labels != labels)} is NaN; drop the row or label it")
    weights = np.ones(len(values)) if data.weights is None else np.asarray(data.weights, np.float64)
    if not weights.all():
        kept = weights > 0
        values, weights = values[kept], weights[kept]
        labels = None if labels is None else labels[kept]
    return WeightedRows(values, weights / weights.sum(), labels)
