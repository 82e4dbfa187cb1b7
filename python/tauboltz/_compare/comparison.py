"""The findings of `compare`, and their table."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tauboltz import _checks
from tauboltz._compare.figure import INCHES, Panels, draw, shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The title of each score, its format, and how to read it.
LINES = {
    "share_error": ("Share error", ".3f", "total variation"),
    "mean_error": ("Error of means", "#.3g", "root mean square"),
    "pair_error": ("Error of pair correlations", "#.3g", "root mean square"),
    "pair_pearson": ("  Pearson's r with the data's", ".3f", "1 is best"),
    "adversarial_accuracy": ("Adversarial accuracy", ".3f", "0.5 is best, in both parts"),
    "adversarial_data": ("  on the data", ".3f", "high: parts are missed"),
    "adversarial_samples": ("  on the samples", ".3f", "high: unlike the data"),
    "copies": ("Copies of a data row", ".1%", ""),
}
TITLE_WIDTH, WIDTH = 30, 80


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """How samples compare with data. Print it for a table.

    Good samples score about what the held-out rows do. The scores are:

    - `share_error`: the total variation between the shares and the data's.
    - `mean_error`: the root mean square error of the means, or of the frequencies of categories.
    - `pair_error`, `pair_pearson`: the same error of the connected correlations between different
      columns, and their Pearson correlation with the data's.
    - `adversarial_data`, `adversarial_samples`: among as many data rows as samples, the share of
      each whose nearest neighbour is of its own set. Tied neighbours share the vote.
    - `adversarial_accuracy`: the mean of those two. Above 0.5 the sets can be told apart; below
      it, samples lie too near to data rows. Read both parts too, since their errors can cancel.
    - `copies`: the share that equal a row of the data. All the data is searched, so this finds
      copying where the adversarial accuracy sees too few of the rows to.

    Attributes:
        scores: Those of the samples, by name. One that is undefined is NaN.
        held_out_scores: Those of the held-out rows, in the place of the samples.
        shares: For each label or cluster, its share of the "data", "samples" and "held_out" rows.
        n_rows: How many samples were scored, and how many held-out rows.
        n_data_rows: How many rows of the data they were scored against.
        notes: What was done to make the comparison, a sentence or two for each step.
    """

    scores: dict[str, float]
    held_out_scores: dict[str, float]
    shares: dict[str, dict[str, float]]
    n_rows: int
    n_data_rows: int
    notes: list[str]
    _panels: Panels

    def plot(self, figure: Figure | None = None) -> Figure:
        """Draw all the checks on an empty figure, or on a new one, and return it.

        It needs matplotlib, which the `plot` extra provides.
        """
        if figure is None:
            pyplot = _checks.require("matplotlib.pyplot", "plot")
            figure = pyplot.figure(figsize=INCHES, layout="constrained")
        draw(figure, self._panels, self.shares, [self.scores, self.held_out_scores])
        return figure

    def __repr__(self) -> str:
        lines = [
            f"{self.n_rows:,} samples and as many held-out rows, against "
            f"{self.n_data_rows:,} rows of data",
            "",
            _line("", ["samples", "held out"]),
        ]
        for name, (title, form, hint) in LINES.items():
            both = (self.scores[name], self.held_out_scores[name])
            cells = ["-" if math.isnan(score) else format(score, form) for score in both]
            lines.append(_line(title, cells, hint))
        lines += ["", _line("Shares", ["samples", "held out", "data"])]
        for name, shares in self.shares.items():
            cells = [f"{shares[side]:.1%}" for side in ("samples", "held_out", "data")]
            lines.append(_line(f"  {shown(name, TITLE_WIDTH - 2)}", cells))
        lines += ["", "Good samples score about what the held-out rows do."]
        return "\n".join([*lines, *(textwrap.fill(note, WIDTH) for note in self.notes)])


def _line(title: str, cells: list[str], hint: str = "") -> str:
    return f"{title:<{TITLE_WIDTH}}{''.join(f' {cell:>9}' for cell in cells)}   {hint}".rstrip()
