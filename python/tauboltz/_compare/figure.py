"""The picture of a comparison: a panel for each check."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tauboltz._types import Doubles

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INCHES = (12.0, 7.6)
NAMES = ("data", "samples", "held out")
COLOURS = ("#a9aeb6", "#d55e00", "#0072b2")
DATA, SAMPLES, HELD_OUT = range(3)
LONGEST_NAME, MOST_LEVEL_LETTERS = 16, 40
DOT_INK, LEAST_DOT, MOST_DOT = 6000, 3, 30  # Areas in square points: the more dots, the smaller.

Scores = Sequence[Mapping[str, float]]


class Panels(NamedTuple):
    """What only the picture needs. `points`, `means` and `pairs` have an entry for each set."""

    points: list[Doubles]
    variances: Doubles
    means: Doubles
    pairs: Doubles
    is_standardised: bool
    are_categories: bool


def shown(name: str, longest: int) -> str:
    """Shorten a user's text, and escape whatever a terminal would act on."""
    name = name if name.isprintable() else repr(name)[1:-1]
    return name if len(name) <= longest else f"{name[: longest - 1]}…"


def draw(
    figure: Figure, panels: Panels, shares: Mapping[str, Mapping[str, float]], scores: Scores
) -> None:
    """Fill the figure. `scores` are those of the samples and of the held-out rows."""
    axes = [figure.add_subplot(2, 3, place + 1) for place in range(6)]
    axes[1].sharex(axes[0])
    axes[1].sharey(axes[0])
    _components(axes[0], panels, SAMPLES, "Samples over the data")
    _components(axes[1], panels, HELD_OUT, "Held-out rows over the data")
    _bars(axes[2], list(shares), np.array([list(each.values()) for each in shares.values()]).T)
    axes[2].set(title=_title("Shares", "share_error", scores), ylabel="share of rows")
    _means(axes[3], panels, scores)
    _against_data(axes[4], panels.pairs, "connected correlation")
    axes[4].set_title(_title("Pair correlations", "pair_error", scores))
    _adversarial(axes[5], scores)
    swatches = [bars[0] for bars in axes[2].containers]
    figure.legend(swatches, NAMES, loc="outside upper center", ncols=3, frameon=False)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.title.set_fontsize("medium")


def _title(title: str, name: str, scores: Scores) -> str:
    if math.isnan(scores[0][name]):
        return f"{title}: none"
    return f"{title}\nerror {scores[0][name]:.2g}, held out {scores[1][name]:.2g}"


def _dots(ax: Axes, x: Doubles, y: Doubles, side: int) -> None:
    area = np.clip(DOT_INK / max(len(x), 1), LEAST_DOT, MOST_DOT)
    ax.scatter(x, y, area, COLOURS[side], alpha=0.6, linewidths=0, rasterized=True)


def _components(ax: Axes, panels: Panels, side: int, title: str) -> None:
    for each in (DATA, side):
        _dots(ax, panels.points[each][:, 0], panels.points[each][:, 1], each)
    first, second = (
        f"component {number} ({share:.0%} of the variance)"
        for number, share in enumerate(panels.variances, 1)
    )
    ax.set(title=title, xlabel=first, ylabel=second)


def _bars(ax: Axes, names: list[str], heights: Doubles) -> None:
    """Draw a group of bars for each name. `heights` has a row for each of the last sets."""
    width, places = 0.8 / len(heights), np.arange(len(names))
    for number, (row, colour) in enumerate(zip(heights, COLOURS[-len(heights) :], strict=True)):
        ax.bar(places + (number - (len(heights) - 1) / 2) * width, row, width, color=colour)
    names = [shown(name, LONGEST_NAME) for name in names]
    is_crowded = len(names) * max(map(len, names)) > MOST_LEVEL_LETTERS
    # Names are text, even those that look like TeX.
    plain: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": "small"}
    ax.set_xticks(places, names, rotation=90 if is_crowded else 0, **plain)


def _against_data(ax: Axes, values: Doubles, what: str) -> None:
    for side in (SAMPLES, HELD_OUT):
        _dots(ax, values[DATA], values[side], side)
    if values.size:
        ends = [values[DATA].min(), values[DATA].max()]
        ax.plot(ends, ends, color="black", linewidth=0.7)
    ax.set(xlabel=f"{what} in the data", ylabel=what)
    ax.locator_params(nbins=5)


def _means(ax: Axes, panels: Panels, scores: Scores) -> None:
    if panels.is_standardised:  # The data's means are all zero, which makes no axis.
        for side in (SAMPLES, HELD_OUT):
            _dots(ax, np.arange(panels.means.shape[1], dtype=float), panels.means[side], side)
        ax.axhline(0, color="black", linewidth=0.7)
        ax.set(xlabel="column", ylabel="error, in standard deviations")
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    else:
        _against_data(ax, panels.means, "frequency" if panels.are_categories else "mean")
    title = "Site frequencies" if panels.are_categories else "Means"
    ax.set_title(_title(title, "mean_error", scores))


def _adversarial(ax: Axes, scores: Scores) -> None:
    parts = {"mean": "accuracy", "data": "data", "samples": "samples"}
    heights = [[each[f"adversarial_{part}"] for part in parts.values()] for each in scores]
    _bars(ax, list(parts), np.array(heights))
    ax.axhline(0.5, color="black", linewidth=0.7)
    ax.set(ylim=(0, 1), ylabel="share nearest to their own set")
    ax.set_title("Adversarial accuracy\n0.5 is best, in both parts")
