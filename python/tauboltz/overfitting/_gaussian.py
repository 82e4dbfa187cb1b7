"""The Gaussian energy-based model, and the distance between two sets of couplings."""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

import tauboltz as tb
from tauboltz._checks import generator, integer
from tauboltz.overfitting._inputs import Array, Data, finite, rows, vector

Pairwise: TypeAlias = "GaussianModel | tb.BoltzmannMachine | ArrayLike"


class GaussianModel:
    """The model of mean zero with energy E(x) = x·Jx / 2.

    Args:
        couplings: J, the inverse of the covariance: symmetric and positive definite.

    Attributes:
        couplings: J in float64. It may be assigned or edited in place.
    """

    def __init__(self, couplings: ArrayLike) -> None:
        self.couplings = coupling_matrix("couplings", couplings)
        self._cholesky()

    @classmethod
    def from_spectrum(cls, eigenvalues: ArrayLike, *, seed: int | None = None) -> GaussianModel:
        """A model whose covariance has these positive eigenvalues, along random directions."""
        variances = vector("eigenvalues", eigenvalues, allow_zero=False)
        noise = generator(seed).standard_normal((len(variances),) * 2)
        modes = np.linalg.qr(noise).Q
        return cls((modes / variances) @ modes.T)

    @property
    def n_visible(self) -> int:
        """The number of variables."""
        return len(self.couplings)

    @property
    def covariance(self) -> Array:
        """The covariance of the model's samples, the inverse of `couplings`."""
        return np.asarray(scipy.linalg.cho_solve((self._cholesky(), True), np.eye(self.n_visible)))

    def free_energy(self, X: Data) -> Array:
        """The energy of each row of `X`."""
        samples = rows("X", X, self.n_visible)
        energies: Array = (samples @ self.couplings * samples).sum(axis=1) / 2
        return energies

    def log_likelihood(self, data: Data) -> float:
        """The exact log-likelihood of `data`, as a mean per row in nats."""
        log_partition = self.n_visible * math.log(2 * math.pi) / 2
        log_partition -= np.log(self._cholesky().diagonal()).sum()
        return float(-self.free_energy(rows("data", data, self.n_visible)).mean() - log_partition)

    def sample(self, n_samples: int = 1, *, seed: int | None = None) -> Array:
        """Draw exact, independent rows."""
        shape = integer("n_samples", n_samples), self.n_visible
        noise = generator(seed).standard_normal(shape)
        return np.asarray(scipy.linalg.solve_triangular(self._cholesky().T, noise.T).T)

    def __repr__(self) -> str:
        return f"<GaussianModel of {self.n_visible} variables>"

    def _cholesky(self) -> Array:
        couplings = coupling_matrix("couplings", self.couplings)
        try:
            return np.asarray(np.linalg.cholesky(couplings))
        except np.linalg.LinAlgError:
            raise ValueError(
                f"the couplings have the eigenvalue {np.linalg.eigvalsh(couplings)[0]:.3g}, but a "
                "Gaussian model can be normalised only if they are positive definite"
            ) from None


def coupling_matrix(name: str, model: Pairwise, n_visible: int | None = None) -> Array:
    """A symmetric copy of a model's couplings, or of a matrix that is symmetric up to rounding."""
    matrix = finite(name, getattr(model, "couplings", model))
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
        raise ValueError(f"{name} must be a square matrix, not of shape {matrix.shape}")
    if n_visible is not None and len(matrix) != n_visible:
        raise ValueError(f"{name} has {len(matrix)} variables, but {n_visible} are expected")
    gap = np.abs(matrix - matrix.T)
    if gap.max() > 1e-5 * np.abs(matrix).max():
        i, j = np.unravel_index(gap.argmax(), gap.shape)
        raise ValueError(
            f"{name} must be symmetric, but [{i}, {j}] is {matrix[i, j]:g} "
            f"and [{j}, {i}] is {matrix[j, i]:g}"
        )
    return (matrix + matrix.T) / 2


def coupling_error(model: Pairwise, truth: Pairwise) -> float:
    """The squared error of the couplings per variable, sum((J - J_true)²) / N.

    Args:
        model: A `GaussianModel`, a `BoltzmannMachine` or a symmetric matrix.
        truth: The same, for the model that the data came from.
    """
    couplings = coupling_matrix("model", model)
    difference = couplings - coupling_matrix("truth", truth, len(couplings))
    return float((difference**2).sum() / len(couplings))
