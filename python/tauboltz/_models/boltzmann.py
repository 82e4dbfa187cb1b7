"""The fully visible Boltzmann machine, or Ising model."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tauboltz import _checks, _engine
from tauboltz._models import independent
from tauboltz._models.encoding import Encoded
from tauboltz._models.model import Model
from tauboltz._models.parameters import Parameter, check_size, finite_array
from tauboltz._models.sites import Sites
from tauboltz._types import Array, Floats


class BoltzmannMachine(Model):
    """A model with a coupling for each pair of units, and energy -sum_{i<j} J_ij s_i s_j - b s.

    A new model has no couplings, and its first `train` sets its biases from the data.

    Args:
        n_visible: The number of columns of the data.
        visible: "spin" (-1 or 1) or "binary" (0 or 1).

    Attributes:
        couplings: Float32, visible x visible, symmetric, with a zero diagonal.
        visible_bias: One for each unit.
    """

    couplings = Parameter()
    visible_bias = Parameter()

    def __init__(self, n_visible: int, *, visible: str = "spin") -> None:
        count = _checks.integer("n_visible", n_visible)
        self._visible = _checks.choice("visible", visible, ("spin", "binary"))
        check_size(count * count)
        couplings, bias = np.zeros((count, count), np.float32), np.zeros(count, np.float32)
        super().__init__({"couplings": couplings, "visible_bias": bias})

    @classmethod
    def from_arrays(
        cls, couplings: ArrayLike, visible_bias: ArrayLike, *, visible: str = "spin"
    ) -> BoltzmannMachine:
        """Return a model with a copy of these parameters."""
        array = finite_array("couplings", couplings)
        if array.ndim != 2 or array.shape[0] != array.shape[1] or array.size == 0:
            raise ValueError(f"couplings must be visible x visible, not of shape {array.shape}")
        _check_couplings(array)
        model = cls(len(array), visible=visible)
        model.couplings, model.visible_bias = np.triu(array) + np.triu(array).T, visible_bias
        return model

    def __repr__(self) -> str:
        shown = "" if self._visible == "spin" else f", visible={self._visible!r}"
        return f"BoltzmannMachine({self.n_visible}{shown})"

    def _describe(self) -> dict[str, Any]:
        shape = list(self.couplings.shape)
        return {"kind": "BoltzmannMachine", "visible": self._visible, "shape": shape}

    @classmethod
    def _rebuild(
        cls, description: Mapping[str, Any], arrays: Mapping[str, Array]
    ) -> BoltzmannMachine:
        return cls(len(arrays["visible_bias"]), visible=description["visible"])

    def _sites(self) -> Sites:
        return Sites(self._visible, len(self.visible_bias))

    def _new_engine(self) -> _engine.Model:
        return _engine.Boltzmann(self._visible, self.n_visible)

    def _initialise(self, data: Encoded) -> None:
        if not self.visible_bias.any() and not self.couplings.any():
            self.visible_bias[...] = independent.fields(data)

    def _default_rate(self, n_rows: float) -> float:
        # Couplings are read as results, so the steps' noise must fall with the data's.
        return min(0.02, 0.3 / math.sqrt(self.n_visible), 1 / math.sqrt(n_rows))

    def _push(self, engine: _engine.Model) -> None:
        super()._push(engine)
        _check_couplings(self.couplings)


def _check_couplings(couplings: Floats) -> None:
    """Refuse a diagonal, and halves that differ by more than rounding."""
    if (diagonal := couplings.diagonal()).any():
        i = diagonal.nonzero()[0][0]
        raise ValueError(
            f"couplings[{i}, {i}] is {diagonal[i]:g}, but the diagonal must be zero; "
            "a unit's own term belongs in visible_bias"
        )
    gaps = np.abs(couplings - couplings.T)
    if gaps.max() > 1e-6 * np.abs(couplings).max():
        i, j = np.unravel_index(gaps.argmax(), gaps.shape)
        raise ValueError(
            f"couplings[{i}, {j}] is {couplings[i, j]:g} but couplings[{j}, {i}] is "
            f"{couplings[j, i]:g}; set both to the pair's coupling (for a triangle J, use J + J.T)"
        )
