"""A stand-in for keras2onnx."""

from collections.abc import Sequence
from typing import Any

import onnx
from onnx import save_model

from .._commands import convert
from ._refusals import refuse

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
