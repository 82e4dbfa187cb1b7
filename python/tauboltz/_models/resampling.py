"""Equally weighted samples of a large model, from weighted draws."""

from tauboltz import _engine
from tauboltz._context import Context
from tauboltz._models.strata import Strata, step_sweeps, steps_within
from tauboltz._types import Floats

# The default budget, on a nominal core: so much at first, and more for each sample up to a limit.
FIRST_SECONDS, SECONDS_EACH, MOST_SECONDS = 4, 0.008, 60
FIRST_STEPS, STEPS_EACH = 400_000, 1000  # A small model needs no more than these.
DRAWS_PER_SAMPLE = 2  # The effective number that is aimed at.
LEAST_CHAINS = 128
# Long annealing leaves too few chains for the strata, so it is kept for weights that are wild.
VARIANCES_AND_CHAINS = (0.5, 4000), (4, LEAST_CHAINS)
MOVING_SHARE = 0.15  # Of the work, for moving the copies of a draw apart.
LEAST_MOVES = 20


def default_seconds(engine: _engine.Model, n_samples: int) -> float:
    """Return the work that so many samples may take."""
    enough = (FIRST_STEPS + STEPS_EACH * n_samples) / steps_within(engine, 1)
    return min(FIRST_SECONDS + SECONDS_EACH * n_samples, MOST_SECONDS, enough)


def draw(
    engine: _engine.Model,
    anchors: _engine.Table | None,
    n_samples: int,
    seconds: float,
    context: Context,
) -> tuple[Floats, float]:
    """Return samples, and the effective number of the draws that they were chosen from."""
    budget = steps_within(engine, seconds)
    with context.showing("sampling", budget * step_sweeps(engine)):
        strata = Strata(engine, anchors, budget, context)
        n_moves = MOVING_SHARE * strata.steps_left / n_samples
        steps = (1 - MOVING_SHARE) * strata.steps_left
        n_steps = max(strata.steps_for(v, steps / count) for v, count in VARIANCES_AND_CHAINS)
        n_moves = max(min(int(n_moves), n_steps), LEAST_MOVES)
        wanted = max(DRAWS_PER_SAMPLE * n_samples, LEAST_CHAINS)
        draws = strata.gather(wanted, max(steps / n_steps, LEAST_CHAINS), n_steps)
        chosen = draws.states[draws.capped().resample(n_samples, context.generator())]
        return strata.advance(chosen, n_moves), draws.effective_size
