"""The plots show the numbers that they are given."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import tauboltz as tb
from tauboltz import plot

ROWS = tb.datasets.bars_and_stripes(2)


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


def history_of(**settings):
    return tb.train(tb.RBM(4, 3, seed=0), ROWS, epochs=6, seed=0, n_threads=1, **settings)


def test_learning_curves_show_both_scores_and_name_the_method(ax):
    history = history_of(validation=ROWS[:3])
    training, validation, _ = plot.learning_curves(history, ax).lines
    np.testing.assert_array_equal(training.get_ydata(), history.training)
    np.testing.assert_array_equal(validation.get_ydata(), history.validation)
    assert "exact" in ax.get_ylabel()


def test_a_history_with_nothing_to_draw_says_why():
    history = history_of(estimator=tb.CD())
    with pytest.raises(ValueError, match="validation="):
        plot.learning_curves(history)
    with pytest.raises(ValueError, match="no meeting times"):
        plot.meeting_times(history)


def test_meeting_times_follow_the_run_and_shade_only_biased_updates(ax):
    history = history_of()
    mean, longest = plot.meeting_times(history, ax).lines
    np.testing.assert_array_equal(mean.get_ydata(), history.mean_meeting_time)
    np.testing.assert_array_equal(longest.get_ydata(), history.max_meeting_time)
    assert not ax.patches
    history._records[4:, 3:6] = 0, np.nan, np.nan
    [shade] = plot.meeting_times(history, ax).patches
    assert shade.get_data().values.tolist() == [0, 0, 0, 0, 1, 1]


def test_pairs_that_never_met_keep_the_curve_up(ax):
    diagnosis = tb.Diagnosis(np.array([11, 11, 14, np.inf]), 10, 30, False, {}, None, None, None, 1)
    [line] = plot.meeting_times(diagnosis, ax).lines
    assert line.get_xydata().tolist() == [[0, 1], [1, 0.5], [4, 0.25], [20, 0.25]]


def test_images_are_tiled_in_order(ax):
    rows = np.arange(18).reshape(3, 6)
    sheet = plot.samples(rows, ax, image_shape=(2, 3)).images[0].get_array()
    np.testing.assert_array_equal(sheet[1:3, 5:8], rows[1].reshape(2, 3))
    np.testing.assert_array_equal(sheet[4:6, 1:4], rows[2].reshape(2, 3))
    with pytest.raises(ValueError, match="a row has 6 values"):
        plot.samples(rows, image_shape=(2, 2))


def test_filters_come_strongest_first_under_names_that_stay_text(ax):
    model = tb.RBM.from_arrays([[1, -3, 2], [0, 1, 0]], [0, 0], [0, 0, 0])
    model.metadata["columns"] = [r"$\frac{$", "b"]
    assert plot.filters(model, ax, n_filters=2).images[0].get_array().tolist() == [[-3, 1], [2, 0]]
    assert [label.get_text() for label in ax.get_xticklabels()] == model.metadata["columns"]


def test_potts_filters_do_not_depend_on_the_gauge(ax):
    model = tb.RBM(5, 3, visible="potts", n_states=4, seed=0)
    plot.filters(model, ax)
    model.weights[2] += 1
    before, after = plot.filters(model, ax).images
    np.testing.assert_allclose(before.get_array(), after.get_array(), atol=1e-6)


def test_sequences_are_drawn_as_letters(ax):
    plot.samples(tb.Dataset([[1, 0, 2]], alphabet="-AC"), ax)
    assert [text.get_text() for text in ax.texts] == ["A", "-", "C"]


def test_a_gap_in_a_gaussian_column_does_not_hide_the_rest_of_it(ax):
    rows, model = [[1, 5], [np.nan, 5], [3, 5]], tb.RBM(2, 2, visible="gaussian")
    shown = plot.samples(rows, ax, model=model).images[0].get_array()
    assert shown.tolist() == [[-1, 0], [None, 0], [1, 0]]
