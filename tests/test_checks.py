"""The checks that every module shares."""

import pytest

import tauboltz as tb
from tauboltz import cdtau, inference, overfitting, simplicity

SEEDED = {
    "core": lambda seed: tb.RBM(2, 2, seed=seed),
    "datasets": lambda seed: tb.datasets.ising(3, 0.1, 2, seed=seed),
    "cdtau": lambda seed: cdtau.rbm_sample_k([[0]], [0], [0], [1], seed=seed),
    "inference": lambda seed: inference.infer(tb.RBM(2, 2), [0, 1], seed=seed),
    "overfitting": lambda seed: overfitting.GaussianModel([[1]]).sample(seed=seed),
    "simplicity": lambda seed: simplicity.clone([[0], [1]], seed=seed),
}


@pytest.mark.parametrize("call", SEEDED.values(), ids=SEEDED)
def test_every_module_takes_and_refuses_the_same_seeds(call):
    call(2**64 - 1)
    for seed in (-1, 2**64, 0.5, True):
        with pytest.raises((TypeError, ValueError), match="seed must be"):
            call(seed)
