"""Coupled rounds of annealing are unbiased across far modes, however badly they are tuned."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import oracle
import tauboltz as tb
from evaluate import wide_models as wide
from tauboltz import _engine
from tauboltz._models.sampling import path

ANNEALED = tb.UCD(coupling="annealed")


def gradients(model, X, estimator, n=60):
    state = tb.ChainState()
    return [tb.gradient(model, X, estimator, state=state, seed=0, n_threads=1) for _ in range(n)]


def exact_terms(law, X):
    """The gradient of each group's first hidden bias, and of its weights along its own pattern."""
    chances, fields = special.softmax(law.log_masses), law.fields
    visible = (
        special.softmax(fields, 2) if law.visible == "potts" else oracle.mean(law.visible, fields)
    )
    hidden, data_hidden = law.counts / law.size, law.model.transform(X)[:, :: law.size]
    units = np.eye(4)[X] if law.visible == "potts" else X
    weights = np.einsum("n...,ng->...g", units, data_hidden) / len(X)
    weights -= np.einsum("c,c...,cg->...g", chances, visible, hidden)
    return terms(law, weights, data_hidden.mean(0) - chances @ hidden)


def terms(law, weights, hidden_bias):
    return np.append(hidden_bias, (weights * law.patterns).reshape(-1, len(hidden_bias)).sum(0))


def z(law, X, found):
    each = [terms(law, g.weights[..., :: law.size], g.hidden_bias[:: law.size]) for g in found]
    return oracle.largest_z(each, exact_terms(law, X))


@pytest.mark.parametrize("visible", oracle.VISIBLE)
def test_the_gradient_is_right_across_far_modes_where_persistent_chains_are_wrong(visible):
    law = wide.groups(visible)
    X = law.draw(64, corner=0)
    found = gradients(law.model, X, ANNEALED)
    assert {(g.stats.coupling, g.stats.unbiased) for g in found} == {("annealed", True)}
    assert z(law, X, found) < oracle.Z_LIMIT < z(law, X, gradients(law.model, X, tb.PCD(10)))


def test_the_gradient_of_a_magnet_is_right():
    law = wide.Magnet()
    X, totals = law.signs[None], 2 * np.arange(61) - 60
    truth = 60 - special.softmax(law.log_masses) @ totals
    for estimator, fits in [(ANNEALED, True), (tb.PCD(10), False)]:
        found = [g.visible_bias @ law.signs for g in gradients(law.model, X, estimator)]
        assert (oracle.largest_z(found, truth) < oracle.Z_LIMIT) == fits


def mistuned(law, X, n_steps, estimator, n):
    """Gradients from rounds of two chains and so many steps, with strata in arbitrary shares."""
    tuned = tb.ChainState()
    tb.gradient(law.model, X, tb.UCD(coupling="annealed", budget=10**6), state=tuned, seed=0)
    for seed in range(n):
        state = copy.deepcopy(tuned)
        state._key[1] = estimator
        state._saved["rounds"][:2] = n_steps, 0.25
        shares = state._saved["strata_shares"]
        shares[:] = special.softmax(np.random.default_rng(0).normal(size=len(shares)))
        yield tb.gradient(law.model, X, estimator, state=state, seed=seed, n_threads=1)


def test_badly_tuned_rounds_are_still_unbiased():
    law = wide.groups("binary")
    X = law.draw(64, corner=0)
    found = list(mistuned(law, X, 4, tb.UCD(1000, coupling="annealed"), 50))
    assert all(g.stats.unbiased for g in found)
    assert max(g.stats.meeting_times.max() for g in found) > 6
    assert z(law, X, found) < oracle.Z_LIMIT


def test_rounds_that_are_cut_off_are_not_called_unbiased():
    law, estimator = wide.groups("binary"), tb.UCD(1000, coupling="annealed", budget=1)
    with pytest.warns(tb.BiasWarning):
        (found,) = mistuned(law, law.draw(64), 30, estimator, 1)
    assert found.stats.n_truncated == np.isinf(found.stats.meeting_times).sum() > 0
    assert not found.stats.unbiased


def test_self_normalised_annealing_fails_where_coupled_rounds_pass():
    law = wide.far_heavy_mode(1)
    X, engine, found = law.draw(64, corner=0), law.model._to_engine(), []
    for seed in range(60):
        log_weights, states = _engine.anneal(engine, path(20), 64, None, _engine.Call(seed, 1))
        hidden = special.softmax(log_weights) @ law.model.transform(states)
        found.append((law.model.transform(X).mean(0) - hidden)[:: law.size])
    assert oracle.largest_z(found, exact_terms(law, X)[:1]) > oracle.Z_LIMIT
    assert z(law, X, gradients(law.model, X, ANNEALED)) < oracle.Z_LIMIT


