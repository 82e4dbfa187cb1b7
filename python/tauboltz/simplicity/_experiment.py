"""The clone experiment: train one learner on real data and on its clones, and test on real data."""

import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tauboltz import _checks
from tauboltz._axes import axes
from tauboltz._types import Doubles
from tauboltz.simplicity._clones import KINDS, clone_rows
from tauboltz.simplicity._rows import WeightedRows, read_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class CloneCurves:
    """Scores on real test data during training.

    Attributes:
        updates: The updates after which the learner was scored.
        scores: For "real" and for each kind of clone, an array of repeats x updates.
    """

    updates: NDArray[np.int64]
    scores: dict[str, Doubles]

    def parting(self, kind: str, *, tolerance: float = 0.01) -> int | None:
        """Return the update from which a clone's mean score stays below the real data's.

        It must stay lower by more than `tolerance`. The result is None if the run ends otherwise.
        """
        _checks.choice("kind", kind, [name for name in self.scores if name != "real"])
        gap = self.scores["real"].mean(axis=0) - self.scores[kind].mean(axis=0)
        behind = gap > _checks.real("tolerance", tolerance, 0)
        for_good = np.logical_and.accumulate(behind[::-1])[::-1]
        return int(self.updates[for_good][0]) if for_good.any() else None

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each mean curve, with the range of its repeats, and return the axes."""
        ax = axes(ax)
        for name, scores in self.scores.items():
            style: dict[str, Any] = {"color": "black"} if name == "real" else {}
            label = "real data" if name == "real" else f"{name} clone"
            (line,) = ax.plot(self.updates, scores.mean(axis=0), label=label, **style)
            low, high = scores.min(axis=0), scores.max(axis=0)
            ax.fill_between(self.updates, low, high, color=line.get_color(), alpha=0.15, lw=0)
        ax.set(xscale="log", xlabel="updates", ylabel="score on real test data")
        ax.legend(title="trained on")
        return ax


def _batches(shares: Doubles, size: int, random: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """Endless batches of one size: shuffled epochs, or draws by weight if the weights differ."""
    size = min(size, len(shares))
    while True:
        if np.ptp(shares) == 0:
            order = random.permutation(len(shares))
        else:
            order = random.choice(len(shares), len(shares), p=shares)
        yield from order[: len(order) - len(order) % size].reshape(-1, size)


def _learning_curve(
    learner: Any,
    rows: WeightedRows,
    batches: Iterator[NDArray[np.intp]],
    updates: NDArray[np.int64],
    options: dict[str, Any],
    score: Callable[[Any], float],
) -> list[float]:
    scores = []
    for n_updates in np.diff(updates, prepend=0):
        for _ in range(n_updates):
            batch = next(batches)
            labels = () if rows.labels is None else (rows.labels[batch],)
            learner.partial_fit(rows.values[batch], *labels, **options)
        scores.append(float(score(learner)))
    return scores


def clone_experiment(
    learner: Any,
    X: Any,
    y: ArrayLike | None,
    X_test: Any,
    y_test: ArrayLike | None,
    *,
    kinds: Sequence[str] = ("isotropic", "gaussian"),
    n_updates: int = 1000,
    batch_size: int = 64,
    n_scores: int = 25,
    n_repeats: int = 1,
    score: Callable[[Any, Doubles, Any], float] | None = None,
    clip: bool = False,
    seed: int | None = None,
) -> CloneCurves:
    """Find out when a learner starts to use statistics that a clone lacks.

    Copies of the learner train on the real data and on each clone, and all are scored on real
    test data. While two curves agree, the learner has gained nothing from what that clone omits.

    Args:
        learner: Anything with `partial_fit(X, y)`, or `partial_fit(X)` for unlabelled data. It
            is copied as it stands, so it may be pre-trained, and is itself left unchanged. Seed
            it, so that every copy starts from the same weights.
        X, y: Training rows and class labels; `y` is None for unlabelled rows or a Dataset's own.
        X_test, y_test: Real held-out rows and labels, likewise. Their weights are not used.
        kinds: The clones, as in `clone`.
        n_updates: Calls of `partial_fit` in each run.
        batch_size: Rows in each call.
        n_scores: At most this many scores a run, evenly spaced in the logarithm of the update.
        n_repeats: Runs of each curve, each with fresh clones and another order of rows.
        score: `score(learner, X_test, y_test)`, higher being better. By default `learner.score`.
        clip: Cut the clones to the range of `X`.
        seed: Fixes the clones and the order of rows.

    Returns:
        The curves.
    """
    if not hasattr(learner, "partial_fit"):
        raise TypeError(f"{type(learner).__name__} has no partial_fit, so it cannot train in steps")
    if score is None and not hasattr(learner, "score"):
        raise TypeError(f"{type(learner).__name__} has no score method; pass score=")
    kinds = [kinds] if isinstance(kinds, str) else kinds
    names = ["real", *dict.fromkeys(_checks.choice("each kind", kind, KINDS) for kind in kinds)]
    n_updates = _checks.integer("n_updates", n_updates)
    batch_size = _checks.integer("batch_size", batch_size)
    n_scores = _checks.integer("n_scores", n_scores)
    n_repeats = _checks.integer("n_repeats", n_repeats)
    real, test = read_rows(X, y), read_rows(X_test, y_test, "X_test")
    if test.values.shape[1] != real.values.shape[1]:
        raise ValueError(
            f"X_test has {test.values.shape[1]} columns, but X has {real.values.shape[1]}"
        )
    if real.labels is not None and test.labels is None:
        raise ValueError("the training rows have labels, but the test rows do not; pass y_test")

    def test_score(trained: Any) -> float:
        if score is not None:
            return score(trained, test.values, test.labels)
        return float(trained.score(test.values, *(() if test.labels is None else (test.labels,))))

    options = {}
    if real.labels is not None and "classes" in inspect.signature(learner.partial_fit).parameters:
        options["classes"] = np.unique(real.labels)
    updates = np.unique(np.geomspace(n_updates, 1, n_scores).round().astype(np.int64))
    random = _checks.generator(seed)
    scores = {name: np.empty((n_repeats, len(updates))) for name in names}
    for repeat in range(n_repeats):
        # Clones keep their labels in place, so one order gives every curve the same label batches.
        order_seed = random.integers(2**63)
        # The clones go first, so that data which cannot be cloned fail before the longest wait.
        for name in reversed(names):
            rows = real
            if name != "real":
                values, labels = clone_rows(real, name, None, clip, random)
                rows = WeightedRows(values, np.full(len(values), 1 / len(values)), labels)
            batches = _batches(rows.shares, batch_size, np.random.default_rng(order_seed))
            scores[name][repeat] = _learning_curve(
                copy.deepcopy(learner), rows, batches, updates, options, test_score
            )
    return CloneCurves(updates, scores)
