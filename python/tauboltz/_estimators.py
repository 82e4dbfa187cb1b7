"""Estimators of the likelihood's gradient. They are settings; chains live in a `ChainState`."""

from __future__ import annotations

import enum
import itertools
import numbers
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Literal, TypeAlias

from tauboltz import _checks, _engine

MAX_CHAINS = 2**24
MAX_RUNGS = 1024
BUDGET_WORK = 1e7  # In nanoseconds of a nominal core.
LEAST_BUDGET = 2000
LEAST_CHAINS, USUAL_CHAINS, MOST_CHAINS = 32, 128, 1024  # Of the default fallback.
RENEWAL = 0.005  # The share of the default fallback's chains that restart from data each update.

SWEEP_SETTINGS = ("lag", "burn_in", "length", "temperatures", "max_steps")

Coupling: TypeAlias = Literal["gibbs", "annealed"]


class Source(enum.IntEnum):
    """Where an update's model term came from, as the engine numbers it."""

    UNCOUPLED = 0
    SWEEPS = 1
    ROUNDS = 2
    FALLBACK = 3


COUPLINGS: dict[int, Coupling] = {Source.SWEEPS: "gibbs", Source.ROUNDS: "annealed"}


def default_budget(model: _engine.Model) -> int:
    """Return the sweeps that one core makes in about 10 ms, judged from the shape alone."""
    return max(round(BUDGET_WORK / model.sweep_work()), LEAST_BUDGET)


@dataclass(frozen=True)
class Workload:
    """What an estimator's defaults depend on."""

    budget: int
    batch_size: int
    scan_sweeps: int  # Zero unless scans of the hidden layer are cheap.
    is_lone: bool  # Whether it is for one gradient, and not for one update after another.
    renewal: float

    @property
    def n_chains(self) -> int:
        """The chains whose noise matches the batch's. A lone gradient needs long chains more."""
        return min(
            max(self.batch_size, LEAST_CHAINS), USUAL_CHAINS if self.is_lone else MOST_CHAINS
        )


def _check_counts(settings: object, **minimums: int) -> None:
    for name, minimum in minimums.items():
        value = getattr(settings, name)
        if value is not None or name == "k":
            maximum = MAX_CHAINS if name == "n_chains" else _checks.MAX_COUNT
            object.__setattr__(settings, name, _checks.integer(name, value, minimum, maximum))


def _check_temperatures(temperatures: int | Sequence[float]) -> int | tuple[float, ...]:
    if isinstance(temperatures, numbers.Number | str | int | None):
        return _checks.integer("temperatures", temperatures, 1, MAX_RUNGS)
    ladder = tuple(_checks.real("each of temperatures", beta, 0, 1) for beta in temperatures)
    _checks.integer("the number of temperatures", len(ladder), 1, MAX_RUNGS)
    if ladder[0] != 1 or any(a <= b for a, b in itertools.pairwise(ladder)):
        raise ValueError(
            f"temperatures must be a count, or inverse temperatures falling from 1, not {ladder}"
        )
    return ladder


def _ladder(temperatures: int | Sequence[float]) -> Sequence[float]:
    return _engine.make_ladder(temperatures) if isinstance(temperatures, int) else temperatures


@dataclass(frozen=True)
class CD:
    """Contrastive divergence: chains start at the data and stop early. It is biased.

    Args:
        k: Sweeps in each update.
        n_chains: The number of chains; by default the batch size.
    """

    k: int = 1
    n_chains: int | None = None

    def __post_init__(self) -> None:
        _check_counts(self, k=1, n_chains=1)

    def _build(self, workload: Workload) -> _engine.Estimator:
        return _engine.Estimator.contrastive(self.k, self.n_chains or 0)


@dataclass(frozen=True)
class PCD:
    """Persistent contrastive divergence: chains go on from update to update. It is biased.

    Args:
        k: Sweeps in each update.
        n_chains: The number of chains; by default the batch size.
    """

    k: int = 1
    n_chains: int | None = None

    def __post_init__(self) -> None:
        _check_counts(self, k=1, n_chains=1)

    def _build(self, workload: Workload) -> _engine.Estimator:
        return _engine.Estimator.persistent(
            [1], self.k, self.n_chains or workload.batch_size, False, 0
        )


