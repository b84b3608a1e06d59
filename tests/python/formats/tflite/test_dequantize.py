"""Quantised models that are read as the float models that they stand for."""

import numpy as np
import onnx
import pytest
import tauto
from support import open_onnxruntime, run
from tauto.compat import tf2onnx

from formats.tflite.quantized import RELU, SAME, Levels, scaled

each_type = pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])


def real(b, tensor):
    """The numbers that a stored tensor stands for, by TFLite's specification. Its scales run along the first axis."""
    about = b.graph.tensors[tensor]
    dtype = {2: np.int32, 3: np.uint8, 4: np.int64, 9: np.int8}[about.type]
    levels = np.frombuffer(b.model.buffers[about.buffer].data.tobytes(), dtype).reshape(about.shape)
    return ((levels.T.astype(np.float64) - about.quantization.zeroPoint) * about.quantization.scale).T


@each_type
def test_nothing_is_rounded_and_an_implied_activation_stays(tmp_path, dtype):
    b, path, converted = Levels(dtype), tmp_path / "model.tflite", tmp_path / "model.onnx"
    given = b.random.uniform(-1.9, 1.9, (50, 300)).astype(np.float32)
    x = b.layer("QUANTIZE", [b.given(given, {})], b.spanning(12), shown=False)
    weights = b.weights((400, 300), 20, 0)
    bias, lowest = b.bias(x, weights, 400), 0 if dtype == "int16" else np.iinfo(dtype).min
    rectified = scaled(6 / (np.iinfo(dtype).max - lowest), lowest)
    y = b.layer("FULLY_CONNECTED", [x, weights, bias], rectified, "FullyConnectedOptions", shown=False)
    b.apply("DEQUANTIZE", [y])
    b.save(path)
    want = np.clip(given @ real(b, weights).T + real(b, bias), -6.0002 if dtype == "int16" else 0, 6)
    assert 0.01 < np.mean(want == 6) < 0.5

    flags = ["--tflite", str(path), "--dequantize", "--opset", "9", "--output", str(converted)]
    assert tf2onnx.convert.main(flags) == 0
    graph = onnx.load(converted).graph
    assert {node.op_type for node in graph.node} <= {"Clip", "Gemm"}
    assert {tensor.data_type for tensor in graph.initializer} == {onnx.TensorProto.FLOAT}
    feed = {graph.input[0].name: given}
    for got in (
        open_onnxruntime(converted).run(None, feed),
        tauto.InferenceSession(path, dequantize=True).run(None, feed),
        run(path, feed, "--dequantize").values(),
    ):
        np.testing.assert_allclose(*got, want, atol=1e-4)


@each_type
def test_integer_ports_stay_and_are_within_a_step_of_tflites(tmp_path, dtype):
    b, path = Levels(dtype), tmp_path / "model.tflite"
    x, other = b.operand((2, 9, 7, 6)), b.operand((2, 9, 7, 6), span=3)
    b.conv(x, (5, 3, 3, 6), padding=SAME, fusedActivationFunction=RELU)
    b.conv(x, (1, 3, 3, 6), depthwise=True, padding=SAME, depthMultiplier=1)
    b.layer("MUL", [x, other], b.spanning(4), "MulOptions")
    b.layer("PAD", [x, b.ints([[0, 0], [1, 2], [3, 0], [0, 0]])], b.like(x))
    b.layer("TRANSPOSE", [x, b.ints([3, 1, 0, 2])], b.like(x))
    b.layer("QUANTIZE", [x], b.spanning(5))
    inputs, expected = b.answers(path)
    got = tauto.InferenceSession(path, dequantize=True).run(list(expected), inputs)
    for mine, theirs in zip(got, expected.values(), strict=True):
        assert mine.dtype == theirs.dtype
        np.testing.assert_allclose(mine.astype(int), theirs, atol=3 if dtype == "int16" else 1)


def test_what_cannot_be_dequantised_is_refused(tmp_path):
    b = Levels("int8")
    b.apply("CAST", [b.operand((4,))])
    with pytest.raises(tauto.UnsupportedError, match="CAST of levels"):
        tauto.convert(b.save(tmp_path / "cast.tflite"), dequantize=True)
    with pytest.raises(tauto.ArgumentError, match="only for TFLite"):
        tauto.inspect(tauto.convert(tmp_path / "cast.tflite"), dequantize=True)
