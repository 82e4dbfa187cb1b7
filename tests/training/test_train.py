"""What `train` learns, records and calls back."""

import copy
import pickle
import warnings
import weakref

import numpy as np
import pytest

import tauboltz as tb
from training.cases import (
    EACH_UNIT_ONCE,
    ESTIMATORS,
    assert_same,
    fit,
    for_each,
    for_each_estimator,
    likelihood,
    new_model,
    parameters,
    random_model,
    rows,
    trained,
    with_gaps,
)

FAST = {"optimizer": tb.Adam(tb.Decay(0.03)), "batch_size": 50}


def untrained(units, X):
    return trained(units, X, optimizer=tb.SGD(0), epochs=1)


@for_each()
def test_training_finds_the_dependence_between_columns(units, estimator):
    X = rows(units, 200)
    model = trained(units, X, estimator, epochs=25, **FAST)
    samples = model.gibbs(rows(units, 400), 30, seed=0)
    assert np.corrcoef(samples.T)[np.triu_indices(6, 1)].mean() > 0.15  # 0.3 to 0.45 in the data.


@for_each(EACH_UNIT_ONCE)
def test_rows_with_gaps_train_about_as_well_as_whole_ones(units, estimator):
    X, test = rows(units, 150), rows(units, 500, seed=1)
    if isinstance(estimator, tb.Exact) and units.startswith("gaussian"):
        with pytest.raises(ValueError, match="gaps"):
            trained(units, with_gaps(X), estimator)
        return
    start, whole, gapped = (
        likelihood(model, test)
        for model in [untrained(units, X)]
        + [trained(units, data, estimator, epochs=25, **FAST) for data in (X, with_gaps(X))]
    )
    assert gapped - start > 0.6 * (whole - start) > 0.15


@pytest.mark.parametrize("units", EACH_UNIT_ONCE)
def test_an_empty_row_and_an_empty_column_do_no_harm(units):
    X = rows(units)
    X[3], X[:, 2] = np.nan, np.nan
    data = tb.Dataset(X, missing="marginalize")
    assert np.isfinite(likelihood(trained(units, data, ESTIMATORS["ucd"]), data))


@pytest.mark.parametrize("units", ["binary-binary", "spin-binary", "potts-binary", "gaussian-spin"])
def test_a_new_model_starts_from_the_weighted_column_means(units):
    X, weights = rows(units, 400), np.linspace(0, 1, 400) ** 2
    X = np.sort(X, axis=0)
    samples = untrained(units, tb.Dataset(X, weights=weights)).sample(20_000, seed=0, n_threads=1)
    np.testing.assert_allclose(samples.mean(axis=0), np.average(X, 0, weights), atol=0.06)


def test_a_model_that_was_given_parameters_keeps_them():
    model = new_model()
    model.visible_bias = np.zeros(6)
    fit(model, rows(), optimizer=tb.SGD(0))
    assert not model.visible_bias.any()


def test_the_defaults_need_no_settings():
    X, model = rows(n_rows=100), new_model()
    history = tb.train(model, X, estimator=tb.PCD(), seed=0, n_threads=1)
    assert len(history) > 1000
    assert likelihood(model, X) > likelihood(untrained("binary-binary", X), X) + 0.4


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_history_says_which_updates_were_unbiased(name):
    history = fit(random_model(scale=2 if name == "fallback" else 0.2), rows(), ESTIMATORS[name])
    assert (len(history), history.updates_per_epoch) == (9, 3)
    has_pairs = name in ("ucd", "tempered", "annealed", "paper")
    assert history.unbiased_fraction == float(has_pairs or name == "exact")
    assert (np.isfinite(history.mean_meeting_time) == has_pairs).all()
    assert ((history.sweeps > 0) == (name != "exact")).all()
    assert (np.diff(history.seconds, prepend=0) > 0).all()
    assert not history.n_truncated.any()


def test_pairs_that_are_cut_off_are_counted_and_warned_about_once():
    model, estimator = random_model(n_visible=6, scale=2), tb.UCD.paper(max_steps=2)
    options = {"estimator": estimator, "epochs": 5, "state": tb.ChainState(), "seed": 0}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        history = tb.train(model, rows(), **options)
        tb.train(model, rows(), **options)
    assert [(each.category, each.filename) for each in caught] == [(tb.BiasWarning, __file__)]
    assert history.n_truncated.any()
    np.testing.assert_array_equal(history.unbiased, history.n_truncated == 0)


def test_falling_back_is_warned_about_once():
    model, state = random_model(scale=2), tb.ChainState()
    options = {"estimator": ESTIMATORS["fallback"], "epochs": 3, "state": state, "seed": 0}
    with pytest.warns(tb.BiasWarning, match="3 of 3 updates came from the biased") as caught:
        histories = [tb.train(model, rows(), **options) for _ in range(2)]
    assert [each.filename for each in caught] == [__file__]
    assert not any(history.unbiased.any() for history in histories)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["ucd", "pcd"])
def test_an_estimator_that_does_as_it_promises_gives_no_warning(name):
    tb.train(new_model(), rows(), estimator=ESTIMATORS[name], epochs=3, seed=0)


@pytest.mark.parametrize(
    ("name", "note"),
    [("ucd", "unbiased, pairs meet at"), ("fallback", "BIASED: fell back"), ("cd", ", biased")],
)
def test_the_progress_bar_says_whether_updates_are_unbiased(name, note, capsys):
    fit(random_model(scale=2), rows(), ESTIMATORS[name], progress=True)
    shown = capsys.readouterr()
    assert "epoch 3/3" in shown.err
    assert note in shown.err
    assert not shown.out


