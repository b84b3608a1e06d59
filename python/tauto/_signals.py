"""Letting Python's signal handlers, and so Ctrl-C, or another thread stop a call into the library."""

import ctypes
import threading
from collections.abc import Callable, Generator
from typing import Any

Stop = Callable[[], bool]
"""Says whether a call is to end now."""


class Signals:
    """Handlers run when the main thread next executes Python code, which the library's question makes it do.

    ctypes would swallow what they raise on entry to a callback, before any `try`. So the callback resumes a generator
    that is suspended inside one.
    """

    def __init__(self, interrupt_when: Callable[..., Any], callback_type: Callable[..., Any]) -> None:
        self._interrupt_when, self._callback_type = interrupt_when, callback_type
        self._busy = False
        self._stop: Stop | None = None
        self._renew()

    def _renew(self) -> None:
        self._raised: BaseException | None = None
        answers = self._answer()
        next(answers)
        self._callback = self._callback_type(answers.send)
        self._address = ctypes.cast(self._callback, ctypes.c_void_p)

    def _answer(self) -> Generator[bool, None, None]:
        try:
            while True:
                yield bool(self._stop and self._stop())
        except GeneratorExit:
            raise
        except BaseException as error:
            self._raised = error
        yield True

    def _call_until(self, function: Callable[..., Any], arguments: tuple[object, ...], stop: Stop) -> Any:
        callback = self._callback_type(lambda _: bool(stop()))
        self._interrupt_when(ctypes.cast(callback, ctypes.c_void_p), None)
        try:
            return function(*arguments)
        finally:
            self._interrupt_when(None, None)

    def call(self, function: Callable[..., Any], arguments: tuple[object, ...], stop: Stop | None = None) -> Any:
        if self._busy or threading.get_ident() != threading.main_thread().ident:
            return self._call_until(function, arguments, stop) if stop else function(*arguments)
        try:
            self._busy, self._stop = True, stop  # a handler may itself use the library
            self._interrupt_when(self._address, None)
            return function(*arguments)
        finally:
            self._busy, self._stop = False, None
            self._interrupt_when(None, None)
            if raised := self._raised:
                self._renew()
                raise raised
