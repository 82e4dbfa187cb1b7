"""Partition functions, exact and annealed, of a whole model and of rows with gaps."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from tauboltz import _engine, _progress
from tauboltz._context import Context
from tauboltz._models.encoding import Encoded
from tauboltz._models.sampling import can_enumerate, path
from tauboltz._models.strata import Strata, step_sweeps, steps_within
from tauboltz._types import Doubles, Floats

PRECISION = 0.015
# Annealing is lengthened until the log weights have one of these variances, as long as that leaves
# work for so many chains.
VARIANCES_AND_CHAINS = (0.1, 4000), (0.4, 768)
LEAST_CHAINS = 256
SPARE_CHAINS = 1.15  # Times those that the precision seems to need, so that one more round does.
REVERSE_SHARE, LEAST_REVERSE_CHAINS, MOST_REVERSE_CHAINS = 0.1, 32, 512
RARE_PATH_ERRORS, RARE_PATH_MARGIN = 0.5, 0.3
LEAST_EFFECTIVE_SIZE = 50
TOLERATED_GAP, TOLERATED_ERRORS = 0.1, 4  # Between forward and reverse annealing.
GAP_ROWS, GAP_CHAINS, GAP_STEPS = 256, 32, 100


@dataclass(frozen=True)
class Limits:
    """When annealing ends: at a standard error, or after some seconds of a nominal core."""

    seconds: float
    precision: float = PRECISION
    n_steps: int | None = None
    n_chains: int | None = None  # With `n_steps`, the work of so many replaces the seconds.

    def budget(self, engine: _engine.Model) -> float:
        """Return the steps of single chains that may be made."""
        if self.n_steps and self.n_chains:
            return self.n_steps * self.n_chains
        return steps_within(engine, self.seconds)


@dataclass(frozen=True)
class Partition:
    """A log partition function. All but the value are for annealing only."""

    value: float
    stderr: float = 0.0
    reverse: float | None = None
    reverse_stderr: float = 0.0
    effective_sample_size: float | None = None
    stopped_by: str | None = None

    def doubt(self) -> str | None:
        """Say what is wrong with an annealed value, if anything is."""
        if self.reverse is None or self.effective_sample_size is None:
            return None
        gap = abs(self.reverse - self.value)
        if gap > TOLERATED_GAP + TOLERATED_ERRORS * math.hypot(self.stderr, self.reverse_stderr):
            return f"forward and reverse annealing differ by {gap:.2g} nats"
        if self.effective_sample_size < LEAST_EFFECTIVE_SIZE:
            return f"the effective sample size is only {self.effective_sample_size:.0f}"
        return None


def exact(engine: _engine.Model, log2_states: float, context: Context) -> Partition:
    """Sum over every state."""
    with context.showing("summing over states", 2 ** min(log2_states, 64)):
        share = _engine.exact_log_partition(engine, None, context.call())
    return Partition(float(logsumexp(context.cluster.gather(share))))


def annealed(
    engine: _engine.Model, anchors: _engine.Table, limits: Limits, context: Context
) -> Partition:
    """Find strata, then anneal rounds of chains until one of the limits is reached."""
    budget = limits.budget(engine)
    with context.showing("annealing", budget * step_sweeps(engine)):
        strata = Strata(engine, anchors, budget, context, limits.n_steps or 2**31)
        n_steps = limits.n_steps or max(
            strata.steps_for(variance, strata.steps_left / n_chains)
            for variance, n_chains in VARIANCES_AND_CHAINS
        )
        draws = strata.draw(LEAST_CHAINS, n_steps)
        n_reverse = int(REVERSE_SHARE * strata.steps_left / n_steps)
        n_reverse = min(max(n_reverse, LEAST_REVERSE_CHAINS), MOST_REVERSE_CHAINS)
        inverses, path_weights = strata.reverse(draws, n_reverse, n_steps)
        path_weights += math.log(len(draws.states))
        backward, backward_variance = _log_mean(inverses)
        rounds, heaviest = [], -math.inf
        while True:
            rounds.append(
                (len(draws.states), draws.log_partition, draws.variance, draws.effective_size)
            )
            count, value, stderr, effective_size = _pool(*np.array(rounds).T)
            heaviest = max(heaviest, draws.log_weights.max() + math.log(len(draws.states)))
            # Reverse chains take paths in proportion to their mass. A path heavier than any drawn,
            # which would move the estimate by much of its error, stands for mass that is missing.
            notable = value + math.log(RARE_PATH_ERRORS * stderr * count)
            rare = max(heaviest + RARE_PATH_MARGIN, notable)
            stderr += float(np.mean(path_weights > rare))
            affordable = strata.steps_left / n_steps
            if stderr <= limits.precision or affordable < LEAST_CHAINS / 2:
                break
            wanted = count * (SPARE_CHAINS * (stderr / limits.precision) ** 2 - 1)
            draws = strata.draw(min(max(wanted, LEAST_CHAINS), affordable), n_steps)
    stopped_by = "precision" if stderr <= limits.precision else "time"
    reverse_stderr = math.sqrt(backward_variance)
    return Partition(value, stderr, -float(backward), reverse_stderr, effective_size, stopped_by)


def _pool(
    sizes: Doubles, values: Doubles, variances: Doubles, effective_sizes: Doubles
) -> tuple[float, float, float, float]:
    """Return the chains, log Z, its error and the effective size of several rounds as one."""
    count = float(sizes.sum())
    parts = values + np.log(sizes / count)
    value = float(logsumexp(parts))
    squares = np.exp(2 * (parts - value))
    stderr = math.sqrt(squares @ variances)
    return count, value, stderr, float(1 / np.sum(squares / effective_sizes))


def _log_mean(log_weights: Doubles) -> tuple[Doubles, Doubles]:
    """Return the log of the mean weight along the last axis, and its variance."""
    count = log_weights.shape[-1]
    log_mean = np.asarray(logsumexp(log_weights, axis=-1) - math.log(count))
    return log_mean, np.exp(log_weights - log_mean[..., None]).var(axis=-1, ddof=1) / count


def of_incomplete_rows(
    engine: _engine.Model, data: Encoded, rows: Floats, must_be_exact: bool, context: Context
) -> tuple[Doubles, Doubles]:
    """Return the log of each row's weight summed over its gaps, and the variance of that."""
    values, variances = np.empty(len(rows)), np.zeros(len(rows))
    seconds = 60 if must_be_exact else 1e-3 + 2 / data.n_rows
    gaps = np.isnan(rows).sum(axis=1)
    is_few = np.array([can_enumerate(engine, data.sites.log2_states(n), seconds) for n in gaps])
    if must_be_exact and not is_few.all():
        raise ValueError("a row has too many gaps to sum out exactly; use method='auto'")
    hard = np.flatnonzero(~is_few)
    with _progress.bar(context.progress, "summing out gaps", len(rows)) as advance:
        call = context.local_call()
        for row in np.flatnonzero(is_few):
            values[row] = _engine.exact_log_partition(engine, rows[row, None], call)
            advance(1)
        for first in range(0, len(hard), GAP_ROWS):
            part = hard[first : first + GAP_ROWS]
            values[part], variances[part] = _anneal_gaps(engine, rows[part], context)
            advance(len(part))
    return values, variances


def _anneal_gaps(engine: _engine.Model, rows: Floats, context: Context) -> tuple[Doubles, Doubles]:
    clamps = np.repeat(rows, GAP_CHAINS, axis=0)
    gains = _engine.anneal(engine, path(GAP_STEPS), len(clamps), clamps, context.local_call())[0]
    values, variances = _log_mean(gains.reshape(-1, GAP_CHAINS))
    bases = [_engine.base_log_partition(engine, row[None]) for row in rows]
    return values + bases + variances / 2, variances  # The log of a mean is low by the last term.
