"""The part of tauto.h that the package uses. ctypes releases the GIL during every call that may take time."""

import ctypes
import numbers
import os
from collections.abc import Callable
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, ClassVar, Literal

from ._errors import BY_STATUS, ArgumentError, InternalError
from ._signals import Signals, Stop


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


class Shape(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("rank", c_int), ("dims", POINTER(c_int64)))


class Piece(ctypes.Structure):
    _fields_ = (("source", c_int64), ("to", c_int64), ("count", c_int64))


class Tile(ctypes.Structure):
    _fields_ = (("start", c_int64), ("length", c_int64), ("pieces", POINTER(Piece)))


class Tiling(ctypes.Structure):
    _fields_ = (
        ("step", c_int64),
        ("tile_count", c_size_t),
        ("output_count", c_size_t),
        ("tiles", POINTER(Tile)),
        ("outputs", POINTER(Shape)),
        ("output_axes", POINTER(c_int)),
    )


class Box(ctypes.Structure):
    _fields_ = (("start", c_int64 * 12), ("size", c_int64 * 12))


class Grid(ctypes.Structure):
    _fields_ = (("tile_count", c_size_t), ("output_count", c_size_t), ("outputs", POINTER(Shape)))


class _Options(ctypes.Structure):
    """Takes strings and paths for its text, and refuses the integers that ctypes would cut silently."""

    _fields_: ClassVar[Any] = (("struct_size", c_size_t),)

    def __init__(self, **fields: object) -> None:
        super().__init__()
        self.struct_size = ctypes.sizeof(self)
        for name, value in fields.items():
            setattr(self, name, encode(value) if isinstance(value, (str, os.PathLike)) else value)
            if isinstance(value, numbers.Integral) and getattr(self, name) != value:
                raise ArgumentError(f"{name} cannot be {value}")


class ReadOptions(_Options):
    _fields_ = (
        ("shapes", POINTER(Shape)),
        ("shape_count", c_size_t),
        *((name, c_char_p) for name in ("signature", "tag", "weights", "inputs", "outputs")),
        ("keep_unknown", c_bool),
        *((name, c_char_p) for name in ("rename_inputs", "rename_outputs", "label")),
        ("stateless", c_bool),
        ("dequantize", c_bool),
        ("any_size", c_bool),
        ("numbers_texts", c_bool),
        ("unused", c_bool * 4),
        ("globals", c_char_p),
        ("initializers", POINTER(Array)),
        ("initializer_count", c_size_t),
        ("rounding", c_char_p),
    )


class FeedOptions(_Options):
    _fields_ = (
        *((name, POINTER(ctypes.c_double)) for name in ("range", "mean", "deviation")),
        *((name, c_size_t) for name in ("mean_count", "deviation_count")),
        ("size", POINTER(c_int64)),
        *((name, c_bool) for name in ("bgr", "pad")),
    )


class CheckOptions(_Options):
    _fields_ = (("target", c_char_p), ("style", c_int), ("unused", c_int))


class SessionOptions(_Options):
    _fields_ = (
        ("threads", c_int),
        ("isa", c_char_p),
        ("float64", c_bool),
        ("device", c_char_p),
        ("seed", POINTER(c_uint64)),
        ("precision", c_char_p),
    )

    def __init__(self, seed: int | None = None, **fields: object) -> None:
        if seed is not None and not 0 <= seed < 1 << 64:
            raise ArgumentError(f"seed cannot be {seed}")
        super().__init__(seed=None if seed is None else ctypes.pointer(c_uint64(seed)), **fields)


class VerifyOptions(_Options):
    _fields_ = (
        ("inputs", POINTER(Array)),
        ("input_count", c_size_t),
        ("seed", c_uint64),
        ("precision", c_int),
        ("threads", c_int),
        ("page", c_char_p),
        ("style", c_int),
        ("progress", c_void_p),
        ("progress_context", c_void_p),
    )


