"""Rounds of balancing. Each draws afresh from the model, so a run can stop or resume after any."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from tauboltz import _engine
from tauboltz._balance.tilt import Sample, best_tilt
from tauboltz._context import Context
from tauboltz._models import RBM, Model, sampling
from tauboltz._models.encoding import Encoded
from tauboltz._models.strata import Draws, Strata, step_sweeps, steps_within
from tauboltz._types import Doubles, Floats

# Of the budget. Rough rounds go on while they gain more nats than their noise could; then come the
# finer ones.
ROUGH_SHARE, FINER_SHARES = 0.07, (0.27, 0.6)
ROUGH_GAIN, MOST_ROUGH_ROUNDS = 3, 5
# Rough rounds that keep gaining are climbing towards a very light mode, so their tilts grow.
FIRST_CAUTIOUS_ROUNDS, EASE_GROWTH = 2, 2
# A tilt can raise a mode that no draw was in. If the rounds seem to have lost this many nats, the
# model is weighed against the one that they began with, at equal effort.
SUSPECT_LOSS, CHECK_SHARE, CHECK_ERRORS = 0.5, 0.15, 2
SETTLED_GAIN = 0.01  # A round that gains less, its noise included, is the last.
# Two-state hidden units are mostly settled within a mode, so their biases bend its shape less.
HIDDEN_EASE = 3
WEIGHT_VARIANCE = 0.4
LEAST_CHAINS, AMPLE_CHAINS, MOST_CHAINS = 256, 4000, 10_000
MOST_ROWS, MOST_ROWS_WITH_GAPS = 16_384, 4096


class Round(NamedTuple):
    """What one round saw and did. A checkpoint holds these numbers, in this order."""

    log_partition: float  # Before the tilt.
    on_partition: float  # What the tilt added to that, as far as the draws can tell.
    on_data: float  # What it added to the data's mean log weight.
    optimism: float
    seconds: float

    @property
    def gain(self) -> float:
        """The rise in likelihood that is to be expected."""
        return self.on_data - self.on_partition - self.optimism


@dataclass(frozen=True)
class Balancing:
    """What balancing gained and cost.

    Attributes:
        gain: An estimate of the rise in the data's mean log-likelihood, in nats.
        n_rounds: How often the model was sampled and tilted.
        seconds: The time that it took.
    """

    gain: float
    n_rounds: int
    seconds: float

    def __str__(self) -> str:
        rounds = f"{self.n_rounds} round{'' if self.n_rounds == 1 else 's'}"
        return f"gained about {self.gain:.2f} nats a row in {rounds}, {self.seconds:,.1f} s"


def total_gain(rounds: Sequence[Round]) -> float:
    """Return the rise in likelihood. Each round's measure of Z corrects the last one's forecast."""
    on_data = sum(each.on_data for each in rounds[:-1])
    return on_data - (rounds[-1].log_partition - rounds[0].log_partition) + rounds[-1].gain


def _gaining_streak(rounds: Sequence[Round], log_partition: float) -> int:
    """Return how many of the latest tilts truly gained, given the present log partition."""
    after = [each.log_partition for each in rounds[1:]] + [log_partition]
    gains = [each.on_data + each.log_partition - after[i] for i, each in enumerate(rounds)]
    return next((i for i, gain in enumerate(reversed(gains)) if gain <= 0), len(gains))


def summarise(rounds: Sequence[Round]) -> Balancing:
    """Add up some rounds."""
    return Balancing(max(total_gain(rounds), 0.0), len(rounds), sum(r.seconds for r in rounds))


def next_share(rounds: Sequence[Round]) -> float | None:
    """Return the budget's share for the round after these, or None if they are enough."""
    if rounds and rounds[-1].gain + 2 * rounds[-1].optimism < SETTLED_GAIN:
        return None
    n_large = next((i for i, each in enumerate(rounds) if each.gain < ROUGH_GAIN), len(rounds))
    shares = [ROUGH_SHARE] * min(n_large + 1, MOST_ROUGH_ROUNDS) + [*FINER_SHARES]
    return shares[len(rounds)] if len(rounds) < len(shares) else None


def further_rounds(
    model: Model,
    start: Model,
    data: Encoded,
    seconds: float,
    rounds: list[Round],
    context_of: Callable[[int], Context],
) -> Iterator[Round]:
    """Add the rounds that follow these, and yield each.

    The model changes only as a round ends. It was `start` before the first, and goes back to that
    if they do harm. `context_of` takes a round's number.
    """
    rows = Encoded(data.sites, data.thinned(MOST_ROWS_WITH_GAPS if data.has_gaps else MOST_ROWS))
    while share := next_share(rounds):
        began, context, engine = time.perf_counter(), context_of(len(rounds)), model._to_engine()
        is_rough = share == ROUGH_SHARE
        draws = _draw(model, engine, rows, share * seconds, is_rough, len(rounds), context)
        streak = _gaining_streak(rounds, draws.log_partition)
        n_bold = max(streak + 1 - FIRST_CAUTIOUS_ROUNDS, 0) if is_rough else 0
        changes = _tilt(engine, rows, draws, _ease(model) * EASE_GROWTH**n_bold, is_rough, context)
        made = Round(draws.log_partition, *changes, time.perf_counter() - began)
        made = context.cluster.broadcast(made)
        model._pull(engine)
        rounds.append(made)
        yield made
    # No round has measured what the last tilt did, so a large forecast is not believed.
    if total_gain(rounds) < -SUSPECT_LOSS or rounds[-1].gain > ROUGH_GAIN:
        rounds.append(_check(model, start, rows, seconds, rounds, context_of(len(rounds))))
        yield rounds[-1]


