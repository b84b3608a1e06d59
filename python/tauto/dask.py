"""Running a model over Dask arrays, batch by batch or tile by tile. Needs `tauto[dask]`."""

from __future__ import annotations

import copy
import functools
import itertools
import operator
import pickle
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _evidence, _tiling
from ._errors import InputError, UnsupportedError, needs_extra
from ._load import ModelLike
from ._model import Model
from ._options import SessionOptions
from ._session import InferenceSession

with needs_extra("dask"):
    import dask.array as da
    from dask.highlevelgraph import HighLevelGraph

__all__ = ["run"]

Block = tuple[int, ...]
Chunks = list[tuple[int, ...]]


def run(model: InferenceSession | ModelLike, feed: Any) -> Any:
    """The model's output for `feed`, as a lazy array; several outputs come as a dictionary by name.

    `feed` is a Dask array, or several by name. Its chunks say how the work is divided. Chunks along the first axis are
    batches, and give the bits of one whole run. Chunks along other axes of dynamic size become tiles, which overlap by
    the model's receptive field and agree with a whole run up to rounding. A model that does not allow the division
    raises UnsupportedError, with the reason.

    A model that is not yet a session gets one thread for each task, as Dask fills the processors.
    """
    session = model if isinstance(model, InferenceSession) else InferenceSession(model, SessionOptions(1))
    if session.get_state():
        raise UnsupportedError(
            "the model keeps state between runs, and Dask runs chunks in any order; "
            "pass an InferenceSession with stateless=True to start each of them afresh"
        )
    if session._options.get("seed") is not None:
        session = copy.copy(session)  # trial runs must not use up the caller's random numbers
    arrays = _dask_arrays(session, feed)
    axes = sorted({axis for x in arrays.values() for axis, count in enumerate(x.numblocks) if count > 1})
    outputs = None if any(axes) else _in_batches(session, arrays)
    outputs = outputs or _in_tiles(session, arrays, axes or [0])
    names = [port.name for port in session.get_outputs()]
    return outputs[0] if len(names) == 1 else dict(zip(names, outputs, strict=True))


def _dask_arrays(session: InferenceSession, feed: Any) -> dict[str, Any]:
    """In the model's order, and in one piece along every axis but the first whose size the model fixes."""
    ports = session.get_inputs()
    given = _evidence.by_name(feed, ports)
    if given.keys() != {port.name for port in ports}:
        raise InputError(f"the model takes {[port.name for port in ports]}, not {list(given)}")
    arrays = {}
    for port in ports:
        x, dtype = da.asarray(given[port.name]), _arrays.dtype_of(session._input_kinds[port.name].dtype)
        if x.dtype.name != dtype.name and not _arrays.is_rounded(x.dtype, dtype):
            raise InputError(
                f"input {port.name!r} is {x.dtype}, but the model takes {dtype}; use x.astype({dtype.name!r})"
            )
        if np.isnan(x.shape).any():
            raise InputError(f"input {port.name!r} has unknown sizes; call x.compute_chunk_sizes()")
        fixed = {axis: size for axis, size in enumerate(port.shape) if axis and isinstance(size, int)}
        if (port.shape and x.ndim != len(port.shape)) or any(x.shape[axis] != size for axis, size in fixed.items()):
            raise InputError(
                f"input {port.name!r} has the shape {list(x.shape)}, but the model takes {port.shape}; "
                "only dynamic sizes can be tiled"
            )
        arrays[port.name] = x.rechunk(fixed) if fixed else x
    return arrays