class ConvertOptions(_Options):
    _fields_ = (
        ("format", c_char_p),
        ("opset", c_int),
        ("exact", c_bool),
        ("style", c_int),
        *((name, c_char_p) for name in ("inputs_as_nchw", "outputs_as_nchw", "inputs_as_nhwc", "outputs_as_nhwc")),
        ("external_data", c_bool),
        ("list_changes", c_bool),
        ("target", c_char_p),
        ("no_verify", c_bool),
        ("verify", POINTER(VerifyOptions)),
        ("against", POINTER(Array)),
        ("against_count", c_size_t),
        ("float16", c_bool),
        ("inputs_are_made_up", c_bool),
        ("ports", c_char_p),
    )


class SampleRequest(ctypes.Structure):
    _fields_ = (("context", c_void_p), ("arrays", POINTER(Array)), ("count", c_size_t))


SampleSource = ctypes.CFUNCTYPE(c_int, POINTER(SampleRequest))


class QuantizeOptions(_Options):
    _fields_ = (
        ("calibration", c_char_p),
        ("next_samples", SampleSource),
        ("samples_context", c_void_p),
        ("min_snr", ctypes.c_double),
        ("page", c_char_p),
        *((name, c_void_p) for name in ("progress", "progress_context")),
        *((name, c_int) for name in ("opset", "threads", "style")),
        *((name, c_bool) for name in ("external_data", "no_verify")),
        ("pictures", POINTER(FeedOptions)),
        *((name, c_char_p) for name in ("format", "target", "ports")),
        *((name, c_char_p) for name in ("inputs_as_nchw", "outputs_as_nchw", "inputs_as_nhwc", "outputs_as_nhwc")),
    )


AS_BOTH = 2
Interrupt = ctypes.CFUNCTYPE(c_bool, c_void_p)

PATH = os.environ.get("TAUTO_LIBRARY") or str(Path(__file__).with_name("libtauto.so"))
_shared = ctypes.CDLL(PATH)


