"""Measures meeting times, and the bias of contrastive divergence."""

import math
from typing import Any

import numpy as np

from tauboltz import _checks, _engine
from tauboltz._context import Context
from tauboltz._diagnosis.diagnosis import Diagnosis
from tauboltz._estimators import CD, UCD, Estimator, Exact, default_budget
from tauboltz._evaluate.estimate import Estimate
from tauboltz._models import Model, check_model, sampling
from tauboltz._models.encoding import Encoded
from tauboltz._training.gradient import estimate
from tauboltz._training.state import ChainState
from tauboltz._types import Doubles

BUDGETS = 30
SWEEP_COUNTS = (1, 10, 100)
REPLICATES = 12


def diagnose(
    model: Model,
    data: Any,
    *,
    n_pairs: int = 200,
    comm: Any = None,
    seed: int | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> Diagnosis:
    """Measure how a model's chains mix and how biased CD is, and say what to do. It takes seconds.

    Args:
        model: The model.
        data: The rows that chains would start from in training.
        n_pairs: The number of pairs whose meeting times are measured.
        comm: An mpi4py communicator whose ranks all make this call and share the work.
        seed: Fixes the result.
        n_threads: By default, every CPU that the process may use.
        progress: Whether to show a bar. By default, in a long wait on a terminal or in a notebook.
    """
    model, n_pairs = check_model(model), _checks.integer("n_pairs", n_pairs, 2, 2**20)
    context = Context(seed, n_threads, comm, progress)
    with context.cluster.ending_together(), context.showing("diagnosing"):
        model._check_shared(context.cluster)
        engine, rows = model._to_engine(), model._encode(data, context.cluster)
        anchors = rows.anchors(context.generator())
        _engine.calibrate(engine, anchors, context.local_call())
        budget = default_budget(engine)

        plain = sampling.tuned_plan(engine, anchors, UCD(temperatures=1), BUDGETS // 3, context)
        lag = 2 * plain.lag if plain else budget // 4
        max_steps = (6 if plain else 2) * lag + 100
        plan = _engine.Plan(lag=lag, max_steps=max_steps)
        starts = rows.anchors(context.generator(), n_pairs)
        times = _engine.run_chains(engine, plan, starts, None, 1, None, context.call())[0]
        context.cluster.add_up(times)

        best = sampling.tuned_plan(engine, anchors, UCD(), BUDGETS, context)
        cost = 6 * best.lag * best.sweeps_per_step(engine) if best else None
        unbiased = UCD(budget=max(3 * cost, budget)) if cost else None
        is_small = sampling.can_enumerate(engine, model._log2_states(), 1) and not rows.has_gaps
        reference = Exact() if is_small else unbiased
        norm, biases = _biases(model, rows, reference, budget, context) if reference else (None, {})
    return Diagnosis(
        meeting_times=times.astype(float),
        lag=lag,
        max_steps=max_steps,
        reliable=plain is not None and bool(np.isfinite(times).all()),
        cd_bias=biases,
        gradient_norm=norm,
        estimator=unbiased,
        sweeps_per_gradient=cost,
        budget=budget,
    )


def _biases(
    model: Model, data: Encoded, reference: Estimator, budget: int, context: Context
) -> tuple[Estimate | None, dict[int, Estimate]]:
    batch = Encoded(data.sites, data.thinned(), context.cluster)

    def replicates(estimator: Estimator, count: int) -> tuple[Doubles, bool]:
        found = [estimate(model, batch, estimator, ChainState(), 5, context) for _ in range(count)]
        weights = [next(iter(gradient._arrays.values())).ravel() for gradient in found]
        return np.array(weights, float), all(gradient.stats.unbiased for gradient in found)

    is_exact = isinstance(reference, Exact)
    truth, is_unbiased = replicates(reference, 1 if is_exact else REPLICATES)
    if not is_unbiased:
        return None, {}
    method = "against the exact gradient" if is_exact else "against unbiased gradients"
    biases = {}
    for k in SWEEP_COUNTS:
        estimator = CD(k, min(max(4 * budget // k, 100), 20_000))
        biases[k] = Estimate(*_norm_of_mean(replicates(estimator, REPLICATES)[0] - truth), method)
    if is_exact:
        return Estimate(float(np.linalg.norm(truth)), 0.0, "exact"), biases
    return Estimate(*_norm_of_mean(truth), "from unbiased gradients"), biases


def _norm_of_mean(draws: Doubles) -> tuple[float, float]:
    """Return the norm of the expectation of independent rows, and its jackknife error.

    Only products of different rows count, or their noise would pass for a bias.
    """
    products, count = draws @ draws.T, len(draws)
    np.fill_diagonal(products, 0)
    square = max(products.sum() / (count * (count - 1)), 0)
    left_out = (products.sum() - 2 * products.sum(axis=1)) / ((count - 1) * (count - 2))
    error = math.sqrt((count - 1) * left_out.var())
    return math.sqrt(square), math.sqrt(square + error) - math.sqrt(square)
