"""The HTML report: one page with its pictures inside, no script, and all text escaped."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import tauboltz as tb
from tauboltz import _checks, _storage, plot
from tauboltz._cli.messages import in_flags, printable
from tauboltz._compare.figure import INCHES
from tauboltz._types import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

N_SAMPLES, N_SHOWN = 1000, 64

PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Training report: {title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1c2330; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }}
h2 {{ border-bottom: 1px solid #d5d9e0; margin-top: 2rem; }}
th {{ text-align: left; vertical-align: top; padding-right: 1.5rem; white-space: nowrap; }}
td {{ overflow-wrap: anywhere; }}
.figures {{ display: grid; gap: 2rem;
           grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)); }}
figure {{ margin: 0; }}
img {{ width: 100%; }}
figcaption, footer {{ color: #505a6b; font-size: 0.9rem; }}
pre {{ background: #f4f5f8; padding: 1rem; overflow-x: auto; }}
</style>
</head>
<body>
<h1>Training report</h1>
<table>
{facts}
</table>
<h2>Advice</h2>
<ul>
{advice}
</ul>
<h2>Plots</h2>
<div class="figures">
{figures}
</div>
<h2>Samples against the data</h2>
{comparison}
<h2>Diagnosis of the trained model</h2>
<pre>{diagnosis}</pre>
<footer>tauboltz {version}</footer>
</body>
</html>
"""


class Figure(NamedTuple):
    """A PNG file and its caption."""

    title: str
    caption: str
    png: bytes


def picture(draw: Callable[[Axes], object], inches: tuple[float, float] = (5.6, 4.2)) -> bytes:
    """Return a plot as a PNG file. It needs no display."""
    return _png(lambda figure: draw(figure.subplots()), inches)


def comparison_picture(comparison: tb.Comparison) -> bytes:
    """Return all the panels of a comparison as a PNG file."""
    return _png(comparison.plot, INCHES)


def _png(draw: Callable[[Any], object], inches: tuple[float, float]) -> bytes:
    figure = _checks.require("matplotlib.figure", "plot").Figure(inches, layout="constrained")
    draw(figure)
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The page lists the names as text too.
        figure.savefig(file, format="png", dpi=150)
    return file.getvalue()


def figures(
    model: tb.Model, history: tb.History, diagnosis: tb.Diagnosis, rows: Floats, is_validated: bool
) -> list[Figure]:
    """Draw every plot that the run has something to show in."""
    found = []

    def add(title: str, caption: str, draw: Callable[[Axes], object]) -> None:
        found.append(Figure(title, caption, picture(draw)))

    if len(history.training):
        add(
            "Learning curve",
            "Higher is better. The training score is of up to 1,024 rows.",
            lambda ax: plot.learning_curves(history, ax, validation=is_validated),
        )
    caption = "Draws from the trained model."
    add("Samples", caption, lambda ax: plot.samples(rows[:N_SHOWN], ax, model=model))
    if isinstance(model, tb.RBM):
        caption = "The weights of the strongest hidden units."
        add("Filters", caption, lambda ax: plot.filters(model, ax))
    if (history.max_meeting_time > 0).any():
        caption = "The step at which coupled chains met, lag included."
        add("Meeting times in training", caption, lambda ax: plot.meeting_times(history, ax))
    add(
        "Meeting times now",
        "Pairs of plain Gibbs chains from the data. A curve that stays high means slow mixing.",
        lambda ax: plot.meeting_times(diagnosis, ax),
    )
    return found


def _figure(figure: Figure) -> str:
    title, caption, png = figure
    return (
        f'<figure><img alt="{escape(title)}" '
        f'src="data:image/png;base64,{base64.b64encode(png).decode()}">'
        f"<figcaption><b>{escape(title)}.</b> {escape(caption)}</figcaption></figure>"
    )


def _comparison(comparison: tb.Comparison | str) -> str:
    if isinstance(comparison, str):
        return f"<p>{escape(comparison)}</p>"
    caption = "Good samples look like the held-out rows in every panel."
    figure = Figure("The checks", caption, comparison_picture(comparison))
    return f"<pre>{escape(str(comparison))}</pre>\n{_figure(figure)}"


def write(
    path: Path,
    facts: Mapping[str, str],
    plots: list[Figure],
    comparison: tb.Comparison | str,
    diagnosis: tb.Diagnosis,
) -> None:
    """Write the page. In place of a comparison, it takes the reason why there is none."""
    page = PAGE.format(
        title=escape(printable(facts["Data"])),
        facts="\n".join(
            f"<tr><th>{escape(name)}</th><td>{escape(printable(text))}</td></tr>"
            for name, text in facts.items()
        ),
        advice="\n".join(f"<li>{escape(in_flags(line))}</li>" for line in diagnosis.advice),
        figures="\n".join(map(_figure, plots)),
        comparison=_comparison(comparison),
        diagnosis=escape(str(diagnosis).partition("\n\nAdvice")[0]),
        version=tb.__version__,
    )
    with _storage.replacing(path) as file:
        file.write(page.encode())
