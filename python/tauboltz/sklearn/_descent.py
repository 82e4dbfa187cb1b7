"""The classification RBM's energies, the gradient of a loss of them, and its optimizer."""

from typing import Any, NamedTuple

import numpy as np

from tauboltz import inference
from tauboltz._types import Array
from tauboltz.sklearn._scores import softplus

ADAM_DECAYS = (0.9, 0.999)
ADAM_EPSILON = 1e-8


class Parameters(NamedTuple):
    """A binary RBM whose visible units are the features, then an indicator for each class."""

    weights: Array
    visible_bias: Array
    hidden_bias: Array
    offset: Array  # Added to every energy. Only the losses that are not of differences use it.


def class_energies(parameters: Parameters, X: Any) -> tuple[Array, Array]:
    """Return the rows x classes free energies, and the hidden means behind each."""
    weights, visible_bias, hidden_bias, offset = parameters
    n_features = X.shape[1]
    fields = (X @ weights[:n_features] + hidden_bias)[:, None] + weights[n_features:]
    gains = softplus(fields)
    linear = (X @ visible_bias[:n_features])[:, None] + visible_bias[n_features:]
    return offset - linear - gains.sum(axis=2), np.exp(fields - gains)


def discriminative_term(
    parameters: Parameters, X: Any, codes: Array, weights: Array, loss: str, margin: float
) -> tuple[float, Parameters]:
    """Return the weighted sum of the rows' losses, and its gradient."""
    energies, hidden = class_energies(parameters, X)
    values, slopes = inference.loss(loss, energies, codes, margin=margin)
    pulls = -slopes * weights[:, None]
    hidden *= pulls[..., None]
    by_class = hidden.sum(axis=0)
    # A loss of differences has slopes that sum to zero, and Adam would magnify their rounding.
    by_row = -slopes.sum(axis=1).round(12) * weights
    gradient = Parameters(
        np.vstack([X.T @ hidden.sum(axis=1), by_class]),
        np.concatenate([X.T @ by_row, pulls.sum(axis=0)]),
        by_class.sum(axis=0),
        np.array([-by_row.sum()]),
    )
    return float(weights @ values), gradient


class Adam:
    """Adam (Kingma and Ba 2015), moving parameters in place."""

    def __init__(self, parameters: Parameters) -> None:
        self.moments = [np.zeros((2, *array.shape)) for array in parameters]
        self.n_updates = 0

    def step(self, parameters: Parameters, gradient: Parameters, rate: float) -> None:
        self.n_updates += 1
        first, second = (1 - decay**self.n_updates for decay in ADAM_DECAYS)
        for array, slope, (mean, square) in zip(parameters, gradient, self.moments, strict=True):
            mean += (1 - ADAM_DECAYS[0]) * (slope - mean)
            square += (1 - ADAM_DECAYS[1]) * (slope**2 - square)
            array -= rate / first * mean / (np.sqrt(square / second) + ADAM_EPSILON)
