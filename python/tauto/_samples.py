"""Handing calibration samples to the library, one item of an iterable at a time."""

import sys
import time
from collections.abc import Generator, Iterable, Mapping, Sized
from typing import Any

from . import _arrays, _library
from ._errors import ArgumentError, raised_as
from ._evidence import Arrays, by_name
from ._model import Model

Samples = Arrays | Iterable[Arrays]
"""Arrays whose first axis counts the samples, or an iterable of such batches or of single samples."""

_OK, _INTERRUPTED = 0, 9


class _Bar:
    """Shows on a terminal how many items have been read. A short call shows nothing."""

    WIDTH = 20

    def __init__(self, total: int | None) -> None:
        self._total, self._next_time, self._shown = total, time.monotonic() + 0.5, False

    def show(self, done: int) -> None:
        if time.monotonic() < self._next_time or not (sys.stderr and sys.stderr.isatty()):
            return
        self._next_time, self._shown = time.monotonic() + 0.1, True
        if self._total:
            bar = "#" * min(self.WIDTH * done // self._total, self.WIDTH)
            self._write(f"[{bar:{self.WIDTH}}] quantising, calibrating: {done} of {self._total}")
        else:
            self._write(f"quantising, calibrating: {done}")

    def clear(self) -> None:
        if self._shown:
            self._write("")

    @staticmethod
    def _write(line: str) -> None:
        print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)


class Feeder:
    """`callback` is a tauto_sample_source. It keeps what the iterable raises in `raised`, and stops the library.

    It resumes a generator, as Signals does and for the same reason: Ctrl-C must be raised inside a `try`.
    """

    def __init__(self, model: Model, samples: Any) -> None:
        batches = [samples] if isinstance(samples, Mapping) or hasattr(samples, "shape") else samples
        with raised_as(ArgumentError, "calibration is neither a path, arrays nor an iterable of them"):
            items = iter(batches)
        self.raised: BaseException | None = None
        answers = self._answer(model, items, _Bar(_length(batches)))
        next(answers)
        self.callback = _library.SampleSource(answers.send)

    def _answer(self, model: Model, items: Iterable[Any], bar: _Bar) -> Generator[int, Any, None]:
        try:
            request = yield _OK
            for done, item in enumerate(items):
                bar.show(done)
                memory: list[object] = []
                arrays = _arrays.lend_all(by_name(item, model.inputs), model.input_kinds, memory)
                if not arrays:
                    raise ArgumentError(f"item {done} of the calibration data has no arrays")
                request.contents.arrays, request.contents.count = arrays, len(arrays)
                request = yield _OK
            bar.clear()
            yield _OK
        except GeneratorExit:
            bar.clear()
            raise
        except BaseException as error:
            self.raised = error
            bar.clear()
        yield _INTERRUPTED


def _length(batches: object) -> int | None:
    try:
        return len(batches) if isinstance(batches, Sized) else None
    except TypeError:  # a data set may know that it is endless, or not know its size
        return None
