"""ONNX models that run in TensorFlow."""

import os
from typing import Any

from ... import _arrays, _commands, _scratch, _tracing, backend
from ..._errors import ArgumentError, InputError, UnsupportedError, needs_extra, raised_as
from ..._evidence import Evidence
from ..._load import ModelLike, load

with needs_extra("onnx"):
    from onnx.backend import base


class TensorflowRep(base.BackendRep):
    """A model as a SavedModel that TensorFlow has loaded. `inputs` and `outputs` are the names, in ONNX's order."""

    def __init__(self, model: ModelLike, device: str) -> None:
        kind, _, number = device.replace("CUDA", "GPU").partition(":")
        self._model, self._device = load(model, {}), f"/{kind}:{number or 0}"
        self.inputs = [port.name for port in self._model.inputs]
        self.outputs = [port.name for port in self._model.outputs]
        self._tuple = base.namedtupledict("Outputs", self.outputs)
        with _scratch.folder() as folder:
            self.export_graph(path := os.path.join(folder, "model"))
            with raised_as(UnsupportedError, "TensorFlow cannot load the model"):
                self._loaded = _tracing.tensorflow().saved_model.load(path)
        self.tf_module = self._loaded.signatures["serving_default"]
        """Takes tensors by keyword and gives them by name, in eager code or within a tf.function."""

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs, which can be indexed by position or by name."""
        tf = _tracing.tensorflow()
        given, kinds = backend.feed_of(inputs, self.inputs), self._model.input_kinds
        if given.keys() != kinds.keys():
            raise InputError(f"the model takes {self.inputs}, not {list(given)}")
        with tf.device(self._device), raised_as(InputError, "TensorFlow cannot run the model on these inputs"):
            feed = {name: tf.constant(_arrays.as_taken(name, x, kinds[name].dtype)) for name, x in given.items()}
            results = self.tf_module(**feed)
        return self._tuple(*(results[name].numpy() for name in self.outputs))

    def export_graph(self, path: str | os.PathLike[str]) -> None:
        """Writes the SavedModel. No rewrite changes a bit, so a model that came from TensorFlow gives its bits back."""
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        # Users of onnx-tf often name the folder as if it were a GraphDef.
        folder = os.path.join(path, "") if os.fspath(path).endswith(".pb") else path
        _commands.write(self._model, folder, Evidence(self._model, None, None, None), format="savedmodel", exact=True)


class TensorflowBackend(backend.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        on_gpu = device.partition(":")[0] == "CUDA"
        return device == "CPU" or (on_gpu and bool(_tracing.tensorflow().config.get_visible_devices("GPU")))

    @classmethod
    def prepare(
        cls,
        model: ModelLike,
        device: str = "CPU",
        strict: bool = True,
        logging_level: str | int = "INFO",
        auto_cast: bool = False,
        **kwargs: Any,
    ) -> TensorflowRep:
        """`strict=False` and `auto_cast` permit liberties, of which tauto takes none. It logs nothing."""
        if not cls.supports_device(device):
            raise ArgumentError(f"TensorFlow has no device {device!r}")
        if asked := sorted(name for name in kwargs.keys() - {"rtol", "atol"} if kwargs[name]):
            raise ArgumentError(f"{asked[0]} is not supported")
        return TensorflowRep(model, device)


prepare = TensorflowBackend.prepare
run_model = TensorflowBackend.run_model
run_node = TensorflowBackend.run_node
supports_device = TensorflowBackend.supports_device
