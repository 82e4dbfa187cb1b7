"""Compares a model's samples with data, for `compare` and for the report."""

import json
import math

import tauboltz as tb
from tauboltz._cli.job import Job
from tauboltz._types import Floats


def compare(
    model: tb.Model, rows: Floats, data: tb.Dataset, held_out: tb.Dataset | None, job: Job
) -> tb.Comparison:
    """Compare the rows with the data, as categories if the model's are."""
    n_states = model._sites().n_states if model.visible == "potts" else None
    if data.alphabet and len(data.alphabet) != n_states:
        raise ValueError(
            f"the data has the {len(data.alphabet)} letters {data.alphabet}, but the model has no "
            "Potts units with a state for each; pass --alphabet with the model's letters"
        )
    progress = False if job.quiet else None
    return tb.compare(rows, data, held_out, n_states=n_states, progress=progress)


def as_json(found: tb.Comparison) -> str:
    """Return the public attributes, with null for a score that is undefined."""
    fields = {name: value for name, value in vars(found).items() if not name.startswith("_")}
    for side in ("scores", "held_out_scores"):
        fields[side] = {name: None if math.isnan(x) else x for name, x in fields[side].items()}
    return json.dumps(fields)
