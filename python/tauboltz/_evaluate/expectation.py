"""Unbiased means of a user's function of the visible state."""

import math
import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from tauboltz import _checks, _engine
from tauboltz._context import Context
from tauboltz._errors import BiasWarning
from tauboltz._estimators import UCD, Source
from tauboltz._evaluate.estimate import Estimate
from tauboltz._models import Model, check_model, sampling
from tauboltz._models.sites import Sites
from tauboltz._types import Doubles, Floats, Indices

BUDGETS = 30


class _Sums:
    """Each pair's weighted sum of the function. The engine's threads call it in turn."""

    def __init__(self, f: Callable[[Floats], ArrayLike], sites: Sites, n_pairs: int) -> None:
        self.f, self.sites, self.n_pairs = f, sites, n_pairs
        self.totals: Doubles = np.zeros(0)
        self.weights = np.zeros(n_pairs)
        self.lock = threading.Lock()

    def __call__(self, pairs: Indices, weights: Floats, states: Floats) -> None:
        with self.lock:
            values = np.asarray(self.f(self.sites.restore(states)), float)
            if values.shape[:1] != (len(states),):
                raise ValueError(
                    f"f takes a batch of rows and must return a value for each, but for "
                    f"{len(states):,} rows it returned shape {values.shape}"
                )
            if not np.isfinite(values).all():
                raise ValueError("f returned NaN or infinity")
            if not self.totals.size:
                self.totals = np.zeros((self.n_pairs, *values.shape[1:]))
            seen, places = np.unique(pairs, return_inverse=True)
            shares = sparse.csr_array((weights, (places, np.arange(len(pairs)))))
            sums = shares @ values.reshape(len(values), -1)
            self.totals[seen] += sums.reshape(len(seen), *values.shape[1:])
            self.weights[seen] += np.bincount(places, weights)

    def means(self) -> Doubles:
        """Return each pair's estimate. Its weights add up to one, but for their rounding."""
        return np.asarray((self.totals.T / self.weights).T)


def expectation(
    model: Model,
    f: Callable[[Floats], ArrayLike],
    *,
    n_pairs: int = 200,
    data: Any = None,
    seed: int | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> Estimate:
    """Return an unbiased estimate of the mean of `f` under the model, with its standard error.

    Args:
        model: The model.
        f: Takes a batch of visible rows, and returns a number or an array for each.
        n_pairs: The number of independent pairs of chains. The error falls as its square root.
        data: Rows like the model's, which help to find its modes. Others are looked for too.
        seed: Fixes the result.
        n_threads: By default, every CPU that the process may use.
        progress: Whether to show a bar. By default, in a long wait on a terminal or in a notebook.

    Raises:
        RuntimeError: If an `EBM`'s coupled chains do not meet.
    """
    model = check_model(model)
    n_pairs = _checks.integer("n_pairs", n_pairs, 2, 2**24)
    if not callable(f):
        raise TypeError(f"f must be a function of a batch of rows, not {f!r}")
    context = Context(seed, n_threads, progress=progress)
    engine, sites = model._to_engine(), model._sites()
    if data is None:
        anchors = model._stand_ins(engine, context) or sampling.rough_draws(engine, 50, context)
    else:
        rows = model._encode(data)
        anchors = rows.anchors(context.generator())
        _engine.calibrate(engine, anchors, context.call())
    with context.showing("tuning pairs"):
        tuner = sampling.tune(engine, anchors, UCD(n_pairs, fallback=None), BUDGETS, context)
    if tuner is None:
        raise RuntimeError(
            "coupled chains of this model do not meet, so no unbiased mean is affordable; "
            "the mean over model.sample(n) is an approximation"
        )
    sums = _Sums(f, sites, n_pairs)
    if tuner.source() == Source.ROUNDS:
        with context.showing("running pairs", tuner.planned_sweeps(1)):
            times = _engine.run_rounds(engine, tuner, sums, context.call())
    else:
        if data is None:
            states = _engine.anneal(engine, sampling.path(50), n_pairs, None, context.call())[1]
            starts = _engine.Table.of_values(states)
        else:
            starts = rows.anchors(context.generator(), n_pairs)
        with context.showing("running pairs", tuner.planned_sweeps(1)):
            times = _engine.run_chains(engine, tuner.plan(), starts, None, sums, context.call())
    if n_cut := int(np.isinf(times).sum()):
        message = f"{n_cut} of {n_pairs} pairs never met and were cut off, so the mean is biased"
        warnings.warn(message, BiasWarning, stacklevel=2)
    means = sums.means()
    value, stderr = means.mean(axis=0), means.std(axis=0, ddof=1) / math.sqrt(n_pairs)
    if np.ndim(value) == 0:
        value, stderr = float(value), float(stderr)
    return Estimate(value, stderr, "truncated" if n_cut else "unbiased")
