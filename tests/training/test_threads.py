"""A seed gives the same bits on any number of threads."""

import os
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tauboltz as tb
from tauboltz import _engine
from tauboltz._context import Context
from training.cases import EACH_UNIT_ONCE, assert_same, fit, random_model, rows, trained, with_gaps

ESTIMATORS = {
    "cd": tb.CD(2),
    "pcd": tb.PCD(),
    "pt": tb.PT(3),
    "exact": tb.Exact(),
    "ucd": tb.UCD(n_chains=24, budget=3000),
    "paper": tb.UCD.paper(),
    "fallback": tb.UCD(budget=4, fallback=tb.PCD()),
}


def train_wide(units, estimator, n_threads, prepare=np.asarray, n_rows=600, **options):
    model = random_model(units, 200, 11 if estimator == tb.Exact() else 130, scale=0.02)
    data = prepare(rows(units, n_rows, 200))
    options = {"optimizer": tb.Adam(1e-3)} | options
    history = fit(model, data, estimator, epochs=1, batch_size=300, n_threads=n_threads, **options)
    return model, history


def assert_threads_agree(*arguments, **options):
    (first, expected), *others = (train_wide(*arguments, n, **options) for n in (1, 2, 3))
    for model, history in others:
        assert_same(model, first)
        np.testing.assert_array_equal(history._records[:, :-1], expected._records[:, :-1])


@pytest.mark.parametrize("units", EACH_UNIT_ONCE)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_one_two_and_three_threads_give_the_same_bits(units, name):
    if name == "exact":
        units = units.partition("-")[0] + "-binary"
    assert_threads_agree(units, ESTIMATORS[name])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_they_do_with_plain_sgd_grey_levels_and_gaps(name):
    arguments = "binary-binary", ESTIMATORS[name]
    assert_threads_agree(*arguments, optimizer=tb.SGD(0.01))
    assert_threads_agree(*arguments, optimizer=tb.SGD(0.01, 0.5), prepare=lambda X: 0.1 + X / 2)
    assert_threads_agree(*arguments, prepare=lambda X: with_gaps(X, 0.003), n_rows=100)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_three_threads_really_run_at_that_size(name, monkeypatch):
    def count(*_):
        counts.append(len(os.listdir("/proc/self/task")))

    # As one of two ranks, the engine calls back within each update, while its threads are alive.
    monkeypatch.setattr(Context, "call", lambda *_: _engine.Call(0, 3, None, 0, 2, count))
    counts = []
    count()
    train_wide("binary-binary", ESTIMATORS[name], 3)
    assert max(counts) >= counts[0] + 2


def sticky_rbm():
    """Most of its pairs meet within tens of steps, and a few take hundreds."""
    weights = np.random.default_rng(0).normal(size=(600, 9)) / 3.9
    return tb.RBM.from_arrays(weights, -weights.sum(1) / 2, -weights.sum(0) / 2)


@pytest.mark.parametrize("temperatures", [1, 2])
def test_long_and_uneven_meetings_give_the_same_gradient_on_any_threads(temperatures):
    estimator = tb.UCD(96, lag=10, burn_in=10, length=25, temperatures=temperatures, fallback=None)
    model, X = sticky_rbm(), rows(n_columns=600)
    first, *others = (tb.gradient(model, X, estimator, seed=0, n_threads=n) for n in (1, 2, 3, 5))
    times = first.stats.meeting_times
    assert times.max() > 4 * np.median(times)
    for gradient in others:
        assert_same(gradient, first)
        np.testing.assert_array_equal(gradient.stats.meeting_times, times)
        assert gradient.stats.sweeps == first.stats.sweeps


def follow_chains(plan, n_chains, n_threads):
    """Return each chain's weighted states, and whether any chain went from thread to thread."""
    paths, threads = defaultdict(bytes), defaultdict(list)

    def collect(chains, weights, states):
        for chain in set(chains):
            own = chains == chain
            paths[chain] += np.c_[weights[own], states[own]].tobytes()
            threads[chain].append(threading.get_ident())
        if threading.current_thread() is threading.main_thread():
            time.sleep(0.001)  # The others get ahead and fall idle, even on one core.

    starts = _engine.Table.of_values(rows(n_rows=n_chains, n_columns=600))
    call = _engine.Call(0, n_threads)
    _engine.run_chains(sticky_rbm()._to_engine(), plan, starts, None, collect, call)
    # A chain's last states may be left for the calling thread to collect.
    return paths, any(len(set(seen[:-1])) > 1 for seen in threads.values())


@pytest.mark.parametrize(
    ("plan", "n_chains"), [(_engine.Plan(lag=10, length=25), 48), (_engine.Plan(length=20), 400)]
)
def test_chains_keep_their_paths_when_idle_threads_take_them_over(plan, n_chains):
    expected = follow_chains(plan, n_chains, 1)[0]
    n_moves = 0
    for attempt, n_threads in enumerate([2, 3, 5] * 10):  # Hand-overs depend on the scheduler.
        paths, has_moved = follow_chains(plan, n_chains, n_threads)
        is_same = paths == expected  # Too long to be shown.
        assert is_same
        n_moves += has_moved
        if attempt >= 2 and n_moves:
            break
    assert n_moves


@pytest.mark.parametrize("estimator", [tb.CD(1), tb.CD(20), tb.PCD(1), tb.PCD(5)], ids=str)
def test_screened_chains_and_large_batches_give_the_same_bits_on_any_threads(estimator):
    X = rows(n_rows=1100, n_columns=321)
    first, *others = (random_model("binary-binary", 321, 145, 0.1) for _ in range(4))
    for model, n_threads in zip((first, *others), (1, 2, 3, 5), strict=True):
        options = {"optimizer": tb.SGD(0.01), "epochs": 2, "batch_size": len(X)}
        fit(model, X, estimator, n_threads=n_threads, **options)
        assert_same(model, first)


def test_runs_in_several_python_threads_do_not_disturb_each_other():
    def run(seed):
        return trained("binary-binary", rows(), tb.UCD(budget=3000), seed=seed, n_threads=2)

    with ThreadPoolExecutor(3) as pool:
        for seed, model in enumerate(pool.map(run, range(3))):
            assert_same(model, run(seed))


def test_another_seed_or_none_gives_another_model():
    models = [trained("binary-binary", rows(), seed=seed) for seed in (0, 1, None, None)]
    assert len({model.weights.tobytes() for model in models}) == 4
