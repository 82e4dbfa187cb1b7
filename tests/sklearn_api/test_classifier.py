"""`RBMClassifier`: its gradients, the digits check and scikit-learn's conventions."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import parametrize_with_checks

import tauboltz as tb
from tauboltz.inference import LOSSES
from tauboltz.sklearn import RBMClassifier
from tauboltz.sklearn._descent import Parameters, discriminative_term


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[:1200] > 7, y[:1200], X[1200:] > 7, y[1200:]


@pytest.fixture
def tiny():
    """Twelve rows whose class, "a" to "c", is the number of ones in the first two columns."""
    X = np.random.default_rng(0).integers(2, size=(12, 4)).astype(float)
    return X, np.array(list("abc"))[X[:, :2].sum(axis=1).astype(int)]


def finite_differences(function, arrays, step):
    slopes = []
    for array in arrays:
        for index in np.ndindex(array.shape):
            middle, values = array[index], []
            for shift in (step, -step):
                array[index] = middle + shift
                values.append(function())
            array[index] = middle
            slopes.append((values[0] - values[1]) / (2 * step))
    return slopes


def flat(arrays):
    return np.concatenate([array.ravel() for array in arrays])


@parametrize_with_checks([RBMClassifier(8, learning_rate=0.1, n_iter=15)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_gradient_matches_finite_differences(loss):
    random = np.random.default_rng(0)
    parameters = Parameters(*(random.normal(size=shape) for shape in [(7, 3), 7, 3, 1]))
    parameters.offset[:] = 4
    rows = random.random((20, 4)), random.integers(3, size=20), random.random(20)

    def term():
        return discriminative_term(parameters, *rows, loss, 0.8)

    slopes = finite_differences(lambda: term()[0], parameters, 1e-6)
    np.testing.assert_allclose(flat(term()[1]), slopes, rtol=1e-5, atol=1e-5)


def generative_gradient(classifier, X, codes):
    gradient = Parameters(*map(np.zeros_like, classifier._parameters))
    classifier._add_generative_term(gradient, X, codes, np.full(len(X), 1 / len(X)))
    return flat(gradient)


def test_the_generative_gradient_matches_finite_differences(tiny):
    X, y = tiny
    classifier = RBMClassifier(3, random_state=0, generative_weight=0.5, estimator=tb.Exact())
    codes = np.searchsorted(classifier.fit(X, y).classes_, y)
    joined = np.hstack([X, np.eye(3)[codes]])

    def term():
        return -0.5 * tb.log_likelihood(classifier.to_rbm(), joined, method="exact").value

    slopes = finite_differences(term, classifier._parameters, 0.01)
    np.testing.assert_allclose(generative_gradient(classifier, X, codes), slopes, atol=5e-4)


@pytest.mark.parametrize("unbiased", [True, False])
def test_the_generative_term_is_unbiased_with_ucd_but_not_with_cd(tiny, unbiased):
    X, y = tiny
    classifier = RBMClassifier(3, random_state=0, learning_rate=0.03).fit(X, y)
    codes = np.searchsorted(classifier.classes_, y)
    classifier.set_params(generative_weight=1, estimator=tb.Exact())
    exact = generative_gradient(classifier, X, codes)
    classifier._chains, classifier.estimator = None, "ucd" if unbiased else "cd"
    draws = np.array([generative_gradient(classifier, X, codes) for _ in range(100)])
    z = np.abs(draws.mean(axis=0) - exact) / (scipy.stats.sem(draws) + 1e-4)
    assert (z.max() < 4.5) == unbiased


def test_the_generative_term_teaches_the_rows_too(tiny):
    X, y = tiny
    plain = RBMClassifier(4, random_state=0, learning_rate=0.1).fit(X, y)
    hybrid = RBMClassifier(4, random_state=0, learning_rate=0.1, generative_weight=1).fit(X, y)
    joined = np.hstack([X, y[:, None] == hybrid.classes_])
    before, after = (tb.log_likelihood(each.to_rbm(), joined).value for each in (plain, hybrid))
    assert after > before + 1
    assert hybrid.score(X, y) == 1
    restored = pickle.loads(pickle.dumps(hybrid))
    np.testing.assert_array_equal(
        *(each.partial_fit(X, y).energies(X) for each in (hybrid, restored))
    )


def test_a_biased_estimator_is_reported(tiny):
    classifier = RBMClassifier(4, random_state=0, generative_weight=1, n_iter=3)
    assert classifier.fit(*tiny).unbiased_fraction_ == 1
    assert classifier.set_params(estimator="pcd").fit(*tiny).unbiased_fraction_ == 0
    with pytest.raises(ValueError, match="estimator must be one of"):
        RBMClassifier(estimator="sgd").fit(*tiny)


def test_the_likelihood_loss_errs_on_at_most_twelve_percent_of_digits(digits):
    classifiers = (RBMClassifier(32, "nll", seed).fit(*digits[:2]) for seed in range(3))
    assert np.mean([1 - classifier.score(*digits[2:]) for classifier in classifiers]) <= 0.12


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_learns_but_the_energy_loss(digits, loss):
    X, y = (part[digits[1] < 3] for part in digits[:2])
    accuracy = RBMClassifier(16, loss, 0, n_iter=50).fit(X, y).score(X, y)
    assert accuracy < 0.6 if loss == "energy" else accuracy > 0.95


def test_energies_are_the_free_energies_of_its_rbm(tiny):
    X, y = tiny
    classifier = RBMClassifier(4, random_state=0).fit(X, y)
    rbm = classifier.to_rbm()
    free = [rbm.free_energy(np.hstack([X, np.tile(row, (len(X), 1))])) for row in np.eye(3)]
    assert np.ptp(classifier.energies(X) - np.transpose(free)) < 1e-4


def test_sparse_rows_give_the_same_model(tiny):
    X, y = tiny
    classifier = RBMClassifier(
        4, random_state=0, n_iter=5, generative_weight=1, estimator=tb.Exact()
    )
    dense = classifier.fit(X, y).energies(X)
    np.testing.assert_allclose(
        classifier.fit(scipy.sparse.csc_array(X), y).energies(X), dense, atol=1e-6
    )


def test_partial_fit_goes_on_and_refuses_a_new_label(tiny):
    X, y = tiny
    classifier = RBMClassifier(8, random_state=0, learning_rate=0.1)
    for _ in range(60):
        classifier.partial_fit(X, y, classes=list("abc"))
    with pytest.raises(ValueError, match="label 'z'"):
        classifier.partial_fit(X[:1], ["z"])
    assert classifier.score(X, y) == 1
    assert len(classifier.loss_curve_) == 60


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid")
def test_divergence_is_an_error(tiny):
    with pytest.raises(tb.DivergenceError, match="lower learning_rate"):
        RBMClassifier(4, "square-exponential", 0, learning_rate=1e30).fit(*tiny)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "squared"}, "loss must be one of"),
        ({"n_components": 2**40}, "n_components must be at most"),
        ({"batch_size": 0}, "batch_size must be at least 1"),
        ({"learning_rate": -1}, "learning_rate must be positive"),
        ({"generative_weight": 1}, "X runs from 0 to 255"),
    ],
)
def test_bad_settings_are_named(tiny, settings, message):
    with pytest.raises(ValueError, match=message):
        RBMClassifier(**settings).fit(255 * tiny[0], tiny[1])


def test_the_weights_of_a_dataset_are_never_dropped_unseen(tiny):
    X, y = tiny
    with pytest.raises(ValueError, match=r"sample_weight=X\.weights"):
        RBMClassifier().fit(tb.Dataset(X, weights=np.arange(12)), y)
