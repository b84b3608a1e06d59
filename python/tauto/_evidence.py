"""The arrays that a check goes by: the user's, or a live model's real outputs for made-up inputs."""

import ctypes
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _library
from ._errors import ArgumentError, InputError, raised_as
from ._model import Model, NodeArg, Original

Arrays = Mapping[str, ArrayLike] | ArrayLike
"""Arrays by name, a list of them in the model's order, or the only one."""

_PRECISIONS = ("float32", "tf32", "float16", "bfloat16")
_SIZES_TO_TRY = (32, 96, 256)  # the usual strides divide them all
_MOST_ELEMENTS, _MOST_FOR_TWO_SAMPLES = 1 << 22, 1 << 14


def by_name(arrays: Any, ports: Sequence[NodeArg]) -> dict[str, Any]:
    if isinstance(arrays, Mapping):
        return dict(arrays)
    is_list = isinstance(arrays, (list, tuple)) and all(hasattr(item, "shape") for item in arrays)
    items = arrays if is_list else [arrays]
    if len(items) != len(ports):
        raise ArgumentError(f"there are {len(items)} arrays for {[port.name for port in ports]}")
    return {port.name: item for port, item in zip(ports, items, strict=True)}


def _shapes(ports: Sequence[NodeArg], size: int) -> list[list[int]]:
    shapes = [[given if isinstance(given, int) else size for given in port.shape] for port in ports]
    batch = 2 if sum(math.prod(shape[1:]) for shape in shapes) <= _MOST_FOR_TWO_SAMPLES else 1
    for port, shape in zip(ports, shapes, strict=True):
        if shape and not isinstance(port.shape[0], int):
            shape[0] = batch
    return shapes


def _made_up_run(model: Model, original: Original, seed: int) -> tuple[dict[str, Any], Sequence[Any]] | None:
    dtypes = [_arrays.dtype_of(kind.dtype) for kind in model.input_kinds.values()]
    if seed < 0:
        raise ArgumentError(f"seed cannot be {seed}")
    tried: list[object] = []
    problem = None
    for size in _SIZES_TO_TRY:
        shapes = _shapes(model.inputs, size)
        if tried and (shapes in tried or sum(map(math.prod, shapes)) > _MOST_ELEMENTS):
            break
        tried.append(shapes)
        arrays = _arrays.made_up(shapes, dtypes, seed)
        try:
            results = original.run(arrays)
        except Exception as error:  # the user's code may raise anything
            problem = error
            continue
        if all(math.prod(result.shape) for result in results):
            return by_name(arrays, model.inputs), results
    cause = f": {str(problem).strip()[:500]}" if problem else ""
    _warn(f"it does not run on made-up inputs, so give it real ones as `feed`{cause}")
    return None


def _warn(why: str) -> None:
    warnings.warn(
        f"the conversion is not checked against the live model's outputs: {why}", RuntimeWarning, stacklevel=2
    )


class Evidence:
    """Holds what the library's options point to."""

    def __init__(self, model: Model, feed: Arrays | None, against: Arrays | None, precision: str | None) -> None:
        if against is not None and feed is None:
            raise ArgumentError("`against` needs the inputs that gave it, as `feed`")
        if precision not in (None, *_PRECISIONS):
            raise ArgumentError(f"the precision is {precision!r}, and must be one of {_PRECISIONS}")
        self._model, self._precision = model, precision
        self._feed = {} if feed is None else by_name(feed, model.inputs)
        self._against = {} if against is None else by_name(against, model.outputs)
        self._keep: list[object] = []

    def ask_the_original(self, seed: int) -> None:
        """Takes a live model's real outputs as the results to be matched, unless there are some."""
        model, original = self._model, self._model.original
        if not original or self._against:
            return
        if original.precision == "bfloat16":  # a framework may add up in it too
            _warn(f"the rounding of {original.precision} cannot be judged")
            return
        if self._feed and self._feed.keys() == model.input_kinds.keys():
            arrays = [_arrays.as_taken(name, self._feed[name], kind.dtype) for name, kind in model.input_kinds.items()]
            with raised_as(InputError, "the live model does not run on `feed`"):
                results = original.run(arrays)
        elif not self._feed and (run := _made_up_run(model, original, seed)):
            self._feed, results = run
        else:
            return
        self._against = by_name([np.asarray(result) for result in results], model.outputs)
        self._precision = self._precision or original.precision

    def options(self, **fields: object) -> _library.VerifyOptions:
        inputs = _arrays.lend_all(self._feed, self._model.input_kinds, self._keep)
        precision = _PRECISIONS.index(self._precision or "float32")
        return _library.VerifyOptions(
            inputs=inputs, input_count=len(inputs), precision=precision, style=_library.AS_BOTH, **fields
        )

    def results(self) -> "ctypes.Array[_library.Array]":
        return _arrays.lend_all(self._against, {}, self._keep)
