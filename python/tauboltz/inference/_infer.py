"""Clamp what is known and infer the rest: completion, inpainting and denoising."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from tauboltz import _checks
from tauboltz._types import Array
from tauboltz.inference._answers import Answers
from tauboltz.inference._clamping import Question, as_rows, check_noise, check_rows, visible_units
from tauboltz.inference._solvers import BLOCK_ENTRIES, Solution, anneal, enumerate_states
from tauboltz.inference._units import Discrete, Potts, TwoLevels, Visible

MOST_ENUMERATED = {"auto": 2**16, "exact": 2**24, "annealed": 1}
MAX_BETA = 1e6


@dataclass(frozen=True)
class _Settings:
    noise: float | None
    beta: float
    n_answers: int
    method: str
    n_chains: int
    n_sweeps: int


def _count_if_exact(units: Visible, n_free: int, method: str, row: int) -> int | None:
    """The number of completions, if they are to be enumerated."""
    if n_free == 0:
        return 1
    if isinstance(units, Discrete) and len(units.levels) ** n_free <= MOST_ENUMERATED[method]:
        return int(len(units.levels) ** n_free)
    if method == "exact":
        count = f"{len(units.levels)}^{n_free}" if isinstance(units, Discrete) else "endless"
        raise ValueError(
            f"row {row} has {count} completions, but at most 2^24 can be enumerated; "
            "pass method='auto' to anneal such rows"
        )
    return None


def _consensus(units: Visible, marginals: Array) -> Array:
    if isinstance(units, Potts):
        return np.asarray(marginals.argmax(axis=-1), np.float64)
    if isinstance(units, TwoLevels):
        return np.where(marginals > units.levels.mean(), 1.0, units.low)
    return marginals.copy()


def _report(question: Question, solution: Solution, beta: float, exact: bool) -> Answers:
    """Put a solution into the data's units, and its energies on the model's own scale."""
    landscape, states = question.landscape, solution.states
    energies = np.where(solution.found, landscape.energy(landscape.chains(states)), np.inf)
    order = np.argsort(energies, axis=1, kind="stable")  # The search added up rounded steps.
    energies = np.take_along_axis(energies, order, axis=1)
    ranked = question.fill(np.take_along_axis(states, order[..., None], axis=1))
    ranked[~solution.found] = np.nan
    log_partition = solution.log_partition + question.log_volume
    if isinstance(question.units, Discrete):
        # An estimate can fall below the sum over the answers in hand, which Z cannot.
        log_partition = np.maximum(log_partition, logsumexp(-beta * energies, axis=1))
    offsets = question.energy(ranked[:, 0]) - energies[:, 0]
    marginals = question.marginals(solution.means)
    return Answers(
        given=question.rows,
        ranked=ranked,
        energies=energies + offsets[:, None],
        probabilities=np.exp(-beta * energies - log_partition[:, None]),
        marginals=marginals,
        consensus=_consensus(question.units, marginals),
        log_partition=log_partition - beta * offsets,
        exact=np.full(len(ranked), exact),
        effective_sample_size=solution.effective_sample_size,
    )


def _answer(
    model: Any, rows: Array, exact: bool, settings: _Settings, random: Generator
) -> Answers:
    question = Question(model, rows, settings.noise, np.float64 if exact else np.float32)
    landscape, beta, n_answers = question.landscape, settings.beta, settings.n_answers
    if exact:
        solution = enumerate_states(landscape, beta, n_answers)
    else:
        solution = anneal(landscape, beta, n_answers, settings.n_chains, settings.n_sweeps, random)
    return _report(question, solution, beta, exact)


def infer(
    model: Any,
    given: Any,
    *,
    noise: float | None = None,
    beta: float = 1.0,
    n_answers: int = 1,
    method: str = "auto",
    n_chains: int = 16,
    n_sweeps: int = 400,
    seed: int | None = None,
) -> Answers:
    """Clamp the known cells of each row, and find the best answers and marginals for the rest.

    An answer's energy is the model's free energy, in which the hidden units are summed out.

    Args:
        model: An `RBM` with any units, or a `BoltzmannMachine`.
        given: One row or a table of them, with NaN in the unknown cells. Binary units can be
            clamped to fractions, such as grey levels.
        noise: Take the known cells as noisy evidence instead of clamping them; see `denoise`.
        beta: The inverse temperature of the probabilities and marginals. At 1 they are the
            model's own; a larger value favours the best answers.
        n_answers: How many answers to rank.
        method: "auto" enumerates a row with at most 2^16 completions and anneals any other.
            "exact" enumerates up to 2^24 and refuses more. "annealed" always anneals.
        n_chains: Chains for each annealed row.
        n_sweeps: Sweeps of each chain: half to anneal, a quarter to average, a quarter to cool.
        seed: Makes annealing repeatable.

    Returns:
        The answers, which say for each row whether they are exact.
    """
    rows = check_rows(model, as_rows(model, given, "given"), "given", fractions=noise is None)
    units = visible_units(model)
    settings = _Settings(
        None if noise is None else check_noise(model, noise),
        _checks.real("beta", _checks.positive("beta", beta), maximum=MAX_BETA),
        _checks.integer("n_answers", n_answers, maximum=MOST_ENUMERATED["exact"]),
        _checks.choice("method", method, MOST_ENUMERATED),
        _checks.integer("n_chains", n_chains),
        _checks.integer("n_sweeps", n_sweeps, 4),
    )
    groups: dict[bytes, list[int]] = {}
    for index, unknown in enumerate(np.isnan(rows)):
        groups.setdefault(unknown.tobytes(), []).append(index)
    width = max(model.n_visible * units.width, getattr(model, "n_hidden", 0))
    blocks = []
    for group in groups.values():
        n_free = int(np.isnan(rows[group[0]]).sum()) if noise is None else rows.shape[1]
        count = _count_if_exact(units, n_free, method, group[0])
        size = max(1, BLOCK_ENTRIES // (max(width, count) if count else width * n_chains))
        blocks += [(group[at : at + size], bool(count)) for at in range(0, len(group), size)]

    random = _checks.generator(seed)
    parts = [_answer(model, rows[block], exact, settings, random) for block, exact in blocks]
    order = np.argsort(np.concatenate([block for block, _ in blocks]))
    columns = ([getattr(part, field.name) for part in parts] for field in fields(Answers))
    return Answers(*(np.concatenate(column)[order] for column in columns))


def inpaint(model: Any, X: Any, mask: ArrayLike, **options: Any) -> Answers:
    """Infer the cells under a mask from the others.

    Args:
        model: An `RBM` or a `BoltzmannMachine`.
        X: One row or a table of them. What lies under the mask is ignored.
        mask: True for the cells to infer: one row for all, or one for each row.
        **options: The keywords of `infer`.
    """
    rows, unknown = as_rows(model, X), np.asarray(mask)
    if unknown.dtype != np.bool_:
        raise TypeError(f"mask must hold True and False, not {unknown.dtype}; pass mask != 0")
    if unknown.shape not in (rows.shape, rows.shape[1:], (1, rows.shape[1])):
        raise ValueError(
            f"mask has shape {unknown.shape}, but needs {rows.shape[1:]} or {rows.shape}; "
            "flatten a mask that is an image"
        )
    return infer(model, check_rows(model, np.where(unknown, np.nan, rows), "X"), **options)


def denoise(model: Any, X: Any, noise: float, **options: Any) -> Answers:
    """Infer the clean rows behind noisy ones, with the model as the prior.

    Args:
        model: An `RBM` or a `BoltzmannMachine`.
        X: One row or a table of them. NaN marks a cell that was not observed at all.
        noise: For discrete units, the chance that a cell shows a wrong value, each wrong value
            being as likely. For Gaussian units, the standard deviation of added noise.
        **options: The keywords of `infer`.
    """
    rows = check_rows(model, as_rows(model, X), "X", fractions=False)
    return infer(model, rows, noise=check_noise(model, noise), **options)
