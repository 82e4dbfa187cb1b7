"""Draws that are screened with 16-bit sums are those that the exact fields give."""

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import tauboltz as tb
from tauboltz import _engine
from tauboltz._context import Context
from tauboltz._models import sampling

pytestmark = pytest.mark.usefixtures("instruction_set")
widths = st.sampled_from([64, 65, 127, 128, 129, 143, 145, 320, 321, 641]) | st.integers(64, 400)


def states(model, starts, length, screens, burn_in=None):
    """Clamped chains are never screened, and a clamp that leaves every site free does no more."""
    plan = _engine.Plan(burn_in=length if burn_in is None else burn_in, length=length)
    clamps = None if screens else np.full(starts.shape, np.nan, np.float32)
    table = _engine.Table.of_values(starts)
    return sampling.run(model._to_engine(), plan, table, Context(0, 1), clamps)


def count_differences(model, starts, length, burn_in=None):
    screened, exact = (states(model, starts, length, s, burn_in) for s in (True, False))
    return (screened != exact).sum()


def coin_flips(n_rows, width):
    return np.random.default_rng(0).integers(2, size=(n_rows, width)).astype(np.float32)


def restless_rbm(n_visible, n_hidden, scale):
    """So many units flip in each sweep that following the flips would not pay."""
    rng = np.random.default_rng(n_visible)
    weights = scale * rng.normal(size=(n_visible, n_hidden)) / np.sqrt(max(n_visible, n_hidden))
    biases = (rng.normal(size=len(sums)) - sums / 2 for sums in (weights.sum(1), weights.sum(0)))
    return tb.RBM.from_arrays(weights, *biases)


@settings(suppress_health_check=list(HealthCheck), max_examples=15)
@given(widths, widths, st.sampled_from([0, 1e-12, 0.1, 1, 3, 300]), st.integers(32, 300))
@example(n_visible=1025, n_hidden=129, scale=3, n_chains=257)
@example(n_visible=129, n_hidden=1025, scale=3, n_chains=257)
@example(n_visible=321, n_hidden=320, scale=1, n_chains=32)
def test_long_runs_have_the_same_bits_screened_or_not(n_visible, n_hidden, scale, n_chains):
    model, starts = restless_rbm(n_visible, n_hidden, scale), coin_flips(n_chains, n_visible)
    assert count_differences(model, starts, 5) == 0
    assert count_differences(model, starts, 4, burn_in=1) == 0  # The hidden layer is then exact.


def test_a_chain_has_one_path_among_many_and_among_too_few_to_screen():
    model, starts = restless_rbm(200, 150, 3), coin_flips(250, 200)
    many, few = (model.gibbs(starts[:count], 8, seed=0) for count in (250, 31))
    np.testing.assert_array_equal(many[:31], few)


def test_binary_hidden_units_are_screened_exactly_given_potts_sites():
    rng = np.random.default_rng(0)
    arrays = rng.normal(size=(67, 5, 75)) / 4, np.zeros((67, 5)), np.zeros(75)
    model = tb.RBM.from_arrays(*arrays, visible="potts")
    assert count_differences(model, coin_flips(250, 67), 5) == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_rounding_errors_that_all_have_one_sign_change_no_draw(sign):
    """Each weight is 7/16 of a spacing past a multiple, and nine units in ten are on."""
    width, spacing, rng = 320, 2.0**-11, np.random.default_rng(0)
    steps = np.repeat([203, -203], width // 2)
    steps[0] += 32_540 - (steps[: width // 2] + 7 / 16).sum()  # The reach that sets this spacing.
    steps = rng.permutation(steps)[np.add.outer(range(width), range(width)) % width]
    bias, starts = np.full(width, 2.3), np.ones((1024, width), np.float32)
    model, rounded = (
        tb.RBM.from_arrays(sign * spacing * (steps + excess), bias, bias) for excess in (7 / 16, 0)
    )
    exact = states(model, starts, 4, screens=False)
    np.testing.assert_array_equal(states(model, starts, 4, screens=True), exact)
    assert count_differences(model, starts, 1) == 0  # These fields are exact in any order.

    # The 16-bit weights alone get several draws wrong in every thousand.
    assert (states(rounded, starts, 4, screens=False) != exact).mean() > 0.003


@pytest.mark.parametrize(
    ("n_visible", "n_hidden"), [(64, 128), (65, 129), (97, 320), (129, 321), (81, 1025)]
)
def test_short_runs_differ_only_where_rounding_decides_a_tie(n_visible, n_hidden):
    model, starts = restless_rbm(n_visible, n_hidden, 3), coin_flips(1000, n_visible)
    assert count_differences(model, starts, 1) <= 1  # About one draw in ten million is a tie.


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n_hidden", [128, 320, 641])
def test_the_largest_sums_still_fit_in_16_bits(n_hidden, sign):
    weights = sign * np.random.default_rng(0).integers(1, 64, (70, n_hidden)) / 1024
    model = tb.RBM.from_arrays(weights, -weights.sum(1), np.full(n_hidden, 50))
    starts = coin_flips(200, 70)
    assert count_differences(model, starts, 1) == 0
    assert states(model, starts, 1, screens=True).mean() == pytest.approx(0.5, abs=0.02)
