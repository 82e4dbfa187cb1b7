"""Models with far modes and both layers too wide to enumerate, whose laws are known all the same.

Each has a `model`, its `log_z`, exact draws, and a `mode` for each row.
"""

import itertools

import numpy as np
from scipy import linalg, special

import oracle
import tauboltz as tb


def log_choose(n, k):
    return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)


class Groups:
    """An RBM whose hidden units come in groups of identical ones, so only their counts matter."""

    def __init__(self, patterns, visible_bias, hidden_bias, size, visible="binary"):
        self.visible, self.patterns, self.size = visible, patterns, size
        self.model = tb.RBM.from_arrays(
            patterns.repeat(size, -1), visible_bias, np.repeat(hidden_bias, size), visible=visible
        )
        weights, hidden_bias = self.model.weights[..., ::size], self.model.hidden_bias[::size]
        self.counts = np.array(list(itertools.product(range(size + 1), repeat=len(hidden_bias))))
        self.fields = self.model.visible_bias + np.moveaxis(weights @ self.counts.T, -1, 0)
        if visible == "potts":
            sites = special.logsumexp(self.fields, axis=2)
        else:
            sites = oracle.log_partition(visible, self.fields)
        self.log_masses = log_choose(size, self.counts).sum(1) + self.counts @ hidden_bias
        self.log_masses += sites.sum(1)
        self.log_z = special.logsumexp(self.log_masses)

    def corner(self, counts):
        return (2 * counts > self.size) @ 2 ** np.arange(counts.shape[1])

    def draw(self, n, seed=0, corner=None):
        rng = np.random.default_rng(seed)
        is_allowed = (corner is None) | (self.corner(self.counts) == corner)
        chances = special.softmax(np.where(is_allowed, self.log_masses, -np.inf))
        fields = self.fields[rng.choice(len(chances), n, p=chances)]
        if self.visible == "potts":
            return (fields + rng.gumbel(size=fields.shape)).argmax(2)
        if self.visible == "gaussian":
            return fields + rng.normal(size=fields.shape)
        if self.visible == "spin":
            return np.sign(2 * fields + rng.logistic(size=fields.shape))
        return 1.0 * (fields + rng.logistic(size=fields.shape) > 0)

    def mode(self, rows):
        return self.corner(self.size * self.model.transform(rows)[:, :: self.size])


def groups(visible, seed=0, n_groups=2, size=40, n_visible=120):
    """Each group is nearly all on or all off, and the corners' masses differ severalfold."""
    rng = np.random.default_rng(seed)
    shape = (n_visible, 4) if visible == "potts" else (n_visible,)
    strength = {"binary": 6, "spin": 3, "potts": 4, "gaussian": 2}[visible] / size
    patterns = strength * rng.choice([-1.0, 1.0], (*shape, n_groups))
    own = np.arange(n_visible) % n_groups
    patterns *= (own[:, None] == np.arange(n_groups)).reshape(-1, *[1] * (len(shape) - 1), n_groups)
    visible_bias = -size * patterns.sum(-1) / 2
    centre = {"binary": 1 / 2, "potts": 1 / 4}.get(visible, 0)
    hidden_bias = -centre * patterns.reshape(-1, n_groups).sum(0) + rng.normal(size=n_groups) / size
    return Groups(patterns, visible_bias, hidden_bias, size, visible)


def far_heavy_mode(seed=None):
    """Nearly all the mass is in corner 1, which neither corner 0 nor noise leads to.

    With a seed, random visible units are turned round, so that the mode is not "all on".
    """
    is_turned = np.random.default_rng(seed).random(80) < (0 if seed is None else 0.5)
    signs = np.where(is_turned, -1.0, 1.0)
    return Groups(signs[:, None] / 4, -2 * signs, [-17.935 + is_turned.sum() / 4], 80)


class Copies:
    """Independent copies of a small RBM. A row's mode counts the copies in the likelier half."""

    def __init__(self, small, n_copies):
        self.law, self.n_copies = oracle.Law(small), n_copies
        weights = small.weights.reshape(-1, small.n_hidden)
        self.model = tb.RBM.from_arrays(
            linalg.block_diag(*[weights] * n_copies).reshape(
                -1, *small.weights.shape[1:-1], n_copies * small.n_hidden
            ),
            np.concatenate([small.visible_bias] * n_copies),
            np.tile(small.hidden_bias, n_copies),
            visible=small.visible,
            hidden=small.hidden,
        )
        if small.visible == "gaussian":
            self.model.visible_log_precision = np.tile(small.visible_log_precision, n_copies)
        self.log_z = n_copies * self.law.log_z
        self.border = self.law.probabilities @ self.law.fields(self.law.states)[:, 0]

    def draw(self, n, seed=0):
        return self.law.draw(n * self.n_copies, seed).reshape(n, -1)

    def mode(self, rows):
        fields = self.law.fields(rows.reshape(len(rows) * self.n_copies, -1))[:, 0]
        return (fields > self.border).reshape(len(rows), -1).sum(1)


class Magnet:
    """A Boltzmann machine with equal couplings, up to signs, far below its critical temperature."""

    def __init__(self, n=60, coupling=0.05, field=0.01):
        self.signs = np.random.default_rng(0).choice([-1.0, 1.0], n)
        couplings = coupling * (np.outer(self.signs, self.signs) - np.eye(n))
        self.model = tb.BoltzmannMachine.from_arrays(couplings, field * self.signs)
        totals = 2 * np.arange(n + 1) - n
        self.log_masses = log_choose(n, np.arange(n + 1)) + coupling * (totals**2 - n) / 2
        self.log_masses += field * totals
        self.log_z = special.logsumexp(self.log_masses)

    def draw(self, n, seed=0):
        rng, width = np.random.default_rng(seed), len(self.signs)
        n_up = rng.choice(width + 1, n, p=special.softmax(self.log_masses))
        return self.signs * np.where(rng.random((n, width)).argsort(1) < n_up[:, None], 1, -1)

    def mode(self, rows):
        return 1 * (rows @ self.signs > 0)


def fit_of_shares(law, samples):
    """The p-value of the samples' shares of the modes, against fifty times as many exact draws."""
    exact, found = law.mode(law.draw(50 * len(samples), seed=99)), law.mode(samples)
    size = max(exact.max(), found.max()) + 1
    shares = np.bincount(exact, minlength=size) / len(exact)
    return oracle.fit(np.bincount(found, minlength=size), shares)
