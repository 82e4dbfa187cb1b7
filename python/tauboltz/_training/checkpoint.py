"""A run in a file: the model, and all else that is needed to go on with the same bits."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tauboltz import _checks, _storage
from tauboltz._balance.rounds import Round
from tauboltz._cluster import Cluster
from tauboltz._models import Model
from tauboltz._models.encoding import Encoded
from tauboltz._models.parameters import finite_array
from tauboltz._training.history import N_COLUMNS, History, with_sources
from tauboltz._types import Array, FilePath


@dataclass
class Snapshot:
    """The parts of a run besides the model."""

    seed: int  # The user's, or the one drawn for them.
    earlier_calls: int  # Of the chain state, before this run.
    closed_epochs: int  # Those whose validation and callbacks are done.
    history: History
    watched_updates: int = 0  # Those before the watchdog's last look.
    allowance: float = 0.0  # The watchdog's.
    trainer: Mapping[str, Array] = field(default_factory=dict)
    # Parameters: the latest, the best in validation, the last to pass the watchdog, and those after
    # the rounds of balancing. All but the first may be empty.
    trained: Mapping[str, Array] = field(default_factory=dict)
    best: Mapping[str, Array] = field(default_factory=dict)
    good: Mapping[str, Array] = field(default_factory=dict)
    balanced: Mapping[str, Array] = field(default_factory=dict)
    rounds: list[Round] = field(default_factory=list)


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
            "rollbacks": history.rollbacks,
            "watched_updates": snapshot.watched_updates,
            "allowance": snapshot.allowance,
        }
        parts = {
            "trainer": snapshot.trainer,
            "trained": snapshot.trained if snapshot.balanced else {},
            "best": snapshot.best,
            "good": snapshot.good,
        }
        arrays: dict[str, Array] = {
            **self._model._stored(),
            **(snapshot.balanced or snapshot.trained),
            "run.balancing": np.reshape(snapshot.rounds, (-1, len(Round._fields))),
            "run.records": history._records,
            "run.scores": history._scores,
            "run.column_totals": self._totals,
            **{f"{part}.{name}": each[name] for part, each in parts.items() for name in each},
        }
        _storage.write(self.path, {**self._model._header(), "run": run}, arrays)

    def read(self, seed: int | None, format_1_l2: float) -> tuple[Snapshot, Model] | None:
        """Return the run and a model with its parameters, or None if there is no file yet."""
        found = _read_once(self.path, self._cluster)
        if found is None:
            return None
        header, arrays, name = *found, self.path
        if "run" not in header:
            raise ValueError(f"{name} is a saved model, not a checkpoint; choose another path")
        with _storage.damage(name):
            settings = header["run"]["settings"]
            if header["format_version"] == 1 and settings["l2"] == format_1_l2:
                settings["l2"] = self._run["l2"]
            difference = self._difference(header["run"], arrays["run.column_totals"], seed)
        if difference:
            raise ValueError(
                f"{name} is the checkpoint of another run: {difference}. "
                "Remove the file, or choose another path"
            )
        with _storage.damage(name):
            model = self._model.copy()
            model._adopt(header, arrays)
            run = dict(header["run"])
            if header["format_version"] == 1:
                run |= {"rollbacks": [], "watched_updates": 0, "allowance": 0.0}
                arrays["run.balancing"] = np.empty(0)
            snapshot = self._unpack(run, arrays)
            if snapshot.rounds:
                snapshot.balanced = model.copy()._arrays
                model._assign(self._parameters("trained", arrays))
            return snapshot, model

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
        records = with_sources(arrays["run.records"], self._run["estimator"].startswith("UCD"))
        history._extend(records.reshape(-1, N_COLUMNS))
        history._scores = arrays["run.scores"].reshape(-1, 3)
        history.validation_method = run["validation_method"]
        if run["best_epoch"] is not None:
            last = int(history.validation_epochs[-1])
            history.best_epoch = _checks.integer("best_epoch", run["best_epoch"], 1, last)
        history.rollbacks = [_checks.integer("rollbacks", each) for each in run["rollbacks"]]
        seed, earlier_calls, closed_epochs, watched_updates = (
            _checks.integer(name, run[name], 0, 2**64 - 1)
            for name in ("seed", "earlier_calls", "closed_epochs", "watched_updates")
        )
        allowance = _checks.real("allowance", run["allowance"], 0)
        snapshot = Snapshot(seed, earlier_calls, closed_epochs, history, watched_updates, allowance)
        snapshot.trainer = _part("trainer", arrays)
        if not snapshot.trainer:
            raise KeyError("trainer.updates")
        for name in ("best", "good"):
            if _part(name, arrays):
                setattr(snapshot, name, self._parameters(name, arrays))
        records = arrays["run.balancing"].reshape(-1, len(Round._fields))
        if not np.isfinite(records).all():
            raise ValueError("run.balancing is not finite")
        snapshot.rounds = [Round(*record) for record in records.tolist()]
        return snapshot

    def _parameters(self, part: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
        own = self._model._arrays
        return {n: finite_array(n, arrays[f"{part}.{n}"], own[n].shape) for n in own}


def _part(part: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    prefix = f"{part}."
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def _read_once(path: FilePath, cluster: Cluster) -> tuple[dict[str, Any], dict[str, Array]] | None:
    found = None
    if cluster.rank == 0:
        _storage.remove_partials(path)  # A checkpoint has one writer, so these are all abandoned.
        if Path(path).exists() and Path(path).stat().st_size > 0:
            found = _storage.read(path)
    return cluster.broadcast(found)
