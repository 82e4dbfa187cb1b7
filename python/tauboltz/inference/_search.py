"""Local search for the states of lowest energy, starting from cooled chains."""

import heapq

import numpy as np

from tauboltz._types import Array
from tauboltz.inference._landscapes import HiddenLayer, Landscape
from tauboltz.inference._units import Discrete

# For Gaussian units, in standard deviations.
SETTLED = 1e-5
DISTINCT = 1e-2
MAX_DESCENT_STEPS = 2000


def single_changes(landscape: Landscape, units: Discrete, codes: Array) -> tuple[Array, Array]:
    """Each unit's other codes, and the rise in energy if it alone took them, for one row."""
    others = (codes[:, None] + np.arange(1, len(units.levels))) % len(units.levels)
    steps = units.table[others] - units.table[codes, None]
    chain = landscape.chains(units.from_codes(codes)[None, None])
    linear = (steps * units.by_unit(landscape.bias)[0, 0, :, None]).sum(axis=-1)
    return others, landscape.gain(chain) - landscape.gains_after(chain, steps) - linear


def _best_first(landscape: Landscape, units: Discrete, states: Array, n_answers: int) -> Array:
    """Try single changes to the best states until none of them leads to a better list."""
    energies = landscape.energy(landscape.chains(states[None]))[0]
    starts = zip(units.codes(states), energies, strict=True)
    found = {codes.tobytes(): energy for codes, energy in starts}
    expanded: set[bytes] = set()
    while True:
        best = heapq.nsmallest(n_answers, found, key=found.__getitem__)
        key = next((key for key in best if key not in expanded), None)
        if key is None:
            return units.from_codes(np.array([np.frombuffer(key, np.intp) for key in best]))
        expanded.add(key)
        codes = np.frombuffer(key, np.intp)
        others, rises = single_changes(landscape, units, codes)
        for move in np.argsort(rises, axis=None)[:n_answers]:
            neighbour = codes.copy()
            neighbour[move // others.shape[1]] = others.flat[move]
            found.setdefault(neighbour.tobytes(), found[key] + rises.flat[move])


def _distinct_minima(landscape: HiddenLayer, states: Array, n_answers: int) -> Array:
    """Slide Gaussian units downhill by expectation-maximisation, and keep each minimum once."""
    chains = landscape.chains(states[None].astype(np.float64))
    for _ in range(MAX_DESCENT_STEPS):
        previous = chains.states
        chains = landscape.chains(landscape.visible_fields(landscape.hidden.mean(chains.fields)))
        if np.abs(chains.states - previous).max() < SETTLED:
            break
    minima: list[Array] = []
    for state in chains.states[0, np.argsort(landscape.energy(chains)[0])]:
        if all(np.abs(state - other).max() > DISTINCT for other in minima):
            minima.append(state)
    return np.array(minima[:n_answers])


def lowest_states(landscape: Landscape, starts: Array, n_answers: int) -> tuple[Array, Array]:
    """Return each row's best distinct states in order, and which of those places are filled."""
    ranked = np.zeros((len(starts), n_answers, starts.shape[2]))
    found = np.zeros(ranked.shape[:2], np.bool_)
    for index, states in enumerate(starts):
        row = landscape.row(index)
        if isinstance(row.units, Discrete):
            best = _best_first(row, row.units, states, n_answers)
        else:
            assert isinstance(row, HiddenLayer)  # Only RBMs have Gaussian units.
            best = _distinct_minima(row, states, n_answers)
        ranked[index, : len(best)], found[index, : len(best)] = best, True
    return ranked, found
