"""Read the rows of a CSV, TSV or space-separated table, and give each column its role."""

import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np

from tauboltz._data.cells import BadCellError, Numbers, parse
from tauboltz._data.files import Column, Contents, Request
from tauboltz._data.layout import Layout, Row, counts_up, find_layout, split, wrong_width
from tauboltz._data.rows import CACHE_CELLS
from tauboltz._types import Array

# What pandas, R and people write above a column of row numbers.
INDEX_NAME = re.compile(r"|#|Unnamed: \d+(\.\d+)?")
TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)


@dataclass
class Roles:
    """The positions of the columns, by what they hold."""

    label: int | None
    weight: int | None
    id: int | None
    values: list[int]
    guessed: list[int] = field(default_factory=list)
    """Columns that only their lack of a name marks as row numbers."""


def read_table(request: Request) -> Contents:
    """Read a delimited text table, refusing any cell or line that is in doubt."""
    layout = find_layout(request)
    roles = _find_roles(request, layout)
    numbers = Numbers(request.decimal, layout.delimiter, allow_missing=request.marginalize)
    pick = _picker(roles.values)
    texts: dict[int, list[str]] = {
        at: [] for at in (roles.label, roles.id, *roles.guessed) if at is not None
    }
    blocks: list[Array] = []
    pending, weights = array("d"), array("d")
    with request.open_text() as lines:
        for row in _body(lines, layout):
            numbers.line = row.line
            try:
                pending.fromlist(numbers.read(pick(row.cells)))
            except BadCellError as error:
                cell, fault = error.args
                at = next(at for at in roles.values if row.cells[at] == cell)
                if "missing" in fault:
                    fault += "; fill it in, or pass missing='marginalize' to sum it out"
                raise _bad_cell(row, at, layout, fault) from None
            if roles.weight is not None:
                weights.append(_weight(row, roles.weight, layout, numbers))
            for at, column in texts.items():
                column.append(row.cells[at].strip())
            if len(pending) >= CACHE_CELLS:
                blocks.append(_compact(pending))
                pending = array("d")
    if not numbers.line:
        raise ValueError("there is a header but no rows")
    numbers.check_marks()
    values = np.concatenate([*blocks, _compact(pending)]).reshape(-1, len(roles.values))
    blocks.clear()
    if values.dtype == np.uint8 and not request.thresholded and values.max() > 1:
        values = values.astype(np.float32)  # Arithmetic on bytes would wrap around.
    _check_columns(request, layout, roles, values, texts, numbers.line)
    return Contents(
        values,
        labels=None if roles.label is None else _labels(texts[roles.label], request.decimal),
        weights=None if roles.weight is None else np.array(weights),
        ids=None if roles.id is None else np.array(texts[roles.id]),
        columns=layout.names and [layout.names[at] for at in roles.values],
    )


def _body(lines: Iterable[str], layout: Layout) -> Iterator[Row]:
    for row in split(lines, layout.delimiter, layout.first_line - 1):
        if len(row.cells) != layout.width and not row.extent <= layout.width < len(row.cells):
            if row.cells[0].startswith("#") and len(row.cells) == 1:
                continue
            raise ValueError(f"{wrong_width(row, layout)}; correct or remove that line")
        for at in range(layout.margin):
            if row.cells[at].strip():
                raise _bad_cell(row, at, layout, "but the column has no name and starts empty")
        yield row


def _picker(positions: list[int]) -> Callable[[list[str]], Sequence[str]]:
    if positions[-1] - positions[0] + 1 == len(positions):
        return itemgetter(slice(positions[0], positions[-1] + 1))
    return itemgetter(*positions)


def _compact(values: "array[float]") -> Array:
    """Return the values as bytes if that loses nothing, as is so for bits and grey levels."""
    wide = np.array(values)
    with np.errstate(invalid="ignore"):
        narrow = wide.astype(np.uint8)
    return narrow if (narrow == wide).all() else wide


def _name(at: int, layout: Layout) -> str:
    if layout.names and layout.names[at]:
        return f"column {layout.names[at]!r:.40}"
    return f"column {at + 1} (position {at})"


