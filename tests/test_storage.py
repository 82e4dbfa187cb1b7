"""Files that are whole or absent, and clear errors for those that cannot be read."""

import json
import os
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tauboltz as tb
from tauboltz import _storage
from training.cases import UNITS, assert_same, random_model, rows, run_python, trained


@pytest.fixture
def path(tmp_path):
    random_model().save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, save=np.savez, header=(), **arrays):
    with np.load(path) as file:
        entries = dict(file)
    text = json.dumps(json.loads(entries["tauboltz"].tobytes()) | dict(header))
    save(path, **entries | arrays | {"tauboltz": np.frombuffer(text.encode(), np.uint8)})


@pytest.mark.parametrize("units", UNITS)
def test_a_model_comes_back_as_it_was(units, path):
    model = trained(units, 3 * rows(units) + 1 if units.startswith("gaussian") else rows(units))
    model.metadata["note"] = {"größe": [1, None]}
    model.save(path)
    loaded = tb.load(path)
    assert_same(loaded, model)
    assert (repr(loaded), loaded.metadata) == (repr(model), model.metadata)
    np.testing.assert_array_equal(loaded.free_energy(rows(units)), model.free_energy(rows(units)))
    loaded.weights[0] = 1


def test_numpy_alone_reads_a_file(path):
    with np.load(path, allow_pickle=False) as file:
        np.testing.assert_array_equal(file["weights"], random_model().weights)
        assert json.loads(file["tauboltz"].tobytes())["format_version"] == 2


def test_a_file_may_be_compressed_or_big_endian(path):
    rewrite(path, np.savez_compressed, weights=np.asfortranarray(random_model().weights, ">f4"))
    assert_same(tb.load(path), random_model())


@pytest.mark.parametrize("name", ["no suffix", "[a]*.model", "é" * 120])
def test_the_file_has_exactly_the_name_given(name, tmp_path):
    random_model().save(str(tmp_path / name))
    assert os.listdir(tmp_path) == [name]


def test_saving_keeps_a_link_and_the_permissions(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o600)
    random_model(n_hidden=2).save(link)
    assert link.is_symlink()
    assert (tb.load(path).n_hidden, path.stat().st_mode & 0o777) == (2, 0o600)


def test_many_writers_of_one_path_leave_one_whole_file(path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: random_model(n_hidden=n).save(path), range(1, 13)))
    assert_same(tb.load(path), random_model(n_hidden=tb.load(path).n_hidden))
    assert list(path.parent.iterdir()) == [path]


def test_saving_clears_away_only_what_dead_writers_of_that_path_left(path):
    old, live, other = (
        path.with_name(f"{_storage._partial(target).name}{token}.partial")
        for target, token in [(path, "00"), (path, "01"), (path.with_name("model.npz.2"), "00")]
    )
    for each in (old, live, other):
        each.touch()
    for each in (old, other):
        os.utime(each, (0, 0))
    random_model().save(path)
    assert set(path.parent.iterdir()) == {path, live, other}


def test_a_model_that_cannot_be_saved_leaves_the_old_file(path):
    before, broken, odd = path.read_bytes(), random_model(), random_model()
    broken.weights[2, 1] = np.nan
    odd.metadata["when"] = object()
    with pytest.raises(ValueError, match=r"weights\[2, 1\] is nan"):
        broken.save(path)
    with pytest.raises(TypeError, match="metadata"):
        odd.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_numpy_values_in_the_metadata_are_saved_as_plain_ones(path):
    model = random_model()
    model.metadata = {"score": np.float32(0.5), "classes": np.arange(2)}
    model.save(path)
    assert tb.load(path).metadata == {"score": 0.5, "classes": [0, 1]}


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent/model\.npz"):
        random_model().save(tmp_path / "absent" / "model.npz")
    with pytest.raises(OSError, match="not a regular file"):
        random_model().save(tmp_path)


def test_every_truncation_is_reported_as_one(path):
    whole = path.read_bytes()
    for size in range(2, len(whole), 13):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"model\.npz is truncated or damaged"):
            tb.load(path)


def test_one_flipped_bit_of_a_weight_is_noticed(path):
    contents = bytearray(path.read_bytes())
    contents[contents.index(random_model().weights.tobytes())] ^= 1
    path.write_bytes(contents)
    with pytest.raises(ValueError, match=r"damaged.*weights"):
        tb.load(path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b""), "empty or not an .npz"),
        (lambda path: path.write_text("0,1\n"), "empty or not an .npz"),
        (lambda path: np.savez(path, W=[1], b=[2]), "another program's.*holds W, b"),
        (lambda path: rewrite(path, header={"format_version": 3}, new=["text"]), "3.*upgrade"),
        (lambda path: rewrite(path, header={"format_version": 0}), "format_version must be"),
        (
            lambda path: rewrite(path, hidden_bias=np.zeros(9)),
            r"hidden_bias must have shape \(4,\)",
        ),
        (lambda path: rewrite(path, weights=np.array([print])), "'weights' is not the numbers"),
    ],
)
def test_the_error_says_what_the_file_is_instead(spoil, message, path):
    spoil(path)
    with pytest.raises(ValueError, match=rf"model\.npz .*{message}"):
        tb.load(path)


def test_a_false_shape_allocates_nothing(path):
    with zipfile.ZipFile(path, "a") as archive, archive.open("huge.npy", "w") as entry:
        claim = {"descr": "<f4", "fortran_order": False, "shape": (2**20, 2**20)}
        np.lib.format.write_array_header_1_0(entry, claim)
    with pytest.raises(ValueError, match="'huge' is not the numbers"):
        tb.load(path)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc")
def test_mutated_models_and_checkpoints_give_a_result_or_a_clear_error():
    for module in ("h5py", "scipy.io"):  # For the mutations that the data readers share.
        pytest.importorskip(module)
    finished = run_python("-m", "training.mutate", 60, timeout=600)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "'used'" in finished.stdout
    assert "'refused'" in finished.stdout


def test_a_tilde_is_the_home_folder_as_it_is_for_data(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    model = trained("binary-binary", rows(), checkpoint="~/run.npz")
    model.save("~/model.npz")
    assert sorted(os.listdir(tmp_path)) == ["model.npz", "run.npz"]
    assert_same(tb.load("~/model.npz"), model)
