"""Balancing, on wide models whose modes' masses can be worked out before and after."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import oracle
import tauboltz as tb
from evaluate import wide_models as wide
from tauboltz._balance import rounds
from tauboltz._balance.tilt import Sample, Tilt, best_tilt
from training.cases import assert_same, new_model, random_model, rows, with_gaps

SHARES = np.outer([0.7, 0.3], [0.6, 0.4]).ravel()  # The two groups of units are independent.
OPTIONS = {"max_seconds": 2, "seed": 0, "n_threads": 1}


def lopsided(visible):
    """A law whose last corner has nearly all the mass, and rows with other shares of the four."""
    law = wide.groups(visible)
    X = np.vstack([law.draw(int(2000 * share), i, corner=i) for i, share in enumerate(SHARES)])
    law.model.hidden_bias += (8 + np.ptp(np.log(masses(law)))) / law.size
    return as_it_is_now(law), X


def as_it_is_now(law):
    hidden_bias = law.model.hidden_bias.reshape(-1, law.size)
    np.testing.assert_allclose(np.ptp(hidden_bias, axis=1), 0, atol=1e-4)
    weights = law.model.weights.reshape(*law.patterns.shape, law.size)
    np.testing.assert_allclose(np.ptp(weights, axis=-1), 0, atol=1e-4)
    return wide.Groups(
        weights.mean(axis=-1),
        law.model.visible_bias,
        hidden_bias.mean(axis=1),
        law.size,
        law.visible,
    )


def masses(law):
    return np.bincount(law.corner(law.counts), special.softmax(law.log_masses))


def likelihood(law, X):
    return -law.model.free_energy(X).mean(dtype=float) - law.log_z


@pytest.mark.parametrize("visible", oracle.VISIBLE)
def test_the_masses_of_the_modes_become_the_shares_of_the_data(visible):
    law, X = lopsided(visible)
    before, weights = likelihood(law, X), law.model.weights.copy()
    assert masses(law)[3] > 0.99
    result = tb.balance(law.model, X, **OPTIONS)
    after = as_it_is_now(law)
    np.testing.assert_allclose(masses(after), SHARES, atol=0.04)
    assert result.gain == pytest.approx(likelihood(after, X) - before, abs=0.2)
    assert result.gain > 5
    assert np.linalg.norm(law.model.weights - weights) < 0.02 * np.linalg.norm(weights)


def test_shares_that_no_bias_can_set_are_set_by_the_weights(monkeypatch):
    shares = [0.4, 0.1, 0.1, 0.4]  # The two groups of units tend to agree.

    def error():
        law = wide.groups("binary")
        X = np.vstack([law.draw(int(2000 * s), i, corner=i) for i, s in enumerate(shares)])
        tb.balance(law.model, X, **OPTIONS)
        return abs(masses(as_it_is_now(law)) - shares).max()

    assert error() < 0.04
    monkeypatch.setattr("tauboltz._balance.tilt.MOST_GAIN_FOR_WEIGHTS", -np.inf)
    assert error() > 0.1


def test_weights_count():
    law, X = lopsided("binary")
    weights = (SHARES[::-1] / SHARES)[law.mode(X)]
    tb.balance(law.model, tb.Dataset(X, weights=weights), **OPTIONS)
    np.testing.assert_allclose(masses(as_it_is_now(law)), SHARES[::-1], atol=0.04)


@pytest.mark.parametrize("visible", ["binary", "potts", "gaussian"])
def test_gaps_do_not_move_the_shares(visible):
    law, X = lopsided(visible)
    tb.balance(law.model, with_gaps(X, 0.3), **OPTIONS)
    np.testing.assert_allclose(masses(as_it_is_now(law)), SHARES, atol=0.04)


def test_a_magnet_is_turned_round():
    law = wide.Magnet(field=0.1)
    X = wide.Magnet(field=-0.01).draw(2000)
    tb.balance(law.model, X, **OPTIONS)
    assert law.mode(law.draw(2000)).mean() > 0.99
    found = law.mode(law.model.sample(2000, seed=0)).mean()
    assert found == pytest.approx(law.mode(X).mean(), abs=0.05)


@pytest.mark.parametrize(("visible", "hidden"), oracle.PAIRS)
def test_every_pair_of_units_gains_what_is_reported(visible, hidden):
    model, X = random_model(f"{visible}-{hidden}"), rows(visible, 400)
    before = tb.log_likelihood(model, X, seed=0).value
    result = tb.balance(model, X, **OPTIONS | {"max_seconds": 0.1})
    gain = tb.log_likelihood(model, X, seed=0).value - before
    assert gain > 0.05
    assert result.gain == pytest.approx(gain, abs=0.08)


def test_a_model_that_is_right_is_not_made_worse():
    law = wide.groups("binary")
    X, held_out = law.draw(4000), law.draw(20_000, seed=1)
    before = likelihood(law, held_out)
    assert tb.balance(law.model, X, **OPTIONS).gain < 0.05
    assert likelihood(as_it_is_now(law), held_out) > before - 0.05


@pytest.mark.parametrize("is_checked", [True, False])
def test_rounds_that_do_harm_are_undone(is_checked, monkeypatch):
    def harmful(*arguments):
        tilt = best_tilt(*arguments)
        return Tilt(tilt.biases + 0.3, None, optimism=1.0)

    law = wide.groups("binary")
    X = law.draw(500)
    before = tb.log_likelihood(law.model, X, **OPTIONS).value
    monkeypatch.setattr(rounds, "best_tilt", harmful)
    monkeypatch.setattr(rounds, "SETTLED_GAIN", -np.inf)
    if not is_checked:
        monkeypatch.setattr(rounds, "SUSPECT_LOSS", np.inf)
        monkeypatch.setattr(rounds, "ROUGH_GAIN", np.inf)
    assert tb.balance(law.model, X, **OPTIONS).gain == 0
    after = tb.log_likelihood(law.model, X, **OPTIONS).value
    assert after == before if is_checked else after < before - 1


def test_threads_change_nothing():
    (one, X), (three, _) = lopsided("binary"), lopsided("binary")
    tb.balance(one.model, X, max_seconds=0.3, seed=0, n_threads=1)
    tb.balance(three.model, X, max_seconds=0.3, seed=0, n_threads=3)
    assert_same(one.model, three.model)


def test_what_cannot_be_balanced_is_refused():
    with pytest.raises(TypeError, match="an EBM has none"):
        tb.balance(new_model("gaussian-energy"), rows("gaussian"))
    with pytest.raises(ValueError, match="max_seconds must be positive"):
        tb.balance(random_model(), rows(), max_seconds=0)
    with pytest.raises(ValueError, match="columns"):
        tb.balance(random_model(), rows(n_columns=5))


@given(st.integers(0, 2**32), st.integers(2, 60), st.integers(1, 70), st.floats(0.1, 30))
def test_a_tilt_never_loses_on_the_draws_that_chose_it(seed, n_draws, width, scale):
    rng = np.random.default_rng(seed)
    offsets = (scale * rng.normal(size=(n_draws, width))).astype(np.float32)
    log_weights = special.log_softmax(scale * rng.normal(size=n_draws))
    data = Sample(np.zeros((1, width), np.float32), np.zeros(1))
    tilt = best_tilt(data, Sample(offsets, log_weights), np.ones(width, np.float32), None, rng)
    assert special.logsumexp(log_weights + offsets @ tilt.biases) < 1e-4
    assert 0 <= tilt.optimism <= width
