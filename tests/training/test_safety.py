"""The runaway on clustered data, the watchdog, and the balancing that ends a biased run."""

import signal
import warnings

import numpy as np
import pytest
from scipy import special

import tauboltz as tb
from evaluate import wide_models as wide
from tauboltz._balance import rounds
from training.cases import (
    EACH_UNIT_ONCE,
    ESTIMATORS,
    assert_same,
    fit,
    likelihood,
    new_model,
    rows,
    with_gaps,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
FALLS_BACK = tb.UCD(budget=4)


def populations(n_rows=2000, n_sites=800):
    """Three groups that differ a little at every site. Sharper or fainter ones do not run away."""
    rng = np.random.default_rng(0)
    places = np.array([[1.5, 0], [-0.75, 0.9], [-0.75, -0.9]])[rng.integers(3, size=n_rows)]
    fields = places @ rng.choice([-1, 1], (2, n_sites)) + rng.normal(size=n_sites) / 2
    return rng.random(fields.shape) < special.expit(fields)


def above_independent_sites(model, X):
    means = X.mean(axis=0)
    independent = -np.sum(special.entr(means) + special.entr(1 - means))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tb.BiasWarning)
        return tb.log_likelihood(model, X, max_seconds=0.3, seed=0).value - independent


def test_plain_persistent_chains_run_away_and_say_so():
    X, model = populations(), tb.RBM(800, 200, seed=0)
    with pytest.warns(RuntimeWarning, match="worse than independent sites.*lower the learning"):
        history = fit(model, X, optimizer=tb.Adam(0.003), epochs=32, batch_size=128)
    assert above_independent_sites(model, X) < -100
    assert (history.rollbacks, history.balancing) == ([], None)


def test_the_default_does_not_run_away():
    X, model = populations(), tb.RBM(800, 200, seed=0)
    history = fit(model, X, None, epochs=32, batch_size=128, balance=False)
    assert above_independent_sites(model, X) > 20
    assert history.rollbacks == []


@pytest.mark.parametrize(("l2", "is_above"), [(None, True), (0.003, False)])
def test_few_long_rows_are_not_learnt_by_heart(l2, is_above):
    X, model = populations(2100, 200), tb.RBM(200, 200, seed=0)
    tb.train(model, X[:100], estimator=tb.PCD(5, n_chains=64), l2=l2, seed=0)
    assert (above_independent_sites(model, X[100:]) > 0) == is_above


def ruin_at(epoch):
    def ruin(status):
        if status.epoch == epoch:
            status.model.visible_bias += 30 * np.sign(status.model.visible_bias - 0.01)

    return [ruin]


@pytest.mark.parametrize("units", [*EACH_UNIT_ONCE, "spin-none"])
def test_default_training_goes_back_from_a_fall(units):
    X, ruined, sound = rows(units, 160), new_model(units), new_model(units)
    history = fit(ruined, X, FALLS_BACK, epochs=80, callbacks=ruin_at(40))
    assert history.rollbacks == [500]
    assert fit(sound, X, FALLS_BACK, epochs=80).rollbacks == []
    assert likelihood(ruined, X) > likelihood(sound, X) - 0.15


def test_a_fall_in_the_last_updates_is_undone_too():
    X, model = rows(n_rows=160), new_model()
    assert fit(model, X, FALLS_BACK, epochs=31, callbacks=ruin_at(30)).rollbacks == [310]
    assert above_independent_sites(model, X) > 0


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("prepare", [np.asarray, with_gaps])
def test_a_run_with_its_own_settings_warns_and_keeps_its_course(name, prepare):
    options = {"optimizer": tb.SGD(0.01), "callbacks": ruin_at(2)}
    with pytest.warns(RuntimeWarning, match="training has failed"):
        history = fit(new_model(), prepare(rows()), ESTIMATORS[name], **options)
    assert history.rollbacks == []


def test_a_model_that_starts_far_below_has_not_fallen():
    X, model = rows(), tb.RBM.from_arrays(np.zeros((6, 4)), np.full(6, 9), np.zeros(4))
    assert fit(model, X, FALLS_BACK, balance=False).rollbacks == []
    assert above_independent_sites(model, X) < -5


@pytest.mark.parametrize(
    ("options", "balances"),
    [
        ({"estimator": FALLS_BACK}, True),
        ({"estimator": tb.UCD()}, False),
        ({"estimator": FALLS_BACK, "balance": False}, False),
        ({"estimator": FALLS_BACK, "optimizer": tb.Adam()}, False),
        ({"estimator": FALLS_BACK, "state": tb.ChainState()}, False),
        ({"estimator": tb.PCD()}, False),
        ({"estimator": tb.PCD(), "balance": True}, True),
    ],
)
def test_only_a_default_run_that_ends_biased_is_balanced_unasked(options, balances):
    assert (fit(new_model(), rows(), **options).balancing is not None) == balances


def test_balancing_gives_a_trained_model_the_shares_that_its_chains_did_not():
    rng, shares = np.random.default_rng(0), [0.5, 0.3, 0.15, 0.05]
    centres = rng.choice([-1, 1], (4, 120))
    X = (centres[rng.choice(4, 2000, p=shares)] > 0) ^ (rng.random((2000, 120)) < 0.1)

    def share_error(balance):
        model = tb.RBM(120, 30, seed=0)
        fit(model, X, FALLS_BACK, epochs=50, batch_size=128, balance=balance)
        nearest = ((model.sample(2000, seed=0) - 0.5) @ centres.T).argmax(axis=1)
        return np.abs(np.bincount(nearest, minlength=4) / 2000 - shares).sum() / 2

    assert share_error(None) < 0.06
    assert share_error(False) > 0.15


def test_ctrl_c_during_balancing_keeps_its_rounds_and_resumes(monkeypatch, tmp_path):
    X, path = wide.groups("binary").draw(300), tmp_path / "run.npz"
    models = [tb.RBM(120, 12, seed=0) for _ in range(3)]
    whole = fit(models[0], X, FALLS_BACK, epochs=40)
    one_round, calls = rounds._draw, []

    def interrupted_round(*arguments):
        calls.append(1)
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)
        return one_round(*arguments)

    monkeypatch.setattr(rounds, "_draw", interrupted_round)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        fit(models[1], X, FALLS_BACK, epochs=40, checkpoint=path)
    signal.signal(signal.SIGINT, before)
    assert_same(tb.load(path), models[1])
    resumed = fit(models[2], X, FALLS_BACK, epochs=40, checkpoint=path)
    assert_same(models[2], models[0])
    assert resumed.balancing.gain == whole.balancing.gain
    assert len(calls) == whole.balancing.n_rounds + 1


def test_a_longer_run_goes_on_from_before_the_balancing(tmp_path):
    balanced, plain = new_model(), new_model()
    options = {"optimizer": tb.Adam(0.01), "checkpoint": tmp_path / "run.npz"}
    fit(new_model(), rows(), epochs=2, balance=True, **options)
    fit(balanced, rows(), epochs=4, **options)
    fit(plain, rows(), epochs=4, optimizer=tb.Adam(0.01))
    assert_same(balanced, plain)


def test_costly_validation_is_spread_out_and_the_end_is_always_scored():
    X = populations(1100)
    history = fit(tb.RBM(800, 100), X, tb.PCD(), epochs=30, batch_size=128, validation=X[:300])
    assert history.validation_epochs[-1] == 30
    assert 1 < len(history.validation_epochs) < 8
