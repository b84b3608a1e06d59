"""tf2onnx's functions, and with `python -m` its command. Each function returns the ModelProto and its external data."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ... import _signatures, _tracing
from ..._errors import ArgumentError, needs_extra, raised_as
from ..._load import load
from .._refusals import refuse
from . import _common
from ._command import main
from ._common import ExternalTensorStorage, Words

if TYPE_CHECKING:
    import onnx

    Result = tuple[onnx.ModelProto, ExternalTensorStorage | None]

__all__ = ["from_function", "from_graph_def", "from_keras", "from_tflite", "main"]

Shapes = Mapping[str, Sequence[int | None]] | None
OutputPath = str | os.PathLike[str] | None


def _finish(converted: _common.Converted, output_path: OutputPath) -> Result:
    with needs_extra("onnx"):
        import onnx

    if output_path:
        _common.save(converted, output_path)
    return onnx.load_from_string(converted.content), converted.storage


def _with_names(input_signature: Any) -> list[Any]:
    tf = _tracing.tensorflow()
    with raised_as(ArgumentError, "input_signature cannot be read"):
        given = _signatures.model_input_of(tf, input_signature, "float32", keys_are_names=True)
    specs = [
        tf.TensorSpec(spec.shape, spec.dtype, spec.name or f"args_{position}")
        for position, spec in enumerate(tf.nest.flatten(given))
    ]
    return [tf.nest.pack_sequence_as(given, specs)]


def from_keras(
    model: Any,
    input_signature: Any = None,
    opset: int | None = None,
    custom_ops: Any = None,
    custom_op_handlers: Any = None,
    custom_rewriter: Any = None,
    inputs_as_nchw: Words = None,
    outputs_as_nchw: Words = None,
    extra_opset: Any = None,
    shape_override: Shapes = None,
    target: Words = None,
    large_model: bool = False,
    output_path: OutputPath = None,
    optimizers: Any = None,
) -> Result:
    """The inputs of an `input_signature` that have neither a name nor a key become args_0, args_1 and so on."""
    refuse(
        custom_ops=custom_ops,
        custom_op_handlers=custom_op_handlers,
        custom_rewriter=custom_rewriter,
        optimizers=optimizers is not None,
    )
    named = None if input_signature is None else _with_names(input_signature)
    loaded = _common.pinned(load(model, {"input_signature": named}), shape_override)
    return _finish(_common.convert(loaded, opset, inputs_as_nchw, outputs_as_nchw, target, large_model), output_path)


def from_function(
    function: Any,
    input_signature: Any = None,
    opset: int | None = None,
    custom_ops: Any = None,
    custom_op_handlers: Any = None,
    custom_rewriter: Any = None,
    inputs_as_nchw: Words = None,
    outputs_as_nchw: Words = None,
    extra_opset: Any = None,
    shape_override: Shapes = None,
    target: Words = None,
    large_model: bool = False,
    output_path: OutputPath = None,
) -> Result:
    """Outputs are named by their keys if the function returns a dictionary, and otherwise as its graph's tensors."""
    refuse(custom_ops=custom_ops, custom_op_handlers=custom_op_handlers, custom_rewriter=custom_rewriter)
    if input_signature is None:
        raise ArgumentError("from_function requires input_signature")
    concrete = _tracing.concrete_of(function, input_signature)
    names = [] if isinstance(concrete.structured_outputs, Mapping) else [tensor.name for tensor in concrete.outputs]
    loaded = _common.pinned(load(concrete, {"rename_outputs": names}), shape_override)
    return _finish(_common.convert(loaded, opset, inputs_as_nchw, outputs_as_nchw, target, large_model), output_path)


def from_graph_def(
    graph_def: Any,
    name: str | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset: int | None = None,
    custom_ops: Any = None,
    custom_op_handlers: Any = None,
    custom_rewriter: Any = None,
    inputs_as_nchw: Words = None,
    outputs_as_nchw: Words = None,
    extra_opset: Any = None,
    shape_override: Shapes = None,
    target: Words = None,
    large_model: bool = False,
    tensors_to_rename: Mapping[str, str] | None = None,
    output_path: OutputPath = None,
) -> Result:
    refuse(custom_ops=custom_ops, custom_op_handlers=custom_op_handlers, custom_rewriter=custom_rewriter)
    if not input_names or not output_names:
        raise ArgumentError("input_names and output_names need to be provided")
    loaded = load(graph_def, {"inputs": input_names, "outputs": output_names, "shape": shape_override})
    renaming = dict(tensors_to_rename or {})
    inputs, outputs = ([renaming.pop(old, "") for old in names] for names in (input_names, output_names))
    if renaming:
        raise ArgumentError(f"only inputs and outputs can be renamed, not {list(renaming)}")
    converted = _common.convert(loaded, opset, inputs_as_nchw, outputs_as_nchw, target, large_model, inputs, outputs)
    proto, storage = _finish(converted, output_path)
    proto.graph.doc_string = f"converted from {name or 'unknown'}"
    return proto, storage


def from_tflite(
    tflite_path: str | os.PathLike[str],
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset: int | None = None,
    custom_ops: Any = None,
    custom_op_handlers: Any = None,
    custom_rewriter: Any = None,
    inputs_as_nchw: Words = None,
    outputs_as_nchw: Words = None,
    extra_opset: Any = None,
    shape_override: Shapes = None,
    target: Words = None,
    large_model: bool = False,
    output_path: OutputPath = None,
) -> Result:
    refuse(custom_ops=custom_ops, custom_op_handlers=custom_op_handlers, custom_rewriter=custom_rewriter)
    if not tflite_path:
        raise ArgumentError("tflite_path needs to be provided")
    loaded = _common.pinned(_common.load_cut(tflite_path, input_names, output_names, {}), shape_override)
    return _finish(_common.convert(loaded, opset, inputs_as_nchw, outputs_as_nchw, target, large_model), output_path)


if __name__ == "__main__":
    sys.exit(main())
