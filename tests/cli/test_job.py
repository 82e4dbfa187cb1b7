"""The command under an MPI launcher."""

import importlib
import json
import os
import shutil
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import tauboltz as tb
from tauboltz._cli.job import SIZE_VARIABLES


@pytest.fixture
def launch(start):
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    mpiexec = shutil.which("mpiexec", path=folders)
    if not (mpiexec and importlib.util.find_spec("mpi4py")):
        pytest.skip("mpiexec or mpi4py not found")

    def launch(*lines):
        launcher = [mpiexec]
        for line in lines[:-1]:
            launcher += ["-n", "1", sys.executable, "-m", "tauboltz", *line.split(), ":"]
        process = start(lines[-1], [*launcher, "-n", "1"])
        return *process.communicate(timeout=120), process.returncode

    return launch


def test_ranks_train_one_model_and_one_of_them_speaks(launch, run):
    line = "train bits.csv --estimator exact --hidden 3 --epochs 5 --seed 0"
    out, err, status = launch(line, line)
    assert (status, err, out.count("Trained")) == (0, "", 1)
    assert list(Path().glob("*.npz")) == [Path("model.npz")]
    run(f"{line} --out alone.npz")
    np.testing.assert_allclose(
        tb.load("model.npz").weights, tb.load("alone.npz").weights, atol=1e-4
    )
    line = "evaluate model.npz bits.csv --json"
    alone = json.loads(run(line).out)["value"]
    assert json.loads(launch(line, line)[0])["value"] == pytest.approx(alone)


def test_the_first_rank_alone_compares(launch, run, train):
    train("bits.csv")
    line = "compare model.npz bits.csv --seed 0"
    assert launch(line, line) == (run(line).out, "", 0)


@pytest.mark.parametrize("files", [("bits.csv", "absent.csv"), ("absent.csv", "bits.csv")])
def test_an_error_on_any_rank_ends_the_job(launch, files):
    _, err, status = launch(*(f"train {file}" for file in files))
    assert status != 0
    assert err.count("absent.csv: No such file") == 1
    assert "Traceback" not in err
    assert not Path("model.npz").exists()


def test_an_error_that_every_rank_meets_is_told_once(launch):
    _, err, status = launch("train grey.npy", "train grey.npy")
    assert status != 0
    assert err.count("tauboltz: ") == err.count("--threshold 127") == 1


@pytest.mark.parametrize("variable", SIZE_VARIABLES)
def test_a_launcher_without_mpi4py_is_an_error(error, train, monkeypatch, variable):
    monkeypatch.setitem(sys.modules, "mpi4py.MPI", None)
    monkeypatch.setenv(variable, "8")
    assert "started 8 processes, but mpi4py is needed" in error("train bits.csv")
    assert not Path("model.npz").exists()
    train("bits.csv --no-mpi")
    monkeypatch.setenv(variable, "1")
    train("bits.csv")


def test_mpi4py_without_a_library_is_an_error(error, monkeypatch):
    def fail(name):
        raise RuntimeError("cannot load MPI library\nlibmpi.so: no such file")

    monkeypatch.setattr(importlib, "import_module", fail)
    monkeypatch.setenv("PMI_SIZE", "2")
    assert "finds no MPI library" in error("train bits.csv")


def test_the_launcher_of_another_library_is_an_error(error, monkeypatch):
    world = types.SimpleNamespace(Get_size=lambda: 1)
    monkeypatch.setitem(sys.modules, "mpi4py.MPI", types.SimpleNamespace(COMM_WORLD=world))
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "4")
    assert "started 4 processes, but MPI sees 1" in error("train bits.csv")
