"""Measures meeting times, the bias of contrastive divergence, and the cost of having none."""

import math
from typing import Any

import numpy as np

from tauboltz import _checks, _engine
from tauboltz._context import Context
from tauboltz._diagnosis.diagnosis import Diagnosis
from tauboltz._estimators import CD, COUPLINGS, UCD, Estimator, Exact, default_budget
from tauboltz._evaluate.estimate import Estimate
from tauboltz._models import Model, check_model, sampling
from tauboltz._models.encoding import Encoded
from tauboltz._training.gradient import estimate
from tauboltz._training.settings import default_updates
from tauboltz._training.state import ChainState
from tauboltz._types import Doubles

BUDGETS = 30
SWEEP_COUNTS = (1, 10, 100)
REPLICATES = 12
MOST_SECONDS = 30  # Of a nominal core, for the replicates of an unbiased gradient.
CLEAR_ERRORS, ROUNDING = 6, 1e-3  # A bias beyond so many standard errors, plus this, is real.
HEADROOM = 2  # Of a budget, over the cost that one pilot found.
WITH_PILOTS = 7 / 6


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
    """Measure how a model's chains mix and how biased CD is, and say what to do.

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

        plain = sampling.tune(engine, anchors, UCD(temperatures=1), BUDGETS // 3, context)
        lag = 2 * plain.plan().lag if plain else budget // 4
        max_steps = (6 if plain else 2) * lag + 100
        plan = _engine.Plan(lag=lag, max_steps=max_steps)
        starts = rows.anchors(context.generator(), n_pairs)
        times = _engine.run_chains(engine, plan, starts, None, None, context.call())
        context.cluster.add_up(times)
        is_reliable = plain is not None and bool(np.isfinite(times).all())

        best = sampling.tune(engine, anchors, UCD(fallback=None), BUDGETS, context)
        cost = round(best.planned_sweeps(1)) if best else None
        unbiased = None if cost is None else _advised(cost, budget, engine.is_native())
        seconds = (cost or math.inf) * engine.sweep_work() * 1e-9
        is_small = sampling.can_enumerate(engine, model._log2_states(), 1) and not rows.has_gaps
        affordable = unbiased if REPLICATES * seconds < MOST_SECONDS else None

        gradients = _Gradients(model, rows, Exact() if is_small else affordable, context)
        is_confirmed = None
        if is_small and affordable:
            is_confirmed = gradients.agree(affordable)
        if is_small and is_reliable:
            is_reliable = gradients.agree(UCD(lag=lag, temperatures=1, start="data"))
        biases = gradients.biases_of_cd(budget)
    n_updates = default_updates(rows)
    return Diagnosis(
        meeting_times=times.astype(float),
        lag=lag,
        max_steps=max_steps,
        reliable=is_reliable,
        cd_bias=biases,
        gradient_norm=gradients.norm(),
        estimator=None if is_confirmed is False else unbiased,
        sweeps_per_gradient=cost,
        budget=budget,
        coupling=COUPLINGS[best.source()] if best else None,
        core_hours=n_updates * seconds * WITH_PILOTS / 3600 if best else None,
        agrees_with_exact=is_confirmed,
    )


def _advised(cost: int, budget: int, can_anneal: bool) -> UCD:
    """Return settings that stay unbiased where a gradient costs that many sweeps."""
    if HEADROOM * cost <= budget:
        return UCD()
    return UCD(fallback=None) if can_anneal else UCD(budget=HEADROOM * cost)


class _Gradients:
    """Gradients of the weights by several estimators, beside those of a reference."""

    def __init__(
        self, model: Model, data: Encoded, reference: Estimator | None, context: Context
    ) -> None:
        self._model, self._context = model, context
        self._batch = Encoded(data.sites, data.thinned(), context.cluster)
        self._is_exact = isinstance(reference, Exact)
        self._truth: Doubles = np.empty(0)  # Its replicates, if there is an unbiased one.
        if reference:
            truth, is_unbiased = self._replicates(reference, 1 if self._is_exact else REPLICATES)
            self._truth = truth if is_unbiased else self._truth

    def _replicates(self, estimator: Estimator, count: int = REPLICATES) -> tuple[Doubles, bool]:
        state = ChainState()  # One pilot serves all. Unbiased gradients are uncorrelated even so.
        found = [
            estimate(self._model, self._batch, estimator, state, 5, self._context)
            for _ in range(count)
        ]
        weights = [next(iter(gradient._arrays.values())).ravel() for gradient in found]
        return np.array(weights, float), all(gradient.stats.unbiased for gradient in found)

    def _bias(self, estimator: Estimator) -> tuple[float, float]:
        return _norm_of_mean(self._replicates(estimator)[0] - self._truth)

    def agree(self, estimator: Estimator) -> bool:
        """Return whether the estimator's mean is the reference's, within its noise."""
        bias, error = self._bias(estimator)
        return bias <= CLEAR_ERRORS * error + ROUNDING

    def biases_of_cd(self, budget: int) -> dict[int, Estimate]:
        """Return the norm of CD-k's bias for each k, if there is a reference."""
        if not len(self._truth):
            return {}
        method = "against the exact gradient" if self._is_exact else "against unbiased gradients"
        return {
            k: Estimate(*self._bias(CD(k, min(max(4 * budget // k, 100), 20_000))), method)
            for k in SWEEP_COUNTS
        }

    def norm(self) -> Estimate | None:
        """Return the norm of the reference's gradient, if there is one."""
        if not len(self._truth):
            return None
        if self._is_exact:
            return Estimate(float(np.linalg.norm(self._truth)), 0.0, "exact")
        return Estimate(*_norm_of_mean(self._truth), "from unbiased gradients")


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
