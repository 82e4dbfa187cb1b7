"""The subcommands that use a trained model."""

import dataclasses
import json
import math
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

import tauboltz as tb
from tauboltz import _checks, plot
from tauboltz._cli import comparing, formats, inputs, messages, outputs, report
from tauboltz._cli.job import Job
from tauboltz._models.sites import check_values
from tauboltz._types import Floats

N_SAMPLES = 100
BLOCK_CELLS = 2**23
TABLES = ("csv", "tsv", "npy")


def _weighted(arguments: Namespace, job: Job) -> tuple[Any, tb.Dataset]:
    model = inputs.open_model(arguments.model)
    data, options = inputs.read_for(model, arguments.data, inputs.given_options(arguments), job)
    inputs.weigh(data, options, job)
    return model, data


def evaluate(arguments: Namespace, job: Job) -> None:
    """Print the likelihood of a file."""
    model, data = _weighted(arguments, job)
    settings = {"method": arguments.method, "n_steps": arguments.steps, "seed": arguments.seed}
    settings |= {"precision": arguments.precision, "max_seconds": arguments.max_seconds}
    estimate = tb.log_likelihood(model, data, **settings, **job.resources)
    is_weighted = data.weights is not None
    if arguments.json:
        about = {"n_rows": len(data), "weighted": is_weighted}
        job.say(json.dumps(dataclasses.asdict(estimate) | about))
    else:
        name = "pseudo-log-likelihood" if arguments.method == "pseudo" else "log-likelihood"
        rows = f"{len(data):,} weighted rows" if is_weighted else f"{len(data):,} rows"
        job.say(f"Mean {name} of {rows}, in nats: {estimate}")


def diagnose(arguments: Namespace, job: Job) -> None:
    """Print how the model's chains mix."""
    model, data = _weighted(arguments, job)
    found = tb.diagnose(model, data, n_pairs=arguments.pairs, seed=arguments.seed, **job.resources)
    if not arguments.json:
        job.say(messages.in_flags(str(found)))
        return
    times = [None if math.isinf(time) else int(time) for time in found.meeting_times]
    advice = list(map(messages.in_flags, found.advice))
    job.say(json.dumps(dataclasses.asdict(found) | {"meeting_times": times, "advice": advice}))


def _destination(arguments: Namespace, job: Job, *sources: Path | None) -> Path | None:
    path: Path | None = None if arguments.out == Path("-") else arguments.out
    if job.is_first:
        outputs.check_outputs({"--out": path}, sources)
    return path


def _draw(model: tb.Model, count: int, given: Any, arguments: Namespace, job: Job) -> Floats:
    settings = {"max_seconds": arguments.max_seconds, "seed": arguments.seed}
    return model.sample(count, given=given, **settings, **job.resources)


def sample(arguments: Namespace, job: Job) -> None:
    """Write draws from the model."""
    path = _destination(arguments, job, arguments.model, arguments.given)
    model = inputs.open_model(arguments.model)
    alphabet = model.metadata.get("alphabet")
    allowed = (*TABLES, "fasta", "png") if alphabet else (*TABLES, "png")
    kind = formats.choose_format(path, "fasta" if alphabet else "csv", allowed)
    if kind == "png":
        _checks.require("matplotlib", "plot")
    given, count = None, N_SAMPLES
    if arguments.given:
        options = {"missing": "marginalize"} | inputs.given_options(arguments)
        given = inputs.read_for(model, arguments.given, options, job)[0].values
        count = len(given)
    count = arguments.samples or count
    rows = _draw(model, count, given, arguments, job)
    if not job.is_first:
        return
    if model.visible == "gaussian":
        rows *= inputs.remembered(model).get("divide_by", 1)
    if kind == "png":
        with outputs.opened(path) as file:
            file.write(report.picture(lambda ax: plot.samples(rows, ax, model=model), (7, 7)))
        return
    shape = (count, *model.metadata.get("image_shape", [model.n_visible]))
    formats.Output([rows], shape, model.metadata.get("columns"), alphabet).write(path, kind)


def compare(arguments: Namespace, job: Job) -> None:
    """Print how the model's samples compare with a file, and draw it if asked to."""
    if arguments.out:
        if arguments.out.suffix.lower() != ".png":
            raise ValueError(f"--out {arguments.out}: the picture needs a name that ends in .png")
        _checks.require("matplotlib", "plot")
    path = _destination(arguments, job, arguments.model, arguments.data, arguments.held_out)
    model, data = _weighted(arguments, job)
    held_out = None
    if arguments.held_out:
        given = inputs.given_options(arguments)
        held_out, options = inputs.read_for(model, arguments.held_out, given, job)
        inputs.weigh(held_out, options, job)
        check_values(model._sites(), held_out)
    check_values(model._sites(), data)
    rows = _draw(model, arguments.samples, None, arguments, job)
    if not job.is_first:
        return
    found = comparing.compare(model, rows, data, held_out, job)
    job.say(comparing.as_json(found) if arguments.json else str(found))
    if path:
        with outputs.opened(path) as file:
            file.write(report.comparison_picture(found))


def transform(arguments: Namespace, job: Job) -> None:
    """Write the hidden means of each row, after its name and label."""
    if not job.is_first:
        return
    path = _destination(arguments, job, arguments.model, arguments.data)
    kind = formats.choose_format(path, "csv", TABLES)
    model = inputs.open_model(arguments.model)
    if not isinstance(model, tb.RBM):
        raise ValueError(f"{arguments.model} holds a {type(model).__name__}, with no hidden units")
    data = inputs.read_for(model, arguments.data, inputs.given_options(arguments), job)[0]
    step = BLOCK_CELLS // model.n_hidden + 1
    blocks = (
        model.transform(data._share(start, start + step), n_threads=job.n_threads)
        for start in range(0, len(data), step)
    )
    extras = {"id": data.ids, "label": data.labels}
    formats.Output(
        blocks,
        (len(data), model.n_hidden),
        [f"hidden_{unit}" for unit in range(model.n_hidden)],
        extras={name: np.asarray(column) for name, column in extras.items() if column is not None},
    ).write(path, kind)
