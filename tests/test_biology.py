"""Sequence weights, gauges, contacts and imported models, and Potts units on alignments."""

import itertools
import signal

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat
from scipy.special import logsumexp

import tauboltz as tb
from oracle import HIDDEN
from tauboltz import biology


def family(n_rows, n_sites, n_states, seed):
    """Mutants of a few ancestors, at every distance from them."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(n_states, size=(3, n_sites))[rng.integers(3, size=n_rows)]
    mutated = rng.random(rows.shape) < rng.random((n_rows, 1)) ** 2
    return np.where(mutated, rng.integers(n_states, size=rows.shape), rows)


def direct_weights(rows, percent):
    matches = np.array([(rows == row).sum(axis=1) for row in rows])
    return 1 / (100 * matches >= percent * rows.shape[1]).sum(axis=1)


def potts(hidden="binary", scale=0.5, n_sites=4):
    rng = np.random.default_rng(0)
    weights = rng.normal(0, scale, (n_sites, 3, 5))
    biases = rng.normal(size=(n_sites, 3)), rng.normal(size=5)
    return tb.RBM.from_arrays(weights, *biases, visible="potts", hidden=hidden)


def every_sequence(n_sites=4):
    return np.array(list(itertools.product(range(3), repeat=n_sites)))


def log_probabilities(model, rows):
    energies = model.free_energy(rows, n_threads=1)
    return -energies - logsumexp(-energies)


@given(st.integers(1, 300), st.integers(1, 70), st.integers(2, 21), st.integers(0, 100))
def test_weights_equal_a_direct_count(n_rows, n_sites, n_states, percent):
    rows = family(n_rows, n_sites, n_states, percent)
    found = biology.sequence_weights(rows, percent / 100, n_threads=1)
    np.testing.assert_array_equal(found, direct_weights(rows, percent))


@pytest.mark.parametrize("n_sites", [1270, 1275, 2000])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_long_sequences_overflow_no_counter(n_sites, n_threads):
    rows = family(260, n_sites, 21, 0)
    found = biology.sequence_weights(rows, n_threads=n_threads)
    np.testing.assert_array_equal(found, direct_weights(rows, 80))


def test_copies_share_one_weight_and_the_threshold_itself_counts():
    assert biology.sequence_weights(np.full((700, 9), 3)).sum() == pytest.approx(1)
    rows = np.array([[2] * 100, [2] * 55 + [3] * 45])
    assert biology.sequence_weights(rows, 0.55).tolist() == [0.5, 0.5]
    assert biology.sequence_weights(rows, 0.56).tolist() == [1, 1]


def test_a_missing_value_is_a_letter_of_its_own():
    data = tb.Dataset([[np.nan, 2], [np.nan, 2], [0, 2]], missing="marginalize")
    assert biology.sequence_weights(data).tolist() == [0.5, 0.5, 1]


@pytest.mark.parametrize("value", [-1, 0.5, 300])
def test_values_that_are_no_letters_are_refused(value):
    with pytest.raises(ValueError, match=r"X\[1, 0\].*whole numbers"):
        biology.sequence_weights([[2, 3], [value, 3]])


def test_an_identity_in_percent_is_refused():
    with pytest.raises(ValueError, match="identity must be at most 1"):
        biology.sequence_weights([[2, 3]], 80)


def test_ctrl_c_stops_the_count():
    rows = np.zeros((2_000_000, 4), np.uint8)  # Minutes of work, if nothing stops it.
    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            biology.sequence_weights(rows, n_threads=2)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)


@pytest.mark.parametrize("hidden", HIDDEN)
def test_the_zero_sum_gauge_leaves_every_probability(hidden):
    model, rows = potts(hidden), every_sequence()
    model.metadata["alphabet"] = "-AC"
    gauged = biology.zero_sum_gauge(model)
    assert np.abs(model.weights.sum(axis=1)).max() > 1
    np.testing.assert_allclose(gauged.weights.sum(axis=1), 0, atol=1e-6)
    np.testing.assert_allclose(gauged.visible_bias.sum(axis=1), 0, atol=1e-6)
    expected = log_probabilities(model, rows)
    np.testing.assert_allclose(log_probabilities(gauged, rows), expected, atol=2e-5)
    assert gauged.metadata == model.metadata
    gauged.hidden_bias = model.hidden_bias
    assert np.abs(log_probabilities(gauged, rows) - expected).max() > 0.1


@pytest.mark.parametrize(
    ("hidden", "scale", "tolerance"),
    [("gaussian", 0.5, 1e-4), ("binary", 0.1, 0.05), ("spin", 0.05, 0.05), ("relu", 0.1, 0.05)],
)
def test_couplings_are_the_pair_terms_of_the_log_probability(hidden, scale, tolerance):
    model, rows = potts(hidden, scale), every_sequence()
    pair = log_probabilities(model, rows).reshape(3, 3, 3, 3).mean(axis=(1, 3))
    pair = pair - pair.mean(axis=0) - pair.mean(axis=1, keepdims=True) + pair.mean()
    couplings = biology.effective_couplings(model, rows)
    assert np.linalg.norm(couplings[0, 2] - pair) < tolerance * np.linalg.norm(pair)
    np.testing.assert_allclose(couplings[2, 0], couplings[0, 2].T, atol=1e-6)
    assert not couplings[1, 1].any()


@pytest.mark.parametrize(("alphabet", "letters"), [(None, slice(None)), ("-AC", slice(1, None))])
def test_scores_are_corrected_norms_without_the_gap(alphabet, letters):
    model, data = potts(), tb.Dataset(every_sequence(), alphabet=alphabet)
    couplings = biology.effective_couplings(model, data)[:, :, letters, letters]
    norms, others = np.linalg.norm(couplings, axis=(2, 3)), ~np.eye(4, dtype=bool)
    means = norms.mean(axis=0, where=others)
    expected = (norms - np.outer(means, means) / norms[others].mean()) * others
    np.testing.assert_allclose(biology.contact_scores(model, data), expected, atol=1e-6)


def test_integer_weights_count_as_repeated_sequences():
    model, rows = potts(), every_sequence()[::20]
    weighted = biology.contact_scores(model, tb.Dataset(rows, weights=[3, 0, 1, 2, 1]))
    repeated = biology.contact_scores(model, rows.repeat([3, 0, 1, 2, 1], axis=0))
    np.testing.assert_allclose(weighted, repeated, atol=1e-6)


def test_a_model_with_no_weights_has_no_contacts():
    assert not biology.contact_scores(potts(scale=0), every_sequence()).any()
    assert biology.contact_scores(potts(n_sites=1), every_sequence(1)).tolist() == [[0]]


def test_other_units_and_incomplete_rows_are_refused():
    with pytest.raises(ValueError, match="Potts"):
        biology.contact_scores(tb.RBM(4, 2), np.eye(4))
    with pytest.raises(ValueError, match=r"X\[0, 1\].*complete"):
        biology.contact_scores(potts(), tb.Dataset([[0, np.nan, 1, 2]], missing="marginalize"))


@pytest.mark.parametrize("estimator", [tb.CD(), tb.PCD(), tb.PT(), tb.Exact(), tb.UCD(budget=2000)])
def test_training_finds_a_planted_contact_though_letters_are_absent(estimator):
    rows = np.random.default_rng(0).integers(1, 4, size=(400, 8))  # Of five letters.
    rows[:, 6], rows[:, 3] = rows[:, 1], 2
    model = tb.RBM(8, 6, visible="potts", n_states=5, seed=0)
    tb.train(model, rows, estimator=estimator, epochs=60, seed=0, n_threads=1, progress=False)
    assert np.isfinite(model.visible_bias).all()
    assert np.isfinite(tb.log_likelihood(model, np.full((1, 8), 4), n_threads=1).value)
    scores = biology.contact_scores(model, rows)
    assert np.unravel_index(scores.argmax(), scores.shape) == (1, 6)


def test_kunitz_contacts_are_found(real_data):
    folder = real_data / "data" / "proteins"
    data = tb.load_data(folder / "Kunitz_domain_MSA.fasta")
    data.weights = biology.sequence_weights(data, n_threads=1)
    model = tb.RBM(53, 64, visible="potts", n_states=21, seed=0)
    tb.train(model, data, estimator=tb.PCD(), epochs=12, seed=0, n_threads=1, progress=False)
    pairs = np.triu_indices(53, 5)
    touches = loadmat(folder / "Kunitz_contact_map.mat")["cm"][pairs] > 0
    best = np.argsort(-biology.contact_scores(model, data)[pairs])[:30]
    assert touches[best].mean() > 2 * touches.mean()


def write_rbms(path, kind, models):
    with h5py.File(path, "w") as file:
        file["model_type"] = kind
        file["parallel_chains"] = np.zeros((2, 4))
        for update, model in models.items():
            group = file.create_group(f"update_{update}/params")
            group["weight_matrix"] = model.weights
            group["vbias"], group["hbias"] = model.visible_bias, model.hidden_bias
    return path


@pytest.mark.parametrize(
    ("kind", "units"),
    [
        ("BBRBM", {}),
        ("IIRBM", {"visible": "spin", "hidden": "spin"}),
        ("PBRBM", {"visible": "potts", "n_states": 3}),
    ],
)
def test_rbms_files_give_their_last_update_or_the_one_asked_for(tmp_path, kind, units):
    models = {update: tb.RBM(4, 2, seed=update, **units) for update in (9, 10)}
    path = write_rbms(tmp_path / "rbm.h5", kind, models)
    last, earlier = biology.load_rbms(path), biology.load_rbms(path, update=9)
    assert repr(last) == repr(models[10])
    np.testing.assert_array_equal(last.weights, models[10].weights)
    np.testing.assert_array_equal(earlier.weights, models[9].weights)


def test_files_that_hold_no_such_model_say_why(tmp_path):
    path = write_rbms(tmp_path / "rbm.h5", "BBRBM", {5: tb.RBM(4, 2)})
    with pytest.raises(ValueError, match="update 7 was not saved; the nearest is 5"):
        biology.load_rbms(path, update=7)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match=r"rbm\.h5: the file is damaged"):
        biology.load_rbms(path)
    with pytest.raises(ValueError, match="not 'BGRBM'"):
        biology.load_rbms(write_rbms(path, "BGRBM", {5: tb.RBM(4, 2)}))
    with pytest.raises(ValueError, match="not a model of rbms"):
        biology.load_rbms(write_rbms(path, "BBRBM", {}))
