"""Draw spins on a lattice: exactly where it is narrow enough, and by cluster moves elsewhere."""

import math

import numpy as np

from tauboltz._types import Array

MAX_TABLE_ENTRIES = 2**24
CLUSTER_SITES = 2**16
SPIN = np.array([-1.0, 1.0])


def lattice_bonds(shape: tuple[int, ...], periodic: bool) -> Array:
    """Return each pair of neighbours once, lower site first, with sites numbered row by row."""
    sites = np.arange(math.prod(shape)).reshape(shape)
    pairs = []
    for axis, side in enumerate(shape):
        starts = np.arange(side if periodic and side > 2 else side - 1)
        ends = [sites.take(at, axis).ravel() for at in (starts, (starts + 1) % side)]
        pairs.append(np.stack(ends, axis=1))
    return np.sort(np.concatenate(pairs), axis=1)


def can_eliminate(n_sites: int, bonds: Array) -> bool:
    """Whether the tables of `draw_exactly` fit in memory."""
    # A site is on the frontier from the turn of its first neighbour until its own.
    joins = np.arange(n_sites)
    np.minimum.at(joins, bonds[:, 1], bonds[:, 0])
    frontier = np.cumsum(np.bincount(joins, minlength=n_sites) - 1)
    return bool(np.exp2(np.minimum(frontier, 64)).sum() <= MAX_TABLE_ENTRIES)


def draw_exactly(
    n_sites: int, bonds: Array, coupling: float, field: float, n: int, rng: np.random.Generator
) -> Array:
    """Sum the sites out in order, as a transfer matrix does, then draw them in reverse."""
    later: list[list[int]] = [[] for _ in range(n_sites)]
    for site, neighbour in bonds.tolist():
        later[site].append(neighbour)
    frontier: list[int] = []
    log_weight = np.zeros(())  # One axis for each site of the frontier, in order.
    conditionals = []
    for site in range(n_sites):
        known, frontier = frontier, sorted({*frontier, *later[site]} - {site})
        log_weight = log_weight.reshape([2 if s in known else 1 for s in (site, *frontier)])
        local = np.full([1] * len(frontier), field)
        for neighbour in later[site]:
            local = local + coupling * SPIN.reshape([2 if s == neighbour else 1 for s in frontier])
        down, up = log_weight[0] - local, log_weight[-1] + local
        log_weight = np.logaddexp(down, up)
        conditionals.append((frontier, np.exp(up - log_weight).ravel()))
        log_weight = log_weight - log_weight.max()

    is_up = np.empty((n_sites, n), np.bool_)
    for site in reversed(range(n_sites)):
        frontier, probability = conditionals.pop()
        state = np.zeros(n, np.int32)
        for other in frontier:
            state = 2 * state + is_up[other]
        is_up[site] = rng.random(n) < probability[state]
    return is_up.T


def draw_by_clusters(
    start: Array, bonds: Array, coupling: float, field: float, n: int, rng: np.random.Generator
) -> Array:
    """Run Swendsen-Wang chains side by side from the lattice `start`, true where a spin is up."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # The correlation time at the critical point grows about as the root of the side, or slower.
    spacing = math.ceil(4 * math.sqrt(max(start.shape)))
    n_burn_in = 10  # In spacings.
    n_chains = max(1, min(n // n_burn_in, CLUSTER_SITES // start.size))
    offsets = start.size * np.arange(n_chains)[:, None]
    left, right = ((offsets + ends).ravel().astype(np.int32) for ends in bonds.T)
    is_up = np.tile(start.ravel(), n_chains)
    binding = -math.expm1(-2 * abs(coupling))
    draws = np.empty((math.ceil(n / n_chains), is_up.size), np.bool_)
    for turn in range(-n_burn_in, len(draws)):
        for _ in range(spacing):
            satisfied = (is_up[left] == is_up[right]) == (coupling > 0)
            bound = np.flatnonzero(satisfied & (rng.random(len(left)) < binding))
            graph = coo_array((np.ones(len(bound)), (left[bound], right[bound])), (is_up.size,) * 2)
            n_clusters, cluster = connected_components(graph, directed=False)
            # Each cluster takes one of its two orientations by its weight in the field.
            gain = -2 * field * np.bincount(cluster, 2.0 * is_up - 1, n_clusters)
            is_up ^= (rng.logistic(size=n_clusters) < gain)[cluster]
        if turn >= 0:
            draws[turn] = is_up
    return draws.reshape(-1, start.size)[:n]
