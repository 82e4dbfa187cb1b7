"""The chains, tuning and optimizer moments that outlive an update."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from tauboltz import _engine
from tauboltz._errors import DivergenceError
from tauboltz._estimators import RENEWAL, UCD, Estimator, Exact, Workload, default_budget
from tauboltz._evaluate.likelihood import check_exact
from tauboltz._models import EBM, Model
from tauboltz._models.encoding import Encoded
from tauboltz._optimizers import SGD, Optimizer
from tauboltz._training.watchdog import Memory
from tauboltz._types import Array


class ChainState:
    """Keeps chains, tuning and optimizer moments between calls of `gradient` or `train`.

    Make one for each model, and pass it as `state=` each time. It starts afresh if the estimator,
    the kind of optimizer or the model's shape changes. A number of persistent chains that was left
    to the batch size stays that of the first call. It can be pickled.
    """

    def __init__(self) -> None:
        self._key: list[Any] = []
        self._parts: tuple[_engine.Model, _engine.Trainer] | None = None
        self._saved: dict[str, Array] | None = None  # From a pickle, until it is next used.
        self._calls = 0
        self._has_warned = False
        self._watched = Memory()
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            saved = self._parts[1].save(_engine.Call(0, 1)) if self._parts else self._saved
        return {"_key": self._key, "_saved": saved, "_calls": self._calls}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(vars(ChainState()), **saved)

    @contextlib.contextmanager
    def _using(
        self,
        model: Model,
        estimator: Estimator,
        optimizer: Optimizer | None,
        batch_size: int,
        budgets: int = 1,
    ) -> Iterator[tuple[_engine.Model, _engine.Trainer]]:
        """Lend the engine's model and trainer. The caller copies the parameters in."""
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("this ChainState is in use; each thread and each run needs its own")
        try:
            key = [model._describe(), estimator, optimizer._kind if optimizer else None]
            if key != self._key:
                self._parts, self._saved, self._key = None, None, key
            if self._parts is None or not self._parts[0].is_native():
                self._parts = self._build(model, estimator, optimizer, batch_size, budgets)
            yield self._parts
            self._calls += 1
        except (DivergenceError, ValueError):
            self._key = []  # The moments may be infinite, or half loaded from a damaged file.
            raise
        finally:
            self._lock.release()

    def _build(
        self,
        model: Model,
        estimator: Estimator,
        optimizer: Optimizer | None,
        batch_size: int,
        budgets: int,
    ) -> tuple[_engine.Model, _engine.Trainer]:
        # A model that is not native holds the user's functions, which may have changed.
        saved = self._parts[1].save(_engine.Call(0, 1)) if self._parts else self._saved
        engine = model._new_engine()
        # It is Adam's steps that run away. Renewal would only make the modes' shares drift.
        renewal = 0 if isinstance(optimizer, SGD) else RENEWAL
        workload = Workload(
            budgets * default_budget(engine),
            batch_size,
            engine.cheap_scan_sweeps(),
            budgets > 1,
            renewal,
        )
        trainer = _engine.Trainer(engine, estimator._build(workload))
        if optimizer is not None:
            optimizer._install(trainer)
        if saved is not None:
            trainer.load(saved)
        self._saved = None
        return engine, trainer


def check_applies(estimator: Estimator, model: Model, data: Encoded) -> None:
    """Refuse the exact gradient where there is none, and strata where there can be none."""
    if isinstance(estimator, UCD) and estimator.coupling == "annealed" and isinstance(model, EBM):
        raise ValueError("coupling='annealed' needs an RBM or a BoltzmannMachine; use UCD()")
    if isinstance(estimator, Exact):
        check_exact(model, "Exact()", "UCD()")
        if data.has_gaps and data.sites.n_states is None:
            raise ValueError("Exact() cannot sum out gaps in continuous data; use UCD()")


def check_state(state: object) -> ChainState:
    """Return the state, or a new one for None."""
    if state is not None and not isinstance(state, ChainState):
        raise TypeError(f"state must be a ChainState, not {type(state).__name__}")
    return state or ChainState()
