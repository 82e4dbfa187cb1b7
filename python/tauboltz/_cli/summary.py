"""What `train` says about a run, as named lines for the terminal and the report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import tauboltz as tb
from tauboltz._cli.messages import printable
from tauboltz._types import Floats

MOST_NAMES = 40


def table(facts: Mapping[str, str]) -> str:
    """Lay the lines out for a terminal."""
    return "\n".join(f"{name:<16}{printable(text)}" for name, text in facts.items())


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def of_setting(path: Path | None, data: tb.Dataset, model: Any, estimator: Any) -> dict[str, str]:
    """Describe what is about to be trained."""
    row, column = ("sequence", "site") if data.alphabet else ("row", "column")
    size = f"{_count(len(data), row)} x {_count(data.shape[1], column)}"
    if data.weights is not None:
        size += f", total weight {data.weights.sum():,.6g}"
    units = f"{model.n_visible:,} {model.visible} visible"
    if isinstance(model, tb.RBM):
        units += f" ({model.n_states} states)" if model.n_states else ""
        units += f" x {model.n_hidden:,} {model.hidden} hidden"
    changed = (f"{k}={v}" for k, v in vars(estimator).items() if v != _usual(k))
    settings = ", ".join(changed)
    return {
        "Data": f"{path or 'bars-and-stripes'}: {size}",
        "Model": f"{type(model).__name__}, {units} units",
        "Estimator": type(estimator).__name__ + (f" ({settings})" if settings else ""),
    }


def of_columns(data: tb.Dataset) -> dict[str, str]:
    """Name the first columns, if they have names."""
    names = data.columns or []
    rest = [f"and {len(names) - MOST_NAMES:,} more"] if len(names) > MOST_NAMES else []
    return {"Columns": ", ".join(names[:MOST_NAMES] + rest)} if names else {}


def _usual(setting: str) -> Any:
    return getattr(tb.UCD(), setting, None)


def of_time(history: tb.History, training: float, whole: float) -> dict[str, str]:
    """Say where the command's seconds went. `training` is those of its call of `train`."""
    parts = {"updates": history.seconds[-1], "balancing": 0.0}
    if history.balancing:
        parts["balancing"] = history.balancing.seconds
    if sum(parts.values()) > training:  # An earlier command made some of them.
        parts = {"the rest of the run": training}
    else:
        parts["validation and checks"] = training - sum(parts.values())
    parts["input and output"] = whole - training
    shown = (f"{name} {value:,.1f}" for name, value in parts.items() if value >= 0.05)
    return {"Time": f"{whole:,.1f} s in all: {', '.join(shown)}".removesuffix(": ")}


def of_safeguards(history: tb.History) -> dict[str, str]:
    """Say where training went back, and what balancing did."""
    facts = {}
    if history.rollbacks:
        facts["Went back"] = (
            f"{_count(len(history.rollbacks), 'time')}, first at update {history.rollbacks[0]:,}: "
            "the model had fallen below independent sites, so the rate was halved"
        )
    return facts | ({"Balancing": str(history.balancing)} if history.balancing else {})


def of_run(history: tb.History, estimator: Any) -> dict[str, str]:
    """Describe what training cost, and how much of it was unbiased."""
    n_updates, n_unbiased = len(history), int(history.unbiased.sum())
    epochs = _count(-(-n_updates // history.updates_per_epoch), "epoch")
    cost = f"{epochs}, {_count(n_updates, 'update')} in {history.seconds[-1]:,.1f} s"
    if sweeps := (history.sweeps + history.pilot_sweeps).mean():
        cost += f", {sweeps:,.0f} sweeps an update"
    # Rounded down, so that 100% means every update.
    share = f"{n_unbiased:,} of {n_updates:,} updates ({1000 * n_unbiased // n_updates / 10:g}%)"
    if not isinstance(estimator, tb.UCD):
        reason = "" if n_unbiased else f": {type(estimator).__name__} is a biased estimator"
        return {"Trained": cost, "Unbiased": share + reason}
    facts = {"Trained": cost, "Unbiased": share}
    if (fell_back := history.fell_back).any():
        facts["Fell back"] = (
            f"{_count(fell_back.sum(), 'biased update')} used persistent chains, the first at "
            f"update {fell_back.argmax() + 1:,}; --unbiased never falls back"
        )
    n_cut, truncated = history.n_truncated.sum(), "no pair was cut off"
    if n_cut:
        updates = _count(int(np.count_nonzero(history.n_truncated)), "update")
        truncated = f"{_count(n_cut, 'pair')} cut off, which biased {updates}"
    return facts | {"Meeting times": _meeting_times(history), "Truncations": truncated}


def _meeting_times(history: tb.History) -> str:
    parts = []
    for coupling, unit in [("gibbs", "steps, lag included"), ("annealed", "rounds of annealing")]:
        used = (history.coupling == coupling) & np.isfinite(history.mean_meeting_time)
        if used.any():
            longest = f"; longest {history.max_meeting_time[used].max():,.0f}"
            is_cut = history.n_truncated[history.coupling == coupling].any()
            ending = ", over the pairs that met" if is_cut else longest
            parts.append(f"mean {history.mean_meeting_time[used].mean():,.1f} {unit}{ending}")
    none = "no pair met" if history.n_truncated.any() else "no update used coupled pairs"
    return ". Or ".join(parts) or none


def of_validation(history: tb.History, *, is_best_kept: bool) -> dict[str, str]:
    """Give the last and the best validation score, and say which model was kept."""
    scores = history.validation
    if len(scores) == 0:
        return {}
    kind = (history.validation_method or "").replace("pseudo", "pseudo-likelihood")
    best = f"best {scores.max():.3f} after epoch {history.best_epoch:,}"
    if is_best_kept:
        return {"Validation": f"{best} ({kind}); that model is kept"}
    return {"Validation": f"{scores[-1]:.3f} at the end ({kind}); {best}"}


def drawing(images: Floats) -> str:
    """Draw binary images side by side."""
    return "\n".join(
        "  " + "   ".join(" ".join(".#"[int(pixel)] for pixel in row) for row in rows)
        for rows in images.swapaxes(0, 1)
    )
