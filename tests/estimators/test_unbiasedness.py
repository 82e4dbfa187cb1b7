"""The mean of UCD is the exact gradient, where CD-1 and cut-off pairs fail the same test."""

import numpy as np
import pytest

import oracle
import tauboltz as tb

UNBIASED = {
    "paper": tb.UCD.paper(max_steps=None, n_chains=300),
    "averaged": tb.UCD(100, lag=3, burn_in=1, length=6, temperatures=1, fallback=None),
    "tempered": tb.UCD(50, lag=4, burn_in=0, length=6, temperatures=3, fallback=None),
    "tuned": tb.UCD(20),
}


def gradients(model, X, estimator, n=100, state=None):
    return [tb.gradient(model, X, estimator, state=state, seed=s, n_threads=1) for s in range(n)]


def z(found, truth):
    return oracle.largest_z([oracle.flat(gradient) for gradient in found], truth)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(("visible", "hidden"), oracle.PAIRS)
def test_ucd_is_unbiased_for_every_pair_of_unit_types(visible, hidden):
    law = oracle.Law(oracle.small_rbm(visible, hidden))
    X = law.unlikely_rows()
    truth = law.gradient(X)
    for name, estimator in UNBIASED.items():
        found = gradients(law.model, X, estimator)
        assert all(gradient.stats.unbiased for gradient in found)
        assert z(found, truth) < oracle.Z_LIMIT, name
    biased = gradients(law.model, X, tb.CD(1, 300))
    assert not any(gradient.stats.unbiased for gradient in biased)
    assert z(biased, truth) > oracle.Z_LIMIT


@pytest.mark.parametrize(("visible", "hidden"), oracle.PAIRS)
def test_coupled_rounds_are_unbiased_for_every_pair_of_unit_types(visible, hidden):
    law = oracle.Law(oracle.small_rbm(visible, hidden))
    X = law.unlikely_rows()
    found = gradients(law.model, X, tb.UCD(coupling="annealed"), state=tb.ChainState())
    assert all(gradient.stats.coupling == "annealed" for gradient in found)
    assert z(found, law.gradient(X)) < oracle.Z_LIMIT


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(("visible", "hidden"), oracle.PAIRS)
def test_the_exact_gradient_is_exact(visible, hidden):
    law = oracle.Law(oracle.small_rbm(visible, hidden))
    X = law.draw(7)
    if (visible, hidden) == ("gaussian", "relu"):
        with pytest.raises(ValueError, match=r"Exact\(\) needs a discrete layer"):
            tb.gradient(law.model, X, tb.Exact())
        return
    found = tb.gradient(law.model, X, tb.Exact())
    np.testing.assert_allclose(oracle.flat(found), law.gradient(X), atol=3e-5)
    assert found.stats.unbiased


@pytest.mark.parametrize("estimator", [tb.PCD(20, 30), tb.PT(3, 11, 20)])
@pytest.mark.parametrize(("visible", "hidden"), oracle.PAIRS)
def test_persistent_chains_settle_on_the_gradient_of_a_fixed_model(visible, hidden, estimator):
    law = oracle.Law(oracle.small_rbm(visible, hidden))
    X = law.unlikely_rows()
    found = gradients(law.model, X, estimator, 1030, tb.ChainState())
    # Successive gradients are correlated, but the means of blocks of ten hardly are.
    blocks = np.reshape([oracle.flat(gradient) for gradient in found[30:]], (100, 10, -1)).mean(1)
    assert oracle.largest_z(blocks, law.gradient(X)) < oracle.Z_LIMIT
    assert not found[-1].stats.unbiased


@pytest.mark.usefixtures("instruction_set")
def test_ucd_is_unbiased_where_fields_follow_flips():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(150, 9)) / 2.5
    model = tb.RBM.from_arrays(weights, -weights.sum(1) / 2, -weights.sum(0) / 2)
    X = np.zeros((1, 150))
    truth = tb.gradient(model, X, tb.Exact()).hidden_bias
    for estimator, fits in [
        (tb.UCD(4), True),
        (tb.UCD(4, 100, 50, 200, 1), True),
        (tb.CD(4, 200), False),
    ]:
        found = [g.hidden_bias for g in gradients(model, X, estimator, 60, tb.ChainState())]
        assert (oracle.largest_z(found, truth) < oracle.Z_LIMIT) == fits


def test_a_pair_that_is_cut_off_is_counted_warned_about_and_biased_like_cd():
    law = oracle.Law(oracle.slow_rbm(8, 4, 1.2))
    X = law.unlikely_rows()
    with pytest.warns(tb.BiasWarning, match="cut off"):
        found = gradients(law.model, X, tb.UCD.paper(max_steps=3, n_chains=2000))
    stats = found[0].stats
    assert stats.n_truncated == np.isinf(stats.meeting_times).sum() > 0
    assert not stats.unbiased
    assert z(found, law.gradient(X)) > oracle.Z_LIMIT
    three_sweeps = oracle.flat(tb.gradient(law.model, X, tb.CD(3, 2_000_000), seed=0))
    assert z(found, three_sweeps) < oracle.Z_LIMIT


def test_sweeps_count_every_rung_of_both_chains():
    law = oracle.Law(oracle.slow_rbm(8, 4, 1.2))
    stats = tb.gradient(law.model, law.draw(5), tb.UCD(30, 4, 2, 12, 3), seed=0).stats
    times = stats.meeting_times
    assert stats.sweeps == 3 * (np.maximum(times, 12) + times - 4).sum()
    assert stats.pilot_sweeps == 0


@pytest.mark.parametrize("visible", oracle.VISIBLE)
def test_gaps_are_summed_out_without_bias(visible):
    law = oracle.Law(oracle.small_rbm(visible, "binary"))
    X = law.draw(3)
    X[0, 0] = X[1, 1:] = np.nan
    truth = -law.expected_statistics()
    for row in X:
        weights = law.probabilities * ((law.states == row) | np.isnan(row)).all(1)
        truth += weights @ law.statistics(law.states) / weights.sum() / len(X)
    data = tb.Dataset(X, missing="marginalize")
    found = gradients(law.model, data, tb.UCD(10), 400, tb.ChainState())
    assert all(gradient.stats.unbiased for gradient in found)
    assert z(found, truth) < oracle.Z_LIMIT < z(found, law.gradient(np.nan_to_num(X, nan=1)))
    if visible != "gaussian":
        exact = oracle.flat(tb.gradient(law.model, data, tb.Exact()))
        np.testing.assert_allclose(exact, truth, atol=1e-5)
