"""Reading whatever a user may pass as a model."""

import dataclasses
import inspect
import numbers
import os
from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, TypedDict

from . import _keras, _tracing
from ._errors import ArgumentError, ArgumentTypeError, UnsupportedError, raised_as
from ._model import Model, Names, Shapes, Sizes, Source, join
from ._names import suggestion
from ._results import Conversion


class _Message(Protocol):
    def SerializeToString(self) -> bytes: ...


class _Live(Protocol):
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...


ModelLike = str | os.PathLike[str] | bytes | bytearray | memoryview | Conversion | _Message | _Live
"""A path, a file's bytes, a conversion's result, a ModelProto or GraphDef, a Keras model or a tf.function."""


class ReadOptions(TypedDict, total=False):
    """How to read a model. All but `input_signature` and the renamings are the command's flags of the same names."""

    shape: Mapping[str, Sizes] | Sizes | None
    """Sets sizes, by the input's name or for the only input. None makes a size dynamic, if the model allows."""
    signature: str | None
    tag: Names | None
    weights: str | os.PathLike[str] | None
    globals: Mapping[str, float] | None
    """Numbers for the globals that the Lambda layers of a Keras file use, as `--global` gives them."""
    inputs: Names | None
    outputs: Names | None
    stateless: bool | None
    """Starts every run of a model with state afresh, and adds no ports for the state."""
    dequantize: bool | None
    """Reads a quantised TFLite model as the float model that it stands for."""
    rounding: Literal["litert", "micro"] | None
    """Whose kernels a quantised TFLite model rounds like. "micro" gives the bytes of TFLite Micro."""
    rename_inputs: Names | None
    """New names, in order. An empty one keeps the old name."""
    rename_outputs: Names | None
    input_signature: Any
    """The arguments of a live model: tf.TensorSpecs, or arrays that stand for their type and shape."""


def _numbers(given: Mapping[str, float]) -> str:
    """Writes numbers so that the library can tell an int from a float."""
    if not isinstance(given, Mapping) or not all(isinstance(value, numbers.Real) for value in given.values()):
        raise ArgumentTypeError('globals is a dictionary of numbers, such as {"scale": 0.5}')
    if not all(isinstance(name, str) and name.isidentifier() for name in given):
        raise ArgumentError(f"a key of globals in {list(given)} is not a name")
    plain = {name: int(x) if isinstance(x, numbers.Integral) else float(x) for name, x in given.items()}
    return ",".join(f"{name}={value!r}" for name, value in plain.items())


def _option(name: str, value: Any) -> str | None:
    if name == "globals":
        return _numbers(value) or None
    return os.fspath(value) if name == "weights" else join(value, ordered=name != "tag")


def check_keywords(read: ReadOptions, function: Callable[..., object]) -> None:
    """What a public function has not recognised as its own keyword must be one for reading."""
    if unknown := sorted(read.keys() - ReadOptions.__annotations__):
        known = [*inspect.signature(function).parameters, *ReadOptions.__annotations__]
        known.remove("read")
        hint = suggestion(unknown[0], known) or f"; see help(tauto.{function.__name__}) and help(tauto.ReadOptions)"
        raise TypeError(f"{function.__name__}() got an unexpected keyword argument {unknown[0]!r}{hint}")


def _settings(read: ReadOptions) -> Source:
    given: dict[str, Any] = {name: value for name, value in read.items() if value is not None}
    given.pop("input_signature", None)
    shape, stateless = given.pop("shape", {}), bool(given.pop("stateless", False))
    dequantize = {"dequantize": True} if given.pop("dequantize", False) else {}
    pairs = shape.items() if isinstance(shape, Mapping) else [(None, shape)]
    shapes: Shapes = {name: tuple(sizes) for name, sizes in pairs}
    options = {name: _option(name, value) for name, value in given.items()}
    return Source(b"", {**options, **dequantize, "stateless": stateless}, shapes)


def _content(model: object) -> str | bytes:
    if isinstance(model, Conversion):
        return model.path or model.to_bytes()
    if isinstance(model, (str, os.PathLike)):
        return os.fspath(model)
    if isinstance(model, (bytes, bytearray, memoryview)):
        return bytes(model)
    if hasattr(model, "SerializeToString"):
        return bytes(model.SerializeToString())
    advice = "; tf.function(model) makes one of it" if callable(model) else ""
    raise ArgumentTypeError(
        f"a model is a path, bytes, a ModelProto, a Keras model or a tf.function, not {type(model).__name__}{advice}"
    )


def is_live(model: object) -> bool:
    return _keras.is_model(model) or _tracing.is_function(model)


def source_of(model: ModelLike, read: ReadOptions) -> Source:
    """For a model that is not live."""
    settings = _settings(read)
    if read.get("input_signature") is not None:
        raise ArgumentError("input_signature is for live models; pin the sizes of a file's inputs with shape")
    return dataclasses.replace(settings, content=_content(model))


def load(model: ModelLike, read: ReadOptions, keep_unknown: bool = False) -> Model:
    if not is_live(model):
        return Model(source_of(model, read).but(keep_unknown=keep_unknown))
    settings, in_keras = _settings(read), _keras.is_model(model)
    taken = {"rename_inputs", "rename_outputs", "stateless", *(("inputs", "outputs") if in_keras else ())}
    if for_files := sorted(settings.options.keys() - taken):
        raise ArgumentError(f"{for_files[0]} means nothing for a live model")
    with raised_as(UnsupportedError, "the live model cannot be read"):
        return (_keras.read if in_keras else _tracing.read)(model, read.get("input_signature"), settings)
