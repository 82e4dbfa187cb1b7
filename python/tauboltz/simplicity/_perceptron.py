"""The perceptron tanh(w·x + b) under the square loss: its gradient flow, and where that passes.

Source: Refinetti, Ingrosso and Goldt, "Neural networks trained with SGD learn distributions of
increasing complexity", ICML 2023.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.integrate
import scipy.linalg
from numpy.typing import ArrayLike, NDArray

import tauboltz as tb
from tauboltz import _checks
from tauboltz._axes import axes
from tauboltz._types import Doubles
from tauboltz.simplicity._rows import WeightedRows, read_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _angles(weights: Doubles, direction: ArrayLike) -> Doubles:
    target = np.asarray(direction, np.float64)
    if target.shape != weights.shape[-1:] or not target.any():
        raise ValueError(
            f"direction must be {weights.shape[-1]} numbers, not all zero; found {target}"
        )
    with np.errstate(invalid="ignore"):
        cosines = weights @ target / (np.linalg.norm(weights, axis=-1) * np.linalg.norm(target))
    return np.asarray(np.degrees(np.arccos(np.clip(cosines, -1, 1))))


@dataclass(frozen=True)
class Perceptron:
    """A linear classifier, which answers `classes[1]` where `x @ weights + bias` is positive."""

    weights: Doubles
    bias: float
    classes: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class of each row."""
        values = read_rows(X.values if isinstance(X, tb.Dataset) else X).values
        if values.shape[1] != len(self.weights):
            raise ValueError(f"X has {values.shape[1]} columns, not {len(self.weights)}")
        return np.asarray(self.classes[(values @ self.weights + self.bias > 0).astype(np.intp)])

    def angle(self, direction: ArrayLike) -> float:
        """Return the angle between the weights and a direction, in degrees."""
        return float(_angles(self.weights, direction))


@dataclass(frozen=True)
class PerceptronFlow:
    """A perceptron's `weights` (times x columns), `biases` and `losses` at each of `times`."""

    times: Doubles
    weights: Doubles
    biases: Doubles
    losses: Doubles

    def angles(self, direction: ArrayLike) -> Doubles:
        """Return the angle to a direction at each time, in degrees; NaN for zero weights."""
        return _angles(self.weights, direction)


def _two_classes(
    X: Any, y: ArrayLike | None
) -> tuple[WeightedRows, NDArray[Any], NDArray[np.bool_]]:
    rows = read_rows(X, y)
    classes = np.unique([] if rows.labels is None else rows.labels)
    if len(classes) != 2:
        raise ValueError(f"a perceptron needs labels of two classes, but y has {len(classes)}")
    return rows, classes, rows.labels == classes[1]


def _contracted_fourth_cumulant(rows: WeightedRows, weights: Doubles) -> Doubles:
    """K4[w, w, w] = E[z (w·z)³] - 3 E[z (w·z)] E[(w·z)²], for centred rows z."""
    centered = rows.centered()
    field = centered @ weights
    return np.asarray((rows.shares * (field**3 - 3 * field * (rows.shares @ field**2))) @ centered)


def _correction_size(separation: float) -> float:
    """E[g'''] / (6 E[g']) for g = (1 - tanh) tanh', over a normal field of mean and variance s.

    The flow rests where E[g(w·u) u] = 0, with u = ±(x - midpoint). In cumulants of u that is
    E[g] m/2 + E[g'] K w + E[g'''] K4[w, w, w] / 6 = 0. Without K4, w = K⁻¹m/2 and s = w·m/2.
    """
    tanh = np.polynomial.Polynomial([0, 1])
    slope = 1 - tanh**2
    first = ((1 - tanh) * slope).deriv() * slope
    third = (first.deriv() * slope).deriv() * slope
    # The density is exp(field - field²/2s) up to a factor, and g decays like exp(-2|field|).
    field = np.linspace(-1, 1, 801) * min(10.0, 10 * np.sqrt(separation))
    density = np.exp(field - field**2 / (2 * separation))
    return float(density @ third(np.tanh(field)) / (6 * density @ first(np.tanh(field))))


