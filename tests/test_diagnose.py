"""The diagnosis agrees with the exact transition matrix of a small model."""

import inspect

import numpy as np
import pytest
from scipy import special

import oracle
import tauboltz as tb


def transition_matrix(law):
    model = law.model
    hidden = np.array(np.unravel_index(range(2**model.n_hidden), [2] * model.n_hidden)).T
    up = special.softmax(law.fields(law.states) @ hidden.T, axis=1)
    down = special.softmax((hidden @ model.weights.T + model.visible_bias) @ law.states.T, axis=1)
    return up @ down


@pytest.fixture(scope="module")
def small():
    law = oracle.Law(oracle.slow_rbm(8, 4, 1.5))
    start = law.probabilities.argmax()
    diagnosis = tb.diagnose(law.model, law.states[[start]], n_pairs=2000, seed=0)
    return (
        law,
        lambda steps: np.linalg.matrix_power(transition_matrix(law), steps)[start],
        diagnosis,
    )


def test_the_bound_is_above_the_true_distance_and_falls_to_zero(small):
    law, after, diagnosis = small
    assert diagnosis.reliable
    for steps in (1, 5, 20, 60):
        distance = abs(after(steps) - law.probabilities).sum() / 2
        assert distance - 0.03 < diagnosis.distance_bound(steps) < 4 * distance + 0.05
    assert diagnosis.distance_bound(diagnosis.max_steps) == diagnosis.tail(diagnosis.max_steps) == 0


def test_the_bias_of_cd_is_within_its_error_bars(small):
    law, after, diagnosis = small
    assert list(diagnosis.cd_bias) == [1, 10, 100]
    for k, bias in diagnosis.cd_bias.items():
        truth = np.linalg.norm((after(k) - law.probabilities) @ law.statistics(law.states)[:, :32])
        assert abs(bias.value - truth) < 4 * bias.stderr
    assert diagnosis.cd_bias[1].value > 20 * diagnosis.cd_bias[1].stderr


def test_the_advised_estimator_works(small):
    law, _, diagnosis = small
    assert "use UCD()" in " ".join(diagnosis.advice)
    assert "CD-10" in str(diagnosis)
    assert tb.gradient(law.model, law.draw(4), diagnosis.estimator, seed=0).stats.unbiased


def test_a_frozen_model_is_not_called_well_mixed_because_its_pairs_meet_at_once():
    model = oracle.slow_rbm(300, 300, 1.0)
    diagnosis = tb.diagnose(model, [model.weights[:, 0] > 0], n_pairs=10, seed=0)
    assert np.isfinite(diagnosis.meeting_times).all()
    assert not diagnosis.reliable
    assert "unreliable" in str(diagnosis)
    assert (diagnosis.coupling, diagnosis.agrees_with_exact) == ("annealed", None)
    assert 0 < diagnosis.core_hours < 1
    assert "core-hours" in diagnosis.advice[-1]


def test_pairs_that_miss_the_exact_gradient_are_not_advised(monkeypatch):
    law = oracle.Law(oracle.slow_rbm(8, 4, 1.5))
    short = tb.UCD(1000, 2, 1, 1, 1, 2, start="data")
    monkeypatch.setitem(inspect.unwrap(tb.diagnose).__globals__, "_advised", lambda *_: short)
    diagnosis = tb.diagnose(law.model, law.unlikely_rows(1), n_pairs=10, seed=0)
    assert (diagnosis.agrees_with_exact, diagnosis.estimator) == (False, None)
    assert "Exact()" in diagnosis.advice[-1]
