"""The change of biases that makes the data likeliest, as far as weighted draws can tell.

Adding t to the biases multiplies a state's weight by about exp(t . its unit means). So the gain in
likelihood is concave in t, and known for every t from one set of draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from tauboltz._types import Doubles, Floats

N_DIRECTIONS, POWER_ITERATIONS = 48, 2
# The weight of |t|^2 / 2. A long tilt can raise some state that no draw stands for far above all
# the others. It hardly holds back the directions that part modes, since their variance is large.
RIDGE = 1.5
MOST_NEWTON_STEPS, MOST_HALVINGS, TOLERANCE = 50, 30, 1e-6


@dataclass(frozen=True)
class Tilt:
    """A change of the biases, and by how much the draws that chose it flatter its gain."""

    change: Doubles
    optimism: float


def best_tilt(offsets: Floats, log_weights: Doubles, generator: np.random.Generator) -> Tilt:
    """`offsets` has a row for each draw: its unit means, less their average over the data."""
    axes = _leading_axes(offsets, generator)
    scores = (offsets @ axes).astype(float)
    tilt = _newton(scores, log_weights)
    weights = softmax(log_weights + scores @ tilt)
    variances = np.linalg.eigvalsh(_covariance(scores, weights))
    return Tilt(axes @ tilt, float(np.sum(variances / (variances + RIDGE)) * (weights @ weights)))


def _leading_axes(offsets: Floats, generator: np.random.Generator) -> Floats:
    """Return the directions in which the draws, unweighted, differ most from the data's mean."""
    axes = generator.standard_normal((offsets.shape[1], N_DIRECTIONS), np.float32)
    for _ in range(POWER_ITERATIONS + 1):
        axes = np.linalg.qr(offsets.T @ (offsets @ axes))[0]
    return axes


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
