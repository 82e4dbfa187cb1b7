"""The `train` subcommand."""

import dataclasses
import time
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

import tauboltz as tb
from tauboltz import _checks
from tauboltz._cli import comparing, inputs, outputs, report, summary
from tauboltz._cli.job import Job
from tauboltz._cli.messages import flag, reword
from tauboltz._cli.parser import ESTIMATORS
from tauboltz._models.encoding import Encoded
from tauboltz._models.sampling import can_enumerate

LEAST_HIDDEN, MOST_HIDDEN = 16, 200
DEMO_SIDE, DEMO_EPOCHS = 4, 1000
EXACT_SECONDS = 2


def train(arguments: Namespace, job: Job) -> None:
    """Train, save, and say how it went."""
    began = time.perf_counter()
    estimator, optimizer = _estimator(arguments), _optimizer(arguments)
    if arguments.patience and not arguments.validation:
        raise ValueError("--patience needs --validation, the data to score")
    if arguments.report:
        _checks.require("matplotlib", "plot")
    is_demo = arguments.data is None
    out = arguments.out or (None if is_demo else outputs.free_name(Path("model.npz")))
    if job.is_first:
        outputs.check_outputs(
            {"--checkpoint": arguments.checkpoint, "--out": out, "--report": arguments.report},
            [arguments.data, arguments.validation, arguments.init],
        )
    model, data, held_out = _prepare(arguments, job)
    facts = summary.of_setting(arguments.data, data, model, estimator)
    if arguments.checkpoint and arguments.checkpoint.exists():
        facts["Resumes from"] = str(arguments.checkpoint)
    job.say(summary.table(facts))

    with_curve = held_out is None and arguments.report
    untrained = model.copy()
    # The summary has a line on falling back.
    warnings.filterwarnings("ignore", "pairs would not meet", tb.BiasWarning)
    training_began = time.perf_counter()
    try:
        history = tb.train(
            model,
            data,
            estimator=estimator,
            optimizer=optimizer,
            epochs=arguments.epochs or (DEMO_EPOCHS if is_demo else None),
            batch_size=arguments.batch_size,
            l1=arguments.l1,
            # Bars-and-stripes is a whole law and not a sample of one, so it cannot be overfitted.
            l2=0.0 if is_demo and arguments.l2 is None else arguments.l2,
            balance=False if arguments.no_balance else None,
            # The report's curve needs scores of the training rows, which come with validation.
            validation=_stand_in(data) if with_curve else held_out,
            patience=arguments.patience,
            checkpoint=arguments.checkpoint,
            seed=arguments.seed,
            **job.resources,
        )
    except (KeyboardInterrupt, SystemExit, tb.DivergenceError) as error:
        if job.is_first:
            _rescue(error, model, untrained, out, arguments.checkpoint)
        raise
    training = time.perf_counter() - training_began
    if out and job.is_first:
        model.save(out)
    results = summary.of_run(history, estimator) | summary.of_safeguards(history)
    job.say(summary.table(results | ({"Saved": str(out)} if out else {})))

    scores = _scores(model, data, arguments, job)
    if held_out is not None:
        scores |= summary.of_validation(history, is_best_kept=bool(arguments.patience))
    job.say(summary.table(scores))
    if is_demo and job.is_first:
        rows = model.sample(8, seed=arguments.seed, n_threads=job.n_threads)
        job.say(f"\nSamples\n{summary.drawing(rows.reshape(-1, DEMO_SIDE, DEMO_SIDE))}")
    if arguments.report:
        found = tb.diagnose(model, data, seed=arguments.seed, **job.resources)
        rows = model.sample(report.N_SAMPLES, seed=arguments.seed, **job.resources)
        if job.is_first:
            figures = report.figures(model, history, found, rows, held_out is not None)
            facts |= results | scores | summary.of_columns(data)
            comparison: tb.Comparison | str
            try:
                comparison = comparing.compare(model, rows, data, held_out, job)
            except ValueError as error:  # Too few rows are no reason to lose the rest of the page.
                comparison = f"Not compared: {reword(str(error)).partition(';')[0]}."
            facts |= summary.of_time(history, training, time.perf_counter() - began)
            report.write(arguments.report, facts, figures, comparison, found)
        job.say(summary.table({"Report": str(arguments.report)}))
    job.say(summary.table(summary.of_time(history, training, time.perf_counter() - began)))


def _estimator(arguments: Namespace) -> Any:
    kind = ESTIMATORS[arguments.estimator]
    names = ("k", "n_chains", "temperatures", "budget", "max_steps")
    settings = {
        name: value for name in names if (value := vars(arguments)[name.removeprefix("n_")])
    }
    if arguments.unbiased:
        settings["fallback"] = None
    for name in sorted(settings.keys() - {field.name for field in dataclasses.fields(kind)}):
        option = "--unbiased" if name == "fallback" else flag(name)
        raise ValueError(f"{option} does not apply to --estimator {arguments.estimator}")
    return kind(**settings)