@dataclass(frozen=True)
class PT:
    """Persistent chains with parallel tempering. It is biased, but crosses between modes.

    Args:
        temperatures: A number of rungs, or their inverse temperatures, falling from 1.
        k: Sweeps of every rung in each update.
        n_chains: The number of ladders; by default the batch size.
    """

    temperatures: int | Sequence[float] = 5
    k: int = 1
    n_chains: int | None = None

    def __post_init__(self) -> None:
        _check_counts(self, k=1, n_chains=1)
        object.__setattr__(self, "temperatures", _check_temperatures(self.temperatures))

    def _build(self, workload: Workload) -> _engine.Estimator:
        n_chains = self.n_chains or workload.batch_size
        return _engine.Estimator.persistent(_ladder(self.temperatures), self.k, n_chains, False, 0)


@dataclass(frozen=True)
class Exact:
    """The exact gradient, for a discrete layer small enough to enumerate or two Gaussian ones."""

    def _build(self, workload: Workload) -> _engine.Estimator:
        return _engine.Estimator.exact()


@dataclass(frozen=True, repr=False)
class UCD:
    """Unbiased contrastive divergence, from pairs of coupled chains. What is left out is tuned.

    Args:
        n_chains: The number of pairs.
        lag: Steps that the first chain of a pair makes alone. It must be even with tempering.
        burn_in: The first step that is averaged.
        length: The last step that is averaged.
        temperatures: A number of rungs, or their inverse temperatures, falling from 1.
        max_steps: The step at which an unmet pair is cut off, which is a bias.
        start: "persistent" goes on from the last update's chains; "data" starts from the batch.
        budget: Sweeps for each update, over all rungs and ranks. By default, about 10 ms of one
            core's work, and at least 2,000.
        fallback: The biased estimator that takes over while pairs would not meet within the
            budget: "persistent", or a `PCD`, `PT` or `CD`. With None, every pair is waited for.
        coupling: "gibbs" couples the sweeps of two chains, which is cheap until the model has
            separate modes. "annealed" couples whole rounds of annealing, which meet whatever the
            modes; it falls back only if you give a budget or a fallback. By default, whichever is
            cheaper, but "gibbs" if you set any of the arguments from `lag` to `start`.
    """

    n_chains: int | None = None
    lag: int | None = None
    burn_in: int | None = None
    length: int | None = None
    temperatures: int | Sequence[float] | None = None
    max_steps: int | None = None
    _: KW_ONLY
    start: Literal["persistent", "data"] = "persistent"
    budget: int | None = None
    fallback: Literal["persistent"] | CD | PCD | PT | None = "persistent"
    coupling: Coupling | None = None

    def __post_init__(self) -> None:
        if isinstance(self.budget, float) and self.budget.is_integer():
            object.__setattr__(self, "budget", int(self.budget))
        _check_counts(self, n_chains=1, lag=1, burn_in=0, length=0, max_steps=1, budget=1)
        _checks.choice("start", self.start, ("persistent", "data"))
        if self.coupling is not None:
            _checks.choice("coupling", self.coupling, ("gibbs", "annealed"))
        if self.coupling == "annealed" and (given := self._given_for_sweeps()):
            raise ValueError(f"{given[0]} applies to coupling='gibbs', not to 'annealed'")
        if not isinstance(self.fallback, CD | PCD | PT | None) and self.fallback != "persistent":
            raise ValueError(
                f"fallback must be 'persistent', None, or a PCD, PT or CD, not {self.fallback!r}"
            )
        if self.temperatures is not None:
            object.__setattr__(self, "temperatures", _check_temperatures(self.temperatures))
            if len(_ladder(self.temperatures)) > 1 and self.lag is not None and self.lag % 2:
                raise ValueError(f"lag must be even with several temperatures, not {self.lag}")
        for early, late in [("burn_in", "length"), ("length", "max_steps"), ("lag", "max_steps")]:
            first, last = getattr(self, early), getattr(self, late)
            if first is not None and last is not None and first > last:
                raise ValueError(f"{early} ({first}) must not be greater than {late} ({last})")

    def __repr__(self) -> str:
        given = [(f.name, v) for f in fields(self) if (v := getattr(self, f.name)) != f.default]
        return f"UCD({', '.join(f'{name}={value!r}' for name, value in given)})"

    @classmethod
    def paper(
        cls, min_steps: int = 1, max_steps: int | None = 100, n_chains: int | None = None
    ) -> UCD:
        """The estimator of Qiu, Zhang and Wang (2020): lag 1, one temperature, no averaging.

        Args:
            min_steps: The step whose state is corrected.
            max_steps: The step at which an unmet pair is cut off, or None for no limit.
            n_chains: The number of pairs; by default the batch size.
        """
        steps = _checks.integer("min_steps", min_steps, 0)
        if max_steps is not None and _checks.integer("max_steps", max_steps) < steps:
            raise ValueError(
                f"min_steps ({steps}) must not be greater than max_steps ({max_steps})"
            )
        return cls(n_chains, 1, steps, steps, 1, max_steps, start="data", fallback=None)

    def _given_for_sweeps(self) -> list[str]:
        given = [name for name in SWEEP_SETTINGS if getattr(self, name) is not None]
        return given + (["start"] if self.start == "data" else [])

    def _settings(self, budget: int, least_fits: float = 1) -> _engine.UnbiasedSettings:
        is_one_draw = self.length is not None and self.length == self.burn_in
        return _engine.UnbiasedSettings(
            n_chains=self.n_chains or (0 if is_one_draw else None),
            lag=self.lag,
            burn_in=self.burn_in,
            length=self.length,
            max_steps=self.max_steps,
            ladder=[] if self.temperatures is None else _ladder(self.temperatures),
            budget=self.budget or budget,
            starts_from_data=self.start == "data",
            may_couple_sweeps=self.coupling != "annealed",
            may_couple_rounds=self.coupling != "gibbs" and not self._given_for_sweeps(),
            least_fits=least_fits,
        )

    def _build(self, workload: Workload) -> _engine.Estimator:
        fallback: _engine.Estimator | None
        if self.fallback == "persistent" and self.coupling == "annealed" and self.budget is None:
            fallback = None  # The default budget is too small for the models that need annealing.
        elif isinstance(self.fallback, str):
            fallback = _persistent_chains((self.budget or workload.budget) // 4, workload)
        else:
            fallback = None if self.fallback is None else self.fallback._build(workload)
        # A large batch asks for little noise, which the fewest pairs cannot give.
        is_choosy = fallback is not None and self.budget is None and self.n_chains is None
        least_fits = max(workload.n_chains / USUAL_CHAINS, 1) if is_choosy else 1
        return _engine.Estimator.unbiased(self._settings(workload.budget, least_fits), fallback)


def _persistent_chains(sweeps: int, workload: Workload) -> _engine.Estimator:
    """Spend about that many sweeps on chains, then scans, then tempering, then more steps."""
    n_chains = min(workload.n_chains, max(sweeps, USUAL_CHAINS))
    steps = sweeps // (n_chains * (1 + workload.scan_sweeps))
    if steps == 0 and n_chains > USUAL_CHAINS:
        return _engine.Estimator.persistent(
            [1], sweeps // n_chains, n_chains, False, workload.renewal
        )
    rungs = 4 if steps >= 8 else 1
    k = min(max(steps // rungs, 1), 100)
    return _engine.Estimator.persistent(
        _ladder(rungs), k, n_chains, workload.scan_sweeps > 0, workload.renewal
    )


Estimator: TypeAlias = CD | PCD | PT | Exact | UCD


def check_estimator(estimator: object) -> Estimator:
    """Return the estimator, with `UCD()` for None."""
    if estimator is None:
        return UCD()
    if not isinstance(estimator, Estimator):
        raise TypeError(f"estimator must be UCD(), PCD(), PT(), CD() or Exact(), not {estimator!r}")
    return estimator
