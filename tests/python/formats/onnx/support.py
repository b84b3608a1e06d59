"""Builds small ONNX models, and puts them through every way in which tauto runs and writes them."""

import os
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from support import assert_close, open_onnxruntime, run, run_onnxruntime, tauto
from tauto import InferenceSession, SessionOptions
from tauto import convert as convert_in_process

from formats.tensorflow.target import check_saved_model

NEWEST = 27
OPSETS = (9, 10, 11, 13, 18, NEWEST)


def node(op, inputs, outputs="y", **attributes):
    """Inputs and outputs are names separated by spaces, with _ for an omitted one."""
    inputs, outputs = ([name.strip("_") for name in names.split()] for names in (inputs, outputs))
    return helper.make_node(op, inputs, outputs, **{k: v for k, v in attributes.items() if v is not None})


def ints(*numbers):
    return np.array(numbers, np.int64)


def floats(*numbers):
    return np.array(numbers, np.float32)


def noise(rng, *shape):
    return np.asarray(rng.standard_normal(shape), np.float32)


def port(name, array, shape):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


def model(nodes, inputs, constants=None, opset=17, dynamic=(), outputs="y"):
    """`inputs` are sample arrays by name; the axes in `dynamic` get names instead of sizes."""
    ports = [
        port(name, x, [f"{name}{axis}" if axis in dynamic else size for axis, size in enumerate(x.shape)])
        for name, x in inputs.items()
    ]
    weights = [numpy_helper.from_array(np.asarray(array), name) for name, array in (constants or {}).items()]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs.split()]
    graph = helper.make_graph(nodes if isinstance(nodes, list) else [nodes], "test", ports, results, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def by_onnxruntime(source, inputs):
    session = open_onnxruntime(source.SerializeToString())
    return dict(zip([output.name for output in source.graph.output], session.run(None, inputs), strict=True))


def by_reference(source, inputs):
    with np.errstate(all="ignore"):
        results = ReferenceEvaluator(source).run(None, inputs)
    return {output.name: np.asarray(y) for output, y in zip(source.graph.output, results, strict=True)}


def save(source, folder):
    path = Path(folder, "source.onnx")
    path.write_bytes(source.SerializeToString())
    return path


def convert(source, *flags):
    """What tauto writes, which must pass the checker."""
    with tempfile.TemporaryDirectory() as folder:
        tauto("convert", save(source, folder), Path(folder, "out.onnx"), *flags)
        written = onnx.load(Path(folder, "out.onnx"))
    onnx.checker.check_model(written, full_check=True)
    return written


def refusal(source, *flags):
    """The message with which a conversion fails."""
    with tempfile.TemporaryDirectory() as folder:
        message = tauto("convert", save(source, folder), Path(folder, "out.onnx"), *flags, status=2).stderr
        assert not Path(folder, "out.onnx").exists()
    return message


def run_model(source, inputs, *flags):
    with tempfile.TemporaryDirectory() as folder:
        return run(save(source, folder), inputs, *flags)


def operators(written):
    return [each.op_type for each in written.graph.node]


def attributes(each):
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in each.attribute}


def wanted_of(source, samples, oracle):
    """The samples as a list, and the outputs for each. Gives the model's outputs their types."""
    samples = samples if isinstance(samples, list) else [samples]
    wanted = [oracle(source, inputs) for inputs in samples]
    wanted = [want if isinstance(want, dict) else {"y": np.asarray(want)} for want in wanted]
    for output in source.graph.output:
        if not output.HasField("type"):
            y = wanted[0][output.name]
            output.CopyFrom(port(output.name, y, [None] * y.ndim))
    return samples, wanted


def check(source, samples, oracle=by_onnxruntime, opsets=OPSETS, onnxruntime=True, tolerance=2e-5):
    """Runs the model, typed and wide, and runs what it converts to in tauto and ONNX Runtime. Returns those by opset.

    `oracle(source, inputs)` gives the outputs by name, or the one array `y`. With TAUTO_TEST_TARGET=tensorflow in the
    environment the model is also converted to a SavedModel, which TensorFlow runs, and likewise for keras and tflite.
    """
    samples, wanted = wanted_of(source, samples, oracle)
    if os.environ.get("TAUTO_TEST_TARGET") == "tensorflow":
        with tempfile.TemporaryDirectory() as folder:
            check_saved_model(save(source, folder), samples, wanted, tolerance=tolerance)
    if os.environ.get("TAUTO_TEST_TARGET") == "keras":
        from formats.keras.target import check_keras

        with tempfile.TemporaryDirectory() as folder:
            check_keras(save(source, folder), samples, wanted, tolerance)
    if os.environ.get("TAUTO_TEST_TARGET") == "tflite":
        from formats.tflite.target import check_tflite

        check_tflite(source.SerializeToString(), samples, wanted, tolerance)
    for inputs, want in zip(samples, wanted, strict=True):
        assert_close(run_model(source, inputs), want, tolerance)
    wide = {name: y.astype(np.float64) if y.dtype.kind == "f" else y for name, y in wanted[0].items()}
    assert_close(run_model(source, samples[0], "--float64"), wide, tolerance)
    converted = {opset: convert(source, "--opset", opset) for opset in opsets}
    for opset, written in converted.items():
        assert [(each.domain, each.version) for each in written.opset_import] == [("", opset)]
        try:
            assert_close(run_model(written, samples[-1]), wanted[-1], tolerance)
            for inputs, want in zip(samples, wanted, strict=True):
                if onnxruntime:
                    assert_close(run_onnxruntime(written.SerializeToString(), inputs), want, tolerance)
        except Exception as error:
            raise AssertionError(onnx.printer.to_text(written)[:4000]) from error
    return converted


def run_in_process(source, inputs):
    session = InferenceSession(source.SerializeToString(), SessionOptions(1))
    return dict(zip([output.name for output in source.graph.output], session.run(None, inputs), strict=True))


def check_written(source, samples, oracle=by_onnxruntime, opsets=(None,), tolerance=2e-5):
    """A quicker `check`, within this process. ONNX Runtime runs each written model with and without its optimiser."""
    samples, wanted = wanted_of(source, samples, oracle)
    for inputs, want in zip(samples, wanted, strict=True):
        assert_close(run_in_process(source, inputs), want, tolerance)
    for opset in opsets:
        written = convert_in_process(source.SerializeToString(), opset=opset).to_bytes()
        onnx.checker.check_model(written, full_check=True)
        for inputs, want in zip(samples, wanted, strict=True):
            assert_close(run_onnxruntime(written, inputs), want, tolerance)


def some_opsets(rng, least=9):
    """The oldest that should do, and a random later one."""
    return least, int(rng.integers(least + 1, NEWEST + 1))
