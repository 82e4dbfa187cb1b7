"""UCD() finds its own settings, and falls back openly when it cannot."""

import numpy as np
import pytest

import oracle
import tauboltz as tb


def errors_and_sweeps(model, X, estimator, n):
    truth = tb.gradient(model, X, tb.Exact()).weights
    found = [tb.gradient(model, X, estimator, seed=seed, n_threads=1) for seed in range(n)]
    return np.array([g.weights - truth for g in found]), [g.stats for g in found]


def frozen_rbm():
    """No ladder of a few rungs joins its two modes."""
    return oracle.slow_rbm(200, 100, 1.0), np.zeros((4, 200))


@pytest.mark.filterwarnings("ignore::tauboltz.BiasWarning")
def test_it_is_unbiased_and_cheap_on_the_slow_bars_and_stripes_model(real_data):
    model, X = oracle.shared_model(real_data, "bas_slow"), tb.datasets.bars_and_stripes()
    errors, stats = errors_and_sweeps(model, X, tb.UCD(), 100)
    assert all(each.unbiased and each.n_truncated == 0 for each in stats)
    assert oracle.largest_z(errors, 0) < oracle.Z_LIMIT
    assert (errors**2).sum((1, 2)).mean() * np.mean([each.sweeps for each in stats]) < 1.5e4
    capped = errors_and_sweeps(model, X, tb.UCD.paper(n_chains=1000), 100)[0]
    assert oracle.largest_z(capped, 0) > oracle.Z_LIMIT


@pytest.mark.filterwarnings("ignore::tauboltz.BiasWarning")
@pytest.mark.parametrize(("n_visible", "n_hidden", "strength"), [(12, 8, 2.0), (24, 3, 1.5)])
def test_it_is_not_fooled_by_pairs_that_meet_at_once_inside_one_mode(n_visible, n_hidden, strength):
    model = oracle.slow_rbm(n_visible, n_hidden, strength)
    X = model.sample(1, seed=0)
    errors, stats = errors_and_sweeps(model, X, tb.UCD.paper(n_chains=100), 20)
    assert np.median([each.meeting_times for each in stats]) < 5
    assert oracle.largest_z(errors, 0) > oracle.Z_LIMIT
    errors, stats = errors_and_sweeps(model, X, tb.UCD(), 100)
    assert all(each.unbiased for each in stats)
    assert oracle.largest_z(errors, 0) < oracle.Z_LIMIT


def test_it_is_cheap_while_the_model_mixes_fast_and_follows_it_as_it_hardens():
    model, X = tb.RBM(16, 16, seed=0), tb.datasets.bars_and_stripes()
    history = tb.train(model, X, optimizer=tb.SGD(0.3), epochs=1200, seed=0, progress=False)
    assert history.unbiased_fraction == 1
    assert history.sweeps[:20].mean() < 10 * len(X) < history.sweeps[-100:].mean() / 10
    assert history.pilot_sweeps.sum() < 0.3 * history.sweeps.sum()
    assert tb.log_likelihood(model, X).value > -4.2


def test_the_fallback_is_recorded_shown_and_left_again(capsys):
    model, X = frozen_rbm()
    state, options = tb.ChainState(), {"optimizer": tb.SGD(0), "estimator": tb.UCD(budget=1500)}
    history = tb.train(model, X, epochs=20, state=state, seed=0, progress=True, **options)
    assert history.unbiased_fraction == 0
    assert np.isnan(history.max_meeting_time).all()
    assert history.sweeps.max() <= 1500
    assert "BIASED: fell back" in capsys.readouterr().err
    model.weights *= 0.01
    history = tb.train(model, X, epochs=1500, state=state, seed=0, progress=False, **options)
    assert not history.unbiased[0]
    assert history.unbiased[-1]


def test_a_gradient_from_the_fallback_warns_and_says_that_it_is_biased():
    with pytest.warns(tb.BiasWarning, match="fallback"):
        found = tb.gradient(*frozen_rbm(), tb.UCD(budget=1500, fallback=tb.PCD(3, 10)), seed=0)
    assert (found.stats.unbiased, found.stats.sweeps) == (False, 30)


def test_without_a_fallback_it_goes_over_its_budget_and_stays_unbiased():
    model = oracle.slow_rbm(12, 8, 2.0)
    stats = tb.gradient(model, np.zeros((2, 12)), tb.UCD(budget=10, fallback=None), seed=0).stats
    assert stats.unbiased
    assert stats.sweeps > 100


@pytest.mark.filterwarnings("ignore::tauboltz.BiasWarning", "ignore:training has failed")
@pytest.mark.parametrize("fallback", ["persistent", None])
def test_a_late_pair_that_would_wipe_out_the_model_is_dropped_if_there_is_a_fallback(fallback):
    model, X = oracle.slow_rbm(8, 4, 1.5), np.eye(8)
    estimator = tb.UCD(2, 2, 2, 2, 1, budget=10**6, fallback=fallback)
    histories, changes = [], []
    for seed in range(300):
        moved = model.copy()
        options = {"optimizer": tb.SGD(0.5), "epochs": 1, "seed": seed, "n_threads": 1}
        histories.append(tb.train(moved, X, estimator=estimator, **options))
        changes.append(np.linalg.norm(moved.weights - model.weights))
    dropped = [history.unbiased_fraction == 0 for history in histories]
    assert any(dropped) == (fallback is not None)
    assert not np.compress(dropped, changes).any()
    assert (max(changes) > 2 * np.linalg.norm(model.weights)) == (fallback is None)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tb.CD(0), "k must be at least 1"),
        (lambda: tb.PCD(1, 2**40), "n_chains must be at most"),
        (lambda: tb.PT([0.5, 1]), "falling from 1"),
        (lambda: tb.UCD(lag=3, temperatures=4), "lag must be even"),
        (lambda: tb.UCD(burn_in=5, length=2), r"burn_in \(5\) must not be greater than length"),
        (lambda: tb.UCD(fallback=tb.Exact()), "fallback must be"),
        (lambda: tb.UCD(start="random"), "start must be one of"),
        (lambda: tb.UCD(coupling="exact"), "coupling must be one of"),
        (lambda: tb.UCD(lag=2, coupling="annealed"), "lag applies to coupling='gibbs'"),
        (lambda: tb.UCD.paper(5, 2), "min_steps"),
    ],
)
def test_impossible_settings_are_refused_by_name(make, message):
    with pytest.raises(ValueError, match=message):
        make()
