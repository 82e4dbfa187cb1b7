"""The model whose energy is the user's own function."""

from __future__ import annotations

import math
import os
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from tauboltz import _checks, _engine, _storage
from tauboltz._context import Context
from tauboltz._models import independent, sampling
from tauboltz._models.callbacks import Callbacks, OfStates, OfWeightedStates
from tauboltz._models.encoding import Encoded
from tauboltz._models.model import Model
from tauboltz._models.parameters import Parameter, check_finite, finite_array
from tauboltz._models.sites import Sites
from tauboltz._types import FilePath

MAX_VARIABLES = 2**24


class EBM(Model):
    """A density proportional to exp(-energy) over real variables, for any energy that you write.

    The functions take float64 arrays. `X` is a batch of rows, each holding the visible variables
    and then the latent ones. They are called from your own thread only, and whatever they raise
    reaches you unchanged.

    Args:
        n_visible: The number of columns of the data.
        parameters: A flat array of initial values.
        energy: `energy(parameters, X)` returns one number for each row; +inf means zero density.
        state_gradient: `state_gradient(parameters, X)` returns dE/dx, in the shape of `X`. The
            "metropolis" kernel does not use it, and takes None.
        parameter_gradient: `parameter_gradient(parameters, X, weights)` returns the sum over rows
            of weights[n] dE(X[n])/dparameters. Weights may be negative.
        n_latent: The number of variables that are never observed, and are summed out.
        kernel: "langevin" proposes moves along the gradient; "metropolis" is a random walk.

    Attributes:
        parameters: Float32, flat.
        energy, state_gradient, parameter_gradient: The functions.
        visible_location, visible_scale: Where sampling starts to look for the model's mass. They
            do not affect the density. The first `train` of a new model sets them from the data.
    """

    parameters = Parameter()
    visible_location = Parameter()
    visible_scale = Parameter()

    def __init__(
        self,
        n_visible: int,
        parameters: ArrayLike,
        energy: OfStates,
        state_gradient: OfStates | None,
        parameter_gradient: OfWeightedStates,
        *,
        n_latent: int = 0,
        kernel: str = "langevin",
    ) -> None:
        count = _checks.integer("n_visible", n_visible, 1, MAX_VARIABLES)
        self._n_latent = _checks.integer("n_latent", n_latent, 0, MAX_VARIABLES)
        self._kernel = _checks.choice("kernel", kernel, ("langevin", "metropolis"))
        values = finite_array("parameters", parameters)
        if values.ndim != 1 or values.size == 0:
            raise ValueError(
                f"parameters must be a flat array of one or more numbers, not of shape "
                f"{values.shape}"
            )
        self.energy, self.state_gradient = energy, state_gradient
        self.parameter_gradient = parameter_gradient
        self._callbacks()
        super().__init__(
            {
                "parameters": values,
                "visible_location": np.zeros(count, np.float32),
                "visible_scale": np.ones(count, np.float32),
            }
        )

    @classmethod
    def load(
        cls,
        path: FilePath,
        energy: OfStates,
        state_gradient: OfStates | None,
        parameter_gradient: OfWeightedStates,
    ) -> EBM:
        """Open a saved model or a checkpoint. A file holds no code, so give the functions again.

        Raises:
            ValueError: If the file is damaged, or holds another kind of model.
        """
        name, (header, arrays) = os.fspath(path), _storage.read(path)
        with _storage.damage(name):
            kind = header["model"]["kind"]
        if kind != "EBM":
            raise ValueError(f"{name} holds a model of kind {kind}, not an EBM; use tauboltz.load")
        with _storage.damage(name):
            options = {key: header["model"][key] for key in ("n_latent", "kernel")}
            count, parameters = len(arrays["visible_scale"]), arrays["parameters"]
        model = cls(count, parameters, energy, state_gradient, parameter_gradient, **options)
        with _storage.damage(name):
            model._adopt(header, arrays)
        return model

    @property
    def n_latent(self) -> int:
        """The number of latent variables."""
        return self._n_latent

    @property
    def kernel(self) -> str:
        """The kind of Markov kernel."""
        return self._kernel

    def __repr__(self) -> str:
        latent = f" and {self._n_latent} latent" if self._n_latent else ""
        return (
            f"<EBM of {self.n_visible} visible{latent} variables, "
            f"{len(self.parameters):,} parameters, {self._kernel} kernel>"
        )

    def _callbacks(self) -> Callbacks:
        is_langevin = self._kernel == "langevin"
        for name in ("energy", "parameter_gradient", "state_gradient")[: 2 + is_langevin]:
            if not callable(function := getattr(self, name)):
                remedy = "; kernel='metropolis' needs none" if name == "state_gradient" else ""
                raise TypeError(f"{name} must be a function, not {function!r}{remedy}")
        state_gradient = self.state_gradient if is_langevin else None
        return Callbacks(self.energy, state_gradient, self.parameter_gradient)

    def _describe(self) -> dict[str, Any]:
        return {
            "kind": "EBM",
            "n_visible": self.n_visible,
            "n_latent": self._n_latent,
            "n_parameters": len(self.parameters),
            "kernel": self._kernel,
        }

    def _sites(self) -> Sites:
        return Sites("gaussian", len(self.visible_scale), None, n_latent=self._n_latent)

    def _new_engine(self) -> _engine.Model:
        check_finite("visible_location", self.visible_location)
        if not ((self.visible_scale > 0) & (self.visible_scale < math.inf)).all():
            raise ValueError("visible_scale must be positive and finite")
        callbacks, latent = self._callbacks(), (0, self._n_latent)
        return _engine.EnergyModel(
            np.pad(self.visible_location, latent),
            np.pad(self.visible_scale, latent, constant_values=1),
            len(self.parameters),
            callbacks.state_gradient is not None,
            callbacks.evaluate,
            callbacks.differentiate,
        )

    def _initialise(self, data: Encoded) -> None:
        self.visible_location[:], self.visible_scale[:] = independent.moments(data)

    def _own_anchors(self, engine: _engine.Model, context: Context) -> _engine.Table:
        if not cast(_engine.EnergyModel, engine).locate_mass(context.local_call()):
            raise ValueError(
                "chains found no region of finite energy in which to settle; check that "
                "exp(-energy) has a finite integral, and set visible_location and visible_scale "
                "near its mass"
            )
        return sampling.fit_base(engine, context)

    def _tune_kernel(self, engine: _engine.Model, context: Context) -> None:
        self._own_anchors(engine, context)  # Steps tuned to the starting rows would bias chains.

    def _default_rate(self, n_rows: float) -> float:
        return min(0.02, 0.3 / math.sqrt(len(self.parameters)))

    def _default_l2(self, n_rows: float) -> float:
        return 0.0  # The parameters may be means or scales, which nothing should pull to zero.
