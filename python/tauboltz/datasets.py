"""Data with a known law, to try estimators on, and a reader for MNIST-style folders."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tauboltz import _checks
from tauboltz._data import Dataset, load_data
from tauboltz._data.ising import can_eliminate, draw_by_clusters, draw_exactly, lattice_bonds
from tauboltz._models import RBM

__all__ = ["bars_and_stripes", "ising", "mnist", "random_rbm"]

_MAX_CELLS = 2**32


def bars_and_stripes(side: int = 4) -> NDArray[np.float32]:
    """Return every square image whose rows, or whose columns, are each all 0 or all 1.

    Args:
        side: The width and height in pixels, at most 16.

    Returns:
        `2 * 2**side` rows of `side**2` pixels. The blank and the full image count as both bars
        and stripes, so each occurs twice. For side 4 no model can exceed a mean log-likelihood
        of -3.379.
    """
    side = _checks.integer("side", side, maximum=16)
    lines = (np.arange(2**side)[:, None] >> np.arange(side)[::-1] & 1).astype(np.float32)
    return np.concatenate([lines.repeat(side, axis=1), np.tile(lines, side)])


def random_rbm(
    n_visible: int, n_hidden: int, n_samples: int, *, scale: float = 1.0, seed: int | None = None
) -> tuple[NDArray[np.float32], RBM]:
    """Make a binary RBM with random weights, and sample from it.

    The biases cancel the mean field of the other layer, so every unit is on half of the time
    and all structure lies in the correlations.

    Args:
        n_visible: The number of visible units.
        n_hidden: The number of hidden units.
        n_samples: The number of rows to draw, by `RBM.sample`.
        scale: The standard deviation of the weights, which are normal.
        seed: Fixes the model and the rows.

    Returns:
        The rows and the model.
    """
    n_samples = _checks.integer("n_samples", n_samples)
    scale = _checks.real("scale", scale, minimum=0.0)
    rng = _checks.generator(seed)
    shape = RBM(n_visible, n_hidden, seed=0).weights.shape  # Checks the sizes.
    weights = rng.normal(0.0, scale, shape)
    model = RBM.from_arrays(weights, -weights.sum(axis=1) / 2, -weights.sum(axis=0) / 2)
    return model.sample(n_samples, seed=int(rng.integers(2**31))), model


def ising(
    shape: int | Sequence[int],
    coupling: float,
    n_samples: int,
    *,
    field: float = 0.0,
    periodic: bool = True,
    seed: int | None = None,
) -> NDArray[np.float32]:
    """Sample the Ising model, p(s) ~ exp(coupling * sum_<ij> s_i s_j + field * sum_i s_i).

    Chains, and lattices up to 9 x 9 (16 x 16 with open edges), are sampled exactly and
    independently at any coupling. Larger ones come from Swendsen-Wang chains, with a burn-in
    and a spacing several times the correlation time at the critical point: they are approximate.

    Args:
        shape: The length of a chain, or the sides of a lattice of any dimension.
        coupling: The coupling between neighbours, in units of the temperature.
        n_samples: The number of rows.
        field: The external field, in the same units.
        periodic: Whether opposite edges are neighbours. A side of 2 still has a single bond.
        seed: Fixes the rows.

    Returns:
        Rows of -1 and +1, with the sites in row-major order.

    Raises:
        ValueError: For a large, strongly antiferromagnetic lattice that a field or an odd
            periodic side frustrates, on which cluster moves cannot be trusted to mix.
    """
    given = list(shape) if isinstance(shape, Sequence | np.ndarray) else [shape]
    sides = [_checks.integer("a side of shape", side) for side in given]
    if not sides:
        raise ValueError("shape must have at least one side, such as 10 or (4, 4)")
    coupling = _checks.real("coupling", coupling, -1e6, 1e6)
    field = _checks.real("field", field, -1e6, 1e6)
    n_sites = _checks.integer("the number of sites", math.prod(sides), maximum=2**22)
    n_samples = _checks.integer("n_samples", n_samples, maximum=_MAX_CELLS // n_sites)
    rng = _checks.generator(seed)

    # With the longest side first, the cross-section that exact sampling carries is smallest.
    order = np.argsort(sides, kind="stable")[::-1]
    turned = tuple(sides[axis] for axis in order)
    bonds = lattice_bonds(turned, periodic)
    if can_eliminate(n_sites, bonds):
        is_up = draw_exactly(n_sites, bonds, coupling, field, n_samples, rng)
    else:
        odd_ring = periodic and any(side > 2 and side % 2 for side in sides)
        weak = math.atanh(1 / (2 * len(sides) - 1)) if len(sides) > 1 else math.inf
        if coupling < -weak and (field or odd_ring):
            raise ValueError(
                f"a lattice of shape {tuple(sides)} is too large to sample exactly, and with "
                f"{'a field' if field else 'an odd periodic side'} cluster moves need a coupling "
                f"above {-weak:.3f}, not {coupling:g}; use a smaller lattice"
            )
        checkerboard = np.indices(turned).sum(axis=0) % 2 == 0
        start = checkerboard if coupling < 0 else np.full(turned, field >= 0)
        is_up = draw_by_clusters(start, bonds, coupling, field, n_samples, rng)
    is_up = is_up.reshape(n_samples, *turned).transpose(0, *(1 + np.argsort(order)))
    spins = np.where(is_up, np.float32(1), np.float32(-1))
    return np.ascontiguousarray(spins.reshape(n_samples, n_sites))


def mnist(
    folder: str | os.PathLike[str],
    split: Literal["train", "test"] = "train",
    *,
    threshold: float | None = None,
    binarize: bool = False,
) -> Dataset:
    """Read images and labels from a folder laid out as MNIST, Fashion-MNIST and KMNIST are.

    Nothing is downloaded.

    Args:
        folder: Holds `train-images-idx3-ubyte`, `train-labels-idx1-ubyte` and their `t10k-`
            counterparts, gzipped or not.
        split: "train" or "test".
        threshold: Pixels above this grey level, from 0 to 255, become 1 and the others 0.
            Without it, pixels are scaled to [0, 1].
        binarize: Draw bits from the scaled pixels each epoch.

    Returns:
        A `Dataset` with `image_shape`, and with `labels` if the folder has them.
    """
    _checks.choice("split", split, ("train", "test"))
    prefixes = ("train",) if split == "train" else ("t10k", "test")
    files = sorted(path for path in Path(folder).expanduser().iterdir() if path.is_file())

    def find(kind: str) -> Path | None:
        endings = tuple(
            f"{prefix}-{kind}-ubyte{suffix}" for prefix in prefixes for suffix in ("", "-gz")
        )
        found = [path for path in files if path.name.replace(".", "-").endswith(endings)]
        if len({path.name.removesuffix(".gz") for path in found}) > 1:
            raise ValueError(
                f"{folder} holds both {found[0].name} and {found[-1].name}; read one with load_data"
            )
        return found[0] if found else None

    images, labels = find("images-idx3"), find("labels-idx1")
    if images is None:
        raise FileNotFoundError(f"{folder} has no {prefixes[0]}-images-idx3-ubyte, gzipped or not")
    divide_by = 255 if threshold is None else None
    data = load_data(images, threshold=threshold, divide_by=divide_by, binarize=binarize)
    if labels is not None:
        found = load_data(labels)
        if found.shape != (len(data), 1):
            raise ValueError(f"{labels} has {found.values.size:,} labels for {len(data):,} images")
        data.labels = found.values[:, 0].astype(np.int64)
    return data
