"""A pair whose states are no longer averaged is dropped as soon as one layer agrees."""

import numpy as np
import pytest

import oracle
import tauboltz as tb
from tauboltz import _engine
from training.cases import random_model, rows

LAG = 2
MOVES = {
    "plain": {},
    "tempered": {"ladder": [1, 0.6, 0.2]},
    "scanned": {"ladder": [1, 0.5], "scans": True},
}


def run_pairs(model, starts, clamps, length, moves):
    """Return the meeting times, and the states of each pair in the order of their steps."""
    paths = [[] for _ in starts]

    def collect(chains, _weights, states):
        for chain, state in zip(chains, states, strict=True):
            paths[chain].append(state)

    plan, table = _engine.Plan(lag=LAG, length=length, **moves), _engine.Table.of_values(starts)
    engine, call = model._to_engine(), _engine.Call(0, 1)
    return _engine.run_chains(engine, plan, table, clamps, collect, call), paths


@pytest.mark.parametrize("moves", MOVES)
@pytest.mark.parametrize("has_clamps", [False, True])
@pytest.mark.parametrize(
    ("units", "n_visible", "n_hidden", "scale"),
    [
        ("binary-binary", 14, 12, 1.5),
        ("binary-binary", 70, 33, 0.3),  # Large enough to follow flips.
        ("potts-binary", 23, 17, 0.6),
        ("spin-gaussian", 7, 5, 0.3),
        ("potts-relu", 7, 5, 0.6),
        ("gaussian-spin", 7, 5, 0.3),
    ],
)
def test_dropping_changes_no_meeting_time_and_no_state(
    units, n_visible, n_hidden, scale, has_clamps, moves
):
    model, starts = random_model(units, n_visible, n_hidden, scale), rows(units, 60, n_visible)
    clamps = np.where(np.arange(n_visible) % 3 == 0, starts, np.nan) if has_clamps else None
    times, paths = run_pairs(model, starts, clamps, LAG - 1, MOVES[moves])
    assert len(set(times)) > 2

    # Up to the length, a pair that meets goes on as one chain, so none is dropped.
    full_times, full_paths = run_pairs(model, starts, clamps, int(times.max()), MOVES[moves])
    np.testing.assert_array_equal(times, full_times)
    for time, path, full_path in zip(times, paths, full_paths, strict=True):
        np.testing.assert_array_equal(path, full_path[: LAG + 2 * int(time - LAG)])


@pytest.mark.parametrize("temperatures", [1, 3])
def test_the_gradient_is_unbiased_when_every_pair_is_dropped(temperatures):
    weights = np.random.default_rng(0).normal(size=(130, 8)) / 3.5
    model = tb.RBM.from_arrays(weights, -weights.sum(1) / 2, -weights.sum(0) / 2)
    X = (weights[:, :1] > 0).T
    truth = tb.gradient(model, X, tb.Exact()).hidden_bias
    pairs = tb.UCD(50, lag=LAG, burn_in=1, length=1, temperatures=temperatures, fallback=None)
    for estimator, fits in [(pairs, True), (tb.CD(1, 50), False)]:
        found = [tb.gradient(model, X, estimator, seed=s, n_threads=1) for s in range(100)]
        z = oracle.largest_z([gradient.hidden_bias for gradient in found], truth)
        assert (z < oracle.Z_LIMIT) == fits
