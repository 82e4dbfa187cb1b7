"""One gradient at a time, for a loop of the user's own."""

import numpy as np
import pytest

import tauboltz as tb
from training.cases import (
    EACH_UNIT_ONCE,
    ESTIMATORS,
    assert_same,
    for_each,
    parameters,
    random_model,
    rows,
)


@pytest.mark.filterwarnings("ignore::tauboltz.BiasWarning")
@for_each(EACH_UNIT_ONCE)
def test_a_gradient_has_the_shapes_of_the_model_and_leaves_it_alone(units, estimator):
    model = random_model(units)
    first, again = (tb.gradient(model, rows(units), estimator, seed=0) for _ in range(2))
    for name in ("weights", "visible_bias", "hidden_bias"):
        assert getattr(first, name).shape == getattr(model, name).shape
    assert_same(first, again)
    assert_same(model, random_model(units))


@pytest.mark.parametrize("name", ["cd", "pcd", "ucd"])
def test_with_a_state_one_seed_draws_anew_each_time(name):
    options = {"state": tb.ChainState(), "seed": 0}
    found = [tb.gradient(random_model(), rows(), ESTIMATORS[name], **options) for _ in range(3)]
    assert len({each.weights.tobytes() for each in found}) == 3


def test_a_state_keeps_the_tuning():
    options = {"state": tb.ChainState(), "seed": 0}
    first, *later = (tb.gradient(random_model(), rows(), **options).stats for _ in range(10))
    assert first.pilot_sweeps > min(stats.pilot_sweeps for stats in later) == 0


@pytest.mark.parametrize("units", EACH_UNIT_ONCE)
def test_whole_weights_equal_repeated_rows(units):
    X, counts = rows(units, 5), [3, 0, 1, 2, 1]
    weighted, repeated = (
        parameters(tb.gradient(random_model(units), data, tb.Exact()))
        for data in (tb.Dataset(X, weights=counts), X.repeat(counts, axis=0))
    )
    np.testing.assert_allclose(weighted, repeated, atol=1e-5)


def test_a_biased_result_of_ucd_is_warned_about():
    with pytest.warns(tb.BiasWarning, match="fallback"):
        found = tb.gradient(random_model(scale=2), rows(), ESTIMATORS["fallback"], seed=0)
    assert not found.stats.unbiased


@pytest.mark.filterwarnings("ignore::tauboltz.BiasWarning")
def test_a_capped_gradient_is_called_unbiased_only_if_the_cap_changed_nothing():
    model, flags = random_model(scale=1.5), set()
    for seed in range(30):
        capped, free = (
            tb.gradient(model, rows(), tb.UCD.paper(1, cap, 8), seed=seed) for cap in (3, None)
        )
        flags.add(capped.stats.unbiased)
        assert capped.stats.unbiased == (free.stats.meeting_times.max() <= 3)
        if capped.stats.unbiased:
            np.testing.assert_allclose(parameters(capped), parameters(free), atol=1e-6)
    assert flags == {True, False}


def test_an_overflow_is_an_error_and_not_a_number():
    with pytest.raises(ValueError, match="overflows"):
        tb.gradient(random_model("gaussian-binary"), 1e30 * rows("gaussian"), tb.CD())


def test_a_missing_array_lists_those_that_there_are():
    with pytest.raises(AttributeError, match="weights, visible_bias, hidden_bias and stats"):
        _ = tb.gradient(random_model(), rows(), tb.CD()).couplings
