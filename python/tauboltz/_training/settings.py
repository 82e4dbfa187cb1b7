"""The settings of a run, with defaults that scale with the data and the model."""

import math
from dataclasses import dataclass
from typing import Any

from tauboltz import _checks
from tauboltz._balance.balance import check_balances
from tauboltz._estimators import UCD, Estimator
from tauboltz._models import EBM, RBM, Model
from tauboltz._models.encoding import Encoded
from tauboltz._optimizers import SGD, Adam, Decay, Optimizer

UPDATES_PER_ROOT_ROW, LEAST_UPDATES, MOST_UPDATES = 30, 4000, 10_000
BATCH_SIZE = 128


def _effective_rows(data: Encoded) -> float:
    return data.n_rows if data.data.weights is None else 1 / float(data.weights @ data.weights)


def _as_saved(l2: float) -> float:
    return float(f"{l2:.6g}")


def default_updates(data: Encoded) -> float:
    """Return the length of a default run, before it is rounded up to whole epochs."""
    wanted = UPDATES_PER_ROOT_ROW * math.sqrt(_effective_rows(data))
    return max(min(wanted, MOST_UPDATES), LEAST_UPDATES)


@dataclass(frozen=True)
class Settings:
    """All that decides the course of a run, apart from the model, the data and the seed."""

    estimator: Estimator
    optimizer: Optimizer
    n_epochs: int
    n_batches: int
    l1: float
    l2: float
    format_1_l2: float  # What such a checkpoint of this run holds: its default had no floor.
    centered: bool
    is_damped: bool
    is_default: bool  # Whether the run may go back from a fall, and on at a lower rate.
    balances: bool | None  # None: if the last updates were biased.

    @property
    def n_updates(self) -> int:
        """The length of the whole run."""
        return self.n_epochs * self.n_batches

    def describe(self) -> dict[str, Any]:
        """Return what a resumed run must share with its checkpoint. It may have more epochs."""
        return {
            "estimator": repr(self.estimator),
            "optimizer": self.optimizer._kind,
            "number of batches": self.n_batches,
            "l1": self.l1,
            "l2": _as_saved(self.l2),
            "centered": self.centered,
        }


@dataclass(frozen=True)
class Request:
    """The settings as the user gave them, checked before any data is read."""

    estimator: Estimator
    optimizer: Optimizer | None
    epochs: int | None
    batch_size: int | None
    l1: float
    l2: float | None
    centered: bool | None
    balance: bool | None
    has_state: bool

    def __post_init__(self) -> None:
        if not isinstance(self.optimizer, SGD | Adam | None):
            raise TypeError(f"optimizer must be SGD(...) or Adam(...), not {self.optimizer!r}")
        for name in ("epochs", "batch_size"):
            if getattr(self, name) is not None:
                _checks.integer(name, getattr(self, name))
        _checks.real("l1", self.l1, 0)
        _checks.real("l2", 0 if self.l2 is None else self.l2, 0)
        for name in ("centered", "balance"):
            if getattr(self, name) not in (None, True, False):
                raise TypeError(f"{name} must be True or False, not {getattr(self, name)!r}")

    def settle(self, model: Model, data: Encoded) -> Settings:
        """Fill in the defaults. docs/training.md gives the rules and their reasons."""
        n_effective = _effective_rows(data)
        n_batches = math.ceil(data.n_rows / (self.batch_size or BATCH_SIZE))
        is_plain = isinstance(self.optimizer, SGD)
        l2, least_l2 = self.l2, 0.0
        if l2 is None:
            l2 = 0 if is_plain else model._default_l2(n_effective)
            if self.optimizer is None and not self.has_state:
                least_l2 = model._l2_against_memorising(n_effective)
        has_own_fallback = (
            isinstance(self.estimator, UCD) and self.estimator.fallback == "persistent"
        )
        # A state marks one of many calls, which make a loop of the user's own.
        is_default = has_own_fallback and self.optimizer is None and not self.has_state
        is_default = is_default and not isinstance(model, EBM)
        if self.balance:
            check_balances(model)
        return Settings(
            estimator=self.estimator,
            optimizer=self.optimizer or Adam(Decay(model._default_rate(n_effective))),
            n_epochs=int(self.epochs or math.ceil(default_updates(data) / n_batches)),
            n_batches=n_batches,
            l1=float(self.l1),
            l2=float(max(l2, least_l2)),
            format_1_l2=_as_saved(float(l2)),
            centered=bool(not is_plain if self.centered is None else self.centered),
            is_damped=self.optimizer is None and isinstance(model, RBM),
            is_default=is_default,
            balances=None if is_default and self.balance is None else bool(self.balance),
        )
