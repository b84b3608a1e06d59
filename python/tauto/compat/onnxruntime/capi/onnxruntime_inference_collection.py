"""The classes that ONNX Runtime writes in Python."""

from tauto._devices import get_ort_device_type as get_ort_device_type
from tauto.compat.onnxruntime._interface import *  # noqa: F403
from tauto.compat.onnxruntime._interface import InferenceSession

Session = InferenceSession
