"""A model's visible layer as data sees it, and the values that it takes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tauboltz._data import Dataset
from tauboltz._data.summary import Summary
from tauboltz._types import Floats


@dataclass(frozen=True)
class Sites:
    """A model's visible layer, as data sees it.

    The engine sees (value - location) / scale, then `n_latent` sites that are never observed.
    """

    kind: str
    count: int
    n_states: int | None = 2  # None if continuous.
    location: Floats | None = None
    scale: Floats | None = None
    n_latent: int = 0

    @property
    def log_scale(self) -> float:
        """What a row's log density loses in the data's own units."""
        return 0.0 if self.scale is None else float(np.log(self.scale, dtype=float).sum())

    def log2_states(self, n_free: int) -> float:
        """Return the log of the number of states of that many sites."""
        return math.inf if self.n_states is None else n_free * math.log2(self.n_states)

    def convert(self, values: Floats) -> Floats:
        """Return rows as the engine takes them."""
        if self.location is not None and self.scale is not None:
            values = (values - self.location) / self.scale
        if self.n_latent:
            values = np.pad(values, [(0, 0), (0, self.n_latent)], constant_values=np.nan)
        return values

    def restore(self, states: Floats) -> Floats:
        """Return the engine's states as rows of data."""
        values = states[:, : self.count]
        if self.location is not None and self.scale is not None:
            return values * self.scale + self.location
        return values


def check_values(sites: Sites, data: Dataset) -> None:
    """Refuse a value that the units cannot take, naming its place and the remedy."""
    if data.shape[1] != sites.count:
        raise ValueError(
            f"X has {data.shape[1]:,} columns, but the model has {sites.count:,} visible units"
        )
    found = data._summary()
    low, high = found.minimum, found.maximum
    span = f" (values run from {low:g} to {high:g}), but "
    if data.binarize and sites.kind != "binary":
        raise ValueError(f"binarize=True is for binary visible units, not {sites.kind} ones")
    if sites.kind == "binary" and (low < 0 or high > 1):
        data._refuse(
            lambda x: (x < 0) | (x > 1),
            f"{span}binary units take values in [0, 1]; {_remedy(found, data.alphabet)}",
        )
    if sites.kind == "binary" and found.has_missing and not found.is_integer:
        data._refuse(lambda x: x > np.floor(x), ", but binary rows with gaps must be 0 or 1")
    if sites.kind == "spin":
        remedy = "use 2 * X - 1, or binary units" if low >= 0 and high <= 1 else "recode them"
        data._refuse(lambda x: abs(abs(x) - 1) > 0, f"{span}spin units take -1 and 1; {remedy}")
    if (
        sites.kind == "potts"
        and (n := sites.n_states)
        and (low < 0 or high >= n or not found.is_integer)
    ):
        remedy = f"; these need n_states={high + 1:g}" if low >= 0 and high == n else ""
        data._refuse(
            lambda x: (x < 0) | (x >= n) | (x > np.floor(x)),
            f"{span}Potts units with n_states={n} take the whole numbers 0 to {n - 1}{remedy}",
        )


def _remedy(found: Summary, alphabet: str | None) -> str:
    if found.minimum == -1 and found.maximum <= 1 and found.is_integer:
        return "use visible='spin', or pass threshold=0"
    if alphabet or (found.is_integer and found.minimum >= 0 and found.maximum < 16):
        return "use visible='potts' for categories, or pass a threshold"
    if found.is_integer and found.minimum >= 0 and found.maximum <= 255:
        top = 255 if found.maximum > 100 else int(found.maximum)
        return f"pass threshold={top // 2} or divide by {top}"
    return "use visible='gaussian', or pass a threshold"


def check_given(sites: Sites, given: ArrayLike, n_samples: int) -> Floats:
    """Return the rows to clamp, with NaN at the free sites."""
    data = Dataset(np.atleast_2d(np.asarray(given)), missing="marginalize")
    check_values(sites, data)
    if sites.kind == "binary":
        data._refuse(lambda x: x > np.floor(x), ", but a given binary value must be 0, 1 or NaN")
    if len(data) not in (1, n_samples):
        raise ValueError(
            f"given has {len(data):,} rows, but must have 1 or n_samples={n_samples:,}"
        )
    return data._take(slice(None))
