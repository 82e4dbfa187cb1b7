"""The restricted Boltzmann machine."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tauboltz import _checks, _engine
from tauboltz._context import Context, resolve_seed
from tauboltz._models import independent, sampling
from tauboltz._models.encoding import Encoded
from tauboltz._models.model import Model
from tauboltz._models.parameters import Parameter, check_size, finite_array
from tauboltz._models.sites import Sites
from tauboltz._types import Array, Floats

VISIBLE = ("binary", "spin", "potts", "gaussian")
HIDDEN = ("binary", "spin", "gaussian", "relu")

ROWS_FOR_BOLDER_STEPS, MOST_BOLDNESS = 8000, 3
ROWS_PER_HIDDEN_UNIT, LONG_ROW_BITS, MOST_L2_FOR_FEW_ROWS = 2, 200, 0.05


class RBM(Model):
    """A restricted Boltzmann machine, with energy -v W h - b v - c h.

    A Gaussian or rectified-linear hidden unit adds h^2 / 2 to the energy. A Gaussian visible unit
    is v = (x - visible_location) / visible_scale, and adds exp(visible_log_precision) v^2 / 2. The
    first `train` of a new model sets its visible biases, location and scale from the data.

    Args:
        n_visible: The number of columns of the data.
        n_hidden: The number of hidden units.
        visible: "binary" (0 or 1), "spin" (-1 or 1), "potts" (0 to n_states - 1) or "gaussian".
        hidden: "binary", "spin", "gaussian" or "relu".
        n_states: The number of categories of a Potts site, at most 256.
        seed: Fixes the small random weights.

    Attributes:
        weights: Float32, visible x hidden; for Potts units, sites x states x hidden.
        visible_bias: One for each visible unit; for Potts units, sites x states.
        hidden_bias: One for each hidden unit.
        visible_log_precision, visible_location, visible_scale: For Gaussian visible units only.
    """

    weights = Parameter()
    visible_bias = Parameter()
    hidden_bias = Parameter()
    visible_log_precision = Parameter()
    visible_location = Parameter()
    visible_scale = Parameter()

    def __init__(
        self,
        n_visible: int,
        n_hidden: int,
        *,
        visible: str = "binary",
        hidden: str = "binary",
        n_states: int | None = None,
        seed: int | None = None,
    ) -> None:
        shape = [_checks.integer("n_visible", n_visible), _checks.integer("n_hidden", n_hidden)]
        _checks.choice("hidden", hidden, HIDDEN)
        if _checks.choice("visible", visible, VISIBLE) == "potts":
            if n_states is None:
                raise ValueError("Potts units need n_states, the number of categories")
            shape.insert(1, _checks.integer("n_states", n_states, 2, 256))
        elif n_states is not None:
            raise ValueError(f"n_states is for Potts units, but visible is {visible!r}")
        check_size(math.prod(shape))
        weights = np.random.default_rng(resolve_seed(seed)).standard_normal(shape, np.float32)
        weights *= min(0.01, 0.5 / (math.sqrt(shape[0]) + math.sqrt(shape[-1])))
        self._set_up(weights, visible, hidden)

    def _set_up(self, weights: Floats, visible: str, hidden: str) -> None:
        self._visible = _checks.choice("visible", visible, VISIBLE)
        self._hidden = _checks.choice("hidden", hidden, HIDDEN)
        arrays = {
            "weights": weights,
            "visible_bias": np.zeros(weights.shape[:-1], np.float32),
            "hidden_bias": np.zeros(weights.shape[-1], np.float32),
        }
        if visible == "gaussian":
            for name, value in [("log_precision", 0), ("location", 0), ("scale", 1)]:
                arrays[f"visible_{name}"] = np.full(len(weights), value, np.float32)
        super().__init__(arrays)

    @classmethod
    def from_arrays(
        cls,
        weights: ArrayLike,
        visible_bias: ArrayLike,
        hidden_bias: ArrayLike,
        *,
        visible: str = "binary",
        hidden: str = "binary",
    ) -> RBM:
        """Return a model with a copy of these parameters. Gaussian units get precision 1."""
        array = finite_array("weights", weights)
        layout = ("sites", "states", "hidden") if visible == "potts" else ("visible", "hidden")
        if array.ndim != len(layout) or array.size == 0:
            raise ValueError(f"weights must be {' x '.join(layout)}, not of shape {array.shape}")
        if visible == "potts":
            _checks.integer("the number of states", array.shape[1], 2, 256)
        model = cls.__new__(cls)
        model._set_up(array, visible, hidden)
        model.visible_bias, model.hidden_bias = visible_bias, hidden_bias
        return model

    @property
    def n_hidden(self) -> int:
        """The number of hidden units."""
        return len(self.hidden_bias)

    @property
    def hidden(self) -> str:
        """The type of the hidden units."""
        return self._hidden

    @property
    def n_states(self) -> int | None:
        """The number of categories of a Potts site, and None for other units."""
        return self.weights.shape[1] if self._visible == "potts" else None

    def transform(self, X: Any, *, n_threads: int | None = None) -> Floats:
        """Return the mean of each hidden unit, given each row. Gaps are averaged by sampling."""
        context, engine = Context(0, n_threads), self._to_engine()
        data = self._encode(X)
        means = np.empty((data.n_rows, self.n_hidden), np.float32)
        for chunk in data.share._chunks():
            if data.has_gaps:
                means[chunk] = sampling.mean_over_gaps(engine, data.values(chunk), context)
            else:
                means[chunk] = _engine.hidden_means(engine, data.table(chunk), context.call())
        return means

    def __repr__(self) -> str:
        options = {"visible": self.visible, "hidden": self.hidden, "n_states": self.n_states}
        shown = "".join(f", {k}={v!r}" for k, v in options.items() if v not in ("binary", None))
        return f"RBM({self.n_visible}, {self.n_hidden}{shown})"

    def _describe(self) -> dict[str, Any]:
        shape = list(self.weights.shape)
        return {"kind": "RBM", "visible": self._visible, "hidden": self._hidden, "shape": shape}

    @classmethod
    def _rebuild(cls, description: Mapping[str, Any], arrays: Mapping[str, Array]) -> RBM:
        parameters = (arrays[name] for name in ("weights", "visible_bias", "hidden_bias"))
        visible, hidden = description["visible"], description["hidden"]
        return cls.from_arrays(*parameters, visible=visible, hidden=hidden)

    def _sites(self) -> Sites:
        if self._visible != "gaussian":
            return Sites(self._visible, len(self.weights), self.n_states or 2)
        if not (self.visible_scale > 0).all():
            raise ValueError("visible_scale must be positive")
        return Sites("gaussian", len(self.weights), None, self.visible_location, self.visible_scale)

    def _new_engine(self) -> _engine.Model:
        hidden = "unit_gaussian" if self._hidden == "gaussian" else self._hidden
        return _engine.Rbm(self._visible, self.n_visible, self.n_states or 0, hidden, self.n_hidden)

    def _to_public(self, block: Floats, name: str) -> Floats:
        if self._visible != "potts" or name == "hidden_bias":
            return block
        return block.reshape(-1, self.n_visible, *block.shape[1:]).swapaxes(0, 1)

    def _initialise(self, data: Encoded) -> None:
        if self.visible_bias.any():
            return
        if self._visible == "gaussian":
            self.visible_location[:], self.visible_scale[:] = independent.moments(data)
        else:
            self.visible_bias[...] = independent.fields(data)

    def _log2_states(self) -> float:
        hidden_states = self.n_hidden if self._hidden in ("binary", "spin") else math.inf
        return min(super()._log2_states(), hidden_states)

    def _own_anchors(self, engine: _engine.Model, context: Context) -> _engine.Table:
        if self._visible == "gaussian":
            return sampling.fit_base(engine, context)
        return super()._own_anchors(engine, context)

    def _default_rate(self, n_rows: float) -> float:
        # All weights step at once. In a wide model, bolder steps dig modes that no chain leaves,
        # and overfit unless there are many rows.
        fan_in = self.n_visible * ((self.n_states or 2) - 1)
        boldness = min(max(math.sqrt(n_rows / ROWS_FOR_BOLDER_STEPS), 1), MOST_BOLDNESS)
        return min(0.03, 0.3 / math.sqrt(fan_in) * min(boldness * (16 / self.n_hidden) ** 0.7, 1))

    def _l2_against_memorising(self, n_rows: float) -> float:
        crowding = math.sqrt(ROWS_PER_HIDDEN_UNIT * self.n_hidden / n_rows)
        # Short rows recur, so little is lost by learning them by heart.
        length = min(self.n_visible * math.log2(self.n_states or 2) / LONG_ROW_BITS, 1)
        return min(self._uncapped_l2(n_rows) * crowding * length**2, MOST_L2_FOR_FEW_ROWS)

    def _has_closed_form(self) -> bool:
        return self._visible == self._hidden == "gaussian"