def _assemble(
    session: InferenceSession,
    arrays: Mapping[str, Any],
    tasks: Mapping[Block, Any],
    outputs: Sequence[tuple[Chunks, Mapping[int, int], np.dtype[Any]]],
) -> list[Any]:
    """Each task takes the session and one block of every input, and gives one block of every output.

    A task's position is that along the axes that are divided, which an output has where its mapping says.
    """
    name, axes = f"tauto-{uuid.uuid4().hex}", list(outputs[0][1])

    def key(array_name: str, rank: int, positions: Mapping[int, int]) -> tuple[Any, ...]:
        return (array_name, *(positions.get(axis, 0) for axis in range(rank)))

    # As bytes the model passes through the scheduler unopened, and workers then hand the session on.
    graph: dict[Any, Any] = {f"session-{name}": (functools.partial(pickle.loads, pickle.dumps(session)),)}
    for block, task in tasks.items():
        inputs = [key(x.name, x.ndim, dict(zip(axes, block, strict=True))) for x in arrays.values()]
        graph[(name, *block)] = (task, f"session-{name}", *inputs)
    runs = HighLevelGraph.from_collections(name, graph, list(arrays.values()))
    results = []
    for position, (chunks, moved, dtype) in enumerate(outputs):
        output = f"output{position}-{name}"
        picks = {
            key(output, len(chunks), dict(zip(moved.values(), block, strict=True))): (
                operator.itemgetter(position),
                (name, *block),
            )
            for block in tasks
        }
        whole = HighLevelGraph({**runs.layers, output: picks}, {**runs.dependencies, output: {name}})
        results.append(da.Array(whole, output, tuple(chunks), meta=np.empty((0,) * len(chunks), dtype)))
    return results


def _run(session: InferenceSession, arrays: Sequence[Any]) -> list[NDArray[Any]]:
    return session.run(None, {port.name: x for port, x in zip(session.get_inputs(), arrays, strict=True)})


def _run_batch(unit: int | None, shapes: Sequence[Block], session: InferenceSession, *arrays: Any) -> list[Any]:
    count = len(arrays[0])
    size = unit or count
    parts = [_run(session, [x[start : start + size] for x in arrays]) for start in range(0, count, size)]
    for y, shape in zip(itertools.chain(*parts), itertools.cycle(shapes)):
        if y.shape != (size, *shape):
            raise UnsupportedError(f"the sizes of an output depend on the data: {y.shape} is not {(size, *shape)}")
    return parts[0] if len(parts) == 1 else [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]


def _samples(arrays: Sequence[Any], count: int, largest: int) -> list[NDArray[Any]]:
    """Rows of unlike sizes, one of them zeros, so that a batch's extremes and means differ from a row's."""
    samples = _arrays.made_up([(count, *x.shape[1:]) for x in arrays], [x.dtype for x in arrays])
    for x in samples:
        x[1::3] = 0
        if x.dtype.kind not in "biu":
            x[2::3] *= largest
    return samples


def _same(a: Sequence[Any], b: Sequence[Any]) -> bool:
    return all(x.shape == y.shape and x.tobytes() == y.tobytes() for x, y in zip(a, b, strict=True))


def _sample_outputs(session: InferenceSession, arrays: Sequence[Any], unit: int | None) -> list[Any] | None:
    """The outputs for made-up samples, or None unless each sample has a row that depends on it alone."""
    count = unit or 3
    try:
        together = _run(session, samples := _samples(arrays, count, 1000))
    except InputError:  # floats may serve as indices
        together = _run(session, samples := _samples(arrays, count, 1))
    if any(not isinstance(y, np.ndarray) or y.shape[:1] != (count,) for y in together):
        return None
    if unit and session._options.get("seed") is not None and not _same(together, _run(session, samples)):
        raise UnsupportedError("with a seed every worker would draw the same random numbers; leave it out")
    for row in () if unit else range(count):
        if not _same(_run(session, [x[row : row + 1] for x in samples]), [y[row : row + 1] for y in together]):
            return None
    return together


def _visibly_mixes(session: InferenceSession, arrays: Mapping[str, Any]) -> bool:
    """Whether the graph shows that samples meet, which made-up ones may hide."""
    shapes = {name: (3, *x.shape[1:]) for name, x in arrays.items()}
    try:
        tiles = _tiling.along(Model(session._source), shapes, 0, 1).tiles
    except UnsupportedError as error:
        return "the whole of that axis" in str(error)
    return any(tile.elements.stop - tile.elements.start != 1 for tile in tiles)


