"""The small change of a model that makes the data likeliest, as far as weighted draws can tell.

Adding t to the parameters multiplies a state's weight by about exp(t . its statistics). So the gain
in likelihood is concave in t, and known for every t from one set of draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from tauboltz._types import Doubles, Floats

N_DIRECTIONS, POWER_ITERATIONS = 48, 2
# Biases cannot drain a mode that lies between others. So the weights may change too, between this
# many leading axes of each layer: whichever number promises the most.
RANKS = 0, 4, 7, 10
# With this many effective draws or more, weights shift the fields as freely as biases do. With
# fewer they are held back, or they would raise modes that no draw is in.
AMPLE_DRAWS = 1000
MOST_GAIN_FOR_WEIGHTS = 1.5  # Of the biases alone. Further from the balance, the weights overshoot.
# The weight of |t|^2 / 2. A long tilt can raise some state that no draw stands for far above all
# the others. It hardly holds back the directions that part modes, since their variance is large.
RIDGE = 1.5
MOST_NEWTON_STEPS, MOST_HALVINGS, TOLERANCE = 50, 30, 1e-6


@dataclass(frozen=True)
class Sample:
    """Weighted rows of unit means: the visible units', and then any hidden ones'."""

    means: Floats
    log_weights: Doubles

    @property
    def shares(self) -> Floats:
        """The weights, which add up to one."""
        return softmax(self.log_weights).astype(np.float32)


@dataclass(frozen=True)
class Tilt:
    """A change of the parameters, and by how much the draws that chose it flatter its gain."""

    biases: Doubles
    weights: Doubles | None
    optimism: float


class _Layer:
    """The leading axes of one layer's means over the data."""

    def __init__(self, data: Sample, units: slice, generator: np.random.Generator) -> None:
        self._units, self.centre = units, data.shares @ data.means[:, units]
        spread = data.means[:, units] - self.centre
        spread *= np.sqrt(data.shares)[:, None]
        axes = _leading_axes(spread, 2 * max(RANKS), generator)
        _, deviations, turn = np.linalg.svd(spread @ axes, full_matrices=False)
        self.axes, self.variances = axes @ turn[: max(RANKS)].T, deviations[: max(RANKS)] ** 2

    def scores(self, sample: Sample) -> Floats:
        return np.asarray(sample.means[:, self._units] @ self.axes - self.centre @ self.axes)


class _Products:
    """The statistics of the weights between the two layers' leading axes."""

    def __init__(
        self, data: Sample, draws: Sample, ease: Floats, width: int, generator: np.random.Generator
    ) -> None:
        left = self._visible = _Layer(data, slice(width), generator)
        right = self._hidden = _Layer(data, slice(width, None), generator)
        # A weight costs as much as the biases would that shift the fields as far on typical rows.
        shifts = right.variances / ease[0] ** 2 + (1 + left.variances[:, None]) / ease[-1] ** 2
        trust = min(1 / (draws.shares @ draws.shares) / AMPLE_DRAWS, 1)
        self._ease = np.sqrt(trust / shifts)
        on_data = (left.scores(data).T * data.shares) @ right.scores(data)
        on_draws = left.scores(draws)[:, :, None] * right.scores(draws)[:, None, :]
        self.offsets = (on_draws - on_data) * self._ease

    def change(self, tilt: Doubles) -> tuple[Doubles, Doubles]:
        """Return the change of the weights, and that of the biases which centres it."""
        left, right, (rows, columns) = self._visible, self._hidden, tilt.shape
        core = tilt * self._ease[:rows, :columns]
        weights = left.axes[:, :rows] @ core @ right.axes[:, :columns].T
        return weights, -np.concatenate([weights @ right.centre, left.centre @ weights])


def best_tilt(
    data: Sample, draws: Sample, ease: Floats, width: int | None, generator: np.random.Generator
) -> Tilt:
    """`ease` is how freely each bias moves. Given the visible `width`, the weights may move too."""
    offsets = draws.means - data.shares @ data.means
    offsets *= ease
    axes = _leading_axes(offsets, N_DIRECTIONS, generator)
    scores, count = (offsets @ axes).astype(float), axes.shape[1]
    gain, optimism, tilt = _fit(scores, draws.log_weights)
    if width is None or gain > MOST_GAIN_FOR_WEIGHTS:
        return Tilt(ease * (axes @ tilt), None, optimism)

    products = _Products(data, draws, ease, width, generator)
    blocks = [products.offsets[:, :rank, :rank] for rank in RANKS]
    fits = [_fit(np.c_[scores, b.reshape(len(b), -1)], draws.log_weights) for b in blocks]
    best = max(range(len(fits)), key=lambda i: fits[i][0])
    _, optimism, tilt = fits[best]
    weights, centring = products.change(tilt[count:].reshape(blocks[best].shape[1:]))
    return Tilt(ease * (axes @ tilt[:count]) + centring, weights, optimism)


def _leading_axes(rows: Floats, count: int, generator: np.random.Generator) -> Floats:
    """Return a basis of about the directions in which the rows are longest."""
    axes = generator.standard_normal((rows.shape[1], count), np.float32)
    for _ in range(POWER_ITERATIONS + 1):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    return axes


def _fit(scores: Doubles, log_weights: Doubles) -> tuple[float, float, Doubles]:
    """Return the gain to be expected, the optimism that has been taken off it, and the tilt."""
    tilt = _newton(scores, log_weights)
    tilted = log_weights + scores @ tilt
    weights = softmax(tilted)
    variances = np.linalg.eigvalsh(_covariance(scores, weights))
    optimism = float(np.sum(variances / (variances + RIDGE)) * (weights @ weights))
    return float(-logsumexp(tilted)) - optimism, optimism, tilt


def _covariance(scores: Doubles, weights: Doubles) -> Doubles:
    centred = scores - weights @ scores
    return np.asarray((centred.T * weights) @ centred)


def _newton(scores: Doubles, log_weights: Doubles) -> Doubles:
    def loss(tilt: Doubles) -> float:
        return float(logsumexp(log_weights + scores @ tilt) + RIDGE * tilt @ tilt / 2)

    tilt = np.zeros(scores.shape[1])
    for _ in range(MOST_NEWTON_STEPS):
        weights, present = softmax(log_weights + scores @ tilt), loss(tilt)
        curvature = _covariance(scores, weights) + RIDGE * np.eye(len(tilt))
        step = -np.linalg.solve(curvature, weights @ scores + RIDGE * tilt)
        shorter = (tilt + step / 2**halvings for halvings in range(MOST_HALVINGS))
        better = next((each for each in shorter if loss(each) < present - TOLERANCE), None)
        if better is None:
            break
        tilt = better
    return tilt
