"""The errors of the approximated functions, and the resolution of the random numbers."""

import numpy as np
import pytest
from scipy import special, stats

import oracle
import tauboltz as tb
from tauboltz import _engine

pytestmark = pytest.mark.usefixtures("instruction_set")
FIELDS = np.concatenate([np.linspace(-60, 60, 4001), np.linspace(-1, 1, 1001)]).astype(np.float32)


def one_unit(hidden):
    """Its hidden field is its visible value."""
    weight = 2.0**-10  # Small enough to be normalisable.
    model = tb.RBM.from_arrays([[weight]], [0], [0], visible="gaussian", hidden=hidden)
    model.visible_log_precision = [-13]
    return model, FIELDS[:, None] / weight


@pytest.mark.parametrize(
    ("hidden", "relative", "absolute"), [("binary", 4e-7, 0), ("spin", 0, 3e-7), ("relu", 1e-4, 0)]
)
def test_means_are_within_their_stated_error(hidden, relative, absolute):
    model, X = one_unit(hidden)
    truth = oracle.mean(hidden, FIELDS.astype(float))
    np.testing.assert_allclose(model.transform(X)[:, 0], truth, rtol=relative, atol=absolute)


@pytest.mark.parametrize("hidden", oracle.HIDDEN)
def test_log_partitions_are_within_their_stated_error(hidden):
    fields = FIELDS[::10]
    models = (tb.RBM.from_arrays([[0]], [0], [field], hidden=hidden) for field in fields)
    found = [-model.free_energy([[0]], n_threads=1)[0] for model in models]
    truth = oracle.log_partition(hidden, fields.astype(float))
    np.testing.assert_allclose(found, truth, rtol=2e-7, atol=6e-7 if hidden == "relu" else 2e-7)


def test_a_unit_with_probability_one_in_a_million_fires_at_that_rate():
    n_units, n_chains, rate = 2048, 100_000, 1e-6
    for sign in (1, -1):
        bias = np.full(n_units, sign * special.logit(rate))
        model = tb.RBM.from_arrays(np.zeros((n_units, 1)), bias, [0])
        usual, fired = np.full((1, n_units), sign < 0), []
        collect = lambda _, __, states: fired.append(np.count_nonzero(states != usual))  # noqa: B023, E731
        starts = _engine.Table.of_values(np.zeros((100, n_units), np.float32))
        plan = _engine.Plan(burn_in=1, length=n_chains // 200)
        _engine.run_chains(model._to_engine(), plan, starts, None, collect, _engine.Call(0, 1))
        expected = n_units * n_chains // 2 * rate
        assert abs(sum(fired) - expected) < 4 * expected**0.5
        assert sum(fired) > 4 * expected**0.5  # Sixteen-bit uniforms would give none or 15 times.


def test_draws_of_neighbouring_units_and_rows_are_independent():
    model = tb.RBM.from_arrays(np.zeros((96, 1)), np.zeros(96), [0])
    signs = 2 * model.gibbs(np.zeros((40_000, 96)), seed=0).astype(float) - 1
    pairs = (signs.T @ signs)[np.triu_indices(96, 1)]
    successive = (signs[1:].T @ signs[:-1]).ravel()
    triples = [(signs[:, : -2 * d] * signs[:, d:-d] * signs[:, 2 * d :]).sum(0) for d in (1, 2, 16)]
    for sums in (pairs, successive, np.concatenate(triples)):
        z = sums / np.sqrt(len(signs))
        assert abs(z).max() < 5
        assert stats.chi2.sf(z @ z, len(z)) > 1e-4


@pytest.mark.parametrize("field", [-30, -3, -0.2, 0.2, 4])
def test_continuous_draws_have_the_right_distribution(field):
    laws = {"gaussian": stats.norm(field), "relu": stats.truncnorm(-field, np.inf, loc=field)}
    for kind, law in laws.items():
        fields = np.full((2, 20), field, np.float32)
        draws = _engine.couple(kind, 20, 0, fields, 4000, _engine.Call(0, 1))[::2].ravel()
        assert stats.kstest(draws, law.cdf).pvalue > 1e-4
        assert stats.kstest(draws + 0.05 * law.std(), law.cdf).pvalue < 1e-4
