"""The file format of models and checkpoints: an .npz of arrays, with a JSON header."""

import contextlib
import glob
import json
import math
import os
import secrets
import shutil
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from tauboltz import _checks
from tauboltz._types import Array, FilePath

FORMAT_VERSION = 2
HEADER = "tauboltz"
ABANDONED_SECONDS = 600


def _partial(target: Path) -> Path:
    """Return the start of the names under which `target` is written."""
    return target.with_name(f".{target.name[:50]}.{zlib.crc32(os.fsencode(target.name)):08x}")


def remove_partials(path: FilePath, idle_seconds: float = -math.inf) -> None:
    """Remove what killed writers of `path` left behind, if it has been idle for that long."""
    stem = _partial(Path(path).expanduser().resolve())
    for partial in stem.parent.glob(f"{glob.escape(stem.name)}*.partial"):
        with contextlib.suppress(OSError):
            if time.time() - partial.stat().st_mtime >= idle_seconds:
                partial.unlink()


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is whole and on the disk."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {os.fspath(path)}: it is not a regular file")
    # Several processes may save to one path at once, so each writes under a name of its own.
    partial = Path(f"{_partial(target)}{secrets.token_hex(4)}.partial")
    try:
        remove_partials(target, ABANDONED_SECONDS)
        with partial.open("xb") as file:
            with contextlib.suppress(OSError):  # There may be no old file, or no modes.
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write(path: FilePath, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write a header and arrays, to exactly that path."""
    text = json.dumps({"format_version": FORMAT_VERSION, **header}, default=_plain)
    entries: dict[str, Any] = {HEADER: np.frombuffer(text.encode(), np.uint8), **arrays}
    # Not numpy.savez, which in NumPy 1.26 leaves its archive open when a write fails.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in entries.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "fiubU":
        return value.astype(float).tolist() if value.dtype.kind == "f" else value.tolist()
    raise TypeError(f"metadata is saved as JSON, which cannot hold {value!r:.60}")


def read(path: FilePath) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header and arrays of a file, or say why it is not one that this version reads."""
    name = os.fspath(path)
    with Path(path).expanduser().open("rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(f"{name} is not a tauboltz model: it is empty or not an .npz file")
        with damage(name):
            archive = zipfile.ZipFile(file)
        names = [entry.removesuffix(".npy") for entry in archive.namelist()]
        header = _read_header(archive, names, name)
        with damage(name):
            return header, {each: _read_array(archive, each) for each in names if each != HEADER}


def _read_header(archive: zipfile.ZipFile, names: list[str], name: str) -> dict[str, Any]:
    if HEADER not in names:
        raise ValueError(
            f"{name} is another program's .npz file, not a tauboltz model; it holds "
            f"{', '.join(names[:6]) or 'nothing'}. For plain arrays, use RBM.from_arrays"
        )
    with damage(name):
        header: dict[str, Any] = json.loads(_read_array(archive, HEADER).tobytes())
        version = _checks.integer("format_version", header["format_version"])
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than this "
            f"tauboltz reads ({FORMAT_VERSION}); upgrade tauboltz"
        )
    return header


@contextlib.contextmanager
def damage(name: str) -> Iterator[None]:
    """Report whatever goes wrong in taking a file apart as damage to the file."""
    try:
        yield
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or repr(error)
        raise ValueError(f"{name} is truncated or damaged: {cause}") from error


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """Read the bytes before believing the shape, so that a false one allocates nothing."""
    with archive.open(f"{name}.npy") as entry:
        np.lib.format.read_magic(entry)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(entry)
        size = math.prod(shape) * dtype.itemsize
        contents = entry.read(max(size, 0) + 1)  # Reaching the end verifies the checksum.
    if dtype.kind not in "fiub" or len(contents) != size:
        raise ValueError(f"the array {name!r} is not the numbers that it claims to be")
    return np.frombuffer(contents, dtype).reshape(shape, order="F" if is_fortran else "C")
