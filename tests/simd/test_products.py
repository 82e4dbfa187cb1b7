"""The matrix products agree with NumPy at every shape, and do not depend on the other rows."""

import itertools

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import tauboltz as tb
from tauboltz import _engine

pytestmark = pytest.mark.usefixtures("instruction_set")
shapes = given(
    n_rows=st.integers(1, 150),
    n_visible=st.integers(1, 200),
    n_hidden=st.integers(1, 140),
    density=st.sampled_from([0.02, 0.5, 1.0]),
)
quick = settings(suppress_health_check=list(HealthCheck))


def linear_rbm(n_visible, n_hidden):
    """Its hidden means are its fields."""
    rng = np.random.default_rng(n_visible)
    arrays = rng.normal(size=(n_visible, n_hidden)), np.zeros(n_visible), rng.normal(size=n_hidden)
    return tb.RBM.from_arrays(*arrays, hidden="gaussian")


def bits(n_rows, width, density):
    return (np.random.default_rng(n_rows).random((n_rows, width)) < density).astype(np.float32)


@quick
@shapes
@example(n_rows=40, n_visible=2100, n_hidden=128, density=0.5)
def test_fields_are_the_product_for_bits_and_for_grey_levels(n_rows, n_visible, n_hidden, density):
    model = linear_rbm(n_visible, n_hidden)
    for X in (bits(n_rows, n_visible, density), bits(n_rows, n_visible, density) * 0.3):
        truth = X.astype(float) @ model.weights + model.hidden_bias
        np.testing.assert_allclose(model.transform(X), truth, atol=2e-5 * n_visible**0.5)


@quick
@shapes
def test_a_rows_fields_have_the_same_bits_alone_and_in_a_batch(
    n_rows, n_visible, n_hidden, density
):
    model, X = linear_rbm(n_visible, n_hidden), bits(n_rows, n_visible, 0.5)
    X[0] = bits(1, n_visible, density)
    np.testing.assert_array_equal(model.transform(X[:1])[0], model.transform(X)[0])


@quick
@shapes
@example(n_rows=600, n_visible=1100, n_hidden=33, density=0.5)
def test_the_gradient_product_is_the_sum_of_outer_products(n_rows, n_visible, n_hidden, density):
    model = linear_rbm(n_visible, n_hidden)
    model.visible_bias[:] = -1e6  # Chains end at zero, so the model term vanishes.
    for X in (bits(n_rows, n_visible, density), bits(n_rows, n_visible, density) * 0.3):
        truth = X.T.astype(float) @ model.transform(X) / n_rows
        found = tb.gradient(model, X, tb.CD(), seed=0)
        np.testing.assert_allclose(found.weights, truth, atol=1e-4, rtol=1e-5)
        np.testing.assert_allclose(found.visible_bias, X.mean(0, dtype=float), atol=1e-5)


@quick
@shapes
@example(n_rows=3, n_visible=1100, n_hidden=1050, density=0.5)
def test_sweeps_that_follow_flips_match_plain_products(n_rows, n_visible, n_hidden, density):
    """Huge weights on a coarse grid make every sweep certain, and its fields exact."""
    rng = np.random.default_rng(n_hidden)
    weights = 128.0 * rng.integers(-3, 4, (n_visible, n_hidden))
    model = tb.RBM.from_arrays(weights, np.full(n_visible, 64), np.full(n_hidden, -64))
    state = X = bits(n_rows, n_visible, density)
    for n_sweeps in range(1, 7):
        state = (state @ weights > 64) @ weights.T > -64
        np.testing.assert_array_equal(model.gibbs(X, n_sweeps, seed=0), state)


# Sparse rows are added one by one. Others are looked up in tables: directly up to 96 columns or a
# depth of 32, and else from lists. A pass takes 48 bits, and a block of lists 1,536.
@pytest.mark.parametrize("density", [0, 0.01, 0.15, 0.5, 1])
def test_each_method_gives_exact_sums_at_the_borders_of_its_blocks(density):
    rng = np.random.default_rng(0)
    depths = (1, 16, 17, 32, 33, 47, 48, 49, 64, 65, 97, 1536, 1537)
    for depth, width in itertools.product(depths, (1, 17, 96, 97, 129)):
        weights, bias = rng.integers(-99, 100, (depth, width)), rng.integers(-99, 100, width)
        model = tb.RBM.from_arrays(weights, np.zeros(depth), bias, hidden="gaussian")
        X = bits(33, depth, density)
        np.testing.assert_array_equal(model.transform(X), X @ model.weights + bias)


