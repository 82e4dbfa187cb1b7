"""`BernoulliRBM` as a replacement for scikit-learn's class."""

import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import scipy.ndimage
from sklearn import neural_network
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale

import tauboltz as tb
from tauboltz.sklearn import BernoulliRBM

Original = neural_network.BernoulliRBM
PARAMETERS = ("components_", "intercept_visible_", "intercept_hidden_")


@pytest.fixture(scope="module")
def X():
    return (load_digits().data[:500] > 7).astype(float)


def small(kind=BernoulliRBM, **settings):
    return kind(**{"n_components": 10, "n_iter": 3, "random_state": 0, **settings})


def likelihood(model, X):
    return tb.log_likelihood(BernoulliRBM.from_sklearn(model).to_rbm(), X, method="exact").value


def assert_same_parameters(first, second):
    for name in PARAMETERS:
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


def test_the_constructor_is_scikit_learns_with_two_more_keywords():
    ours, theirs = (
        [(p.name, p.kind, p.default) for p in inspect.signature(kind).parameters.values()]
        for kind in (BernoulliRBM, Original)
    )
    assert ours[:-2] == theirs
    assert [(name, default) for name, _, default in ours[-2:]] == [
        ("estimator", "pcd"),
        ("n_jobs", None),
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8, bool])
def test_fitted_attributes_have_scikit_learns_shapes_and_types(X, dtype):
    rows = X.astype(dtype)
    ours, theirs = small().fit(rows), small(Original).fit(rows)
    for name in (name for name in vars(theirs) if name.endswith("_")):
        mine, original = (np.asarray(getattr(model, name)) for model in (ours, theirs))
        assert (mine.shape, mine.dtype) == (original.shape, original.dtype)
    assert ours.transform(rows).dtype == theirs.transform(rows).dtype
    assert set(np.unique(ours.h_samples_)) == {0, 1}


def test_training_starts_from_scikit_learns_weights(X):
    assert_same_parameters(small(n_iter=0).fit(X), small(Original, n_iter=0).fit(X))


def test_the_likelihood_matches_scikit_learns_at_the_same_settings(X):
    ours, theirs = (
        np.array([likelihood(small(kind, random_state=seed).fit(X), X) for seed in range(8)])
        for kind in (BernoulliRBM, Original)
    )
    assert ours.mean() > theirs.mean() - 3 * np.sqrt((ours.var() + theirs.var()) / 7)


def test_the_verbose_line_is_scikit_learns(X, capsys):
    outputs = []
    for kind in (Original, BernoulliRBM):
        model = small(kind, verbose=1).fit(X)
        outputs.append(capsys.readouterr().out)
    assert len({re.sub(r"\d+\.\d\d(?!\d)", "_", output) for output in outputs}) == 1
    assert f"Iteration 3, pseudo-likelihood = {model.score(X):.2f}, time" in outputs[1]
    assert_same_parameters(model, small().fit(X))


@pytest.mark.parametrize(
    ("estimator", "unbiased"),
    [("pcd", 0), ("cd", 0), ("ucd", 1), (tb.PT(3), 0), (tb.Exact(), 1)],
    ids=str,
)
def test_every_estimator_learns_and_says_whether_it_was_unbiased(X, estimator, unbiased):
    model = small(estimator=estimator, n_components=6, batch_size=25).fit(X)
    assert likelihood(model, X) > -27  # The first weights give -44.
    assert model.unbiased_fraction_ == unbiased


def test_estimators_differ_and_threads_do_not(X):
    assert_same_parameters(small().fit(X), small(estimator=tb.PCD(1, 10), n_jobs=2).fit(X))
    assert not np.array_equal(small().fit(X).components_, small(estimator="cd").fit(X).components_)


def test_fit_forgets_the_last_fit(X):
    assert_same_parameters(small().fit(X[:, :9]).partial_fit(X[:, :9]).fit(X), small().fit(X))


def test_a_pickled_model_goes_on_with_the_same_chains(X):
    model = small().partial_fit(X)
    restored = pickle.loads(pickle.dumps(model))
    assert_same_parameters(model.partial_fit(X), restored.partial_fit(X))


def test_partial_fit_goes_on_from_assigned_parameters(X):
    fitted, model = small().fit(X), small(learning_rate=1e-6)
    for name in PARAMETERS:
        setattr(model, name, getattr(fitted, name))
    np.testing.assert_allclose(model.partial_fit(X).components_, fitted.components_, atol=1e-4)
    assert len(model.get_feature_names_out()) == 10


def test_conversion_keeps_the_model_and_shares_nothing(X):
    frame = pd.DataFrame(X).add_prefix("pixel")
    theirs = small(Original, learning_rate=0.05).fit(frame)
    ours = BernoulliRBM.from_sklearn(theirs)
    back = ours.to_sklearn()
    assert type(back) is Original
    assert b"tauboltz" not in pickle.dumps(back)
    assert back.get_params() == theirs.get_params()
    for model in (ours, back):
        np.testing.assert_array_equal(model.transform(frame), theirs.transform(frame))
        assert list(model.get_feature_names_out()) == list(theirs.get_feature_names_out())
        assert not np.shares_memory(model.components_, theirs.components_)
    ours.partial_fit(frame).to_sklearn().partial_fit(frame[:10])
    np.testing.assert_allclose(ours.to_rbm().transform(X), ours.transform(frame), atol=1e-5)
    with pytest.raises(TypeError, match="scikit-learn's BernoulliRBM"):
        BernoulliRBM.from_sklearn(LogisticRegression())


def test_data_frames_go_in_and_come_out(X):
    frame = pd.DataFrame(X, index=range(7, 507)).add_prefix("pixel")
    model = clone(small().set_output(transform="pandas"))
    features = model.fit_transform(frame)
    assert list(features.columns) == [f"bernoullirbm{unit}" for unit in range(10)]
    assert features.index.equals(frame.index)
    with pytest.raises(ValueError, match="feature names"):
        model.partial_fit(frame.add_prefix("other"))


def test_a_grid_search_over_two_processes_needs_no_scorer(X):
    small(n_jobs=2).fit(X)
    grid = {"learning_rate": [1e-6, 0.1], "estimator": ["cd", tb.PCD(2)]}
    search = GridSearchCV(small(), grid, cv=2, n_jobs=2, error_score="raise").fit(X)
    assert search.best_params_["learning_rate"] == 0.1


@pytest.mark.parametrize("method", ["transform", "gibbs", "score_samples", "score"])
def test_an_unfitted_model_says_so(X, method):
    with pytest.raises(NotFittedError):
        getattr(small(), method)(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_features_of_shifted_digits_classify_as_well_as_scikit_learns():
    """The data and settings of scikit-learn's example, where raw pixels score about 80%."""
    digits = load_digits()
    shifts = [(0, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
    images = np.concatenate([scipy.ndimage.shift(digits.images, s, order=0) for s in shifts])
    pixels = minmax_scale(images.reshape(-1, 64).astype(np.float32))
    X, X_test, y, y_test = train_test_split(
        pixels, np.tile(digits.target, 5), test_size=0.2, random_state=0
    )
    ours, theirs = (
        make_pipeline(
            kind(100, learning_rate=0.06, random_state=0),
            # Stopped any sooner, it scores from 90% to 94% on either's features, by chance.
            LogisticRegression(C=6000, solver="newton-cg", tol=1e-4),
        )
        .fit(X, y)
        .score(X_test, y_test)
        for kind in (BernoulliRBM, Original)
    )
    assert ours > max(0.93, theirs - 2 * np.sqrt(2 * theirs * (1 - theirs) / len(y_test)))
