"""A model's arrays as attributes, and the checks on what they are given."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from tauboltz._types import Array, Floats

if TYPE_CHECKING:
    from tauboltz._models.model import Model

MAX_PARAMETERS = 2**31


def finite_array(name: str, value: ArrayLike, shape: tuple[int, ...] | None = None) -> Floats:
    """Return a float32 copy of `value`, if it is finite numbers of that shape."""
    given = np.asarray(value)
    if given.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, not {given.dtype}")
    if shape is not None and given.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {given.shape}")
    with np.errstate(over="ignore"):
        array = np.array(given, np.float32, order="C")
    check_finite(name, array)
    return array


def check_finite(name: str, array: Array) -> None:
    """Name the first entry that is not finite, if there is one."""
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name}{place} is {array[tuple(place)]}, but parameters must be finite")


class Parameter:
    """An array of a model, which may be edited in place, or assigned if the shape is the same."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, model: None, owner: type) -> Self: ...
    @overload
    def __get__(self, model: Model, owner: type | None = None) -> Floats: ...
    def __get__(self, model: Model | None, owner: type | None = None) -> Self | Floats:
        if model is None:
            return self
        if self.name not in model._arrays:
            raise AttributeError(f"this model has no {self.name}")
        return model._arrays[self.name]

    def __set__(self, model: Model, value: ArrayLike) -> None:
        present = self.__get__(model)
        if value is not present:
            model._arrays[self.name] = finite_array(self.name, value, present.shape)
        model._is_fresh = False


def check_size(n_parameters: int) -> None:
    """Refuse a model that is too large, before anything is allocated."""
    if n_parameters > MAX_PARAMETERS:
        raise ValueError(
            f"the model would have {n_parameters:,} weights, but the limit is {MAX_PARAMETERS:,} "
            f"(2^{math.log2(MAX_PARAMETERS):.0f})"
        )
