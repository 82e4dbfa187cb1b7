"""The data's leading principal components, and classifiers that sort rows into groups on them."""

from typing import NamedTuple

import numpy as np

from tauboltz._types import Array, Doubles, Indices

N_COMPONENTS = 40
SPARE_COMPONENTS, POWER_STEPS = 10, 4
NEGLIGIBLE = 1e-10  # A variance, beside the largest.
N_CLUSTERS, CLUSTER_COMPONENTS, ROWS_PER_CLUSTER = 8, 8, 10
RESTARTS, MOST_LLOYD_STEPS = 3, 30
MOST_LABELS = 30
RIDGE = 1e-3  # Of the mean variance. It keeps labels that separate perfectly solvable.


def components(
    centred: Doubles, weights: Doubles, generator: np.random.Generator
) -> tuple[Doubles, Doubles]:
    """Return the leading directions as columns, and their shares of the variance.

    There are at least two; those that the data lacks are zero. `centred` is overwritten.
    """
    centred *= np.sqrt(weights[:, None])
    basis = generator.standard_normal((centred.shape[1], N_COMPONENTS + SPARE_COMPONENTS))
    for _ in range(POWER_STEPS):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    points = centred @ basis
    variances, turns = np.linalg.eigh(points.T @ points)
    order = np.flatnonzero(variances > NEGLIGIBLE * variances[-1])[::-1][:N_COMPONENTS]
    directions, shares = basis @ turns[:, order], variances[order] / np.vdot(centred, centred)
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(len(order))])
    lacking = max(2 - len(order), 0)
    return np.pad(directions, [(0, 0), (0, lacking)]), np.pad(shares, (0, lacking))


class Classifier(NamedTuple):
    """Gives a point to the group with the highest linear score."""

    slopes: Doubles
    offsets: Doubles

    def __call__(self, points: Doubles) -> Indices:
        return np.asarray((points[:, : len(self.slopes)] @ self.slopes + self.offsets).argmax(1))


def classes(labels: Array) -> tuple[list[str], Indices] | None:
    """Return the names of the labels and each row's number, if they are a few classes."""
    if labels.size != len(labels):
        return None
    labels = labels.astype(str) if labels.dtype == object else labels
    found, codes = np.unique(labels.ravel(), return_inverse=True)
    if not 2 <= len(found) <= MOST_LABELS:
        return None
    return list(map(_name, found.tolist())), codes


def _name(label: object) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def discriminant(points: Doubles, weights: Doubles, codes: Indices) -> Classifier:
    """Fit Gaussians with one covariance to the classes: linear discriminant analysis."""
    centres, shares = _centres(points, weights, codes)
    within = points - centres[codes]
    covariance = within.T @ (within * weights[:, None])
    ridge = RIDGE * float((weights @ points**2).mean()) or 1
    covariance += ridge * np.eye(len(covariance))
    slopes = np.asarray(np.linalg.solve(covariance, centres.T), float)
    return Classifier(slopes, np.log(shares) - (centres.T * slopes).sum(axis=0) / 2)


def clusters(points: Doubles, weights: Doubles, generator: np.random.Generator) -> Classifier:
    """Fit k-means to the first components. The largest cluster comes first."""
    points = points[:, :CLUSTER_COMPONENTS]
    count = min(max(len(points) // ROWS_PER_CLUSTER, 2), N_CLUSTERS)
    tries = (_lloyd(points, weights, count, generator) for _ in range(RESTARTS))
    # The most variance between the clusters leaves the least within them.
    centres, shares = max(tries, key=lambda found: found[1] @ (found[0] ** 2).sum(axis=1))
    return _nearest(centres[np.argsort(-shares, kind="stable")])


def _lloyd(
    points: Doubles, weights: Doubles, count: int, generator: np.random.Generator
) -> tuple[Doubles, Doubles]:
    # Each start is drawn by its squared distance from those before it, as in k-means++.
    starts: list[Doubles] = []
    odds = weights
    squares, negligible = np.full(len(points), np.inf), NEGLIGIBLE * (points**2).max()
    while len(starts) < count and odds.any():
        starts.append(points[generator.choice(len(points), p=odds / odds.sum())])
        squares = np.minimum(squares, ((points - starts[-1]) ** 2).sum(axis=1))
        odds = weights * squares * (squares > negligible)
    centres = np.array(starts)
    for _ in range(MOST_LLOYD_STEPS):
        before = centres
        centres, shares = _centres(points, weights, _nearest(centres)(points))
        if np.array_equal(before, centres):
            break
    return centres, shares


def _nearest(centres: Doubles) -> Classifier:
    return Classifier(centres.T, -(centres**2).sum(axis=1) / 2)


def _centres(points: Doubles, weights: Doubles, codes: Indices) -> tuple[Doubles, Doubles]:
    """Return the mean and the weight of each group that has any rows."""
    members = (codes == np.flatnonzero(np.bincount(codes))[:, None]) * weights
    shares = members.sum(axis=1)
    return members @ points / shares[:, None], shares
