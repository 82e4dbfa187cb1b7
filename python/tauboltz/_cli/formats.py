"""Writes rows as a table, an array or an alignment."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tauboltz._cli.outputs import opened
from tauboltz._types import Array, Floats

FORMATS = {".csv": "csv", ".tsv": "tsv", ".npy": "npy", ".png": "png"} | dict.fromkeys(
    (".fasta", ".fa", ".faa", ".fna"), "fasta"
)
FORMULA = re.compile(r"[\t\r]|\s*(?![+-]?\d+(\.\d*)?\Z)[=+\-@]")


def choose_format(path: Path | None, default: str, allowed: Collection[str]) -> str:
    """Return the format that the file's name asks for."""
    suffix = path.suffix.lower() if path else ""
    kind = default if suffix in ("", ".txt") else FORMATS.get(suffix)
    if kind is None or kind not in allowed:
        endings = ", ".join(f".{name}" for name in allowed)
        raise ValueError(f"--out {path}: these rows can be written as {endings}")
    return kind


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


@dataclass
class Output:
    """Rows to write, a block at a time. `extras` are columns that go before the values."""

    blocks: Iterable[Floats]
    shape: tuple[int, ...]
    columns: Sequence[str] | None = None
    alphabet: str | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)

    def write(self, path: Path | None, kind: str) -> None:
        """Write them to the file, or print them."""
        with opened(path) as file:
            if kind == "npy":
                header = {"descr": "<f4", "fortran_order": False, "shape": self.shape}
                np.lib.format.write_array_header_1_0(file, header)
                file.writelines(block.astype("<f4").tobytes() for block in self.blocks)
            else:
                lines = self._fasta() if kind == "fasta" else self._table(",\t"[kind == "tsv"])
                file.writelines(f"{line}\n".encode(errors="replace") for line in lines)

    def _each(self) -> Iterator[list[float]]:
        return (row.tolist() for block in self.blocks for row in block)

    def _letters(self, row: list[float]) -> list[str]:
        return [(self.alphabet or "")[int(code)] for code in row]

    def _fasta(self) -> Iterator[str]:
        for number, row in enumerate(self._each(), 1):
            yield f">sample_{number}\n{''.join(self._letters(row))}"

    def _table(self, delimiter: str) -> Iterator[str]:
        rows = self._each()
        first = next(rows)  # If the data is refused, print no header.
        if self.columns:
            yield _cells([*self.extras, *self.columns], delimiter)
        numbers = delimiter.join(["%.7g"] * len(first))
        extras = [column.tolist() for column in self.extras.values()]
        for index, row in enumerate(itertools.chain([first], rows)):
            start = _cells([e[index] for e in extras], delimiter) + delimiter if extras else ""
            yield start + numbers % tuple(row)


def _cells(cells: Iterable[Any], delimiter: str) -> str:
    line = io.StringIO()
    writer = csv.writer(line, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC, lineterminator="")
    writer.writerow(map(as_text, cells))
    return line.getvalue()
