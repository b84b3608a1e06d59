"""ONNX Runtime's execution providers, of which tauto has two, and how a list of them falls back."""

import functools
import warnings
from collections.abc import Mapping, Sequence

from . import _library
from ._errors import ArgumentError, ArgumentTypeError, DeviceError, UnsupportedError
from ._model import Model, Source
from ._names import closest
from ._options import OrtExecutionProviderDevicePolicy, SessionOptions

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_SMALLEST_MODEL = bytes.fromhex("0808 3a1a 5a0b0a017812060a0408011200 620b0a017812060a0408011200 42021011")
"""An ONNX model whose output is its input."""
_POLICIES_FOR_GPUS = OrtExecutionProviderDevicePolicy.PREFER_GPU, OrtExecutionProviderDevicePolicy.MAX_PERFORMANCE

Settings = Mapping[str, object]
Provider = str | tuple[str, Settings]


class ProviderWarning(UserWarning, RuntimeWarning):
    """A provider that was asked for is not used."""


@functools.cache
def _why_no_gpu() -> str | None:
    model, options = Model(Source(_SMALLEST_MODEL)), _library.SessionOptions(threads=1, device="cuda")
    try:
        _library.Handle(_library.session_free, _library.session_create_from, model.handle._as_parameter_, options)
    except DeviceError as error:
        return str(error)
    return None


def get_all_providers() -> list[str]:
    """The providers that tauto can have, the fastest first."""
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    """The providers with which a session can be made on this machine, the fastest first."""
    return [CPU] if _why_no_gpu() else [CUDA, CPU]


def get_device() -> str:
    """Says GPU if a session can use one, and otherwise CPU."""
    return "CPU" if _why_no_gpu() else "GPU"


def _pairs(providers: Sequence[Provider], settings: Sequence[Settings] | None) -> list[tuple[str, Settings]]:
    if isinstance(providers, str):  # ONNX Runtime lets this pass, so programs have it
        providers = [providers]
    if not isinstance(providers, Sequence):
        raise ArgumentTypeError(f"providers is a list, not a {type(providers).__name__}")
    if settings is not None and (not isinstance(settings, Sequence) or len(settings) != len(providers)):
        raise ArgumentError("provider_options is a list that has one dictionary for each provider")
    given = providers if settings is None else zip(providers, settings, strict=True)
    pairs: list[tuple[str, Settings]] = []
    for provider in given:
        match provider:
            case str(name):
                pairs.append((name, {}))
            case (str(name), Mapping() as own):
                pairs.append((name, own))
            case _:
                raise ArgumentError(f"a provider is a name, or a tuple of a name and a dictionary, not {provider!r}")
    return pairs


def _warn_of(name: str, reason: str) -> None:
    """The words up to the reason are ONNX Runtime's, since programs filter warnings by them."""
    available = ", ".join(get_available_providers())
    message = f"Specified provider '{name}' is not in available provider names.Available providers: '{available}'"
    warnings.warn(f"{message} ({reason})", ProviderWarning, stacklevel=4)


def _why_missing(name: str) -> str | None:
    if name in (CPU, CUDA):
        return None if name == CPU else _why_no_gpu()
    meant = closest(name, get_all_providers(), 0.95) or {"cpu": CPU, "cuda": CUDA}.get(name.lower())
    return f"tauto does not have it; did you mean {meant!r}?" if meant else "tauto does not have it"


def choose(
    providers: Sequence[Provider] | None, settings: Sequence[Settings] | None, options: SessionOptions, falls_back: bool
) -> dict[str, dict[str, str]]:
    """The providers that a session then has, with their options. The first computes, and the CPU is the last."""
    pairs = _pairs(providers, settings) if providers else options._providers
    if not pairs and options._policy in _POLICIES_FOR_GPUS:
        pairs = [(get_available_providers()[0], {})]
    falls_back = falls_back and options._entries.get("session.disable_cpu_ep_fallback") != "1"
    usable: dict[str, Settings] = {}
    for name, given in pairs:
        if not (reason := _why_missing(name)):
            usable.setdefault(name, given)
        elif name == CUDA and not falls_back and not usable:
            raise DeviceError(reason)
        else:
            _warn_of(name, reason)
    if next(iter(usable), CPU) == CPU:
        return {CPU: {}}
    if str(usable[CUDA].get("device_id", 0)) != "0":
        raise UnsupportedError("tauto uses the first GPU; choose another with CUDA_VISIBLE_DEVICES, not device_id")
    return {CUDA: {str(key): str(value) for key, value in usable[CUDA].items()}, CPU: {}}
