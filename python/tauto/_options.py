"""The options of sessions and of runs, as ONNX Runtime has them.

Most of them tune ONNX Runtime's memory, threads, logs or rewrites. They cannot change what tauto computes, so they are
kept and have no effect. One that asks for something that tauto does not do raises UnsupportedError.
"""

from __future__ import annotations

import dataclasses
import enum
import operator
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from . import _names
from ._errors import ArgumentError, RuntimeException, UnsupportedError

if TYPE_CHECKING:
    from ._devices import OrtEpDevice
    from ._values import OrtValue


class Constant(enum.IntEnum):
    """Prints by its name, as ONNX Runtime's enumerations do."""

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


class GraphOptimizationLevel(Constant):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(Constant):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(Constant):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class OrtExecutionProviderDevicePolicy(Constant):
    DEFAULT = 0
    PREFER_CPU = 1
    PREFER_NPU = 2
    PREFER_GPU = 3
    MAX_PERFORMANCE = 4
    MAX_EFFICIENCY = 5
    MIN_OVERALL_POWER = 6


_ENTRIES_BEYOND_TAUTO = {
    "ep.context_enable": "tauto writes no compiled form of a model",
    "session.compile_only": "tauto writes no compiled form of a model",
    "session.collect_node_memory_stats_to_file": "tauto records no memory for each node",
}
_process_defaults: dict[str, Any] = {"seed": None, "threads": 0}


def set_seed(seed: int, /) -> None:
    """Gives the seed to every later session whose options have none."""
    _process_defaults["seed"] = operator.index(seed) % (1 << 64)


def set_global_thread_pool_sizes(intra_op_num_threads: int = 0, inter_op_num_threads: int = 0) -> None:
    """Gives the first number of threads to every later session whose `use_per_session_threads` is off."""
    _process_defaults["threads"] = operator.index(intra_op_num_threads)


def _entry(entries: Mapping[str, str], key: str, owner: object) -> str:
    if key not in entries:
        raise RuntimeException(f"{type(owner).__name__} has no entry {key!r}{_names.suggestion(key, entries)}")
    return entries[key]


class _Fields:
    """Names the field that was meant when one is mistyped."""

    __slots__ = ()

    if not TYPE_CHECKING:  # or a type checker would take any name for a field

        def __setattr__(self, name: str, value: object) -> None:
            try:
                object.__setattr__(self, name, value)
            except AttributeError:
                hint = _names.suggestion(name, [known for known in dir(self) if not known.startswith("_")])
                raise AttributeError(f"{type(self).__name__} has no field {name!r}{hint}") from None


