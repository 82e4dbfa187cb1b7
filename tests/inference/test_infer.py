"""Inference over discrete units, against brute force."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

import tauboltz as tb
from inference.small_models import KINDS, brute_force, partial_row, random_model
from tauboltz import datasets
from tauboltz.inference import denoise, infer, inpaint

ANNEALED = {"method": "annealed", "seed": 0}


@pytest.mark.parametrize("noise", [None, 0.2])
@pytest.mark.parametrize("kind", KINDS)
def test_exact_answers_equal_brute_force(kind, noise):
    model, beta = random_model(*kind), 1.7
    row = partial_row(model)
    answers, energies = brute_force(model, row, noise)
    shares = softmax(-beta * energies)
    features = answers[..., None] == np.arange(3) if model.visible == "potts" else answers
    result = infer(model, row, noise=noise, beta=beta, n_answers=4)
    assert result.exact.all()
    np.testing.assert_array_equal(result.ranked[0], answers[:4])
    np.testing.assert_allclose(result.energies[0], energies[:4], atol=1e-4)
    np.testing.assert_allclose(result.probabilities[0], shares[:4], atol=1e-5)
    np.testing.assert_allclose(result.marginals[0], np.tensordot(shares, features, 1), atol=1e-5)
    np.testing.assert_allclose(result.log_partition, logsumexp(-beta * energies), atol=1e-4)
    likeliest = [max(set(cells), key=lambda v: shares[cells == v].sum()) for cells in answers.T]
    assert result.consensus[0].tolist() == likeliest


def largest_z(annealed, exact):
    """The largest z-score of Z and of Z times each marginal, whose estimates are unbiased."""
    n_runs = len(annealed.exact)
    ratios = np.exp(annealed.log_partition - exact.log_partition)[:, None]
    marginals = annealed.marginals.reshape(n_runs, -1)
    errors = np.hstack([ratios - 1, ratios * marginals - exact.marginals.ravel()])
    return np.max(np.abs(errors.mean(axis=0)) / (scipy.stats.sem(errors) + 1e-4))


@pytest.mark.parametrize(("beta", "noise"), [(1, None), (0.4, 0.2), (2, 0.2), (1.5, None)])
@pytest.mark.parametrize("kind", KINDS)
def test_annealed_estimates_agree_with_enumeration(kind, beta, noise):
    model = random_model(*kind, scale=0.4)
    rows, options = np.tile(partial_row(model), (60, 1)), {"beta": beta, "noise": noise}
    annealed = infer(model, rows, n_sweeps=40, n_chains=32, **options, **ANNEALED)
    assert not annealed.exact.any()
    assert largest_z(annealed, infer(model, rows[0], **options)) < 4


def test_many_replicas_agree_with_enumeration():
    model = random_model("binary", "binary", scale=0.3)
    rows = np.tile(partial_row(model), (60, 1))
    annealed = infer(model, rows, beta=10, n_sweeps=100, **ANNEALED)
    exact = infer(model, rows[0], beta=10)
    errors = annealed.marginals - exact.marginals
    assert (np.abs(errors.mean(axis=0)) <= 4 * scipy.stats.sem(errors)).all()


def scaled(rbm, factor):
    arrays = rbm.weights, rbm.visible_bias, rbm.hidden_bias
    return tb.RBM.from_arrays(*(factor * array for array in arrays))


def test_scaling_the_parameters_is_not_an_inverse_temperature():
    model = random_model("binary", "binary")
    rows = np.tile(partial_row(model), (60, 1))
    wrong = infer(scaled(model, 2), rows, n_sweeps=40, **ANNEALED)
    errors = wrong.marginals - infer(model, rows[0], beta=2).marginals
    assert (np.abs(errors.mean(axis=0)) > 6 * scipy.stats.sem(errors)).any()


@pytest.mark.parametrize("method", ["exact", "annealed"])
def test_the_best_answer_is_not_that_of_the_joint_mode(method):
    # v = 1 gains 1 from its bias, but silences four hidden units worth log 2 each.
    model = tb.RBM.from_arrays(np.full((1, 4), -5.0), [1.0], np.zeros(4))
    assert infer(model, [np.nan], method=method, seed=0).best == 0
    assert infer(scaled(model, 50), [np.nan]).best == 1


@pytest.mark.parametrize("kind", KINDS)
def test_annealing_ranks_as_enumeration_does(kind):
    model = random_model(*kind, n_visible=11)
    annealed = infer(model, partial_row(model), n_answers=5, n_sweeps=100, **ANNEALED)
    exact = infer(model, partial_row(model), n_answers=5)
    np.testing.assert_array_equal(annealed.ranked, exact.ranked)
    np.testing.assert_allclose(annealed.energies, exact.energies, atol=1e-3)
    assert annealed.probabilities.sum() <= 1 + 1e-9


@given(st.sampled_from(KINDS), st.integers(0, 1000))
def test_rows_with_different_gaps_get_the_answers_they_would_alone(kind, seed):
    model = random_model(*kind, seed)
    rows = np.where(np.random.default_rng(seed).random((4, 6)) < 0.4, np.nan, 1.0)[[0, 1, 2, 0, 3]]
    together = infer(model, rows)
    np.testing.assert_array_equal(together.given, rows)
    np.testing.assert_array_equal(together.best, [brute_force(model, row)[0][0] for row in rows])


@pytest.mark.parametrize("hidden", ["binary", None])
def test_binary_units_can_be_clamped_to_fractions(hidden):
    model, row = random_model("binary", hidden), np.array([0.25, 0.5, 1, np.nan, np.nan, np.nan])
    answers, energies = brute_force(model, row)
    result = infer(model, row, n_answers=8)
    np.testing.assert_array_equal(result.ranked[0], answers)
    np.testing.assert_allclose(result.energies[0], energies, atol=1e-4)
    with pytest.raises(ValueError, match=r"X\[0, 0\] is 0.25"):
        denoise(model, row, 0.1)


def test_each_row_says_whether_it_is_exact():
    model = random_model("binary", "binary", n_visible=20)
    rows = np.where(np.arange(20) < np.array([[17], [16], [0]]), np.nan, 1.0)
    result = infer(model, rows, n_answers=2, n_sweeps=20, seed=0)
    assert result.exact.tolist() == [False, True, True]
    assert 1 <= result.effective_sample_size[0] <= 16
    assert "2 exact, 1 annealed" in repr(result)
    assert result.probabilities[2].tolist() == [1, 0]
    assert np.isnan(result.ranked[2, 1]).all()
    assert infer(model, rows[0], method="exact").exact.all()


def test_a_seed_repeats_annealing():
    model = random_model("spin", None)
    first, second = (infer(model, partial_row(model), n_sweeps=8, **ANNEALED) for _ in "ab")
    np.testing.assert_array_equal(first.marginals, second.marginals)


@pytest.mark.parametrize("method", ["exact", "annealed"])
@pytest.mark.parametrize("kind", KINDS)
def test_huge_weights_give_finite_answers(kind, method):
    model = random_model(*kind, scale=50)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        result = infer(model, partial_row(model), method=method, n_sweeps=20, seed=0)
    assert np.isfinite([result.log_partition, result.energies[0], result.probabilities[0]]).all()


def test_inpainting_ignores_what_is_under_the_mask():
    model = random_model("binary", "binary")
    row = partial_row(model)
    result = inpaint(model, np.nan_to_num([row, row], nan=255).astype(np.uint8), np.isnan(row))
    np.testing.assert_array_equal(result.best, infer(model, [row, row]).best)
    ax = result.plot((2, 3))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["given", "mean", "best"]
    np.testing.assert_array_equal(ax.images[-1].get_array(), result.best[1].reshape(2, 3))


def test_denoising_repairs_an_ordered_magnet():
    magnet = tb.BoltzmannMachine.from_arrays(0.1 * (1 - np.eye(30)), np.zeros(30))
    clean = np.repeat([[1], [-1]], 30, axis=1)
    noisy = np.where(np.arange(30) % 5 == 0, -clean, clean)
    np.testing.assert_array_equal(denoise(magnet, noisy, 0.2, n_sweeps=40, seed=0).best, clean)


def test_inpainting_fashion_beats_the_majority(real_data, fashion_folder):
    rbm = tb.RBM.from_arrays(**np.load(real_data / "models" / "fashion_12000.npz"))
    images = datasets.mnist(fashion_folder, "test", threshold=127).values
    test, majority, mask = images[:100], images[100:].mean(axis=0) > 0.5, np.arange(784) >= 392
    result = inpaint(rbm, test, mask, n_chains=4, n_sweeps=100, seed=0)
    for guess in (result.best, result.consensus):
        gains = (majority != test)[:, mask].mean(axis=1) - (guess != test)[:, mask].mean(axis=1)
        assert gains.mean() > 3 * scipy.stats.sem(gains)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rbm: infer("model.npz", [0]), "RBM or a BoltzmannMachine, not str"),
        (lambda rbm: infer(rbm, [0, 1]), "2 columns, but the model has 30"),
        (lambda rbm: infer(rbm, [0, 255] * 15), r"given\[0, 1\] is 255.* 0 and 1"),
        (lambda rbm: infer(rbm, [np.nan] * 30, method="exact"), r"row 0 has 2\^30 completions"),
        (lambda rbm: infer(rbm, [0] * 30, beta=0), "beta must be positive"),
        (lambda rbm: infer(rbm, [0] * 30, n_sweeps=1), "n_sweeps must be at least 4"),
        (lambda rbm: denoise(rbm, [0] * 30, 1), "must be below 1"),
        (lambda rbm: inpaint(rbm, [0] * 30, [3, 4]), "True and False"),
        (lambda rbm: inpaint(rbm, [0] * 30, np.ones((5, 6), bool)), "flatten"),
        (lambda rbm: infer(rbm, [0] * 30).plot((4, 4)), "product is 30"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(random_model("binary", "binary", n_visible=30))
