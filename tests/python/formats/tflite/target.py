"""Converts models for TFLite, and has LiteRT run them, with XNNPACK and without, or TFLite Micro."""

import numpy as np
import pytest
import tauto
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from support import assert_close

PLAIN, XNNPACK = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES, OpResolverType.AUTO
REFERENCE = OpResolverType.BUILTIN_REF


def write(source, **options):
    """The converted file's bytes, and how often it uses each operator."""
    converted = tauto.convert(source, to="tflite", **options)
    assert converted["check"]["verdict"] != "different"
    return converted.to_bytes(), converted["operators"]


def unpack(content):
    return schema.ModelT.InitFromPackedBuf(bytearray(content))


def serving(content, kernels=PLAIN):
    """The file's signature, as a function of arrays by name."""
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    return interpreter.get_signature_runner("serving_default")


def by_tauto(content, inputs, **read):
    session = tauto.InferenceSession(content, **read)
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True))


def by_micro(content, inputs):
    runtime = pytest.importorskip("tflite_micro").runtime
    interpreter = runtime.Interpreter.from_bytes(content, arena_size=1 << 24)
    main = unpack(content).subgraphs[0]
    for position, tensor in enumerate(main.inputs):
        interpreter.set_input(np.ascontiguousarray(inputs[main.tensors[tensor].name.decode()]), position)
    interpreter.invoke()
    return {main.tensors[tensor].name.decode(): interpreter.get_output(at) for at, tensor in enumerate(main.outputs)}


def in_order(outputs):
    return dict(sorted(outputs.items()))


def check_file(content, samples, wanted, tolerance=2e-5):
    """One interpreter takes all the samples, so it is resized between them."""
    for kernels in (PLAIN, XNNPACK):
        serve = serving(content, kernels)
        for inputs, want in zip(samples, wanted, strict=True):
            got = serve(**{name: np.asarray(x) for name, x in inputs.items()})
            assert_close(in_order(got), in_order(want), tolerance)


def check_tflite(source, samples, wanted, tolerance=2e-5, **options):
    """Requires LiteRT and tauto to get what is wanted from the converted model. Returns its operators."""
    content, operators = write(source, **options)
    check_file(content, samples, wanted, tolerance)
    assert_close(in_order(by_tauto(content, samples[-1])), in_order(wanted[-1]), tolerance)
    return operators
