"""Converts and verifies Keras, TensorFlow and ONNX models, and runs them with the same bits everywhere."""

from . import _library
from ._commands import convert, inspect, limit_memory, optimize, quantize, verify
from ._errors import (
    ArgumentError,
    CheckError,
    DeviceError,
    Error,
    FileError,
    InputError,
    InternalError,
    ModelError,
    UnsupportedError,
)
from ._load import ModelLike, ReadOptions
from ._model import NodeArg
from ._results import Conversion, Report, Verification
from ._session import InferenceSession, SessionOptions, get_available_providers

__version__: str = _library.version().decode()

__all__ = [
    "ArgumentError",
    "CheckError",
    "Conversion",
    "DeviceError",
    "Error",
    "FileError",
    "InferenceSession",
    "InputError",
    "InternalError",
    "ModelError",
    "ModelLike",
    "NodeArg",
    "ReadOptions",
    "Report",
    "SessionOptions",
    "UnsupportedError",
    "Verification",
    "convert",
    "get_available_providers",
    "inspect",
    "limit_memory",
    "optimize",
    "quantize",
    "verify",
]
