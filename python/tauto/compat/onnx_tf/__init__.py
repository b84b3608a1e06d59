"""A stand-in for onnx-tf."""

from . import backend
from .backend import prepare

__all__ = ["backend", "prepare"]
