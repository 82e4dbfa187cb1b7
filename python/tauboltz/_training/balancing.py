"""The end of a run whose last updates were biased: rounds of balancing, with checkpoints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tauboltz._balance import rounds
from tauboltz._balance.balance import default_seconds
from tauboltz._context import Context
from tauboltz._training.signals import stop_for

if TYPE_CHECKING:
    from tauboltz._training.run import Run

LAST_SHARE = 0.1  # Of the updates. Balancing is due if more than this share of them was biased.
SECONDS_PER_SWEEPING_SECOND, LEAST_SECONDS = 3, 2


def is_due(run: Run) -> bool:
    """Return whether the run is to end with balancing."""
    if run.settings.balances is not None:
        return run.settings.balances
    unbiased = run.history.unbiased
    return bool(unbiased[int((1 - LAST_SHARE) * len(unbiased)) :].mean() < 1 - LAST_SHARE)


def balance(run: Run, shown: bool | None) -> None:
    """Make the rounds that the snapshot lacks. The model ends with the last finished one."""
    model, snapshot, context = run.model, run.snapshot, run.context
    is_alone = context.cluster.size == 1
    sweeping = run.history._total_sweeps() * run.engine.sweep_work() * 1e-9
    seconds = max(SECONDS_PER_SWEEPING_SECOND * sweeping, LEAST_SECONDS)
    seconds = min(seconds, default_seconds(run.engine))
    start = model.copy()
    model._assign(snapshot.balanced)

    def context_of(number: int) -> Context:
        seed = (context.seed - number - 1) % 2**64
        return Context(seed, context.n_threads, context.cluster.comm, shown)

    steps = rounds.further_rounds(model, start, run.data, seconds, snapshot.rounds, context_of)
    while True:
        with run.signals.immediate(is_alone):
            if next(steps, None) is None:
                break
        snapshot.balanced = model.copy()._arrays
        run.write()
        if number := max(context.cluster.gather(run.signals.received)):
            raise stop_for(number)
    run.history.balancing = rounds.summarise(snapshot.rounds)
