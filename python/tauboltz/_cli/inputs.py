"""Opens models, and reads data as the options say or as the model's own data was read."""

import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

import tauboltz as tb
from tauboltz import _checks, biology
from tauboltz._cli.formats import as_text
from tauboltz._cli.job import Job
from tauboltz._cli.messages import flag

SCALE = ("threshold", "divide_by", "binarize")
ROLES = ("label", "weight", "id", "drop", "key", "alphabet")  # Another file may lack these.
LAYOUT = ("header", "delimiter", "decimal", "skip_rows", "encoding", "insertions")
IDENTITY = 0.8

Options = dict[str, Any]


def open_model(path: Path) -> Any:
    """Open a model of ours, or of the rbms package."""
    with path.open("rb") as file:
        is_hdf5 = file.read(4) == b"\x89HDF"
    return biology.load_rbms(path) if is_hdf5 else tb.load(path)


def given_options(arguments: Namespace) -> Options:
    """Return the options for reading that are on the command line."""
    names = (*SCALE, *ROLES, *LAYOUT, "missing", "identity")
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def read(path: Path, options: Options) -> tb.Dataset:
    """Read a file with just these options."""
    return tb.load_data(path, **{name: options[name] for name in options if name != "identity"})


def remember(model: tb.Model, path: Path, options: Options) -> None:
    """Note in the model how its data was read."""
    model.metadata["reading"] = {"file": _signature(path), "options": options}


def remembered(model: tb.Model) -> Options:
    """Return the options that read the model's data."""
    return dict(model.metadata.get("reading", {}).get("options", {}))


def _signature(path: Path) -> list[Any]:
    return [path.name, path.stat().st_size]


def read_for(model: tb.Model, path: Path, given: Options, job: Job) -> tuple[tb.Dataset, Options]:
    """Read a file for a trained model. Return it, and all the options that it took."""
    kept = remembered(model)
    if "alphabet" in model.metadata:
        kept["alphabet"] = model.metadata["alphabet"]
    if model.metadata.get("reading", {}).get("file") != _signature(path):
        kept = _without(kept, LAYOUT)  # Skipping a line of another file could lose a row unseen.
    if given.keys() & SCALE:
        kept = _without(kept, SCALE)
    try:
        data = _fitting(model, path, kept | given)
    except ValueError as error:
        if not kept.keys() & ROLES:
            raise
        kept = _without(kept, ROLES)
        try:
            data = _fitting(model, path, kept | given)
        except ValueError:
            raise error from None
    if model.visible == "binary" and _is_converted_twice(data, kept):
        plain = _fitting(model, path, _without(kept, SCALE) | given)
        rows = _first_rows(plain)
        is_ready = np.isin(rows, (0, 1)) if "threshold" in kept else (rows >= 0) & (rows <= 1)
        if is_ready.all():
            data, kept = plain, _without(kept, SCALE)
            job.note(f"{path} is in [0, 1] already, so it is not converted as in training")
    shown = [flag(*item) for item in _without(kept, ("alphabet", *given)).items()]
    if shown and not job.quiet:
        job.note(f"reading {path} as in training: {' '.join(shown)}")
    _check_names(model, data, path)
    return data, kept | given


def _without(options: Options, names: tuple[str, ...]) -> Options:
    return {name: value for name, value in options.items() if name not in names}


def _fitting(model: tb.Model, path: Path, options: Options) -> tb.Dataset:
    data = read(path, options)
    if data.shape[1] != model.n_visible:
        raise ValueError(
            f"{path} has {data.shape[1]:,} columns, but the model has {model.n_visible:,} "
            "visible units"
        )
    alphabet = model.metadata.get("alphabet")
    if alphabet and data.alphabet not in (None, alphabet):
        raise ValueError(f"{path} has the alphabet {data.alphabet}, but the model has {alphabet}")
    return data


def _first_rows(data: tb.Dataset) -> Any:
    rows = data._take(next(data._chunks()))
    return rows[~np.isnan(rows)]


def _is_converted_twice(data: tb.Dataset, kept: Options) -> bool:
    """Whether the rows look like samples that a threshold or a division has wiped out."""
    rows = _first_rows(data)
    if "threshold" in kept and not 0 <= kept["threshold"] < 1:
        return bool((rows == (kept["threshold"] < 0)).all())
    return kept.get("divide_by", 1) != 1 and bool((rows * kept["divide_by"] <= 1.0001).all())


def _check_names(model: tb.Model, data: tb.Dataset, path: Path) -> None:
    if not (data.columns and model.metadata.get("columns")):
        return
    found, known = (
        list(map(as_text, names)) for names in (data.columns, model.metadata["columns"])
    )
    _checks.column_order(str(path), found, known)
    for place, (name, expected) in enumerate(zip(found, known, strict=True)):
        if name != expected:
            problem = f"{path}: column {place} is {name!r}, but in training it was {expected!r}"
            warnings.warn(f"{problem}; columns are matched by position", stacklevel=1)
            return


def weigh(data: tb.Dataset, options: Options, job: Job) -> None:
    """Give the sequences of an alignment their weights, unless the options say not to."""
    identity = options.get("identity", IDENTITY if data.alphabet else False)
    if identity is not False:
        weights = biology.sequence_weights(data, identity, n_threads=job.n_threads)
        data.weights = weights if data.weights is None else weights * data.weights
