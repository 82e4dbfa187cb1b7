"""Nothing that Python passes crashes the engine, through the package or around it."""

import contextlib
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import tauboltz as tb
from tauboltz import _engine
from training.cases import ESTIMATORS, UNITS, fit, parameters, random_model, rows, with_gaps

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::tauboltz.BiasWarning")
REFUSALS = (ValueError, _engine.Diverged, _engine.Interrupted)
ODD = [0, 1, -1, 0.5, 2, 300, 2.0**100, -(2.0**100), np.inf, np.nan]
KINDS = ["binary", "spin", "potts", "gaussian", "unit_gaussian", "relu"]

counts = st.integers(0, 9)
numbers = st.sampled_from(ODD)
ladders = st.lists(numbers, max_size=3).map(lambda rest: [1, *rest]) | st.lists(numbers, max_size=2)
anything = st.none() | numbers | st.booleans() | st.text(max_size=2) | st.lists(numbers, max_size=2)


def mostly(usual, unusual):
    return st.integers(0, 7).flatmap(lambda n: unusual if n == 7 else usual)


def reals(shape):
    shapes = mostly(st.just(shape), array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=5))
    return arrays(np.float32, shapes, elements=mostly(st.sampled_from([0, 1]), numbers))


def tables(n_rows, width):
    packed = arrays(
        np.uint8, mostly(st.just((n_rows, (width + 7) // 8)), st.tuples(counts, counts))
    )
    flags = st.tuples(*[mostly(st.just(False), st.just(True))] * 3)
    return mostly(
        st.tuples(reals((n_rows, width)), flags).map(
            lambda x: lambda: _engine.Table.of_values(x[0], *x[1])
        ),
        packed.map(lambda bits: lambda: _engine.Table.of_bits(bits)),
    )


def engine_model(draw):
    width = draw(st.sampled_from([1, 2, 5, 9]))
    if draw(st.integers(0, 5)) == 5:
        model = _engine.Boltzmann(draw(st.sampled_from(KINDS)), width)
    else:
        visible, hidden = (draw(st.sampled_from(KINDS)) for _ in range(2))
        model = _engine.Rbm(
            visible,
            width,
            draw(mostly(st.just(3), counts)),
            hidden,
            draw(mostly(st.just(3), counts)),
        )
    for block in model.blocks().values():
        block.flat[draw(st.integers(0, block.size - 1))] = draw(mostly(st.just(0.3), numbers))
    if draw(mostly(st.just(True), st.just(False))):
        model.prepare()
    return model, width


def engine_call(draw):
    """Return a call that gives up at its first poll, and may pretend to be one rank of three."""
    rank, size = draw(mostly(st.just((0, 1)), st.tuples(st.integers(0, 3), st.just(3))))
    return _engine.Call(0, draw(st.integers(0, 3)), lambda: True, rank, size, lambda values: None)


unbiased_settings = st.builds(
    _engine.UnbiasedSettings,
    *[st.none() | counts] * 5,
    ladders,
    mostly(st.just(300), numbers),
    *[st.booleans()] * 3,
    mostly(st.just(1), numbers),
)
biased = (
    st.builds(_engine.Estimator.exact)
    | st.builds(_engine.Estimator.contrastive, counts, counts)
    | st.builds(_engine.Estimator.persistent, ladders, counts, counts, st.booleans(), numbers)
)
recipes = biased | st.builds(_engine.Estimator.unbiased, unbiased_settings, st.none() | biased)


def indices(usual):
    odd = st.lists(st.integers(-2, 9) | st.just(2**62), max_size=6)
    return mostly(st.just(usual), odd).map(lambda values: np.array(values, np.int64))


@settings(max_examples=100)
@given(st.data())
def test_a_trainer_takes_any_calls_in_any_order(data):
    draw = data.draw
    with contextlib.suppress(*REFUSALS):
        model, width = engine_model(draw)
        trainer, call = _engine.Trainer(model, draw(recipes)), engine_call(draw)

        def table():
            return draw(tables(4, width))()

        def reload():
            saved = trainer.save(call)
            name = draw(st.sampled_from(sorted(saved)))
            trainer.load(saved | {name: draw(reals(saved[name].shape)).astype(saved[name].dtype)})

        actions = {
            "anchors": lambda: trainer.set_anchors(table(), call),
            "adam": trainer.use_adam,
            "train": lambda: trainer.train(
                table(),
                draw(indices([0, 1, 4])),
                draw(reals(4)),
                draw(indices([])),
                draw(reals(2)),
                1,
                call,
            ),
            "sgd": lambda: trainer.use_sgd(draw(numbers)),
            "rule": lambda: trainer.set_rule(draw(numbers), draw(numbers), draw(st.booleans())),
            "gradient": lambda: trainer.gradient(table(), draw(reals(4)), draw(indices([])), call),
            "reload": reload,
        }
        start = draw(mostly(st.just(["anchors", "adam"]), st.just([])))
        for name in [*start, *draw(st.lists(st.sampled_from(list(actions)), max_size=4)), "train"]:
            with contextlib.suppress(*REFUSALS):
                actions[name]()
        assert trainer.take_records().shape[1] == 8


def use_strata(model, anchors, starts, count, call):
    strata, effort = _engine.Strata(model), _engine.Effort(model, 0, 2, count == 1)
    strata.search(anchors, effort, call)
    strata.tune(effort, call)
    strata.draw(count, strata.steps_for(1) % 3, call)
    strata.reverse(starts, list(range(count)), 2, call)
    strata.advance(starts, count, call)


@settings(max_examples=100)
@given(st.data())
def test_evaluations_take_any_arrays(data):
    draw = data.draw
    with contextlib.suppress(*REFUSALS):
        (model, width), call, count = engine_model(draw), engine_call(draw), draw(st.integers(0, 3))
        table = draw(tables(count, width))()
        clamp, clamps = (draw(st.none() | reals((n, width))) for n in (1, count))
        is_rbm = isinstance(model, _engine.Rbm)
        plan = _engine.Plan(draw(ladders), *draw(st.lists(counts, max_size=4)))
        for function, *arguments in [
            (_engine.log_weights, table, call),
            (_engine.log_pseudo_likelihoods, table, call),
            (_engine.hidden_means if is_rbm else _engine.log_weights, table, call),
            (_engine.exact_log_partition, clamp, call),
            (_engine.exact_sample, count, clamp, call),
            (_engine.base_log_partition, clamp),
            (_engine.calibrate, table, call),
            (_engine.tune, table, draw(unbiased_settings), True, call),
            (_engine.anneal, draw(reals(3)), count, clamps, call),
            (_engine.cluster_means, table, draw(st.integers(0, 3)), call),
            (_engine.draw_around, draw(reals((2, width))), count, call),
            (_engine.unit_means, table, call),
            (_engine.bound_log_partition, table, 2 * count, count, call),
            (use_strata, draw(st.sampled_from([table, None])), table, count, call),
            (_engine.run_chains, plan, table, clamps, lambda *_: None, call),
        ]:
            with contextlib.suppress(*REFUSALS):
                function(model, *arguments)


def test_the_engine_refuses_none_for_its_objects():
    model, call = _engine.Rbm("binary", 2, 0, "binary", 2), _engine.Call(0, 1)
    table = _engine.Table.of_values(np.zeros((1, 2)))
    for arguments in itertools.product([model, None], [table, None], [call, None]):
        if None in arguments:
            with pytest.raises((TypeError, RuntimeError)):
                _engine.log_weights(*arguments)
    with pytest.raises(TypeError):
        _engine.Trainer(None, _engine.Estimator.exact())


SETTINGS = ["epochs", "batch_size", "l1", "l2", "centered", "validation", "patience", "callbacks"]
SETTINGS += ["optimizer", "checkpoint_every", "state", "comm", "seed", "n_threads"]


@settings(max_examples=60)
@given(
    st.sampled_from(UNITS),
    st.sampled_from([name for name in ESTIMATORS if name != "tempered"]),
    st.none() | reals((3, 6)),
    st.dictionaries(
        st.sampled_from(SETTINGS), anything.filter(lambda x: x not in (None, 300)), max_size=1
    ),
)
def test_training_gives_a_finite_model_or_an_error_and_the_old_one(units, name, X, options):
    model = random_model(units)
    try:
        fit(model, with_gaps(rows(units)) if X is None else X, ESTIMATORS[name], **options)
    except (ValueError, TypeError):
        np.testing.assert_array_equal(parameters(model), parameters(random_model(units)))
    except tb.DivergenceError:
        pass
    assert np.isfinite(parameters(model)).all()
