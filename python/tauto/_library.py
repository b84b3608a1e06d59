"""The part of tauto.h that the package uses. ctypes releases the GIL during every call."""

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from ._errors import BY_STATUS, InternalError


class Array(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int),
        ("rank", c_int),
        ("dims", POINTER(c_int64)),
        ("data", c_void_p),
        ("kind", c_int),
    )


class Port(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int),
        ("rank", c_int),
        ("dims", POINTER(c_int64)),
        ("dim_names", POINTER(c_char_p)),
        ("sequence", c_bool),
        ("optional", c_bool),
    )


class ReadOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("shapes", c_void_p),
        ("shape_count", c_size_t),
        ("signature", c_char_p),
        ("tag", c_char_p),
        ("weights", c_char_p),
        ("inputs", c_char_p),
        ("outputs", c_char_p),
    )


class SessionOptions(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("threads", c_int), ("isa", c_char_p), ("float64", c_bool))


_shared = ctypes.CDLL(os.environ.get("TAUTO_LIBRARY") or str(Path(__file__).with_name("libtauto.so")))


def _declare(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return ctypes.CFUNCTYPE(result, *arguments)((f"tauto_{name}", _shared))


version = _declare("version", c_char_p)
last_error = _declare("last_error", c_char_p)
dtype_name = _declare("dtype_name", c_char_p, c_int)
arrays_items = _declare("arrays_items", POINTER(Array), c_void_p)
arrays_free = _declare("arrays_free", None, c_void_p)
model_read = _declare("model_read", c_int, c_char_p, POINTER(ReadOptions), POINTER(c_void_p))
model_read_bytes = _declare("model_read_bytes", c_int, c_void_p, c_size_t, POINTER(ReadOptions), POINTER(c_void_p))
model_free = _declare("model_free", None, c_void_p)
model_inputs = _declare("model_inputs", POINTER(Port), c_void_p, POINTER(c_size_t))
model_outputs = _declare("model_outputs", POINTER(Port), c_void_p, POINTER(c_size_t))
session_create = _declare("session_create", c_int, c_void_p, POINTER(SessionOptions), POINTER(c_void_p))
session_free = _declare("session_free", None, c_void_p)
session_run = _declare("session_run", c_int, c_void_p, POINTER(Array), c_size_t, POINTER(c_void_p))


class Handle:
    """Owns an object of the library, which `make` hands back through its last argument."""

    __slots__ = ("_as_parameter_", "_free")

    def __init__(self, free: Callable[..., Any], make: Callable[..., Any], *arguments: object) -> None:
        self._free = free
        self._as_parameter_ = c_void_p()
        if status := make(*arguments, self._as_parameter_):
            raise BY_STATUS.get(status, InternalError)(last_error().decode(errors="replace"))

    def __del__(self) -> None:
        self._free(self._as_parameter_)

    def __reduce__(self) -> str:
        raise TypeError("a tauto session cannot be pickled or copied; open the model again instead")
