"""Live TensorFlow code, which the user's own TensorFlow traces into a SavedModel."""

import contextlib
import dataclasses
import importlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _scratch, _signatures
from ._errors import ArgumentError, UnsupportedError, raised_as
from ._model import Model, Original, Source, join
from ._names import suggestion


def tensorflow() -> Any:
    try:
        return importlib.import_module("tensorflow")
    except ImportError as error:
        raise UnsupportedError("this needs TensorFlow, which cannot be imported: pip install tensorflow") from error


def is_function(model: object) -> bool:
    """Whether it is a tf.function, or one trace of it."""
    return hasattr(model, "get_concrete_function") or hasattr(model, "structured_input_signature")


def precision() -> str:
    tf = tensorflow()
    coarse = tf.config.get_visible_devices("GPU") and tf.config.experimental.tensor_float_32_execution_enabled()
    return "tf32" if coarse else "float32"


def distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets a number, but never so that it takes another's."""
    taken: dict[str, None] = {}
    for name in names:
        numbered = (other for number in itertools.count(1) if (other := f"{name}_{number}") not in names)
        taken[next(candidate for candidate in itertools.chain([name], numbered) if candidate not in taken)] = None
    return list(taken)


def renamed(names: Sequence[str], wishes: str | None) -> str | None:
    """The user's new names over ours."""
    pairs = itertools.zip_longest(wishes.split(",") if wishes else (), names, fillvalue="")
    return join([wish or name for wish, name in pairs])


@dataclasses.dataclass(frozen=True)
class Code:
    """A function from a list of tensors to any nest of them."""

    label: str
    call: Callable[[Sequence[Any]], Any]
    specs: Sequence[Any]
    input_names: Sequence[str]
    name_outputs: Callable[[Any], Sequence[str]]
    resources: Sequence[Any] = ()
    """What it uses besides variables, such as tables, which TensorFlow saves only if it is told of them."""
    starting: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
    """Gives the code, for a while, the state that the model is to start from."""


def _leaves(result: Any) -> list[Any]:
    return [leaf for leaf in tensorflow().nest.flatten(result) if leaf is not None]


def keys_or(result: Any, pattern: str, first: int) -> list[str]:
    """Names for the tensors of a result: its keys if it is a dictionary with a tensor for each, or else numbered."""
    if isinstance(result, Mapping) and all(len(_leaves(value)) <= 1 for value in result.values()):
        return [str(key) for key in sorted(result) if _leaves(result[key])]
    return [pattern.format(first + position) for position in range(len(_leaves(result)))]


def _key(role: str, position: int) -> str:
    """A signature's ports are read in the order of their keys."""
    return f"{role}_{position:06}"


@contextlib.contextmanager
def restored(variables: Sequence[Any]) -> Iterator[None]:
    """Undoes what happens to the variables meanwhile. TensorFlow copies the memory only of those that change."""
    values = [tensorflow().identity(variable) for variable in variables]
    try:
        yield
    finally:
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)


def trace(code: Code, settings: Source, precision: str) -> Model:
    tf = tensorflow()
    output_names: list[str] = []

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def by_key(result: Any) -> dict[str, Any]:
        output_names[:] = code.name_outputs(result)
        return {_key("output", position): tensor for position, tensor in enumerate(_leaves(result))}

    def serve(*tensors: Any) -> Any:
        return by_key(code.call(tensors))

    keys = [_key("input", position) for position in range(len(code.specs))]
    specs = [tf.TensorSpec(spec.shape, spec.dtype, key) for spec, key in zip(code.specs, keys, strict=True)]
    with raised_as(ArgumentError, f"{code.label} cannot be traced with the inputs {list(code.specs)}"):
        function = tf.function(serve).get_concrete_function(*specs)
    holder = tf.Module()
    holder.captured = [*function.variables, *code.resources]
    with _scratch.folder() as folder, raised_as(UnsupportedError, f"TensorFlow cannot save {code.label}"):
        saving = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        with code.starting():
            tf.saved_model.save(holder, folder, function, saving)
        files = {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}

    names = distinct([*code.input_names, *output_names])
    key_of: dict[str | None, str | None] = {None: None, **dict(zip(names, keys, strict=False))}
    if unknown := [name for name in settings.shapes if name not in key_of]:
        known = names[: len(keys)]
        raise ArgumentError(f"the model has no input named {unknown[0]!r}, only {known}{suggestion(unknown[0], known)}")
    options = {
        "label": code.label,
        "stateless": settings.options.get("stateless", False),
        "rename_inputs": renamed(names[: len(keys)], settings.options.get("rename_inputs")),
        "rename_outputs": renamed(names[len(keys) :], settings.options.get("rename_outputs")),
    }
    shapes = {key_of[name]: sizes for name, sizes in settings.shapes.items()}

    def run(arrays: Sequence[Any]) -> list[Any]:
        with restored(function.variables), code.starting():
            return [tf.identity(leaf) for leaf in _leaves(code.call([tf.constant(array) for array in arrays]))]

    output_keys = [_key("output", position) for position in range(len(output_names))]
    aliases = dict(zip([*keys, *output_keys], names, strict=True))
    return Model(Source(".", options, shapes, files, aliases=aliases), Original(run, precision))


def concrete_of(function: Any, input_signature: Any) -> Any:
    if not is_function(function):
        raise ArgumentError(f"a tf.function is needed, not {type(function).__name__}")
    if not hasattr(function, "get_concrete_function"):
        if input_signature is not None:
            raise ArgumentError("a concrete function has its input_signature already")
        return function
    if input_signature is None and function.input_signature is None:
        raise ArgumentError("the function needs an input_signature, such as [tf.TensorSpec([None, 28, 28, 1])]")
    with raised_as(ArgumentError, "the function cannot be traced with this input_signature"):
        arguments = _signatures.arguments_of(tensorflow(), () if input_signature is None else input_signature)
        if isinstance(input_signature, Mapping):
            return _signatures.call_with(function.get_concrete_function, function.python_function, arguments[0])
        return function.get_concrete_function(*arguments)


def read(function: Any, input_signature: Any, settings: Source) -> Model:
    tf = tensorflow()
    concrete = concrete_of(function, input_signature)
    arguments = concrete.structured_input_signature
    leaves = tf.nest.flatten(arguments)
    specs = [leaf for leaf in leaves if isinstance(leaf, tf.TypeSpec)]
    if others := [spec for spec in specs if not isinstance(spec, tf.TensorSpec)]:
        raise UnsupportedError(f"the inputs must be dense tensors, not {others[0]}")

    def call(tensors: Sequence[Any]) -> Any:
        rest = iter(tensors)
        args, kwargs = tf.nest.pack_sequence_as(
            arguments, [next(rest) if isinstance(leaf, tf.TensorSpec) else leaf for leaf in leaves]
        )
        return concrete(*args, **kwargs)

    names = [spec.name or tensor.op.name for spec, tensor in zip(specs, concrete.inputs, strict=False)]
    label = f'tf.function "{concrete.graph.name}"'
    return trace(Code(label, call, specs, names, lambda result: keys_or(result, "output_{}", 0)), settings, precision())
