"""`BernoulliRBM` on the inputs that break other implementations."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import tauboltz as tb
from tauboltz.sklearn import BernoulliRBM

DIGITS = load_digits()
X = (DIGITS.data[:1001] > 7).astype(float)


def fitted(rows, **settings):
    return BernoulliRBM(**{"n_components": 10, "random_state": 0, **settings}).fit(rows)


def likelihood(model):
    return tb.log_likelihood(model.to_rbm(), X, method="exact").value


def assert_as_good(rows, reference, **settings):
    first, second = (
        np.array([likelihood(fitted(data, random_state=seed, **settings)) for seed in range(8)])
        for data in (rows, reference)
    )
    assert first.mean() > second.mean() - 3 * np.sqrt((first.var() + second.var()) / 7)


def test_one_row_beyond_whole_batches_does_no_harm():
    assert_as_good(X, X[:1000], batch_size=100)


def test_rows_sorted_by_class_do_no_harm():
    assert_as_good(X[np.argsort(DIGITS.target[:1001])], X)


def test_fewer_rows_than_a_batch_are_averaged_over_their_own_count():
    model = fitted(X[:30], batch_size=100, n_iter=300)
    samples = model.to_rbm().sample(2000, seed=0)
    assert np.abs(samples.mean(axis=0) - X[:30].mean(axis=0)).mean() < 0.04


def test_partial_fit_of_many_batches_keeps_features_informative():
    model = BernoulliRBM(10, random_state=0)
    for _ in range(10):
        assert model.partial_fit(X[:1000]) is model
    assert model.transform(X).std(axis=0).mean() > 0.1
    independent = fitted(X, n_iter=0)
    independent.intercept_visible_ = scipy.special.logit(X.mean(axis=0).clip(1e-6))
    assert likelihood(model) > likelihood(independent) + 1


def test_partial_fit_of_one_row_takes_a_tenth_of_a_step():
    model = BernoulliRBM(10, random_state=0).partial_fit(X[:1])
    assert 0 < np.abs(model.intercept_visible_).max() <= 0.0100001


def test_partial_fit_keeps_float32():
    model = BernoulliRBM(3).partial_fit(X.astype(np.float32)).partial_fit(X)
    assert model.components_.dtype == model.intercept_hidden_.dtype == np.float32


@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(0, 1)))
def test_any_probabilities_give_finite_scores_and_features(rows):
    model = fitted(rows, n_components=3)
    assert np.isfinite(model.score_samples(rows)).all()
    assert ((model.transform(rows) > 0) & (model.transform(rows) < 1)).all()


def test_constant_columns_and_one_repeated_row_stay_finite():
    rows = np.tile([0, 1, 1, 0], (200, 1))
    model = fitted(rows, n_iter=100)
    assert -0.05 < tb.log_likelihood(model.to_rbm(), rows).value <= 0


def test_weights_of_fifty_do_not_overflow():
    model = fitted(X, n_iter=0)
    model.components_ = 50 * np.sign(model.components_)
    with np.errstate(over="raise"):
        assert np.isfinite(model.score_samples(X)).all()
        assert np.isfinite(model.partial_fit(X).transform(X)).all()


def with_cell(value, dtype=float):
    rows = X.astype(dtype)
    rows[12, 3] = value
    return rows


@pytest.mark.parametrize("method", ["fit", "partial_fit", "transform", "score_samples", "gibbs"])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (255 * X, r"X\[0, 3\] is 255 \(values run from 0 to 255\).*divide grey levels by 255"),
        (1 + 4 * X[:, :9], "from 1 to 5.*Binarizer"),
        (2 * X - 1, r"X\[0, 0\] is -1 \(values run from -1 to 1\)"),
        (scipy.sparse.csr_array(3 * X), r"X\[0, 3\] is 3"),
        (with_cell(np.nan), r"X\[12, 3\] is nan"),
        (scipy.sparse.csc_matrix(with_cell(np.inf)), r"X\[12, 3\] is inf"),
        (with_cell("yes", object), r"X\[12, 3\] is 'yes'"),
        (X[:0], "0 sample"),
        (X[None], "dim 3"),
    ],
    ids=["grey", "ratings", "spins", "sparse", "nan", "inf", "text", "empty", "cube"],
)
def test_bad_rows_are_named_and_leave_the_model_unchanged(method, rows, message):
    model = fitted(X[:20], n_iter=1)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(rows)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("method", ["partial_fit", "transform", "score_samples", "gibbs"])
def test_the_wrong_width_is_refused(method):
    with pytest.raises(ValueError, match=r"has 9 features, but .* 64"):
        getattr(fitted(X[:20]), method)(X[:, :9])


def test_one_stray_value_stops_training_but_rounding_does_not():
    with pytest.raises(ValueError, match=r"X\[12, 3\] is 1.5"):
        fitted(with_cell(1.5))
    for form in (np.asarray, scipy.sparse.csr_array):
        overshot = fitted(form(with_cell(1 + 2e-7)))
        np.testing.assert_array_equal(overshot.components_, fitted(with_cell(1)).components_)


def test_held_out_values_past_a_scalers_range_only_warn():
    pipeline = make_pipeline(MinMaxScaler(), BernoulliRBM(5)).fit(DIGITS.data[:100])
    with pytest.warns(UserWarning, match=r"MinMaxScaler\(clip=True\).*were clipped"):
        assert pipeline.transform(DIGITS.data[100:]).shape == (1697, 5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("batch_size", 0),
        ("learning_rate", -0.1),
        ("n_iter", -1),
        ("n_components", 0),
        ("estimator", "sgd"),
        ("estimator", tb.UCD),
        ("n_jobs", 0),
        ("n_jobs", 1.5),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        fitted(X, **{name: value})


@pytest.mark.parametrize("name", ["batch_size", "learning_rate", "estimator", "n_jobs"])
def test_a_setting_made_bad_between_calls_of_partial_fit_is_named(name):
    model = fitted(X[:20], n_iter=1).set_params(**{name: 0})
    with pytest.raises(ValueError, match=name):
        model.partial_fit(X[:20])


def test_an_absurd_model_is_refused_before_it_is_allocated():
    with pytest.raises(ValueError, match="limit"):
        fitted(X, n_components=2**40)


def test_divergence_keeps_the_last_finite_model():
    model = fitted(X)
    before = model.components_.copy()
    with pytest.raises(tb.DivergenceError):
        model.set_params(learning_rate=1e30).partial_fit(X)
    np.testing.assert_array_equal(model.components_, before)


def test_sparse_rows_are_never_made_dense(capsys):
    columns = np.random.default_rng(0).integers(100_000, size=100_000)
    rows = scipy.sparse.csr_array((columns >= 0, (np.arange(100_000) // 10, columns)))
    tracemalloc.start()
    model = fitted(rows, n_components=4, batch_size=100, n_iter=1, verbose=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # As dense bits, the rows would take 125 MB.
    assert "Iteration 1" in capsys.readouterr().out
    assert model.intercept_visible_.mean() < -0.5


def test_every_container_gives_the_same_model(tmp_path):
    np.save(tmp_path / "rows.npy", X)
    forms = [X.astype(dtype) for dtype in (np.float32, bool, np.uint8)]
    forms += [np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], X.tolist(), pd.DataFrame(X)]
    forms += [np.load(tmp_path / "rows.npy", mmap_mode="r"), np.broadcast_to(X, X.shape)]
    forms += [scipy.sparse.csr_array(X.astype(np.uint8)), scipy.sparse.coo_matrix(X)]
    reference = fitted(X, n_iter=1)
    for rows in forms:
        model = fitted(rows, n_iter=1)
        np.testing.assert_array_equal(model.components_, reference.components_)
        np.testing.assert_allclose(model.score_samples(rows), reference.score_samples(X), atol=1e-2)


def test_gibbs_moves_on_under_an_integer_random_state():
    model = fitted(X)
    first, second = model.gibbs(X[0]), model.gibbs(X[0])
    assert (first.shape, first.dtype) == ((64,), bool)
    assert (first != second).any()
    np.testing.assert_array_equal(fitted(X).gibbs(X[0]), first)


@pytest.mark.parametrize("n_features", [10, 1000])
def test_scores_estimate_the_pseudo_likelihood_summed_over_features(n_features):
    rows = np.random.default_rng(0).random((300, n_features)) < 0.2
    model = fitted(rows, n_iter=1)
    scores = model.score_samples(rows)
    exact = tb.log_likelihood(model.to_rbm(), rows, method="pseudo").value
    assert model.score(rows) == scores.mean()
    error = 1e-4 if n_features <= 16 else 4 * scores.std() / np.sqrt(len(rows))
    assert abs(scores.mean() - exact) < error
    theirs = model.to_sklearn().score_samples(rows)
    assert abs(theirs.mean() - scores.mean()) < 4 * np.std(theirs - scores) / np.sqrt(len(rows))


def test_parameters_edited_in_place_are_used():
    model = fitted(X)
    model.components_[:], model.intercept_hidden_[:], model.intercept_visible_[:] = 0, 0, 40
    assert (model.transform(X) == 0.5).all()
    assert model.gibbs(X).all()
    assert model.to_rbm().sample(5, seed=0).all()
    assert model.partial_fit(X[:10]).intercept_visible_.min() > 39


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_the_weights_of_a_dataset_are_never_dropped_unseen(method):
    data, model = tb.Dataset(X[:3], weights=[1, 2, 3]), fitted(X[:20], n_iter=1)
    with pytest.raises(ValueError, match="unequal weights"):
        getattr(model, method)(data)
    np.testing.assert_allclose(model.transform(data), model.transform(X[:3]), rtol=1e-5)
