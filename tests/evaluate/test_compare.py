"""`compare`: its scores against closed forms and brute force, bad samplers, and bad input."""

import io
import itertools
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

import tauboltz as tb
from tauboltz._compare import groups, selection

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PATTERNS = np.random.default_rng(0).integers(2, size=(3, 40))
SHARES = (0.6, 0.3, 0.1)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def mixture(rng, count, shares=SHARES):
    """Noisy copies of three patterns, in exactly these shares, labelled by pattern."""
    labels = rng.permutation(np.repeat([0, 1, 2], np.rint(np.multiply(shares, count)).astype(int)))
    rows = PATTERNS[labels] ^ (rng.random((count, 40)) < 0.12)
    return tb.Dataset(rows, labels=np.array(["a", "b", "c"])[labels])


def root_mean_square(errors):
    return np.sqrt(np.mean(np.square(errors)))


def own_set_shares(data, samples):
    """Adversarial accuracy's two halves, a row at a time."""
    rows, votes = np.concatenate([data, samples]), []
    is_data = np.arange(len(rows)) < len(data)
    for place, row in enumerate(rows):
        distances = ((rows - row) ** 2).sum(axis=1).astype(float)
        distances[place] = np.inf
        votes.append(np.mean(is_data[distances == distances.min()] == is_data[place]))
    return np.mean(votes[: len(data)]), np.mean(votes[len(data) :])


@pytest.mark.parametrize("kind", ["binary", "spin", "potts", "real"])
def test_scores_equal_their_definitions(rng, kind):
    sets = {
        "binary": rng.integers(2, size=(3, 30, 5)),
        "spin": rng.choice([-1, 1], (3, 30, 5)),
        "potts": rng.integers(3, size=(3, 30, 5)),
        "real": rng.normal(size=(3, 30, 5)) * [1e-6, 1, 5, 1e3, 1e9],
    }[kind]
    found = tb.compare(*sets, n_states=3 if kind == "potts" else None)
    sites = np.arange(5)
    if kind == "potts":
        sets, sites = np.eye(3)[sets].reshape(3, 30, 15), sites.repeat(3)
    if kind == "real":
        sets = sets / sets[1].std(axis=0)
    samples, data, held_out = sets
    apart = sites[:, None] < sites
    for scores, rows in ((found.scores, samples), (found.held_out_scores, held_out)):
        pairs, wanted = (np.cov(each.T, bias=True)[apart] for each in (rows, data))
        halves = own_set_shares(data, rows)
        expected = {
            "mean_error": root_mean_square(rows.mean(axis=0) - data.mean(axis=0)),
            "pair_error": root_mean_square(pairs - wanted),
            "pair_pearson": np.corrcoef(pairs, wanted)[0, 1],
            "adversarial_accuracy": np.mean(halves),
            "adversarial_data": halves[0],
            "adversarial_samples": halves[1],
            "copies": (rows[:, None] == data).all(axis=2).any(axis=1).mean(),
        }
        assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_the_components_are_those_of_the_weighted_covariance(rng):
    rows, weights = rng.normal(size=(300, 80)) * 0.8 ** np.arange(80), rng.dirichlet(np.ones(300))
    variances, vectors = np.linalg.eigh(np.cov(rows.T, aweights=weights))
    directions, shares = groups.components(rows - weights @ rows, weights, rng)
    np.testing.assert_allclose(shares[:8], variances[:-9:-1] / variances.sum())
    np.testing.assert_allclose(abs(directions[:, :8].T @ vectors[:, :-9:-1]), np.eye(8), atol=1e-6)


@pytest.mark.parametrize("is_labelled", [True, False])
def test_wrong_shares_give_their_total_variation(rng, is_labelled):
    data, held_out = mixture(rng, 2000), mixture(rng, 1000)
    samples = mixture(rng, 1000, (0.2, 0.3, 0.5))
    found = tb.compare(samples, data if is_labelled else data.values, held_out)
    assert found.scores["share_error"] == pytest.approx(0.4, abs=0.03)
    assert found.held_out_scores["share_error"] < 0.06
    if is_labelled:
        expected = {"data": 0.1, "samples": 0.5, "held_out": 0.1}
        assert found.shares["c"] == pytest.approx(expected, abs=0.005)


