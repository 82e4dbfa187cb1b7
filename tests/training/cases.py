"""Small models, data and estimators of every kind, for the tests of training."""

import itertools
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import tauboltz as tb
from oracle import PAIRS

UNITS = [f"{visible}-{hidden}" for visible, hidden in PAIRS]
EACH_UNIT_ONCE = ["binary-binary", "spin-gaussian", "potts-relu", "gaussian-spin"]
OTHER_MODELS = ["spin-none", "gaussian-energy"]  # A Boltzmann machine and an EBM.
ESTIMATORS = {
    "cd": tb.CD(2),
    "pcd": tb.PCD(3),
    "pt": tb.PT(3, 3),
    "exact": tb.Exact(),
    "ucd": tb.UCD(budget=3000),
    "tempered": tb.UCD(4, temperatures=3, fallback=None),
    "annealed": tb.UCD(coupling="annealed"),
    "paper": tb.UCD.paper(),
    "fallback": tb.UCD(16, budget=4, fallback=tb.PCD(3)),
}
N_STATES = 3
ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
ENVIRONMENT["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
)


def combinations(units=UNITS):
    """Return each kind of units with each estimator that applies to it."""
    impossible = [
        ("gaussian-relu", "exact"),
        ("gaussian-energy", "exact"),
        ("gaussian-energy", "annealed"),
    ]
    return [pair for pair in itertools.product(units, ESTIMATORS) if pair not in impossible]


def for_each(units=UNITS):
    """Run a test for each of those combinations."""
    cases = [pytest.param(u, ESTIMATORS[name], id=f"{u}-{name}") for u, name in combinations(units)]
    return pytest.mark.parametrize(("units", "estimator"), cases)


for_each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS.values(), ids=ESTIMATORS)


def new_model(units="binary-binary", n_visible=6, n_hidden=4, seed=0):
    visible, hidden = units.split("-")
    if hidden == "none":
        return tb.BoltzmannMachine(n_visible, visible=visible)
    if hidden == "energy":
        return tb.EBM(
            n_visible,
            np.zeros(n_visible),
            lambda means, X: ((X - means) ** 2).sum(axis=1) / 2,
            lambda means, X: X - means,
            lambda means, X, weights: weights @ (means - X),
        )
    n_states = N_STATES if visible == "potts" else None
    return tb.RBM(n_visible, n_hidden, visible=visible, hidden=hidden, n_states=n_states, seed=seed)


def random_model(units="binary-binary", n_visible=6, n_hidden=4, scale=0.2):
    model, rng = new_model(units, n_visible, n_hidden), np.random.default_rng(1)
    for name in ("weights", "visible_bias", "hidden_bias"):
        setattr(model, name, scale * rng.standard_normal(getattr(model, name).shape))
    return model


def rows(units="binary-binary", n_rows=40, n_columns=6, seed=0, is_sorted=False):
    """Return rows of two classes, within each of which the columns are independent."""
    rng = np.random.default_rng(seed)
    classes = rng.choice([-1, 1], (n_rows, 1))
    classes = np.sort(classes, axis=0) if is_sorted else classes
    values = 0.9 * classes + rng.standard_normal((n_rows, n_columns)) + 0.2
    return {
        "binary": values > 0,
        "spin": np.where(values > 0, 1, -1),
        "potts": np.digitize(values, [-0.6, 0.6]),
        "gaussian": values,
    }[units.partition("-")[0]].astype(np.float32)


def with_gaps(X, share=0.2, seed=0):
    gaps = np.random.default_rng(seed).random(X.shape) < share
    return tb.Dataset(np.where(gaps, np.nan, X), missing="marginalize")


def fit(model, data, estimator=ESTIMATORS["pcd"], **options):
    """Train briefly, quietly and with a fixed seed."""
    usual = {"epochs": 3, "batch_size": 16, "seed": 0, "n_threads": 1, "progress": False}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tb.BiasWarning)
        return tb.train(model, data, estimator=estimator, **usual | options)


def trained(units, data, estimator=ESTIMATORS["pcd"], **options):
    model = new_model(units, data.shape[1])
    fit(model, data, estimator, **options)
    return model


def parameters(model):
    return np.concatenate([array.ravel() for array in model._arrays.values()])


def assert_same(model, other):
    np.testing.assert_array_equal(parameters(model), parameters(other))


def likelihood(model, data):
    return tb.log_likelihood(model, data, seed=0, n_threads=1).value


def run_python(*arguments, prefix=(), timeout=120):
    """Run Python with these tests on its path, and return the finished process."""
    command = [*prefix, sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=timeout)
