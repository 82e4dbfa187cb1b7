"""Chooses and reads the rows and columns to compare, so that time and memory are bounded."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tauboltz._compare import inputs, pool
from tauboltz._compare.pool import LEAST_ROWS, Pool
from tauboltz._types import Array, Doubles, Floats, Indices

MOST_COLUMNS, MOST_FEATURES = 4096, 8192
MOST_DATA_ROWS, MOST_DATA_CELLS = 20_000, 2**24  # Samples and held-out rows get half of each.
MOST_RIVALS = 2000
NEIGHBOUR_WORK = 2**33  # Rows x rows x features.


@dataclass(frozen=True)
class Selection:
    """The cells that the checks see."""

    data: Floats
    weights: Doubles
    labels: Array | None
    rivals: Floats  # Rows of the data that count alike, for the nearest neighbours.
    judged: list[Floats]  # The samples, and as many held-out rows.
    copies: list[float]  # Of each of those.
    notes: list[str]

    @property
    def weighted(self) -> list[tuple[Floats, Doubles]]:
        """The data, the samples and the held-out rows, each with weights that add up to 1."""
        alike = np.full(len(self.judged[0]), 1 / len(self.judged[0]))
        return [(self.data, self.weights), *((rows, alike) for rows in self.judged)]


def select(
    sets: inputs.Sets,
    n_states: int | None,
    generator: np.random.Generator,
    advance: Callable[[float], object],
) -> Selection:
    """Return what to compare. `advance` is told of the work, which adds up to 1."""
    pools = {name: Pool.of(rows) for name, rows in sets.items()}
    _check_sizes(pools)
    notes = []
    if any(each.are_counts and each.weights.max() > 1 for each in pools.values()):
        notes.append(
            "Weights are whole numbers, so they count as repeats of a row. If they are not "
            "counts, divide them by their sum."
        )
    columns = _columns(sets, n_states, generator)
    if len(columns) < (width := sets["data"].shape[1]):
        notes.append(f"All but the copies are of {len(columns):,} of the {width:,} columns.")

    most = min(MOST_DATA_ROWS, MOST_DATA_CELLS // len(columns))
    samples, data, held_out = pools["samples"], pools["data"], pools.get("held_out")
    count = min(samples.size, most // 2)
    if held_out is None:
        data, held_out = data.split(count, generator)
        notes.append(
            "No held-out rows were given, so rows of the data were set aside in their place. "
            "The model may have been trained on them."
        )
    count = min(count, held_out.size)
    if count < samples.size:
        notes.append(f"The scores are of {count:,} of the {samples.size:,} samples.")
    affordable = math.isqrt(NEIGHBOUR_WORK // (len(columns) * (n_states or 1)))
    n_rivals = min(count, data.size, MOST_RIVALS, affordable)
    if n_rivals < count:
        notes.append(f"Adversarial accuracy is of {n_rivals:,} rows from each set.")

    rows, weights = pool.thin(data.weights, most, generator)
    drawn = [(each.data, each.draw(count, generator)) for each in (samples, held_out)]
    chosen = [(data.data, rows), (data.data, data.draw(n_rivals, generator)), *drawn]
    cells = [pool.read(source, index, columns) for source, index in chosen]

    keys = generator.integers(2**64, size=width, dtype=np.uint64)
    known = pool.fingerprints(data.data, np.flatnonzero(data.weights), keys, advance)
    prints = [pool.fingerprints(source, index, keys, lambda _: None) for source, index in drawn]
    copies = [float(np.isin(each, known).mean()) for each in prints]

    if n_states is None and inputs.are_probabilities(sets):
        cells = [_draw_bits(each, generator) for each in cells]
        notes.append(
            "Values between 0 and 1 were taken as probabilities, and bits drawn from them."
        )
    elif n_states is None:
        notes += inputs.on_coding(sets)
    notes += _share_gaps(cells[0], weights, cells[2:], generator)
    labels = None if data.data.labels is None else data.data.labels[rows]
    return Selection(cells[0], weights, labels, cells[1], cells[2:], copies, notes)


def _check_sizes(pools: dict[str, Pool]) -> None:
    for name, each in pools.items():
        least, remedy = LEAST_ROWS, "pass more"
        if name == "data" and "held_out" not in pools:
            least, remedy = 2 * LEAST_ROWS, "pass more, or pass held_out so that none is set aside"
        if each.size < least:
            rows = "row" if each.size == 1 else "rows"
            weighed = "" if each.data.weights is None else " with any weight"
            raise ValueError(
                f"{name} has {each.size} {rows}{weighed}, but a comparison needs at least "
                f"{least}; {remedy}"
            )


def _columns(sets: inputs.Sets, n_states: int | None, generator: np.random.Generator) -> Indices:
    """Return all the columns if they are few, and else random ones, the empty ones last."""
    most = min(MOST_COLUMNS, MOST_FEATURES // (n_states or 1))
    is_empty = np.all([rows._summary().total_squares == 0 for rows in sets.values()], axis=0)
    return np.sort(np.argsort(is_empty + generator.random(len(is_empty)))[:most])


def _draw_bits(chances: Floats, generator: np.random.Generator) -> Floats:
    bits = generator.random(chances.shape, np.float32) < chances
    return np.where(np.isnan(chances), chances, bits)


def _share_gaps(
    data: Floats, weights: Doubles, judged: list[Floats], generator: np.random.Generator
) -> list[str]:
    """Give complete sets the gaps of random data rows, or the gaps alone would tell them apart."""
    gaps = np.isnan(data)
    if not gaps.any():
        has_gaps = any(np.isnan(rows).any() for rows in judged)
        return ["Only samples or held-out rows have gaps, which count against them."] * has_gaps
    for rows in judged:
        if not np.isnan(rows).any():
            rows[gaps[generator.choice(len(data), len(rows), p=weights)]] = np.nan
    return ["The data has gaps, so any set without them was given those of random data rows."]
