"""What all readers share: the request, the result, and guards against damaged files."""

import gzip
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from tauboltz._types import Array

Column: TypeAlias = str | int

MAX_INFLATION = 1032  # The most that deflate can compress by.


@dataclass(frozen=True)
class Request:
    """A file and the options of `load_data` that say how to read it."""

    path: Path
    thresholded: bool = False
    marginalize: bool = False
    label: Column | None = None
    weight: Column | None = None
    id: Column | None = None
    drop: Sequence[Column] | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    key: str | None = None
    alphabet: str | None = None
    insertions: str | None = None

    @cached_property
    def gzipped(self) -> bool:
        """Whether the file starts with gzip's signature."""
        with self.path.open("rb") as stream:
            return stream.read(2) == b"\x1f\x8b"

    def open(self) -> io.BufferedReader | gzip.GzipFile:
        """Open the contents as bytes."""
        return gzip.open(self.path) if self.gzipped else self.path.open("rb")

    def open_text(self) -> io.TextIOWrapper:
        """Open the contents as lines that end in a line feed."""
        return io.TextIOWrapper(self.open(), self.encoding or "utf-8-sig")

    @property
    def capacity(self) -> int:
        """The most bytes that the contents can have."""
        return self.path.stat().st_size * (MAX_INFLATION if self.gzipped else 1)


@dataclass
class Contents:
    """What a reader found. `values` may have more than two axes, if it holds images."""

    values: Any
    labels: Array | None = None
    weights: Array | None = None
    ids: Array | None = None
    columns: list[str] | None = None
    alphabet: str | None = None


def check_claim(shape: Sequence[int], item_size: float, capacity: float) -> None:
    """Refuse a header that promises more than its file can hold, before anything is allocated."""
    if min(shape, default=0) < 0 or math.prod(shape) > capacity / item_size:
        raise ValueError(
            f"the header claims {describe(shape)} values, which the file is too small to hold; "
            "it is cut short or damaged"
        )


def describe(shape: Sequence[int]) -> str:
    """Write a shape as people read it."""
    return " x ".join(f"{size:,}" for size in shape)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file makes a reader raise into one line that names the file."""
    try:
        yield
    except (ImportError, Warning):
        raise
    except UnicodeError as error:
        raise ValueError(
            f"{path}: this is neither a known binary format nor text in "
            f"{getattr(error, 'encoding', 'the given encoding')}; if it is text, save it as UTF-8 "
            "or pass its encoding, such as encoding='utf-16' or encoding='cp1252'"
        ) from error
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise
        cause = " ".join(str(error).splitlines())[:500]
        if isinstance(error, MemoryError):
            cause = f"the contents do not fit in memory ({cause or 'allocation failed'})"
        elif not isinstance(error, ValueError):
            cause = f"the file is damaged or cut short ({cause or type(error).__name__})"
        raise ValueError(f"{path}: {cause}") from error
