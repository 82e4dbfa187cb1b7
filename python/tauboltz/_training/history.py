"""The record of a run."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tauboltz._balance.rounds import Balancing
from tauboltz._estimators import COUPLINGS, Source
from tauboltz._models import Model
from tauboltz._types import Doubles, Indices

N_COLUMNS = 8  # Those of the engine's Record.
SOURCE = 6  # The column that older records lack.


def with_sources(records: Doubles, may_fall_back: bool) -> Doubles:
    """Return the records with that column, inferred if need be. Older runs coupled only sweeps."""
    if records.shape[1:] != (N_COLUMNS - 1,):
        return records
    _, _, _, unbiased, _, longest, _ = records.T
    without_pairs = np.where(may_fall_back & (unbiased == 0), Source.FALLBACK, Source.UNCOUPLED)
    return np.insert(records, SOURCE, np.where(np.isnan(longest), without_pairs, Source.SWEEPS), 1)


class History:
    """What each update cost and whether it was unbiased, and the validation curve.

    `len(history)` is the number of updates.

    Attributes:
        updates_per_epoch: The number of batches in an epoch.
        validation_method: The `Estimate.method` of the two curves, or None. If they differ, it is
            the less exact.
        best_epoch: The epoch after which the validation score was highest, or None.
        balancing: What balancing gained and cost, or None if the run did not end with it.
        rollbacks: The updates after which the model had fallen below independent sites, so that
            default training went back to an earlier one and halved its rate.
    """

    def __init__(self, updates_per_epoch: int) -> None:
        self.updates_per_epoch = updates_per_epoch
        self.validation_method: str | None = None
        self.best_epoch: int | None = None
        self.balancing: Balancing | None = None
        self.rollbacks: list[int] = []
        self._store = np.empty((0, N_COLUMNS))
        self._count = 0
        self._scores = np.empty((0, 3))  # Epoch, training and validation.

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"balancing": None, "rollbacks": []} | state)
        self._store = with_sources(self._records, bool(self.pilot_sweeps.any()))

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        # Rounded down, so that 100% means every update.
        share = 1000 * int(self.unbiased.sum()) // max(len(self), 1) / 1000
        return f"<History: {len(self):,} updates, {share:.1%} unbiased>"

    @property
    def _records(self) -> Doubles:
        return self._store[: self._count]

    def _extend(self, records: Doubles) -> None:
        end = self._count + len(records)
        if end > len(self._store):
            self._store = np.concatenate([self._records, np.empty((end, N_COLUMNS))])
        self._store[self._count : end] = records
        self._count = end

    def _total_sweeps(self) -> float:
        return float(self._records[:, :2].sum())

    @property
    def sweeps(self) -> Indices:
        """The sweeps of each update, counting every rung of every chain."""
        return self._records[:, 0].astype(np.int64)

    @property
    def pilot_sweeps(self) -> Indices:
        """The further sweeps that each update made for tuning."""
        return self._records[:, 1].astype(np.int64)

    @property
    def n_truncated(self) -> Indices:
        """The pairs that each update cut off."""
        return self._records[:, 2].astype(np.int64)

    @property
    def unbiased(self) -> NDArray[np.bool_]:
        """Whether each update's gradient was unbiased, in the sense of `Stats.unbiased`."""
        return self._records[:, 3].astype(bool)

    @property
    def coupling(self) -> NDArray[np.str_]:
        """How each update's pairs were coupled: "gibbs" or "annealed", or "" if it had none."""
        names = np.array([COUPLINGS.get(source, "") for source in Source])
        return np.take(names, self._records[:, SOURCE].astype(int))

    @property
    def fell_back(self) -> NDArray[np.bool_]:
        """Whether each update came from `UCD`'s fallback."""
        return np.equal(self._records[:, SOURCE], Source.FALLBACK)

    @property
    def mean_meeting_time(self) -> Doubles:
        """The mean over the pairs that met in each update; NaN where there were none."""
        return self._records[:, 4].copy()

    @property
    def max_meeting_time(self) -> Doubles:
        """The longest in each update: infinite if a pair was cut off, NaN with no pairs."""
        return self._records[:, 5].copy()

    @property
    def seconds(self) -> Doubles:
        """The time spent on updates up to the end of each: no callbacks, scores or balancing."""
        return self._records[:, -1].copy()

    @property
    def unbiased_fraction(self) -> float:
        """The share of updates that were unbiased. Below 1, the run as a whole was biased."""
        return float(self.unbiased.mean()) if len(self) else 0.0

    @property
    def validation_epochs(self) -> Indices:
        """The epochs after which the model was scored."""
        return self._scores[:, 0].astype(np.int64)

    @property
    def training(self) -> Doubles:
        """The score then of up to 1,024 training rows."""
        return self._scores[:, 1].copy()

    @property
    def validation(self) -> Doubles:
        """The score then of the validation data."""
        return self._scores[:, 2].copy()


@dataclass(frozen=True)
class Status:
    """What a callback is given after each epoch.

    Attributes:
        model: The model, with its present parameters. A callback may change them.
        epoch: The number of finished epochs.
        update: The number of finished updates.
        history: The record so far.
    """

    model: Model
    epoch: int
    update: int
    history: History
