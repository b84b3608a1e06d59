"""ONNX Runtime's IOBinding: inputs and outputs that are named once, for many runs."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._errors import InputError
from ._names import suggestion
from ._providers import CUDA
from ._values import OrtValue, array_at, content_of, require_host, shown

if TYPE_CHECKING:
    from ._options import RunOptions
    from ._session import InferenceSession


def _require_known(name: str, role: str, known: Sequence[str]) -> None:
    if name not in known:
        raise InputError(f"the model has no {role} named {name!r}, only {list(known)}{suggestion(name, known)}")


class IOBinding:
    """Each run reads the inputs as they are then. An output that has memory of its own is copied there."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._input_names = [port.name for port in (*session.get_inputs(), *session.get_overridable_initializers())]
        self._output_names = [port.name for port in session.get_outputs()]
        self._inputs: dict[str, Any] = {}
        self._targets: dict[str, OrtValue | None] = {}
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: ArrayLike | OrtValue) -> None:
        _require_known(name, "input", self._input_names)
        self._inputs[name] = content_of(arr_on_cpu)

    def bind_input(
        self, name: str, device_type: str, device_id: int, element_type: Any, shape: Sequence[int], buffer_ptr: int
    ) -> None:
        """The memory at `buffer_ptr` must last as long as it is bound."""
        require_host(device_type)
        self.bind_cpu_input(name, array_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr` each run gives a new array, which is on the host even if the GPU is asked for."""
        if buffer_ptr is not None or device_type != "cuda" or CUDA not in self._session.get_providers():
            require_host(device_type)
        if buffer_ptr is None:
            self.bind_ortvalue_output(name, None)
        elif element_type is None or shape is None:
            raise InputError("an output at buffer_ptr needs its element_type and its shape")
        else:
            self.bind_ortvalue_output(name, OrtValue(array_at(buffer_ptr, element_type, shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue | None) -> None:
        _require_known(name, "output", self._output_names)
        self._targets[name] = ortvalue
        self._results[name] = ortvalue or OrtValue(None)

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        return list(self._results.values())

    def get_outputs_as_ortvaluevector(self) -> list[OrtValue]:
        return self.get_outputs()

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [copy.deepcopy(content_of(value)) for value in self._results.values()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """There is nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """There is nothing to wait for, since a run returns only when its outputs are whole."""

    def _run(self, session: InferenceSession, run_options: RunOptions | None) -> None:
        if session is not self._session:
            raise InputError("the IOBinding belongs to another session")
        if not self._targets:
            raise InputError("no output is bound")
        results = dict(zip(self._targets, session._run(list(self._targets), self._inputs, run_options), strict=True))
        targets = {name: target.numpy() for name, target in self._targets.items() if target}
        for name, target in targets.items():
            got = np.asarray(results[name])
            if (got.dtype.name, got.shape) != (target.dtype.name, target.shape):
                raise InputError(f"output {name!r} is {shown(got)}, but is bound to {shown(target)}")
        for name, result in results.items():
            if name in targets:
                targets[name][...] = result
            else:
                self._results[name] = OrtValue(result)
