"""Samples reach every mode in the right shares, with and without clamps."""

import numpy as np
import pytest

import oracle
import tauboltz as tb
from tauboltz._models import sampling


@pytest.fixture(params=["enumerated", "chains"])
def method(request, monkeypatch):
    if request.param == "chains":
        monkeypatch.setattr(sampling, "can_enumerate", lambda *_: False)
    return request.param


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize(("visible", "hidden"), oracle.PAIRS)
def test_samples_have_the_models_statistics(visible, hidden):
    law = oracle.Law(oracle.small_rbm(visible, hidden))
    statistics = law.statistics(law.model.sample(3000, seed=0))
    assert oracle.largest_z(statistics, law.expected_statistics()) < 5


@pytest.mark.usefixtures("method")
def test_samples_weigh_modes_that_gibbs_cannot_leave():
    law = oracle.Law(oracle.slow_rbm(10, 6, 2.0))
    samples = law.model.sample(20_000, seed=0)
    assert oracle.fit(oracle.count_binary(samples), law.probabilities) > 1e-4
    stuck = law.model.gibbs(samples[:1].repeat(20_000, 0), 20, seed=0)
    assert oracle.fit(oracle.count_binary(stuck), law.probabilities) < 1e-4


def test_samples_of_the_slow_bars_and_stripes_model_fit_its_law(real_data, method):
    law = oracle.Law(oracle.shared_model(real_data, "bas_slow"))
    n_samples = 25_000 if method == "chains" else 100_000  # Annealing takes far longer.
    counts = oracle.count_binary(law.model.sample(n_samples, seed=0))
    assert oracle.fit(counts, law.probabilities) > 1e-4


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("visible", oracle.VISIBLE)
def test_given_sites_are_held_and_the_rest_follow_the_conditional(visible):
    law = oracle.Law(oracle.small_rbm(visible, "binary"))
    given = np.float32(law.draw(1)[0])
    given[1:] = np.nan
    samples = law.model.sample(2000, given=given, seed=0)
    assert (samples[:, 0] == given[0]).all()
    weights = law.probabilities * np.isclose(law.states[:, 0], given[0])
    truth = weights @ law.statistics(law.states) / weights.sum()
    assert oracle.largest_z(law.statistics(samples), truth) < oracle.Z_LIMIT


def test_each_sample_can_have_its_own_given_row():
    model = oracle.slow_rbm(80, 30, 0.5)
    given = np.repeat([np.sign(model.weights.sum(1)) > 0, np.sign(model.weights.sum(1)) < 0], 3, 0)
    masked = np.where(np.arange(80) < 40, given, np.nan)
    assert (model.sample(6, given=masked, seed=0) == given).mean() > 0.97
    with pytest.raises(ValueError, match="given has 6 rows"):
        model.sample(4, given=masked)


def test_a_model_whose_chains_never_cross_gives_both_modes_in_their_shares():
    """Turning every unit round changes only the small part of the visible biases that is noise."""
    model = oracle.slow_rbm(300, 300, 1.0)
    mode = model.weights.sum(1) > 0
    model.visible_bias = -model.weights.sum(1) / 2 + np.log(3) * mode / mode.sum()
    is_in_mode = (model.sample(400, seed=0) == mode).all(1)
    assert oracle.largest_z(is_in_mode, 0.75) < oracle.Z_LIMIT


@pytest.mark.usefixtures("method")
def test_a_seed_gives_the_same_samples_on_any_threads():
    model = oracle.slow_rbm(50, 12, 0.2)
    one, three = (model.sample(3000, seed=5, n_threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    assert (one != model.sample(3000, seed=6)).any()
    np.testing.assert_array_equal(*(model.gibbs(one, 2, seed=5, n_threads=n) for n in (1, 3)))


def test_hidden_means_average_over_gaps():
    law = oracle.Law(oracle.small_rbm("binary", "binary"))
    weights = law.probabilities * (law.states[:, 0] == 1)
    truth = weights @ law.model.transform(law.states) / weights.sum()
    rows = tb.Dataset(np.tile([1, np.nan, np.nan, np.nan], (100, 1)), missing="marginalize")
    assert oracle.largest_z(law.model.transform(rows), truth) < oracle.Z_LIMIT
