"""Partition functions, exact and annealed, of a whole model and of rows with gaps."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from tauboltz import _engine
from tauboltz._context import Context
from tauboltz._models.encoding import Encoded
from tauboltz._models.sampling import can_enumerate, path, step_work
from tauboltz._types import Doubles, Floats

N_CHAINS = 256
REVERSE_ROWS, REVERSE_CHAINS = 16, 8
GAP_CHAINS, GAP_STEPS = 32, 100
SCANNED_STEPS = 600
WANTED_ERROR = 0.015
MOST_HEAVY_STATES = 2**18


@dataclass(frozen=True)
class Partition:
    """A log partition function. The last four are for annealing only."""

    value: float
    stderr: float = 0.0
    reverse: float | None = None
    reverse_stderr: float = 0.0
    effective_sample_size: float | None = None
    summed_share: float = 0.0  # Of the mass, what lies well inside the states summed exactly.

    def doubt(self) -> str | None:
        """Say what is wrong with an annealed value, if anything is, and what to do."""
        if self.reverse is None or self.effective_sample_size is None or self.summed_share > 0.99:
            return None
        # Giving n_steps would drop the exact sum.
        advice = "compare other seeds" if self.summed_share > 0.5 else "raise n_steps"
        gap = abs(self.reverse - self.value)
        # Rows that disagree widely are stuck in different modes, which excuses no gap.
        if gap > 0.1 + 3 * math.hypot(self.stderr, min(self.reverse_stderr, 0.3)):
            return f"forward and reverse annealing differ by {gap:.2g} nats; {advice}"
        if self.effective_sample_size < N_CHAINS / 10:
            return f"the effective sample size is only {self.effective_sample_size:.0f}; {advice}"
        return None


def exact(engine: _engine.Model, context: Context) -> Partition:
    """Sum over every state."""
    share = _engine.exact_log_partition(engine, None, context.call())
    return Partition(float(logsumexp(context.cluster.gather(share))))


def annealed(
    engine: _engine.Model, data: Encoded, n_steps: int | None, seconds: float, context: Context
) -> Partition:
    """Anneal in `n_steps`, or else with more and more work until it is good or the time is used."""
    if n_steps is not None:
        return _anneal_both_ways(engine, data, n_steps, context)
    chain_steps = seconds * 1e9 / step_work(engine)
    if engine.cheap_scan_sweeps():
        return _with_scans(engine, data, chain_steps, context)
    most_steps = int(
        np.clip(chain_steps / (N_CHAINS + REVERSE_ROWS * REVERSE_CHAINS), 100, 256_000)
    )
    for fraction in (256, 16, 4, 1):
        if fraction == 1 or most_steps // fraction >= 1000:
            found = _anneal_both_ways(engine, data, most_steps // fraction, context)
            if found.stderr < WANTED_ERROR and found.doubt() is None:
                break
    return found


def _with_scans(
    engine: _engine.Model, data: Encoded, chain_steps: float, context: Context
) -> Partition:
    """Chains that scan err mostly by freezing into the wrong mode, which more steps do not mend.

    So the work goes into more chains, and into choosing a base: that of the data, the uniform one,
    or that of the heaviest states which those two found.
    """
    n_steps = int(np.clip(chain_steps / (10 * N_CHAINS), 20, SCANNED_STEPS))
    bases = [data.anchors(context.generator()), None]
    pilots = [_try_base(engine, base, n_steps, context) for base in bases]
    log_weights, states = map(np.concatenate, zip(*pilots, strict=True))
    heavy = context.generator().choice(states, N_CHAINS, p=softmax(log_weights))
    bases.append(_engine.Table.of_values(heavy))
    pilots.append(_try_base(engine, bases[-1], n_steps, context))

    # Judged against the highest estimate, or a base that hides the heaviest mode would look best.
    highest = max(float(_log_mean(weights)[0]) for weights, _ in pilots)
    shares = [np.exp(np.minimum(weights - highest, 0)).mean() for weights, _ in pilots]
    best = int(np.argmax(shares))
    _set_base(engine, bases[best], context)
    wanted = N_CHAINS * float(_log_mean(pilots[best][0])[1]) / WANTED_ERROR**2
    n_chains = int(np.clip(wanted, N_CHAINS, max(0.7 * chain_steps / n_steps, N_CHAINS)))
    log_weights, ends = _gathered_forward(engine, n_steps, n_chains, context)
    whole = _with_reverse(engine, data, n_steps, log_weights, context)

    # The seeds are independent of the last chains, so the sum of the two parts stays unbiased.
    seeds = [data.anchors(context.generator()), *(_engine.Table.of_values(s) for _, s in pilots)]
    most = int(min(chain_steps, MOST_HEAVY_STATES))
    return _with_heavy_states(whole, engine, log_weights, ends, seeds, most, context)


def _with_heavy_states(
    whole: Partition,
    engine: _engine.Model,
    log_weights: Doubles,
    ends: Floats,
    seeds: list[_engine.Table],
    most: int,
    context: Context,
) -> Partition:
    """Sum the heaviest hidden states exactly, since chains can miss a narrow mode.

    The chains that gave `whole`, by their `log_weights` and `ends`, then estimate only the rest.
    """
    n_chains = len(log_weights)
    log_mass, log_unsettled, is_heavy = _engine.heavy_states(
        engine, seeds, most, _engine.Table.of_values(ends), context.local_call()
    )
    rest = np.where(is_heavy, -np.inf, log_weights)
    value = float(logsumexp(np.append(rest - math.log(n_chains), log_mass)))
    # One more chain's worth, since few or none may end outside the heavy states.
    variance = np.exp(rest - value).var(ddof=1) / n_chains + 1 / n_chains**2
    summed_share = math.exp(log_mass - value) - math.exp(min(log_unsettled - value, 0))
    return replace(whole, value=value, stderr=math.sqrt(variance), summed_share=summed_share)


def _set_base(engine: _engine.Model, anchors: _engine.Table | None, context: Context) -> None:
    if anchors is None:
        engine.clear_base()
    else:
        _engine.calibrate(engine, anchors, context.local_call())


def _try_base(
    engine: _engine.Model, anchors: _engine.Table | None, n_steps: int, context: Context
) -> tuple[Doubles, Floats]:
    _set_base(engine, anchors, context)
    return _gathered_forward(engine, n_steps, N_CHAINS, context)


def _gathered_forward(
    engine: _engine.Model, n_steps: int, n_chains: int, context: Context
) -> tuple[Doubles, Floats]:
    """As `_forward`, with the last states of all ranks."""
    log_weights, states = _forward(engine, n_steps, n_chains, context)
    context.cluster.add_up(states)
    return log_weights, states


def _forward(
    engine: _engine.Model, n_steps: int, n_chains: int, context: Context
) -> tuple[Doubles, Floats]:
    """Return each chain's estimate of the log partition function, and this rank's last states."""
    log_weights, states = _engine.anneal(
        engine, path(n_steps), n_chains, None, None, context.call()
    )
    context.cluster.add_up(log_weights)
    return log_weights + _engine.base_log_partition(engine, None), states


def _anneal_both_ways(
    engine: _engine.Model, data: Encoded, n_steps: int, context: Context
) -> Partition:
    log_weights = _forward(engine, n_steps, N_CHAINS, context)[0]
    return _with_reverse(engine, data, n_steps, log_weights, context)


def _with_reverse(
    engine: _engine.Model, data: Encoded, n_steps: int, log_weights: Doubles, context: Context
) -> Partition:
    """Return the estimate from forward weights, with a reverse run to check it."""
    n_chains, (log_mean, variance) = len(log_weights), _log_mean(log_weights)

    # Each row's chains give a conservative likelihood (Burda, Grosse and Salakhutdinov 2015).
    count = REVERSE_ROWS * REVERSE_CHAINS
    starts = data.anchors(context.generator(), REVERSE_ROWS, repeats=REVERSE_CHAINS)
    backward = _engine.anneal(engine, path(n_steps)[::-1], count, starts, None, context.call())[0]
    context.cluster.add_up(backward)
    base = _engine.base_log_partition(engine, None)
    by_row = base - _log_mean(backward.reshape(REVERSE_ROWS, REVERSE_CHAINS))[0]
    return Partition(
        float(log_mean),
        math.sqrt(variance),
        float(by_row.mean()),
        float(by_row.std(ddof=1)) / math.sqrt(REVERSE_ROWS),
        n_chains / (1 + (n_chains - 1) * float(variance)),
    )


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
    call = context.local_call()
    values[is_few] = [_engine.exact_log_partition(engine, row[None], call) for row in rows[is_few]]
    hard = np.flatnonzero(~is_few)
    for first in range(0, len(hard), 256):
        part = hard[first : first + 256]
        clamps = np.repeat(rows[part], GAP_CHAINS, axis=0)
        call = context.local_call()
        log_weights = _engine.anneal(engine, path(GAP_STEPS), len(clamps), None, clamps, call)[0]
        values[part], variances[part] = _log_mean(log_weights.reshape(-1, GAP_CHAINS))
        values[part] += variances[part] / 2  # The log of a mean is low by this much.
        values[part] += [_engine.base_log_partition(engine, row[None]) for row in rows[part]]
    return values, variances
