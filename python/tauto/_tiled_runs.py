"""Running a model on an image or volume of any size, one tile at a time."""

import operator
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _evidence, _names, _tiling
from ._errors import ArgumentError, InputError
from ._load import ModelLike
from ._model import Model
from ._session import InferenceSession

_opened: "weakref.WeakKeyDictionary[InferenceSession, tuple[Model, InferenceSession | None]]" = (
    weakref.WeakKeyDictionary()
)


def _at_any_size(session: InferenceSession) -> tuple[Model, InferenceSession]:
    """The model with its sides dynamic where it allows, and a session for that. They last as long as the given one."""
    if session not in _opened:
        model, other = Model(session._source.but(any_size=True)), None
        if model.inputs != session.get_inputs():
            other = InferenceSession.__new__(InferenceSession)
            other._start(Model(model.source), session._options)
        _opened[session] = model, other
    model, other = _opened[session]
    return model, other or session


def _sliceable(feed: Any, model: Model) -> dict[str, Any]:
    """In the model's order. An array that lies in a file stays there."""
    given, names = _evidence.by_name(feed, model.inputs), list(model.input_kinds)
    if unknown := [name for name in given if name not in names]:
        raise InputError(
            f"the model has no input named {unknown[0]!r}, only {names}{_names.suggestion(unknown[0], names)}"
        )
    if missing := [name for name in names if name not in given]:
        raise InputError(f"the inputs {missing} are missing")
    return {
        name: given[name] if hasattr(given[name], "shape") else _arrays.prepare(name, given[name], kind.dtype)
        for name, kind in model.input_kinds.items()
    }


def _targets(out: Any, model: Model, grid: _tiling.Grid, arrays: Mapping[str, Any]) -> dict[str, Any]:
    targets = {} if out is None else _evidence.by_name(out, model.outputs)
    shapes = dict(zip((port.name for port in model.outputs), grid.shapes, strict=True))
    for name, target in targets.items():
        if name not in shapes:
            raise ArgumentError(f"the model has no output named {name!r}{_names.suggestion(name, shapes)}")
        if shapes[name] != tuple(target.shape):
            wanted = "depends on the data" if shapes[name] is None else f"is {shapes[name]}"
            raise ArgumentError(f"`out` has the shape {tuple(target.shape)}, but that of output {name!r} {wanted}")
        dtype = _arrays.dtype_of(model.output_codes[list(shapes).index(name)])
        if not (np.can_cast(dtype, target.dtype) or np.dtype(target.dtype).kind == dtype.kind == "f"):
            raise ArgumentError(f"`out` is {target.dtype}, which cannot hold the {dtype} of output {name!r}")
        if any(x is target or _overlap(x, target) for x in arrays.values()):
            raise ArgumentError("`out` shares memory with an input, which later tiles still need")
    return targets


def _overlap(a: object, b: object) -> bool:
    return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.may_share_memory(a, b)


def _read_box(x: Any, box: _tiling.Box) -> NDArray[Any]:
    """Where the box reaches beyond the array, the edge is repeated."""
    within = [
        slice(min(part.start, max(size - 1, 0)), min(part.stop, size)) for part, size in zip(box, x.shape, strict=True)
    ]
    present = np.asarray(x[tuple(within)])
    padding = [(0, part.stop - part.start - size) for part, size in zip(box, present.shape, strict=True)]
    return np.pad(present, padding, "edge") if any(after for _, after in padding) else present


def run_tiled(model: InferenceSession | ModelLike, feed: Any, tile: int | None = 512, *, out: Any = None) -> Any:
    """The model's output for an image or volume of any size; several outputs come as a dictionary by name.

    The sides are padded to a size that the model takes by repeating the edge, and the outputs are cropped back. Sides
    that are longer than `tile` are cut into tiles of about that length, which overlap by the model's receptive field,
    and agree with a whole run up to rounding. A model that does not allow that raises UnsupportedError, with the
    reason. With a `tile` of None nothing is cut.

    `feed` is an array, or several by name. `out` likewise gives arrays to fill in place of new ones. Both need only a
    shape and slices, so a numpy.memmap, an h5py dataset or a Zarr array is never in memory as a whole.
    """
    if tile is not None and not 0 < operator.index(tile) < 2**63:
        raise ArgumentError(f"a tile cannot have {tile} elements")
    opened, session = _at_any_size(model if isinstance(model, InferenceSession) else InferenceSession(model))
    arrays = _sliceable(feed, opened)
    grid = _tiling.Grid(opened, {name: x.shape for name, x in arrays.items()}, tile or 0)
    names, results = [port.name for port in opened.outputs], _targets(out, opened, grid, arrays)
    for boxes, kept, placed in grid:
        outputs = session.run(
            None, {name: _read_box(arrays[name], box) for name, box in zip(arrays, boxes, strict=True)}
        )
        for name, shape, y, source, target in zip(names, grid.shapes, outputs, kept, placed, strict=True):
            if name not in results and (shape is None or (grid.tile_count == 1 and shape == y.shape)):
                results[name] = y
                continue
            if name not in results and shape is not None:
                results[name] = np.empty(shape, y.dtype)
            results[name][target] = y[source]
    return results[names[0]] if len(names) == 1 else {name: results[name] for name in names}
