"""One exception for each way in which the library fails."""

import contextlib
from collections.abc import Iterator


class Error(Exception):
    """The base of tauto's exceptions. Running out of memory raises Python's own MemoryError."""


# Programs catch these four of ONNX Runtime's. Each of tauto's own derives from those that it raises in that case.


class Fail(Error):
    """A model cannot be loaded, or a run cannot go on."""


class InvalidArgument(Error):
    """A name or an array does not suit the model."""


class InvalidGraph(Error):
    """A model has a node that cannot be used."""


class RuntimeException(Error, RuntimeError):
    """A node or a call has failed."""


class ArgumentError(InvalidArgument, ValueError):
    """The call itself is wrong."""


class ArgumentTypeError(ArgumentError, TypeError):
    """The same, where Python's own functions raise TypeError."""


class ModelError(InvalidGraph, InvalidArgument, Fail, ValueError):
    """The model is damaged or contradicts itself."""


class InputError(InvalidArgument, Fail, RuntimeException, ValueError):
    """An array has the wrong name, shape or element type."""


class UnsupportedError(InvalidGraph, Fail):
    """Valid, but beyond what tauto does. The message names everything in a model that is."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class CheckError(Error):
    """A conversion found that its result differs from the source, and wrote nothing."""


class DeviceError(Fail, RuntimeException):
    """The GPU or its module is missing, or has failed."""


class InternalError(Error):
    """A bug in tauto."""


class Terminated(Fail, RuntimeException):
    """The `terminate` of a run's options is set. The message is ONNX Runtime's, by which programs tell this case."""

    def __str__(self) -> str:
        return "Exiting due to terminate flag being set to true."


class ModelLoadCanceled(Error):
    """The load cancellation flag of a session's options is set."""


class NeverRaised(Error):
    """Stands for those of ONNX Runtime's exceptions whose cases tauto does not have."""


BY_STATUS: dict[int, type[Exception]] = {
    1: ArgumentError,
    2: ModelError,
    3: InputError,
    4: UnsupportedError,
    5: FileError,
    6: MemoryError,
    8: CheckError,
    9: Terminated,
    10: DeviceError,
}


@contextlib.contextmanager
def raised_as(kind: type[Error], what: str) -> Iterator[None]:
    """For calls into a framework or a user's code, which may raise anything. That becomes the cause."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise kind(f"{what}: {type(error).__name__}: {str(error).strip()}") from error


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """For the imports of what only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"this part of tauto needs the package {error.name}: pip install 'tauto[{extra}]'"
        raise ModuleNotFoundError(advice, name=error.name) from None