def _declare(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return ctypes.CFUNCTYPE(result, *arguments)((f"tauto_{name}", _shared))


def _declare_brief(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """For a function that returns at once, and so had better keep the GIL than wait for it again."""
    return ctypes.PYFUNCTYPE(result, *arguments)((f"tauto_{name}", _shared))


_OUT, _COUNT, _VERDICT = POINTER(c_void_p), POINTER(c_size_t), POINTER(c_int)

version = _declare("version", c_char_p)
last_error = _declare("last_error", c_char_p)
dtype_name = _declare("dtype_name", c_char_p, c_int)
string_free = _declare("string_free", None, c_void_p)
limit_memory = _declare("limit_memory", None, c_size_t)
interrupt_when = _declare_brief("interrupt_when", None, c_void_p, c_void_p)
arrays_count = _declare_brief("arrays_count", c_size_t, c_void_p)
arrays_items = _declare_brief("arrays_items", POINTER(Array), c_void_p)
arrays_free = _declare("arrays_free", None, c_void_p)
bytes_write = _declare("bytes_write", c_int, c_char_p, c_char_p, c_void_p, c_size_t)
model_read = _declare("model_read", c_int, c_char_p, POINTER(ReadOptions), _OUT)
model_read_bytes = _declare("model_read_bytes", c_int, c_void_p, c_size_t, POINTER(ReadOptions), _OUT)
model_free = _declare("model_free", None, c_void_p)
model_inputs = _declare("model_inputs", POINTER(Port), c_void_p, _COUNT)
model_outputs = _declare("model_outputs", POINTER(Port), c_void_p, _COUNT)
model_files = _declare("model_files", POINTER(c_char_p), c_void_p, _COUNT)
model_metadata = _declare("model_metadata", c_int, c_void_p, _OUT)
model_describe = _declare("model_describe", c_int, c_void_p, c_int, _OUT)
inspect = _declare("inspect", c_int, c_char_p, POINTER(ReadOptions), c_int, _OUT)
check = _declare("check", c_int, c_char_p, POINTER(ReadOptions), POINTER(CheckOptions), POINTER(c_bool), _OUT)
model_convert = _declare("model_convert", c_int, c_void_p, c_char_p, POINTER(ConvertOptions), _OUT)
model_quantize = _declare("model_quantize", c_int, c_void_p, c_char_p, POINTER(QuantizeOptions), _OUT)
model_verify = _declare("model_verify", c_int, c_void_p, c_void_p, POINTER(VerifyOptions), _VERDICT, _OUT)
model_verify_bfloat16 = _declare(
    "model_verify_bfloat16", c_int, c_void_p, c_void_p, POINTER(VerifyOptions), _VERDICT, _OUT
)
model_verify_against = _declare(
    "model_verify_against", c_int, c_void_p, POINTER(Array), c_size_t, POINTER(VerifyOptions), _VERDICT, _OUT
)
model_tile = _declare("model_tile", c_int, c_void_p, POINTER(Shape), c_size_t, c_int, c_int64, _OUT)
tiling_free = _declare("tiling_free", None, c_void_p)
model_grid = _declare("model_grid", c_int, c_void_p, POINTER(Shape), c_size_t, c_int64, _OUT)
grid_tile = _declare_brief("grid_tile", None, c_void_p, c_size_t, *[POINTER(Box)] * 3)
grid_free = _declare("grid_free", None, c_void_p)
session_create_from = _declare("session_create_from", c_int, _OUT, POINTER(SessionOptions), _OUT)
session_free = _declare("session_free", None, c_void_p)
session_run = _declare("session_run", c_int, c_void_p, c_char_p, c_size_t, _OUT)
session_trace = _declare("session_trace", c_int, c_void_p, c_char_p, c_size_t, _OUT, _OUT)
session_reset_state = _declare("session_reset_state", c_int, c_void_p)
session_get_state = _declare("session_get_state", c_int, c_void_p, _OUT)
session_set_state = _declare("session_set_state", c_int, c_void_p, POINTER(Array), c_size_t)


def encode(text: str | os.PathLike[str]) -> bytes:
    if not isinstance(text, (str, os.PathLike)) or "\0" in os.fspath(text):
        raise ArgumentError(f"{text!r} cannot be a name or a path")
    return text.encode(errors="surrogateescape") if isinstance(text, str) else os.fsencode(text)


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


_signals = Signals(interrupt_when, Interrupt)


def _failure(status: int) -> Exception:
    return BY_STATUS.get(status, InternalError)(last_error().decode(errors="replace"))


def call(function: Callable[..., Any], *arguments: object) -> None:
    """Raises the library's failure. Ctrl-C stops the function."""
    if status := _signals.call(function, arguments):
        raise _failure(status)


def write(path: str | os.PathLike[str], kind: Literal["onnx", "zip"], content: bytes) -> None:
    """Writes a file under the library's rules for outputs."""
    call(bytes_write, encode(path), kind.encode(), content, len(content))


class Handle:
    """Owns an object of the library, which `make` hands back through its last argument, unless `stop` ends it."""

    __slots__ = ("_as_parameter_", "_free")

    def __init__(
        self,
        free: Callable[..., Any],
        make: Callable[..., Any] | None = None,
        *arguments: object,
        stop: Stop | None = None,
    ) -> None:
        self._free = free
        self._as_parameter_ = made = c_void_p()
        if make and (status := _signals.call(make, (*arguments, byref(made)), stop)):
            raise _failure(status)

    def __del__(self) -> None:
        self._free(self._as_parameter_)

    def out(self) -> object:
        """The argument through which a function fills a handle that was made without `make`."""
        return byref(self._as_parameter_)

    def text(self) -> str:
        """The string that it owns."""
        return decode(ctypes.string_at(self._as_parameter_))


def text_of(make: Callable[..., Any], *arguments: object) -> str:
    """The string that a function makes."""
    return Handle(string_free, make, *arguments).text()


def parse(text: str) -> dict[str, Any]:
    import json  # a session does without it

    report: dict[str, Any] = json.loads(text)
    return report


def report_of(make: Callable[..., Any], *arguments: object) -> dict[str, Any]:
    """The report that a function makes in the style AS_BOTH."""
    return parse(text_of(make, *arguments))
