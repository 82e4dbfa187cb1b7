"""Checks that samples, data and held-out rows can be compared, and finds what their values are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tauboltz import _checks
from tauboltz._data import Dataset
from tauboltz._models import Model

MOST_STATES = 4096

Sets = Mapping[str, Dataset]


def checked(**given: Any) -> Sets:
    """Return each argument that is not None as a `Dataset`, if all have the columns of `data`."""
    sets = {
        name: _dataset(name, rows)
        for name, rows in given.items()
        if rows is not None or name != "held_out"
    }
    data = sets["data"]
    for name, rows in sets.items():
        if rows.shape[1] != data.shape[1]:
            raise ValueError(
                f"{name} has {rows.shape[1]:,} columns, but data has {data.shape[1]:,}; "
                "give both the same columns, with none for labels or names"
            )
        _checks.column_order(name, rows.columns, data.columns)
    return sets


def _dataset(name: str, rows: Any) -> Dataset:
    if isinstance(rows, Model):
        raise TypeError(f"{name} must be rows, not a model; draw some with model.sample(2000)")
    try:
        found = rows if isinstance(rows, Dataset) else Dataset(rows, missing="marginalize")
        is_empty = not found._summary().mass.any()
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name}: {error}") from error
    if is_empty:
        raise ValueError(f"every cell of {name} is NaN; pass rows that have values")
    return found


def count_states(sets: Sets, n_states: int | None) -> int | None:
    """Return the number of categories in a column, or None if the values are amounts."""
    if n_states is not None:
        n_states = _checks.integer("n_states", n_states, 2, MOST_STATES)
    lettered = [(name, rows.alphabet) for name, rows in sets.items() if rows.alphabet]
    if lettered:
        owner, alphabet = next((each for each in lettered if each[0] == "data"), lettered[0])
        for name, letters in lettered:
            if letters != alphabet:
                raise ValueError(
                    f"{name} has the alphabet {letters}, but {owner} has {alphabet}; "
                    f"read it with alphabet={alphabet!r}"
                )
        if n_states not in (None, len(alphabet)):
            raise ValueError(
                f"n_states is {n_states}, but the alphabet of {owner} has {len(alphabet)} "
                "letters; leave n_states out"
            )
        n_states = len(alphabet)
    if n_states is not None:
        for name, rows in sets.items():
            _check_codes(name, rows, n_states)
    return n_states


def _check_codes(name: str, rows: Dataset, n_states: int) -> None:
    found = rows._summary()
    if found.is_integer and found.minimum >= 0 and found.maximum < n_states:
        return
    if cell := rows._first(lambda x: (x < 0) | (x >= n_states) | (x > np.floor(x))):
        raise ValueError(
            f"{name}[{cell[0]}, {cell[1]}] is {cell[2]:g}, but {n_states} categories have the "
            f"codes 0 to {n_states - 1}; recode the values, or change n_states or the alphabet"
        )


def are_probabilities(sets: Sets) -> bool:
    """Return whether the data's values are the chances of the bits that samples have."""
    found = {name: rows._summary() for name, rows in sets.items()}
    if any(each.minimum < 0 or each.maximum > 1 for each in found.values()):
        return False
    wants_bits = found["samples"].is_integer or any(rows.binarize for rows in sets.values())
    return wants_bits and not all(each.is_integer for each in found.values())


def on_coding(sets: Sets) -> list[str]:
    """Remark on bits beside values of another range, which is more often a slip than a finding."""
    ranges = {
        name: (rows._summary().minimum, rows._summary().maximum) for name, rows in sets.items()
    }
    return [
        "The values of {} run from {:g} to {:g}, but those of data from {:g} to {:g}; check that "
        "both are coded alike.".format(name, *ranges[name], *ranges["data"])
        for name, rows in sets.items()
        if ranges[name] != ranges["data"]
        and rows._summary().is_binary != sets["data"]._summary().is_binary
    ]
