"""Synthetic data sets that match real data, class by class, up to means or covariances."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import tauboltz as tb
from tauboltz import _checks
from tauboltz._types import Doubles
from tauboltz.simplicity._rows import WeightedRows, read_rows


def _isotropic(rows: WeightedRows, n_samples: int, random: np.random.Generator) -> Doubles:
    variance = (rows.shares @ rows.centered() ** 2).mean()
    noise = random.standard_normal((n_samples, rows.values.shape[1]))
    return np.asarray(rows.mean() + np.sqrt(variance) * noise)


def _gaussian(rows: WeightedRows, n_samples: int, random: np.random.Generator) -> Doubles:
    # R'R is the covariance. Unlike a Cholesky factor, R exists even when that is singular.
    root = np.linalg.qr(rows.centered() * np.sqrt(rows.shares)[:, None], mode="r")
    return np.asarray(rows.mean() + random.standard_normal((n_samples, len(root))) @ root)


def _independent(rows: WeightedRows, n_samples: int, random: np.random.Generator) -> Doubles:
    return (random.random((n_samples, rows.values.shape[1])) < rows.mean()).astype(np.float64)


def _pairwise(rows: WeightedRows, n_samples: int, random: np.random.Generator) -> Doubles:
    samples = _independent(rows, n_samples, random)
    # A constant column would need an infinite bias, and the independent clone has it right.
    varying = np.ptp(rows.values, axis=0) > 0
    if varying.sum() > 1:
        spins = tb.Dataset(2 * rows.values[:, varying] - 1, weights=rows.shares * len(rows.shares))
        training_seed, sampling_seed = random.integers(2**31, size=2).tolist()
        model = tb.BoltzmannMachine(int(varying.sum()), visible="spin")
        tb.train(model, spins, seed=training_seed, progress=False)
        samples[:, varying] = model.sample(n_samples, seed=sampling_seed) > 0
    return samples


KINDS: dict[str, Callable[[WeightedRows, int, np.random.Generator], Doubles]] = {
    "isotropic": _isotropic,
    "gaussian": _gaussian,
    "independent": _independent,
    "pairwise": _pairwise,
}
BINARY_KINDS = ("independent", "pairwise")


def _low_value(values: Doubles, kind: str) -> float:
    """Return 0 for 0/1 data and -1 for ±1 data."""
    low = -1.0 if (values == -1).any() else 0.0
    wrong = (values != low) & (values != 1)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise ValueError(
            f"X[{row}, {column}] is {values[row, column]:g}, but the {kind} clone needs data that "
            "are all 0/1 or all ±1; threshold them, or pass kind='gaussian'"
        )
    return low


def _apportion(shares: Doubles, n_samples: int, random: np.random.Generator) -> NDArray[np.intp]:
    """Systematic resampling: each class gets its share of the samples, to within one."""
    positions = (np.arange(n_samples) + random.uniform(0.01, 0.99)) / n_samples
    return np.searchsorted(np.cumsum(shares), positions)


def clone_rows(
    rows: WeightedRows, kind: str, n_samples: int | None, clip: bool, random: np.random.Generator
) -> tuple[Doubles, NDArray[Any] | None]:
    """`clone`, for rows that are already checked."""
    draw = KINDS[_checks.choice("kind", kind, KINDS)]
    low = _low_value(rows.values, kind) if kind in BINARY_KINDS else 0.0
    if low < 0:
        rows = rows._replace(values=(rows.values + 1) / 2)
    labels = np.zeros(len(rows.values)) if rows.labels is None else rows.labels
    classes, codes = np.unique(labels, return_inverse=True)
    if n_samples is None and np.ptp(rows.shares) == 0:
        new_codes = codes
    else:
        shares = np.asarray(np.bincount(codes, rows.shares), np.float64)
        new_codes = random.permutation(_apportion(shares, n_samples or len(codes), random))

    samples = np.empty((len(new_codes), rows.values.shape[1]))
    for code in np.unique(new_codes):
        places = new_codes == code
        samples[places] = draw(rows.select(codes == code), int(places.sum()), random)
    if clip:
        np.clip(samples, rows.values.min(), rows.values.max(), out=samples)
    if low < 0:
        samples = 2 * samples - 1
    return samples, None if rows.labels is None else classes[new_codes]


def clone(
    X: Any,
    y: ArrayLike | None = None,
    kind: str = "gaussian",
    seed: int | None = None,
    *,
    n_samples: int | None = None,
    clip: bool = False,
) -> tuple[Doubles, NDArray[Any] | None]:
    """Draw data that share each class's low-order statistics with `X`, and nothing else.

    Args:
        X: Rows: an array, DataFrame, sparse matrix, or Dataset with its weights and labels.
        y: One class label per row. Without labels the rows are one class.
        kind: What is kept. "isotropic": the mean and the total variance. "gaussian": the mean
            and the covariance. For 0/1 or ±1 data, "independent": the mean; "pairwise": the mean
            and the covariance, as closely as a Boltzmann machine trained on the class fits them.
        seed: Makes the draw repeatable.
        n_samples: Rows to draw, with the classes in proportion. By default as many as `X` has,
            and unweighted rows keep their labels in place.
        clip: Cut the clone to the range of `X`, as for pixels. This shifts its moments.

    Returns:
        The clone's rows and their labels, which are None for unlabelled data.
    """
    if n_samples is not None:
        n_samples = _checks.integer("n_samples", n_samples)
    return clone_rows(read_rows(X, y), kind, n_samples, clip, _checks.generator(seed))
