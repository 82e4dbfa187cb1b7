"""cdtau's two samplers: one chain's last state, and the whole paths of a coupled pair."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

import tauboltz as tb
from tauboltz import _checks
from tauboltz._types import Doubles
from tauboltz.cdtau._arrays import Result, next_seed, to_model, vector


def rbm_sample_k(
    w: ArrayLike, b: ArrayLike, c: ArrayLike, v0: ArrayLike, k: int = 10, *, seed: int | None = None
) -> Result:
    """Run `k` Gibbs sweeps from `v0`.

    Returns:
        The last visible state `v`, and a hidden state `h` drawn given it.
    """
    model, random = to_model(w, b, c), _checks.generator(seed)
    start = vector("v0", v0, model.n_visible)[None]
    visible = model.gibbs(start, _checks.integer("k", k), seed=next_seed(random))
    hidden = random.random(model.n_hidden) < model.transform(visible)[0]
    return Result(v=visible[0].astype(np.float64), h=hidden.astype(np.float64))


def rbm_sample_tau(
    w: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    v0: ArrayLike,
    min_steps: int = 10,
    max_steps: int = 100,
    verbose: bool = False,
    *,
    seed: int | None = None,
) -> Result:
    """Run two coupled chains from `v0`, one a sweep behind the other, until they meet.

    The pair takes at least `min_steps` coupled steps. If it is still apart after `max_steps`, it
    is cut off with a warning, since an estimate from it is then biased.

    Returns:
        `v`, the leading chain's visible states with a column for each sweep, and `vc`, the lagging
        chain's, with one column fewer. `h` and `hc` are the hidden states that they were drawn
        from. `met` says whether the last columns agree. The mean of `f` under the model is
        estimated by `sum(map(f, v.T)) - sum(map(f, vc.T))`.
    """
    min_steps = _checks.integer("min_steps", min_steps)
    max_steps = _checks.integer("max_steps", max_steps, min_steps)
    model, random = to_model(w, b, c), _checks.generator(seed)
    start = vector("v0", v0, model.n_visible)
    weights = model.weights.astype(np.float64)

    # The engine keeps no paths, so this one pair runs in NumPy.
    h = [1.0 * (random.random(model.n_hidden) < model.transform(start[None])[0])]
    v = [_draw(weights @ h[0] + model.visible_bias, random)]
    hc: list[Doubles] = []
    vc = [start]
    for step in range(1, max_steps + 1):
        hidden = _coupled_draw(np.stack([v[-1], vc[-1]]) @ weights + model.hidden_bias, random)
        visible = _coupled_draw(hidden @ weights.T + model.visible_bias, random)
        for path, state in zip((h, hc, v, vc), (*hidden, *visible), strict=True):
            path.append(state)
        n_apart = np.count_nonzero(v[-1] != vc[-1])
        if verbose:
            print(f"Step {step}: {n_apart} visible units differ")
        if n_apart == 0 and step >= min_steps:
            break
    else:
        warnings.warn(
            f"the pair had not met after max_steps={max_steps}, so an estimate from it is biased; "
            "raise max_steps",
            tb.BiasWarning,
            stacklevel=2,
        )
    paths = {"v": v, "vc": vc[1:], "h": h, "hc": hc}
    return Result({name: np.column_stack(paths[name]) for name in paths}, met=bool(n_apart == 0))


def _draw(field: Doubles, random: np.random.Generator) -> Doubles:
    return (random.random(len(field)) < expit(field)).astype(np.float64)


def _coupled_draw(fields: Doubles, random: np.random.Generator) -> Doubles:
    """Draw a layer for each of two fields, equal as often as their laws allow.

    This is the maximal coupling of Jacob, O'Leary and Atchade (2020, algorithm 2). A cap on the
    tries would change the second law.
    """

    def log_ratio(state: Doubles) -> float:
        first, second = log_expit(fields * (2 * state - 1)).sum(axis=1)
        return float(first - second)

    leading = lagging = _draw(fields[0], random)
    if random.exponential() < log_ratio(leading):
        lagging = _draw(fields[1], random)
        while random.exponential() >= -log_ratio(lagging):
            lagging = _draw(fields[1], random)
    return np.stack([leading, lagging])
