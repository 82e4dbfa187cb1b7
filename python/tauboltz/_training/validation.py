"""Scores the model during a run, and remembers the best one."""

import math
from typing import Any

import numpy as np

from tauboltz import _checks
from tauboltz._context import Context
from tauboltz._evaluate.likelihood import measure
from tauboltz._evaluate.partition import Limits
from tauboltz._models import RBM, Model
from tauboltz._models.encoding import Encoded
from tauboltz._models.sampling import can_enumerate
from tauboltz._training.history import History
from tauboltz._types import Array

MOST_SCORES = 200
CORE_SECONDS = 0.5
# Scores may take this share of the training's nominal work, or else this many seconds in all.
WORK_SHARE, FREE_SECONDS = 0.15, 0.5
# Nominal nanoseconds of the pseudo-likelihood, for each other state of a site and for each field.
VARIANT_NANOSECONDS, FIELD_NANOSECONDS = 60, 0.6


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
        self._n_rows, self._n_training_rows = held_out.n_rows, training.n_rows
        self.best: dict[str, Array] = {}
        self._sweep_seconds = model._new_engine().sweep_work() * 1e-9
        self._seconds = sum(self._cost(len(rows), is_quick) for rows in self._sets)

    def _cost(self, n_rows: int, is_quick: bool) -> float:
        """Return the nominal seconds of one score."""
        model, sites = self._model, self._model._sites()
        if self._method == "pseudo":
            n_fields = model.n_hidden if isinstance(model, RBM) else sites.count
            n_variants = n_rows * sites.count * ((sites.n_states or 2) - 1)
            return n_variants * (VARIANT_NANOSECONDS + FIELD_NANOSECONDS * n_fields) * 1e-9
        scoring = n_rows * self._sweep_seconds
        if is_quick:
            return float(scoring + 2 ** model._log2_states() * self._sweep_seconds / 2)
        return scoring + (0 if model._has_closed_form() else CORE_SECONDS)

    def describe(self) -> str:
        """Return what makes the scores of a resumed run comparable with the earlier ones."""
        kind = "with no early stopping" if self._patience is None else "with early stopping"
        return f"{self._n_rows} rows {kind}"

    @staticmethod
    def interval(n_epochs: int) -> int:
        """Return the least number of epochs between scores."""
        return math.ceil(n_epochs / MOST_SCORES)

    def is_due(self, history: History, epoch: int, n_epochs: int) -> bool:
        """Return whether to score this epoch. No clock decides, so that a seed fixes the result."""
        scored = history.validation_epochs
        if epoch in scored or epoch == n_epochs:
            return epoch not in scored
        n_sweeps = history._total_sweeps() + epoch * self._n_training_rows
        allowed = max(WORK_SHARE * n_sweeps * self._sweep_seconds, FREE_SECONDS * epoch / n_epochs)
        return epoch % self.interval(n_epochs) == 0 and (len(scored) + 1) * self._seconds <= allowed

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
