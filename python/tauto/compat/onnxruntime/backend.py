"""What onnxruntime.backend has. Needs the package onnx."""

from tauto.backend import is_compatible, prepare, supports_device
from tauto.backend import run_model as run

__all__ = ["is_compatible", "prepare", "run", "supports_device"]
