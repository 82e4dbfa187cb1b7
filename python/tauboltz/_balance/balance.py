"""`balance`: checks its arguments, and makes the rounds."""

from typing import Any

from tauboltz import _checks, _engine
from tauboltz._balance import rounds
from tauboltz._balance.rounds import Balancing
from tauboltz._context import Context
from tauboltz._models import EBM, Model, check_model
from tauboltz._models.strata import steps_within

MOST_SECONDS = 90  # On a nominal core.
ENOUGH_STEPS = 10_000_000  # For a small model, which makes them sooner.


def default_seconds(engine: _engine.Model) -> float:
    """Return the budget of a model of this shape."""
    return min(MOST_SECONDS, ENOUGH_STEPS / steps_within(engine, 1))


def check_balances(model: Model) -> None:
    """Refuse a model that has no biases to move."""
    if isinstance(model, EBM):
        raise TypeError("balancing moves the biases of an RBM or BoltzmannMachine; an EBM has none")


def balance(
    model: Model,
    data: Any,
    *,
    max_seconds: float | None = None,
    comm: Any = None,
    seed: int | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> Balancing:
    """Move mass between a model's modes, in place, to bring their shares to those of the data.

    Chains that cannot cross between modes never tell training that one has grown too heavy. This
    weighs the modes by annealing, tilts the model to where the data is likeliest, and repeats.
    After Ctrl-C the model has the parameters of the last finished round.

    Args:
        model: An `RBM` or `BoltzmannMachine`, however it was trained.
        data: The training data: a `Dataset`, whose weights count, or anything that it takes.
        max_seconds: The most work, counted as in `log_likelihood`. By default 90, or less for a
            small model.
        comm: An mpi4py communicator whose ranks all make this call and share the work.
        seed: Fixes the result, for any number of threads.
        n_threads: By default, every CPU that the process may use.
        progress: Whether to show a bar. By default, in a long wait on a terminal or in a notebook.
    """
    check_balances(check_model(model))
    seconds = default_seconds(model._new_engine())
    seconds = seconds if max_seconds is None else _checks.positive("max_seconds", max_seconds)
    context = Context(seed, n_threads, comm, progress)
    with context.cluster.ending_together():
        model._check_shared(context.cluster)
        rows = model._encode(data, context.cluster)
        made: list[rounds.Round] = []
        for _ in rounds.further_rounds(model, model.copy(), rows, seconds, made, lambda _: context):
            model._is_fresh = False
    return rounds.summarise(made)
