"""A stand-in for keras2onnx."""

import os
from collections.abc import Sequence
from typing import Any

from .. import _library
from .._commands import convert
from .._errors import ArgumentError, needs_extra
from ._refusals import refuse

with needs_extra("onnx"):
    import onnx

__all__ = ["convert_keras", "save_model"]


def convert_keras(
    model: Any,
    name: str | None = None,
    doc_string: str = "",
    target_opset: int | None = None,
    channel_first_inputs: Sequence[str] | None = None,
    debug_mode: bool = False,
    custom_op_conversions: Any = None,
) -> onnx.ModelProto:
    """`debug_mode` prints the conversion's report."""
    refuse(custom_op_conversions=custom_op_conversions)
    first = [name.removesuffix(":0") for name in channel_first_inputs or ()]
    result = convert(model, opset=target_opset, inputs_as_nchw=first)
    if debug_mode:
        print(result)
    proto = result.to_onnx()
    proto.graph.name, proto.doc_string = name or model.name, doc_string
    return proto


def save_model(proto: onnx.ModelProto | bytes, f: Any, *args: Any, **kwargs: Any) -> None:
    """As onnx.save_model, but never under another format's name, where it could replace the Keras model."""
    is_path = isinstance(f, (str, os.PathLike))
    if is_path and not args and not kwargs:
        _library.write(f, "onnx", proto if isinstance(proto, bytes) else proto.SerializeToString())
    elif is_path and not os.fspath(f).lower().endswith(".onnx"):
        raise ArgumentError(f"{f}: with further arguments the name must end in .onnx")
    else:
        onnx.save_model(proto, f, *args, **kwargs)
