"""`compare`: runs each check on the samples, and again on held-out rows."""

import math
from typing import Any

import numpy as np

from tauboltz import _checks, _progress
from tauboltz._compare import groups, inputs, neighbours
from tauboltz._compare.comparison import Comparison
from tauboltz._compare.features import Features
from tauboltz._compare.figure import Panels
from tauboltz._compare.pool import thin
from tauboltz._compare.selection import Selection, select
from tauboltz._types import Doubles

MOST_PAIRED = 1024  # Features, which make half a million pairs.
MOST_FITTED_CELLS = 2**24
MOST_DRAWN_ROWS, MOST_DRAWN_PAIRS = 3000, 20_000
FLAT = 1e-12  # Correlations that spread less than this are all alike.
N_STAGES = 5


def compare(
    samples: Any,
    data: Any,
    held_out: Any = None,
    *,
    n_states: int | None = None,
    seed: int | None = 0,
    progress: bool | None = None,
) -> Comparison:
    """Check samples against data, and put each score beside that of held-out rows.

    Samples and held-out rows are cut to the same number, so that their scores are equally noisy.
    Of large inputs, random rows, pairs and columns are used. Bits, spins and grey levels keep
    their one scale; other columns become standard scores. NaN is a gap.

    Weights count. If all are whole numbers, they are repeats of a row.

    Args:
        samples: Rows from a model: anything that `Dataset` takes, or a `Dataset`.
        data: The training rows. If they have labels, from 2 to 30 classes, the shares are of
            those. Otherwise they are of k-means clusters.
        held_out: Real rows that the model never saw. By default, up to a third of `data` is set
            aside in their place.
        n_states: Says that the values 0 to `n_states - 1` are categories and not amounts. An
            alphabet says so too.
        seed: Chooses the rows, pairs and columns. None gives another choice at each call.
        progress: Whether to show a bar. By default, in a long wait on a terminal or in a notebook.

    Raises:
        ValueError: If the columns or alphabets differ, or a set has too few rows.
    """
    generator = _checks.generator(seed)
    sets = inputs.checked(samples=samples, data=data, held_out=held_out)
    n_states = inputs.count_states(sets, n_states)
    with _progress.bar(_progress.check_progress(progress), "comparing", N_STAGES) as advance:
        chosen = select(sets, n_states, generator, advance)
        if n_states:
            features = Features.of_categories(chosen.data.shape[1], n_states)
        else:
            features = Features.of_amounts(chosen.data, chosen.weights)
        means = np.array([features.means(*each) for each in chosen.weighted])
        centre = np.nan_to_num(means[0])
        advance(1)
        pairs = _pairs(chosen, features, means, generator)
        advance(1)
        points, variances = _project(chosen, features, centre, generator)
        names, shares, on_groups = _shares(chosen, points, generator)
        advance(1)
        halves = _adversarial(chosen, features, centre)

    means, pairs = (each[:, ~np.isnan(each).any(axis=0)] for each in (means, pairs))
    scores = [
        {
            "share_error": float(np.abs(shares[side] - shares[0]).sum() / 2),
            "mean_error": _root_mean_square(means[side] - means[0]),
            "pair_error": _root_mean_square(pairs[side] - pairs[0]),
            "pair_pearson": _pearson(pairs[side], pairs[0]),
            "adversarial_accuracy": sum(half) / 2,
            "adversarial_data": half[0],
            "adversarial_samples": half[1],
            "copies": copies,
        }
        for side, half, copies in zip((1, 2), halves, chosen.copies, strict=True)
    ]
    notes = [on_groups, *chosen.notes]
    if features.is_standardised:
        notes.append("Each column is in units of the data's standard deviation.")
    points[0] = points[0][thin(chosen.weights, MOST_DRAWN_ROWS, generator)[0]]
    panels = Panels(
        points=[each[:MOST_DRAWN_ROWS, :2].copy() for each in points],
        variances=variances[:2],
        means=means,
        pairs=pairs[:, generator.permutation(pairs.shape[1])[:MOST_DRAWN_PAIRS]],
        is_standardised=features.is_standardised,
        are_categories=n_states is not None,
    )
    return Comparison(
        scores=scores[0],
        held_out_scores=scores[1],
        shares={
            name: dict(zip(("data", "samples", "held_out"), each, strict=True))
            for name, each in zip(names, shares.T.tolist(), strict=True)
        },
        n_rows=len(chosen.judged[0]),
        n_data_rows=len(chosen.data),
        notes=notes,
        _panels=panels,
    )


def _pairs(
    chosen: Selection, features: Features, means: Doubles, generator: np.random.Generator
) -> Doubles:
    """Return each set's connected correlations, among random features if there are many."""
    paired = np.sort(generator.permutation(len(features))[:MOST_PAIRED])
    sides = zip(chosen.weighted, means[:, paired], strict=True)
    return np.array([features[paired].covariances(*each, own) for each, own in sides])


def _project(
    chosen: Selection, features: Features, centre: Doubles, generator: np.random.Generator
) -> tuple[list[Doubles], Doubles]:
    """Return each set on the data's leading components, and their shares of the variance."""
    fitted, weights = thin(chosen.weights, MOST_FITTED_CELLS // len(features), generator)
    centred = np.empty((len(fitted), len(features)))
    for block, part in features.blocks(chosen.data[fitted], centre):
        centred[block] = part - centre
    directions, variances = groups.components(centred, weights, generator)
    points = [
        np.concatenate([part @ directions for _, part in features.blocks(rows, centre)])
        for rows, _ in chosen.weighted
    ]
    return [each - centre @ directions for each in points], variances


def _shares(
    chosen: Selection, points: list[Doubles], generator: np.random.Generator
) -> tuple[list[str], Doubles, str]:
    """Return the names of the groups, each set's shares of them, and a note on what they are."""
    classes = None if chosen.labels is None else groups.classes(chosen.labels)
    if classes:
        names, codes = classes
        classify = groups.discriminant(points[0], chosen.weights, codes)
        right = chosen.weights @ (classify(points[0]) == codes)
        note = (
            "Shares are of the labels that a linear classifier gives, to the data too. "
            f"It is right on {right:.0%} of the data."
        )
    else:
        classify = groups.clusters(points[0], chosen.weights, generator)
        names = [f"cluster {number + 1}" for number in range(len(classify.offsets))]
        note = "Shares are of k-means clusters on the data's leading principal components."
        if chosen.labels is not None:
            note += f" Its labels are not used: they must be 2 to {groups.MOST_LABELS} classes."
    # The data is classified as the others are, so that the classifier's mistakes cancel.
    shares = [
        np.bincount(classify(each), weights, len(names))
        for each, (_, weights) in zip(points, chosen.weighted, strict=True)
    ]
    return names, np.array(shares), note


def _adversarial(
    chosen: Selection, features: Features, centre: Doubles
) -> list[tuple[float, float]]:
    rivals = features(chosen.rivals, centre)
    among_data = neighbours.within(rivals)
    return [
        neighbours.accuracies(rivals, among_data, features(rows[: len(rivals)], centre))
        for rows in chosen.judged
    ]


def _root_mean_square(errors: Doubles) -> float:
    return math.sqrt(np.mean(errors**2)) if len(errors) else math.nan


def _pearson(found: Doubles, wanted: Doubles) -> float:
    if len(found) < 2 or min(found.std(), wanted.std()) < FLAT:
        return math.nan
    return float(np.corrcoef(found, wanted)[0, 1])
