"""cdtau's two trainers, as calls to `train`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import tauboltz as tb
from tauboltz import _checks
from tauboltz._models.parameters import check_size
from tauboltz.cdtau._arrays import Result, next_seed, to_model, to_rows

INITIAL_DEVIATION = 0.1


def rbm_cdk(
    m: int,
    n: int,
    dat: ArrayLike,
    b0: ArrayLike | None = None,
    c0: ArrayLike | None = None,
    w0: ArrayLike | None = None,
    batch_size: int = 10,
    lr: float = 0.1,
    momentum: float = 0.0,
    niter: int = 100,
    ngibbs: int = 10,
    nchain: int = 1,
    persistent: bool = False,
    eval_loglik: bool = False,
    exact_loglik: bool = False,
    eval_freq: int = 10,
    eval_size: int = 100,
    eval_nmc: int = 100,
    eval_nstep: int = 10,
    nthread: int = 1,
    verbose: int = 0,
    *,
    seed: int | None = None,
) -> Result:
    """Train a binary RBM by CD-k or PCD-k, both of which are biased.

    Args:
        m: Visible units.
        n: Hidden units.
        dat: Values in [0, 1], with `m` rows and a column for each observation.
        b0: The first visible biases. Like `c0` and `w0`, normal with deviation 0.1 by default.
        c0: The first hidden biases.
        w0: The first weights, `m` x `n`.
        batch_size: The most observations in an update.
        lr: The rate of gradient ascent.
        momentum: The share of each step that is added to the next.
        niter: Epochs.
        ngibbs: Sweeps of each chain in an update.
        nchain: Chains.
        persistent: Keep the chains from one update to the next.
        eval_loglik: Record the log-likelihood while training.
        exact_loglik: Record it as `loglik_rbm` does, in place of `loglik_rbm_approx`.
        eval_freq: Make a record after each multiple of this many updates within an epoch.
        eval_size: The log-likelihood is summed over this many random observations, or over all
            if there are no more.
        eval_nmc: As `nsamp` of `loglik_rbm_approx`.
        eval_nstep: As its `nstep`.
        nthread: Threads. The result does not depend on them.
        verbose: Above 0, print a line for each epoch.
        seed: Makes the result repeatable.

    Returns:
        `w`, `b`, `c`, and `loglik` with an entry for each record, NaN without `eval_loglik`.
    """
    settings = Result(locals())
    k, n_chains = _checks.integer("ngibbs", ngibbs), _checks.integer("nchain", nchain)
    return _train((tb.PCD if persistent else tb.CD)(k, n_chains=n_chains), settings)[0]


def rbm_ucd(
    m: int,
    n: int,
    dat: ArrayLike,
    b0: ArrayLike | None = None,
    c0: ArrayLike | None = None,
    w0: ArrayLike | None = None,
    batch_size: int = 10,
    lr: float = 0.1,
    momentum: float = 0.0,
    niter: int = 100,
    min_mcmc: int = 1,
    max_mcmc: int = 100,
    nchain: int = 1,
    eval_loglik: bool = False,
    exact_loglik: bool = False,
    eval_freq: int = 10,
    eval_size: int = 100,
    eval_nmc: int = 100,
    eval_nstep: int = 10,
    nthread: int = 1,
    verbose: int = 0,
    *,
    seed: int | None = None,
) -> Result:
    """Train a binary RBM by the published unbiased contrastive divergence, `UCD.paper`.

    Each of `nchain` pairs starts its estimate at sweep `min_mcmc`, and is cut off if still apart
    at `max_mcmc`, which biases that update. The other arguments are those of `rbm_cdk`.

    Returns:
        The fields of `rbm_cdk`, and three with an entry for each record: `tau`, the mean number of
        coupled steps that pairs took to meet since the last record; `n_truncated`, the pairs cut
        off since then; and `disc`, which is NaN as rejected draws are not counted.
        `unbiased_fraction` is the share of updates in which every pair met.
    """
    settings = Result(locals())
    min_steps, n_chains = _checks.integer("min_mcmc", min_mcmc), _checks.integer("nchain", nchain)
    max_steps = _checks.integer("max_mcmc", max_mcmc, min_steps)
    result, histories = _train(tb.UCD.paper(min_steps, max_steps, n_chains), settings)
    means, n_truncated = (
        np.concatenate([getattr(history, name) for history in histories]).reshape(niter, -1)
        for name in ("mean_meeting_time", "n_truncated")
    )
    # A meeting time counts the leading chain's first sweep, which is not a coupled step.
    steps = np.nan_to_num(means - 1) * (n_chains - n_truncated) + max_steps * n_truncated
    result.tau = _sum_by_record(steps, eval_freq) / (eval_freq * n_chains)
    result.disc = np.full(len(result.tau), np.nan)
    result.n_truncated = _sum_by_record(n_truncated, eval_freq)
    result.unbiased_fraction = float(np.mean(n_truncated == 0))
    return result


def _sum_by_record(values: NDArray[Any], period: int) -> NDArray[Any]:
    """Sum an epochs x updates array over each whole period within an epoch."""
    whole = values.shape[1] // period * period
    return np.asarray(values[:, :whole].reshape(-1, period).sum(axis=1))


def _first_model(settings: Result, random: np.random.Generator) -> tb.RBM:
    m, n = _checks.integer("m", settings.m), _checks.integer("n", settings.n)
    check_size(m * n)
    w, b, c = (
        random.normal(0, INITIAL_DEVIATION, shape) if settings[name] is None else settings[name]
        for name, shape in (("w0", (m, n)), ("b0", (m,)), ("c0", (n,)))
    )
    if np.shape(w) != (m, n):
        raise ValueError(f"w0 has shape {np.shape(w)}, but must be m x n, {(m, n)}")
    return to_model(w, b, c, suffix="0")


def _train(estimator: Any, settings: Result) -> tuple[Result, list[tb.History]]:
    """Return the fields that both trainers have, and the history of each call to `train`."""
    for name in (
        "batch_size",
        "niter",
        "eval_freq",
        "eval_size",
        "eval_nmc",
        "eval_nstep",
        "nthread",
    ):
        _checks.integer(name, settings[name])
    optimizer = tb.SGD(_checks.positive("lr", settings.lr), settings.momentum)
    random, state = _checks.generator(settings.seed), tb.ChainState()
    model = _first_model(settings, random)
    rows = to_rows(settings.dat, model.n_visible)
    histories = []

    def train(data: NDArray[Any], epochs: int, *callbacks: Callable[[Any], None]) -> None:
        history = tb.train(
            model,
            data,
            estimator=estimator,
            optimizer=optimizer,
            epochs=epochs,
            batch_size=settings.batch_size,
            callbacks=callbacks,
            state=state,
            seed=next_seed(random),
            n_threads=settings.nthread,
            progress=False,
        )
        histories.append(history)

    def evaluate() -> float:
        size = min(settings.eval_size, len(rows))
        estimate = tb.log_likelihood(
            model,
            rows[random.choice(len(rows), size, replace=False)],
            method="exact" if settings.exact_loglik else "ais",
            n_steps=settings.eval_nmc * settings.eval_nstep,
            seed=next_seed(random),
            n_threads=settings.nthread,
        )
        return float(estimate.value * size)

    def report(epoch: int) -> None:
        if settings.verbose:
            print(f"Epoch {epoch} of {settings.niter}")

    n_batches = -(-len(rows) // settings.batch_size)
    loglik = np.full((settings.niter, n_batches // settings.eval_freq), np.nan)
    if settings.eval_loglik:
        if not loglik.size:
            raise ValueError(
                f"eval_freq is {settings.eval_freq}, but an epoch has {n_batches} updates, so no "
                f"log-likelihood would be recorded; pass eval_freq={n_batches} or less"
            )
        model.free_energy(rows)  # Reports a bad value at its place in the data, not in a batch.
        for epoch in range(settings.niter):
            batches = np.array_split(random.permutation(len(rows)), n_batches)
            for update, batch in enumerate(batches, start=1):
                train(rows[batch], 1)
                if update % settings.eval_freq == 0:
                    loglik[epoch, update // settings.eval_freq - 1] = evaluate()
            report(epoch + 1)
    else:
        train(rows, settings.niter, *[lambda status: report(status.epoch)] * bool(settings.verbose))
    w, b, c = (a.astype(np.float64) for a in (model.weights, model.visible_bias, model.hidden_bias))
    return Result(w=w, b=b, c=c, loglik=loglik.ravel()), histories
