"""The modules in which ONNX Runtime defines its names, and from which programs import its exceptions above all.

They are imported as onnxruntime.capi too, so they reach tauto by absolute names and define nothing themselves.
"""

from . import _pybind_state, onnxruntime_inference_collection, onnxruntime_pybind11_state

__all__ = ["_pybind_state", "onnxruntime_inference_collection", "onnxruntime_pybind11_state"]
