"""A history's labels never flatter the run."""

import copy
import pickle

import numpy as np
import pytest

import oracle
import tauboltz as tb
from training.cases import fit, rows


def test_one_biased_update_in_thousands_is_not_rounded_away():
    history, records = tb.History(1), np.ones((5000, 8))
    history._extend(records)
    assert "100.0% unbiased" in repr(history)
    history._extend(np.zeros((1, 8)))
    assert "99.9% unbiased" in repr(history)


@pytest.mark.parametrize(
    ("cell", "method"), [(1, "exact"), (np.nan, "ais"), (0.5, "exact, binarized")]
)
def test_the_curves_are_called_exact_only_if_both_are(cell, method):
    held_out = np.random.default_rng(0).integers(0, 2, (4, 40)).astype(float)
    rows = held_out.copy()
    rows[0, 2:] = cell
    data = tb.Dataset(rows, missing="marginalize")
    options = {"estimator": tb.CD(), "epochs": 1, "seed": 0, "progress": False}
    history = tb.train(tb.RBM(40, 2, seed=0), data, validation=held_out, **options)
    assert history.validation_method == method


@pytest.mark.parametrize(
    ("estimator", "source"),
    [
        (tb.PCD(3), ("", False)),
        (tb.Exact(), ("", False)),
        (tb.UCD.paper(), ("gibbs", False)),
        (tb.UCD(temperatures=1, budget=100), ("", True)),
    ],
    ids=repr,
)
def test_a_history_pickled_before_it_recorded_couplings_works_them_out(estimator, source):
    history = fit(oracle.slow_rbm(12, 6, 3.0), rows(n_columns=12), estimator)
    assert (history.coupling[-1], history.fell_back[-1]) == source
    old = copy.copy(history)
    old._store = np.delete(history._records, 6, axis=1)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(old))._records, history._records)
