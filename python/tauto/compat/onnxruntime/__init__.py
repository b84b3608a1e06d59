"""A stand-in for ONNX Runtime's Python interface for inference. `install` puts it in the place of the real one."""

from . import _interface
from . import capi as capi
from ._install import install as install
from ._interface import *  # noqa: F403

__version__ = _interface.version
__all__ = _interface.__all__
