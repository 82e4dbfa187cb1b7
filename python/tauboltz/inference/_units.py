"""The law of each type of unit in a field: density proportional to exp(field·state - own energy).

A state is a row of features: the value itself, or for a Potts unit one indicator for each state.
Everything keeps the precision of the fields that it is given.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator
from scipy.special import erfcx, log_ndtr, logsumexp, ndtri_exp

from tauboltz._types import Array

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def total(terms: Array) -> Array:
    """Sum over the last axis in double precision."""
    return np.asarray(terms.sum(axis=-1, dtype=np.float64))


class Hidden(ABC):
    """Units that can be summed out."""

    @abstractmethod
    def log_partition(self, fields: Array) -> Array:
        """The log of the sum over all states, for each row of fields."""

    @abstractmethod
    def mean(self, fields: Array) -> Array:
        """The expected state."""

    @abstractmethod
    def draw(self, fields: Array, random: Generator) -> Array:
        """A random state."""

    def average(self, fields: Array, n_replicas: int, random: Generator) -> Array:
        """The average of several independent states."""
        return np.asarray(sum(self.draw(fields, random) for _ in range(n_replicas)) / n_replicas)


class Visible(ABC):
    """Units that can be inferred. `width` counts the features of one unit."""

    width = 1

    @abstractmethod
    def draw_at(self, fields: Array, beta: float, random: Generator) -> Array:
        """A random state at an inverse temperature."""

    @abstractmethod
    def log_partition_at(self, fields: Array, beta: float) -> Array:
        """The log of the normaliser of `draw_at`."""

    def own_energy(self, states: Array) -> Array | float:
        return 0.0

    def features(self, values: Array) -> Array:
        return values

    def values(self, states: Array) -> Array:
        return states


class Discrete(Visible):
    """Units with a few `levels`, whose features are the rows of `table`."""

    levels: Array
    table: Array

    def scores(self, fields: Array) -> Array:
        """field·state for each unit and level, on two last axes."""
        return np.asarray(self.by_unit(fields) @ self.table.T.astype(fields.dtype))

    def by_unit(self, features: Array) -> Array:
        return features.reshape(*features.shape[:-1], features.shape[-1] // self.width, self.width)

    def from_codes(self, codes: Array) -> Array:
        """The features of units that are at these positions among the levels."""
        return np.asarray(
            self.table[codes].reshape(*codes.shape[:-1], codes.shape[-1] * self.width)
        )

    def codes(self, states: Array) -> Array:
        return np.asarray(self.scores(states - 0.5).argmax(axis=-1))

    def values(self, states: Array) -> Array:
        return np.asarray(self.levels[self.codes(states)])

    def log_partition_at(self, fields: Array, beta: float) -> Array:
        return total(logsumexp(beta * self.scores(fields), axis=-1))


class TwoLevels(Discrete, Hidden):
    """Binary units, whose low level is 0, and spins, whose low level is -1."""

    def __init__(self, low: int) -> None:
        self.low, self.span = low, 1 - low
        self.levels = np.array([low, 1], np.float32)
        self.table = self.levels[:, None]

    def _share_high(self, fields: Array) -> Array:
        # The logistic function, through tanh: NumPy vectorises that, and it cannot overflow.
        return np.asarray(0.5 + 0.5 * np.tanh(self.span / 2 * fields))

    def log_partition(self, fields: Array) -> Array:
        larger = np.maximum(fields, self.low * fields)
        return total(larger + np.log1p(np.exp(-self.span * np.abs(fields))))

    def mean(self, fields: Array) -> Array:
        return np.asarray(self.low + self.span * self._share_high(fields))

    def draw(self, fields: Array, random: Generator) -> Array:
        high = random.random(fields.shape, np.float32) < self._share_high(fields)
        return np.asarray(self.low + self.span * high.astype(fields.dtype))

    def average(self, fields: Array, n_replicas: int, random: Generator) -> Array:
        if n_replicas <= 8:  # A binomial draw costs as much as about eight plain ones.
            return super().average(fields, n_replicas, random)
        n_high = np.asarray(random.binomial(n_replicas, self._share_high(fields)), fields.dtype)
        return np.asarray(self.low + self.span / n_replicas * n_high)

    def draw_at(self, fields: Array, beta: float, random: Generator) -> Array:
        return self.draw(beta * fields, random)


class Potts(Discrete):
    def __init__(self, n_states: int) -> None:
        self.width = n_states
        self.levels = np.arange(n_states, dtype=np.float32)
        self.table = np.eye(n_states, dtype=np.float32)

    def features(self, values: Array) -> Array:
        return self.from_codes(values.astype(np.intp))

    def draw_at(self, fields: Array, beta: float, random: Generator) -> Array:
        # The largest score after adding Gumbel noise is a draw from the softmax.
        noisy = self.by_unit(beta * fields + random.gumbel(size=fields.shape))
        return self.from_codes(noisy.argmax(axis=-1))


class Gaussian(Visible, Hidden):
    """Units of own energy x²/2."""

    def own_energy(self, states: Array) -> Array:
        return total(states**2) / 2

    def log_partition_at(self, fields: Array, beta: float) -> Array:
        return total(beta / 2 * fields**2 + LOG_ROOT_TWO_PI - math.log(beta) / 2)

    def draw_at(self, fields: Array, beta: float, random: Generator) -> Array:
        noise = random.standard_normal(fields.shape, np.float32)
        return np.asarray(fields + noise / math.sqrt(beta))

    def log_partition(self, fields: Array) -> Array:
        return self.log_partition_at(fields, 1.0)

    def mean(self, fields: Array) -> Array:
        return fields

    def draw(self, fields: Array, random: Generator) -> Array:
        return self.draw_at(fields, 1.0, random)

    def average(self, fields: Array, n_replicas: int, random: Generator) -> Array:
        return self.draw_at(fields, n_replicas, random)


class Relu(Hidden):
    """Units of own energy x²/2 that cannot be negative."""

    def log_partition(self, fields: Array) -> Array:
        exact = fields.astype(np.float64)  # The first two terms cancel for very negative fields.
        return total(exact**2 / 2 + log_ndtr(exact) + LOG_ROOT_TWO_PI)

    def mean(self, fields: Array) -> Array:
        return np.asarray(fields + math.sqrt(2 / math.pi) / erfcx(-fields / math.sqrt(2)))

    def draw(self, fields: Array, random: Generator) -> Array:
        # Inverts the distribution function, in logarithms so that the far tail keeps its digits.
        log_tail = log_ndtr(fields.astype(np.float64)) - random.standard_exponential(fields.shape)
        return np.asarray(fields - ndtri_exp(log_tail), fields.dtype)


HIDDEN: dict[str, Hidden] = {
    "binary": TwoLevels(0),
    "spin": TwoLevels(-1),
    "gaussian": Gaussian(),
    "relu": Relu(),
}
