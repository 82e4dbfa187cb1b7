"""The files that a command writes: each must be writable and harm no input."""

import contextlib
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

from tauboltz import _storage


class _Rehearsal(Exception):
    """Leaves `replacing` before it replaces anything."""


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, an output that is another file or cannot be written."""
    taken = [(f"the input {path}", path) for path in inputs if path]
    for option, path in outputs.items():
        if path is None:
            continue
        for owner, other in taken:
            if _is_same(path, other):
                raise ValueError(f"{option} {path} would overwrite {owner}; choose another name")
        taken.append((f"the file of {option}", path))
        if path.exists() and not os.access(path, os.W_OK):
            raise ValueError(f"{option} {path} is read-only; choose another name")
        try:
            with contextlib.suppress(_Rehearsal), _storage.replacing(path):
                raise _Rehearsal
        except OSError as error:
            cause = error.strerror or "it is not a regular file"
            raise ValueError(f"{option} {path} cannot be written: {cause}") from error


def _is_same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def free_name(path: Path) -> Path:
    """Return the path, numbered if need be so that no file has it."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))


@contextlib.contextmanager
def opened(path: Path | None) -> Iterator[IO[bytes]]:
    """Open a file that appears only once it is whole, or standard output."""
    with _storage.replacing(path) if path else contextlib.nullcontext(sys.stdout.buffer) as file:
        yield file
