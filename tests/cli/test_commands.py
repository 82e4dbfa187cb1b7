"""The commands that use a trained model, and how they read and write data."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tauboltz as tb
from tauboltz._cli import commands, formats, messages


@pytest.fixture
def score(run):
    return lambda line: json.loads(run(f"evaluate model.npz {line} --json --seed 0").out)


def test_evaluate_gives_the_likelihood_and_its_method(run, train, score):
    train("bits.csv")
    exact = tb.log_likelihood(tb.load("model.npz"), tb.load_data("bits.csv")).value
    found = score("bits.csv")
    assert (found["value"], found["stderr"], found["method"]) == (exact, 0, "exact")
    annealed = score("bits.csv --method ais --steps 100")
    assert abs(annealed["value"] - exact) < 4 * annealed["stderr"] + 1e-5
    assert "pseudo-log-likelihood" in run("evaluate model.npz bits.csv --method pseudo").out


@pytest.mark.parametrize("option", ["--threshold 127", "--divide-by 255"])
def test_data_is_converted_as_in_training_but_not_twice(run, train, score, option):
    train(f"grey.npy {option}")
    assert score("grey.npy") == score(f"grey.npy {option}")
    assert option in run("evaluate model.npz grey.npy").err
    assert score("bits.csv") == score("grey.npy --threshold 150")


def test_remembered_columns_may_be_absent_and_are_passed_on(run, train, score):
    Path("named.csv").write_text("who,a,b,c,d,town\n007,1,1,0,0,=1+1\n@x,0,0,1,1,south\n")
    train("named.csv --id who --label town --hidden 2")
    assert score("bits.csv")["n_rows"] == 40
    header, *rows = run("transform model.npz named.csv").out.splitlines()
    assert header == '"id","label","hidden_0","hidden_1"'
    assert rows[0].startswith('"007","\'=1+1",')
    assert rows[1].startswith('"\'@x","south",')


def test_lines_are_skipped_only_in_the_file_that_had_them(train, score):
    Path("titled.csv").write_text("1,1,1,1\n0,0,1,1\n1,1,0,0\n")
    Path("plain.csv").write_text("1,1,1,1\n0,0,1,1\n1,1,0,0\n")
    train("titled.csv --skip-rows 1")
    assert (score("titled.csv")["n_rows"], score("plain.csv")["n_rows"]) == (2, 3)


def test_columns_in_another_order_are_refused_and_other_names_noted(run, train, error):
    train("bits.csv")
    Path("x.csv").write_text("b,a,c,d\n1,0,0,0\n")
    assert "column 0 is 'b', but in training it was 'a'" in error("evaluate model.npz x.csv")
    Path("x.csv").write_text("a,b,c,e\n1,0,0,0\n")
    assert "warning: x.csv: column 3 is 'e'" in run("evaluate model.npz x.csv").err


def test_an_alignment_is_read_in_the_alphabet_of_training(train, score):
    train("family.fasta --hidden 3")
    Path("like_dna.fasta").write_text(">x\nACGTA\n")
    codes = tb.load_data("like_dna.fasta", alphabet="protein")
    assert score("like_dna.fasta")["value"] == tb.log_likelihood(tb.load("model.npz"), codes).value
    assert score("family.fasta")["weighted"]
    assert not score("family.fasta --no-identity")["weighted"]


def test_another_alphabet_is_refused(train, error):
    Path("dna.fasta").write_text(">x\nACGTA\n>y\nACGTT\n")
    train("dna.fasta")
    assert "not in the alphabet -ACGT" in error("evaluate model.npz family.fasta")


@pytest.mark.parametrize(
    ("data", "out"),
    [
        ("bits.csv", "s.csv"),
        ("bits.csv", "s.tsv"),
        ("grey.npy --threshold 127", "s.npy"),
        ("family.fasta", "s.fasta"),
    ],
)
def test_samples_come_back_in_the_form_of_the_data(run, train, data, out):
    train(f"{data} --hidden 3")
    run(f"sample model.npz -n 30 --seed 1 --out {out}")
    found, original = tb.load_data(out), tb.load_data(data.split()[0])
    np.testing.assert_array_equal(found.values, tb.load("model.npz").sample(30, seed=1))
    for name in ("columns", "alphabet", "image_shape"):
        assert getattr(found, name) == getattr(original, name)


def test_gaussian_samples_are_in_the_units_of_the_file(run, train):
    train("grey.npy --visible gaussian --divide-by 255 --hidden 2")
    rows = np.loadtxt(io.StringIO(run("sample model.npz -n 500 --seed 0").out), delimiter=",")
    assert abs(rows.mean() - np.load("grey.npy").mean()) < 15


def test_given_cells_stay(run, train):
    train("bits.csv")
    Path("given.csv").write_text("a,b,c,d\n1,,0,\n")
    run("sample model.npz --given given.csv -n 50 --seed 0 --out s.csv")
    assert tb.load_data("s.csv").values.std(axis=0).astype(bool).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("out", ["h.csv", "h.npy"])
def test_transform_writes_every_block_of_means(run, train, monkeypatch, out):
    monkeypatch.setattr(commands, "BLOCK_CELLS", 100)
    train("bits.csv")
    run(f"transform model.npz bits.csv --out {out}")
    expected = tb.load("model.npz").transform(tb.load_data("bits.csv"))
    np.testing.assert_allclose(tb.load_data(out).values, expected, rtol=1e-6)


def test_diagnose_advises_in_options_and_gives_strict_json(run, train):
    train("bits.csv --hidden 2")
    assert "use --estimator ucd" in run("diagnose model.npz bits.csv --seed 0").out
    text = run("diagnose model.npz bits.csv --seed 0 --pairs 20 --json").out
    found = json.loads(text, parse_constant=pytest.fail)
    assert len(found["meeting_times"]) == 20
    assert found["cd_bias"]["1"]["stderr"] > 0


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sample model.npz --out model.npz", "would overwrite the input model.npz"),
        ("transform model.npz bits.csv --out bits.csv", "would overwrite the input bits.csv"),
        ("sample model.npz --out s.fasta", "can be written as .csv"),
        ("transform model.npz bits.csv --out h.xlsx", "can be written as .csv"),
        ("transform model.npz grey.npy --out h.csv", "--threshold 127"),
        ("evaluate bits.csv model.npz", "bits.csv is not a tauboltz model"),
        ("diagnose model.npz family.fasta", "has 5 columns, but the model has 4"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(train, error, folder, line, expected):
    train("bits.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert expected in error(line)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_reader_that_leaves_causes_no_complaint(train, start):
    train("bits.csv")
    process = start("sample model.npz -n 100000")
    process.stdout.readline()
    process.stdout.close()
    assert process.stderr.read() == ""


@given(st.lists(st.text('=+-@\t\r\n ",1a', min_size=1), min_size=1))
def test_names_in_a_table_stay_one_cell_of_text(names):
    [cells] = csv.reader(io.StringIO(formats._cells(names, ","), newline=""))
    assert [cell.removeprefix("'") for cell in cells] == names
    assert all(cell[0] not in "=@\t\r" for cell in cells)
    assert all(float(cell) == int(cell) for cell in cells if cell[0] in "+-")


def test_advice_is_reworded_but_file_names_are_not():
    text = "run_id=3.csv: pass header=True, id=False, delimiter=';' or label=."
    expected = "run_id=3.csv: pass --header, --no-id, --delimiter ';' or --label."
    assert messages.in_flags(text) == expected


def test_advice_names_another_command_where_this_one_has_no_time_limit():
    assert messages.warning("raise max_seconds", True) == "warning: raise --max-seconds"
    assert "evaluate or sample, and raise --max" in messages.warning("raise max_seconds", False)
