"""How the pictures of a folder become a model's inputs."""

import ctypes
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _library
from ._errors import ArgumentError, raised_as

Numbers = float | Sequence[float]
"""One number for all channels, or one for each."""
Resize = Literal["model"] | tuple[int | None, int | None]
"""The model's own size, or a height and a width, of which one may be None to keep the proportions."""


def _doubles(name: str, given: Numbers | None) -> "ctypes.Array[ctypes.c_double]":
    with raised_as(ArgumentError, f"{name} takes numbers"):
        numbers = [] if given is None else [float(number) for number in np.atleast_1d(given)]
    return (ctypes.c_double * len(numbers))(*numbers)


def _size(resize: Any) -> "ctypes.Array[ctypes.c_int64]":
    with raised_as(ArgumentError, 'resize is "model", or a height and a width'):
        height, width = (None, None) if isinstance(resize, str) and resize == "model" else resize
        sides = [None if side is None else operator.index(side) for side in (height, width)]
    if any(side is not None and not 0 < side < 2**31 for side in sides):
        raise ArgumentError(f"resize cannot be {resize}")
    return (ctypes.c_int64 * 2)(*(side or 0 for side in sides))


def feed_options(
    pixels: Sequence[float] | None,
    mean: Numbers | None,
    std: Numbers | None,
    bgr: bool,
    resize: Resize | None,
    pad: bool,
) -> _library.FeedOptions:
    """The result keeps the numbers that it points to."""
    ends, means, deviations = _doubles("pixels", pixels), _doubles("mean", mean), _doubles("std", std)
    if pixels is not None and len(ends) != 2:
        raise ArgumentError(f"pixels is the numbers for black and white, such as (0, 1), not {pixels}")
    return _library.FeedOptions(
        range=None if pixels is None else ends,
        mean=means,
        mean_count=len(means),
        deviation=deviations,
        deviation_count=len(deviations),
        size=None if resize is None else _size(resize),
        bgr=bool(bgr),
        pad=bool(pad),
    )