def mode_away_from_the_data():
    """The rows are in a mode with a hundredth of the mass."""
    bias = -np.log(99) - 100 * (np.log(2) - np.logaddexp(0, -3))
    law = wide.Groups(np.full((100, 1), 3.0), np.full(100, -3.0), [bias], 1)
    return law, law.draw(128, corner=1)


@pytest.mark.parametrize("estimator", [tb.UCD(), tb.UCD(coupling="gibbs", budget=10_000)], ids=repr)
@pytest.mark.parametrize("make", [mode_away_from_the_data, lambda: (wide.far_heavy_mode(1), None)])
def test_a_gradient_that_misses_a_heavy_mode_is_not_called_unbiased(make, estimator):
    law, X = make()
    X = law.draw(128, corner=0) if X is None else X
    found = [tb.gradient(law.model, X, estimator, seed=seed, n_threads=1) for seed in range(16)]
    vouched = [g for g in found if g.stats.unbiased]
    assert len(vouched) == len(found) or estimator.coupling == "gibbs"
    assert not vouched or z(law, X, vouched) < oracle.Z_LIMIT


def test_a_mean_finds_the_heavy_mode_and_the_diagnosis_does_not_trust_the_data():
    law, X = mode_away_from_the_data()
    found = tb.expectation(law.model, lambda rows: rows.mean(axis=1), data=X, seed=0)
    truth = special.softmax(law.log_masses) @ special.expit(law.fields[:, 0])
    assert abs(found.value - truth) < 4 * found.stderr < 0.01
    diagnosis = tb.diagnose(law.model, X, n_pairs=20, seed=0)
    assert (diagnosis.reliable, diagnosis.agrees_with_exact) == (False, True)


def test_the_cheaper_coupling_is_chosen():
    law = wide.groups("binary")
    X = law.draw(64)
    assert tb.gradient(law.model, X, seed=0).stats.coupling == "annealed"
    assert tb.gradient(tb.RBM(120, 80, seed=0), X, seed=0).stats.coupling == "gibbs"
    assert tb.gradient(law.model, X, tb.PCD(), seed=0).stats.coupling is None


def test_annealing_is_short_while_the_model_is_easy():
    hard = wide.Copies(oracle.slow_rbm(8, 4, 1.5), 30)
    X, estimator = hard.draw(64), tb.UCD(8, coupling="annealed")
    easy, hard = (tb.gradient(m, X, estimator, seed=0) for m in (tb.RBM(240, 120), hard.model))
    assert 4 * easy.stats.sweeps < hard.stats.sweeps


def test_with_a_budget_too_small_for_annealing_it_falls_back():
    law = wide.groups("binary")
    with pytest.warns(tb.BiasWarning, match="fallback"):
        stats = tb.gradient(law.model, law.draw(8), tb.UCD(coupling="annealed", budget=99)).stats
    assert (stats.fell_back, stats.unbiased, stats.coupling) == (True, False, None)


def test_unbiased_training_mends_the_shares_of_modes_and_persistent_chains_do_not():
    shares = np.outer([0.7, 0.3], [0.6, 0.4]).ravel()
    for estimator, fits in [(tb.UCD(fallback=None), True), (tb.PCD(5), False)]:
        law = wide.groups("binary")
        X = np.vstack([law.draw(int(1000 * s), i, corner=i) for i, s in enumerate(shares)])
        law.model.hidden_bias += 0.1
        options = {"optimizer": tb.SGD(tb.Decay(2e-3)), "centered": True, "epochs": 30}
        history = tb.train(law.model, X, estimator=estimator, seed=0, **options)
        assert history.unbiased_fraction == fits
        assert set(history.coupling) == {"annealed" if fits else ""}
        found = np.bincount(law.mode(law.model.sample(2000, seed=0)), minlength=4) / 2000
        assert (abs(found - shares).max() < 0.06) == fits


def test_a_pickled_state_goes_on_with_the_same_bits():
    law, state = wide.groups("spin"), tb.ChainState()
    X = law.draw(32)
    tb.gradient(law.model, X, ANNEALED, state=state, seed=0)
    states = state, pickle.loads(pickle.dumps(state))
    first, second = (tb.gradient(law.model, X, ANNEALED, state=each, seed=0) for each in states)
    np.testing.assert_array_equal(first.weights, second.weights)
    assert second.stats.pilot_sweeps == 0


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(1, 300), st.floats(0, 4))
def test_the_weights_of_a_pair_add_up_to_one(seed, n_pairs, strength):
    model = tb.RBM.from_arrays(np.full((5, 3), strength), np.full(5, -1.0), np.full(3, -strength))
    model.visible_bias[0] = 100  # It is always on, so its gradient is minus that sum.
    found = tb.gradient(model, np.zeros((1, 5)), tb.UCD(n_pairs, coupling="annealed"), seed=seed)
    assert found.visible_bias[0] == pytest.approx(-1, abs=1e-3)
    assert len(found.stats.meeting_times) == n_pairs
    assert found.stats.meeting_times.min() >= 2
