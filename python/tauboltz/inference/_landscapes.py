"""The energy over the free units of rows that share their clamped columns, and moves on it.

Arrays are rows x chains x features, with an axis of one where they are shared. Annealing follows
a path of laws whose `progress` runs from 0, where only the bias acts, to 1, exp(-beta energy).
"""

import copy
import math
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from tauboltz._types import Array
from tauboltz.inference._units import Hidden, Visible, total

# At a fractional beta each sweep proposes to redraw one of these shares of the units.
PROPOSAL_SHARES = (1.0, 0.25, 0.06)


def _product(states: Array, matrix: Array) -> Array:
    """One matrix product, where `@` would make a small one for each row."""
    flat = states.reshape(math.prod(states.shape[:-1]), states.shape[-1]) @ matrix
    return np.asarray(flat.reshape(*states.shape[:-1], matrix.shape[1]))


class Chains(NamedTuple):
    """States, with the fields that they cause."""

    states: Array
    fields: Array


class Landscape(ABC):
    """energy = own energy - bias·state - the weights' gain, up to a constant for each row."""

    def __init__(self, units: Visible, weights: Array, bias: Array) -> None:
        self.units = units
        self.weights = weights
        self.bias = np.asarray(bias[:, None], weights.dtype)

    @abstractmethod
    def chains(self, states: Array) -> Chains:
        """Work out the fields of these states."""

    @abstractmethod
    def gain(self, chains: Chains) -> Array:
        """How much the weights lower the energy."""

    @abstractmethod
    def gains_after(self, chain: Chains, steps: Array) -> Array:
        """The gain of one chain after each of units x moves x width steps, taken alone."""

    @abstractmethod
    def sweep(self, chains: Chains, progress: float, beta: float, random: Generator) -> Chains:
        """A move that leaves the law at this point of the path unchanged."""

    def cool(self, chains: Chains, beta: float, random: Generator) -> Chains:
        """A move for the search, which need only come near the law at this beta."""
        return self.sweep(chains, 1.0, beta, random)

    def path_gain(self, chains: Chains, progress: float, beta: float) -> Array:
        """The weights' part in the log-density along the path."""
        return progress * beta * self.gain(chains)

    def energy(self, chains: Chains) -> Array:
        linear = total(self.bias * chains.states)
        return self.units.own_energy(chains.states) - linear - self.gain(chains)

    def row(self, index: int) -> Self:
        """The landscape of one row."""
        one = copy.copy(self)
        one.bias = self.bias[index, None]
        return one


class Couplings(Landscape):
    """A Boltzmann machine, whose weights are symmetric couplings."""

    def chains(self, states: Array) -> Chains:
        return Chains(states, _product(states, self.weights))

    def gain(self, chains: Chains) -> Array:
        return total(chains.states * chains.fields) / 2

    def gains_after(self, chain: Chains, steps: Array) -> Array:
        return np.asarray(self.gain(chain) + steps[..., 0] * chain.fields.reshape(-1, 1))

    def sweep(self, chains: Chains, progress: float, beta: float, random: Generator) -> Chains:
        states = chains.states.copy()
        for unit, couplings in enumerate(progress * self.weights):
            fields = self.bias[..., unit] + states @ couplings
            states[..., unit] = self.units.draw_at(fields, beta, random)
        return self.chains(states)


class HiddenLayer(Landscape):
    """An RBM with its hidden units summed out.

    For a whole number beta, exp(-beta energy) is the marginal of an RBM with beta replicas of the
    hidden layer (Doucet, Godsill and Robert 2002), so block Gibbs sampling serves. Scaling the
    parameters by beta would instead lead to the joint mode of both layers. For other values, the
    next whole number of weaker replicas proposes, and a Metropolis test corrects.
    """

    def __init__(
        self, units: Visible, weights: Array, bias: Array, hidden: Hidden, hidden_bias: Array
    ) -> None:
        super().__init__(units, weights, bias)
        self.hidden = hidden
        self.hidden_bias = np.asarray(hidden_bias[:, None], weights.dtype)

    def row(self, index: int) -> Self:
        one = super().row(index)
        one.hidden_bias = self.hidden_bias[index, None]
        return one

    def chains(self, states: Array) -> Chains:
        return Chains(states, self.hidden_bias + _product(states, self.weights))

    def gain(self, chains: Chains) -> Array:
        return self.hidden.log_partition(chains.fields)

    def gains_after(self, chain: Chains, steps: Array) -> Array:
        weights = self.weights.reshape(len(steps), self.units.width, -1)
        shifts = steps * weights if self.units.width == 1 else steps @ weights
        return self.hidden.log_partition(chain.fields + shifts)

    def _replica_gain(self, chains: Chains, strength: float, beta: float) -> Array:
        n_replicas = math.ceil(beta)
        return n_replicas * self.hidden.log_partition(strength * beta / n_replicas * chains.fields)

    def _shortfall(self, chains: Chains, beta: float) -> Array:
        """What the replicas at full strength lack of the log-density; zero for a whole beta."""
        return beta * self.gain(chains) - self._replica_gain(chains, 1.0, beta)

    def path_gain(self, chains: Chains, progress: float, beta: float) -> Array:
        gain = self._replica_gain(chains, progress, beta)
        return gain if beta.is_integer() else gain + progress * self._shortfall(chains, beta)

    def visible_fields(self, hidden_states: Array, progress: float = 1.0) -> Array:
        return np.asarray(self.bias + progress * _product(hidden_states, self.weights.T))

    def sweep(self, chains: Chains, progress: float, beta: float, random: Generator) -> Chains:
        n_replicas = math.ceil(beta)
        fields = progress * beta / n_replicas * chains.fields
        hidden_states = self.hidden.average(fields, n_replicas, random)
        drawn = self.units.draw_at(self.visible_fields(hidden_states, progress), beta, random)
        if beta.is_integer():
            return self.chains(drawn)
        # Large models accept only small moves. Redrawing any subset is reversible too.
        shape = (*drawn.shape[:2], drawn.shape[2] // self.units.width)
        chosen = random.random(shape) < random.choice(PROPOSAL_SHARES)
        proposal = self.chains(np.where(chosen.repeat(self.units.width, 2), drawn, chains.states))
        change = progress * (self._shortfall(proposal, beta) - self._shortfall(chains, beta))
        accepted = (change > -random.standard_exponential(change.shape))[..., None]
        return Chains(*(np.where(accepted, *pair) for pair in zip(proposal, chains, strict=True)))

    def cool(self, chains: Chains, beta: float, random: Generator) -> Chains:
        # One shrunken draw has the mean and variance of the average of beta replicas.
        mean = self.hidden.mean(chains.fields)
        hidden_states = mean + (self.hidden.draw(chains.fields, random) - mean) / math.sqrt(beta)
        return self.chains(self.units.draw_at(self.visible_fields(hidden_states), beta, random))
