"""`tauboltz train`: what it learns, says and refuses."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest

import tauboltz as tb


def test_with_no_data_it_learns_bars_and_stripes_and_writes_nothing(run, folder):
    before = set(folder.iterdir())
    out = run("train --estimator exact --hidden 12 --epochs 1000 --seed 0").out
    value, optimum = map(float, re.findall(r"-\d\.\d{3}", out))
    assert optimum == -3.379
    assert -4.2 < value < optimum
    assert len(re.findall(r"[#.]", out.partition("Samples")[2].partition("Time")[0])) == 8 * 16
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("", {}),
        ("--estimator exact --l1 0.01 --l2 0.1", {"estimator": tb.Exact(), "l1": 0.01, "l2": 0.1}),
        ("--estimator cd -k 3 --batch-size 7", {"estimator": tb.CD(3), "batch_size": 7}),
        ("--estimator pt --temperatures 3 --chains 9", {"estimator": tb.PT(3, n_chains=9)}),
        ("--unbiased", {"estimator": tb.UCD(fallback=None)}),
        ("--budget 3000 --no-fallback", {"estimator": tb.UCD(budget=3000, fallback=None)}),
        ("--learning-rate 0.1", {"optimizer": tb.Adam(tb.Decay(0.1))}),
        ("--optimizer sgd --learning-rate 0.2 --momentum 0.5", {"optimizer": tb.SGD(0.2, 0.5)}),
    ],
)
def test_it_gives_the_model_that_the_library_gives(run, options, settings):
    run(f"train bits.csv --hidden 3 --epochs 5 --seed 4 --threads 2 --out m.npz {options}")
    model = tb.RBM(4, 3, seed=4)
    tb.train(model, tb.load_data("bits.csv"), epochs=5, seed=4, n_threads=1, **settings)
    np.testing.assert_array_equal(tb.load("m.npz").weights, model.weights)


@pytest.mark.parametrize("hidden", ["binary", "spin", "gaussian", "relu"])
@pytest.mark.parametrize("visible", ["binary", "spin", "potts", "gaussian"])
def test_every_unit_type_trains(train, visible, hidden):
    bits = tb.load_data("bits.csv").values
    np.save("x.npy", {"binary": bits, "spin": 2 * bits - 1}.get(visible, 2 * bits))
    train(f"x.npy --visible {visible} --hidden-type {hidden} --hidden 2")
    model = tb.load("model.npz")
    assert (model.visible, model.hidden) == (visible, hidden)
    assert model.n_states == (3 if visible == "potts" else None)


def test_an_alignment_gets_potts_units_and_sequence_weights(train):
    assert "3 sequences x 5 sites, total weight 2\n" in train("family.fasta --hidden 2").out
    assert tb.load("model.npz").n_states == 21
    assert "weight" not in train("family.fasta --hidden 2 --no-identity").out


def test_the_summary_calls_only_unbiased_updates_unbiased(run, train):
    out = run("train bits.csv --epochs 4 --seed 0").out
    assert "4 of 4 updates (100%)" in out
    assert "no pair was cut off" in out
    assert re.search(r"Meeting times +mean \d.*longest \d", out)
    assert "0 of 20 updates (0%): PCD is a biased estimator" in train("bits.csv").out


def test_the_summary_counts_fallbacks(run):
    weights = np.random.default_rng(0).normal(0, 8, (4, 30))
    tb.RBM.from_arrays(weights, -weights.sum(1) / 2, -weights.sum(0) / 2).save("stiff.npz")
    np.save("x.npy", np.random.default_rng(0).integers(2, size=(40, 4)))
    result = run("train x.npy --init stiff.npz --epochs 3 --seed 0 --budget 10")
    assert "3 biased updates used persistent chains, the first at update 1" in result.out
    assert "0 of 3 updates" in result.out
    assert "warning" not in result.err


def test_the_summary_counts_truncations(run, monkeypatch):
    histories = []

    def capped(*arguments, train=tb.train, **settings):
        histories.append(train(*arguments, **settings | {"estimator": tb.UCD.paper(max_steps=2)}))
        return histories[0]

    monkeypatch.setattr(tb, "train", capped)
    result = run("train bits.csv --epochs 200 --seed 0")
    cut = histories[0].n_truncated
    assert (
        f"{cut.sum():,} pairs cut off, which biased {np.count_nonzero(cut)} updates" in result.out
    )
    assert "(100%)" not in result.out
    assert result.err.startswith("tauboltz: warning: ")
    assert "--unbiased with no --max-steps" in result.err


def test_patience_stops_early_and_keeps_the_best(run):
    Path("other.csv").write_text("a,b,c,d\n0,1,0,1\n1,0,1,0\n")
    options = "--estimator exact --epochs 150 --seed 0 --validation other.csv --patience 3"
    out = run(f"train bits.csv {options}").out
    assert "150 epochs" not in out
    kept = tb.log_likelihood(tb.load("model.npz"), tb.load_data("other.csv")).value
    assert f"best {kept:.3f}" in out


def test_the_default_name_replaces_no_model(train):
    Path("model.npz").write_text("an earlier result")
    assert "model-2.npz" in train("bits.csv").out
    assert Path("model.npz").read_text() == "an earlier result"


@pytest.mark.parametrize(
    "options",
    [
        "--out bits.csv",
        "--out ./link.csv",
        "--report hard.csv",
        "--checkpoint bits.csv",
        "--validation grey.npy --out grey.npy",
        "--out new.npz --checkpoint new.npz",
    ],
)
def test_an_output_never_overwrites_another_file_of_the_run(error, folder, options):
    Path("link.csv").symlink_to("bits.csv")
    Path("hard.csv").hardlink_to("bits.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert "would overwrite" in error(f"train bits.csv {options}")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("option", ["--out", "--report", "--checkpoint"])
@pytest.mark.parametrize("path", ["absent/file", "bits.csv/file", "."])
def test_an_unwritable_output_fails_before_training(error, monkeypatch, option, path):
    monkeypatch.setattr(tb, "train", lambda *_, **__: pytest.fail("it trained"))
    assert "cannot be written" in error(f"train bits.csv {option} {path}")


@pytest.mark.parametrize(
    ("line", "status", "expected"),
    [
        ("absent.csv", 1, "absent.csv: No such file"),
        ("'two\nlines.csv'", 1, r"two\nlines.csv"),
        ("grey.npy", 1, "pass --threshold 127 or --divide-by 255"),
        ("gaps.csv", 1, "--missing marginalize"),
        ("bits.csv --hidden 0", 2, "--hidden: must be a whole number, at least 1"),
        ("bits.csv --learning-rate nan", 2, "must be a positive number"),
        (f"bits.csv --hidden {2**40}", 1, "at most"),
        ("bits.csv --estimator cd --budget 5", 1, "--budget does not apply to --estimator cd"),
        ("bits.csv --patience 3", 1, "--patience needs --validation"),
        ("bits.csv --validation family.fasta", 1, "family.fasta has 5 columns"),
        ("family.fasta --visible binary", 1, "need Potts units"),
        ("--threshold 3", 1, "there is no DATA"),
    ],
)
def test_a_mistake_is_one_line_about_options(error, line, status, expected):
    Path("gaps.csv").write_text("a,b\n1,\n0,1\n")
    assert expected in error(f"train {line}", status)
    assert not Path("model.npz").exists()


def test_divergence_is_an_error_that_spares_the_earlier_model(error):
    Path("m.npz").write_text("an earlier result")
    assert "diverged" in error("train bits.csv --optimizer sgd --learning-rate 1e30 --out m.npz")
    assert Path("m.npz").read_text() == "an earlier result"


def test_ctrl_c_keeps_the_model_so_far_beside_the_earlier_one(run, monkeypatch):
    def press_ctrl_c(status):
        raise KeyboardInterrupt

    def interrupted(*arguments, train=tb.train, **settings):
        train(*arguments, **settings, callbacks=[press_ctrl_c])

    monkeypatch.setattr(tb, "train", interrupted)
    Path("m.npz").write_text("an earlier result")
    message = run("train bits.csv --out m.npz", 130).err
    assert message == "tauboltz: interrupted; the model so far is in m-unfinished.npz\n"
    assert tb.load("m-unfinished.npz").metadata["columns"] == list("abcd")
    assert Path("m.npz").read_text() == "an earlier result"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signalled_run_resumes_to_the_same_model(start, run, number):
    line = "train bits.csv --estimator pcd -k 50 --epochs 3000 --seed 0"
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    process = start(f"{line} --checkpoint run.npz --out resumed.npz", until="run.npz")
    signal.signal(signal.SIGINT, usual)
    process.send_signal(number)
    assert process.communicate(timeout=60)[1].endswith("the same command resumes from run.npz\n")
    assert process.returncode == 128 + number
    assert "Resumes from    run.npz" in run(f"{line} --checkpoint run.npz --out resumed.npz").out
    run(f"{line} --out unbroken.npz")
    np.testing.assert_array_equal(tb.load("resumed.npz").weights, tb.load("unbroken.npz").weights)
