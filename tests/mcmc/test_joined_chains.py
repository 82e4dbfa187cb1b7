"""Persistent chains that end as further rows of the batch, to share its products."""

import numpy as np
import pytest
from scipy import linalg

import oracle
import tauboltz as tb
from tauboltz import _engine
from training.cases import EACH_UNIT_ONCE, random_model, rows


def update_twice(model, X, weights, k, n_chains, owners=(), rank=0, n_ranks=1):
    """Return one rank's part of the second gradient, and of the chains' states and fields."""
    trainer = _engine.Trainer(
        model._to_engine(), _engine.Estimator.persistent([1], k, n_chains, False, 0)
    )
    call = _engine.Call(0, 1, None, rank, n_ranks, lambda _values: None)
    trainer.set_anchors(_engine.Table.of_values(rows(model.visible, 9, model.n_visible)), call)
    own = X[np.equal(owners, rank)] if n_ranks > 1 else X
    table = _engine.Table.of_values(own, is_soft=model.visible == "binary" and (X % 1).any())
    for _ in range(2):
        blocks = trainer.gradient(table, weights, owners, call)[0]
    saved = trainer.save(call)
    chains = (saved[f"persistent_{part}"].reshape(n_chains, -1) for part in ("states", "fields"))
    return {name: model._to_public(block, name) for name, block in blocks.items()}, *chains


def assert_implied(model, X, weights, gradient, states, fields):
    both = np.vstack([X, states])
    signed = np.append(weights, np.full(len(states), -weights.sum() / len(states)))
    units = np.eye(model.n_states)[both.astype(int)] if model.visible == "potts" else both
    units = units.reshape(len(both), -1).astype(float)
    true_fields = units @ model.weights.reshape(-1, model.n_hidden) + model.hidden_bias
    means = signed[:, None] * oracle.mean(model.hidden, true_fields)
    np.testing.assert_allclose(fields, true_fields[len(X) :], atol=1e-4)
    truth = {"weights": units.T @ means, "visible_bias": signed @ units, "hidden_bias": sum(means)}
    for name, expected in truth.items():
        np.testing.assert_allclose(gradient[name].ravel(), expected.ravel(), atol=3e-5)


def uneven_weights(n_rows):
    weights = (1 + np.arange(n_rows)) % 4
    return np.float32(weights / weights.sum())


# Chains join a batch of at least half their number. Over 512 rows take several products.
@pytest.mark.parametrize(
    ("n_rows", "n_chains"), [(1, 1), (17, 34), (17, 35), (256, 256), (257, 256), (700, 1025)]
)
@pytest.mark.parametrize("k", [1, 5])
@pytest.mark.parametrize("units", EACH_UNIT_ONCE)
def test_the_gradient_is_the_one_that_the_chains_imply(units, k, n_rows, n_chains):
    model, X = random_model(units, 65, 129, 0.03), rows(units, n_rows, 65)
    weights = uneven_weights(n_rows)
    assert_implied(model, X, weights, *update_twice(model, X, weights, k, n_chains))


def test_chains_take_one_path_whether_or_not_they_join():
    model, X, weights = random_model("binary-binary", 65, 129), rows(n_columns=65), np.ones(40)
    joined = update_twice(model, X, weights, 2, 64)
    for too_few_or_grey in (X[:3], X / 2):
        alone = update_twice(model, too_few_or_grey, weights[: len(too_few_or_grey)], 2, 64)
        np.testing.assert_array_equal(alone[1], joined[1])
        np.testing.assert_array_equal(alone[2], joined[2])


@pytest.mark.parametrize("n_chains", [2, 20])
def test_the_ranks_parts_add_up_where_some_have_no_rows_or_no_chains(n_chains):
    model, X, weights = random_model(), rows(n_rows=12), uneven_weights(12)
    owners = np.repeat([0, 2, 3], [7, 1, 4])
    parts = [update_twice(model, X, weights, 1, n_chains, owners, rank, 4) for rank in range(4)]
    gradients, states, fields = zip(*parts, strict=True)
    total = {name: sum(part[name] for part in gradients) for name in gradients[0]}
    assert_implied(model, X, weights, total, sum(states), sum(fields))
    np.testing.assert_array_equal(sum(states), update_twice(model, X, weights, 1, n_chains)[1])


@pytest.mark.parametrize("k", [1, 4])
def test_joined_and_screened_chains_settle_on_the_gradient_of_a_fixed_model(k):
    """The model is 43 separate copies of one that can be enumerated."""
    copies, law = 43, oracle.Law(oracle.small_rbm("binary", "binary"))
    small, X = law.model, np.repeat(law.unlikely_rows(), 16, axis=0)
    model = tb.RBM.from_arrays(
        linalg.block_diag(*[small.weights] * copies),
        np.tile(small.visible_bias, copies),
        np.tile(small.hidden_bias, copies),
    )

    def by_copy(gradient):
        weights = np.einsum("cicj->cij", gradient.weights.reshape(copies, 4, copies, 3))
        parts = weights, gradient.visible_bias, gradient.hidden_bias
        return np.hstack([part.reshape(copies, -1) for part in parts])

    for estimator, fits in [(tb.PCD(k), True), (tb.CD(1), False)]:
        options = {"state": tb.ChainState(), "seed": 0, "n_threads": 1}
        found = [tb.gradient(model, np.tile(X, copies), estimator, **options) for _ in range(120)]
        means = np.mean([by_copy(gradient) for gradient in found[60:]], axis=0)
        assert (oracle.largest_z(means, law.gradient(X)) < oracle.Z_LIMIT) == fits
