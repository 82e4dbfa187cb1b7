"""Turns measurements into Markdown tables."""

from dataclasses import dataclass

import numpy as np

from workloads import OURS, Row

SCALES = {"ms": 1e3, "us": 1e6}
BASELINE = "baseline"


def spread(values):
    """Half the interquartile range as a share of the median, or nothing for a single value."""
    low, median, high = np.percentile(values, [25, 50, 75])
    return f" ±{(high - low) / 2 / median:.0%}" if len(values) > 1 else ""


@dataclass
class Result:
    """What measure.py prints: a sample for each round, or one for all, or none if it failed."""

    samples: list[float]
    megabytes: float | None = None
    kernel: str = ""
    note: str = ""
    is_bound: bool = False  # The job gave up after this long, short of its goal.

    @property
    def median(self):
        return float(np.median(self.samples))

    def text(self, unit):
        if not self.samples:
            return "none"
        rounded = float(f"{self.median * SCALES[unit]:.3g}")
        return f"{'over ' * self.is_bound}{rounded:,g} {unit}{spread(self.samples)}"


@dataclass
class Line:
    """A row's results on one model, by contender or under BASELINE."""

    row: Row
    model: str
    results: dict[str, Result]

    def label(self):
        return [self.row.work, self.model.partition("-")[2]]

    def times(self, names):
        return [self.results[n].text(self.row.unit) if n in self.results else "" for n in names]

    def verdict(self):
        target = f"{self.row.target:g}x" if self.row.target else ""
        others = {name: result for name, result in self.results.items() if result.samples}
        ours = others.pop(OURS, None)
        if not (ours and others) or ours.is_bound:
            return ["", target, ""]
        best = min(others.values(), key=lambda result: result.median)
        ratios = np.divide(best.samples, ours.samples)
        ratio = np.median(ratios)
        met = target and (
            "yes" if ratio >= self.row.target else "unknown" if best.is_bound else "NO"
        )
        return [f"{'over ' * best.is_bound}{ratio:.2f}x{spread(ratios)}", target, met]


def table(header, rows):
    """An aligned Markdown table, or nothing if there are no rows."""
    if not rows:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def section(title, body):
    return f"{title}\n\n{body}" if body else ""


def report(lines):
    """The whole report: times against peers and against ourselves, memory, notes and kernels."""
    libraries = list(dict.fromkeys(n for line in lines for n in line.results if n != BASELINE))
    verdict = ["ratio", "target", "met"]
    against_peers, against_self, memory, notes, kernels = [], [], [], [], {}
    for line in lines:
        if line.row.baseline:
            against_self.append(line.label() + line.times([OURS, BASELINE]) + line.verdict())
        else:
            against_peers.append(line.label() + line.times(libraries) + line.verdict())
        peaks = {name: result.megabytes for name, result in line.results.items()}
        if line.row.job.measure == "update" and line.row.peers and line.model.endswith("fresh"):
            cells = [f"{peaks[name]:,.0f}" if peaks.get(name) else "" for name in libraries]
            memory.append([line.row.work, *cells])
        if remarks := [f"{name}: {r.note}" for name, r in line.results.items() if r.note]:
            notes.append(f"- {', '.join(line.label())}. {'. '.join(remarks)}.")
        kernels |= {n: r.kernel for n, r in line.results.items() if r.kernel and n != BASELINE}
    sections = [
        section(
            "Time for an update unless stated, on one thread: the median of the rounds, ± half "
            "their interquartile range. The ratio, taken within each round, is the time of the "
            "peer with the lowest median over ours. A time with no ± was measured once.",
            table(["work", "model", *libraries, *verdict], against_peers),
        ),
        section(
            "tauboltz against itself. A round's ratio is the baseline's time over the measured.",
            table(["work", "model", "measured", BASELINE, *verdict], against_self),
        ),
        section(
            "Peak resident memory in MB of the whole process, with its interpreter and data.",
            table(["work", *libraries], memory),
        ),
        section("Notes", "\n".join(notes)),
        section("Versions and kernels", "\n".join(f"- {n}: {k}" for n, k in kernels.items())),
    ]
    return "\n\n".join(filter(None, sections))