def test_nothing_is_printed_to_a_pipe(capsys):
    fit(new_model(), rows(), progress=None)
    assert capsys.readouterr() == ("", "")


@for_each_estimator
def test_callbacks_and_validation_do_not_change_the_run(estimator):
    watched = trained("binary-binary", rows(), estimator, callbacks=[repr], validation=rows(seed=1))
    assert_same(watched, trained("binary-binary", rows(), estimator))


def test_callbacks_see_each_epoch_and_the_present_model():
    seen, model, options = [], new_model(), {"optimizer": tb.Adam(0.01)}
    fit(
        model,
        rows(),
        callbacks=[lambda s: seen.append((s.epoch, s.update, s.model.copy()))],
        **options,
    )
    assert [each[:2] for each in seen] == [(1, 3), (2, 6), (3, 9)]
    assert_same(seen[1][2], trained("binary-binary", rows(), epochs=2, **options))


@pytest.mark.parametrize(("answer", "n_updates"), [(True, 3), (np.True_, 3), (0.7, 9), (None, 9)])
def test_only_true_stops_the_run(answer, n_updates):
    assert len(fit(new_model(), rows(), callbacks=[lambda status: answer])) == n_updates


def test_a_callback_may_change_the_parameters():
    def set_once(status):
        if status.epoch == 1:
            status.model.weights[0] = 7

    model = trained("binary-binary", rows(), callbacks=[set_once], optimizer=tb.SGD(0.01))
    np.testing.assert_allclose(model.weights[0], 7, atol=0.1)


def test_an_error_in_a_callback_leaves_the_trained_model():
    model, options = new_model(), {"optimizer": tb.Adam(0.01)}
    with pytest.raises(ZeroDivisionError):
        fit(model, rows(), callbacks=[lambda status: 1 / (2 - status.epoch)], **options)
    assert_same(model, trained("binary-binary", rows(), epochs=2, **options))


@pytest.mark.parametrize("units", EACH_UNIT_ONCE)
def test_early_stopping_ends_with_the_best_model(units):
    X, held_out, model = rows(units, 8), rows(units, 200, seed=1), new_model(units)
    options = {"optimizer": tb.Adam(0.03), "l2": 0, "epochs": 200, "validation": held_out}
    history = fit(model, X, tb.Exact(), patience=5, **options)
    assert len(history) == history.best_epoch + 5 < 200
    assert history.validation_method == "exact"
    assert history.validation_epochs[history.validation.argmax()] == history.best_epoch
    assert likelihood(model, held_out) == pytest.approx(history.validation.max(), abs=1e-9)
    assert likelihood(model, X) == pytest.approx(history.training[history.best_epoch - 1])


def test_without_patience_the_last_model_is_kept():
    model, held_out = new_model(), rows(n_rows=200, seed=1)
    history = fit(model, rows(n_rows=8), optimizer=tb.Adam(0.05), epochs=401, validation=held_out)
    assert len(history.validation) <= 200
    assert history.validation_epochs[-1] == 401
    assert likelihood(model, held_out) == history.validation[-1] < history.validation.max()


def test_a_large_model_is_validated_by_pseudo_likelihood():
    model, held_out = new_model(n_visible=40, n_hidden=40), rows(n_columns=40, seed=1)
    history = fit(model, rows(n_columns=40), validation=held_out)
    assert history.validation_method == "pseudo"
    assert history.validation[-1] == tb.log_likelihood(model, held_out, method="pseudo").value


@for_each_estimator
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_state_goes_on_like_the_original(estimator, duplicate):
    model, state = new_model(), tb.ChainState()
    fit(model, rows(), estimator, state=state)
    twin, twin_state = duplicate((model, state))
    stateless = model.copy()
    fit(model, rows(), estimator, state=state)
    fit(twin, rows(), estimator, state=twin_state)
    fit(stateless, rows(), estimator)
    assert_same(model, twin)
    assert (parameters(model) != parameters(stateless)).any()


def test_a_state_keeps_the_moments_of_the_optimizer():
    options = {"optimizer": tb.Adam(0.05), "batch_size": 40, "centered": False}
    model, state = new_model(), tb.ChainState()
    for _ in range(3):
        fit(model, rows(), tb.Exact(), epochs=2, state=state, **options)
    assert_same(model, trained("binary-binary", rows(), tb.Exact(), epochs=6, **options))


def test_a_state_starts_afresh_for_another_shape_and_cannot_be_used_twice_at_once():
    state = tb.ChainState()
    fit(new_model(), rows(), state=state)
    model = new_model(n_visible=9)
    with pytest.raises(RuntimeError, match="in use"):
        fit(
            model,
            rows(n_columns=9),
            state=state,
            callbacks=[lambda s: fit(model, rows(n_columns=9), state=state)],
        )
    assert len(fit(model, rows(n_columns=9), state=state)) == 9


@pytest.mark.parametrize("units", ["binary-binary", "gaussian-energy"])
def test_a_finished_run_keeps_nothing_alive(units, tmp_path):
    model, data = new_model(units), tb.Dataset(rows(units))
    history = fit(model, data, checkpoint=tmp_path / "run", callbacks=[id])
    references = [weakref.ref(each) for each in (model, data, history)]
    del model, data, history
    assert [reference() for reference in references] == [None] * 3


def test_the_names_of_the_columns_stay_with_the_model():
    model = trained("potts-binary", tb.Dataset(rows("potts"), columns="uvwxyz", alphabet="ACG"))
    assert model.metadata == {"columns": list("uvwxyz"), "alphabet": "ACG"}
