"""cdtau's two log-likelihoods, summed over the observations."""

from numpy.typing import ArrayLike

import tauboltz as tb
from tauboltz import _checks
from tauboltz.cdtau._arrays import to_model, to_rows


def loglik_rbm(w: ArrayLike, b: ArrayLike, c: ArrayLike, dat: ArrayLike) -> float:
    """Return the exact log-likelihood of the columns of `dat`, by enumerating the smaller layer."""
    model = to_model(w, b, c)
    rows = to_rows(dat, model.n_visible)
    return float(tb.log_likelihood(model, rows, method="exact").value * len(rows))


def loglik_rbm_approx(
    w: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    dat: ArrayLike,
    nsamp: int = 100,
    nstep: int = 10,
    vr: bool = True,
    nthread: int = 1,
    *,
    seed: int | None = None,
) -> float:
    """Estimate the log-likelihood of the columns of `dat` by annealed importance sampling.

    cdtau runs `nsamp` chains of `nstep` sweeps from each observation, which flatters a model that
    mixes slowly. Here their product is the length of the annealing, and `vr` has no effect.
    `tauboltz.log_likelihood` gives the mean for a row, with its standard error.
    """
    n_steps = _checks.integer("nsamp", nsamp) * _checks.integer("nstep", nstep)
    model = to_model(w, b, c)
    rows = to_rows(dat, model.n_visible)
    n_threads = _checks.integer("nthread", nthread)
    estimate = tb.log_likelihood(
        model, rows, method="ais", n_steps=n_steps, seed=seed, n_threads=n_threads
    )
    return float(estimate.value * len(rows))
