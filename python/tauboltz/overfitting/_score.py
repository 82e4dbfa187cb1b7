"""The score-matching loss (Hyvärinen 2005), and the spectrum of the score's tangent kernel.

The score is psi(x) = -dE/dx. An `EBM` supplies first derivatives only, so the second and third
derivatives that are needed here are central differences of those.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, eigsh

import tauboltz as tb
from tauboltz._checks import generator, integer, like_training, positive
from tauboltz.overfitting._gaussian import GaussianModel, coupling_matrix
from tauboltz.overfitting._inputs import Array, Data, finite, rows, second_moments

STEP = 1e-3
_MAX_DENSE_PARAMETERS = 5000


def score_loss(
    model: GaussianModel | tb.EBM,
    data: Data,
    *,
    n_projections: int | None = None,
    step: float = STEP,
    seed: int | None = None,
) -> tuple[float, Array]:
    """The score-matching loss, the mean of |dE/dx|²/2 - Laplacian of E, and its gradient.

    It is exact for a `GaussianModel`. For an `EBM` it has an error of order `step`².

    Args:
        model: A `GaussianModel`, or an `EBM` with a smooth energy and no latent variables.
        data: Rows to average over.
        n_projections: For an `EBM` of many variables: estimate the Laplacian along this many
            random directions per row, in place of every axis. That adds noise, but no bias.
        step: For an `EBM`: the spacing of the differences, as a share of each column's standard
            deviation. Raise it to about 0.03 if the model's functions compute in float32.
        seed: For the random directions.

    Returns:
        The loss, and its gradient in the model's `couplings` or `parameters`.
    """
    samples = checked_rows(model, data)
    if isinstance(model, GaussianModel):
        return gaussian_score_loss(coupling_matrix("model", model), second_moments(samples))
    differences = Differences(model, samples, step, n_projections, generator(seed))
    value, gradient = differences.loss(finite("parameters", model.parameters), samples)
    return float(finite("the loss", value)), finite("the gradient", gradient)


def tangent_spectrum(
    model: GaussianModel | tb.EBM, data: Data, *, n_modes: int | None = None, step: float = STEP
) -> Array:
    """The eigenvalues of the score's tangent kernel on `data`, the largest first.

    The kernel is K(x, x') = dpsi(x)/dθ dpsi(x')/dθᵀ / M over M rows. While it stays constant,
    score matching learns the mode of eigenvalue c in the time 1/c, and diverges at learning rates
    above 2/c. For a `GaussianModel` the eigenvalues are (c_a + c_b) / 2 over pairs a ≤ b of the
    covariance's.

    Args:
        model: As in `score_loss`.
        data: The training rows.
        n_modes: Find only this many, by Lanczos iteration. By default, one per parameter.
        step: As in `score_loss`.
    """
    samples = checked_rows(model, data)
    if isinstance(model, GaussianModel):
        c = np.linalg.eigvalsh(second_moments(samples))
        return _largest(np.add.outer(c, c)[np.triu_indices(len(c))] / 2, n_modes)
    parameters, differences = (
        finite("parameters", model.parameters),
        Differences(model, samples, step),
    )
    size = len(parameters)

    # With G = dpsi/dθ, the kernel G Gᵀ has the nonzero eigenvalues of Gᵀ G; G is never stored.
    def product(direction: Array) -> Array:
        moved = differences.score_change(parameters, samples, direction.ravel())
        return finite("the kernel", differences.pull_back(parameters, samples, moved))

    if n_modes is not None and integer("n_modes", n_modes, 1, size) < size:
        operator = LinearOperator((size, size), matvec=product, dtype=np.float64)
        start = np.random.default_rng(0).standard_normal(size)
        found = eigsh(operator, n_modes, v0=start, tol=1e-6, return_eigenvectors=False)
        return _largest(found, n_modes)
    if size > _MAX_DENSE_PARAMETERS:
        raise ValueError(
            f"the model has {size:,} parameters, too many for the whole spectrum; "
            "pass n_modes= for its largest eigenvalues"
        )
    matrix = np.array([product(direction) for direction in np.eye(size)])
    return _largest(np.linalg.eigvalsh((matrix + matrix.T) / 2), n_modes)


def _largest(eigenvalues: NDArray[np.floating[Any]], n_modes: int | None) -> Array:
    count = None if n_modes is None else integer("n_modes", n_modes, 1, len(eigenvalues))
    return np.maximum(np.sort(eigenvalues)[::-1][:count], 0).astype(np.float64)


def checked_rows(model: object, data: Data) -> Array:
    """The rows of `data`, if the model has a score that can be matched to them."""
    if not isinstance(model, GaussianModel):
        if not isinstance(model, tb.EBM):
            raise TypeError(
                f"score matching needs a GaussianModel or an EBM, not {type(model).__name__}"
            )
        if model.n_latent:
            raise ValueError(
                f"the model has {model.n_latent} latent variables, so its energy does not give "
                "the score of the visible ones; train it with tauboltz.train"
            )
        like_training("data", data, model.metadata)
    return rows("data", data, model.n_visible)


def gaussian_score_loss(couplings: Array, covariance: Array) -> tuple[float, Array]:
    """tr(JCJ)/2 - tr(J), and its gradient among symmetric matrices."""
    product = couplings @ covariance
    value = float((product * couplings).sum() / 2 - couplings.trace())
    return value, (product + product.T) / 2 - np.eye(len(couplings))


class Differences:
    """An EBM's higher derivatives, with steps scaled to the columns of its training rows."""

    def __init__(
        self,
        model: tb.EBM,
        samples: Array,
        step: float,
        n_projections: int | None = None,
        random: np.random.Generator | None = None,
    ) -> None:
        if model.state_gradient is None:
            raise ValueError("the model's state_gradient is None, but score matching needs it")
        self.model, self.state_gradient = model, model.state_gradient
        self.step = positive("step", step)
        self.n_projections = n_projections
        if n_projections is not None:
            integer("n_projections", n_projections)
        self.random = np.random.default_rng(random)
        self.spacings = self.step * np.where(np.ptp(samples, axis=0) > 0, samples.std(axis=0), 1)

    def loss(self, parameters: Array, samples: Array) -> tuple[float, Array]:
        """The score-matching loss and its gradient."""
        slopes = self._slopes(parameters, samples)
        value = (slopes**2).sum() / (2 * len(samples))
        gradient = self.pull_back(parameters, samples, slopes)
        for directions in self._directions(samples.shape):
            spacing = self._spacing(directions)
            ahead, behind = samples + spacing * directions, samples - spacing * directions
            bend = self._slopes(parameters, ahead) - self._slopes(parameters, behind)
            value -= (bend * directions / (2 * spacing)).sum() / len(samples)
            points = [ahead, samples, behind]
            gradient -= self._mean_gradient(parameters, points, np.outer([1, -2, 1], spacing**-2))
        return float(value), gradient

    def pull_back(self, parameters: Array, samples: Array, directions: Array) -> Array:
        """The parameter gradient of the mean of direction·dE/dx, with the directions held fixed."""
        spacing = self._spacing(directions)
        points = [samples + spacing * directions, samples - spacing * directions]
        return self._mean_gradient(parameters, points, np.outer([0.5, -0.5], 1 / spacing))

    def score_change(self, parameters: Array, samples: Array, direction: Array) -> Array:
        """The derivative of dE/dx at each row, along a unit direction in the parameters."""
        ahead, behind = (parameters + sign * self.step * direction for sign in (1, -1))
        return (self._slopes(ahead, samples) - self._slopes(behind, samples)) / (2 * self.step)

    def _directions(self, shape: tuple[int, ...]) -> Iterator[Array]:
        """Directions whose second derivatives add up to the Laplacian, or do so on average."""
        if self.n_projections is None:
            for axis in range(shape[1]):
                yield np.broadcast_to(np.eye(1, shape[1], axis), shape)
        else:
            for _ in range(self.n_projections):
                yield self.random.choice([-1.0, 1.0], shape) / np.sqrt(self.n_projections)

    def _spacing(self, directions: Array) -> Array:
        """For each row, the multiple of its direction that moves it by one step."""
        lengths = np.linalg.norm(directions / self.spacings, axis=1, keepdims=True)
        return 1 / np.where(lengths > 0, lengths, 1)

    def _slopes(self, parameters: Array, samples: Array) -> Array:
        return _shaped("state_gradient", self.state_gradient(parameters, samples), samples)

    def _mean_gradient(self, parameters: Array, points: list[Array], weights: Array) -> Array:
        shares = weights.ravel() / len(points[0])
        result = self.model.parameter_gradient(parameters, np.concatenate(points), shares)
        return _shaped("parameter_gradient", result, parameters)


def _shaped(name: str, result: object, like: Array) -> Array:
    array = np.array(result, np.float64)
    if array.shape != like.shape:
        raise ValueError(f"{name} returned shape {array.shape}, but must return {like.shape}")
    return array
