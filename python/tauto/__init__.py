"""Runs Keras, TensorFlow and ONNX models with the same bits everywhere, through an interface like onnxruntime's."""

from . import _library
from ._errors import ArgumentError, Error, FileError, InputError, InternalError, ModelError, UnsupportedError
from ._session import InferenceSession, NodeArg, SessionOptions, get_available_providers

__version__: str = _library.version().decode()

__all__ = [
    "ArgumentError",
    "Error",
    "FileError",
    "InferenceSession",
    "InputError",
    "InternalError",
    "ModelError",
    "NodeArg",
    "SessionOptions",
    "UnsupportedError",
    "get_available_providers",
]
