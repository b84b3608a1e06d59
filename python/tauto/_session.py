"""Sessions, with the interface of ONNX Runtime's."""

from __future__ import annotations

import dataclasses
import functools
import os
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from numpy.typing import ArrayLike

from . import _arrays, _library, _names, _providers
from ._binding import IOBinding
from ._errors import ArgumentError, InputError, Terminated, UnsupportedError
from ._evidence import by_name
from ._load import ModelLike, ReadOptions
from ._metadata import Declarations, ModelMetadata
from ._model import Model, NodeArg, Source
from ._opening import open_model, stop_if_cancelled
from ._options import RunOptions, SessionOptions, from_native_fields, native_fields
from ._profiling import Profile
from ._providers import CPU, CUDA, Provider, Settings
from ._values import OrtValue, content_of

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typing_extensions import Unpack

    from ._devices import OrtEpDevice, OrtMemoryInfo

Feed = Mapping[str, ArrayLike | OrtValue | None] | ArrayLike
"""Arrays by name, a list of them in the model's order, or the only one."""
_Pickled = tuple[Source, Mapping[str, object]] | tuple[Source, Mapping[str, object], Mapping[str, Any]]
_MOST_VARIANTS = 4  # each has the weights once more


def _read_options(given: Mapping[str, Any]) -> Any:
    """ONNX Runtime ignores unknown keywords, so programs have some. Only a mistyped one of tauto's own is an error."""
    own = ReadOptions.__annotations__
    for name in given.keys() - own:
        if meant := _names.closest(name, own, 0.8):
            raise TypeError(f"unexpected keyword argument {name!r}; did you mean {meant!r}?")
        hint = _names.suggestion(name, ["sess_options", "providers", "provider_options"])
        warnings.warn(f"InferenceSession ignores the keyword {name!r}{hint}", RuntimeWarning, stacklevel=3)
    return {name: value for name, value in given.items() if name in own}


