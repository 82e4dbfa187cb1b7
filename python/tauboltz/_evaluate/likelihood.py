"""The likelihood of data under a model."""

import math
import warnings
from contextlib import nullcontext
from typing import Any, Literal

import numpy as np

from tauboltz import _checks, _engine
from tauboltz._context import Context
from tauboltz._errors import BiasWarning
from tauboltz._evaluate import partition
from tauboltz._evaluate.estimate import Estimate
from tauboltz._models import Model, check_model
from tauboltz._models.encoding import Encoded
from tauboltz._models.sampling import can_enumerate
from tauboltz._types import Doubles, Floats

CORE_SECONDS = 30  # The budget of the partition function, on a nominal core.
CHAINS_OF_GIVEN_LENGTH = 600  # The budget where the user fixes the steps.
BINARY_DRAWS = 4


def log_likelihood(
    model: Model,
    data: Any,
    *,
    method: Literal["auto", "exact", "ais", "pseudo"] = "auto",
    n_steps: int | None = None,
    precision: float = partition.PRECISION,
    max_seconds: float | None = None,
    comm: Any = None,
    seed: int | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> Estimate:
    """Return the mean log-likelihood of the rows, in nats. Gaps are summed out.

    Args:
        model: The model.
        data: A `Dataset`, whose weights count, or anything that `Dataset` takes.
        method: "exact" enumerates the smaller layer. "ais" is annealed importance sampling, from a
            base near each mode. "auto" is exact where that takes seconds. "pseudo" is the exact
            pseudo-likelihood, a sum over sites, which is not comparable with the others.
        n_steps: The length of each chain's annealing. By default pilots choose it.
        precision: Annealing stops at this standard error of the log partition function.
        max_seconds: Or it stops after this much work: by default 30, or with `n_steps` that of 600
            chains. The seconds are one core's, by a fixed model of the costs, so that a seed
            gives one result. Threads and ranks share them.
        comm: An mpi4py communicator whose ranks all make this call and share the work.
        seed: Fixes the result.
        n_threads: By default, every CPU that the process may use.
        progress: Whether to show a bar. By default, in a long wait on a terminal or in a notebook.

    Warns:
        BiasWarning: If forward and reverse annealing disagree, or few chains carry the weight.
    """
    model = check_model(model)
    _checks.choice("method", method, ("auto", "exact", "ais", "pseudo"))
    n_steps = None if n_steps is None else _checks.integer("n_steps", n_steps, 1, 2**24)
    precision = _checks.positive("precision", precision)
    seconds = CORE_SECONDS if max_seconds is None else _checks.positive("max_seconds", max_seconds)
    n_chains = CHAINS_OF_GIVEN_LENGTH if n_steps and max_seconds is None else None
    limits = partition.Limits(seconds, precision, n_steps, n_chains)
    context = Context(seed, n_threads, comm, progress)
    with context.cluster.ending_together():
        model._check_shared(context.cluster)
        rows = model._encode(data, context.cluster)
        estimate, doubt = measure(model, rows, method, limits, context)
    if doubt and context.cluster.rank == 0:
        remedy = "raise max_seconds" if n_steps is None else "raise n_steps, or leave it out"
        message = f"the likelihood is uncertain beyond its error bar: {doubt}; {remedy}"
        warnings.warn(message, BiasWarning, stacklevel=2)
    return estimate


def check_exact(model: Model, what: str, instead: str) -> None:
    """Refuse a model whose partition function has no exact form."""
    if model._log2_states() > 32 and not model._has_closed_form():
        raise ValueError(
            f"{what} needs a discrete layer of at most 2^32 states, or two Gaussian layers, "
            f"and {model!r} has neither; use {instead}"
        )


def measure(
    model: Model, data: Encoded, method: str, limits: partition.Limits, context: Context
) -> tuple[Estimate, str | None]:
    """Return the likelihood, and what is doubtful about it."""
    engine = model._to_engine()
    suffix = ", binarized" if data.is_soft else ""
    if method == "pseudo":
        if data.sites.n_states is None or data.has_gaps:
            raise ValueError("the pseudo-likelihood needs discrete visible units, and no gaps")
        mean, variance, _ = _mean_over_rows(engine, data, method, context)
        return Estimate(mean, math.sqrt(variance), method + suffix), None
    if method == "exact":
        check_exact(model, "the exact likelihood", "method='ais'")
    is_cheap = model._has_closed_form() or can_enumerate(
        engine, model._log2_states(), limits.seconds
    )
    is_exact = method == "exact" or (method == "auto" and is_cheap)
    if not is_exact or data.has_gaps:
        anchors = data.anchors(context.generator())
        _engine.calibrate(engine, anchors, context.local_call())
    if is_exact:
        log_z = partition.exact(engine, model._log2_states(), context)
    else:
        log_z = partition.annealed(engine, anchors, limits, context)
    mean, variance, n_annealed = _mean_over_rows(engine, data, method, context)
    if not math.isfinite(mean - log_z.value):
        raise ValueError("the likelihood overflows: the parameters or the values are too large")
    return Estimate(
        mean - log_z.value,
        math.sqrt(variance + log_z.stderr**2),
        ("exact" if is_exact and not n_annealed else "ais") + suffix,
        log_z.value,
        None if log_z.reverse is None else mean - log_z.reverse,
        log_z.effective_sample_size,
        log_z.stopped_by,
    ), log_z.doubt()


def _mean_over_rows(
    engine: _engine.Model, data: Encoded, method: str, context: Context
) -> tuple[float, float, int]:
    """Return the mean log weight, its variance, and how many rows needed annealing."""
    # Ranks have different numbers of chunks, and must not fall out of step in their streams.
    seed = (context.next_seed() + data.start) % 2**64
    own = Context(seed, context.n_threads, progress=context.progress)
    weights, sums = data.weights[data.start : data.stop], np.zeros(3)
    n_passes = BINARY_DRAWS if data.is_soft else 1
    # Rows with gaps have a bar of their own.
    with nullcontext() if data.has_gaps else own.showing("scoring rows", n_passes * len(weights)):
        for chunk in data.share._chunks():
            values, variances = _score(engine, data, chunk, method, own)
            sums[:2] += weights[chunk] @ values, weights[chunk] ** 2 @ variances
            sums[2] += np.count_nonzero(variances) if data.has_gaps else 0
    context.cluster.add_up(sums)
    return float(sums[0]), float(sums[1]), int(sums[2])


def _score(
    engine: _engine.Model, data: Encoded, chunk: slice, method: str, context: Context
) -> tuple[Doubles, Doubles]:
    """Return each row's log weight or pseudo-likelihood, and its variance."""
    evaluate = _engine.log_pseudo_likelihoods if method == "pseudo" else _engine.log_weights
    if data.is_soft:
        means, generator = data.values(chunk), context.generator()
        draws = [generator.random(means.shape, np.float32) < means for _ in range(BINARY_DRAWS)]
        tables = (_engine.Table.of_values(bits.astype(np.float32)) for bits in draws)
        each = np.array([evaluate(engine, table, context.call()) for table in tables])
        return each.mean(axis=0), each.var(axis=0, ddof=1) / BINARY_DRAWS
    if data.has_gaps:
        return _with_gaps(engine, data, data.values(chunk), method, context)
    values = evaluate(engine, data.table(chunk), context.call()) - data.sites.log_scale
    return values, np.zeros(len(values))


def _with_gaps(
    engine: _engine.Model, data: Encoded, rows: Floats, method: str, context: Context
) -> tuple[Doubles, Doubles]:
    observed = ~np.isnan(rows)
    gapped = ~observed.all(axis=1)
    values, variances = np.empty(len(rows)), np.zeros(len(rows))
    complete = _engine.Table.of_values(rows[~gapped])
    values[~gapped] = _engine.log_weights(engine, complete, context.call())
    if gapped.any():
        values[gapped], variances[gapped] = partition.of_incomplete_rows(
            engine, data, rows[gapped], method == "exact", context
        )
    if data.sites.scale is not None:
        values -= observed[:, : data.sites.count] @ np.log(data.sites.scale, dtype=float)
    return values, variances
