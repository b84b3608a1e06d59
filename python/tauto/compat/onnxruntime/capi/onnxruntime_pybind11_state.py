"""The names of ONNX Runtime's extension module: those of the package, and the exceptions."""

from tauto import _errors
from tauto._devices import ArenaExtendStrategy as ArenaExtendStrategy
from tauto.compat.onnxruntime._interface import *  # noqa: F403
from tauto.compat.onnxruntime._interface import SessionOptions

get_default_session_options = SessionOptions

Fail = _errors.Fail
InvalidArgument = _errors.InvalidArgument
InvalidGraph = _errors.InvalidGraph
InvalidProtobuf = _errors.ModelError
NoSuchFile = _errors.FileError
NotImplemented = _errors.UnsupportedError
RuntimeException = _errors.RuntimeException
EPFail = _errors.DeviceError
EngineError = _errors.InternalError
ModelLoadCanceled = _errors.ModelLoadCanceled
DeviceReset = ModelLoaded = ModelRequiresCompilation = NoModel = NotFound = _errors.NeverRaised
