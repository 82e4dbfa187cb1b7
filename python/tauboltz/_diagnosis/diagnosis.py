"""The findings of `diagnose`, and their reading in plain words."""

import math
import textwrap
from dataclasses import dataclass

import numpy as np

from tauboltz import _checks
from tauboltz._estimators import UCD, Coupling
from tauboltz._evaluate.estimate import Estimate
from tauboltz._types import Doubles

CLOSE = 0.05  # In total variation, and as a share of the gradient.


@dataclass(frozen=True)
class Diagnosis:
    """How a model's chains mix. Print it to read it.

    Attributes:
        meeting_times: For pairs of plain chains that start at the data, the step of the first chain
            at which each pair met, so at least `lag`. Infinite if it had not by `max_steps`.
        lag: The steps by which the first chain of each pair led.
        max_steps: The step at which unmet pairs were given up.
        reliable: Whether pairs met well within a lag, even from different starts, and gave the
            exact gradient where that is known. If not, `distance_bound` may be too low.
        cd_bias: For each k, the norm of the bias of CD-k's gradient of the weights. It is empty if
            no unbiased gradient was affordable to compare with.
        gradient_norm: The norm of the true gradient of the weights, or None likewise.
        estimator: Settings under which unbiased gradients work for this model, or None.
        sweeps_per_gradient: The least that such a gradient costs, or None.
        budget: The sweeps that `UCD()` allows itself for one update of this model.
        coupling: The cheaper way to couple its chains, "gibbs" or "annealed", or None.
        core_hours: About what a run of the default length costs with the least such gradients, on
            a model that is this hard throughout, or None.
        agrees_with_exact: Whether those gradients matched the exact one; None if it is not known.
    """

    meeting_times: Doubles
    lag: int
    max_steps: int
    reliable: bool
    cd_bias: dict[int, Estimate]
    gradient_norm: Estimate | None
    estimator: UCD | None
    sweeps_per_gradient: int | None
    budget: int
    coupling: Coupling | None = None
    core_hours: float | None = None
    agrees_with_exact: bool | None = None

    def tail(self, steps: int) -> float:
        """Return the share of pairs that were still apart after that many coupled steps."""
        return float(np.mean(self.meeting_times - self.lag > _checks.integer("steps", steps, 0)))

    def distance_bound(self, steps: int) -> float:
        """Estimate a bound on how far from equilibrium chains are, that many sweeps from the data.

        It is in total variation (Biswas, Jacob and Vanetti 2019), and 1 if a pair never met.
        """
        excess = self.meeting_times - self.lag - _checks.integer("steps", steps, 0)
        return min(float(np.maximum(np.ceil(excess / self.lag), 0).mean()), 1.0)

    @property
    def advice(self) -> list[str]:
        """What to do about it, a sentence or two for each finding."""
        return [self._on_mixing(), *self._on_bias(), self._on_cost()]

    def _on_mixing(self) -> str:
        if not self.reliable:
            return (
                "Plain Gibbs chains mix too slowly to measure, so CD and PCD cannot be trusted to "
                "weigh this model's modes."
            )
        steps = 0
        while self.distance_bound(steps) > CLOSE:
            steps = math.ceil(1.1 * steps + 1)
        return f"Chains from the data are within {CLOSE:.0%} of equilibrium after {steps:,} sweeps."

    def _on_bias(self) -> list[str]:
        if self.gradient_norm is None:
            return []
        norm = self.gradient_norm.value
        for k, bias in self.cd_bias.items():
            if bias.value + 2 * bias.stderr < 4 * CLOSE * norm:
                return [f"CD-{k}'s bias is small beside the gradient, for now."]
        k, bias = max(self.cd_bias.items())
        if bias.value > 3 * bias.stderr:
            return [
                f"Even CD-{k} is biased by {bias.value / max(norm, 1e-12):.0%} of the gradient."
            ]
        return [f"No bias of CD-{k} shows above the noise."]

    def _on_cost(self) -> str:
        if self.sweeps_per_gradient is None:
            return (
                "No unbiased gradient is affordable: even tempered pairs do not meet. Train with "
                "PCD or PT, and check the result with log_likelihood. A larger l2 helps mixing."
            )
        if self.agrees_with_exact is False:
            return (
                "Coupled pairs missed the exact gradient, so there is a mode that they do not "
                "find. Train with Exact()."
            )
        cost = (
            f"Unbiased gradients cost about {self.sweeps_per_gradient:,} sweeps, and an unbiased "
            f"run roughly {self.core_hours:.2g} core-hours, or several times that"
        )
        if self.estimator == UCD():
            return f"The default budget is enough: use UCD(). {cost}."
        return f"{cost}. UCD() may fall back to biased chains; {self.estimator} stays unbiased."

    def __str__(self) -> str:
        apart = self.meeting_times - self.lag
        limit = self.max_steps - self.lag
        quantiles = np.quantile(apart, [0.5, 0.9, 0.99, 1], method="higher")
        shown = [f"over {limit:,}" if math.isinf(q) else f"{q:,.0f}" for q in quantiles]
        steps = [10**i for i in range(7) if 10**i <= limit and (i < 2 or self.tail(10 ** (i - 1)))]
        caution = "" if self.reliable else " (unreliable)"
        lines = [
            f"Coupled steps until {len(apart):,} pairs met, with a lag of {self.lag:,}",
            "  median {}, 90% {}, 99% {}, longest {}".format(*shown),
            "",
            f"  {'steps':>9}  still apart  bound on the distance from equilibrium{caution}",
            *(f"  {n:>9,}  {self.tail(n):>11.1%}  {self.distance_bound(n):.3f}" for n in steps),
        ]
        if self.gradient_norm is not None:
            lines += ["", f"Bias of CD-k, beside a gradient of norm {self.gradient_norm.value:.3g}"]
            lines += [
                f"  {f'CD-{k}':<7}{bias.value:.3g} +- {bias.stderr:.2g}"
                for k, bias in self.cd_bias.items()
            ]
        lines += ["", "Advice"]
        lines += [
            textwrap.fill(line, 80, initial_indent="  - ", subsequent_indent="    ")
            for line in self.advice
        ]
        return "\n".join(lines)
