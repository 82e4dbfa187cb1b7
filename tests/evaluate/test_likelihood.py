"""Exact, annealed and pseudo-likelihoods against enumeration."""

import numpy as np
import pytest
from scipy import special

import oracle
import tauboltz as tb


@pytest.mark.parametrize(("visible", "hidden"), oracle.PAIRS)
def test_each_method_agrees_with_enumeration(visible, hidden):
    law = oracle.Law(oracle.small_rbm(visible, hidden))
    X = law.draw(50)
    truth = law.log_weights(X).mean() - law.log_z
    np.testing.assert_allclose(-law.model.free_energy(X), law.log_weights(X), atol=1e-5)
    found = tb.log_likelihood(law.model, X, seed=0)
    assert found.method == ("ais" if (visible, hidden) == ("gaussian", "relu") else "exact")
    assert abs(found.value - truth) < 1e-5 + 4 * found.stderr
    annealed = tb.log_likelihood(law.model, X, method="ais", n_steps=300, seed=0)
    assert (annealed.method, annealed.effective_sample_size > 100) == ("ais", True)
    assert abs(annealed.value - truth) < 4 * annealed.stderr
    assert abs(annealed.reverse_value - truth) < 0.1


@pytest.mark.parametrize(("n_visible", "n_hidden"), [(13, 5), (5, 13)])
def test_either_layer_can_be_the_enumerated_one(n_visible, n_hidden):
    law = oracle.Law(oracle.slow_rbm(n_visible, n_hidden, 1.0))
    found = tb.log_likelihood(law.model, law.draw(3))
    assert (found.log_partition, found.stderr) == (pytest.approx(law.log_z, abs=1e-5), 0)


@pytest.mark.filterwarnings("ignore::tauboltz.BiasWarning")
def test_error_bars_cover_the_truth_as_often_as_they_claim():
    model = oracle.slow_rbm(18, 60, 0.3)
    X = model.sample(200, seed=0)
    truth = tb.log_likelihood(model, X).value
    runs = [tb.log_likelihood(model, X, method="ais", n_steps=40, seed=s) for s in range(100)]
    z = np.array([(run.value - truth) / run.stderr for run in runs])
    assert abs(np.mean(abs(z) < 1) - 0.68) < 3 * 0.047
    assert np.mean(abs(z) < 2) > 0.88


def test_annealing_that_is_far_too_short_warns():
    weights = np.random.default_rng(0).normal(size=(200, 100))
    model = tb.RBM.from_arrays(weights, -weights.sum(1) / 2, -weights.sum(0) / 2)
    X = np.random.default_rng(0).integers(2, size=(50, 200))
    with pytest.warns(tb.BiasWarning, match="raise n_steps"):
        found = tb.log_likelihood(model, X, n_steps=3, seed=0)
    assert found.method == "ais"
    with pytest.raises(ValueError, match="method='ais'"):
        tb.log_likelihood(model, X, method="exact")


@pytest.mark.parametrize("visible", ["binary", "spin", "potts"])
def test_the_pseudo_likelihood_is_the_sum_of_the_conditionals(visible):
    law = oracle.Law(oracle.small_rbm(visible, "relu"))
    X, total = law.draw(6), 0
    for row in X:
        own = law.probabilities[(law.states == row).all(1)][0]
        for site in range(len(row)):
            others_agree = np.delete(law.states == row, site, axis=1).all(1)
            total += np.log(own / law.probabilities[others_agree].sum())
    found = tb.log_likelihood(law.model, X, method="pseudo")
    assert (found.value, found.method) == (pytest.approx(total / 6, abs=1e-5), "pseudo")


@pytest.mark.parametrize("visible", oracle.VISIBLE)
def test_gaps_are_summed_out_and_weights_count(visible):
    law = oracle.Law(oracle.small_rbm(visible, "spin"))
    X, weights = law.draw(4), np.array([1, 2, 3, 0.5])
    X[0, 0] = X[1, 1:] = X[2, :] = np.nan
    cell = 0.2 if visible == "gaussian" else 1
    truth = [
        np.log(law.probabilities[((law.states == row) | np.isnan(row)).all(1)].sum())
        - np.log(cell) * np.isfinite(row).sum()
        for row in X
    ]
    data = tb.Dataset(X, weights=weights, missing="marginalize")
    found = tb.log_likelihood(law.model, data, seed=0)
    assert found.method == ("ais" if visible == "gaussian" else "exact")
    assert abs(found.value - np.average(truth, weights=weights)) < 1e-5 + 4 * found.stderr


def test_many_gaps_are_annealed_and_say_so():
    model = oracle.slow_rbm(60, 4, 0.3)
    row = model.sample(1, seed=0)
    row[0, 10:] = np.nan
    hidden = np.array(np.unravel_index(range(16), [2] * 4)).T
    fields = hidden @ model.weights.T + model.visible_bias
    terms = hidden @ model.hidden_bias + fields[:, :10] @ row[0, :10]
    truth = special.logsumexp(terms + np.logaddexp(0, fields[:, 10:]).sum(1))
    found = tb.log_likelihood(model, tb.Dataset(row.repeat(20, 0), missing="marginalize"), seed=0)
    assert found.method == "ais"
    assert abs(found.value + found.log_partition - truth) < 4 * found.stderr < 0.4


def test_probabilities_give_the_mean_likelihood_of_bits_and_are_not_called_plainly_exact():
    law = oracle.Law(oracle.small_rbm("binary", "binary"))
    means = np.array([0.2, 0.9, 0.5, 1.0])
    truth = np.where(law.states, means, 1 - means).prod(1) @ np.log(law.probabilities)
    found = tb.log_likelihood(law.model, np.tile(means, (500, 1)), seed=0)
    assert found.method == "exact, binarized"
    assert abs(found.value - truth) < 4 * found.stderr < 0.3


def test_weights_of_fifty_give_a_finite_and_right_likelihood():
    signs = np.random.default_rng(0).choice([-50.0, 50.0], (10, 30))
    law = oracle.Law(tb.RBM.from_arrays(signs, np.zeros(10), np.zeros(30)))
    truth = law.log_weights(law.states).mean() - law.log_z
    assert tb.log_likelihood(law.model, law.states).value == pytest.approx(truth, rel=1e-6)