def _in_batches(session: InferenceSession, arrays: Mapping[str, Any]) -> list[Any] | None:
    first = next(iter(arrays.values()))
    if any(x.ndim == 0 or len(x) != len(first) or not len(x) for x in arrays.values()):
        return None
    unit = next((port.shape[0] for port in session.get_inputs() if port.shape and isinstance(port.shape[0], int)), None)
    if unit and len(first) % unit:
        raise InputError(f"the model takes batches of {unit}, which do not make up {len(first)} samples")
    if not (samples := _sample_outputs(session, list(arrays.values()), unit)):
        return None
    if not unit and any(x.numblocks[0] > 1 for x in arrays.values()) and _visibly_mixes(session, arrays):
        return None
    ends = sorted({end - end % (unit or 1) for end in itertools.accumulate(first.chunks[0], initial=0)})
    sizes = tuple(end - start for start, end in itertools.pairwise(ends))
    task = functools.partial(_run_batch, unit, [y.shape[1:] for y in samples])
    return _assemble(
        session,
        {name: x.rechunk({0: sizes}) for name, x in arrays.items()},
        {(position,): task for position in range(len(sizes))},
        [([sizes, *((size,) for size in y.shape[1:])], {0: 0}, y.dtype) for y in samples],
    )


def _run_tile(crops: Sequence[tuple[slice, ...]], session: InferenceSession, *arrays: Any) -> list[Any]:
    """The copies let the tile's memory go back to the session."""
    return [y[crop].copy() for y, crop in zip(_run(session, arrays), crops, strict=True)]


def _overlapped(x: Any, tilings: Mapping[int, _tiling.Tiling]) -> Any:
    """An array whose chunks are the tiles."""
    x = x.rechunk({axis: -1 for axis in range(x.ndim) if axis not in tilings})
    for axis, tiling in tilings.items():
        parts = [x[(slice(None),) * axis + (tile.elements,)] for tile in tiling.tiles]
        x = da.concatenate(parts, axis).rechunk({axis: tuple(part.shape[axis] for part in parts)})
    return x


def _in_tiles(session: InferenceSession, arrays: Mapping[str, Any], axes: Sequence[int]) -> list[Any]:
    model, shapes = Model(session._source), {name: x.shape for name, x in arrays.items()}
    tilings = {}
    for axis in axes:
        length = min(max(*x.chunks[axis], 1) for x in arrays.values() if axis < x.ndim)
        try:
            whole = _tiling.along(model, shapes, axis, length)
        except UnsupportedError as error:
            raise UnsupportedError(f"{error}\n  x.rechunk({{{axis}: -1}}) keeps that axis whole") from None
        if whole.tiles:
            tilings[axis] = whole

    outputs, crops = [], []
    blocks = list(itertools.product(*(range(len(tiling.tiles)) for tiling in tilings.values())))
    for position, (shape, code) in enumerate(zip(whole.shapes, model.output_codes, strict=True)):
        kept = {tiling.axes[position]: [tile.kept[position] for tile in tiling.tiles] for tiling in tilings.values()}
        chunks = [
            tuple(piece.stop - piece.start for piece in kept.get(axis, [slice(0, size)]))
            for axis, size in enumerate(shape)
        ]
        outputs.append((chunks, dict(zip(tilings, kept, strict=True)), _arrays.dtype_of(code)))
        chosen = [dict(zip(kept, pieces, strict=True)) for pieces in itertools.product(*kept.values())]
        crops.append([tuple(pieces.get(axis, slice(None)) for axis in range(len(shape))) for pieces in chosen])
    tasks = {block: functools.partial(_run_tile, crop) for block, *crop in zip(blocks, *crops, strict=True)}
    return _assemble(session, {name: _overlapped(x, tilings) for name, x in arrays.items()}, tasks, outputs)
