"""Converts and verifies Keras, TensorFlow and ONNX models, and runs them with the same bits everywhere."""

import importlib as _importlib
from typing import Any as _Any

from . import _library, _names
from ._binding import IOBinding
from ._commands import check, convert, inspect, limit_memory, optimize, quantize, verify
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
from ._metadata import ModelMetadata
from ._model import NodeArg
from ._options import ExecutionMode, ExecutionOrder, GraphOptimizationLevel, RunOptions, SessionOptions
from ._providers import get_available_providers, get_device
from ._results import Check, Conversion, Report, Verification
from ._session import InferenceSession
from ._tiled_runs import run_tiled
from ._values import OrtValue

__version__: str = _library.version().decode()

__all__ = [
    "ArgumentError",
    "Check",
    "CheckError",
    "Conversion",
    "DeviceError",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "FileError",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InputError",
    "InternalError",
    "ModelError",
    "ModelLike",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "ReadOptions",
    "Report",
    "RunOptions",
    "SessionOptions",
    "UnsupportedError",
    "Verification",
    "check",
    "convert",
    "get_available_providers",
    "get_device",
    "inspect",
    "limit_memory",
    "optimize",
    "quantize",
    "run_tiled",
    "verify",
]


def __getattr__(name: str) -> _Any:
    """The rest of ONNX Runtime's names, for `import tauto as onnxruntime`. Other programs start sooner without them."""
    if name.startswith("_"):
        raise AttributeError(f"module 'tauto' has no attribute {name!r}")
    stand_in = _importlib.import_module("tauto.compat.onnxruntime")
    if name in (known := [*stand_in.__all__, "capi"]):
        return getattr(stand_in, name)
    raise AttributeError(f"module 'tauto' has no attribute {name!r}{_names.suggestion(name, [*__all__, *known])}")
