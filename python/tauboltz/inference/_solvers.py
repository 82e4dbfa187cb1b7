"""Marginals and the normaliser of a landscape, by enumeration or by annealing."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp, softmax

from tauboltz._types import Array
from tauboltz.inference._landscapes import Chains, Landscape
from tauboltz.inference._search import lowest_states
from tauboltz.inference._units import Discrete, TwoLevels

BLOCK_ENTRIES = 2**17  # Temporaries of this size stay in the cache.
COOLING_FACTOR = 30.0


class Solution(NamedTuple):
    """For each row, in the landscape's own features and energies. `found` marks real states."""

    states: Array
    found: Array
    means: Array
    log_partition: Array
    effective_sample_size: Array


def enumerate_states(landscape: Landscape, beta: float, n_answers: int) -> Solution:
    """Visit every state."""
    n_rows, _, n_features = landscape.bias.shape
    # Gaussian units come here only if none is free, and then any levels will do.
    units = landscape.units if isinstance(landscape.units, Discrete) else TwoLevels(0)
    n_units, base = n_features // units.width, len(units.levels)
    n_states = base**n_units

    def states_at(numbers: Array) -> Array:
        digits = numbers[..., None] // base ** np.arange(n_units)[::-1] % base
        return units.from_codes(digits).astype(np.float64)

    def blocks() -> Iterator[tuple[slice, Array]]:
        size = max(1, BLOCK_ENTRIES // (n_rows * max(1, *landscape.weights.shape)))
        for start in range(0, n_states, size):
            numbers = np.arange(start, min(start + size, n_states))
            yield slice(start, start + size), states_at(numbers)

    energies = np.empty((n_rows, n_states))
    for place, states in blocks():
        energies[:, place] = landscape.energy(landscape.chains(states[None]))
    shares = softmax(-beta * energies, axis=1)
    means = np.asarray(sum(shares[:, place] @ states for place, states in blocks()))
    ranks = np.arange(n_answers)
    order = np.argsort(energies, axis=1, kind="stable").take(ranks, axis=1, mode="clip")
    return Solution(
        states_at(order),
        np.broadcast_to(ranks < n_states, order.shape),
        means,
        logsumexp(-beta * energies, axis=1),
        np.full(n_rows, np.inf),
    )


def _importance_sample(
    landscape: Landscape, beta: float, n_chains: int, n_sweeps: int, random: Generator
) -> tuple[Chains, Array]:
    """Annealed importance sampling (Neal 2001): chains, and log-weights whose mean is Z."""
    units, bias = landscape.units, landscape.bias
    chains = landscape.chains(units.draw_at(bias.repeat(n_chains, axis=1), beta, random))
    log_weights = units.log_partition_at(bias, beta) + landscape.path_gain(chains, 0.0, beta)
    # Even in log(1 + beta progress), so a large beta does not hurry through the hot part.
    path = np.expm1(np.linspace(0, math.log1p(beta), n_sweeps + 1)) / beta
    for before, after in zip(path[:-1].tolist(), path[1:].tolist(), strict=True):
        log_weights += landscape.path_gain(chains, after, beta)
        log_weights -= landscape.path_gain(chains, before, beta)
        chains = landscape.sweep(chains, after, beta, random)
    return chains, log_weights


def anneal(
    landscape: Landscape,
    beta: float,
    n_answers: int,
    n_chains: int,
    n_sweeps: int,
    random: Generator,
) -> Solution:
    """Anneal to beta for half of the sweeps, average for a quarter, and cool for the rest."""
    quarter = n_sweeps // 4
    chains, log_weights = _importance_sample(
        landscape, beta, n_chains, n_sweeps - 2 * quarter, random
    )
    sums = np.zeros(chains.states.shape)
    for _ in range(quarter):
        chains = landscape.sweep(chains, 1.0, beta, random)
        sums += chains.states
    for colder in np.geomspace(beta, COOLING_FACTOR * max(beta, 1), quarter).tolist():
        chains = landscape.cool(chains, colder, random)
    shares = softmax(log_weights, axis=1)
    return Solution(
        *lowest_states(landscape, chains.states, n_answers),
        np.einsum("rc,rcf->rf", shares, sums / quarter),
        logsumexp(log_weights, axis=1) - math.log(n_chains),
        1 / (shares**2).sum(axis=1),
    )
