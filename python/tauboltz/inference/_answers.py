"""The result of inference, and its picture."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tauboltz import _checks
from tauboltz._axes import axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Answers:
    """What a model infers about each of some rows. Rows are the first axis of every array.

    Attributes:
        given: The rows as they were asked, with NaN in the unknown cells.
        ranked: Rows x answers x columns: distinct whole rows, lowest energy first. Where there
            are fewer than were asked for, the rest are NaN, of infinite energy and probability 0.
        energies: Each answer's free energy; in denoising, less log p(given | answer).
        probabilities: Each answer's exp(-beta energy - log_partition). For free Gaussian units
            the answers are local minima, and these are densities.
        marginals: Each cell's mean, which for a binary unit is the probability of 1. For Potts
            units, a last axis holds the probability of each state.
        consensus: Each cell's most probable value, or for Gaussian units its mean. It has the
            least expected error cell by cell, whereas `best` is the most probable as a whole.
        log_partition: The log of the sum of exp(-beta energy) over all answers.
        exact: True where every answer was enumerated. Elsewhere the row was annealed: a better
            answer may exist, and marginals, probabilities and `log_partition` are estimates.
        effective_sample_size: How many of an annealed row's chains count after weighting;
            infinite for an exact row. Near 1 the estimates rest on one chain: raise `n_sweeps`.
    """

    given: NDArray[np.float64]
    ranked: NDArray[np.float64]
    energies: NDArray[np.float64]
    probabilities: NDArray[np.float64]
    marginals: NDArray[np.float64]
    consensus: NDArray[np.float64]
    log_partition: NDArray[np.float64]
    exact: NDArray[np.bool_]
    effective_sample_size: NDArray[np.float64]

    @property
    def best(self) -> NDArray[np.float64]:
        """Each row's answer of lowest energy."""
        return self.ranked[:, 0]

    def __repr__(self) -> str:
        n_rows, n_answers, n_columns = self.ranked.shape
        chains = self.effective_sample_size[~self.exact]
        kinds = [f"{self.exact.sum():,} exact"] if self.exact.any() else []
        if len(chains):
            kinds.append(
                f"{len(chains):,} annealed (median {np.median(chains):.1f} effective chains)"
            )
        return f"<Answers: {n_rows:,} x {n_columns:,}, top {n_answers:,}; {', '.join(kinds)}>"

    def plot(
        self, image_shape: tuple[int, int], ax: "Axes | None" = None, *, n_rows: int = 10
    ) -> "Axes":
        """Draw the first rows as images, above their marginals and answers; return the axes.

        Unknown cells are blue. For Potts units the consensus stands in for the marginals.
        """
        n_rows = min(_checks.integer("n_rows", n_rows), len(self.given))
        if len(image_shape) != 2 or math.prod(image_shape) != self.given.shape[1]:
            raise ValueError(
                f"image_shape is {image_shape}, but must be a height and a width whose product "
                f"is {self.given.shape[1]:,}"
            )
        strips = {"given": self.given}
        strips |= (
            {"mean": self.marginals} if self.marginals.ndim == 2 else {"consensus": self.consensus}
        )
        for rank, answers in enumerate(self.ranked.swapaxes(0, 1), 1):
            strips["best" if rank == 1 else f"rank {rank}"] = answers
        tiles = np.stack([strip[:n_rows] for strip in strips.values()])
        ax = axes(ax)
        colors = _checks.require("matplotlib", "plot").colormaps["gray_r"]
        style = {"cmap": colors.with_extremes(bad="lightsteelblue"), "interpolation": "nearest"}
        style |= {"vmin": np.nanmin(tiles), "vmax": np.nanmax(tiles)}
        aspect, half = image_shape[0] / image_shape[1], 0.46
        for strip, row in np.ndindex(tiles.shape[:2]):
            left, top, side = row - half, strip - half, 2 * half
            extent = (left, left + side, top + side, top)
            ax.imshow(tiles[strip, row].reshape(image_shape), extent=extent, **style)
            ax.bar(row, side, side, top, fill=False, edgecolor="lightgray", linewidth=0.5)
        ax.set(xlim=(-0.5, n_rows - 0.5), ylim=(len(strips) - 0.5, -0.5), aspect=aspect)
        ax.set_xticks(range(n_rows), np.where(self.exact[:n_rows], "exact", "annealed"), size=7)
        ax.set_yticks(range(len(strips)), list(strips))
        ax.tick_params(length=0)
        ax.set_frame_on(False)
        return ax
