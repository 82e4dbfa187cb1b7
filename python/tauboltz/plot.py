"""Plots of a run and of a model. They need matplotlib, which the `plot` extra provides.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tauboltz import RBM, Dataset, Diagnosis, History, Model, _checks
from tauboltz._axes import axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["filters", "learning_curves", "meeting_times", "samples"]

_MOST_NAMES = 40
_MOST_POINTS = 300


def learning_curves(history: History, ax: Axes | None = None, *, validation: bool = True) -> Axes:
    """Draw the training and validation scores against the epoch.

    Args:
        history: The result of a `train` that was given validation data.
        ax: Where to draw.
        validation: Whether to draw the validation curve, and mark its best epoch.
    """
    if len(history.validation_epochs) == 0:
        raise ValueError("the history has no scores; pass validation= to train")
    ax, epochs = axes(ax), history.validation_epochs
    marker = "o" if len(epochs) <= 30 else None
    ax.plot(epochs, history.training, marker=marker, label="training")
    if validation:
        ax.plot(epochs, history.validation, marker=marker, label="validation")
        best = epochs[history.validation.argmax()]
        ax.axvline(best, color="grey", linestyle=":", label=f"best: epoch {best:,}")
    method = history.validation_method or ""
    name = "pseudo-log-likelihood" if "pseudo" in method else f"log-likelihood ({method})"
    ax.set(xlabel="epoch", ylabel=f"mean {name}")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.legend()
    return ax


def filters(
    model: RBM,
    ax: Axes | None = None,
    *,
    n_filters: int = 64,
    image_shape: Sequence[int] | None = None,
) -> Axes:
    """Draw the weights of the hidden units, those with the largest norm first.

    Images are tiled, each on its own scale, with red for positive weights. Otherwise each unit is
    a row; for Potts sites it shows the norm over the states of the zero-sum weights.

    Args:
        model: The model. Its metadata gives the names of the columns.
        ax: Where to draw.
        n_filters: The most units to draw.
        image_shape: The height and width of a row as an image; by default the model's own.
    """
    if not isinstance(model, RBM):
        raise TypeError(f"model must be an RBM, not {type(model).__name__}")
    weights, is_potts = model.weights, model.visible == "potts"
    if is_potts:
        weights = np.linalg.norm(weights - weights.mean(axis=1, keepdims=True), axis=1)
    order = np.argsort(-np.linalg.norm(weights, axis=0))[: _checks.integer("n_filters", n_filters)]
    rows = weights.T[order]
    shape = _plane(image_shape or model.metadata.get("image_shape"), model.n_visible)
    ax, colours = axes(ax), "Reds" if is_potts else "RdBu_r"
    limit = 1 if shape else float(np.abs(rows).max()) or 1
    style = {"cmap": colours, "vmin": 0 if is_potts else -limit, "vmax": limit}
    if shape:
        _tile(ax, rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-30), shape, style)
        return ax
    image = _matrix(ax, rows, model.metadata.get("columns"), style)
    ax.figure.colorbar(image, ax=ax, label="norm over states" if is_potts else "weight")
    ax.set_ylabel("hidden unit, strongest first")
    named = order if len(order) <= 20 else order[:0]
    ax.set_yticks(range(len(named)), map(str, named))
    return ax


def samples(
    X: Any,
    ax: Axes | None = None,
    *,
    model: Model | None = None,
    n_samples: int = 100,
    image_shape: Sequence[int] | None = None,
) -> Axes:
    """Draw rows as tiled images, as an alignment, or as a table of shades.

    Args:
        X: Rows from `sample`, or a `Dataset`.
        ax: Where to draw.
        model: A model whose metadata gives the image shape, column names or alphabet.
        n_samples: The most rows to draw.
        image_shape: The height and width of a row as an image.
    """
    data = X if isinstance(X, Dataset) else Dataset(X, missing="marginalize")
    rows = np.asarray(data[: _checks.integer("n_samples", n_samples)], np.float32)
    known = model.metadata if model else {}
    alphabet, columns = data.alphabet or known.get("alphabet"), data.columns or known.get("columns")
    shape = _plane(image_shape or data.image_shape or known.get("image_shape"), rows.shape[1])
    ax = axes(ax)
    if shape:
        _tile(ax, rows, shape, {"cmap": "gray_r"})
    elif alphabet:
        _alignment(ax, rows, alphabet)
    else:
        label = "value"
        if model and model.visible == "gaussian":  # Or the widest column would hide the others.
            rows, label = _standard_scores(rows), "standard score"
        image = _matrix(ax, rows, columns, {"cmap": "gray_r"})
        if len(np.unique(rows[~np.isnan(rows)])) > 2:
            ax.figure.colorbar(image, ax=ax, label=label)
        ax.set_ylabel("sample")
    return ax


def meeting_times(source: History | Diagnosis, ax: Axes | None = None) -> Axes:
    """Draw how long coupled chains took to meet.

    Args:
        source: For a `History`, the mean and the longest meeting time along the run, with the
            biased updates shaded. For a `Diagnosis`, the share of pairs still apart at each step.
        ax: Where to draw.
    """
    if isinstance(source, Diagnosis):
        return _survival(axes(ax), source)
    if not isinstance(source, History):
        raise TypeError(f"source must be a History or a Diagnosis, not {type(source).__name__}")
    if np.isnan(source.max_meeting_time).all():
        raise ValueError("the history has no meeting times: none of its updates used coupled pairs")
    ax = axes(ax)
    starts = np.arange(0, len(source), math.ceil(len(source) / _MOST_POINTS))
    edges = np.append(starts, len(source))
    means, longest = (
        np.where(np.isfinite(times), times, np.nan)
        for times in (source.mean_meeting_time, source.max_meeting_time)
    )
    counts = np.add.reduceat(np.isfinite(means), starts, dtype=float)
    mean = np.add.reduceat(np.nan_to_num(means), starts) / np.where(counts, counts, np.nan)
    ax.plot(edges[1:], mean, ".-", markersize=3, label="mean")
    ax.plot(edges[1:], np.fmax.reduceat(longest, starts), ".", markersize=3, label="longest")
    if not source.unbiased.all():
        is_biased = np.logical_or.reduceat(~source.unbiased, starts)
        style: dict[str, Any] = {"color": "tab:red", "alpha": 0.15, "label": "biased updates"}
        ax.stairs(is_biased * 1.0, edges, fill=True, transform=ax.get_xaxis_transform(), **style)
    unit = "steps or rounds" if (source.coupling == "annealed").any() else "steps"
    ax.set(xlabel="update", ylabel=f"meeting time, in {unit}", xlim=(0, len(source)))
    if counts.any():
        ax.set_yscale("log")
    ax.legend()
    return ax


def _standard_scores(rows: NDArray[Any]) -> NDArray[Any]:
    """Scale each column by the cells that it has; gaps stay NaN."""
    seen = np.ma.masked_invalid(rows)
    spread = seen.std(axis=0).filled(0)
    return np.asarray((rows - seen.mean(axis=0).filled(0)) / np.where(spread, spread, 1))


def _survival(ax: Axes, diagnosis: Diagnosis) -> Axes:
    apart = np.sort(diagnosis.meeting_times - diagnosis.lag)
    last = min(apart[-1], diagnosis.max_steps - diagnosis.lag)
    steps = np.unique(np.append(apart[np.isfinite(apart)], [0, last]))
    shares = 1 - np.searchsorted(apart, steps, side="right") / len(apart)
    ax.step(steps, shares, where="post")
    ax.set(
        xlabel="coupled steps", ylabel="share of pairs still apart", ylim=(0.5 / len(apart), 1.3)
    )
    ax.set_yscale("log")
    return ax


def _plane(shape: Sequence[int] | None, width: int) -> tuple[int, int] | None:
    """Return the height and width of an image, or None if rows are no flat images."""
    if shape is not None and math.prod(shape) != width:
        raise ValueError(f"image_shape is {tuple(shape)}, but a row has {width:,} values")
    sides = [side for side in shape or () if side != 1]
    return (sides[0], sides[1]) if len(sides) == 2 else None


def _tile(ax: Axes, rows: NDArray[Any], shape: tuple[int, int], style: dict[str, Any]) -> None:
    across = math.ceil(math.sqrt(len(rows)))
    down, (height, width) = math.ceil(len(rows) / across), shape
    cells = np.full((down * across, height + 1, width + 1), np.nan)
    cells[: len(rows), :height, :width] = rows.reshape(-1, height, width)
    sheet = (
        cells.reshape(down, across, height + 1, -1).swapaxes(1, 2).reshape(-1, across * (width + 1))
    )
    ax.imshow(np.pad(sheet, (1, 0), constant_values=np.nan), interpolation="nearest", **style)
    ax.set(xticks=[], yticks=[], facecolor="#b9c4d6")
    ax.spines[:].set_visible(False)


def _matrix(
    ax: Axes, rows: NDArray[Any], names: Sequence[str] | None, style: dict[str, Any]
) -> Any:
    image = ax.imshow(rows, aspect="auto", interpolation="nearest", **style)
    ticker = _checks.require("matplotlib.ticker", "plot")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(ticker.MaxNLocator("auto", integer=True, min_n_ticks=1))
    if names and len(names) <= _MOST_NAMES:
        shown = [" ".join(name.split()) for name in names]
        shown = [name if len(name) <= 20 else f"{name[:19]}…" for name in shown]
        # Names are text, even those that look like TeX.
        plain: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": "small"}
        ax.set_xticks(range(len(names)), shown, rotation=90, **plain)
    else:
        ax.set_xlabel("column")
    return image


def _alignment(ax: Axes, rows: NDArray[Any], alphabet: str) -> None:
    has_letters = rows.shape[1] <= 80
    rows = rows[:24] if has_letters else rows
    shades = np.where(rows == alphabet.find("-"), np.nan, rows % 20)
    _matrix(ax, shades, None, {"cmap": "tab20", "vmin": -0.5, "vmax": 19.5, "alpha": 0.6})
    ax.set(xlabel="site", ylabel="sample")
    size = min(10, 72 * ax.bbox.width / ax.figure.dpi / rows.shape[1])
    for row, site in np.argwhere(~np.isnan(rows)) if has_letters else ():
        letter = alphabet[int(rows[row, site])]
        ax.text(site, row, letter, ha="center", va="center", size=size, in_layout=False)
