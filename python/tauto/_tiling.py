"""The library's tilings, as slices."""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from . import _library
from ._model import Model, native_shapes


class Tile(NamedTuple):
    elements: slice
    kept: list[slice]
    """Of each of the tile's outputs."""


class Tiling(NamedTuple):
    tiles: list[Tile]
    shapes: list[tuple[int, ...]]
    """Of the whole outputs."""
    axes: list[int]


def along(model: Model, shapes: Mapping[str, Sequence[int]], axis: int, length: int) -> Tiling:
    native = native_shapes(dict(shapes.items()))
    owner = _library.Handle(_library.tiling_free, _library.model_tile, model.handle, native, len(native), axis, length)
    tiling = ctypes.cast(owner._as_parameter_, ctypes.POINTER(_library.Tiling)).contents
    count = tiling.output_count
    tiles = [
        Tile(
            slice(tile.start, tile.start + tile.length),
            [slice(p.source, p.source + p.count) for p in tile.pieces[:count]],
        )
        for tile in tiling.tiles[: tiling.tile_count]
    ]
    return Tiling(
        tiles, [tuple(shape.dims[: shape.rank]) for shape in tiling.outputs[:count]], tiling.output_axes[:count]
    )


Box = tuple[slice, ...]


def _box(native: _library.Box, rank: int) -> Box:
    return tuple(slice(start, start + size) for start, size in zip(native.start[:rank], native.size, strict=False))


class Grid:
    """Tiles along all sides, for inputs whose `shapes` are in the model's order. tauto_model_grid has the contract."""

    def __init__(self, model: Model, shapes: Mapping[str, Sequence[int]], length: int) -> None:
        native = native_shapes(dict(shapes.items()))
        self._owner = _library.Handle(
            _library.grid_free, _library.model_grid, model.handle, native, len(native), length
        )
        self._ranks = [len(shape) for shape in shapes.values()]
        grid = ctypes.cast(self._owner._as_parameter_, ctypes.POINTER(_library.Grid)).contents
        self.tile_count: int = grid.tile_count
        self.shapes = [tuple(y.dims[: y.rank]) if y.rank >= 0 else None for y in grid.outputs[: grid.output_count]]
        """Of the whole outputs. None stands for one that the only tile gives as it is."""

    def __iter__(self) -> Iterator[list[list[Box]]]:
        """For each tile, the boxes of the inputs, what is kept of its outputs, and where that lies in the whole."""
        output_ranks = [len(shape or ()) for shape in self.shapes]
        ranks = self._ranks, output_ranks, output_ranks
        natives = [(_library.Box * len(listed))() for listed in ranks]
        for at in range(self.tile_count):
            _library.grid_tile(self._owner._as_parameter_, at, *natives)
            yield [list(map(_box, boxes, listed)) for boxes, listed in zip(natives, ranks, strict=True)]
