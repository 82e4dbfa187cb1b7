"""Conventions for alignments of proteins and nucleic acids, and models from the rbms package."""

import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tauboltz import RBM, Dataset, _checks, _engine
from tauboltz._context import Context
from tauboltz._data import as_dataset
from tauboltz._data.files import naming

__all__ = [
    "contact_scores",
    "effective_couplings",
    "load_rbms",
    "sequence_weights",
    "zero_sum_gauge",
]

_UNKNOWN = 255
_RBMS_UNITS = {
    "BBRBM": ("binary", "binary"),
    "IIRBM": ("spin", "spin"),
    "PBRBM": ("potts", "binary"),
}


def sequence_weights(
    data: Any, identity: float = 0.8, *, n_threads: int | None = None
) -> NDArray[np.float64]:
    """Return, for each sequence, one over the number that are at least this identical to it.

    Identity is the share of all sites at which two sequences agree. A gap counts as a letter, and
    so does a missing value. The sum of the weights is the effective number of sequences.

    Args:
        data: An alignment from `load_data`, or rows of whole numbers from 0 to 254.
        identity: The share of sites, from 0 to 1.
        n_threads: By default, every CPU that the process may use.
    """
    identity = _checks.real("identity", identity, 0, 1)
    context, data = Context(0, n_threads), as_dataset(data)
    data._refuse(
        lambda x: (x < 0) | (x >= _UNKNOWN) | (x > np.floor(x)),
        f", but letters are coded as whole numbers from 0 to {_UNKNOWN - 1}",
    )
    letters = np.empty(data.shape, np.uint8)
    for chunk in data._chunks():
        letters[chunk] = np.nan_to_num(data._take(chunk), nan=_UNKNOWN)
    # With the most variable sites first, distant pairs are given up sooner.
    some = letters[:: len(letters) // 2000 + 1]
    order = np.argsort([np.square(np.bincount(site)).sum() for site in some.T])
    least_matches = math.ceil(identity * len(order) - 1e-9)  # 0.7 * 10 is a little over 7.
    return 1 / _engine.count_neighbours(
        letters.take(order, axis=1), len(order) - least_matches, context.call()
    )


def zero_sum_gauge(model: RBM) -> RBM:
    """Return a copy of a Potts RBM whose weights and biases add up to zero over each site's states.

    Every probability stays as it was, and every free energy moves by one constant.
    """
    if not isinstance(model, RBM) or model.visible != "potts":
        raise ValueError(f"model must be an RBM with Potts visible units, not {model!r}")
    shifts = model.weights.mean(axis=1, dtype=float)
    gauged = model.copy()
    gauged.weights = model.weights - shifts[:, None]
    gauged.visible_bias = model.visible_bias - model.visible_bias.mean(axis=1, keepdims=True)
    gauged.hidden_bias = model.hidden_bias + shifts.sum(axis=0)
    return gauged


def effective_couplings(model: RBM, data: Any) -> NDArray[np.float32]:
    """Return the pair couplings that are left when a Potts RBM's hidden units are summed out.

    J[i, j, a, b] is the sum over hidden units h of W[i, a, h] W[j, b, h] Var(h | v), in the
    zero-sum gauge and averaged over the sequences v. It is the second-order term of the log
    probability around each sequence, and is exact for Gaussian hidden units.

    Args:
        model: An RBM with Potts visible units.
        data: Complete sequences, usually those trained on. A `Dataset`'s weights count.

    Returns:
        An array of sites x sites x states x states, which is zero where i = j.
    """
    factors = _factors(model, data)
    couplings = np.tensordot(factors, factors, (2, 2)).swapaxes(1, 2)
    couplings[np.diag_indices(model.n_visible)] = 0
    return couplings


def contact_scores(model: RBM, data: Any) -> NDArray[np.float64]:
    """Score each pair of sites; those with the highest scores are likely to touch.

    The score is the Frobenius norm of the pair's `effective_couplings`, less the average product
    correction, mean(row) mean(column) / mean(all). The gap is left out of the norm if the alphabet
    of the data, or else of the model, has one.

    Args:
        model: An RBM with Potts visible units.
        data: Complete sequences, usually those trained on. A `Dataset`'s weights count.

    Returns:
        A symmetric array of sites x sites, with zeros on the diagonal.
    """
    data = as_dataset(data)
    factors = _factors(model, data).astype(float)
    alphabet = data.alphabet or model.metadata.get("alphabet", "")
    if "-" in alphabet:
        factors = np.delete(factors, alphabet.index("-"), axis=1)
    # A site at a time, since all the couplings of a long protein take gigabytes.
    flat, n_sites = factors.reshape(-1, model.n_hidden), model.n_visible
    norms = np.array([np.linalg.norm((flat @ f.T).reshape(n_sites, -1), axis=1) for f in factors])
    norms = np.triu(norms, 1) + np.triu(norms, 1).T
    if norms.any():
        sums = norms.sum(axis=0)
        norms -= np.outer(sums, sums) / sums.sum() * n_sites / (n_sites - 1)
        np.fill_diagonal(norms, 0)
    return np.asarray(norms)


def _factors(model: RBM, data: Any) -> NDArray[np.float32]:
    """Return the zero-sum weights, times the root of each hidden unit's mean variance."""
    gauged, data = zero_sum_gauge(model), as_dataset(data)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    variances = weights @ _hidden_variances(model, data) / weights.sum()
    return np.asarray(gauged.weights * np.sqrt(variances), np.float32)


def _hidden_variances(model: RBM, data: Dataset) -> NDArray[np.float32]:
    data._refuse(np.isnan, ", but couplings need complete sequences")
    means = model.transform(data)
    if model.hidden == "binary":
        return means * (1 - means)
    if model.hidden == "spin":
        return 1 - means * means
    if model.hidden == "gaussian":
        return np.ones_like(means)
    # A Gaussian unit's mean is its field, and a normal law cut off at zero has this variance.
    arrays = model.weights, model.visible_bias, model.hidden_bias
    fields = RBM.from_arrays(*arrays, visible="potts", hidden="gaussian").transform(data)
    return np.asarray(np.maximum(1 - means * (means - fields), 0))


def load_rbms(path: str | os.PathLike[str], *, update: int | None = None) -> RBM:
    """Read a binary, spin or Potts RBM from an HDF5 file of the rbms package.

    rbms codes letters as `load_data` does. Needs the `hdf5` extra.

    Args:
        path: A file that holds a BBRBM, IIRBM or PBRBM.
        update: Which of the saved updates to read; by default the last.

    Raises:
        ValueError: If the file is damaged, or holds no such model.
    """
    update = None if update is None else _checks.integer("update", update, 0)
    h5py = _checks.require("h5py", "hdf5")
    source = Path(path).expanduser()
    with source.open("rb") as stream, naming(source), h5py.File(stream) as file:
        saved = sorted(int(name[7:]) for name in file if re.fullmatch(r"update_\d+", name))
        if not saved or "model_type" not in file:
            raise ValueError(
                "this is not a model of rbms, which has model_type and update_N groups"
            )
        kind = file["model_type"].asstr()[()]
        visible, hidden = _RBMS_UNITS[_checks.choice("its model_type", kind, _RBMS_UNITS)]
        if update is not None and update not in saved:
            nearest = min(saved, key=lambda number: abs(number - update))
            raise ValueError(f"update {update} was not saved; the nearest is {nearest}")
        group = file[f"update_{saved[-1] if update is None else update}/params"]
        arrays = (group[name][()] for name in ("weight_matrix", "vbias", "hbias"))
        return RBM.from_arrays(*arrays, visible=visible, hidden=hidden)
