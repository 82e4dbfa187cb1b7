"""The coupling of two-state layers that span many vectors, against sums over binomial laws."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import special, stats

import oracle
from tauboltz import _engine

pytestmark = [
    pytest.mark.usefixtures("instruction_set"),
    pytest.mark.parametrize("kind", ["binary", "spin"]),
]


def couple(kind, log_odds, n_pairs):
    """Return which units are in their upper state, by side, pair and unit."""
    fields = np.float32(log_odds) / (2 if kind == "spin" else 1)
    draws = _engine.couple(kind, fields.shape[1], 0, fields, n_pairs, _engine.Call(1, 1))
    return (draws > 0).reshape(n_pairs, 2, -1).swapaxes(0, 1)


@pytest.mark.parametrize("width", [9, 17, 49, 1025, 2100])
def test_each_side_has_its_own_law_and_they_meet_as_often_as_possible(kind, width):
    """The laws differ in two groups of units, so their ratio depends only on two counts."""
    groups = (width - 1 - np.arange(width)) % 4  # The last unit is in the first group.
    gap = 3 / np.sqrt(width)
    log_odds = np.array([[-gap / 2, 1.5 + gap, 0, 40], [gap / 2, 1.5, 0, 90]])
    chances, sizes = special.expit(log_odds), np.bincount(groups)
    laws = [[stats.binom(sizes[g], p[g]).pmf(range(sizes[g] + 1)) for g in (0, 1)] for p in chances]
    n_pairs = 400_000 // width + 2000
    x, y = couple(kind, log_odds[:, groups], n_pairs)

    def fit(draws, side):
        counts = (draws[:, groups == group].sum(1) for group in (0, 1))
        return min(
            oracle.fit(np.bincount(count, minlength=len(law)), law)
            for count, law in zip(counts, laws[side], strict=True)
        )

    for side, draws in enumerate((x, y)):
        assert fit(draws, side) > 1e-4
        assert oracle.largest_z(draws, chances[side, groups]) < oracle.Z_LIMIT
    met = (x == y).all(1)
    overlap = np.minimum(*(np.outer(*pair) for pair in laws)).sum()
    assert 0.3 < overlap < 0.8
    assert oracle.largest_z(met, overlap) < oracle.Z_LIMIT

    # Redrawing from the whole law, in place of the residual one, is biased.
    assert fit(np.where(met[:, None], y, np.roll(y, 1, axis=0)), 1) < 1e-4


@settings(suppress_health_check=list(HealthCheck), max_examples=15)
@given(
    width=st.sampled_from([1, 15, 16, 17, 33, 48, 49, 321, 1025]),
    scale=st.sampled_from([0, 1e-30, 1, 100, 1e30]),
    n_pairs=st.sampled_from([1, 7, 257, 1024, 1025]),
)
def test_equal_fields_give_equal_draws(kind, width, scale, n_pairs):
    log_odds = scale * np.random.default_rng(width).normal(size=width)
    x, y = couple(kind, [log_odds, log_odds], n_pairs)
    np.testing.assert_array_equal(x, y)
    is_certain = abs(log_odds) > 30
    assert (x == (log_odds > 0))[:, is_certain].all()


def test_equal_fields_do_not_forgo_the_one_meeting_in_4096_that_others_do(kind):
    log_odds = np.linspace(-2, 2, 17)
    np.testing.assert_array_equal(*couple(kind, [log_odds, log_odds], 40_000))


@pytest.mark.parametrize("place", [0, 16, 1023, 1024])
def test_one_unit_that_must_differ_leaves_the_others_equal(kind, place):
    log_odds = np.zeros((2, 1025))
    log_odds[:, place] = -60, 60
    x, y = couple(kind, log_odds, 100)
    assert ((x != y) == (np.arange(1025) == place)).all()
