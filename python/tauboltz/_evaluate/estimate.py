"""A number, with its error and the method behind it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Estimate:
    """A result that says how far to trust it. `float(estimate)` is its value.

    Attributes:
        value: The number, or an array of them. For likelihoods, the mean per row in nats.
        stderr: Its Monte Carlo standard error, which is 0 if it is exact.
        method: "exact", "ais" or "pseudo" for a likelihood; ", binarized" follows where the rows
            were probabilities, from which bits had to be drawn. "unbiased" for a mean, or
            "truncated" if a pair of chains was cut off, which biases it.
        log_partition: For likelihoods, the log of the partition function.
        reverse_value: For AIS, the likelihood by reverse annealing. It tends to understate the
            model, where `value` tends to flatter it. A gap either way means too few steps.
        effective_sample_size: For AIS, how many equally weighted chains the weights are worth.
        stopped_by: For AIS, the limit that ended it: "precision" or "time".
    """

    value: Any
    stderr: Any
    method: str
    log_partition: float | None = None
    reverse_value: float | None = None
    effective_sample_size: float | None = None
    stopped_by: str | None = None

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        if not isinstance(self.value, float):
            return f"{self.value} +- {self.stderr} ({self.method})"
        error = f" +- {self.stderr:.2g}" if self.stderr else ""
        notes = self.method
        if self.reverse_value is not None:
            notes += f"; reverse {self.reverse_value:.6g}"
            notes += f", effective sample size {self.effective_sample_size:.0f}"
        if self.stopped_by is not None:
            notes += "; " + (
                "precision reached" if self.stopped_by == "precision" else "time limit"
            )
        return f"{self.value:.6g}{error} ({notes})"
