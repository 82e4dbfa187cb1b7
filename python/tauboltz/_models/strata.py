"""Weighted draws from a model by stratified annealing, within a budget of work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logsumexp

from tauboltz import _engine
from tauboltz._context import Context
from tauboltz._types import Doubles, Floats, Indices

PILOT_SHARE = 0.3  # Of the budget. The search for modes is part of it.
LEAST_ROUND = 0.1  # Of the chains so far. Fewer are not worth another round.
MOST_STEPS = 1e15  # More than any machine makes.
ROUND_VALUES = 2**24  # The most that one round's states may hold.


def step_sweeps(engine: _engine.Model) -> int:
    """Return what one step of one annealed chain counts as."""
    return 1 + engine.cheap_scan_sweeps()


def steps_within(engine: _engine.Model, seconds: float) -> float:
    """Return the steps of single chains that a nominal core makes in that time."""
    step_nanoseconds = engine.sweep_work() * engine.annealing_cost() * step_sweeps(engine)
    return min(seconds * 1e9 / step_nanoseconds, MOST_STEPS)


@dataclass(frozen=True)
class Draws:
    """States of the model, whose weights add up to an unbiased estimate of Z."""

    log_weights: Doubles
    strata: Indices
    states: Floats

    @classmethod
    def join(cls, rounds: Sequence[Self]) -> Self:
        """Return independent rounds as one, in which each counts by its chains."""
        count = sum(len(each.states) for each in rounds)
        return cls(
            np.concatenate([r.log_weights + math.log(len(r.states) / count) for r in rounds]),
            np.concatenate([each.strata for each in rounds]),
            np.concatenate([each.states for each in rounds]),
        )

    @cached_property
    def log_partition(self) -> float:
        """The log of that estimate."""
        return float(logsumexp(self.log_weights))

    @cached_property
    def weights(self) -> Doubles:
        """The weights as shares."""
        if not math.isfinite(self.log_partition):
            raise ValueError(
                "no annealed chain ended with a finite weight: the parameters are too large, "
                "or the model has no mass where its chains start"
            )
        return np.exp(self.log_weights - self.log_partition)

    @property
    def effective_size(self) -> float:
        """How many equally weighted draws these are worth."""
        return float(1 / np.square(self.weights).sum())

    @property
    def variance(self) -> float:
        """That of the log partition function. Only differences within a stratum count.

        The heaviest draw counts once more, for those that are too rare to have shown.
        """
        sizes = np.bincount(self.strata)[self.strata]
        misses = self.weights - np.bincount(self.strata, self.weights)[self.strata] / sizes
        return float(np.sum(misses**2 * sizes / (sizes - 1)) + self.weights.max() ** 2)

    def capped(self) -> Self:
        """Return the draws with no share above one over the root of their number (Ionides 2008).

        Where one lucky chain would stand for a large part of the mass, this bias is the less harm.
        """
        cap = self.log_partition - math.log(len(self.states)) / 2
        return replace(self, log_weights=np.minimum(self.log_weights, cap))

    def resample(self, count: int, generator: np.random.Generator) -> Indices:
        """Choose draws by weight, in a random order, with as few repeats as the weights allow."""
        passed = np.cumsum(self.weights)
        points = (np.arange(count) + generator.random()) * (passed[-1] / count)
        return generator.permutation(np.searchsorted(passed, points))


class Strata:
    """A model's strata, found and tuned for a budget of steps of single chains.

    Every rank makes every call, and gets all the results.
    """

    def __init__(
        self,
        engine: _engine.Model,
        anchors: _engine.Table | None,
        budget: float,
        context: Context,
        most_steps: int = 2**31,
        evenly: bool = False,
    ) -> None:
        """The engine's own base must be set. It is the only one for a user's energy.

        With `evenly`, light modes get as many chains as heavy ones.
        """
        self._budget, self._context = budget, context
        self._strata = _engine.Strata(engine)
        self._round_chains = max(ROUND_VALUES // engine.n_sites(), 256)
        effort = _engine.Effort(engine, PILOT_SHARE * budget, most_steps, evenly)
        if engine.is_native():
            self._strata.search(anchors, effort, context.call())
        else:
            self._strata.tune(effort, context.call())
        self._strata.tune(effort, context.call())

    @property
    def steps_left(self) -> float:
        """What remains of the budget."""
        return max(self._budget - self._strata.steps, 0)

    def steps_for(self, variance: float, most: float) -> int:
        """Return the length at which log weights have about that variance, or else the most."""
        shortest = self._strata.steps_for(math.inf)  # The credits suit no shorter annealing.
        return max(min(self._strata.steps_for(variance), int(most)), shortest)

    def draw(self, n_chains: float, n_steps: int) -> Draws:
        """Anneal about that many chains, or as many as one round may hold."""
        count = min(math.ceil(n_chains), self._round_chains)
        return Draws(*self._strata.draw(count, n_steps, self._context.call()))

    def gather(self, effective_size: float, most_chains: float, n_steps: int) -> Draws:
        """Anneal rounds of chains until they are worth that many draws, or there are the most."""
        rounds = [self.draw(min(effective_size, most_chains), n_steps)]
        while True:
            draws = Draws.join(rounds)
            count = len(draws.states)
            wanted = min(count * effective_size / draws.effective_size, most_chains) - count
            if wanted < LEAST_ROUND * count:
                return draws
            rounds.append(self.draw(wanted, n_steps))

    def reverse(self, draws: Draws, count: int, n_steps: int) -> tuple[Doubles, Doubles]:
        """Anneal some of the draws back.

        Returns each one's estimate of -log Z, and the log weight that its path would have had among
        the draws, had it been run forwards.
        """
        chosen = draws.resample(count, self._context.generator())
        starts, strata = _engine.Table.of_values(draws.states[chosen]), draws.strata[chosen]
        log_weights = self._strata.reverse(starts, strata.tolist(), n_steps, self._context.call())
        masses, sizes = np.bincount(draws.strata, draws.weights), np.bincount(draws.strata)
        return log_weights + np.log(masses[strata]), -log_weights - np.log(sizes[strata])

    def advance(self, states: Floats, n_steps: int) -> Floats:
        """Return where chains from these states are after that many steps at the model."""
        return self._strata.advance(_engine.Table.of_values(states), n_steps, self._context.call())
