"""Checks on arguments and optional packages, with errors that name the cause."""

import importlib
import math
import numbers
from collections.abc import Collection, Iterable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

MAX_COUNT = 2**31 - 1
MAX_SEED = 2**64 - 1


def integer(name: str, value: object, minimum: int = 1, maximum: int = MAX_COUNT) -> int:
    """Return `value` as an int, if it is a whole number in the range."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum:,}, not {value}")
    if int(value) > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, not {int(value):,}")
    return int(value)


def real(name: str, value: object, minimum: float = -math.inf, maximum: float = math.inf) -> float:
    """Return `value` as a float, if it is a finite number in the closed range."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {number}")
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum:g}, not {number:g}")
    if number > maximum:
        raise ValueError(f"{name} must be at most {maximum:g}, not {number:g}")
    return number


def positive(name: str, value: object) -> float:
    """Return `value` as a float, if it is finite and above zero."""
    number = real(name, value)
    if number <= 0:
        raise ValueError(f"{name} must be positive, not {number:g}")
    return number


def choice(name: str, value: object, options: Collection[str]) -> str:
    """Return `value`, if it is one of the options."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def generator(seed: int | None) -> np.random.Generator:
    """Return NumPy's generator for a user's seed, if it is one that the whole package takes."""
    return np.random.default_rng(None if seed is None else integer("seed", seed, 0, MAX_SEED))


def column_order(name: str, found: Iterable[object] | None, known: Iterable[object] | None) -> None:
    """Refuse columns that have names of the training data's in another order."""
    if found is None or known is None:
        return
    names, expected = list(map(str, found)), list(map(str, known))
    shared = set(names) & set(expected)
    ours, theirs = ([each for each in side if each in shared] for side in (names, expected))
    if ours != theirs and sorted(ours) == sorted(theirs):
        place = next(i for i in range(len(names)) if names[i] != expected[i])
        raise ValueError(
            f"{name}: column {place} is {names[place]!r}, but in training it was "
            f"{expected[place]!r}; put the columns in the same order"
        )


def like_training(name: str, data: object, metadata: Mapping[str, Any]) -> None:
    """Refuse data whose column names or alphabet show that a model would misread it."""
    is_series = hasattr(data, "iloc") and getattr(data, "ndim", 2) == 1
    found = getattr(data, "index" if is_series else "columns", None)
    column_order(name, found, metadata.get("columns"))
    alphabet, known = getattr(data, "alphabet", None), metadata.get("alphabet")
    if isinstance(alphabet, str) and known and alphabet != known:
        raise ValueError(
            f"{name} has the alphabet {alphabet}, but the model has {known}; "
            f"read it with alphabet={known!r}"
        )


def require(module: str, extra: str) -> ModuleType:
    """Import an optional package, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{module.partition('.')[0]} is needed here but could not be imported; "
            f"install it, or install tauboltz with its [{extra}] extra"
        ) from error
