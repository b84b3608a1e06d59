"""Temporary folders that SIGTERM does not leave behind."""

import contextlib
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def folder() -> Iterator[str]:
    """Python ends at once on SIGTERM, so unless the program handles that signal, this does."""
    import shutil  # a session needs none of these, and they take longer to import than a small model to open
    import signal
    import tempfile

    with tempfile.TemporaryDirectory(prefix="tauto-") as path:

        def remove_and_end(number: int, frame: object) -> None:
            shutil.rmtree(path, ignore_errors=True)
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

        handles = threading.current_thread() is threading.main_thread()
        handles = handles and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        try:
            if handles:
                signal.signal(signal.SIGTERM, remove_and_end)
            yield path
        finally:
            if handles and signal.getsignal(signal.SIGTERM) is remove_and_end:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
