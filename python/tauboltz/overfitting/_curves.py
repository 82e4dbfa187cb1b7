"""Learning curves of the Gaussian model: measured, predicted, and estimated from the data alone."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from tauboltz._axes import axes
from tauboltz._checks import choice, integer, positive
from tauboltz.overfitting._dynamics import LOSSES, gaussian_dynamics, penalized_couplings
from tauboltz.overfitting._gaussian import GaussianModel, coupling_matrix
from tauboltz.overfitting._inputs import Array, Data, rows, sample_spectrum, second_moments, vector
from tauboltz.overfitting._random_matrix import Modes, estimated_modes, predicted_modes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CRITERIA = ("couplings", "likelihood")
_POINTS_PER_DECADE = 100
_LABELS = {
    "coupling_error": "squared coupling error per variable",
    "train_log_likelihood": "log-likelihood per row",
    "test_log_likelihood": "log-likelihood per row",
    "train_energy": "energy per variable",
    "test_energy": "energy per variable",
}


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurves:
    """A Gaussian model's errors over training. A curve that cannot be known is None.

    Attributes:
        times: Training times, each the learning rate times the number of updates.
        coupling_error: sum((J - J_true)²) / N at each time. From `estimate_curves` it is the
            excess over its least value, which itself cannot be known.
        train_log_likelihood: The mean per training row, in nats.
        test_log_likelihood: The mean per new row, in nats.
        train_energy: The mean of x·Jx / N over training rows; 1 for a model's own samples.
        test_energy: The same over new rows.
    """

    times: Array
    coupling_error: Array | None
    train_log_likelihood: Array
    test_log_likelihood: Array | None
    train_energy: Array
    test_energy: Array | None

    def __repr__(self) -> str:
        span = f"{self.times.min():.3g} to {self.times.max():.3g}"
        return f"<LearningCurves at times {span}: {self._known()}>"

    def _known(self) -> str:
        return ", ".join(name for name in _LABELS if getattr(self, name) is not None)

    def best_time(self, criterion: str = "couplings") -> float:
        """The time of least coupling error ("couplings") or best test likelihood ("likelihood")."""
        if choice("criterion", criterion, _CRITERIA) == "couplings":
            if self.coupling_error is None:
                raise ValueError(
                    "these curves have no coupling error, which needs the true model or more "
                    'rows than columns; use criterion="likelihood"'
                )
            return float(self.times[self.coupling_error.argmin()])
        if self.test_log_likelihood is None:
            raise ValueError("these curves have no test likelihood; pass test= or truth=")
        return float(self.times[self.test_log_likelihood.argmax()])

    def plot(self, curve: str = "coupling_error", ax: Axes | None = None, **style: Any) -> Axes:
        """Draw one curve against time, and return the axes.

        Args:
            curve: The name of an attribute. A dot marks the best point of the coupling error
                and of the test likelihood.
            ax: Where to draw. By default, a new figure.
            **style: Options of matplotlib's `plot`, such as `label`.
        """
        values = getattr(self, choice("curve", curve, _LABELS))
        if values is None:
            raise ValueError(f"these curves have no {curve}; they have {self._known()}")
        ax = axes(ax)
        (line,) = ax.plot(self.times, values, **style)
        if curve in ("coupling_error", "test_log_likelihood"):
            best = values.argmin() if curve == "coupling_error" else values.argmax()
            ax.plot(self.times[best], values[best], "o", color=line.get_color(), markersize=4)
        ax.set(xscale="log", xlabel="training time", ylabel=_LABELS[curve])
        return ax


def learning_curves(
    data: Data,
    times: ArrayLike | None = None,
    *,
    truth: GaussianModel | ArrayLike | None = None,
    test: Data | None = None,
    initial: float | None = None,
    loss: str = "likelihood",
) -> LearningCurves:
    """The curves of a Gaussian model trained on `data` by gradient flow, in closed form.

    Args:
        data: Training rows of mean zero.
        times: When to evaluate. By default, a geometric grid that spans all of training.
        truth: The model that the data came from, or its couplings. It gives the coupling error,
            and the test curves too unless there is `test`.
        test: Held-out rows, for the test curves.
        initial: Training starts from J = initial * I. By default, 1 / the mean variance.
        loss: "likelihood", or "score" for score matching.
    """
    spectrum = sample_spectrum(data)
    n_visible = len(spectrum.eigenvalues)
    variances, couplings, floor = None, None, 0.0
    if truth is not None:
        model = GaussianModel(coupling_matrix("truth", truth, n_visible))
        variances = spectrum.along_modes(model.covariance)
        couplings = spectrum.along_modes(model.couplings)
        floor = float(((model.couplings - spectrum.matrix(couplings)) ** 2).sum() / n_visible)
    if test is not None:
        variances = spectrum.along_modes(second_moments(rows("test", test, n_visible)))
    modes = Modes(spectrum.eigenvalues, np.ones(n_visible), variances, couplings, floor)
    return curves_of(modes, times, initial, loss)


def predict_curves(
    eigenvalues: ArrayLike,
    n_samples: int,
    times: ArrayLike | None = None,
    *,
    initial: float | None = None,
    loss: str = "likelihood",
) -> LearningCurves:
    """Predict the curves without data, by random-matrix theory in the limit of many variables.

    Args:
        eigenvalues: The positive eigenvalues of the true covariance, one per variable.
        n_samples: The number of training rows. It may be below the number of variables.
        times: As in `learning_curves`.
        initial: As in `learning_curves`.
        loss: As in `learning_curves`.
    """
    variances = vector("eigenvalues", eigenvalues, allow_zero=False)
    modes = predicted_modes(variances, integer("n_samples", n_samples))
    return curves_of(modes, times, 1 / variances.mean() if initial is None else initial, loss)


def estimate_curves(
    data: Data,
    times: ArrayLike | None = None,
    *,
    initial: float | None = None,
    loss: str = "likelihood",
) -> LearningCurves:
    """Estimate the curves from the training rows alone. The arguments are `learning_curves`'s.

    The result's `best_time()` is the suggested stopping time. Its coupling error is the excess
    over the least, and is None unless there are more rows than columns.
    """
    curves = curves_of(estimated_modes(sample_spectrum(data)), times, initial, loss)
    error = curves.coupling_error
    return curves if error is None else replace(curves, coupling_error=error - error.min())


def estimate_test_energy(model: GaussianModel, data: Data) -> float:
    """Estimate the mean of x·Jx / N over new rows from its value E over the training rows.

    This is E / (1 - qE) with q = N/M, the counterpart of generalised cross-validation. For many
    variables it is exact with an L1 penalty or none, and approximate for other fits.

    Args:
        model: A model fitted to `data`.
        data: Its training rows.
    """
    samples = rows("data", data, model.n_visible)
    energy = 2 * float(model.free_energy(samples).mean()) / model.n_visible
    q = model.n_visible / len(samples)
    if q * energy >= 1:
        raise ValueError(
            f"the training energy {energy:.3g} is at least rows / columns = {1 / q:.3g}, where "
            "this estimate diverges; use a penalty, or the test_energy of estimate_curves"
        )
    return energy / (1 - q * energy)


def suggest_penalty(data: Data, kind: str, *, criterion: str = "couplings") -> float:
    """The strength of a spectral penalty that is estimated to be best, from `data` alone.

    Args:
        data: Training rows of mean zero.
        kind: "l1" or "l2", the argument of `fit_gaussian` that the result is for.
        criterion: "couplings" for the least coupling error, which needs more rows than columns,
            or "likelihood" for the best test likelihood.
    """
    choice("kind", kind, ("l1", "l2"))
    modes = estimated_modes(sample_spectrum(data))
    c = modes.eigenvalues
    scales = _geometric_grid(c[c > 0].min() / 1e4, 10 * c.max())
    penalties = scales if kind == "l1" else scales**2
    l1, l2 = (penalties[:, None], 0.0) if kind == "l1" else (0.0, penalties[:, None])
    # A path of penalties is scored just as a path of times is.
    return _evaluate(modes, penalties, penalized_couplings(c, l1, l2)).best_time(criterion)


def starting_coupling(eigenvalues: Array, initial: float | None) -> float:
    """The checked `initial`, or the coupling of the best isotropic model."""
    return 1 / float(eigenvalues.mean()) if initial is None else positive("initial", initial)


def curves_of(
    modes: Modes, times: ArrayLike | None, initial: float | None, loss: str
) -> LearningCurves:
    """Follow gradient flow along the given modes."""
    c = modes.eigenvalues
    start = starting_coupling(c, initial)
    if times is None:
        times = _default_times(modes, start, choice("loss", loss, LOSSES))
    grid = vector("times", times)
    return _evaluate(modes, grid, gaussian_dynamics(c, start, grid, loss=loss))


def _default_times(modes: Modes, initial: float, loss: str) -> Array:
    """From well before the fastest mode moves until the slowest has settled."""
    c = modes.eigenvalues
    smallest, largest = min(initial, 1 / c.max()), 1 / c[c > 0].min()
    if modes.true_couplings is not None:
        # A mode that the data lack grows for ever; follow it past its true coupling.
        largest = max(largest, modes.true_couplings.max())
    if loss == "score":
        return _geometric_grid(smallest / 100, 20 * largest)
    return _geometric_grid(smallest**2 / 100, 20 * largest * max(largest, initial))


def _geometric_grid(low: float, high: float) -> Array:
    return np.geomspace(low, high, math.ceil(_POINTS_PER_DECADE * math.log10(high / low)))


def _evaluate(modes: Modes, times: Array, j: Array) -> LearningCurves:
    """Score the couplings j, which have one row per time and one column per mode."""
    n_visible = modes.counts.sum()
    log_volume = modes.mean(np.log(j / (2 * np.pi)))
    train_energy = modes.mean(j * modes.eigenvalues)
    error = test_energy = test_log_likelihood = None
    if modes.true_couplings is not None:
        error = modes.error_floor + modes.mean((j - modes.true_couplings) ** 2)
    if modes.true_variances is not None:
        test_energy = modes.mean(j * modes.true_variances)
        test_log_likelihood = n_visible * (log_volume - test_energy) / 2
    train_log_likelihood = n_visible * (log_volume - train_energy) / 2
    return LearningCurves(
        times, error, train_log_likelihood, test_log_likelihood, train_energy, test_energy
    )
