"""Plots of how the modes are learnt, and of a matrix of couplings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tauboltz._axes import axes
from tauboltz._checks import require
from tauboltz.overfitting._dynamics import gaussian_dynamics
from tauboltz.overfitting._gaussian import Pairwise, coupling_matrix
from tauboltz.overfitting._inputs import vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_modes(
    eigenvalues: ArrayLike,
    initial: ArrayLike,
    times: ArrayLike,
    ax: Axes | None = None,
    *,
    loss: str = "likelihood",
) -> Axes:
    """Draw `gaussian_dynamics`, one line per mode, darker for larger eigenvalues.

    The arguments are that function's. It draws on `ax`, or on a new figure, and returns the axes.
    """
    c, grid = vector("eigenvalues", eigenvalues), vector("times", times)
    couplings = gaussian_dynamics(c, initial, grid, loss=loss)
    ax = axes(ax)
    colors = require("matplotlib", "plot").colormaps["viridis"](np.linspace(0, 0.9, len(c)))
    for mode, color in zip(np.argsort(-c), colors, strict=True):
        ax.plot(grid, couplings[:, mode], color=color, linewidth=1)
    ax.set(xscale="log", yscale="log", xlabel="training time", ylabel="coupling along each mode")
    return ax


def plot_couplings(couplings: Pairwise, ax: Axes | None = None) -> Axes:
    """Draw a matrix of couplings on a colour scale centred on zero, and return the axes.

    Args:
        couplings: A symmetric matrix, a `GaussianModel` or a `BoltzmannMachine`.
        ax: Where to draw. By default, a new figure.
    """
    matrix = coupling_matrix("couplings", couplings)
    limit = np.abs(matrix).max() or 1
    ax = axes(ax)
    image = ax.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit)
    ax.figure.colorbar(image, ax=ax, label="coupling")
    ax.locator_params(integer=True)
    ax.set(xlabel="visible unit", ylabel="visible unit")
    return ax
