"""NumPy arrays as the library's arrays and back, without copying."""

import ctypes
import functools
import importlib
import struct
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, addressof, c_char, c_int64, cast
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _library
from ._errors import InputError, UnsupportedError, raised_as

_STRING, _BFLOAT16 = 8, 16
_TENSOR, _SEQUENCE, _NONE = range(3)
_CODES = {_library.dtype_name(code).decode(): code for code in range(1, _BFLOAT16 + 1) if code != _STRING}


@functools.cache
def dtype_of(code: int) -> np.dtype[Any]:
    name = _library.dtype_name(code).decode()
    if name not in _CODES:
        raise UnsupportedError(f"arrays of {name} are not supported")
    try:
        return np.dtype(importlib.import_module("ml_dtypes").bfloat16 if code == _BFLOAT16 else name)
    except ImportError:
        raise UnsupportedError("arrays of bfloat16 need the package ml_dtypes: pip install ml_dtypes") from None


@functools.cache
def code_of(dtype: np.dtype[Any]) -> int | None:
    return _CODES.get(dtype.name)


def is_rounded(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """Whether the library rounds an input of one type to the other."""
    return given.name == "float64" and wanted.name in ("float32", "float16", "bfloat16")


def _from_python(name: str, value: object, wanted: np.dtype[Any]) -> NDArray[Any]:
    """Python's numbers have no width, so they take the input's type, unless that would cut them."""
    with raised_as(InputError, f"input {name!r} is no array"):
        natural = np.asarray(value)
    if natural.dtype.kind not in "biuf":
        return natural
    with np.errstate(all="ignore"):
        converted = natural.astype(wanted)
    kept = (converted, natural) if wanted.kind in "biu" else (np.isinf(converted), np.isinf(natural))
    if not np.array_equal(*kept):
        raise InputError(f"input {name!r} has values that {wanted} cannot hold")
    return converted


def prepare(name: str, value: object, code: int | None) -> NDArray[Any]:
    """The value itself if it is a dense and aligned array in the machine's byte order, otherwise a copy that is."""
    if code is not None and type(value) in (list, tuple, int, float, bool):
        value = _from_python(name, value, dtype_of(code))
    if type(value) is not np.ndarray and isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise InputError(f"input {name!r} has masked elements; give them a value with x.filled()")
    array = np.asarray(value)
    if code_of(array.dtype) is None:
        raise InputError(f"input {name!r} has the element type {array.dtype}, which tauto does not take")
    flags = array.flags
    if flags.c_contiguous and flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def as_taken(name: str, value: object, code: int) -> NDArray[Any]:
    """The array that a session would compute on, for another framework."""
    array, wanted = prepare(name, value, code), dtype_of(code)
    return _from_python(name, array, wanted) if is_rounded(array.dtype, wanted) else array


def lend(name: bytes | None, array: NDArray[Any]) -> _library.Array:
    """A view of a prepared array, which the caller keeps alive."""
    return _library.Array(name, code_of(array.dtype), array.ndim, _dims_of(array.shape), array.ctypes.data)


class Kind(NamedTuple):
    """What an input takes."""

    dtype: int
    sequence: bool
    optional: bool


def lend_input(name: bytes, value: object, port: Kind | None, keep: list[object]) -> _library.Array:
    """A view of an array, of a list of them for a sequence, or of None for an optional. `keep` holds its memory."""
    label, code = name.decode(errors="replace"), port.dtype if port else None
    if port and port.optional and value is None:
        return _library.Array(name, kind=_NONE)
    if not (port and port.sequence and isinstance(value, (list, tuple))):
        keep.append(array := prepare(label, value, code))
        return lend(name, array)
    arrays = [prepare(label, item, code) for item in value]
    items = (_library.Array * len(arrays))(*[lend(None, array) for array in arrays])
    keep += arrays, items
    return _library.Array(name, code, 1, (c_int64 * 1)(len(arrays)), addressof(items), _SEQUENCE)


def lend_all(
    feed: Mapping[str, object], kinds: Mapping[str, Kind], keep: list[object]
) -> "ctypes.Array[_library.Array]":
    arrays = [lend_input(_library.encode(name), value, kinds.get(name), keep) for name, value in feed.items()]
    return (_library.Array * len(arrays))(*arrays)


def lend_optionals(values: Mapping[str, object], keep: list[object]) -> "ctypes.Array[_library.Array]":
    """The same for arrays of any type, among which None holds nothing."""
    return lend_all(values, {name: Kind(0, False, True) for name, value in values.items() if value is None}, keep)


_PACK_ARRAY = struct.Struct("PiiPPi0P").pack
_first_byte: Callable[[Any], c_char] = c_char.from_buffer


@functools.lru_cache(maxsize=1024)
def _describe(name: str, dtype: np.dtype[Any]) -> tuple[int, object, int, int] | None:
    """An input's name as an address and its owner, and its type's code and alignment; or None if it needs a copy."""
    if (code := code_of(dtype)) is None or not dtype.isnative:
        return None
    text = ctypes.create_string_buffer(_library.encode(name))
    return addressof(text), text, code, dtype.alignment


@functools.lru_cache(maxsize=1024)
def _dims_of(shape: tuple[int, ...]) -> "ctypes.Array[c_int64]":
    return (c_int64 * len(shape))(*shape)


def pack_all(
    feed: Mapping[str, object], kinds: Mapping[str, Kind], keep: list[object], unwrap: Callable[[object], object]
) -> list[bytes]:
    """The bytes of what `lend_all` gives. That takes longer than a small model, so usual arrays go a short way.

    Any other value first goes through `unwrap`.
    """
    packed = []
    for name, value in feed.items():
        if type(value) is np.ndarray and (described := _describe(name, value.dtype)):
            name_at, text, code, alignment = described
            try:
                address = addressof(_first_byte(value))
            except (TypeError, ValueError, BufferError):  # it is strided, read-only or empty
                pass
            else:
                if not address % alignment:
                    keep += value, text, (dims := _dims_of(value.shape))
                    packed.append(_PACK_ARRAY(name_at, code, len(dims), addressof(dims), address, _TENSOR))
                    continue
        keep.append(array := lend_input(_library.encode(name), unwrap(value), kinds.get(name), keep))
        packed.append(bytes(array))
    return packed


def made_up(shapes: Sequence[Sequence[int]], dtypes: Sequence[np.dtype[Any]], seed: int = 0) -> list[NDArray[Any]]:
    """Numbers that most models can take: from 0 to 1, which for integers are valid indices. No two arrays are alike."""
    rng, arrays = np.random.default_rng(seed), []
    for shape, dtype in zip(shapes, dtypes, strict=True):
        numbers = rng.random(shape, np.float32)
        arrays.append(np.asarray(numbers > 0.5 if dtype.kind in "biu" else numbers).astype(dtype, copy=False))
    return arrays


class _Memory:
    """The base of an output, through which NumPy keeps the run's memory from going back to the pool."""

    __slots__ = ("__array_interface__", "_owner")
    __array_interface__: dict[str, object]
    _owner: _library.Handle


@functools.cache
def _type_string(code: int) -> str:
    return dtype_of(code).str


def adopt(owner: _library.Handle, item: _library.Array) -> Any:
    """An array, a list of them for a sequence, or None for an optional that holds nothing."""
    if (kind := item.kind) == _TENSOR:
        memory, code, shape = _Memory(), item.dtype, tuple(item.dims[: item.rank])
        memory._owner = owner
        memory.__array_interface__ = {
            "version": 3,
            "shape": shape,
            "typestr": _type_string(code),
            "data": (item.data, False),
        }
        return np.asarray(memory).view(dtype_of(code)) if code == _BFLOAT16 else np.asarray(memory)
    if kind == _SEQUENCE:
        return [adopt(owner, inner) for inner in cast(item.data, POINTER(_library.Array))[: item.dims[0]]]
    return None
