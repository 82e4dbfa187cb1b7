"""The default annealing of a narrow hidden layer, which sums its heaviest states exactly."""

import numpy as np
import pytest

import oracle
import tauboltz as tb
from tauboltz._evaluate import likelihood, partition

pytestmark = pytest.mark.filterwarnings("error::tauboltz.BiasWarning")


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr(likelihood, "CORE_SECONDS", 0.02)


def annealed(model, X, seed=0, **options):
    return tb.log_likelihood(model, X, method="ais", seed=seed, **options)


def with_a_narrow_mode(n_visible=200, n_hidden=12):
    """Hidden units that all come on together, and only at the very end of an annealing."""
    rng = np.random.default_rng(0)
    pattern = rng.random(n_visible) < 0.25
    weights = pattern[:, None] + rng.normal(size=(n_visible, n_hidden)) / 20
    bias = np.where(pattern, -8.0, 0)
    gain = np.sum(np.logaddexp(0, bias + weights.sum(1)) - np.logaddexp(0, bias))
    return tb.RBM.from_arrays(weights, bias, np.full(n_hidden, (1 - gain) / n_hidden))


def test_a_mode_that_the_chains_miss_is_counted():
    model = with_a_narrow_mode()
    X = model.sample(100, seed=0)
    truth, found = tb.log_likelihood(model, X).value, annealed(model, X)
    assert abs(found.value - truth) < 4 * found.stderr < 0.02
    with pytest.warns(tb.BiasWarning):
        by_chains_alone = annealed(model, X, n_steps=600)
    assert by_chains_alone.value - truth > 10 * by_chains_alone.stderr


def test_a_missed_mode_that_is_too_broad_to_sum_is_doubted():
    narrow = with_a_narrow_mode()
    weights = np.pad(narrow.weights, ((0, 0), (0, 18)))
    bias = np.append(narrow.hidden_bias + 1.5, np.zeros(18))
    with pytest.warns(tb.BiasWarning):
        annealed(tb.RBM.from_arrays(weights, narrow.visible_bias, bias), narrow.sample(100, seed=0))


def test_a_broad_mode_of_light_states_is_doubted_beside_a_sharp_one():
    """The sharp mode has all hidden units off. The other has 12 on, 50 free and e^5 of the mass."""
    n_visible, n_on, n_free = 200, 12, 50
    weights = np.tile(np.repeat([1, 0.25], [n_on, n_free]), (n_visible, 1))
    on_bias = (5 + (n_visible - n_free) * np.log(2)) / n_on - n_visible
    bias = np.repeat([on_bias, -0.25 * n_visible], [n_on, n_free])
    X = np.random.default_rng(0).random((100, n_visible)) < 0.5
    X[:50] = True
    with pytest.warns(tb.BiasWarning):
        annealed(tb.RBM.from_arrays(weights, np.zeros(n_visible), bias), X)


@pytest.mark.parametrize("most", [0, 5, 1000])
@pytest.mark.parametrize(("visible", "hidden"), oracle.PAIRS)
def test_every_pair_of_units_agrees_with_enumeration(visible, hidden, most, monkeypatch):
    monkeypatch.setattr(partition, "MOST_HEAVY_STATES", most)
    law = oracle.Law(oracle.small_rbm(visible, hidden))
    found = annealed(law.model, law.draw(50))
    assert abs(found.log_partition - law.log_z) < 1e-5 + 4 * found.stderr < 0.15


@pytest.mark.parametrize("hidden", ["binary", "spin"])
def test_the_chains_make_up_what_the_sum_leaves_out(hidden, monkeypatch):
    monkeypatch.setattr(partition, "MOST_HEAVY_STATES", 600)
    rng = np.random.default_rng(0)
    weights, biases = rng.normal(size=(30, 13)) / 8, rng.normal(size=13) / 4
    model = tb.RBM.from_arrays(weights, np.zeros(30), biases, hidden=hidden)
    X = model.sample(100, seed=0)
    truth = tb.log_likelihood(model, X).log_partition

    found, original = [], partition.annealed
    monkeypatch.setattr(partition, "annealed", lambda *a: found.append(original(*a)) or found[-1])
    for seed in range(60):
        annealed(model, X, seed)
    z = np.array([(each.value - truth) / each.stderr for each in found])
    assert all(each.summed_share < 0.9 for each in found)
    assert abs(z.mean()) < 4 / np.sqrt(len(z))
    assert 0.6 < z.std() < 1.4


def test_the_number_of_threads_changes_nothing():
    model = oracle.slow_rbm(100, 16, 0.1)
    X = model.sample(50, seed=0)
    assert annealed(model, X, n_threads=1) == annealed(model, X, n_threads=3)
