"""ONNX Runtime's calls about the whole process. tauto logs nothing, sends nothing, and manages its memory itself."""

from ... import _library
from ..._providers import get_available_providers

VERSION = "1.32.0"
"""The release of ONNX Runtime whose interface this is. Programs compare it with the oldest that they can use."""


def get_version_string() -> str:
    return VERSION


def get_build_info() -> str:
    return f"tauto {_library.version().decode()}, in place of ONNX Runtime {VERSION}"


def print_debug_info() -> None:
    print(get_build_info(), f"providers: {get_available_providers()}", sep="\n")


def has_collective_ops() -> bool:
    return False


def set_default_logger_severity(severity: int, /) -> None:
    """There is no log to filter."""


def set_default_logger_verbosity(verbosity: int, /) -> None:
    """There is no log to filter."""


def set_default_logger_callback(callback: object, severity: int = 2) -> None:
    """There is no message to call it with."""


def enable_telemetry_events() -> None:
    """tauto has no telemetry."""


def disable_telemetry_events() -> None:
    """tauto has no telemetry."""


def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None) -> None:
    """tauto's CUDA module needs none of these libraries."""


def create_and_register_allocator(memory_info: object, arena: object, /) -> None:
    """Each session keeps to its own pool."""


def create_and_register_allocator_v2(provider: str, memory_info: object, options: object, arena: object, /) -> None:
    """Each session keeps to its own pool."""
