"""`Dataset` gives the same rows from any container, checks them, and keeps large data small."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tauboltz._data import Dataset, as_dataset

BITS = np.random.default_rng(0).integers(0, 2, (5000, 11))


def mapped(values, folder):
    np.save(folder / "rows.npy", values)
    return np.load(folder / "rows.npy", mmap_mode="r")


CONTAINERS = {
    "float32": lambda x, _: x.astype(np.float32),
    "float64": lambda x, _: x.astype(np.float64),
    "uint8": lambda x, _: x.astype(np.uint8),
    "objects": lambda x, _: x.astype(object),
    "lists": lambda x, _: x.tolist(),
    "Fortran": lambda x, _: np.asfortranarray(x),
    "strided": lambda x, _: x.repeat(2, axis=1)[:, ::2],
    "read-only": lambda x, _: np.broadcast_to(x, x.shape),
    "mapped": mapped,
    "DataFrame": lambda x, _: pd.DataFrame(x),
    "nullable DataFrame": lambda x, _: pd.DataFrame(x, dtype="Int64"),
    "CSR": lambda x, _: scipy.sparse.csr_matrix(x),
    "COO": lambda x, _: scipy.sparse.coo_array(x),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("values", [BITS, BITS * np.arange(11)], ids=["binary", "counts"])
def test_every_container_gives_the_same_rows(tmp_path, container, values):
    data = as_dataset(CONTAINERS[container](values, tmp_path))
    assert data._summary().is_binary == (values is BITS)
    np.testing.assert_array_equal(data._summary().total, values.sum(axis=0))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(data)), values)
    np.testing.assert_array_equal(np.concatenate([data._take(c) for c in data._chunks()]), values)
    share, rows = data._share(100, 200), values[100:200]
    for index in np.array([7, 0, 7, 99]), slice(3, 9):
        taken = share._take(index)
        assert (taken.dtype, taken.flags.c_contiguous) == (np.float32, True)
        np.testing.assert_array_equal(taken, rows[index])
        if values is BITS:
            packed = np.packbits(rows[index], axis=1, bitorder="little")
            np.testing.assert_array_equal(share._take_bits(index), packed)


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2),
        elements=st.sampled_from([0.0, 1.0, -2.0, 0.25, np.nan]),
    ),
    st.sampled_from([np.asarray, scipy.sparse.csr_array]),
)
def test_the_summary_matches_numpy(values, container):
    weights = np.arange(1.0, len(values) + 1)
    found = Dataset(container(values), weights=weights, missing="marginalize")._summary()
    present, filled = ~np.isnan(values), np.nan_to_num(values)
    np.testing.assert_allclose(found.total, weights @ filled)
    np.testing.assert_allclose(found.total_squares, weights @ filled**2)
    np.testing.assert_allclose(found.mass, weights @ present)
    assert found.minimum == values[present].min(initial=np.inf)
    assert found.maximum == values[present].max(initial=-np.inf)
    assert found.has_missing == (not present.all())
    assert found.is_binary == np.isin(values, (0, 1)).all()
    assert found.is_integer == (0.25 not in values)


def test_one_late_fraction_keeps_rows_from_being_packed():
    values = np.vstack([BITS, np.full(11, 0.5)])
    data = Dataset(values)
    np.testing.assert_array_equal(data.values, values)
    np.testing.assert_array_equal(data._summary().total, values.sum(axis=0))


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
def test_values_are_thresholded_or_divided_and_the_input_is_unchanged(container):
    grey = container(np.array([[0, 127], [128, 255]], np.uint8))
    assert Dataset(grey, threshold=127).values.tolist() == [[0, 0], [1, 1]]
    np.testing.assert_allclose(Dataset(grey, divide_by=255).values[1], [128 / 255, 1], rtol=1e-6)
    assert grey.sum() == 510


def test_a_threshold_does_not_turn_an_empty_cell_into_zero():
    masked = np.ma.array([[0.2, 0.7, 0.9]], mask=[[0, 0, 1]])
    data = Dataset(masked, threshold=0.5, missing="marginalize")
    np.testing.assert_array_equal(data.values, [[0, 1, np.nan]])


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([[0, 1], [np.nan, 1]], {}, r"X\[1, 0\] is nan; .*missing='marginalize'"),
        ([[0, None]], {}, r"X\[0, 1\] is nan"),
        (scipy.sparse.csr_array([[0, 0], [0, np.nan]]), {}, r"X\[1, 1\] is nan"),
        (pd.DataFrame({"a": [1], "b": [pd.NA]}), {}, r"X\[0, 1\] \(column 'b'\) is nan"),
        ([[0, -np.inf]], {"threshold": 0}, r"X\[0, 1\] is -inf"),
        ([[0, 1e300]], {}, r"X\[0, 1\] is 1e\+300, .* float32"),
        ([[0, 1], [1, "yes"]], {}, r"X\[1, 1\] is 'yes', not a number"),
        ([[0, 1], [1]], {}, r"X\[1\] has 1 values, but X\[0\] has 2"),
        ([[1j]], {}, "real numbers are needed"),
        (np.empty((0, 3)), {}, "no rows"),
        (np.empty((3, 0)), {}, "no columns"),
        ([0, 1], {}, r"two dimensions.* X.reshape\(1, -1\)"),
        ([[0, 255]], {"binarize": True}, "from 0 to 255.* divide_by=255"),
        ([[0, 2]], {"alphabet": "HP"}, r"X\[0, 1\] is 2, .* codes 0 to 1"),
        ([[0], [1]], {"weights": [1, -1]}, r"weights\[1\] is -1"),
        ([[0], [1]], {"weights": [0, 0]}, "all weights are zero"),
        ([[0], [1]], {"weights": [1]}, "but X has 2 rows"),
        ([[0, 1]], {"columns": ["a"]}, "1 names, but X has 2 columns"),
        (scipy.sparse.csr_array([[1]]), {"threshold": -1}, "every zero of a sparse matrix"),
    ],
)
def test_bad_input_is_refused_with_its_place(values, options, message):
    with pytest.raises(ValueError, match=message):
        Dataset(values, **options)


def test_a_path_is_sent_to_load_data():
    with pytest.raises(TypeError, match="load_data"):
        as_dataset("rows.csv")


def test_a_share_reads_only_its_own_rows_and_counts_them_as_the_user_does(tmp_path):
    data = Dataset(mapped([[0.0], [1.0], [1.0], [np.nan]], tmp_path), weights=[1, 2, 3, 4])
    assert data._share(0, 3)._summary().total.tolist() == [5]
    assert data._share(2, 2)._summary().mass.tolist() == [0]
    with pytest.raises(ValueError, match=r"X\[3, 0\] is nan"):
        data._share(2, 4)._summary()


def peak_bytes_of_one_pass(values):
    tracemalloc.start()
    data = Dataset(values)
    data._summary()
    for start in range(0, len(data), 1000):
        data._take(np.arange(start, start + 10))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize(("value", "bytes_per_row"), [(1, 784 / 8), (7, 0)])
def test_a_memory_map_costs_a_bit_a_cell_if_binary_and_else_nothing(tmp_path, value, bytes_per_row):
    values = mapped(np.full((40_000, 784), value, np.uint8), tmp_path)
    assert peak_bytes_of_one_pass(values) < len(values) * bytes_per_row + 3e6


def test_a_wide_sparse_matrix_is_never_made_dense():
    columns = np.arange(100_000)
    matrix = scipy.sparse.csr_array((np.ones(100_000), (columns // 10, columns)))
    assert peak_bytes_of_one_pass(matrix) < 20e6  # As bits it would be 125 MB.


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_range_of_rows_keeps_their_weights_labels_and_names(container, tmp_path):
    numbers = np.arange(len(BITS))
    names = list("abcdefghijk")
    rows = CONTAINERS[container](BITS, tmp_path)
    part = Dataset(rows, weights=numbers, labels=numbers, columns=names)[-30:][:10]
    np.testing.assert_array_equal(part.values, BITS[-30:-20])
    assert part.weights.tolist() == part.labels.tolist() == numbers[-30:-20].tolist()
    assert part.columns == names


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (0, "index data.values"),
        (slice(None, None, 2), "range of rows"),
        (slice(3, None), "empty range"),
        (slice(1), "all weights are zero"),
    ],
)
def test_what_is_no_range_of_rows_that_count_is_refused(rows, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Dataset(BITS[:3], weights=[0, 1, 1])[rows]