@pytest.mark.parametrize(("n_rows", "depth"), [(1025, 384), (1025, 385), (33, 1537)])
@pytest.mark.parametrize("width", [1008, 1009, 1030])
def test_rows_that_lie_pages_apart_give_exact_sums(n_rows, depth, width):
    rng = np.random.default_rng(0)
    weights, bias = rng.integers(-99, 100, (depth, width)), rng.integers(-99, 100, width)
    model = tb.RBM.from_arrays(weights, np.zeros(depth), bias, hidden="gaussian")
    X = bits(n_rows, depth, 0.5)
    np.testing.assert_array_equal(model.transform(X), X @ model.weights + bias)


@pytest.mark.parametrize("depth", [64, 321, 1537])
def test_the_three_methods_round_alike(depth):
    model, X = linear_rbm(depth, 145), bits(100, depth, 0.5)
    narrow = tb.RBM.from_arrays(
        model.weights[:, :96], model.visible_bias, model.hidden_bias[:96], hidden="gaussian"
    )
    listed = model.transform(X)
    np.testing.assert_array_equal(narrow.transform(X), listed[:, :96])
    X[1:] = 0
    np.testing.assert_array_equal(model.transform(X)[0], listed[0])


@pytest.mark.parametrize("width", [113, 128, 129, 161])
@pytest.mark.parametrize("depth", [111, 112, 113, 321])
def test_leaving_out_the_zeros_of_grey_levels_changes_no_bit(depth, width):
    model = linear_rbm(depth, width)
    X = bits(100, depth, 0.3) * np.random.default_rng(0).random((100, depth))
    among_zeros = model.transform(X)
    np.testing.assert_allclose(among_zeros, X @ model.weights + model.hidden_bias, atol=1e-4)
    X[7:] = 0.5
    np.testing.assert_array_equal(model.transform(X)[:7], among_zeros[:7])


@pytest.mark.parametrize("n_rows", [41, 42, 43, 513])
def test_grey_levels_give_the_same_bits_whichever_rows_share_their_loads(n_rows):
    model = linear_rbm(130, 129)
    X = bits(n_rows, 130, 0.2) * np.random.default_rng(0).random((n_rows, 130))
    one_by_one = np.vstack([model.transform(row[None]) for row in X])
    np.testing.assert_array_equal(model.transform(X), one_by_one)


# A block of lists has at most 1,024 rows, and then a depth of 576. The batch's fields have its rows
# and the gradient has the visible units' rows.
@pytest.mark.parametrize(
    ("n_rows", "n_visible"), [(1024, 576), (1024, 577), (1025, 1024), (513, 1025), (49, 2049)]
)
@pytest.mark.parametrize("level", [1, 0.25])
def test_a_batch_and_its_gradient_may_span_several_blocks_of_rows(level, n_rows, n_visible):
    model, X = linear_rbm(n_visible, 113), level * bits(n_rows, n_visible, 0.2).astype(float)
    model.visible_bias[:] = -1e6
    truth = X.T @ (X @ model.weights + model.hidden_bias) / n_rows
    found = tb.gradient(model, X, tb.CD(), seed=0)
    np.testing.assert_allclose(found.weights, truth, atol=1e-4, rtol=1e-5)


def test_the_grid_moves_draws_no_more_than_rounding_would():
    """Steps 1 to 3 draw the same numbers in a short run, off the grid, and a long one."""
    rng = np.random.default_rng(0)
    model = tb.RBM.from_arrays(rng.normal(size=(300, 200)) / 5, np.zeros(300), np.zeros(200))
    starts, engine = _engine.Table.of_values(bits(1000, 300, 0.5)), model._to_engine()
    states = {3: [], 4: []}
    for length, found in states.items():
        plan = _engine.Plan(burn_in=3, length=length)
        collect = lambda *batch, found=found: found.extend(zip(*batch, strict=True))  # noqa: E731
        _engine.run_chains(engine, plan, starts, None, collect, _engine.Call(0, 1))
    short, long = (
        np.array([s for *_, s in sorted(f, key=lambda e: e[0])])[:: length - 2]
        for length, f in states.items()
    )
    assert (short != long).any(1).sum() <= 5  # Of 1.5 million draws.


def test_an_instruction_set_that_the_cpu_lacks_is_named():
    with pytest.raises(ValueError, match="TAUBOLTZ_SIMD is 'mmx', but this CPU runs"):
        _engine.select_instruction_set("mmx")


@pytest.mark.parametrize("bias", [-1e3, -1e7])
def test_a_bias_that_pins_one_unit_does_not_blur_the_weights_of_long_runs(bias):
    """The pinned unit is off under any of these biases, so no other draw should notice."""
    weights = np.random.default_rng(0).normal(size=(130, 70)) / 5
    ends = []
    for first in (-100, bias):
        model = tb.RBM.from_arrays(weights, np.r_[first, np.zeros(129)], np.zeros(70))
        ends.append(model.gibbs(np.zeros((200, 130)), 5, seed=0))
    # Of 200,000 draws. Weights that were rounded to whole numbers would change every row.
    assert (ends[0] != ends[1]).any(1).sum() <= 20
