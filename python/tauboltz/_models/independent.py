"""The model of the data whose sites are independent, from which training starts."""

import math

import numpy as np
from scipy.special import log_softmax

from tauboltz._models.encoding import Encoded
from tauboltz._models.sites import Sites
from tauboltz._types import Doubles, Floats


def moments(data: Encoded) -> tuple[Doubles, Doubles]:
    """Return each column's mean and standard deviation; a constant column's is taken as 1."""
    mass = np.maximum(data.summary.mass, np.finfo(float).tiny)
    mean = data.summary.total / mass
    variance = data.summary.total_squares / mass - mean**2
    is_constant = variance <= 1e-13 * mean**2
    return mean, np.sqrt(np.where(is_constant, 1, variance))


def fields(data: Encoded) -> Doubles:
    """Return the fields of discrete sites, with half a row's worth added to each count."""
    extra = 0.5 / data.n_rows
    if data.sites.kind == "potts":
        logs = np.log(_frequencies(data) + extra)
        return np.asarray(logs - logs.mean(axis=1, keepdims=True))
    is_spin = data.sites.kind == "spin"
    mean = moments(data)[0]
    up = np.clip((1 + mean) / 2 if is_spin else np.where(data.summary.mass > 0, mean, 0.5), 0, 1)
    return np.asarray(np.log((up + extra) / (1 - up + extra)) / (2 if is_spin else 1))


def log_likelihoods(fields: Floats | None, sites: Sites, states: Floats) -> Doubles:
    """Score the engine's states. Continuous sites have no fields: it sees them standardised."""
    if fields is None:
        return np.asarray(-np.sum(states**2 + math.log(2 * math.pi), axis=1, dtype=float) / 2)
    if sites.kind != "potts":
        off = -fields if sites.kind == "spin" else 0
        return np.asarray(states @ fields - np.logaddexp(off, fields).sum(dtype=float))
    logs = log_softmax(fields.astype(float), axis=1)
    return np.asarray(logs[np.arange(sites.count), states.astype(int)].sum(axis=1))


def _frequencies(data: Encoded) -> Doubles:
    n_sites, n_states = data.sites.count, data.sites.n_states or 0
    counts = np.zeros(n_sites * n_states)
    weights = data.weights[data.start : data.stop]
    for chunk in data.share._chunks():
        values = data.values(chunk)
        rows, sites = np.nonzero(~np.isnan(values))
        units = sites * n_states + values[rows, sites].astype(int)
        counts += np.bincount(units, weights[chunk][rows], len(counts))
    data.cluster.add_up(counts)
    return counts.reshape(n_sites, n_states)
