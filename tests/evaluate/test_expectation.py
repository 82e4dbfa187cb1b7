"""Unbiased means of users' functions."""

import numpy as np
import pytest
from scipy import special

import oracle
import tauboltz as tb
from evaluate import wide_models as wide


@pytest.mark.parametrize("visible", oracle.VISIBLE)
def test_the_mean_of_an_array_function_is_within_its_error(visible):
    law = oracle.Law(oracle.small_rbm(visible, "binary"))
    found = tb.expectation(law.model, law.statistics, seed=0)
    assert found.method == "unbiased"
    assert (abs(found.value - law.expected_statistics()) < 4.5 * found.stderr + 1e-3).all()


def test_a_mean_across_modes_is_right_although_the_data_lies_in_one():
    law = oracle.Law(oracle.slow_rbm(12, 8, 2.0))
    found = tb.expectation(law.model, lambda v: v[:, 0], data=law.draw(1), n_pairs=400, seed=0)
    truth = law.probabilities @ law.states[:, 0]
    assert abs(float(found) - truth) < 4 * found.stderr < min(truth, 1 - truth)


def test_a_mean_across_modes_that_no_chain_leaves_is_right():
    law = wide.groups("binary")
    found = tb.expectation(law.model, lambda v: np.eye(4)[law.mode(v)], n_pairs=400, seed=0)
    truth = np.bincount(law.corner(law.counts), special.softmax(law.log_masses))
    assert found.method == "unbiased"
    assert (abs(found.value - truth) < 4 * found.stderr).all()
    assert found.stderr.max() < 0.02


def test_a_large_constant_in_the_function_adds_just_that_to_the_mean():
    model = tb.RBM(9, 4, seed=0)
    plain = tb.expectation(model, lambda v: v[:, 0], seed=0)
    raised = tb.expectation(model, lambda v: v[:, 0].astype(float) + 1e9, seed=0)
    assert raised.value - 1e9 == pytest.approx(plain.value, abs=1e-3)


def test_it_refuses_where_no_unbiased_mean_is_affordable(monkeypatch):
    monkeypatch.setattr("tauboltz._evaluate.expectation.BUDGETS", 1)
    wells = tb.EBM(
        30,
        np.zeros(1),
        lambda _, X: 50 * ((abs(X) - 1) ** 2).sum(axis=1),
        lambda _, X: 100 * (X - np.sign(X)),
        lambda *_: np.zeros(1),
    )
    with pytest.raises(RuntimeError, match="do not meet"):
        tb.expectation(wells, lambda v: v[:, 0], seed=0)


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (lambda v: v.sum(), ValueError, "a value for each"),
        (lambda v: v[:, 0] * np.nan, ValueError, "NaN"),
        (lambda v: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_faulty_function_surfaces_cleanly(f, error, message):
    with pytest.raises(error, match=message):
        tb.expectation(oracle.slow_rbm(12, 8, 2.0), f, seed=0, n_threads=2)