def _bad_cell(row: Row, at: int, layout: Layout, fault: str) -> ValueError:
    cell = row.cells[at].strip()
    found = f"{cell!r:.40}" if cell else "empty"
    if layout.names and [each.strip() for each in row.cells[: layout.width]] == layout.names:
        return ValueError(f"line {row.line} repeats the header; remove it")
    return ValueError(f"line {row.line}, {_name(at, layout)} is {found}, {fault}")


def _weight(row: Row, at: int, layout: Layout, numbers: Numbers) -> float:
    try:
        weight = numbers[row.cells[at]]
    except BadCellError:
        weight = math.nan
    if not weight >= 0:
        raise _bad_cell(row, at, layout, "but a weight must be a finite number, 0 or more")
    return weight


def _labels(cells: list[str], decimal: str | None) -> Array:
    """Return numbers if all labels are written as such, and otherwise the text."""
    values = {cell: parse(cell, decimal) for cell in set(cells)}
    for cell, value in values.items():
        empty = value is not None and math.isnan(value)
        if value is None or not (empty or re.search(r"\d", cell)) or re.match(r"0\d", cell):
            return np.array(cells)
    labels = np.array([values[cell] for cell in cells])
    if (np.abs(labels) >= 2**53).any():
        return np.array(cells)
    return labels.astype(np.int64) if (labels == np.rint(labels)).all() else labels


def _position(column: Column, layout: Layout) -> int:
    if isinstance(column, str):
        if layout.names is None:
            raise ValueError(
                f"there is no header with a column {column!r}; give its position, counted from 0"
            )
        wanted, names = column.strip(), layout.names
        if wanted not in names:
            wanted, names = wanted.casefold(), [name.casefold() for name in names]
        matches = [at for at, name in enumerate(names) if name == wanted]
        if len(matches) > 1:
            raise ValueError(f"{len(matches)} columns are named {column!r}; give a position")
        if not matches:
            shown = ", ".join(f"{name!r:.30}" for name in layout.names[:8])
            more = ", ..." if layout.width > 8 else ""
            raise ValueError(f"there is no column {column!r}; the header has {shown}{more}")
        return matches[0]
    if not -layout.width <= column < layout.width:
        raise ValueError(f"there is no column {column}; positions run from 0 to {layout.width - 1}")
    return int(column) % layout.width


def _find_roles(request: Request, layout: Layout) -> Roles:
    label, weight, id = (
        None if column is None or column is False else _position(column, layout)
        for column in (request.label, request.weight, request.id)
    )
    taken = {label, weight, id, *(_position(column, layout) for column in request.drop or ())}
    roles = Roles(label, weight, id, [])
    for at in range(layout.margin, layout.width):
        if at in taken:
            continue
        unnamed = layout.names and INDEX_NAME.fullmatch(layout.names[at])
        if unnamed and request.id is not False and at == layout.margin + len(roles.guessed):
            roles.guessed.append(at)
        else:
            roles.values.append(at)
    if not roles.values:
        raise ValueError("no column is left to hold values")
    if id is None and roles.guessed:
        roles.id = roles.guessed[0]
    return roles


def _check_columns(
    request: Request,
    layout: Layout,
    roles: Roles,
    values: Array,
    texts: dict[int, list[str]],
    last_line: int,
) -> None:
    """Refuse a column that may be row numbers or values, and a closing row of totals."""
    doubtful = [at for at in roles.guessed if len(values) > 2 and set(texts[at]) <= {"0", "1"}]
    reason = "has no name, as row numbers do, but holds only 0 and 1"
    if request.id is None and roles.id is None and len(values) > 3:
        doubtful = roles.values[:1] if _starts_with_row_numbers(values) else []
        reason = "may number the rows"
    if doubtful:
        raise ValueError(
            f"from line {layout.first_line} on, {_name(doubtful[0], layout)} {reason}; "
            f"pass id={doubtful[0]} if it names them, or id=False if it holds values"
        )
    for column in texts.values():
        if TOTAL.fullmatch(column[-1]) and column.count(column[-1]) == 1:
            raise ValueError(f"line {last_line} is {column[-1]!r}, not a sample; remove that line")


def _starts_with_row_numbers(values: Array) -> bool:
    """Whether the first column counts up, or gives each row of bits or spins its own number."""
    first, rest = values[:, 0], values[:, 1:]
    if len(np.unique(first)) < len(first) or (first % 1).any():
        return False
    return counts_up(first.tolist()) or (rest.size > 0 and not ((rest > 1) | (rest < -1)).any())
