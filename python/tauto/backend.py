"""The standard interface of `onnx.backend`, over tauto's sessions. Needs the package onnx."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import ArgumentError, Error, needs_extra
from ._load import ModelLike
from ._providers import get_available_providers
from ._session import InferenceSession

with needs_extra("onnx"):
    import onnx
    from onnx.backend import base

_PROVIDERS = {"CPU": "CPUExecutionProvider", "CUDA": "CUDAExecutionProvider", "CUDA:0": "CUDAExecutionProvider"}


def feed_of(inputs: Any, names: Sequence[str]) -> Mapping[str, Any]:
    """The interface takes arrays by name, a list of them, or the only one."""
    if isinstance(inputs, Mapping):
        return inputs
    arrays = inputs if isinstance(inputs, (list, tuple)) else [inputs]
    if len(arrays) != len(names):
        raise ArgumentError(f"there are {len(arrays)} arrays for the inputs {list(names)}")
    return dict(zip(names, arrays, strict=True))


class BackendRep(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        self._outputs = base.namedtupledict("Outputs", [port.name for port in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs, which can be indexed by position or by name."""
        feed = feed_of(inputs, [port.name for port in self.session.get_inputs()])
        return self._outputs(*self.session.run(None, feed))


class Backend(base.Backend):
    """Further keyword arguments are accepted and unused, as the interface's test runner passes its tolerances there."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU" or (device in _PROVIDERS and _PROVIDERS[device] in get_available_providers())

    @classmethod
    def is_compatible(cls, model: ModelLike, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            cls.prepare(model, device)
        except Error:
            return False
        return True

    @classmethod
    def prepare(cls, model: ModelLike, device: str = "CPU", **kwargs: Any) -> base.BackendRep:
        if device not in _PROVIDERS:
            raise ArgumentError(f"the device is {device!r}, and must be CPU or CUDA")
        return BackendRep(InferenceSession(model, providers=[_PROVIDERS[device]], enable_fallback=False))

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """`opset_version` is by default the last one that changed the operator."""
        names = [name for name in node.input if name]
        feed = {name: np.asarray(x) for name, x in feed_of(inputs, names).items()}
        ports = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        results = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = kwargs.get("opset_version") or onnx.defs.get_schema(node.op_type, domain=node.domain).since_version
        graph = onnx.helper.make_graph([node], node.op_type, ports, results)
        model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid(node.domain, opset)])
        return cls.run_model(model, feed, device)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
