"""A model that the library has read, and what it takes to read it again, here or on another machine."""

import contextlib
import ctypes
import dataclasses
import operator
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _arrays, _library, _scratch
from ._errors import ArgumentError, ArgumentTypeError, Error, FileError

_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}

Names = str | Sequence[str]
Sizes = Sequence[int | None]
Shapes = Mapping[str | None, Sizes]


def join(names: Names | None, ordered: bool = False) -> str | None:
    """Names as the library takes them, which is with commas between."""
    if names is None or isinstance(names, str):
        return names
    if isinstance(names, Mapping) or (ordered and isinstance(names, (set, frozenset))):
        raise ArgumentTypeError(f"names are a list in the model's order, not a {type(names).__name__}")
    names = list(names)
    if any("," in name for name in names):
        raise ArgumentError(f"a name in {names} has a comma")
    return ",".join(names) if names else None


def native_shapes(shapes: Shapes) -> "ctypes.Array[_library.Shape]":
    def native(name: str | None, sizes: Sizes) -> _library.Shape:
        dims = [-1 if size is None else operator.index(size) for size in sizes]
        if any(abs(size) >> 63 for size in dims):
            raise ArgumentError(f"{dims} cannot be a shape")
        return _library.Shape(name and _library.encode(name), len(dims), (ctypes.c_int64 * len(dims))(*dims))

    return (_library.Shape * len(shapes))(*[native(*pair) for pair in shapes.items()])


class NodeArg:
    """An input or output. A dynamic size is a name or an expression, or None; an unknown rank gives an empty shape."""

    def __init__(self, name: str, type: str, shape: Sequence[int | str | None] | None) -> None:
        self.name, self.type, self.ranked, self._sizes = name, type, shape is not None, tuple(shape or ())

    @property
    def shape(self) -> list[int | str | None]:
        """A new list each time, as in ONNX Runtime: programs write their own sizes into it."""
        return list(self._sizes)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NodeArg) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self.name)


def tensor_type(element: str) -> str:
    """ONNX's name for a tensor whose elements have this name in NumPy."""
    return f"tensor({_ONNX_TYPE_NAMES.get(element, element)})"


def _describe(port: _library.Port) -> NodeArg:
    shape = [
        port.dims[axis] if port.dims[axis] >= 0 else port.dim_names[axis] and _library.decode(port.dim_names[axis])
        for axis in range(port.rank)
    ]
    kind = tensor_type(_library.dtype_name(port.dtype).decode())
    kind = f"seq({kind})" if port.sequence else kind
    return NodeArg(
        _library.decode(port.name), f"optional({kind})" if port.optional else kind, shape if port.rank >= 0 else None
    )


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        about = os.stat(path)
    except OSError:
        return None
    return about.st_ino, about.st_size, about.st_ctime_ns