def _check(
    model: Model,
    start: Model,
    rows: Encoded,
    seconds: float,
    rounds: Sequence[Round],
    context: Context,
) -> Round:
    """Go back to the start if that is clearly better. Return a round that settles the gain."""
    began, on_data = time.perf_counter(), sum(each.on_data for each in rounds)
    before, after = (
        _draw(each, each._to_engine(), rows, CHECK_SHARE * seconds, False, len(rounds), context)
        for each in (start, model)
    )
    gain = on_data + before.log_partition - after.log_partition
    error = math.sqrt(before.variance + after.variance)
    log_partition = rounds[0].log_partition + on_data - max(gain, 0)
    made = Round(log_partition, 0, 0, 0, time.perf_counter() - began)
    made, has_lost = context.cluster.broadcast((made, gain < -CHECK_ERRORS * error))
    if has_lost:
        model._assign(start._arrays)
    return made


def _ease(model: Model) -> Floats:
    """Return how freely each bias may move, visible ones first."""
    ease = np.ones(model._arrays["visible_bias"].size, np.float32)
    if not isinstance(model, RBM):
        return ease
    hidden = HIDDEN_EASE if model.hidden in ("binary", "spin") else 1
    return np.append(ease, np.full(model.n_hidden, hidden, np.float32))


def _draw(
    model: Model,
    engine: _engine.Model,
    rows: Encoded,
    seconds: float,
    is_rough: bool,
    number: int,
    context: Context,
) -> Draws:
    anchors = rows.anchors(context.generator())
    _engine.calibrate(engine, anchors, context.local_call())
    if not is_rough and sampling.can_enumerate(engine, model._log2_states(), seconds / 3):
        states = _engine.exact_sample(engine, MOST_CHAINS, None, context.local_call())
        log_z = _engine.exact_log_partition(engine, None, context.local_call())
        log_weights = np.full(MOST_CHAINS, log_z - math.log(MOST_CHAINS))
        return Draws(log_weights, np.zeros(MOST_CHAINS, np.int64), states)
    budget = steps_within(engine, seconds)
    with context.showing(f"balancing, round {number + 1}", budget * step_sweeps(engine)):
        # At first, modes that hold much of the data may have next to no mass.
        strata = Strata(engine, anchors, budget, context, evenly=is_rough)
        n_steps = strata.steps_for(WEIGHT_VARIANCE, strata.steps_left / AMPLE_CHAINS)
        n_chains = np.clip(strata.steps_left / n_steps, LEAST_CHAINS, MOST_CHAINS)
        return strata.draw(n_chains, n_steps)


def _tilt(
    engine: _engine.Model,
    rows: Encoded,
    draws: Draws,
    ease: Floats,
    is_rough: bool,
    context: Context,
) -> tuple[float, float, float]:
    """Tilt the engine's model. Return a round's `on_partition`, `on_data` and `optimism`."""
    is_credited = np.isfinite(draws.log_weights)
    log_weights = draws.log_weights[is_credited] - draws.log_partition
    drawn = _engine.Table.of_values(draws.states[is_credited])
    seen = _engine.Table.of_values(sampling.complete(engine, rows, context))

    def log_densities() -> list[Doubles]:
        return [_engine.log_weights(engine, table, context.local_call()) for table in (seen, drawn)]

    def sample(table: _engine.Table, log_weights: Doubles) -> Sample:
        return Sample(_engine.unit_means(engine, table, context.local_call()), log_weights)

    blocks = engine.blocks()
    # Other weights could cost continuous sites their density, and couplings are read as results.
    moves_weights = "weights" in blocks and rows.sites.n_states is not None
    width = len(blocks["visible_bias"]) if moves_weights and not is_rough else None
    with np.errstate(divide="ignore"):
        data = sample(seen, np.log(rows.weights))
    tilt = best_tilt(data, sample(drawn, log_weights), ease, width, context.generator())
    # Ranks must hold the same parameters, but their linear algebra may round differently.
    tilt = context.cluster.broadcast(tilt)
    before, change = log_densities(), tilt.biases
    if tilt.weights is not None:
        blocks["weights"] += tilt.weights
    for name, block in blocks.items():
        if name.endswith("_bias"):
            block += change[: len(block)]
            change = change[len(block) :]
    engine.prepare()
    on_data, on_draws = (now - then for now, then in zip(log_densities(), before, strict=True))
    return float(logsumexp(log_weights + on_draws)), float(rows.weights @ on_data), tilt.optimism
