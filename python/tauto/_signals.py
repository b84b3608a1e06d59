"""Letting Python's signal handlers, and so Ctrl-C, stop a call into the library."""

import ctypes
import threading
from collections.abc import Callable, Generator
from typing import Any


class Signals:
    """Handlers run when the main thread next executes Python code, which the library's question makes it do.

    ctypes would swallow what they raise on entry to a callback, before any `try`. So the callback resumes a generator
    that is suspended inside one.
    """

    def __init__(self, interrupt_when: Callable[..., Any], callback_type: Callable[..., Any]) -> None:
        self._interrupt_when, self._callback_type = interrupt_when, callback_type
        self._busy = False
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
                yield False
        except GeneratorExit:
            raise
        except BaseException as error:
            self._raised = error
        yield True

    def call(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
        if self._busy or threading.get_ident() != threading.main_thread().ident:
            return function(*arguments)
        try:
            self._busy = True  # a handler may itself use the library
            self._interrupt_when(self._address, None)
            return function(*arguments)
        finally:
            self._busy = False
            self._interrupt_when(None, None)
            if raised := self._raised:
                self._renew()
                raise raised