def perceptron(X: Any, y: ArrayLike | None, order: int, *, ridge: float = 0.0) -> Perceptron:
    """Return the classifier that a perceptron reaches with statistics up to an order.

    Order 0 points along the difference m of the class means. Order 1 is Fisher's discriminant
    w = K⁻¹m/2, with K the within-class covariance. Order 3 adds a multiple of -K⁻¹K4[w, w, w],
    with K4 the within-class fourth cumulant, which is contracted from the rows and never stored.
    The multiple is that of first-order perturbation theory for two equally likely classes without
    skew, so on data far from that the result can classify worse than order 1.

    Args:
        X, y: Rows and labels of two classes; `y` is None for a Dataset's own.
        order: 0, 1 or 3.
        ridge: Added to the diagonal of K. Directions in which K is zero are left out.

    Returns:
        The classifier, whose boundary passes midway between the class means.
    """
    if _checks.integer("order", order, 0) not in (0, 1, 3):
        raise ValueError(f"order must be 0, 1 or 3, not {order}")
    ridge = _checks.real("ridge", ridge, 0)
    rows, classes, positive = _two_classes(X, y)
    parts = [(rows.shares[side].sum(), rows.select(side)) for side in (~positive, positive)]
    low, high = (part.mean() for _, part in parts)
    weights = (high - low) / 2
    if order > 0:
        covariance = sum(share * part.covariance() for share, part in parts)
        precision = scipy.linalg.pinvh(covariance + ridge * np.eye(len(weights)))
        weights = precision @ weights
        separation = float(weights @ (high - low) / 2)
        if order == 3 and separation > 0:
            fourth = sum(
                share * _contracted_fourth_cumulant(part, weights) for share, part in parts
            )
            weights = weights - _correction_size(separation) * (precision @ fourth)
    return Perceptron(weights, float(-weights @ (low + high) / 2), classes)


def square_loss(parameters: Doubles, rows: WeightedRows, signs: Doubles) -> tuple[float, Doubles]:
    """Half the mean squared error, and its gradient. The bias is the last parameter."""
    output = np.tanh(rows.values @ parameters[:-1] + parameters[-1])
    pull = rows.shares * (output - signs) * (1 - output**2)
    return float(rows.shares @ (output - signs) ** 2 / 2), np.append(pull @ rows.values, pull.sum())


def perceptron_flow(
    X: Any, y: ArrayLike | None, times: ArrayLike, *, initial: ArrayLike | None = None
) -> PerceptronFlow:
    """Integrate the gradient flow of tanh(w·x + b) on half the mean squared error to labels ±1.

    Args:
        X, y: Rows and labels of two classes, the later in sorted order being +1.
        times: Increasing times to report. Gradient descent covers its rate in time each update.
        initial: The weights at time 0; zeros by default. The bias starts at zero.

    Returns:
        The weights, bias and loss at each time.
    """
    rows, _, positive = _two_classes(X, y)
    signs = np.where(positive, 1.0, -1.0)
    grid = np.atleast_1d(np.asarray(times, np.float64))
    ordered = grid.ndim == 1 and grid.size > 0 and grid[0] >= 0 and (np.diff(grid) > 0).all()
    if not (ordered and 0 < grid[-1] < np.inf):
        raise ValueError(f"times must be finite, not negative, and rise above 0; found {grid}")
    n_columns = rows.values.shape[1]
    start = np.zeros(n_columns) if initial is None else np.asarray(initial, np.float64)
    if start.shape != (n_columns,) or not np.isfinite(start).all():
        raise ValueError(f"initial must be {n_columns} finite weights; found shape {start.shape}")
    solution = scipy.integrate.solve_ivp(
        lambda _, parameters: -square_loss(np.asarray(parameters, np.float64), rows, signs)[1],
        (0.0, float(grid[-1])),
        np.append(start, 0.0),
        method="LSODA",  # The flow is stiff once the fast directions have settled.
        t_eval=grid,
        rtol=1e-6,
        atol=1e-9,
    )
    if not solution.success:
        raise RuntimeError(f"the flow could not be integrated ({solution.message}); rescale X")
    path = np.asarray(solution.y.T, np.float64)
    losses = np.array([square_loss(parameters, rows, signs)[0] for parameters in path])
    return PerceptronFlow(grid, path[:, :-1], path[:, -1], losses)


def plot_flows(
    flows: Mapping[str, PerceptronFlow],
    direction: ArrayLike,
    ax: "Axes | None" = None,
    *,
    classifiers: Mapping[str, Perceptron] | None = None,
) -> "Axes":
    """Draw each named flow's angle to a direction over time, and return the axes.

    Each of the named `classifiers` is a dotted line at its own angle.
    """
    ax = axes(ax)
    lines = [ax.plot(flow.times, flow.angles(direction))[0] for flow in flows.values()]
    for name, classifier in (classifiers or {}).items():
        angle = classifier.angle(direction)
        ax.axhline(angle, color="gray", linestyle=":")
        beside = ax.get_yaxis_transform()
        ax.text(1.01, angle, name, transform=beside, va="center", color="gray", parse_math=False)
    ax.set(xscale="log", xlabel="time", ylabel="angle (degrees)", ylim=(0, None))
    legend = ax.legend(lines, [""] * len(lines), fontsize="small")
    # Names are set afterwards, since a legend hides those that start with an underscore.
    for text, name in zip(legend.get_texts(), flows, strict=True):
        text.set(text=name, parse_math=False)
    return ax
