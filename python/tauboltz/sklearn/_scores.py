"""Each row's log pseudo-likelihood (Besag 1975), estimated from a few of its features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit
from sklearn.utils import gen_batches

N_FLIPS = 16
BLOCK_ENTRIES = 2**15


def pseudo_likelihoods(model: Any, rows: Any, random: np.random.RandomState) -> NDArray[Any]:
    """Estimate the sum over features of log p(feature | the others), for a fitted `BernoulliRBM`.

    The flipped features are evenly spaced from a start that is a random hash of the row. Each is
    then as likely as any other, and a row's score does not depend on its neighbours.
    """
    weights = np.ascontiguousarray(np.transpose(model.components_))
    n_features, n_hidden = weights.shape
    n_flips = min(N_FLIPS, n_features)
    keys, shift = random.randint(n_features, size=n_features), random.randint(n_features)
    totals = np.zeros(rows.shape[0], np.result_type(weights, np.float32))
    for batch in gen_batches(rows.shape[0], max(BLOCK_ENTRIES // n_hidden, 1)):
        block = rows[batch].astype(totals.dtype)
        starts = (block > 0.5) @ keys + shift
        fields = block @ weights + model.intercept_hidden_
        before = softplus(fields)
        for flip in range(n_flips):
            features = (starts + flip * n_features // n_flips) % n_features
            change = 1 - 2 * np.asarray(block[np.arange(len(features)), features]).ravel()
            after = softplus(fields + change[:, None] * weights[features])
            gain = change * np.take(model.intercept_visible_, features) + (after - before).sum(1)
            totals[batch] += log_expit(-gain)
    return np.asarray(totals * (n_features / n_flips))


def softplus(fields: NDArray[Any]) -> NDArray[Any]:
    """Return log(1 + exp(fields)), several times as fast as np.logaddexp does."""
    return np.asarray(np.maximum(fields, 0) + np.log1p(np.exp(-np.abs(fields))))