def test_independent_sites_have_the_means_but_fail_the_rest(rng):
    data = mixture(rng, 1000)
    found = tb.compare(rng.permuted(data.values, axis=0), data, mixture(rng, 1000))
    assert found.scores["mean_error"] == pytest.approx(0, abs=1e-12)
    assert found.scores["pair_error"] > 5 * found.held_out_scores["pair_error"]
    assert abs(found.scores["pair_pearson"]) < 0.2 < 0.95 < found.held_out_scores["pair_pearson"]
    assert found.scores["adversarial_data"] > 0.9
    assert found.held_out_scores["adversarial_accuracy"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_copies_are_caught_even_among_too_many_rows_to_be_neighbours(rng, form):
    data, held_out = rng.integers(2, size=(30_000, 60)), rng.integers(2, size=(200, 60))
    assert tb.compare(data[:200], form(data[:200]), held_out).scores["adversarial_accuracy"] == 0
    found = tb.compare(data[:200], form(data), held_out)
    assert (found.scores["copies"], found.held_out_scores["copies"]) == (1, 0)


def test_duplicates_neither_look_copied_nor_hide_wrong_frequencies():
    def coins(n_heads):
        return (np.arange(100) < n_heads)[:, None]

    found = tb.compare(coins(90), coins(10), coins(10))
    assert found.scores["adversarial_data"] == pytest.approx((0.1 * 9 + 0.9 * 89) / 99)
    assert found.held_out_scores["adversarial_data"] == pytest.approx(0.9 / 19 + 80.1 / 179)
    assert np.isnan(found.scores["pair_error"])


def test_samples_and_held_out_rows_are_cut_to_one_number(rng):
    data = mixture(rng, 900)
    assert tb.compare(mixture(rng, 500), data, mixture(rng, 70)).n_rows == 70
    assert tb.compare(mixture(rng, 70), data, mixture(rng, 500)).n_rows == 70
    assert "set aside" not in str(tb.compare(data, data, data))


@pytest.mark.parametrize("weights", [None, np.full(900, 0.5)])
def test_rows_that_are_set_aside_leave_the_data(rng, weights):
    data = tb.Dataset(rng.normal(size=(900, 3)), weights=weights)
    found = tb.compare(rng.normal(size=(500, 3)), data)
    assert (found.n_rows, found.n_data_rows, found.held_out_scores["copies"]) == (300, 600, 0)
    assert "set aside" in str(found)


@pytest.mark.parametrize("weights", [(6, 3, 1), (0.6, 0.3, 0.1)])
def test_weights_count_in_every_set(rng, weights):
    def weighted(count):
        even = mixture(rng, count, [1 / 3] * 3)
        each = np.take(weights, np.unique(even.labels, return_inverse=True)[1])
        return tb.Dataset(even.values, labels=even.labels, weights=each)

    found = tb.compare(mixture(rng, 500), weighted(3000), weighted(3000))
    assert found.shares["a"] == pytest.approx(dict.fromkeys(found.shares["a"], 0.6), abs=0.06)
    for scores in (found.scores, found.held_out_scores):
        assert scores["mean_error"] < 0.04
        if weights[0] < 1:  # Whole numbers make duplicates, which the samples lack.
            assert scores["adversarial_accuracy"] == pytest.approx(0.5, abs=0.05)
    assert ("repeats" in str(found)) == (weights[0] > 1)


def test_a_table_of_counts_stands_for_its_repeated_rows(rng):
    states = np.array(list(itertools.product([0, 1], repeat=3)))
    counts = np.array([900, 100, 0, 300, 200, 100, 400, 1000])
    samples = states[rng.choice(8, 500, p=counts / 3000)]
    counted = tb.compare(samples, tb.Dataset(states, weights=counts), samples)
    repeated = tb.compare(samples, states.repeat(counts, axis=0), samples)
    for name in ("mean_error", "pair_error"):
        assert counted.scores[name] == pytest.approx(repeated.scores[name])
    assert counted.scores["adversarial_accuracy"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("n_states", [None, 2])
def test_gaps_in_the_data_do_not_count_against_complete_samples(rng, n_states):
    data = np.where(rng.random((1500, 40)) < 0.3, np.nan, mixture(rng, 1500).values)
    data[:, 7] = np.nan
    found = tb.compare(mixture(rng, 500), data, n_states=n_states)
    assert found.scores["adversarial_accuracy"] == pytest.approx(0.5, abs=0.06)
    assert found.scores["mean_error"] < 0.04
    assert found.scores["pair_pearson"] > 0.95


def test_bits_are_compared_with_bits_drawn_from_grey_levels(rng):
    def grey():
        return 0.1 + 0.8 * mixture(rng, 500).values

    found = tb.compare(rng.random((500, 40)) < grey(), grey(), grey())
    assert found.scores["adversarial_accuracy"] == pytest.approx(0.5, abs=0.06)
    assert "probabilities" in str(found)


def test_grey_levels_keep_one_scale(rng):
    data = rng.choice([0, 100, 255], (50, 4)) * [1, 1, 1, 0]
    data[0, 3] = 1
    found = tb.compare(np.add(data, [0, 0, 0, 51]), data, data)
    assert found.scores["mean_error"] == pytest.approx(0.1)


def test_a_column_that_is_constant_in_the_data_still_counts(rng):
    data = rng.normal(size=(50, 4)) * [1, 1e4, 1e-4, 0]
    found = tb.compare(np.add(data, [0, 0, 0, 3]), data, data)
    assert found.scores["mean_error"] == pytest.approx(1.5)


def test_an_alphabet_means_categories(rng):
    samples, data = rng.integers(4, size=(2, 60, 6))
    lettered = tb.compare(samples, tb.Dataset(data, alphabet="ACGT"))
    assert lettered.scores == tb.compare(samples, data, n_states=4).scores
    assert lettered.scores != tb.compare(samples, data).scores


def test_the_result_depends_on_the_seed_but_not_on_the_call_or_the_storage(rng):
    samples, data = mixture(rng, 100).values, mixture(rng, 400).values
    found = tb.compare(samples, data).scores
    assert found == tb.compare(sparse.csr_array(samples), sparse.coo_array(data)).scores
    assert found != tb.compare(samples, data, seed=1).scores


def test_wide_sparse_rows_are_never_expanded(rng):
    def rows(count):
        places = np.arange(count).repeat(20), rng.integers(1_000_000, size=20 * count)
        return sparse.csr_array((np.ones(20 * count), places), (count, 1_000_000))

    samples, data = rows(200), rows(600)
    tracemalloc.start()
    found = tb.compare(samples, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e8  # The samples alone would take 8e8 bytes.
    assert f"{selection.MOST_COLUMNS:,} of the 1,000,000 columns" in str(found)


@given(st.data())
def test_any_small_table_gives_scores_in_range_and_equal_sets_score_alike(source):
    width = source.draw(st.integers(1, 4))
    cells = st.sampled_from(source.draw(st.sampled_from([[0, 1], [0, 1, np.nan], [-1e9, 0, 1e-9]])))
    rows, data = (
        source.draw(arrays(float, (source.draw(st.integers(2, 9)), width), elements=cells))
        for _ in range(2)
    )
    rows[0, 0] = data[0, 0] = 0
    found = tb.compare(rows, data, rows)
    for name in ("share_error", "adversarial_data", "adversarial_samples", "copies"):
        assert 0 <= found.scores[name] <= 1 + 1e-12
    assert sum(shares["samples"] for shares in found.shares.values()) == pytest.approx(1)
    assert "nan" not in str(found)
    if not np.isnan(data).any():
        for name in ("share_error", "mean_error", "pair_error", "copies"):
            assert found.scores[name] == pytest.approx(found.held_out_scores[name], nan_ok=True)


ROWS = np.eye(6)[:, :3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samples": ROWS[:, :2]}, "samples has 2 columns, but data has 3"),
        ({"held_out": ROWS[0]}, "held_out: .* two dimensions"),
        ({"samples": ROWS[:1]}, "samples has 1 row, but .* at least 2"),
        ({"data": ROWS[:3]}, "data has 3 rows, but .* at least 4; .* held_out"),
        ({"samples": ROWS * np.nan}, "every cell of samples is NaN"),
        ({"samples": 2 * ROWS, "n_states": 2}, r"samples\[0, 0\] is 2, but .* codes 0 to 1"),
        ({"data": tb.Dataset(ROWS, alphabet="AB"), "n_states": 3}, "leave n_states out"),
        (
            {"data": tb.Dataset(ROWS, alphabet="AB"), "held_out": tb.Dataset(ROWS, alphabet="BA")},
            "held_out has the alphabet BA, but data has AB; read it with alphabet='AB'",
        ),
        (
            {"data": tb.Dataset(ROWS, columns="abc"), "samples": tb.Dataset(ROWS, columns="bac")},
            "samples: column 0 is 'b', .* same order",
        ),
    ],
)
def test_bad_input_is_named_with_its_remedy(arguments, message):
    with pytest.raises(ValueError, match=message):
        tb.compare(**{"samples": ROWS, "data": ROWS} | arguments)


def test_a_model_in_place_of_samples_is_refused():
    with pytest.raises(TypeError, match=r"model\.sample"):
        tb.compare(tb.RBM(3, 2), ROWS)


def test_another_coding_and_unusable_labels_are_remarked_on(rng):
    notes = " ".join(tb.compare(ROWS, 2 * ROWS - 1).notes)
    assert "from 0 to 1, but those of data from -1 to 1" in notes
    data = tb.Dataset(rng.normal(size=(90, 3)), labels=rng.normal(size=90))
    assert "labels are not used" in " ".join(tb.compare(data, data).notes)


def test_labels_stay_text_in_the_table_and_the_picture():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    data = tb.Dataset(ROWS, labels=["$\\frac{$", "\x1b[2J\n"] * 3)
    found = tb.compare(ROWS, data, ROWS)
    assert "\\x1b[2J\\n" in str(found)
    assert found.plot(figure) is figure
    figure.savefig(io.BytesIO())
    assert [t.get_text() for t in figure.axes[2].get_xticklabels()] == ["\\x1b[2J\\n", "$\\frac{$"]
    heights = [bar.get_height() for bar in figure.axes[2].containers[1]]
    assert heights == [shares["samples"] for shares in found.shares.values()]


def test_one_constant_column_can_be_drawn():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figure = tb.compare(np.ones((2, 1)), np.ones((4, 1))).plot()
    figure.savefig(io.BytesIO())
    assert figure.axes[4].get_title() == "Pair correlations: none"
    pyplot.close(figure)


def test_missing_matplotlib_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        tb.compare(ROWS, ROWS).plot()


@pytest.mark.parametrize("progress", [None, False, True])
def test_away_from_a_terminal_the_bar_shows_only_if_asked_for(capsys, monkeypatch, progress):
    monkeypatch.setattr("tauboltz._progress.DELAY_SECONDS", 0)
    tb.compare(ROWS, ROWS, progress=progress)
    assert ("comparing" in capsys.readouterr().err) == bool(progress)


def test_genomes_without_one_continent_lose_its_share(real_data):
    data, test = (tb.load_data(real_data / f"data/genomes/{n}.npz") for n in ("train", "test"))
    found = tb.compare(test.values[test.labels != "AFR"], data, test)
    assert found.scores["share_error"] == pytest.approx(np.mean(data.labels == "AFR"), abs=0.02)
    assert found.held_out_scores["share_error"] < 0.05
    assert found.scores["adversarial_data"] > found.held_out_scores["adversarial_data"] + 0.05
