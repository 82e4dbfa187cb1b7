"""Stratified annealing, on wide models whose far modes have known masses."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, special

import oracle
import tauboltz as tb
from evaluate import wide_models as wide
from tauboltz import _engine
from tauboltz._context import Context
from tauboltz._models import sampling
from tauboltz._models.strata import Draws, Strata

pytestmark = pytest.mark.filterwarnings("error::tauboltz.BiasWarning")

LAWS = {
    **{f"{v} groups": lambda v=v: wide.groups(v) for v in oracle.VISIBLE},
    "magnet": wide.Magnet,
    "slow copies": lambda: wide.Copies(oracle.slow_rbm(12, 10, 2.0), 4),
    "potts-relu copies": lambda: wide.Copies(oracle.small_rbm("potts", "relu"), 20),
    "spin-gaussian copies": lambda: wide.Copies(oracle.small_rbm("spin", "gaussian"), 30),
    "gaussian-spin copies": lambda: wide.Copies(oracle.small_rbm("gaussian", "spin"), 20),
    "far mode": wide.far_heavy_mode,
    "turned far mode": lambda: wide.far_heavy_mode(seed=1),
}


def annealed(model, X, seed=0, max_seconds=0.3, **options):
    return tb.log_likelihood(model, X, method="ais", max_seconds=max_seconds, seed=seed, **options)


def misleading_rows(law):
    """Rows from one mode only, where the model has several."""
    return law.draw(200, corner=0) if isinstance(law, wide.Groups) else law.draw(200)


def from_one_base(model, X, n_chains=512):
    """Plain annealing from the rows' independent sites: log Z, its error, and the chains' ends."""
    engine, context = model._to_engine(), Context(0)
    _engine.calibrate(engine, model._encode(X).anchors(context.generator()), context.call())
    gains, ends = _engine.anneal(engine, sampling.path(300), n_chains, None, context.call())
    log_z = special.logsumexp(gains) - np.log(n_chains) + _engine.base_log_partition(engine, None)
    return log_z, special.softmax(gains).std() * np.sqrt(n_chains), ends


@pytest.mark.parametrize("name", LAWS)
def test_the_partition_function_counts_every_mode(name):
    law = LAWS[name]()
    found = annealed(law.model, misleading_rows(law), max_seconds=1)
    assert abs(found.log_partition - law.log_z) < 4 * found.stderr < 0.3
    assert abs(found.reverse_value - found.value) < 1


@pytest.mark.parametrize("name", LAWS)
def test_samples_have_the_modes_in_their_shares(name):
    law = LAWS[name]()
    assert wide.fit_of_shares(law, law.model.sample(1000, max_seconds=4, seed=0)) > 1e-3


@pytest.mark.parametrize("name", ["binary groups", "potts groups", "far mode"])
def test_annealing_from_one_base_fails_both_checks(name):
    law = LAWS[name]()
    log_z, stderr, ends = from_one_base(law.model, misleading_rows(law))
    assert law.log_z - log_z > 10 * stderr
    assert wide.fit_of_shares(law, ends) < 1e-9


def test_two_error_bars_cover_the_truth_and_warnings_are_rare():
    z, n_warned = [], 0
    for name in ("binary groups", "spin groups", "magnet", "turned far mode"):
        law = LAWS[name]()
        for seed in range(15):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                found = annealed(law.model, misleading_rows(law), seed, n_threads=1)
            z.append((found.log_partition - law.log_z) / found.stderr)
            n_warned += len(caught)
    assert np.mean(np.abs(z) < 2) >= 0.9
    assert abs(np.mean(z)) < 4 / np.sqrt(len(z))
    assert n_warned <= 2


def test_error_bars_allow_for_paths_that_only_reverse_chains_take(monkeypatch):
    rng = np.random.default_rng(0)
    groups = rng.choice(3, 900, p=[0.6, 0.3, 0.1])
    X, model = rng.random((900, 80)) < rng.beta(0.5, 0.5, (3, 80))[groups], tb.RBM(80, 8, seed=0)
    tb.train(model, X, estimator=tb.CD(5), epochs=60, balance=True, seed=0)
    truth = tb.log_likelihood(model, X).log_partition

    def coverage():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", tb.BiasWarning)
            runs = [annealed(model, X, seed, max_seconds=1, n_threads=1) for seed in range(20)]
        return np.mean([abs(run.log_partition - truth) < 2 * run.stderr for run in runs])

    assert coverage() >= 0.9
    monkeypatch.setattr("tauboltz._evaluate.partition.RARE_PATH_ERRORS", np.inf)
    assert coverage() < 0.9


def test_a_time_limit_may_be_as_good_as_none():
    law = LAWS["magnet"]()
    assert annealed(law.model, law.draw(50), max_seconds=1e300).stopped_by == "precision"


def test_the_estimate_of_z_is_unbiased_however_short_the_annealing():
    """The model is small, so that the rarest ends, which have the largest weights, all show."""
    law, context = oracle.Law(oracle.slow_rbm(6, 4, 2.0)), Context(0, 1)
    strata = Strata(law.model._to_engine(), None, 0, context, most_steps=1)
    logs = np.array([strata.draw(32, 1).log_partition for _ in range(3000)]) - law.log_z
    assert oracle.largest_z(np.exp(logs), 1) < oracle.Z_LIMIT
    assert oracle.largest_z(logs, 0) > oracle.Z_LIMIT


def test_modes_that_are_too_many_for_a_base_each_are_all_counted():
    small = wide.groups("binary", 1, n_groups=1, size=10, n_visible=30).model
    biases = np.tile(small.visible_bias, 8), np.tile(small.hidden_bias, 8)
    model = tb.RBM.from_arrays(linalg.block_diag(*[small.weights] * 8), *biases)
    X = np.hstack([small.sample(100, seed=seed) for seed in range(8)])
    found = annealed(model, X, max_seconds=6)
    truth = 8 * tb.log_likelihood(small, X[:, :30]).log_partition
    assert abs(found.log_partition - truth) < 4 * found.stderr < 0.4


def with_a_narrow_mode(n_visible=200, n_hidden=12):
    """Hidden units that all come on together, and only at the very end of an annealing."""
    rng = np.random.default_rng(0)
    pattern = rng.random(n_visible) < 0.25
    weights = pattern[:, None] + rng.normal(size=(n_visible, n_hidden)) / 20
    bias = np.where(pattern, -8.0, 0)
    gain = np.sum(np.logaddexp(0, bias + weights.sum(1)) - np.logaddexp(0, bias))
    return tb.RBM.from_arrays(weights, bias, np.full(n_hidden, (1 - gain) / n_hidden))


def test_a_narrow_mode_that_annealing_passes_by_is_counted():
    model = with_a_narrow_mode()
    X = np.random.default_rng(0).random((100, 200)) < special.expit(model.visible_bias)
    truth, found = tb.log_likelihood(model, X).log_partition, annealed(model, X)
    assert abs(found.log_partition - truth) < 4 * found.stderr < 0.15
    log_z, stderr, _ = from_one_base(model, X, 128)
    assert truth - log_z > 10 * stderr


def test_a_broad_mode_of_light_states_is_counted_beside_a_sharp_one():
    """The sharp mode has all hidden units off. The other has 12 on, 50 free and e^5 of the mass."""
    n_visible, n_on, n_free = 200, 12, 50
    weights = np.tile(np.repeat([1, 0.25], [n_on, n_free]), (n_visible, 1))
    on_bias = (5 + (n_visible - n_free) * np.log(2)) / n_on - n_visible
    bias = np.float32(np.repeat([on_bias, -0.25 * n_visible], [n_on, n_free]))
    counts = np.arange(n_visible + 1)
    hidden = np.logaddexp(0, counts[:, None] * weights[0] + bias).sum(1)
    truth = special.logsumexp(wide.log_choose(n_visible, counts) + hidden)
    X = np.random.default_rng(0).random((100, n_visible)) < 0.5
    found = annealed(tb.RBM.from_arrays(weights, np.zeros(n_visible), bias), X)
    assert abs(found.log_partition - truth) < 4 * found.stderr < 0.15


@pytest.mark.parametrize(("visible", "hidden"), oracle.PAIRS)
def test_every_pair_of_units_agrees_with_enumeration(visible, hidden):
    law = oracle.Law(oracle.small_rbm(visible, hidden))
    found = annealed(law.model, law.draw(50), max_seconds=0.05)
    assert abs(found.log_partition - law.log_z) < 1e-5 + 4 * found.stderr < 0.15


def test_the_result_says_which_limit_ended_the_annealing():
    law = wide.Magnet()
    loose, tight = (annealed(law.model, law.draw(50), precision=p) for p in (0.1, 1e-4))
    assert (loose.stopped_by, tight.stopped_by) == ("precision", "time")
    assert tight.stderr < loose.stderr <= 0.1
    assert "precision reached" in str(loose)
    assert "time limit" in str(tight)


@pytest.mark.parametrize("name", ["precision", "max_seconds"])
def test_a_limit_must_be_positive(name):
    with pytest.raises(ValueError, match=f"{name} must be positive"):
        tb.log_likelihood(tb.RBM(3, 2), [[0, 1, 0]], **{name: 0})


def test_samples_that_rest_on_few_chains_say_how_few():
    with pytest.warns(tb.BiasWarning, match=r"5,000 samples are worth about \d+ independent"):
        samples = wide.groups("binary").model.sample(5000, max_seconds=0.01, seed=0)
    assert len(np.unique(samples, axis=0)) > 4900


def test_threads_and_instruction_sets_that_screen_change_nothing(instruction_set):
    model = oracle.slow_rbm(200, 150, 0.05)
    one, three = (model.sample(100, max_seconds=0.2, seed=0, n_threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    assert annealed(model, one, n_threads=1) == annealed(model, one, n_threads=3)


@pytest.mark.parametrize("visible", ["binary", "potts", "gaussian"])
def test_a_trained_models_file_keeps_the_clusters_of_its_data(visible, tmp_path):
    law = wide.groups(visible)
    X = law.draw(400)
    model = tb.RBM(120, 40, visible=visible, n_states=law.model.n_states, seed=0)
    tb.train(model, X, estimator=tb.PCD(), epochs=1, seed=0)
    model.save(tmp_path / "model.npz")
    loaded = tb.load(tmp_path / "model.npz")
    samples = (each.sample(20, max_seconds=0.1, seed=0) for each in (model, loaded))
    np.testing.assert_array_equal(*samples)
    rows = _engine.draw_around(loaded._to_engine(), loaded._cluster_means(), 200, Context(0).call())
    assert set(law.mode(loaded._sites().restore(rows))) == set(law.mode(X))


def test_a_bar_is_shown_on_request(capsys):
    law = wide.Magnet()
    X = law.model.sample(10, max_seconds=0.05, progress=True)
    annealed(law.model, X, progress=True)
    tb.log_likelihood(tb.RBM(60, 4, visible="spin"), X, progress=True)
    tb.expectation(tb.RBM(4, 2), lambda rows: rows[:, 0], progress=True)
    shown = capsys.readouterr().err
    for task in ("sampling", "annealing", "scoring rows", "summing over states", "running pairs"):
        assert f"{task}:" in shown
    annealed(law.model, X)
    assert capsys.readouterr().err == ""


@given(st.lists(st.floats(-30, 30) | st.just(-np.inf), min_size=1, max_size=20), st.integers(1, 50))
def test_resampling_gives_each_draw_its_share_to_within_one(log_weights, count):
    size = len(log_weights) + 1
    draws = Draws(np.array([*log_weights, 0.0]), np.zeros(size, int), np.zeros((size, 1)))
    counts = np.bincount(draws.resample(count, np.random.default_rng(0)), minlength=size)
    assert (np.abs(counts - count * draws.weights) < 1 + 1e-9).all()
    assert not counts[draws.weights == 0].any()


def test_the_unbalanced_genome_model_has_its_known_likelihood(real_data):
    with np.load(real_data / "data" / "genomes" / "test.npz") as file:
        found = tb.log_likelihood(
            oracle.shared_model(real_data, "genomes_100"), file["samples"], seed=0
        )
    assert found.value == pytest.approx(-407.14, abs=0.1)