def _optimizer(arguments: Namespace) -> tb.SGD | tb.Adam | None:
    rate = arguments.learning_rate
    if arguments.optimizer == "sgd":
        return tb.SGD(rate or tb.SGD().learning_rate, arguments.momentum or 0.0)
    if arguments.momentum is not None:
        raise ValueError("--momentum needs --optimizer sgd")
    return tb.Adam(tb.Decay(rate)) if rate else None


def _prepare(arguments: Namespace, job: Job) -> tuple[Any, tb.Dataset, tb.Dataset | None]:
    """Return the model, the data and the validation data."""
    given = options = inputs.given_options(arguments)
    model = _initial_model(arguments) if arguments.init else None
    if arguments.data is None:
        if given:
            raise ValueError(
                f"{flag(*given.popitem())} is for reading a file, but there is no DATA"
            )
        if arguments.visible not in (None, "binary"):
            raise ValueError("with no DATA the rows are bars-and-stripes, which are binary")
        data = tb.Dataset(tb.datasets.bars_and_stripes(DEMO_SIDE))
        data.image_shape = (DEMO_SIDE, DEMO_SIDE)
    elif model is None:
        data = inputs.read(arguments.data, given)
    else:
        data, options = inputs.read_for(model, arguments.data, given, job)
    model = model or _new_model(arguments, data, job)
    # Within `train`, every rank would report unsuitable values, and in Python's words.
    Encoded(model._sites(), data, job.cluster)
    if arguments.data:
        inputs.remember(model, arguments.data, options)
    inputs.weigh(data, options, job)
    if arguments.validation is None:
        return model, data, None
    known = {"columns": data.columns, "alphabet": data.alphabet}
    model.metadata |= {name: value for name, value in known.items() if value}
    layout = {name: given[name] for name in inputs.LAYOUT if name in given}
    held_out, options = inputs.read_for(model, arguments.validation, layout, job)
    inputs.weigh(held_out, options, job)
    return model, data, held_out


def _initial_model(arguments: Namespace) -> Any:
    for name in ("hidden", "visible", "hidden_type", "states"):
        if getattr(arguments, name):
            raise ValueError(f"{flag(name)} cannot change the model of --init; leave one out")
    return inputs.open_model(arguments.init)


def _new_model(arguments: Namespace, data: tb.Dataset, job: Job) -> tb.RBM:
    visible = arguments.visible or ("potts" if data.alphabet else "binary")
    n_states = arguments.states
    if n_states and visible != "potts":
        raise ValueError("--states needs --visible potts")
    if data.alphabet:
        if visible != "potts" or n_states not in (None, len(data.alphabet)):
            raise ValueError(f"the letters {data.alphabet} need Potts units with a state for each")
        n_states = len(data.alphabet)
    elif visible == "potts" and not n_states:
        own = data._share(*job.cluster.share(len(data)))._summary().maximum
        n_states = int(max(*job.cluster.gather(own), 1)) + 1
    n_inputs = data.shape[1] * (n_states or 1)
    return tb.RBM(
        data.shape[1],
        arguments.hidden or min(max(n_inputs, LEAST_HIDDEN), MOST_HIDDEN),
        visible=visible,
        hidden=arguments.hidden_type or "binary",
        n_states=n_states,
        seed=arguments.seed,
    )


def _stand_in(data: tb.Dataset) -> tb.Dataset:
    """Return the cheapest validation data: one training row."""
    return tb.Dataset(data._take(slice(1)), binarize=data.binarize, missing=data.missing)


def _rescue(
    error: BaseException, model: Any, untrained: Any, out: Path | None, checkpoint: Path | None
) -> None:
    """Keep the work of a run that stopped early, but not in place of a finished model."""
    if checkpoint and not isinstance(error, tb.DivergenceError):
        error.add_note(f"the same command resumes from {checkpoint}")
    elif out and not all(map(np.array_equal, model._arrays.values(), untrained._arrays.values())):
        path = outputs.free_name(out.with_stem(f"{out.stem}-unfinished"))
        model.save(path)
        error.add_note(f"the model so far is in {path}")


def _scores(model: Any, data: tb.Dataset, arguments: Namespace, job: Job) -> dict[str, str]:
    """Return the likelihood of the training rows, if it is exact and quick."""
    is_small = can_enumerate(model._new_engine(), model._log2_states(), EXACT_SECONDS)
    if not (is_small or model._has_closed_form()) or data.missing == "marginalize":
        return {"Log-likelihood": "not computed; tauboltz evaluate estimates it"}
    estimate = tb.log_likelihood(model, data, seed=arguments.seed, **job.resources)
    text = f"{estimate.value:.3f} for a training row ({estimate.method})"
    if arguments.data is None:
        shares = np.unique(data.values, axis=0, return_counts=True)[1] / len(data)
        text += f"; the optimum is {shares @ np.log(shares):.3f}"
    return {"Log-likelihood": text}
