"""Readers for files that hold one dense array: IDX and .npy."""

import io
import math
import struct
from typing import Any

import numpy as np
from numpy.lib import format as npy

from tauboltz._data.files import Contents, Request, check_claim, describe
from tauboltz._types import Array

Shape = tuple[int, ...]

IDX_TYPES = {
    b"\0\0\x08": "u1",
    b"\0\0\x09": "i1",
    b"\0\0\x0b": ">i2",
    b"\0\0\x0c": ">i4",
    b"\0\0\x0d": ">f4",
    b"\0\0\x0e": ">f8",
}
READ_BYTES = 2**20


def read_idx(request: Request) -> Contents:
    """Read an IDX file, mapping it unless it is gzipped. A file of labels gives one column."""
    values = _idx_array(request)
    return Contents(values[:, None] if values.ndim == 1 else values)


def _idx_array(request: Request) -> Array:
    """Return the array in an IDX file: a type, a number of axes, their sizes, then the values."""
    with request.open() as stream:
        code, n_axes = struct.unpack("3sB", stream.read(4))
        if code not in IDX_TYPES or n_axes == 0:
            raise ValueError("this is not an IDX file")
        dtype = np.dtype(IDX_TYPES[code])
        shape = struct.unpack(f">{n_axes}I", stream.read(4 * n_axes))
        offset, n_bytes = stream.tell(), math.prod(shape) * dtype.itemsize
        check_claim(shape, dtype.itemsize, request.capacity - offset)
        if not request.gzipped:
            values: Array = np.memmap(request.path, dtype, "r", offset, shape)
            stream.seek(offset + n_bytes)
        else:
            # Piece by piece, because gzip would otherwise hold a second copy.
            raw = np.empty(n_bytes, np.uint8)
            pieces = (raw[at : at + READ_BYTES] for at in range(0, n_bytes, READ_BYTES))
            for piece in pieces:
                if stream.readinto(piece.data) < len(piece):
                    check_claim(shape, dtype.itemsize, stream.tell() - offset)
            values = raw.view(dtype).reshape(shape)
        if stream.read(1):
            raise ValueError(f"there is more than the {describe(shape)} values the header claims")
    return values


def read_npy(request: Request) -> Contents:
    """Map an .npy file, or read it if it is gzipped."""
    with request.open() as stream:
        npy_shape(stream, request.capacity)
        if request.gzipped:
            stream.seek(0)
            values = npy.read_array(stream, allow_pickle=False)
        else:
            values = np.load(request.path, mmap_mode="r", allow_pickle=False)
            stream.seek(values.nbytes, 1)
        if stream.read(1):  # Reaching the end also makes gzip test its checksum.
            raise ValueError(
                f"more follows the first array, of {describe(values.shape)} values; "
                "save all rows as one array"
            )
    return Contents(values)


def npy_shape(stream: Any, capacity: int) -> Shape:
    """Read the header of an .npy stream, refusing pickles and sizes beyond `capacity` bytes."""
    head = io.BytesIO(stream.read(2**16))  # NumPy would allocate whatever length it claims.
    major, _ = npy.read_magic(head)
    read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(head)
    stream.seek(head.tell())
    if dtype.hasobject:
        raise ValueError(
            "it holds pickled Python objects, which are never loaded; "
            "save arrays of numbers or of strings"
        )
    check_claim(shape, max(dtype.itemsize, 1), capacity - stream.tell())
    return tuple(shape)
