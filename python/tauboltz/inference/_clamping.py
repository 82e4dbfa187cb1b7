"""Check a question put to a model, and fold its clamped cells into a landscape over the rest."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import tauboltz as tb
from tauboltz import _checks
from tauboltz._types import Array
from tauboltz.inference._landscapes import Couplings, HiddenLayer, Landscape
from tauboltz.inference._units import (
    HIDDEN,
    LOG_ROOT_TWO_PI,
    Discrete,
    Gaussian,
    Potts,
    TwoLevels,
    Visible,
)


def visible_units(model: Any) -> Visible:
    """Return the model's type of visible unit, if inference serves the model."""
    if not isinstance(model, tb.RBM | tb.BoltzmannMachine):
        raise TypeError(f"model must be an RBM or a BoltzmannMachine, not {type(model).__name__}")
    if model.visible == "potts":
        return Potts(model.visible_bias.shape[1])
    if model.visible == "gaussian":
        return Gaussian()
    return TwoLevels(0 if model.visible == "binary" else -1)


def as_rows(model: Any, X: Any, name: str = "X") -> Array:
    """Return a float64 copy of one row or of a table, with NaN in its empty cells."""
    visible_units(model)  # Refuses what is no model.
    _checks.like_training(name, X, model.metadata)
    if not isinstance(X, tb.Dataset):
        if isinstance(X, list | tuple) and X and np.ndim(X[0]) == 0:
            X = [X]
        elif getattr(X, "ndim", 2) == 1:
            X = np.asanyarray(X)[None]
        X = tb.Dataset(X, missing="marginalize")
    return np.array(X.values, np.float64)


def check_rows(model: Any, rows: Array, name: str, *, fractions: bool = True) -> Array:
    """Return the rows, if each cell is NaN or a value that the model's units take.

    With `fractions`, binary units take any value in [0, 1], as they do in `free_energy`.
    """
    units = visible_units(model)
    if rows.shape[1] != model.n_visible:
        raise ValueError(
            f"{name} has {rows.shape[1]:,} columns, but the model has {model.n_visible:,} "
            "visible units"
        )
    if isinstance(units, Discrete):
        allowed = np.isin(rows, units.levels) | np.isnan(rows)
        if fractions and model.visible == "binary":
            allowed |= (rows > 0) & (rows < 1)
        for row, column in np.argwhere(~allowed)[:1]:
            low, high = units.levels[[0, -1]]
            taken = f"{low:g} {'and' if len(units.levels) == 2 else 'to'} {high:g}"
            raise ValueError(
                f"{name}[{row}, {column}] is {rows[row, column]:g}, but the model's "
                f"{model.visible} units take the whole values {taken}; threshold or recode the data"
            )
    else:
        model.free_energy(np.nan_to_num(rows[:1]))  # Refuses a model that cannot be normalised.
    return rows


def check_noise(model: Any, noise: float) -> float:
    """Return the noise, if it is a deviation or a probability as the model's units need."""
    noise = _checks.positive("noise", noise)
    if isinstance(visible_units(model), Discrete) and noise >= 1:
        raise ValueError(f"noise is {noise:g}, but the chance of a wrong cell must be below 1")
    return noise


class Question:
    """Rows with NaN in the same columns. Without noise those are free; with noise, all are.

    Attributes:
        free: Marks the free columns.
        landscape: The energy of their states, up to a constant for each row.
        log_volume: The log of the volume, in the data's units, of a unit cube of states.
    """

    def __init__(self, model: Any, rows: Array, noise: float | None, dtype: DTypeLike) -> None:
        self.model, self.rows, self.noise = model, rows, noise
        self.units = units = visible_units(model)
        self.seen = ~np.isnan(rows[0])
        self.free = ~self.seen | (noise is not None)
        free = self.free.repeat(units.width)
        features = units.features(np.nan_to_num(rows)) * self.seen.repeat(units.width)
        is_rbm = isinstance(model, tb.RBM)
        weights = np.asarray(model.weights if is_rbm else model.couplings).reshape(len(free), -1)
        bias = np.asarray(model.visible_bias, np.float64).ravel()
        self._center, self._step = np.zeros((len(rows), 1)), np.ones(1)
        if isinstance(units, Discrete):
            from_clamped = features[:, ~free].astype(np.float64) @ weights[~free]
            weights, bias = weights[free], (bias + self._evidence(units, features))[:, free]
        else:
            weights, from_clamped = self._standardize(weights, bias, features)
            bias = np.zeros((len(rows), free.sum()))
        self.log_volume = float(np.log(self._step).sum())
        self.landscape: Landscape
        if is_rbm:
            hidden, hidden_bias = HIDDEN[model.hidden], model.hidden_bias + from_clamped
            weights = weights.astype(dtype)
            self.landscape = HiddenLayer(units, weights, bias, hidden, hidden_bias)
        else:
            couplings = weights[:, free].astype(dtype)
            self.landscape = Couplings(units, couplings, bias + from_clamped[:, free])

    def _evidence(self, units: Discrete, features: Array) -> Array:
        """The fields that favour each observed level by the odds that it is the true one."""
        if self.noise is None:
            return np.zeros(features.shape)
        log_odds = math.log((1 - self.noise) * (len(units.levels) - 1) / self.noise)
        if isinstance(units, TwoLevels):
            signs = np.where(features == 1, 1, -1) * self.seen
            return np.asarray(log_odds / units.span * signs)
        return log_odds * features

    def _standardize(self, weights: Array, bias: Array, values: Array) -> tuple[Array, Array]:
        """Rescale free Gaussian units to be standard normal but for the weights.

        Return their weights, and the fields that rows cause when those units are at zero.
        """
        location, scale = self.model.visible_location, self.model.visible_scale.astype(np.float64)
        precision = np.exp(self.model.visible_log_precision) / scale**2
        evidence = self.seen / (self.noise or math.inf) ** 2
        pull = bias / scale + evidence * (values - location)
        center = np.where(self.free, location + pull / (precision + evidence), values)
        self._center, self._step = center[:, self.free], (precision + evidence)[self.free] ** -0.5
        weights = weights / scale[:, None]
        free_weights = weights[self.free] * self._step[:, None]
        return free_weights, (center - location) @ weights

    def fill(self, states: Array) -> Array:
        """Return rows x answers x columns, with these states in the free cells."""
        filled = self.rows[:, None].repeat(states.shape[1], axis=1)
        filled[..., self.free] = self._center[:, None] + self._step * self.units.values(states)
        return filled

    def marginals(self, means: Array) -> Array:
        """Return every column's mean, or for Potts units each state's probability."""
        marginals = self.units.features(np.nan_to_num(self.rows)).astype(np.float64)
        marginals[:, self.free.repeat(self.units.width)] = self._center + self._step * means
        return marginals.reshape(len(means), *self.model.visible_bias.shape)

    def energy(self, answers: Array) -> Array:
        """The free energy of one answer a row, less the log-probability of the noise it implies."""
        energy = np.asarray(self.model.free_energy(answers))
        if self.noise is None:
            return energy
        errors = (answers - self.rows)[:, self.seen]
        if isinstance(self.units, Discrete):
            each_wrong = self.noise / (len(self.units.levels) - 1)
            costs = -np.log(np.where(errors == 0, 1 - self.noise, each_wrong))
        else:
            costs = (errors / self.noise) ** 2 / 2 + math.log(self.noise) + LOG_ROOT_TWO_PI
        return np.asarray(energy + costs.sum(axis=1))
