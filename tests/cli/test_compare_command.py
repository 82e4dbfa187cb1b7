"""`tauboltz compare`."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import tauboltz as tb
from tauboltz import biology


@pytest.fixture
def scores(run):
    return lambda line: json.loads(run(f"compare model.npz {line} --json --seed 0").out)


def draws(count=2000):
    return tb.load("model.npz").sample(count, seed=0)


def test_it_prints_the_comparison_of_the_models_samples(run, train, scores):
    train("bits.csv")
    data = tb.load_data("bits.csv")
    out = run("compare model.npz bits.csv --seed 0 -o checks.png").out
    assert out == f"{tb.compare(draws(), data)}\n"
    assert Path("checks.png").read_bytes()[1:4] == b"PNG"
    found, expected = (
        scores("bits.csv --held-out bits.csv -n 30"),
        tb.compare(draws(30), data, data),
    )
    assert found == {name: getattr(expected, name) for name in dir(expected) if name in found}
    assert set(found) == {"scores", "held_out_scores", "shares", "n_rows", "n_data_rows", "notes"}


def test_both_files_are_read_as_in_training(train, scores):
    train("grey.npy --threshold 127")
    assert scores("grey.npy --held-out grey.npy") == scores("bits.csv --held-out bits.csv")


def test_alignments_are_weighted(train, scores):
    train("family.fasta")
    data = tb.load_data("family.fasta")
    data.weights = biology.sequence_weights(data)
    line = "family.fasta --held-out family.fasta"
    assert scores(line)["scores"] == tb.compare(draws(), data, data).scores
    assert scores(line)["scores"] != scores(f"{line} --no-identity")["scores"]


def test_a_potts_model_makes_integers_categories(train, scores):
    np.save("codes.npy", codes := np.random.default_rng(0).integers(3, size=(30, 4)))
    train("codes.npy --visible potts")
    assert scores("codes.npy")["scores"] == tb.compare(draws(), codes, n_states=3).scores


def test_an_undefined_score_is_null(train, scores):
    np.save("one.npy", np.eye(6)[:, :1])
    train("one.npy")
    assert scores("one.npy")["scores"]["pair_error"] is None


def test_mistakes_are_told_in_the_commands_words(train, error, monkeypatch):
    train("bits.csv")
    np.save("few.npy", np.eye(4)[:3])
    assert "or pass --held-out" in error("compare model.npz few.npy")
    assert "--threshold 127" in error("compare model.npz bits.csv --held-out grey.npy")
    assert "at least 2" in error("compare model.npz bits.csv -n 1", 2)
    assert "ends in .png" in error("compare model.npz bits.csv -o bits.csv")
    assert "would overwrite" in error("compare model.npz bits.csv --held-out x.png -o x.png")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "[plot]" in error("compare model.npz bits.csv -o x.png")
