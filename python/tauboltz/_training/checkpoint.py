"""A run in a file: the model, and all else that is needed to go on with the same bits."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tauboltz import _checks, _storage
from tauboltz._cluster import Cluster
from tauboltz._models import Model
from tauboltz._models.encoding import Encoded
from tauboltz._models.parameters import finite_array
from tauboltz._training.history import N_COLUMNS, History
from tauboltz._types import Array, FilePath


@dataclass
class Snapshot:
    """The parts of a run besides the model."""

    seed: int  # The user's, or the one drawn for them.
    earlier_calls: int  # Of the chain state, before this run.
    closed_epochs: int  # Those whose validation and callbacks are done.
    history: History
    trainer: Mapping[str, Array]
    best: Mapping[str, Array]


class Checkpoint:
    """The checkpoint file of one run. The first rank reads and writes it."""

    def __init__(self, path: FilePath, model: Model, data: Encoded, run: dict[str, Any]) -> None:
        """`run` is what a file must share with this run, to be resumed."""
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be the path of a file, not {path!r}")
        # A callback may change the working directory.
        self.path = os.path.abspath(os.path.expanduser(path))
        self._model, self._cluster = model, data.cluster
        self._run, self._totals = run, data.summary.total

    def write(self, snapshot: Snapshot) -> None:
        """Replace the file."""
        if self._cluster.rank != 0:
            return
        history = snapshot.history
        run = {
            "settings": self._run,
            "seed": snapshot.seed,
            "earlier_calls": snapshot.earlier_calls,
            "closed_epochs": snapshot.closed_epochs,
            "validation_method": history.validation_method,
            "best_epoch": history.best_epoch,
        }
        arrays: dict[str, Array] = {
            **self._model._stored(),
            "run.records": history._records,
            "run.scores": history._scores,
            "run.column_totals": self._totals,
            **{f"trainer.{name}": array for name, array in snapshot.trainer.items()},
            **{f"best.{name}": array for name, array in snapshot.best.items()},
        }
        _storage.write(self.path, {**self._model._header(), "run": run}, arrays)

    def read(self, seed: int | None) -> tuple[Snapshot, Model] | None:
        """Return the run and a model with its parameters, or None if there is no file yet."""
        found = _read_once(self.path, self._cluster)
        if found is None:
            return None
        header, arrays, name = *found, self.path
        if "run" not in header:
            raise ValueError(f"{name} is a saved model, not a checkpoint; choose another path")
        with _storage.damage(name):
            difference = self._difference(header["run"], arrays["run.column_totals"], seed)
        if difference:
            raise ValueError(
                f"{name} is the checkpoint of another run: {difference}. "
                "Remove the file, or choose another path"
            )
        with _storage.damage(name):
            model = self._model.copy()
            model._adopt(header, arrays)
            return self._unpack(header["run"], arrays), model

    def _difference(self, run: Mapping[str, Any], totals: Array, seed: int | None) -> str | None:
        saved = {**run["settings"], "seed": run["seed"]}
        for key, value in {**self._run, "seed": run["seed"] if seed is None else seed}.items():
            if saved[key] != value:
                return f"its {key} is {saved[key]}, not {value}"
        if not np.allclose(totals, self._totals, rtol=1e-9, atol=1e-6):
            return "its data has other values"
        return None

    def _unpack(self, run: Mapping[str, Any], arrays: Mapping[str, Array]) -> Snapshot:
        history = History(self._run["number of batches"])
        history._extend(arrays["run.records"].reshape(-1, N_COLUMNS))
        history._scores = arrays["run.scores"].reshape(-1, 3)
        history.validation_method = run["validation_method"]
        if run["best_epoch"] is not None:
            last = int(history.validation_epochs[-1])
            history.best_epoch = _checks.integer("best_epoch", run["best_epoch"], 1, last)
        trainer, best = (
            {name.removeprefix(part): arrays[name] for name in arrays if name.startswith(part)}
            for part in ("trainer.", "best.")
        )
        if not trainer:
            raise KeyError("trainer.updates")
        if best:
            own = self._model._arrays
            best = {name: finite_array(name, best[name], own[name].shape) for name in own}
        seed, earlier_calls, closed_epochs = (
            _checks.integer(name, run[name], 0, 2**64 - 1)
            for name in ("seed", "earlier_calls", "closed_epochs")
        )
        return Snapshot(seed, earlier_calls, closed_epochs, history, trainer, best)


def _read_once(path: FilePath, cluster: Cluster) -> tuple[dict[str, Any], dict[str, Array]] | None:
    found = None
    if cluster.rank == 0:
        _storage.remove_partials(path)  # A checkpoint has one writer, so these are all abandoned.
        if Path(path).exists() and Path(path).stat().st_size > 0:
            found = _storage.read(path)
    return cluster.broadcast(found)