class InferenceSession:
    """A model made ready to run. Threads may share it, and it can be pickled for other processes and machines.

    If the model keeps state, each run starts from what the one before it left, and threads take turns. A run that fails
    changes nothing. A pickle, a copy or a forked process goes on from the current state, with a copy of its own.

    Published programs read some private attributes of ONNX Runtime's sessions, so these have the same names:
    _providers, _provider_options, _sess_options, _model_path, _model_bytes, _inputs_meta, _outputs_meta, _model_meta.
    """

    _model_path: str | None
    _model_bytes: bytes | None
    _profile: Profile | None = None
    _worker: tuple[int, Executor] | None = None

    def __init__(
        self,
        path_or_bytes: ModelLike,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Settings] | None = None,
        *,
        enable_fallback: bool | int = True,
        disabled_optimizers: object = None,
        read_config_from_model: bool | int = False,
        **read: Unpack[ReadOptions],
    ) -> None:
        """Without `enable_fallback`, a GPU that is asked for first and is missing raises DeviceError."""
        options = SessionOptions() if sess_options is None else sess_options
        if not isinstance(options, SessionOptions):
            raise TypeError(f"sess_options must be a tauto.SessionOptions, not {type(options)}")
        chosen = _providers.choose(providers, provider_options, options, bool(int(enable_fallback)))
        fields = {**native_fields(options), "device": "cuda" if CUDA in chosen else None}
        profile = Profile(options.profile_file_prefix) if options.enable_profiling else None
        model = open_model(path_or_bytes, _read_options(read), options)
        if profile:
            profile.add_phase("model_loading_uri" if model.source.stamps else "model_loading_array", 0)
            started = profile.now()
        self._start(model, fields)
        stop_if_cancelled(options)
        self._sess_options, self._provider_options, self._enable_fallback = options, chosen, bool(int(enable_fallback))
        if isinstance(path_or_bytes, (str, os.PathLike)):
            self._model_path = os.fspath(path_or_bytes)
        if profile:
            profile.add_phase("session_initialization", started)
            self._profile = profile
            weakref.finalize(self, profile.finish)

    def _start(self, model: Model, options: Mapping[str, Any]) -> None:
        """Uses the model up. `options` are the fields of tauto_session_options."""
        declarations, native = Declarations(model), _library.SessionOptions(**options)
        spent = model.handle._as_parameter_
        self._session = _library.Handle(_library.session_free, _library.session_create_from, spent, native)
        self._source, self._options, self._declarations = model.source, options, declarations
        self._inputs_meta, self._inferred_outputs, self._input_kinds = model.inputs, model.outputs, model.input_kinds
        self._texts = texts = declarations.texts()
        if texts:
            self._inputs_meta = list(map(texts.declared, model.inputs))
        self._positions = {output.name: position for position, output in enumerate(model.outputs)}
        self._providers = [CUDA, CPU] if options["device"] else [CPU]
        self._variants: dict[frozenset[str], InferenceSession] = {}
        content = model.source.content
        self._model_path, self._model_bytes = (content, None) if isinstance(content, str) else (None, content)

    def __getstate__(self) -> _Pickled:
        parts = self._source.portable(), self._options
        return (*parts, state) if (state := self.get_state()) else parts

    def __setstate__(self, pickled: _Pickled) -> None:
        source, options, *state = pickled
        # A session that was pickled without a state has none, even if 0.1.0 made it of a model that now would.
        self._start(Model(source.but(stateless=not state)), options)
        self._sess_options, self._enable_fallback = from_native_fields(options), True
        self._provider_options = {name: {} for name in self._providers}
        if state:
            self.set_state(*state)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{port.name!r}: {port.type}{port.shape}" for port in ports)
            for ports in (self._inputs_meta, self._outputs_meta)
        )
        return f"<tauto.InferenceSession {inputs} -> {outputs}>"

    # ---- The model ----

    @functools.cached_property
    def _outputs_meta(self) -> list[NodeArg]:
        outputs = self._declarations.completed(self._inferred_outputs)
        return list(map(self._texts.declared, outputs)) if self._texts else outputs

    @functools.cached_property
    def _overridable_initializers(self) -> list[NodeArg]:
        return self._declarations.overridable_initializers()

    @property
    def _model_meta(self) -> ModelMetadata:
        return self._declarations.metadata()

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs_meta)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs_meta)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs of an ONNX file that have a default. The first run that feeds some reads the model again."""
        return list(self._overridable_initializers)

    def get_modelmeta(self) -> ModelMetadata:
        return self._model_meta

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    # ---- Providers ----

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: dict(settings) for name, settings in self._provider_options.items()}

    def set_providers(
        self, providers: Sequence[Provider] | None = None, provider_options: Sequence[Settings] | None = None
    ) -> None:
        """A change of device reads the model again, and keeps the state."""
        chosen = _providers.choose(providers, provider_options, self._sess_options, self._enable_fallback)
        if list(chosen) != self._providers:
            state = self.get_state()
            self._start(Model(self._source), {**self._options, "device": "cuda" if CUDA in chosen else None})
            self.set_state(state)
        self._provider_options = chosen

    def enable_fallback(self) -> None:
        self._enable_fallback = True

    def disable_fallback(self) -> None:
        self._enable_fallback = False

    def get_input_memory_infos(self) -> list[OrtMemoryInfo]:
        from ._devices import HOST_MEMORY  # few programs ask, and the others start sooner without it

        return [HOST_MEMORY] * len(self._inputs_meta)

    def get_output_memory_infos(self) -> list[OrtMemoryInfo]:
        from ._devices import HOST_MEMORY

        return [HOST_MEMORY] * len(self._positions)

    def get_input_epdevices(self) -> list[OrtEpDevice]:
        from ._devices import get_ep_devices

        return get_ep_devices()[:1] * len(self._inputs_meta)

    def get_provider_graph_assignment_info(self) -> NoReturn:
        raise UnsupportedError("tauto does not list nodes by provider; `tauto bench --profile` shows each one's kernel")

    def set_ep_dynamic_options(self, options: Mapping[str, str]) -> None:
        """They trade speed for power on other devices, and have no effect."""

    def release_captured_graph(self, graph_annotation_id: int = 0) -> None:
        """tauto captures none."""

    def get_tuning_results(self) -> list[dict[str, Any]]:
        """tauto tunes nothing at run time."""
        return []

    def set_tuning_results(self, results: Sequence[object], *, error_on_invalid: bool = False) -> None:
        if results and error_on_invalid:
            raise UnsupportedError("tauto has no use for ONNX Runtime's tuning results")

    # ---- Running ----

    def run(
        self, output_names: Sequence[str] | None, input_feed: Feed, run_options: RunOptions | None = None
    ) -> list[Any]:
        """The named outputs, or all of them in the model's order. A sequence is a list, and an empty optional None.

        Inputs are read in place. The outputs are the caller's to keep and to change; once all of one run's have been
        collected, a later run uses their memory again.
        """
        return self._run(output_names, input_feed, run_options)

    def _run(self, names: Sequence[str] | None, feed: Any, run_options: RunOptions | None) -> list[Any]:
        """All ways to run end here, and not in `run`, which a subclass may have changed."""
        positions = self._find(names) if names else range(len(self._positions))
        if type(feed) is not dict:
            feed = by_name(feed, self._inputs_meta)
        session = self if feed.keys() <= self._input_kinds.keys() else self._variant_for(feed)
        if texts := self._texts:
            feed, other_strings = texts.numbered(feed)
        keep: list[object] = []
        inputs = _arrays.pack_all(feed, session._input_kinds, keep, content_of)
        arguments = session._session._as_parameter_, b"".join(inputs), len(inputs)
        if run_options is None and self._profile is None:
            outputs = _library.Handle(_library.arrays_free, _library.session_run, *arguments)
        else:
            outputs = self._run_watched(arguments, run_options)
        items = _library.arrays_items(outputs._as_parameter_)
        results = [_arrays.adopt(outputs, items[position]) for position in positions]
        if texts:
            return [
                texts.restored(*pair, other_strings) for pair in zip(names or self._positions, results, strict=True)
            ]
        return results

    def _run_watched(self, arguments: tuple[object, ...], run_options: RunOptions | None) -> _library.Handle:
        if run_options is not None and not isinstance(run_options, RunOptions):
            raise TypeError(f"run_options must be a tauto.RunOptions, not {type(run_options)}")
        stop = (lambda: run_options.terminate) if run_options else None
        if stop and stop():
            raise Terminated
        if not (profile := self._profile) or not profile.is_recording:
            return _library.Handle(_library.arrays_free, _library.session_run, *arguments, stop=stop)
        trace, started = _library.Handle(_library.string_free), profile.now()
        outputs = _library.Handle(_library.arrays_free, _library.session_trace, *arguments, trace.out(), stop=stop)
        profile.add_run(started, _library.parse(trace.text()), self._providers[0])
        return outputs

    def _variant_for(self, feed: Mapping[str, object]) -> InferenceSession:
        """A session in which the initializers that are fed are inputs. Here they are constants, and so are faster."""
        if not (fed := frozenset(port.name for port in self._overridable_initializers if port.name in feed)):
            return self
        if not (variant := self._variants.get(fed)):
            initializers = {**(self._source.initializers or {}), **dict.fromkeys(sorted(fed))}
            variant = InferenceSession.__new__(InferenceSession)
            variant._start(Model(dataclasses.replace(self._source, initializers=initializers)), self._options)
            self._variants = dict([*self._variants.items(), (fed, variant)][-_MOST_VARIANTS:])
        return variant

    def _find(self, names: Sequence[str]) -> Sequence[int]:
        if isinstance(names, str):
            raise TypeError(f"output_names is a list, such as [{names!r}]")
        try:
            return [self._positions[name] for name in names]
        except KeyError as unknown:
            known, name = list(self._positions), unknown.args[0]
            hint = _names.suggestion(name, known)
            raise ArgumentError(f"the model has no output named {name!r}, only {known}{hint}") from None

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Returns at once. Another thread does the runs in order, and calls `callback(outputs, user_data, error)`.

        `error` is empty, or else says why there are no outputs. The inputs must stay as they are until then.
        """
        import threading
        from concurrent.futures import ThreadPoolExecutor

        feed = by_name(input_feed, self._inputs_meta)
        if missing := [name for name, kind in self._input_kinds.items() if name not in feed and not kind.optional]:
            raise InputError(f"the inputs {missing} are missing")

        def run_and_call_back() -> None:
            try:
                outputs, message = self._run(output_names, feed, run_options), ""
            except Exception as error:
                outputs, message = [], str(error) or type(error).__name__
            try:
                callback(outputs, user_data, message)
            except Exception as error:  # the executor would keep it to itself
                about = type(error), error, error.__traceback__, threading.current_thread()
                threading.excepthook(threading.ExceptHookArgs(about))

        if not self._worker or self._worker[0] != os.getpid():  # a forked child has lost the thread
            self._worker = os.getpid(), ThreadPoolExecutor(1, "tauto")
        self._worker[1].submit(run_and_call_back)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(output) for output in self._run(output_names, input_dict_ort_values, run_options)]

    def run_with_ortvaluevector(self, *arguments: object, **keywords: object) -> NoReturn:
        raise UnsupportedError("tauto has no OrtValueVector; use run_with_ort_values")

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        iobinding._run(self, run_options)

    def create_ortvalue_from_shape_and_type(
        self, shape: Sequence[int], element_type: Any, device_type: str, device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        return OrtValue.ortvalue_from_shape_and_type(shape, element_type, device_type)

    # ---- Profiling ----

    def end_profiling(self) -> str:
        """Writes the trace file and returns its path, which is empty if the session was not being profiled."""
        return self._profile.finish() if self._profile else ""

    def get_profiling_start_time_ns(self) -> int:
        return self._profile.start_time_ns if self._profile else 0

    # ---- State ----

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