@dataclasses.dataclass(slots=True)
class SessionOptions(_Fields):
    """How a session is made. Setting a field that ONNX Runtime lacks too raises AttributeError."""

    intra_op_num_threads: int = 0
    """0 or less gives one thread for each processor that the process may use. The results never depend on it."""
    seed: int | None = None
    """From 0 to 2**64 - 1. Sessions with one seed draw the same random numbers, run for run. None draws afresh."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """What the products of float32 convolutions and matrices are computed in. bfloat16 trades accuracy for speed."""
    _: dataclasses.KW_ONLY
    enable_profiling: bool = False
    """Records each step of each run, until the session's `end_profiling` writes them to a trace file."""
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    """Where to write the model as tauto.convert would."""
    use_per_session_threads: bool = True
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    inter_op_num_threads: int = 0
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    _entries: dict[str, str] = dataclasses.field(default_factory=dict, init=False, repr=False)
    _sizes_by_name: dict[str, int] = dataclasses.field(default_factory=dict, init=False, repr=False)
    _sizes_by_denotation: dict[str, int] = dataclasses.field(default_factory=dict, init=False, repr=False)
    _initializers: dict[str, OrtValue] = dataclasses.field(default_factory=dict, init=False, repr=False)
    _files: dict[str, bytes] = dataclasses.field(default_factory=dict, init=False, repr=False)
    _providers: list[tuple[str, Mapping[str, object]]] = dataclasses.field(default_factory=list, init=False, repr=False)
    _policy: OrtExecutionProviderDevicePolicy | None = dataclasses.field(default=None, init=False, repr=False)
    _load_is_cancelled: bool = dataclasses.field(default=False, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        if not isinstance(key, str) or not isinstance(value, str):
            raise TypeError(f"an entry is two strings, not {key!r} and {value!r}")
        if key in _ENTRIES_BEYOND_TAUTO and value not in ("", "0"):
            raise UnsupportedError(f"{key} is not supported: {_ENTRIES_BEYOND_TAUTO[key]}")
        self._entries[key] = value

    def get_session_config_entry(self, key: str, /) -> str:
        return _entry(self._entries, key, self)

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        """Pins every axis of the inputs whose dynamic size has this name."""
        self._sizes_by_name[name] = operator.index(size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int, /) -> None:
        """Pins every axis of the inputs that has this denotation, such as DATA_BATCH, in any case."""
        self._sizes_by_denotation[denotation.lower()] = operator.index(size)

    def add_initializer(self, name: str, value: OrtValue, /) -> None:
        """Takes the place of the initializer of that name, in the models that have one."""
        if name in self._initializers:
            raise ArgumentError(f"the initializer {name!r} has been added already")
        self._initializers[name] = value

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue], /) -> None:
        """The same for initializers whose data lies in other files, which are then not opened for them."""
        if len(names) != len(values):
            raise ArgumentError(f"there are {len(names)} names for {len(values)} initializers")
        for name, value in zip(names, values, strict=True):
            self.add_initializer(name, value)

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int], /
    ) -> None:
        """Gives the contents of all the model's files of external data, by the names under which it refers to them."""
        if not len(names) == len(buffers) == len(lengths):
            raise ArgumentError("there must be as many names, buffers and lengths")
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            if os.path.isabs(name) or os.pardir in name.split("/"):
                raise ArgumentError(f"{name} lies outside the model's folder")
            self._files[os.path.normpath(name)] = bytes(memoryview(buffer).cast("B")[:length])

    def add_provider(self, name: str, options: Mapping[str, str], /) -> None:
        """Lists a provider for the sessions that are not given their own."""
        self._providers.append((name, dict(options)))

    def add_provider_for_devices(self, devices: Sequence[OrtEpDevice], options: Mapping[str, str], /) -> None:
        if len({device.ep_name for device in devices}) != 1:
            raise ArgumentError("the devices must be those of one provider")
        self.add_provider(devices[0].ep_name, options)

    def set_provider_selection_policy(self, policy: OrtExecutionProviderDevicePolicy, /) -> None:
        """PREFER_GPU and MAX_PERFORMANCE choose the GPU if there is one, and the others the CPU."""
        self._policy = OrtExecutionProviderDevicePolicy(policy)

    def set_provider_selection_policy_delegate(self, delegate: object, /) -> NoReturn:
        raise UnsupportedError("tauto calls no delegate to choose a provider; use add_provider_for_devices")

    def has_providers(self) -> bool:
        return bool(self._providers) or self._policy is not None

    def set_load_cancellation_flag(self, cancelled: bool, /) -> None:
        """While it is set, a session that is being made with these options raises ModelLoadCanceled."""
        self._load_is_cancelled = cancelled

    def register_custom_ops_library(self, path: str, /) -> NoReturn:
        raise UnsupportedError(f"tauto loads no library of custom operators, such as {path}")

    def set_ep_context_data_read_func(self, read_func: object, max_data_size: int) -> NoReturn:
        raise UnsupportedError("tauto reads no compiled form of a model")

    def clear_ep_context_data_read_func(self) -> None:
        """There is never one to clear."""


def native_fields(options: SessionOptions) -> dict[str, Any]:
    """The fields of tauto_session_options that the options settle."""
    threads = options.intra_op_num_threads if options.use_per_session_threads else _process_defaults["threads"]
    seed = _process_defaults["seed"] if options.seed is None else operator.index(options.seed)
    return {"threads": max(operator.index(threads), 0), "seed": seed, "precision": options.precision}


def from_native_fields(fields: Mapping[str, Any]) -> SessionOptions:
    """Options that give those fields."""
    return SessionOptions(fields["threads"], fields.get("seed"), fields.get("precision", "float32"))


@dataclasses.dataclass(slots=True, kw_only=True)
class RunOptions(_Fields):
    """The options of any number of runs."""

    terminate: bool = False
    """Setting it, from any thread, makes those runs raise Fail within about 50 ms, and later ones at once."""
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    _entries: dict[str, str] = dataclasses.field(default_factory=dict, init=False, repr=False)

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str, /) -> str:
        return _entry(self._entries, key, self)

    def add_active_adapter(self, adapter: object, /) -> NoReturn:
        raise UnsupportedError("tauto takes no LoRA adapters; feed their weights as overridable initializers")
