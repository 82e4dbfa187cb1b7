"""The likelihood of data under a model."""

import math
import warnings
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

CORE_SECONDS = 20  # The budget of the partition function, by a rough model of the costs.
BINARY_DRAWS = 4


def log_likelihood(
    model: Model,
    data: Any,
    *,
    method: Literal["auto", "exact", "ais", "pseudo"] = "auto",
    n_steps: int | None = None,
    comm: Any = None,
    seed: int | None = None,
    n_threads: int | None = None,
) -> Estimate:
    """Return the mean log-likelihood of the rows, in nats. Gaps are summed out.

    Args:
        model: The model.
        data: A `Dataset`, whose weights count, or anything that `Dataset` takes.
        method: "exact" enumerates the smaller layer. "ais" anneals from the data's independent-unit
            model and back again. "auto" is exact where that takes seconds. "pseudo" is the exact
            pseudo-likelihood, a sum over sites, which is not comparable with the others.
        n_steps: The length of the annealing. By default the work grows until the standard
            error is 0.015, or one core would have worked for up to about a minute; and the
            heaviest states of a narrow hidden layer are summed exactly.
        comm: An mpi4py communicator whose ranks all make this call and share the work.
        seed: Fixes the result.
        n_threads: By default, every CPU that the process may use.

    Warns:
        BiasWarning: If forward and reverse annealing disagree, or few chains carry the weight,
            unless nearly all the mass was summed exactly.
    """
    model = check_model(model)
    _checks.choice("method", method, ("auto", "exact", "ais", "pseudo"))
    n_steps = None if n_steps is None else _checks.integer("n_steps", n_steps, 1, 2**24)
    context = Context(seed, n_threads, comm)
    with context.cluster.ending_together():
        model._check_shared(context.cluster)
        rows = model._encode(data, context.cluster)
        estimate, doubt = measure(model, rows, method, n_steps, CORE_SECONDS, context)
    if doubt and context.cluster.rank == 0:
        message = f"the likelihood is uncertain beyond its error bar: {doubt}"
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
    model: Model, data: Encoded, method: str, n_steps: int | None, seconds: float, context: Context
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
    is_cheap = model._has_closed_form() or can_enumerate(engine, model._log2_states(), seconds)
    is_exact = method == "exact" or (method == "auto" and is_cheap)
    if not is_exact or data.has_gaps:
        _engine.calibrate(engine, data.anchors(context.generator()), context.local_call())
    if is_exact:
        log_z = partition.exact(engine, context)
    else:
        log_z = partition.annealed(engine, data, n_steps, seconds, context)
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
    ), log_z.doubt()


def _mean_over_rows(
    engine: _engine.Model, data: Encoded, method: str, context: Context
) -> tuple[float, float, int]:
    """Return the mean log weight, its variance, and how many rows needed annealing."""
    # Ranks have different numbers of chunks, and must not fall out of step in their streams.
    own = Context((context.next_seed() + data.start) % 2**64, context.n_threads)
    weights, sums = data.weights[data.start : data.stop], np.zeros(3)
    evaluate = _engine.log_pseudo_likelihoods if method == "pseudo" else _engine.log_weights
    for chunk in data.share._chunks():
        if data.is_soft:
            means, generator = data.values(chunk), own.generator()
            draws = [generator.random(means.shape, np.float32) < means for _ in range(BINARY_DRAWS)]
            tables = (_engine.Table.of_values(bits.astype(np.float32)) for bits in draws)
            each = np.array([evaluate(engine, table, own.call()) for table in tables])
            values, variances = each.mean(axis=0), each.var(axis=0, ddof=1) / BINARY_DRAWS
        elif data.has_gaps:
            values, variances = _with_gaps(engine, data, data.values(chunk), method, own)
            sums[2] += np.count_nonzero(variances)
        else:
            values = evaluate(engine, data.table(chunk), own.call()) - data.sites.log_scale
            variances = np.zeros(len(values))
        sums[:2] += weights[chunk] @ values, weights[chunk] ** 2 @ variances
    context.cluster.add_up(sums)
    return float(sums[0]), float(sums[1]), int(sums[2])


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
