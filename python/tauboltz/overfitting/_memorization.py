"""Whether a model's samples lie closer to its training rows than to rows that it never saw."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.distance import cdist

from tauboltz import Model
from tauboltz._axes import axes
from tauboltz._checks import choice, column_order, integer, like_training
from tauboltz.overfitting._inputs import Array, Data, rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLOCK_ENTRIES = 2**22


@dataclass(frozen=True, eq=False, repr=False)
class Memorization:
    """What `memorization` found. Print it for a summary.

    Attributes:
        train_distances: From each sample to its nearest training row.
        test_distances: From each sample to its nearest held-out row. The two are comparable
            when the sets are of one size; a larger set always lies nearer.
        train_share: The share of samples whose nearest row of all is a training row.
        expected_share: That share by chance, which is the training rows' share of all rows.
        z_score: The excess over chance, in standard deviations over random splits of the rows.
            Above about 3, the model favours its training rows.
    """

    train_distances: Array
    test_distances: Array
    train_share: float
    expected_share: float
    z_score: float

    def __repr__(self) -> str:
        return (
            f"{self.train_share:.1%} of {len(self.train_distances):,} samples are nearest to a "
            f"training row, against {self.expected_share:.1%} by chance (z = {self.z_score:.1f}); "
            f"{np.mean(self.train_distances == 0):.1%} equal a training row and "
            f"{np.mean(self.test_distances == 0):.1%} a held-out row"
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the distribution of both distances on `ax` or a new figure, and return the axes."""
        ax = axes(ax)
        ax.ecdf(self.train_distances, label="training rows")
        ax.ecdf(self.test_distances, label="held-out rows")
        ax.set(xlabel="distance to the nearest row", ylabel="share of samples within it")
        ax.legend()
        return ax


def memorization(
    model: Any,
    data: Data,
    test: Data,
    *,
    n_samples: int = 1000,
    metric: str | None = None,
    seed: int | None = None,
) -> Memorization:
    """Compare the distances from a model's samples to training rows and to held-out rows.

    Args:
        model: Anything with `sample(n, seed=)`, or rows already drawn from a model.
        data: The training rows.
        test: Held-out rows from the same source, split from `data` at random.
        n_samples: How many rows to draw from a model.
        metric: "euclidean", or "hamming" for the number of columns that differ. The default is
            "hamming" for a Potts model or data with an alphabet, and "euclidean" otherwise.
        seed: For the model's samples.
    """
    if metric is None:
        is_potts = isinstance(getattr(data, "alphabet", None), str)
        is_potts |= str(getattr(model, "visible", None)) == "potts"
        metric = "hamming" if is_potts else "euclidean"
    choice("metric", metric, ("euclidean", "hamming"))
    if isinstance(model, Model):
        like_training("data", data, model.metadata)
    column_order("test", getattr(test, "columns", None), getattr(data, "columns", None))
    pool = rows("data", data)
    n_train, n_visible = pool.shape
    pool = np.concatenate([pool, rows("test", test, n_visible)])
    # A DataFrame has a `sample` method too.
    if hasattr(model, "sample") and not hasattr(model, "__array__"):
        model = model.sample(integer("n_samples", n_samples), seed=seed)
    samples = rows("samples", model, n_visible)

    distances, credit = _nearest(samples, pool, n_train, metric)
    share, chance = float(credit[:n_train].sum()), n_train / len(pool)
    # The variance of a sum drawn without replacement; it allows for samples that share a row.
    spread = math.sqrt(chance * (1 - chance) * len(pool) * credit.var(ddof=1))
    z_score = (share - chance) / spread if spread > 1e-12 else 0.0
    return Memorization(distances[0], distances[1], share, chance, z_score)


def _nearest(samples: Array, pool: Array, n_train: int, metric: str) -> tuple[Array, Array]:
    """The least distances to both parts of the pool, and each row's share of the samples."""
    # Moving the origin to a row keeps whole numbers whole and large offsets out of the squares.
    samples = samples - pool[0]
    pool -= pool[0].copy()
    norms = np.einsum("ij,ij->i", pool, pool)
    distances, credit = np.empty((2, len(samples))), np.zeros(len(pool))
    step = max(1, _BLOCK_ENTRIES // len(pool))
    for start in range(0, len(samples), step):
        block = samples[start : start + step]
        # For ranking rows, a sample's own norm can be left out of the squared distance.
        ranks = cdist(block, pool, "hamming") if metric == "hamming" else norms - 2 * block @ pool.T
        least = ranks.min(axis=1, keepdims=True)
        tied = ranks <= least + 1e-12 * np.abs(least)
        credit += (1 / tied.sum(axis=1)) @ tied / len(samples)
        for side, part in enumerate((slice(n_train), slice(n_train, None))):
            gaps = block - pool[part][ranks[:, part].argmin(axis=1)]
            norm = 0 if metric == "hamming" else 2
            distances[side, start : start + step] = np.linalg.norm(gaps, norm, axis=1)
    return distances, credit
