"""`train`: checks its arguments, then starts or resumes a run."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from tauboltz import _checks, _engine
from tauboltz._cluster import Cluster
from tauboltz._context import Context
from tauboltz._estimators import UCD, Estimator, check_estimator
from tauboltz._models import Model, check_model, independent
from tauboltz._models.encoding import Encoded
from tauboltz._models.sampling import can_enumerate
from tauboltz._optimizers import Optimizer
from tauboltz._training.checkpoint import Checkpoint, Snapshot
from tauboltz._training.gradient import warn_of_bias
from tauboltz._training.history import History
from tauboltz._training.run import Callback, Run
from tauboltz._training.settings import Request
from tauboltz._training.state import ChainState, check_applies, check_state
from tauboltz._training.validation import Validation
from tauboltz._training.watchdog import PERIOD, Memory, Watchdog, warn_of_fall
from tauboltz._types import FilePath

LEAST_ROWS_FOR_A_NEW_BASE = 200
MOST_CLUSTERS, ROWS_PER_CLUSTER = 32, 20


def train(
    model: Model,
    data: Any,
    *,
    estimator: Estimator | None = None,
    optimizer: Optimizer | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    l1: float = 0.0,
    l2: float | None = None,
    centered: bool | None = None,
    balance: bool | None = None,
    validation: Any = None,
    patience: int | None = None,
    callbacks: Iterable[Callback] = (),
    checkpoint: FilePath | None = None,
    checkpoint_every: float = 10.0,
    state: ChainState | None = None,
    comm: Any = None,
    seed: int | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> History:
    """Train a model in place, by gradient ascent on the likelihood.

    Args:
        model: An `RBM`, `BoltzmannMachine` or `EBM`.
        data: A `Dataset`, whose weights count, or anything that `Dataset` takes.
        estimator: By default `UCD()`: unbiased while that is affordable.
        optimizer: By default Adam, with a rate that suits the model's size and decays to zero.
        epochs: Passes over the data. By default, enough for some thousands of updates.
        batch_size: The most rows in a batch; all batches have the same size, give or take one.
        l1: Subtracts l1 |w| from the mean log-likelihood for each weight.
        l2: Subtracts l2 w^2 / 2 likewise. By default it falls with the number of rows, but is 0
            with `SGD` and for an `EBM`.
        centered: Whether to step in coordinates where units have mean zero. By default yes, but
            not with `SGD`.
        balance: Whether to end with `balance`. By default yes, if the last updates came from
            `UCD`'s own fallback and there is no `optimizer` or `state`.
        validation: Held-out data, scored after each epoch. It is scored at most 200 times, and
            less often where that would take more than a fifth of the run.
        patience: Stop once that score has not improved for this many epochs, and end with the best
            model.
        callbacks: Functions that take a `Status` after each epoch. One that returns True stops the
            run.
        checkpoint: A file that holds the whole run. If it exists, the run goes on from it, with the
            same bits as if unbroken. Ctrl-C and SIGTERM write it before they exit.
        checkpoint_every: Seconds between writes of the checkpoint.
        state: Keeps chains, tuning and optimizer moments for another call.
        comm: An mpi4py communicator whose ranks all make this call and share the work.
        seed: Fixes the result, for any number of threads.
        n_threads: By default, every CPU that the process may use, or `OMP_NUM_THREADS`.
        progress: Whether to show a bar. By default, on a terminal or in a notebook.

    Raises:
        DivergenceError: If a step would ruin the model, which keeps its last finite parameters.

    Warns:
        BiasWarning: At the end, if `UCD` fell back or cut off a pair; only once for each state.
        RuntimeWarning: If the model has fallen below independent sites.
    """
    cluster = Cluster(comm)
    with cluster.ending_together():
        has_state = state is not None
        model, state, estimator = check_model(model), check_state(state), check_estimator(estimator)
        request = Request(
            estimator, optimizer, epochs, batch_size, l1, l2, centered, balance, has_state
        )
        callbacks = _check_callbacks(callbacks)
        checkpoint_every = _checks.real("checkpoint_every", checkpoint_every, 0)
        if patience is not None and validation is None:
            raise ValueError("patience needs validation data")
        patience = None if patience is None else _checks.integer("patience", patience)
        context = Context(seed, n_threads, comm)
        uses = {"use of a checkpoint": checkpoint, "use of validation": validation}
        cluster.agree({name: value is not None for name, value in uses.items()})

        rows = model._encode(data, cluster)
        settings = request.settle(model, rows)
        scorer = None
        if validation is not None:
            scorer = Validation(model, rows, validation, patience, context)
        facts = {
            "model": model._describe(),
            "data shape": list(rows.data.shape),
            "validation": scorer.describe() if scorer else None,
            **settings.describe(),
        }
        plans = {"number of epochs": settings.n_epochs, "patience": patience}
        cluster.agree({**facts, **plans, "balance": settings.balances})
        file = None if checkpoint is None else Checkpoint(checkpoint, model, rows, facts)
        resumed = file.read(seed, settings.format_1_l2) if file else None
        check_applies(estimator, model, rows)
        largest_batch = math.ceil(rows.n_rows / settings.n_batches)
        with state._using(model, settings.estimator, settings.optimizer, largest_batch) as parts:
            if resumed:
                snapshot, start = resumed
            else:
                history = History(settings.n_batches)
                snapshot, start = Snapshot(context.seed, state._calls, 0, history), None
            run = Run(
                model,
                rows,
                settings,
                context,
                *parts,
                scorer,
                callbacks,
                file,
                checkpoint_every,
                snapshot,
                Watchdog(rows, context, state._watched),
            )
            _carry_out(run, start, progress if cluster.rank == 0 else False)
            fall = _last_look(run)
    if fall and cluster.rank == 0:
        warn_of_fall(fall, settings.is_default)
    if isinstance(estimator, UCD) and cluster.rank == 0:
        count = np.count_nonzero(run.history.fell_back)
        fallen_back = f"{count:,} of {len(run.history):,} updates came" if count else None
        warn_of_bias(state, bool(run.history.n_truncated.any()), fallen_back)
    return run.history


def _check_callbacks(callbacks: Any) -> list[Callback]:
    if callbacks is None:
        return []
    found = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    for callback in found:
        if not callable(callback):
            raise TypeError(f"callbacks must be functions of a Status, not {callback!r}")
    return found


def _begin(model: Model, data: Encoded) -> None:
    """Make the model ready for its first update, and the same on every rank."""
    model._follow_first_rank(data.cluster)
    if model._is_fresh:
        model._initialise(data)
    model._is_fresh = False
    if data.sites.n_states and (model._base is None or data.n_rows >= LEAST_ROWS_FOR_A_NEW_BASE):
        model._base = independent.fields(data).astype(np.float32)
    for name in ("columns", "alphabet", "image_shape"):
        if value := getattr(data.data, name):
            model.metadata[name] = value if isinstance(value, str) else list(value)


def _note_clusters(run: Run) -> None:
    """Keep the means of the data's clusters in the model, for `sample` to find its modes by."""
    model, data = run.model, run.data
    is_few = model._clusters is not None and data.n_rows < LEAST_ROWS_FOR_A_NEW_BASE
    if is_few or not run.engine.is_native() or can_enumerate(run.engine, model._log2_states(), 2):
        return
    # A context of its own, so that the run's streams do not depend on whether this is done.
    context = Context(run.context.seed, run.context.n_threads)
    most = min(max(data.n_rows // ROWS_PER_CLUSTER, 1), MOST_CLUSTERS)
    anchors = data.anchors(context.generator())
    means = _engine.cluster_means(run.engine, anchors, most, context.call())
    shape = model._arrays["visible_bias"].shape
    model._clusters = np.moveaxis(means.reshape(-1, *shape[::-1]), -1, 1).copy()


def _carry_out(run: Run, resumed: Model | None, shown: bool | None) -> None:
    """Finish the run. If it fails before its first update, the model is left as it was."""
    model, first_update = run.model, len(run.history)
    original = model.copy() if resumed or model._is_fresh else None
    try:
        if resumed:
            model._adopt(resumed._header(), resumed._stored())
        else:
            _begin(model, run.data)
        run.data.sites = model._sites()
        _brief(run.watchdog.memory, run)
        run.set_up()
        if not resumed:
            _note_clusters(run)
        run.finish(shown)
    except Exception:
        if original and len(run.history) == first_update:
            model._adopt(original._header(), original._stored())
        raise


def _brief(memory: Memory, run: Run) -> None:
    """Tell the watchdog where the model started, unless an earlier call has."""
    if run.snapshot.watched_updates:
        memory.allowance = run.snapshot.allowance
    elif math.isinf(memory.unwatched) and not len(run.history):
        memory.start = run.model.copy()


def _last_look(run: Run) -> float:
    """Return how far the model has fallen. Of many short calls, only some are looked at."""
    memory = run.watchdog.memory
    memory.unwatched += len(run.history)
    is_long = memory.unwatched >= PERIOD or run.settings.is_default
    return run.watchdog.fall(run.model, 0) if is_long and run.engine.is_native() else 0.0
