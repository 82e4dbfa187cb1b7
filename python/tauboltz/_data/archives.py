"""Readers for files that hold several named arrays: .npz, HDF5 and MATLAB."""

import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tauboltz import _checks
from tauboltz._data.arrays import Shape, npy_shape
from tauboltz._data.convert import is_sparse
from tauboltz._data.files import MAX_INFLATION, Contents, Request, check_claim, describe, naming
from tauboltz._data.matlab import numeric_variables
from tauboltz._data.matrices import check_sparse
from tauboltz._types import Array


def read_npz(request: Request) -> Contents:
    """Read arrays saved by `numpy.savez`, or a matrix saved by `scipy.sparse.save_npz`."""
    shapes = {}
    with zipfile.ZipFile(request.path) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                with archive.open(member) as stream:
                    capacity = min(member.file_size, request.capacity * MAX_INFLATION)
                    shapes[member.filename.removesuffix(".npy")] = npy_shape(stream, capacity)
    if not shapes:
        raise ValueError("this zip archive holds no NumPy arrays; unzip it, or export it as CSV")
    with np.load(request.path, allow_pickle=False) as arrays:
        if request.key is None and {"format", "shape", "data"} <= shapes.keys():
            from scipy.sparse import load_npz

            key, values = "data", check_sparse(load_npz(request.path))
        else:
            key = _samples_key(request, shapes)
            values = arrays[key]
        return _with_roles(values, key, request, shapes, arrays.__getitem__)


def read_matlab(request: Request) -> Contents:
    """Read the numeric variables of a MATLAB file."""
    with request.open() as stream:
        variables = numeric_variables(stream.read())
    for name, array in variables.items():
        if is_sparse(array):
            check_sparse(array)
        elif min(array.shape) == 1 and array.ndim == 2:  # MATLAB has no other kind of vector.
            variables[name] = array.ravel()
    shapes = {name: array.shape for name, array in variables.items()}
    key = _samples_key(request, shapes)
    return _with_roles(variables[key], key, request, shapes, variables.__getitem__)


class Hdf5Source:
    """An HDF5 dataset that is read on demand, and whose errors name its file."""

    def __init__(self, dataset: Any, path: Path) -> None:
        self.dataset, self.path = dataset, path
        self.shape, self.dtype = dataset.shape, dataset.dtype

    def __getitem__(self, index: Any) -> Any:
        with naming(self.path):
            return self.dataset[index]


def read_hdf5(request: Request) -> Contents:
    """Open an HDF5 file, reading its labels and weights but none of its rows."""
    h5py = _checks.require("h5py", "hdf5")
    file = h5py.File(request.path, "r")  # Closes when its last dataset is dropped.
    shapes: dict[str, Shape] = {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            shapes[name] = item.shape or ()

    def checked(name: str) -> Any:
        dataset = file[name]
        if dataset.is_virtual or dataset.external:
            # HDF5 reads the parts whose files have gone as zeros.
            raise ValueError(f"{name!r} is stored in other files; copy it into this one")
        if dataset.size and not dataset.id.get_storage_size():
            raise ValueError(f"{name!r} claims {describe(dataset.shape)} values, but has none")
        # Filters can be stacked, so allow for eight times what deflate achieves.
        check_claim(shapes[name], dataset.dtype.itemsize, request.capacity * 8 * MAX_INFLATION)
        return dataset

    def read(name: str) -> Array:
        dataset = checked(name)
        if h5py.check_string_dtype(dataset.dtype):
            return np.array(dataset.asstr("utf-8")[()], dtype=str)
        return np.asarray(dataset[()])

    try:
        file.visititems(note)
        key = _samples_key(request, shapes)
        return _with_roles(Hdf5Source(checked(key), request.path), key, request, shapes, read)
    except BaseException:
        file.close()
        raise


def _listing(shapes: Mapping[str, Shape]) -> str:
    names = [f"{name!r} ({describe(shape) or 'one value'})" for name, shape in shapes.items()]
    return ", ".join(names[:8] + ["..."] * (len(names) > 8)) or "no arrays"


def _present(name: object, shapes: Mapping[str, Shape]) -> str:
    key = str(name).lstrip("/")
    if key not in shapes:
        raise ValueError(f"there is no array {name!r}; the file holds {_listing(shapes)}")
    return key


def _samples_key(request: Request, shapes: Mapping[str, Shape]) -> str:
    if request.key is not None or "samples" in shapes:
        return _present(request.key or "samples", shapes)
    taken = ("labels", "weights", request.label, request.weight, request.id)
    tables = [name for name, shape in shapes.items() if len(shape) > 1 and name not in taken]
    if len(tables) != 1:
        raise ValueError(
            f"there is no array 'samples'; the file holds {_listing(shapes)}; "
            "name the one with the rows by key="
        )
    return tables[0]


def _with_roles(
    values: Any,
    key: str,
    request: Request,
    shapes: Mapping[str, Shape],
    read: Callable[[str], Array],
) -> Contents:
    # The usual names belong to "samples", and so to no other table in a file that has it.
    group, slash, leaf = key.rpartition("/")
    usual = leaf == "samples" or group + slash + "samples" not in shapes

    def role(name: object, default: str) -> Array | None:
        if name is None and usual and group + slash + default in shapes:
            name = group + slash + default
        if name is None or name is False:
            return None
        array = read(_present(name, shapes))
        return array[:, 0] if array.shape[1:] == (1,) else array

    return Contents(
        values,
        labels=role(request.label, "labels"),
        weights=role(request.weight, "weights"),
        ids=role(request.id, "ids"),
    )