@dataclasses.dataclass(frozen=True)
class Source:
    """A file's bytes or a path, with the fields of tauto_read_options. The paths lead into `files`, if it has any."""

    content: bytes | str
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    shapes: Shapes = dataclasses.field(default_factory=dict)
    files: Mapping[str, bytes] | None = None
    stamps: Mapping[str, tuple[int, ...] | None] = dataclasses.field(default_factory=dict)
    """Of the files on this machine, as they were when it was read."""
    initializers: Mapping[str, Any] | None = None
    """Arrays that take the place of an ONNX model's own. None makes one an input."""
    aliases: Mapping[str, str] | None = None
    """The user's names for the ports of a traced model, by the keys that its files have for them."""

    def but(self, **options: object) -> "Source":
        return dataclasses.replace(self, options={**self.options, **options})

    def has_own_ports(self) -> bool:
        """Whether it is neither cut nor renamed."""
        return not any(map(self.options.get, ("inputs", "outputs", "rename_inputs", "rename_outputs")))

    def _moved(self, move: Callable[[str], str], **changes: Any) -> "Source":
        content = move(self.content) if isinstance(self.content, str) else self.content
        moved = self.but(weights=move(self.options["weights"])) if self.options.get("weights") else self
        return dataclasses.replace(moved, content=content, **changes)

    def pinned(self, files: Sequence[str]) -> "Source":
        """Refers to these very files, whatever becomes of the working folder."""
        if self.files is not None or not files:
            return self
        labelled = (
            self.but(label=self.content) if isinstance(self.content, str) and "label" not in self.options else self
        )
        return labelled._moved(os.path.abspath, stamps={os.path.abspath(path): _stamp(path) for path in files})

    @contextlib.contextmanager
    def _in_users_names(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if aliases := self.aliases:
                # Only a file can be cut, so the advice to do so goes.
                lines = [line for line in str(error).split("\n") if "--outputs" not in line]
                error.args = (re.sub(r"\w+", lambda word: aliases.get(word[0], word[0]), "\n".join(lines)),)
            raise

    def _require_unchanged(self) -> None:
        for path, stamp in self.stamps.items():
            if _stamp(path) != stamp:
                raise FileError(f"{path} is needed again, but has changed or gone since the model was read")

    def portable(self) -> "Source":
        """The same, carrying its files."""
        self._require_unchanged()
        if not self.stamps:
            return self
        if list(self.stamps) == [self.content]:
            return dataclasses.replace(self, content=Path(*self.stamps).read_bytes(), stamps={})
        root = os.path.commonpath([os.path.dirname(path) for path in self.stamps])
        files = {os.path.relpath(path, root): Path(path).read_bytes() for path in self.stamps}
        return self._moved(lambda path: os.path.relpath(path, root), files=files, stamps={})

    @contextlib.contextmanager
    def unpacked(self) -> Iterator["Source"]:
        self._require_unchanged()
        if self.files is None:
            yield self
            return
        with _scratch.folder() as folder, self._in_users_names():
            for name, content in self.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            yield self._moved(lambda path: os.path.join(folder, path), files=None)


def _native_options(source: Source) -> _library.ReadOptions:
    keep: list[object] = []
    initializers = _arrays.lend_optionals(source.initializers or {}, keep)
    options = _library.ReadOptions(
        shapes=native_shapes(source.shapes),
        shape_count=len(source.shapes),
        initializers=initializers,
        initializer_count=len(initializers),
        **source.options,
    )
    options.memory = keep
    return options


def report_on_file(make: Callable[..., Any], source: Source, *arguments: object) -> dict[str, Any]:
    """For the library's functions that take a path, since a model that they report on may not be readable."""
    if isinstance(source.content, bytes):
        labelled = source.but(label=source.options.get("label") or "the model")
        source = dataclasses.replace(labelled, content="model", files={"model": source.content})
    with source.unpacked() as local:
        return _library.report_of(make, _library.encode(str(local.content)), _native_options(local), *arguments)


def _read(source: Source) -> _library.Handle:
    options = _native_options(source)
    if isinstance(content := source.content, str):
        return _library.Handle(_library.model_free, _library.model_read, _library.encode(content), options)
    return _library.Handle(_library.model_free, _library.model_read_bytes, content, len(content), options)


@dataclasses.dataclass(frozen=True)
class Original:
    """The live object that a model was made from. `run` takes and gives arrays in the order of the model's ports."""

    run: Callable[[Sequence[Any]], Sequence[Any]]
    precision: str


class Model:
    def __init__(self, source: Source, original: Original | None = None) -> None:
        with source.unpacked() as local:
            self.handle = _read(local)
        self.source = source.pinned([os.fsdecode(path) for path in self._list(_library.model_files)])
        self.original = original
        inputs, outputs = self._list(_library.model_inputs), self._list(_library.model_outputs)
        self.inputs = [_describe(port) for port in inputs]
        self.outputs = [_describe(port) for port in outputs]
        self.output_codes: list[int] = [port.dtype for port in outputs]
        self.input_kinds = {
            _library.decode(port.name): _arrays.Kind(port.dtype, port.sequence, port.optional) for port in inputs
        }

    def _list(self, listing: Callable[..., Any]) -> list[Any]:
        count = ctypes.c_size_t()
        return list(listing(self.handle, count)[: count.value])
