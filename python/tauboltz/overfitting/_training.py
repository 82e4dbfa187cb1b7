"""Gradient descent for models that need no sampling: the Gaussian model, and score matching."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

import tauboltz as tb
from tauboltz._checks import choice, generator, integer, positive, real
from tauboltz.overfitting._dynamics import LOSSES
from tauboltz.overfitting._gaussian import GaussianModel, coupling_matrix
from tauboltz.overfitting._inputs import Array, Data, finite, rows, second_moments
from tauboltz.overfitting._score import STEP, Differences, checked_rows, gaussian_score_loss

Callbacks = Iterable[Callable[[Any], object]]


class Status(NamedTuple):
    """What a callback is given after each update."""

    model: GaussianModel | tb.EBM
    update: int
    loss: float


def train_gaussian(
    model: GaussianModel,
    data: Data,
    *,
    learning_rate: float,
    n_updates: int,
    loss: str = "likelihood",
    l1: float = 0.0,
    l2: float = 0.0,
    callbacks: Callbacks = (),
) -> Array:
    """Train in place by full-batch gradient descent, from any starting couplings.

    For the likelihood, an update is J += learning_rate * (inverse of J - C - l1 * I - l2 * J).
    From a multiple of I, `fit_gaussian` gives the limit of small rates in closed form.

    Args:
        model: The model to train.
        data: Training rows of mean zero, with covariance C.
        learning_rate: Keep it below 2/c² for the largest eigenvalue c of C, or 2/c for "score".
        n_updates: The number of updates. The training time is this times the rate.
        loss: "likelihood" for tr(JC) - log det J, or "score" for `score_loss`.
        l1: A penalty on the sum of J's eigenvalues.
        l2: A penalty on half the sum of their squares.
        callbacks: Each is called after every update with a status that has `model`, `update`
            and `loss`, to read only. Returning True stops training.

    Returns:
        The loss after each update, penalties included.

    Raises:
        DivergenceError: If training diverges. The model keeps its last valid couplings.
    """
    if not isinstance(model, GaussianModel):
        raise TypeError(f"model must be a GaussianModel, not {type(model).__name__}")
    choice("loss", loss, LOSSES)
    l1, l2 = real("l1", l1, 0), real("l2", l2, 0)
    covariance = second_moments(rows("data", data, model.n_visible))
    identity = np.eye(model.n_visible)
    model.couplings = GaussianModel(coupling_matrix("model", model)).couplings

    def objective(couplings: Array) -> tuple[float, Array]:
        factor = np.linalg.cholesky(couplings)  # Under either loss, J must stay positive definite.
        if loss == "score":
            value, gradient = gaussian_score_loss(couplings, covariance)
        else:
            inverse = scipy.linalg.cho_solve((factor, True), identity, check_finite=False)
            value = (couplings * covariance).sum() - 2 * np.log(factor.diagonal()).sum()
            gradient = covariance - (inverse + inverse.T) / 2
        penalty = l1 * couplings.trace() + l2 * (couplings**2).sum() / 2
        return value + penalty, gradient + l1 * identity + l2 * couplings

    return _descend(model, "couplings", objective, learning_rate, n_updates, callbacks)


def train_score_matching(
    model: GaussianModel | tb.EBM,
    data: Data,
    *,
    learning_rate: float,
    n_updates: int,
    batch_size: int | None = None,
    n_projections: int | None = None,
    step: float = STEP,
    callbacks: Callbacks = (),
    seed: int | None = None,
) -> Array:
    """Train in place by gradient descent on `score_loss`, which needs no samples from the model.

    Args:
        model: A `GaussianModel`, or an `EBM` with a smooth energy and no latent variables.
        data: Training rows.
        learning_rate: Keep it below 2 / the largest eigenvalue of `tangent_spectrum`.
        n_updates: The number of updates.
        batch_size: Rows drawn at random for each update. By default, all rows.
        n_projections: As in `score_loss`.
        step: As in `score_loss`.
        callbacks: As in `train_gaussian`.
        seed: For the batches and the projections.

    Returns:
        The loss after each update, on the next batch.

    Raises:
        DivergenceError: If training diverges. The model keeps its last valid parameters.
    """
    samples, random = checked_rows(model, data), generator(seed)
    size = len(samples) if batch_size is None else integer("batch_size", batch_size)

    def batch() -> Array:
        return samples if size >= len(samples) else random.choice(samples, size, replace=False)

    if isinstance(model, GaussianModel):

        def objective(parameters: Array) -> tuple[float, Array]:
            np.linalg.cholesky(parameters)
            return gaussian_score_loss(parameters, second_moments(batch()))

    else:
        differences = Differences(model, samples, step, n_projections, random)

        def objective(parameters: Array) -> tuple[float, Array]:
            return differences.loss(parameters, batch())

    name = "couplings" if isinstance(model, GaussianModel) else "parameters"
    return _descend(model, name, objective, learning_rate, n_updates, callbacks)


def _descend(
    model: GaussianModel | tb.EBM,
    attribute: str,
    objective: Callable[[Array], tuple[float, Array]],
    learning_rate: float,
    n_updates: int,
    callbacks: Callbacks,
) -> Array:
    """Move the model's `attribute` downhill, storing only values whose loss is finite."""
    rate, n_updates = positive("learning_rate", learning_rate), integer("n_updates", n_updates)
    callbacks = list(callbacks)
    parameters = finite(attribute, getattr(model, attribute))
    gradient = finite("the first gradient", objective(parameters)[1])
    losses = []
    for update in range(1, n_updates + 1):
        with np.errstate(all="ignore"):
            parameters = parameters - rate * gradient
            try:
                value, gradient = objective(parameters)
            except np.linalg.LinAlgError:
                value = np.nan
        fits = np.abs(parameters).max() < np.finfo(getattr(model, attribute).dtype).max
        if not (fits and np.isfinite(value) and np.isfinite(gradient).all()):
            raise tb.DivergenceError(
                f"training diverged at update {update}, and the model keeps its last valid "
                f"{attribute}; use a learning_rate below {rate:g}"
            )
        setattr(model, attribute, parameters.copy())
        losses.append(value)
        status = Status(model, update, float(value))
        stops = [callback(status) for callback in callbacks]
        if any(stop is True or stop is np.True_ for stop in stops):
            break
    return np.array(losses)
