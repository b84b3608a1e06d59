"""A stand-in for tf2onnx."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import convert

__all__ = ["convert"]


def __getattr__(name: str) -> Any:
    """`convert` is imported late, because `python -m` warns of a module that its package has imported already."""
    if name not in __all__:
        raise AttributeError(f"tauto's stand-in for tf2onnx has no {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
