"""Ways to draw states from a model in the engine: exact, by plain chains, and annealed."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from tauboltz import _engine
from tauboltz._context import Context
from tauboltz._estimators import UCD, Source, default_budget
from tauboltz._models.encoding import Encoded
from tauboltz._models.strata import steps_within
from tauboltz._types import Floats, Indices

if TYPE_CHECKING:
    from tauboltz._models.model import Model

GAP_BURN_IN, GAP_DRAWS = 20, 200
FILLING_STEPS = 15


def can_enumerate(engine: _engine.Model, log2_states: float, seconds: float) -> bool:
    """Return whether one core would sum over that many states in about that time."""
    return log2_states <= min(32, math.log2(2e9 * seconds / engine.sweep_work()))


def path(n_steps: int) -> Floats:
    """Return inverse temperatures from 0 to 1."""
    return np.linspace(0, 1, n_steps + 1, dtype=np.float32)


def rough_draws(engine: _engine.Model, n_steps: int, context: Context) -> _engine.Table:
    """Return states from a short annealing."""
    states = _engine.anneal(engine, path(n_steps), 256, None, context.local_call())[1]
    return _engine.Table.of_values(states)


def fit_base(engine: _engine.Model, context: Context) -> _engine.Table:
    """Fit the base of continuous sites to rough draws, twice over, and return the last draws."""
    for n_steps in (30, 100):
        anchors = rough_draws(engine, n_steps, context)
        _engine.calibrate(engine, anchors, context.local_call())
    return anchors


def tune(
    engine: _engine.Model, anchors: _engine.Table, estimator: UCD, budgets: int, context: Context
) -> _engine.Tuner | None:
    """Return the settings under which pairs meet, if any do within that many default budgets.

    With no fallback, annealing may go beyond them.
    """
    settings = estimator._settings(budgets * default_budget(engine))
    may_give_up = estimator.fallback is not None or not engine.is_native()
    tuner = _engine.tune(engine, anchors, settings, may_give_up, context.call())
    return None if tuner.source() == Source.FALLBACK else tuner


def run(
    engine: _engine.Model,
    plan: _engine.Plan,
    starts: _engine.Table,
    context: Context,
    clamps: Floats | None = None,
) -> Floats:
    """Return the states of each chain in turn."""
    parts: list[tuple[Indices, Floats]] = []

    def collect(chains: Indices, weights: Floats, states: Floats) -> None:
        parts.append((chains, states))

    _engine.run_chains(engine, plan, starts, clamps, collect, context.local_call())
    chains, states = map(np.concatenate, zip(*parts, strict=True))
    return np.asarray(states[np.argsort(chains, kind="stable")], np.float32)


def advance(engine: _engine.Model, data: Encoded, n_sweeps: int, context: Context) -> Floats:
    """Return where chains are after `n_sweeps` from the rows."""
    plan = _engine.Plan(burn_in=n_sweeps, length=n_sweeps)
    return np.concatenate([run(engine, plan, data.table(c), context) for c in data.share._chunks()])


def draw_given(
    model: Model, engine: _engine.Model, n_samples: int, clamps: Floats, context: Context
) -> Floats:
    """Return states that agree with the one clamp, or each with its own."""
    most_free = int(np.isnan(clamps).sum(axis=1).max())
    if not can_enumerate(engine, model._sites().log2_states(most_free), 1e-3 + 2 / len(clamps)):
        model._own_anchors(engine, context)
        clamps = np.broadcast_to(clamps, (n_samples, clamps.shape[1]))
        return _anneal_free_sites(engine, clamps, context)
    count = n_samples // len(clamps)
    return np.concatenate(
        [_engine.exact_sample(engine, count, row[None], context.local_call()) for row in clamps]
    )


def _anneal_free_sites(engine: _engine.Model, clamps: Floats, context: Context) -> Floats:
    # Annealing starves the modes that are slow to enter, so most steps are at the model itself.
    n_steps = int(np.clip(steps_within(engine, 1.5) / len(clamps), 100, 300))
    betas = np.concatenate([path(n_steps), np.ones(2 * n_steps, np.float32)])
    with context.showing("sampling", len(clamps) * 3 * n_steps):
        return _engine.anneal(engine, betas, len(clamps), clamps, context.call())[1]


def complete(engine: _engine.Model, rows: Encoded, context: Context) -> Floats:
    """Return rows that one rank holds as states: with bits for probabilities, and gaps drawn."""
    values = rows.values(slice(None))
    if rows.is_soft:
        return (context.generator().random(values.shape, np.float32) < values).astype(np.float32)
    if not rows.has_gaps:
        return values
    betas = np.concatenate([path(FILLING_STEPS), np.ones(FILLING_STEPS, np.float32)])
    return _engine.anneal(engine, betas, len(values), values, context.call())[1]


def mean_over_gaps(engine: _engine.Model, values: Floats, context: Context) -> Floats:
    """Return an RBM's hidden means, averaged over draws of each row's gaps."""
    plan = _engine.Plan(burn_in=GAP_BURN_IN, length=GAP_BURN_IN + GAP_DRAWS - 1)
    means = []
    for rows in np.array_split(values, math.ceil(len(values) / 64)):
        states = run(engine, plan, _engine.Table.of_values(rows, has_gaps=True), context, rows)
        each = _engine.hidden_means(engine, _engine.Table.of_values(states), context.local_call())
        means.append(each.reshape(len(rows), GAP_DRAWS, -1).mean(axis=1, dtype=float))
    return np.concatenate(means).astype(np.float32)
