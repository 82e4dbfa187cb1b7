"""Notices a model that has fallen below independent sites, whatever its chains say."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from tauboltz import _engine
from tauboltz._context import Context
from tauboltz._models import Model, independent, sampling
from tauboltz._models.encoding import Encoded

LEAST_ROWS, MOST_ROWS, MOST_VALUES = 16, 256, 2**21
N_SCOUTS, SCOUT_STEPS = 32, 8
# A fall of so many nats a row, and so many a site, is let pass. So are some standard errors.
TOLERANCE, TOLERANCE_PER_SITE, TOLERATED_ERRORS = 0.1, 0.01, 3
EXACT_SECONDS = 0.005
PERIOD = 250  # Updates between two looks.


@dataclass
class Memory:
    """What outlives a call of `train`, in its `ChainState`."""

    start: Model | None = None  # The model before training, until it has been needed.
    allowance: float = 0.0  # How far below independent sites it was. That is no fall.
    unwatched: float = math.inf  # Updates since the last look.


class Watchdog:
    """Bounds the likelihood of some training rows from above. Every rank makes every call."""

    def __init__(self, data: Encoded, context: Context, memory: Memory) -> None:
        self._data, self._context, self.memory = data, context, memory

    def fall(self, model: Model, update: int) -> float:
        """Return how many nats a row the model is below independent sites, if it has fallen."""
        memory, shortfall = self.memory, self._shortfall(model, update)
        if shortfall > 0 and memory.start:
            memory.allowance = max(self._shortfall(memory.start, update), 0.0)
        if shortfall <= 0:
            memory.allowance = 0.0
        memory.start, memory.unwatched = None, 0
        tolerance = TOLERANCE + TOLERANCE_PER_SITE * model.n_visible
        return shortfall if shortfall > memory.allowance + tolerance else 0.0

    def _shortfall(self, model: Model, update: int) -> float:
        # A context of its own, so that watching changes none of the run's streams.
        context = Context((self._context.seed + update + 1) % 2**64, self._context.n_threads)
        n_rows = min(max(MOST_VALUES // model.n_visible, LEAST_ROWS), MOST_ROWS)
        engine, rows = model._to_engine(), Encoded(model._sites(), self._data.thinned(n_rows))
        _engine.calibrate(engine, rows.anchors(context.generator()), context.call())
        values = sampling.complete(engine, rows, context)
        table = _engine.Table.of_values(values)
        misses = independent.log_likelihoods(model._base, rows.sites, values)
        misses -= _engine.log_weights(engine, table, context.call())
        mean = rows.weights @ misses
        error = math.sqrt(np.square(rows.weights * (misses - mean)).sum())
        if self._data.n_rows == rows.n_rows and not (rows.is_soft or rows.has_gaps):
            error = 0.0
        if sampling.can_enumerate(engine, model._log2_states(), EXACT_SECONDS):
            log_partition = _engine.exact_log_partition(engine, None, context.call())
        else:
            log_partition = _engine.bound_log_partition(
                engine, table, N_SCOUTS, SCOUT_STEPS, context.call()
            )
        shortfall = float(mean + log_partition - TOLERATED_ERRORS * error)
        return self._context.cluster.broadcast(math.inf if math.isnan(shortfall) else shortfall)


def warn_of_fall(nats: float, is_default: bool) -> None:
    """Tell the caller of `train` that the model is ruined, and what to do."""
    remedy = "lower the learning rate, or leave out the estimator and the optimizer"
    if is_default:
        remedy = "train a new model with a low learning rate or a larger l2"
    warnings.warn(
        f"training has failed: the model explains the training rows worse than independent sites "
        f"do, by {nats:,.1f} nats a row or more; {remedy}",
        RuntimeWarning,
        stacklevel=3,
    )
