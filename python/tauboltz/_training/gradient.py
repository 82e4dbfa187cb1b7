"""One gradient, for people with their own training loop."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from tauboltz._cluster import Cluster
from tauboltz._context import Context
from tauboltz._errors import BiasWarning
from tauboltz._estimators import COUPLINGS, UCD, Coupling, Estimator, Source, check_estimator
from tauboltz._models import Model, check_model
from tauboltz._models.encoding import Encoded
from tauboltz._training.state import ChainState, check_applies, check_state
from tauboltz._types import Doubles, Floats

LONE_CALL_BUDGETS = 30  # One gradient is worth more waiting than one update among thousands.


@dataclass(frozen=True)
class Stats:
    """What a gradient cost, and whether it is unbiased.

    Attributes:
        sweeps: Sweeps made, counting every rung of both chains of every pair.
        pilot_sweeps: Further sweeps made to tune the estimator.
        meeting_times: The step of the first chain at which each pair met, or for the annealed
            coupling the rounds that it took; infinite if cut off.
        n_truncated: The number of pairs that were cut off.
        unbiased: True for `Exact`, and for `UCD` if it did not fall back and cut off no pair. The
            gradient is then the one that waiting for every pair would have given. A cap that some
            calls reach still biases the estimator, and keeping only the others does not mend that.
        coupling: "gibbs" or "annealed", or None if no pairs were coupled.
        fell_back: Whether it came from `UCD`'s fallback.
    """

    sweeps: int
    pilot_sweeps: int
    meeting_times: Doubles
    n_truncated: int
    unbiased: bool
    coupling: Coupling | None = None
    fell_back: bool = False


class Gradient:
    """The ascent direction of the mean log-likelihood.

    It has `stats`, and an array under the name of each trained parameter of the model: for an RBM,
    `weights`, `visible_bias` and `hidden_bias`.
    """

    def __init__(self, arrays: dict[str, Floats], stats: Stats) -> None:
        self._arrays, self.stats = arrays, stats

    def __getattr__(self, name: str) -> Floats:
        arrays: dict[str, Floats] = vars(self).get("_arrays", {})
        if name not in arrays:
            raise AttributeError(f"this gradient has {', '.join(arrays)} and stats, but no {name}")
        return arrays[name]

    def __repr__(self) -> str:
        kind = "unbiased" if self.stats.unbiased else "biased"
        return f"<Gradient of {', '.join(self._arrays)}: {kind}, {self.stats.sweeps:,} sweeps>"


def gradient(
    model: Model,
    X: Any,
    estimator: Estimator | None = None,
    *,
    state: ChainState | None = None,
    comm: Any = None,
    seed: int | None = None,
    n_threads: int | None = None,
) -> Gradient:
    """Estimate the gradient of the mean log-likelihood of a batch. The model does not change.

    Args:
        model: The model.
        X: The batch: a `Dataset`, whose weights count, or anything that `Dataset` takes.
        estimator: By default `UCD()`.
        state: Keeps chains and tuning for the next call. Without it, chains start from the batch,
            and `UCD` tunes itself each time, with 30 times its usual budget.
        comm: An mpi4py communicator whose ranks all make this call and share the work.
        seed: Fixes the result. With a state, each call draws anew even under one seed.
        n_threads: By default, every CPU that the process may use.

    Warns:
        BiasWarning: If `UCD` cut off a pair or fell back; only once for each state.
    """
    with Cluster(comm).ending_together():
        model, estimator, kept = check_model(model), check_estimator(estimator), check_state(state)
        context = Context(seed, n_threads, comm)
        model._check_shared(context.cluster)
        data = model._encode(X, context.cluster)
        budgets = LONE_CALL_BUDGETS if state is None else 1
        result = estimate(model, data, estimator, kept, budgets, context)
    if isinstance(estimator, UCD) and context.cluster.rank == 0:
        stats = result.stats
        warn_of_bias(
            kept, stats.n_truncated > 0, "this gradient comes" if stats.fell_back else None
        )
    return result


def estimate(
    model: Model,
    data: Encoded,
    estimator: Estimator,
    state: ChainState,
    budgets: int,
    context: Context,
) -> Gradient:
    """Return the gradient on checked rows."""
    check_applies(estimator, model, data)
    owners = data.locate(np.arange(data.n_rows))[0]
    with state._using(model, estimator, None, data.n_rows, budgets) as (engine, trainer):
        model._push(engine)
        trainer.set_anchors(data.anchors(context.generator()), context.local_call())
        blocks, sweeps, pilot_sweeps, times, n_cut, unbiased, source = trainer.gradient(
            data.table(slice(None)), data.weights.astype(np.float32), owners, context.call()
        )
    stats = Stats(
        int(sweeps),
        int(pilot_sweeps),
        times.astype(float),
        int(n_cut),
        unbiased,
        COUPLINGS.get(source),
        source == Source.FALLBACK,
    )
    arrays = {name: np.ascontiguousarray(model._to_public(b, name)) for name, b in blocks.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("the gradient overflows: the parameters or the values are too large")
    return Gradient(arrays, stats)


def warn_of_bias(state: ChainState, is_cut: bool, fallen_back: str | None) -> None:
    """Tell the user why `UCD` was biased, if it was and this state has not told them yet.

    `fallen_back` is the subject and verb for what came from the fallback, if anything did.
    """
    causes = []
    if fallen_back:
        causes.append(
            f"pairs would not meet within the budget, so {fallen_back} from the biased fallback; "
            "UCD(fallback=None) stays unbiased, and diagnose() says what that would cost"
        )
    if is_cut:
        causes.append(
            "some pairs were cut off (truncated) before they met, which biases the gradient; "
            "UCD(fallback=None) with no max_steps waits for every pair"
        )
    if causes and not state._has_warned:
        state._has_warned = True
        warnings.warn(". Also, ".join(causes), BiasWarning, stacklevel=3)
