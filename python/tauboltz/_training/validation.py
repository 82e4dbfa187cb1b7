"""Scores the model during a run, and remembers the best one."""

import math
from typing import Any

import numpy as np

from tauboltz import _checks
from tauboltz._context import Context
from tauboltz._evaluate.likelihood import measure
from tauboltz._evaluate.partition import Limits
from tauboltz._models import Model
from tauboltz._models.encoding import Encoded
from tauboltz._models.sampling import can_enumerate
from tauboltz._training.history import History
from tauboltz._types import Array

MOST_SCORES = 200
CORE_SECONDS = 0.5


class Validation:
    """Uses the exact likelihood where it is quick, else the pseudo-likelihood, else short AIS."""

    def __init__(
        self, model: Model, training: Encoded, data: Any, patience: int | None, context: Context
    ) -> None:
        self._model, self._patience, self._context = model, patience, context
        try:
            held_out = model._encode(data, context.cluster)
            known = {"columns": training.data.columns, "alphabet": training.data.alphabet}
            _checks.like_training(held_out.data._file or "X", held_out.data, known)
        except ValueError as error:
            raise ValueError(f"in the validation data, {error}") from error
        is_quick = can_enumerate(model._new_engine(), model._log2_states(), CORE_SECONDS)
        has_pseudo = training.sites.n_states and not (held_out.has_gaps or training.has_gaps)
        self._method = "pseudo" if has_pseudo and not is_quick else "auto"
        is_slow = self._method == "pseudo" or held_out.has_gaps
        self._sets = [training.thinned(), held_out.thinned() if is_slow else held_out.data]
        self._n_rows = held_out.n_rows
        self.best: dict[str, Array] = {}

    def describe(self) -> str:
        """Return what makes the scores of a resumed run comparable with the earlier ones."""
        kind = "with no early stopping" if self._patience is None else "with early stopping"
        return f"{self._n_rows} rows {kind}"

    @staticmethod
    def interval(n_epochs: int) -> int:
        """Return the number of epochs between scores."""
        return math.ceil(n_epochs / MOST_SCORES)

    def score(self, history: History, epoch: int) -> None:
        """Add the present model's scores to the history."""
        # One seed for every epoch, so that the noise of the curve does not choose the best.
        context = Context(self._context.seed, self._context.n_threads, self._context.cluster.comm)
        scores, methods = [], []
        for data in self._sets:
            rows = Encoded(self._model._sites(), data, context.cluster)
            estimate = measure(self._model, rows, self._method, Limits(CORE_SECONDS), context)[0]
            scores.append(estimate.value)
            methods.append(estimate.method)
        if scores[1] > history.validation.max(initial=-math.inf):
            history.best_epoch = epoch
            if self._patience is not None:
                self.best = self._model.copy()._arrays
        # One label stands over both curves, so it must not flatter either.
        history.validation_method = min(methods, key=lambda name: ("exact" in name, -len(name)))
        history._scores = np.vstack([history._scores, [epoch, *scores]])

    def is_exhausted(self, history: History) -> bool:
        """Return whether the score has not improved for `patience` epochs."""
        if self._patience is None or history.best_epoch is None:
            return False
        return bool(history.validation_epochs[-1] - history.best_epoch >= self._patience)

    def restore_best(self) -> None:
        """Put the best parameters back, if early stopping was asked for."""
        for name, array in self.best.items():
            self._model._arrays[name][...] = array
