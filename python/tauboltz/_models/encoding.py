"""Hands checked rows to the engine, each rank its own share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tauboltz import _engine
from tauboltz._cluster import Cluster
from tauboltz._data import Dataset, as_dataset
from tauboltz._data.rows import Index
from tauboltz._data.summary import Summary
from tauboltz._models.sites import Sites, check_values
from tauboltz._types import Array, Doubles, Floats, Indices

MOST_ANCHORS = 1024
LEAST_ANCHORS = 64
ANCHOR_BYTES = 2**25


class Encoded:
    """Checked rows for one model. In a cluster, a rank reads only its own share of them."""

    def __init__(self, sites: Sites, data: Any, cluster: Cluster | None = None) -> None:
        self.sites, self.data, self.cluster = sites, as_dataset(data), cluster or Cluster()
        self.n_rows = len(self.data)
        self.cluster.agree({"shape of the data": self.data.shape})
        self.start, self.stop = self.cluster.share(self.n_rows)
        is_split = self.cluster.size > 1
        self.share = self.data._share(self.start, self.stop) if is_split else self.data
        check_values(sites, self.share)
        self.summary = _merge(self.cluster.gather(self.share._summary()))
        self.has_gaps = self.summary.has_missing or sites.n_latent > 0
        self.is_bits = sites.kind == "binary" and self.summary.is_binary
        self.is_soft = sites.kind == "binary" and not self.summary.is_integer

    @property
    def weights(self) -> Doubles:
        """The weight of every row, on any rank, scaled to add up to 1."""
        weights = self.data.weights
        return np.full(self.n_rows, 1 / self.n_rows) if weights is None else weights / weights.sum()

    @property
    def bytes_per_row(self) -> int:
        """The memory that a row takes on its way to the engine."""
        return self.sites.count // 8 + 1 if self.is_bits else 4 * self.sites.count

    def values(self, index: Index) -> Floats:
        """Return rows of this rank's share as the engine's values."""
        return self.sites.convert(self.share._take(index))

    def table(self, index: Index) -> _engine.Table:
        """Return rows of this rank's share."""
        if self.is_bits:
            return _engine.Table.of_bits(self.share._take_bits(index))
        values = self.values(index)
        return _engine.Table.of_values(values, self.is_soft, self.data.binarize, self.has_gaps)

    def complete_tables(self, purpose: str) -> Iterator[_engine.Table]:
        """Cover the share with tables, for a purpose that cannot sum out gaps."""
        if self.has_gaps:
            self.share._refuse(np.isnan, f", but {purpose} needs complete rows")
            raise ValueError(f"{purpose} needs complete rows, and a model with no latent variables")
        return map(self.table, self.share._chunks())

    def locate(self, rows: Indices) -> tuple[Indices, Indices]:
        """Return the rank that holds each row (none if alone), and this rank's within its share."""
        if self.cluster.size == 1:
            return rows[:0], rows
        owners = ((rows + 1) * self.cluster.size - 1) // self.n_rows
        return owners, rows[owners == self.cluster.rank] - self.start

    def anchors(
        self, generator: np.random.Generator, count: int | None = None, repeats: int = 1
    ) -> _engine.Table:
        """Return complete rows that stand for the data, the same on every rank.

        With a count, there are that many. Without, they are all the rows, if those are few.
        """
        most = _count_anchors(self.bytes_per_row)
        if count is None and self.data.weights is None and self.n_rows <= most:
            rows = np.arange(self.n_rows)
        elif self.data.weights is None:
            rows = np.sort(generator.integers(self.n_rows, size=count or most))
        else:
            rows = np.sort(generator.choice(self.n_rows, count or most, p=self.weights))
        held = self.locate(np.repeat(rows, repeats))[1]
        if self.is_bits:
            return _engine.Table.of_bits(self._join(self.share._take_bits(held)))
        values = self._join(self.values(held))
        if self.has_gaps:
            _fill_gaps(values, self.sites, generator)
        return _engine.Table.of_values(values, self.is_soft)

    def thinned(self, most: int = MOST_ANCHORS) -> Dataset:
        """Return all the rows if they are few, and else evenly spaced ones, drawn by weight."""
        count = _count_anchors(4 * self.sites.count, most)
        if self.n_rows <= count:
            return self.data
        points = (np.arange(count) + 0.5) / count
        held = self.locate(np.searchsorted(np.cumsum(self.weights), points))[1]
        values = self._join(self.share._take(held))
        return Dataset(values, binarize=self.data.binarize, missing=self.data.missing)

    def _join(self, part: Array) -> Array:
        return np.concatenate(self.cluster.gather(part))


def _count_anchors(bytes_per_row: int, most: int = MOST_ANCHORS) -> int:
    """Take fewer of very wide rows, which may have been sparse."""
    return min(max(ANCHOR_BYTES // bytes_per_row, LEAST_ANCHORS), most)


def _fill_gaps(values: Floats, sites: Sites, generator: np.random.Generator) -> None:
    """Fill each gap with another value from its column."""
    for column in values.T:
        gaps = np.isnan(column)
        if not gaps.all():
            column[gaps] = generator.choice(column[~gaps], gaps.sum())
        else:
            column[:] = 1 if sites.n_states else generator.standard_normal(len(column))


def _merge(parts: list[Summary]) -> Summary:
    if len(parts) == 1:
        return parts[0]
    return Summary(
        total=np.sum([part.total for part in parts], axis=0),
        total_squares=np.sum([part.total_squares for part in parts], axis=0),
        mass=np.sum([part.mass for part in parts], axis=0),
        is_binary=all(part.is_binary for part in parts),
        is_integer=all(part.is_integer for part in parts),
        has_missing=any(part.has_missing for part in parts),
        minimum=min(part.minimum for part in parts),
        maximum=max(part.maximum for part in parts),
    )
