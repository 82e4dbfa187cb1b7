"""Turns rows into numbers on one footing: a 0 or 1 for each category, or scaled amounts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tauboltz._compare.pool import BLOCK_CELLS
from tauboltz._data.rows import blocks
from tauboltz._types import Doubles, Floats, Indices


@dataclass(frozen=True)
class Features:
    """Each feature is (its site's value - origin) / scale, or whether the value is `origin`."""

    sites: Indices
    origins: Floats
    scales: Floats | None = None  # None for categories.
    is_standardised: bool = False

    @classmethod
    def of_categories(cls, n_sites: int, n_states: int) -> Features:
        """Return a feature for each state of each site."""
        sites, states = np.divmod(np.arange(n_sites * n_states), n_states)
        return cls(sites, states.astype(np.float32))

    @classmethod
    def of_amounts(cls, data: Floats, weights: Doubles) -> Features:
        """Return the columns on one scale if they have one, and otherwise as standard scores.

        Bits, spins and grey levels show their one scale by mostly spanning the same range.
        Standard scores would let their rarely lit columns drown the others.
        """
        sites = np.arange(data.shape[1])
        lows, highs = np.fmin.reduce(data).astype(float), np.fmax.reduce(data).astype(float)
        varies, ones = highs > lows, np.ones(len(sites), np.float32)
        if not varies.any():
            return cls(sites, 0 * ones, ones)
        low, high = lows[varies].min(), highs[varies].max()
        if ((lows == low) & (highs == high)).sum() > varies.sum() / 2:
            scale = min(high - low, max(abs(low), abs(high)))
            return cls(sites, ones * np.float32(np.clip(0, low, high)), ones * np.float32(scale))
        # Within [0, 1] first, so that no square overflows or is lost beside a large mean.
        origins, spans = np.nan_to_num(lows), np.where(varies, highs - lows, 1)
        unit = cls(sites, origins.astype(np.float32), spans.astype(np.float32))
        means = np.nan_to_num(unit.means(data, weights))
        squares = ((block, (part - means) ** 2) for block, part in unit.blocks(data))
        spreads = np.sqrt(_weighted_means(squares, weights)) * spans
        scales = np.where(varies & (spreads > 0), spreads, 1).astype(np.float32)
        return cls(sites, (origins + means * spans).astype(np.float32), scales, True)

    def __len__(self) -> int:
        return len(self.sites)

    def __getitem__(self, chosen: Indices) -> Features:
        scales = None if self.scales is None else self.scales[chosen]
        return replace(self, sites=self.sites[chosen], origins=self.origins[chosen], scales=scales)

    def __call__(self, rows: Floats, fill: Doubles | None = None) -> Doubles:
        """Return the features of the rows. A gap gives those of `fill`, or else NaN."""
        values = rows.take(self.sites, axis=1)
        if self.scales is None:
            found = (values == self.origins).astype(float)
        else:
            found = values.astype(float)
            found -= self.origins
            found /= self.scales
        if np.isnan(rows).any():
            np.copyto(found, np.nan if fill is None else fill, where=np.isnan(values))
        return np.asarray(found)

    def blocks(self, rows: Floats, fill: Doubles | None = None) -> Iterator[tuple[slice, Doubles]]:
        """Yield ranges of the rows, with their features."""
        for block in blocks((len(rows), len(self)), BLOCK_CELLS):
            yield block, self(rows[block], fill)

    def means(self, rows: Floats, weights: Doubles) -> Doubles:
        """Return each feature's mean over the rows that have it, or NaN if none does."""
        return _weighted_means(self.blocks(rows), weights)

    def covariances(self, rows: Floats, weights: Doubles, means: Doubles) -> Doubles:
        """Return the connected correlation of each pair of features of different sites."""
        total, mass = np.zeros((2, len(self), len(self)))
        for block, part in self.blocks(rows):
            roots, gaps = np.sqrt(weights[block, None]), np.isnan(part)
            part -= means
            part *= roots
            if gaps.any():
                part[gaps] = 0
                seen = ~gaps * roots
                mass += seen.T @ seen
            else:
                mass += weights[block].sum()
            total += part.T @ part
        pairs = self.sites[:, None] < self.sites
        return _ratio(total[pairs], mass[pairs])


def _weighted_means(parts: Iterator[tuple[slice, Doubles]], weights: Doubles) -> Doubles:
    total = mass = np.zeros(1)
    for block, part in parts:
        gaps = np.isnan(part)
        if gaps.any():
            part[gaps] = 0
            mass = mass + weights[block] @ ~gaps
        else:
            mass = mass + weights[block].sum()
        total = total + weights[block] @ part
    return _ratio(total, mass)


def _ratio(total: Doubles, mass: Doubles) -> Doubles:
    return np.asarray(total / np.where(mass > 0, mass, np.nan))
