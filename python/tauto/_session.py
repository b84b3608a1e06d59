"""Sessions, shaped like onnxruntime's."""

from __future__ import annotations

import dataclasses
import operator
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from . import _arrays, _library
from ._errors import ArgumentError, DeviceError, UnsupportedError
from ._load import ModelLike, ReadOptions, load
from ._model import Model, NodeArg, Source

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_SMALLEST_MODEL = bytes.fromhex("0808 3a1a 5a0b0a017812060a0408011200 620b0a017812060a0408011200 42021011")
"""An ONNX model whose output is its input."""
Provider = str | tuple[str, Mapping[str, object]]
_Pickled = tuple[Source, Mapping[str, object]] | tuple[Source, Mapping[str, object], Mapping[str, Any]]


def get_available_providers() -> list[str]:
    """The providers with which a session can be made on this machine."""
    try:
        return InferenceSession(_SMALLEST_MODEL, SessionOptions(1), [_CUDA]).get_providers()
    except DeviceError:
        return [_CPU]


@dataclasses.dataclass(slots=True)
class SessionOptions:
    """Setting an option that tauto lacks raises AttributeError, so that none is ignored."""

    intra_op_num_threads: int = 0
    """0 gives one thread for each processor that the process may use. The results never depend on it."""
    seed: int | None = None
    """From 0 to 2**64 - 1. Sessions with one seed draw the same random numbers, run for run. None draws afresh."""


def _choose_provider(providers: Sequence[Provider], options: Sequence[Mapping[str, object]]) -> str:
    if isinstance(providers, str):
        raise TypeError(f"providers is a list, such as [{providers!r}]")
    pairs = [(provider, {}) if isinstance(provider, str) else provider for provider in providers or [_CPU]]
    names = [name for name, _ in pairs]
    chosen = next((name for name in names if name in (_CPU, _CUDA)), None)
    others = ", ".join(name for name in names if name not in (_CPU, _CUDA))
    if not chosen:
        raise UnsupportedError(f"tauto has only {_CPU} and {_CUDA}, not {others}")
    if others:
        warnings.warn(f"tauto does not have {others}, and runs on {chosen}", RuntimeWarning, stacklevel=3)
    if any(settings for name, settings in (*pairs, *zip(names, options, strict=False)) if name == chosen):
        raise UnsupportedError(f"tauto's {chosen} takes no options")
    return chosen


class InferenceSession:
    """A model made ready to run. Threads may share it, and it can be pickled for other processes and machines.

    If the model keeps state, each run starts from what the one before it left, and threads take turns. A run that fails
    changes nothing. A pickle, a copy or a forked process goes on from the current state, with a copy of its own.
    """

    def __init__(
        self,
        path_or_bytes: ModelLike,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, object]] | None = None,
        **read: Unpack[ReadOptions],
    ) -> None:
        device = "cuda" if _choose_provider(providers or (), provider_options or ()) == _CUDA else None
        options = SessionOptions() if sess_options is None else sess_options
        if not isinstance(options, SessionOptions):
            raise TypeError(f"sess_options must be a tauto.SessionOptions, not {type(options)}")
        threads = operator.index(options.intra_op_num_threads)
        seed = None if options.seed is None else operator.index(options.seed)
        self._start(load(path_or_bytes, read), {"threads": threads, "device": device, "seed": seed})

    def _start(self, model: Model, options: Mapping[str, Any]) -> None:
        """Uses the model up."""
        self._source, self._options = model.source, options
        self._inputs, self._outputs, self._input_kinds = model.inputs, model.outputs, model.input_kinds
        self._positions = {output.name: position for position, output in enumerate(self._outputs)}
        native = _library.SessionOptions(**options)
        spent = model.handle._as_parameter_
        self._session = _library.Handle(_library.session_free, _library.session_create_from, spent, native)

    def __getstate__(self) -> _Pickled:
        parts = self._source.portable(), self._options
        return (*parts, state) if (state := self.get_state()) else parts

    def __setstate__(self, pickled: _Pickled) -> None:
        source, options, *state = pickled
        # A session that was pickled without a state has none, even if 0.1.0 made it of a model that now would.
        self._start(Model(source.but(stateless=not state)), options)
        if state:
            self.set_state(*state)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{port.name!r}: {port.type}{port.shape}" for port in ports)
            for ports in (self._inputs, self._outputs)
        )
        return f"<tauto.InferenceSession {inputs} -> {outputs}>"

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_providers(self) -> list[str]:
        return [_CUDA, _CPU] if self._options["device"] else [_CPU]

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
        inputs = _arrays.pack_all(input_feed, self._input_kinds, keep)
        outputs = _library.Handle(
            _library.arrays_free, _library.session_run, self._session._as_parameter_, b"".join(inputs), len(inputs)
        )
        items = _library.arrays_items(outputs._as_parameter_)
        return [_arrays.adopt(outputs, items[position]) for position in positions]

    def reset_state(self) -> None:
        """Gives the session the state that a new one has. It does nothing if the model keeps none."""
        _library.call(_library.session_reset_state, self._session)

    def get_state(self) -> dict[str, Any]:
        """A copy of the state, by the names of the inputs that a converted model has for it."""
        arrays = _library.Handle(_library.arrays_free, _library.session_get_state, self._session)
        items = _library.arrays_items(arrays)[: _library.arrays_count(arrays)]
        return {_library.decode(item.name): _arrays.adopt(arrays, item) for item in items}

    def set_state(self, state: Mapping[str, ArrayLike]) -> None:
        """Replaces the whole state by a copy of arrays such as `get_state` gives."""
        keep: list[object] = []
        arrays = _arrays.lend_all(state, {}, keep)
        _library.call(_library.session_set_state, self._session, arrays, len(arrays))

    def _find(self, names: Sequence[str]) -> Sequence[int]:
        if isinstance(names, str):
            raise TypeError(f"output_names is a list, such as [{names!r}]")
        try:
            return [self._positions[name] for name in names]
        except KeyError as unknown:
            raise ArgumentError(f"the model has no output named {unknown}, only {list(self._positions)}") from None
