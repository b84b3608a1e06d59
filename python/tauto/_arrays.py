"""NumPy arrays as the library's arrays and back, without copying."""

import functools
import importlib
from ctypes import c_int64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _library
from ._errors import InputError, UnsupportedError

_STRING, _BFLOAT16 = 8, 16
_CODES = {_library.dtype_name(code).decode(): code for code in range(1, _BFLOAT16 + 1) if code != _STRING}


@functools.cache
def dtype_of(code: int) -> np.dtype[Any]:
    name = _library.dtype_name(code).decode()
    if name not in _CODES:
        raise UnsupportedError(f"arrays of {name} are not supported")
    try:
        return np.dtype(importlib.import_module("ml_dtypes").bfloat16 if code == _BFLOAT16 else name)
    except ImportError:
        raise UnsupportedError("arrays of bfloat16 need the package ml_dtypes") from None


@functools.cache
def _code_of(dtype: np.dtype[Any]) -> int | None:
    return _CODES.get(dtype.name)


def _from_python(name: str, value: object, wanted: np.dtype[Any]) -> NDArray[Any]:
    """Python's numbers have no width, so they take the input's type, unless that would cut them."""
    natural = np.asarray(value)
    if natural.dtype.kind not in "biuf":
        return natural
    converted = natural.astype(wanted)
    if wanted.kind in "biu" and not np.array_equal(converted, natural):
        raise InputError(f"input {name!r} has values that {wanted} cannot hold")
    return converted


def prepare(name: str, value: object, code: int | None) -> NDArray[Any]:
    """The value itself if it is a dense and aligned array in the machine's byte order, otherwise a copy that is."""
    if code is not None and type(value) in (list, tuple, int, float, bool):
        value = _from_python(name, value, dtype_of(code))
    array = np.asarray(value)
    if _code_of(array.dtype) is None:
        raise InputError(f"input {name!r} has the element type {array.dtype}, which tauto does not take")
    flags = array.flags
    if flags.c_contiguous and flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def lend(name: bytes, array: NDArray[Any]) -> _library.Array:
    """A view of a prepared array, which the caller keeps alive."""
    dims = (c_int64 * array.ndim)(*array.shape)
    return _library.Array(name, _code_of(array.dtype), array.ndim, dims, array.ctypes.data)


class _Memory:
    """The base of an output, through which NumPy keeps the run's memory from going back to the pool."""

    __slots__ = ("__array_interface__", "_owner")

    def __init__(self, owner: _library.Handle, interface: dict[str, object]) -> None:
        self._owner = owner
        self.__array_interface__ = interface


def adopt(owner: _library.Handle, item: _library.Array) -> NDArray[Any]:
    dtype = dtype_of(item.dtype)
    interface = {"version": 3, "shape": tuple(item.dims[: item.rank]), "typestr": dtype.str, "data": (item.data, False)}
    array = np.asarray(_Memory(owner, interface))
    return array.view(dtype) if dtype.kind == "V" else array
