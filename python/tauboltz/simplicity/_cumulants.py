"""Errors in the cumulants of order 1, 2 and 3 between samples and data, also during training."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tauboltz import _checks
from tauboltz._axes import axes
from tauboltz._types import Doubles
from tauboltz.simplicity._rows import WeightedRows, read_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLOCK_ENTRIES = 2**20


class _Cumulants:
    """The cumulants of some rows. The third stays implicit, as the centred rows themselves."""

    def __init__(self, rows: WeightedRows) -> None:
        self.shares = rows.shares
        self.centered = rows.centered()
        self.mean = rows.mean()
        self.covariance = rows.covariance()
        self.repeated = (self.centered.T**2 * self.shares) @ self.centered  # K3[i, i, j]
        self._third_norm: float | None = None

    def third_slice(self, column: int) -> Doubles:
        """K3[column, j, k] for j and k beyond the column."""
        later = self.centered[:, column + 1 :]
        return np.asarray((later.T * (self.shares * self.centered[:, column])) @ later)

    def third_product(self, other: "_Cumulants") -> float:
        """Σ K3[i, j, k] K3'[i, j, k], which is the mean of (z·z')³ over pairs of centred rows."""
        step = max(1, BLOCK_ENTRIES // len(other.shares))
        total = 0.0
        for start in range(0, len(self.shares), step):
            overlaps = self.centered[start : start + step] @ other.centered.T
            cubes = overlaps**2 * overlaps
            total += float(self.shares[start : start + step] @ cubes @ other.shares)
        return total

    def third_norm(self) -> float:
        if self._third_norm is None:
            self._third_norm = self.third_product(self)
        return self._third_norm


def _third_distance(first: _Cumulants, second: _Cumulants) -> float:
    """The squared difference summed over i < j < k, by the cheaper of two exact routes."""
    n_columns = len(first.mean)
    if n_columns**2 < 3 * max(len(first.shares), len(second.shares)):
        slices = (first.third_slice(i) - second.third_slice(i) for i in range(n_columns - 2))
        return float(sum((np.triu(difference, 1) ** 2).sum() for difference in slices))
    whole = first.third_norm() + second.third_norm() - 2 * first.third_product(second)
    repeated = (first.repeated - second.repeated) ** 2
    return max(0.0, float(whole - 3 * repeated.sum() + 2 * repeated.trace()) / 6)


def _errors(first: _Cumulants, second: _Cumulants) -> Doubles:
    n_columns = len(first.mean)
    if len(second.mean) != n_columns:
        raise ValueError(f"the samples have {n_columns} columns, but the data {len(second.mean)}")
    sums = [
        ((first.mean - second.mean) ** 2).sum(),
        (np.triu(first.covariance - second.covariance, 1) ** 2).sum(),
        _third_distance(first, second),
    ]
    counts = [math.comb(n_columns, order) or math.nan for order in (1, 2, 3)]
    return np.asarray(np.sqrt(np.divide(sums, counts)))


def cumulant_errors(samples: Any, data: Any) -> Doubles:
    """Return the root-mean-square differences between two data sets' cumulants of order 1, 2, 3.

    Only entries of distinct columns count, since for binary units the others follow from lower
    orders; an order above the number of columns gives NaN. The third cumulant is never stored:
    for n rows and d columns, memory grows as nd + d², and time as the lesser of n²d and nd³.
    """
    first, second = read_rows(samples, name="samples"), read_rows(data, name="data")
    return _errors(_Cumulants(first), _Cumulants(second))


def _features(model: Any, rows: WeightedRows) -> WeightedRows:
    """Potts states are names, not amounts, so their cumulants are those of the indicators."""
    if getattr(model, "visible", None) != "potts":
        return rows
    indicators = rows.values[:, :, None] == np.arange(model.weights.shape[1])
    return rows._replace(values=indicators.reshape(len(indicators), -1).astype(np.float64))


class CumulantTracker:
    """A `train` callback that records `cumulant_errors` between a model's samples and data.

    Args:
        data: The rows to compare with. For wide data a few thousand keep it quick.
        n_samples: Samples drawn from the model for each record.
        spacing: After a record at epoch e, the next is at the first epoch from `spacing * e` on.
            1 records every epoch.
        seed: Makes the samples repeatable.

    Attributes:
        updates: The update of each record.
        errors: Records x 3, for orders 1, 2 and 3.
        noise: Likewise, the error that `n_samples` alone would cause, from the difference between
            two halves of the samples. An error near it is too small to measure.
    """

    def __init__(
        self, data: Any, *, n_samples: int = 2000, spacing: float = 1.3, seed: int | None = None
    ) -> None:
        self._rows = read_rows(data, name="data")
        self._n_samples = _checks.integer("n_samples", n_samples, 4)
        self._spacing = _checks.real("spacing", spacing, 1)
        self._random = _checks.generator(seed)
        self._target: _Cumulants | None = None
        self._last_epoch = 0
        self.updates: NDArray[np.int64] = np.empty(0, np.int64)
        self.errors: Doubles = np.empty((0, 3))
        self.noise: Doubles = np.empty((0, 3))

    def __call__(self, status: Any) -> None:
        if not self._last_epoch < status.epoch < self._spacing * self._last_epoch:
            self._last_epoch = status.epoch
            self.record(status.model, status.update)

    def record(self, model: Any, update: int) -> None:
        """Add a record by hand, such as one of the untrained model at update 0."""
        update = _checks.integer("update", update, 0)
        drawn = model.sample(self._n_samples, seed=int(self._random.integers(2**31)))
        samples = _features(model, read_rows(drawn))
        self._target = self._target or _Cumulants(_features(model, self._rows))
        errors = _errors(_Cumulants(samples), self._target)
        early = np.arange(self._n_samples) < self._n_samples // 2
        # Each half has twice the variance of the whole, so their difference has four times it.
        noise = _errors(_Cumulants(samples.select(early)), _Cumulants(samples.select(~early))) / 2
        self.updates = np.append(self.updates, update)
        self.errors = np.vstack([self.errors, errors])
        self.noise = np.vstack([self.noise, noise])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each order's error and noise (dotted) over its largest error; return the axes."""
        if not len(self.updates):
            raise ValueError("nothing is recorded yet; pass the tracker to train in callbacks=")
        ax = axes(ax)
        for order, (errors, noise) in enumerate(zip(self.errors.T, self.noise.T, strict=True), 1):
            (line,) = ax.plot(self.updates, errors / errors.max(), label=f"order {order}")
            ax.plot(self.updates, noise / errors.max(), ":", color=line.get_color())
        ax.set_xscale("symlog", linthresh=10)
        ax.set(xlabel="updates", ylabel="cumulant error / its largest value", ylim=(0, None))
        ax.set_xlim(left=self.updates.min())
        ax.legend(title="dotted: noise", fontsize="small", title_fontsize="small")
        return ax
