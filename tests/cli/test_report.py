"""The HTML report."""

import base64
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np

import tauboltz as tb


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_its_plots_and_names_stay_text(run):
    name = "<script>x&amp;{y}.csv"
    Path(name).write_text("<b>a,$\\frac{$,c\n1,1,0\n0,0,1\n")
    run(f"train '{name}' --hidden 2 --epochs 5 --seed 0 --report r.html")
    page = Page("r.html")
    assert name in page.text
    assert "<b>a, $\\frac{$, c" in page.text
    assert "5 of 5 updates (100%)" in page.text
    assert "Bias of CD-k" in page.text
    assert "Not compared: data has 2 rows" in page.text
    assert not {"script", "link"} & {tag for tag, _ in page.tags}
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) == 5
    for source in sources:
        assert base64.b64decode(source.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"


def test_a_report_does_not_change_the_model(train):
    train("bits.csv --hidden 2 --out plain.npz")
    train("bits.csv --hidden 2 --out shown.npz --report r.html")
    np.testing.assert_array_equal(tb.load("plain.npz").weights, tb.load("shown.npz").weights)
    assert "Validation" not in Page("r.html").text
    assert "set aside" in Page("r.html").text


def test_samples_are_compared_beside_the_validation_rows_and_labels_stay_text(train):
    Path("towns.csv").write_text("a,b,town\n" + "1,0,<script>\n0,1,$\\frac{$\n" * 6)
    train("towns.csv --label town --validation towns.csv --report r.html")
    page = Page("r.html")
    section = page.text.partition("Samples against the data")[2]
    assert "12 samples and as many held-out rows, against 12 rows" in section
    assert "<script>" in section
    assert "script" not in {tag for tag, _ in page.tags}
    assert "The checks" in {attributes.get("alt") for _, attributes in page.tags}


def test_missing_matplotlib_is_named_before_training(error, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "[plot]" in error("train bits.csv --report r.html")
    assert not Path("model.npz").exists()
