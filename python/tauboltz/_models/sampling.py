"""Ways to draw states from a model in the engine: exact, tempered and annealed."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING

import numpy as np

from tauboltz import _engine
from tauboltz._context import Context
from tauboltz._errors import BiasWarning
from tauboltz._estimators import UCD, default_budget
from tauboltz._models.encoding import Encoded
from tauboltz._types import Floats, Indices

if TYPE_CHECKING:
    from tauboltz._models.model import Model

MOST_CHAINS = 64
MOST_ANNEALED, ANNEALED_SPACING = 512, 30
GAP_BURN_IN, GAP_DRAWS = 20, 200


def can_enumerate(engine: _engine.Model, log2_states: float, seconds: float) -> bool:
    """Return whether one core would sum over that many states in about that time."""
    return log2_states <= min(32, math.log2(2e9 * seconds / engine.sweep_work()))


def step_work(engine: _engine.Model) -> float:
    """Return about what one step of annealing costs for one chain."""
    return engine.sweep_work() * (1 + engine.cheap_scan_sweeps())


def path(n_steps: int) -> Floats:
    """Return inverse temperatures from 0 to 1."""
    return np.linspace(0, 1, n_steps + 1, dtype=np.float32)


def rough_draws(engine: _engine.Model, n_steps: int, context: Context) -> _engine.Table:
    """Return states from a short annealing."""
    states = _engine.anneal(engine, path(n_steps), 256, None, None, context.local_call())[1]
    return _engine.Table.of_values(states)


def fit_base(engine: _engine.Model, context: Context) -> _engine.Table:
    """Fit the base of continuous sites to rough draws, twice over, and return the last draws."""
    for n_steps in (30, 100):
        anchors = rough_draws(engine, n_steps, context)
        _engine.calibrate(engine, anchors, context.local_call())
    return anchors


def tuned_plan(
    engine: _engine.Model, anchors: _engine.Table, estimator: UCD, budgets: int, context: Context
) -> _engine.Plan | None:
    """Return the settings under which pairs meet within that many default budgets, if any do."""
    settings = estimator._settings(budgets * default_budget(engine))
    plan, is_feasible, _ = _engine.tune(engine, anchors, settings, True, context.call())
    return plan if is_feasible else None


def run(
    engine: _engine.Model,
    plan: _engine.Plan,
    starts: _engine.Table,
    context: Context,
    clamps: Floats | None = None,
    thinning: int = 1,
) -> Floats:
    """Return the states of each chain in turn."""
    parts: list[tuple[Indices, Floats]] = []

    def collect(chains: Indices, weights: Floats, states: Floats) -> None:
        parts.append((chains, states))

    _engine.run_chains(engine, plan, starts, clamps, thinning, collect, context.local_call())
    chains, states = map(np.concatenate, zip(*parts, strict=True))
    return np.asarray(states[np.argsort(chains, kind="stable")], np.float32)


def advance(engine: _engine.Model, data: Encoded, n_sweeps: int, context: Context) -> Floats:
    """Return where chains are after `n_sweeps` from the rows."""
    plan = _engine.Plan(burn_in=n_sweeps, length=n_sweeps)
    return np.concatenate([run(engine, plan, data.table(c), context) for c in data.share._chunks()])


def draw(model: Model, engine: _engine.Model, n_samples: int, context: Context) -> Floats:
    """Return states of the model, by the best method that is affordable."""
    if can_enumerate(engine, model._log2_states(), 2 + n_samples * 1e-4):
        return _engine.exact_sample(engine, n_samples, None, context.local_call())
    plan = tuned_plan(engine, model._own_anchors(engine, context), UCD(), 5, context)
    if plan is None:
        if not engine.is_native():
            message = "coupled chains of this model do not meet, so the samples may be far from it"
            warnings.warn(message, BiasWarning, stacklevel=3)
        n_chains = min(n_samples, MOST_ANNEALED)
        starts = _anneal(engine, n_chains, None, context)
        plan, thinning, burn_in = _engine.Plan(), ANNEALED_SPACING, 0
    else:
        n_chains = min(n_samples, MOST_CHAINS if engine.is_native() else 16 * MOST_CHAINS)
        starts = _engine.anneal(engine, path(100), n_chains, None, None, context.local_call())[1]
        thinning, burn_in = max(plan.lag // 3, 2), 3 * plan.lag + 10  # A lag is 3 mean meetings.
    length = burn_in + (math.ceil(n_samples / n_chains) - 1) * thinning
    spaced = _engine.Plan(plan.ladder, burn_in=burn_in, length=length, scans=plan.scans)
    states = run(engine, spaced, _engine.Table.of_values(starts), context, thinning=thinning)
    return states[context.generator().permutation(len(states))[:n_samples]]


def draw_given(
    model: Model, engine: _engine.Model, n_samples: int, clamps: Floats, context: Context
) -> Floats:
    """Return states that agree with the one clamp, or each with its own."""
    most_free = int(np.isnan(clamps).sum(axis=1).max())
    if not can_enumerate(engine, model._sites().log2_states(most_free), 1e-3 + 2 / len(clamps)):
        model._own_anchors(engine, context)
        clamps = np.broadcast_to(clamps, (n_samples, clamps.shape[1]))
        return _anneal(engine, n_samples, clamps, context)
    count = n_samples // len(clamps)
    return np.concatenate(
        [_engine.exact_sample(engine, count, row[None], context.local_call()) for row in clamps]
    )


def _anneal(
    engine: _engine.Model, n_samples: int, clamps: Floats | None, context: Context
) -> Floats:
    # Annealing starves the modes that are slow to enter, so most steps are at the model itself.
    n_steps = int(np.clip(1e9 / (n_samples * step_work(engine)), 100, 300))
    betas = np.concatenate([path(n_steps), np.ones(2 * n_steps, np.float32)])
    return _engine.anneal(engine, betas, n_samples, None, clamps, context.local_call())[1]


def mean_over_gaps(engine: _engine.Model, values: Floats, context: Context) -> Floats:
    """Return an RBM's hidden means, averaged over draws of each row's gaps."""
    plan = _engine.Plan(burn_in=GAP_BURN_IN, length=GAP_BURN_IN + GAP_DRAWS - 1)
    means = []
    for rows in np.array_split(values, math.ceil(len(values) / 64)):
        states = run(engine, plan, _engine.Table.of_values(rows, has_gaps=True), context, rows)
        each = _engine.hidden_means(engine, _engine.Table.of_values(states), context.local_call())
        means.append(each.reshape(len(rows), GAP_DRAWS, -1).mean(axis=1, dtype=float))
    return np.concatenate(means).astype(np.float32)
