"""Sessions, shaped like onnxruntime's."""

import ctypes
import dataclasses
import operator
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _library
from ._errors import ArgumentError, UnsupportedError

_CPU = "CPUExecutionProvider"
_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}

Model = str | os.PathLike[str] | bytes | bytearray | memoryview
Provider = str | tuple[str, Mapping[str, object]]


def get_available_providers() -> list[str]:
    return [_CPU]


@dataclasses.dataclass(slots=True)
class SessionOptions:
    """Setting an option that tauto lacks raises AttributeError, so that none is ignored."""

    intra_op_num_threads: int = 0
    """0 gives one thread for each processor that the process may use. The results never depend on it."""


@dataclasses.dataclass(frozen=True)
class NodeArg:
    """An input or output. A dynamic size is a name or formula, or None; an unknown rank gives an empty shape."""

    name: str
    type: str
    shape: list[int | str | None]


def _decode(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def _encode(name: str) -> bytes:
    if not isinstance(name, str) or "\0" in name:
        raise ArgumentError(f"{name!r} cannot be the name of an input")
    return name.encode(errors="surrogateescape")


def _describe(port: _library.Port) -> NodeArg:
    element = _library.dtype_name(port.dtype).decode()
    shape = [
        port.dims[axis] if port.dims[axis] >= 0 else port.dim_names[axis] and _decode(port.dim_names[axis])
        for axis in range(port.rank)
    ]
    kind = f"tensor({_ONNX_TYPE_NAMES.get(element, element)})"
    kind = f"seq({kind})" if port.sequence else kind
    return NodeArg(_decode(port.name), f"optional({kind})" if port.optional else kind, shape)


def _ports(model: _library.Handle, listing: Callable[..., Any]) -> list[_library.Port]:
    count = ctypes.c_size_t()
    return list(listing(model, count)[: count.value])


def _option(value: str | os.PathLike[str] | Sequence[str] | None) -> bytes | None:
    if value is None:
        return None
    encoded = os.fsencode(value if isinstance(value, (str, os.PathLike)) else ",".join(value))
    if b"\0" in encoded:
        raise ArgumentError(f"{value!r} cannot be a name or a path")
    return encoded


def _read(model: Model, options: _library.ReadOptions) -> _library.Handle:
    if isinstance(model, (bytes, bytearray, memoryview)):
        content = np.frombuffer(model, np.uint8)
        return _library.Handle(
            _library.model_free, _library.model_read_bytes, content.ctypes.data, content.size, options
        )
    if not isinstance(model, (str, os.PathLike)):
        raise TypeError(f"a model is a path or the bytes of a file, not {type(model).__name__}")
    path = os.fsencode(model)
    if b"\0" in path:
        raise ArgumentError(f"{model!r} cannot be a path")
    return _library.Handle(_library.model_free, _library.model_read, path, options)


def _check_providers(providers: Sequence[Provider], options: Sequence[Mapping[str, object]]) -> None:
    if isinstance(providers, str):
        raise TypeError(f"providers is a list, such as [{providers!r}]")
    pairs = [(provider, {}) if isinstance(provider, str) else provider for provider in providers]
    names = [name for name, _ in pairs]
    if others := ", ".join(name for name in names if name != _CPU):
        if _CPU not in names:
            raise UnsupportedError(f"tauto has only {_CPU}, not {others}")
        warnings.warn(f"tauto does not have {others}, and runs on {_CPU}", RuntimeWarning, stacklevel=3)
    if any(settings for name, settings in (*pairs, *zip(names or [_CPU], options, strict=False)) if name == _CPU):
        raise UnsupportedError(f"tauto's {_CPU} takes no options")


def _native_options(options: SessionOptions) -> _library.SessionOptions:
    if not isinstance(options, SessionOptions):
        raise TypeError(f"sess_options must be a tauto.SessionOptions, not {type(options)}")
    threads = operator.index(options.intra_op_num_threads)
    if ctypes.c_int(threads).value != threads:
        raise ArgumentError(f"{threads} cannot be a number of threads")
    return _library.SessionOptions(ctypes.sizeof(_library.SessionOptions), threads)


class InferenceSession:
    """A model, given as a path or as the file's bytes, made ready to run. Threads may share it.

    The keyword-only arguments are the command's flags of the same names.
    """

    def __init__(
        self,
        path_or_bytes: Model,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, object]] | None = None,
        *,
        signature: str | None = None,
        tag: str | Sequence[str] | None = None,
        weights: str | os.PathLike[str] | None = None,
        inputs: str | Sequence[str] | None = None,
        outputs: str | Sequence[str] | None = None,
    ) -> None:
        _check_providers(providers or (), provider_options or ())
        options = _native_options(SessionOptions() if sess_options is None else sess_options)
        choices = map(_option, (signature, tag, weights, inputs, outputs))
        model = _read(path_or_bytes, _library.ReadOptions(ctypes.sizeof(_library.ReadOptions), None, 0, *choices))
        ports = _ports(model, _library.model_inputs)
        self._inputs = [_describe(port) for port in ports]
        self._outputs = [_describe(port) for port in _ports(model, _library.model_outputs)]
        self._input_kinds = {
            _decode(port.name): _arrays.Kind(port.dtype, port.sequence, port.optional) for port in ports
        }
        self._positions = {output.name: position for position, output in enumerate(self._outputs)}
        self._session = _library.Handle(_library.session_free, _library.session_create, model, options)

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_providers(self) -> list[str]:
        return [_CPU]

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, ArrayLike | None], run_options: None = None
    ) -> list[Any]:
        """The named outputs, or all of them in the model's order. A sequence is a list, and an empty optional None.

        Inputs are read in place. The outputs are the caller's to keep and to change; once all of one run's have been
        collected, a later run uses their memory again.
        """
        if run_options is not None:
            raise UnsupportedError("tauto takes no run_options")
        positions = self._find(output_names) if output_names else range(len(self._outputs))
        keep: list[object] = []
        arrays = [
            _arrays.lend_input(_encode(name), x, self._input_kinds.get(name), keep) for name, x in input_feed.items()
        ]
        inputs = (_library.Array * len(arrays))(*arrays)
        outputs = _library.Handle(_library.arrays_free, _library.session_run, self._session, inputs, len(arrays))
        items = _library.arrays_items(outputs)
        return [_arrays.adopt(outputs, items[position]) for position in positions]

    def _find(self, names: Sequence[str]) -> Sequence[int]:
        if isinstance(names, str):
            raise TypeError(f"output_names is a list, such as [{names!r}]")
        try:
            return [self._positions[name] for name in names]
        except KeyError as unknown:
            raise ArgumentError(f"the model has no output named {unknown}, only {list(self._positions)}") from None
