"""Where TFLite's kernels depart from TensorFlow's operators, against TFLite's own interpreter."""

import numpy as np
import pytest
from support import assert_close, run, run_onnxruntime, tauto

from formats.tflite.quantized import scaled
from formats.tflite.support import Builder, check, check_stream, interpret, table

pytestmark = pytest.mark.filterwarnings("ignore:.*Interpreter is deprecated")
RANDOM = np.random.default_rng(11)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int32)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


def test_casts_saturate(path):
    b, x = Builder(), np.array([-0.9, 0.9, -1, 127.5, 255.9, 256, -4e4, 4e4, 2**31, -3e9, 1e30, -np.inf], np.float32)
    source = b.input(x)
    for dtype in ("uint8", "int16", "int32"):
        b.apply("CAST", [source], outputs=[b.tensor(dtype=dtype)])
    check(b.save(path), [x])


@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
def test_casts_that_only_newer_kernels_define(path, source):
    """These are the ends of each type, as LiteRT 2.4 gives them."""
    b, x = Builder(), np.array([np.nan, np.inf, -np.inf, 100.5], source)
    types, given = ("int8", "uint8", "uint16", "int32", "uint32", "int64"), b.input(x)
    expected = {}
    for dtype in types:
        result, ends = b.apply("CAST", [given], outputs=[b.tensor(dtype=dtype)]), np.iinfo(dtype)
        expected[f"t{result}"] = np.array([ends.max, ends.max, ends.min, 100], dtype)
    tauto("convert", b.save(path), path.with_suffix(".onnx"))
    assert_close(run(path, {"t0": x}), expected)
    assert_close(run_onnxruntime(path.with_suffix(".onnx"), {"t0": x}), expected)


def test_a_cast_ignores_a_scale(path):
    b, pixels = Builder(), RANDOM.integers(0, 256, (2, 8), np.uint8)
    x = b.input(pixels, **scaled([0.02], 100))
    b.apply("CAST", [x])
    b.apply("DEQUANTIZE", [x])
    check(b.save(path), [pixels])


def test_quotients_at_whole_numbers(path):
    b, x, y = Builder(), np.arange(-6, 7, dtype=np.float32)[:, None], np.array([0.1, 0.2, 1 / 3, -0.1, 3], np.float32)
    dividend = b.input(x)
    for divisor in (b.input(y), b.constant(y), b.constant(y[0])):
        b.apply("FLOOR_DIV", [dividend, divisor])
    check(b.save(path), [x, y])


@pytest.mark.parametrize(("low", "high", "bits"), [(-1, 1, 8), (-3, -1, 3), (0, 6, 8), (-0.37, 1.91, 5)])
def test_fake_quantisation_at_half_steps(path, low, high, bits):
    b, x = Builder(), np.arange(-600, 600, dtype=np.float32) * (np.float32(high - low) / (2**bits - 1)) / 2
    b.apply("FAKE_QUANT", [b.input(x)], "FakeQuantOptions", min=low, max=high, numBits=bits)
    check(b.save(path), [x])


def test_a_range_of_floats_adds_its_steps_up(path):
    b = Builder()
    b.apply("FLOOR", [b.apply("RANGE", [b.input(normal()) for _ in range(3)], shown=False)])
    check(b.save(path), *([np.array(x, np.float32) for x in each] for each in ((0, 50, 0.1), (9, 0, -0.3))))


def test_axes_that_are_listed_twice(path):
    b, x = Builder(), normal(2, 1, 3)
    given = b.input(x)
    total = b.apply("SUM", [given, b.constant(ints(0, -1, 2, 1))], "ReducerOptions")
    b.apply("MEAN", [total, b.constant(ints(0))], "ReducerOptions")
    b.apply("SQUEEZE", [given], "SqueezeOptions", squeezeDims=[1, -2])
    check(b.save(path), [x])


def test_a_squeeze_of_all_axes_with_a_dynamic_batch(path):
    b = Builder()
    b.apply("SQUEEZE", [b.input(normal(1, 1, 3), shapeSignature=[-1, 1, 3])], "SqueezeOptions")
    for x in (normal(1, 1, 3), normal(2, 1, 3)):
        inputs, expected = interpret(b.save(path), [x])
        assert_close(run(path, inputs), expected)
    assert "needs the rank" in tauto("convert", path, path.with_suffix(".onnx"), status=2).stderr


def test_ends_that_are_offsets(path):
    b, x = Builder(), normal(5, 4)
    bounds = [b.input(x), b.input(ints(0, 0)), b.constant(ints(3, -2)), b.constant(ints(1, -1))]
    b.apply("STRIDED_SLICE", bounds, "StridedSliceOptions", offset=True)
    check(b.save(path), *([x, ints(*begin)] for begin in ((-3, -1), (0, 2), (2, -2))))


@pytest.mark.parametrize(("sigma", "least"), [(None, 0.125), (0, 0.125), (0.5, 0.125), (0.5, -np.inf)])
@pytest.mark.parametrize("overlap", ["given", 0.5, 0])
def test_suppression_of_boxes_on_a_grid(path, sigma, least, overlap):
    """Many overlaps equal the threshold, and some boxes have no area."""
    b, random, samples = Builder(), np.random.default_rng(5), []
    operands = [b.input(normal(1, 4), shapeSignature=[-1, 4]), b.input(normal(1), shapeSignature=[-1])]
    operands.append(b.constant(np.array(5, np.int32)))
    operands.append(b.input(normal()) if overlap == "given" else b.constant(np.array(overlap, np.float32)))
    operands += [b.constant(np.array(value, np.float32)) for value in (least, sigma) if value is not None]
    results = [b.tensor(dtype="int32"), *[b.tensor()] * (sigma is not None), b.tensor(dtype="int32")]
    b.apply(f"NON_MAX_SUPPRESSION_V{4 if sigma is None else 5}", operands, outputs=results)
    for count, threshold in zip((1, 4, 9, 9, 12, 12), (0.5, 1, 0, 0.25, 0.5, 0.5), strict=True):
        corner = random.integers(0, 2, (count, 2))
        boxes = np.hstack([corner, corner + random.choice([-1, 0, 1, 1, 2, 2, 2], (count, 2))])
        sample = [boxes, random.permutation(count) / 8 - (least < 0), *[threshold] * (overlap == "given")]
        samples.append([np.array(each, np.float32) for each in sample])
    check(b.save(path), *samples)


def weights(b, *shape, axis=0, each=True):
    scales = RANDOM.uniform(0.001, 0.01, shape[axis] if each else 1)
    return b.constant(RANDOM.integers(-127, 128, shape, np.int8), **scaled(scales, axis=axis))


def test_layers_with_8_bit_weights_round_each_sample(path):
    b, image = Builder(), (normal(3, 4, 4, 8) + 0.5) * ints(1, 0, 30).reshape(3, 1, 1, 1).astype(np.float32)
    x, window = b.input(image), {"strideH": 1, "strideW": 2}
    for stored in (weights(b, 4, 3, 3, 8), weights(b, 4, 3, 3, 8, each=False), weights(b, 4, 3, 3, 4)):
        b.apply("CONV_2D", [x, stored, b.constant(normal(4))], "Conv2DOptions", **window)
    operands = [x, weights(b, 1, 3, 3, 8, axis=3), b.constant(normal(8))]
    b.apply("DEPTHWISE_CONV_2D", operands, "DepthwiseConv2DOptions", depthMultiplier=1, **window)
    operands = [b.constant(ints(3, 4, 8, 2)), weights(b, 2, 3, 3, 8), x]
    b.apply("TRANSPOSE_CONV", operands, "TransposeConvOptions", **window)
    stack = b.apply("RESHAPE", [x, b.constant(ints(12, 4, 8))], shown=False)  # TFLite mixes up more axes' scales
    for flag in (False, True):
        rule = {"asymmetricQuantizeInputs": flag}
        b.apply("FULLY_CONNECTED", [x, weights(b, 5, 8), -1], "FullyConnectedOptions", keepNumDims=flag, **rule)
        b.apply("BATCH_MATMUL", [stack, weights(b, 8, 5, each=False)], "BatchMatMulOptions", **rule)
        b.apply("BATCH_MATMUL", [stack, weights(b, 5, 4, each=False)], "BatchMatMulOptions", adjX=1, adjY=1, **rule)
    check(b.save(path), [image])


def lstm(b, x, matrix, **options):
    gates = [matrix(4, size) for size in (3, 2) for _ in range(4)]
    biases = [b.constant(normal(4)) for _ in range(4)]
    states = [b.tensor((2, 2), isVariable=True), b.tensor((2, 4), isVariable=True)]
    operands = [x, *gates, -1, -1, -1, *biases, matrix(2, 4), -1, *states]
    options |= {"fusedActivationFunction": 4, "timeMajor": True}
    b.apply("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, "UnidirectionalSequenceLSTMOptions", **options)


@pytest.mark.parametrize("asymmetric", [False, True])
def test_an_lstm_with_8_bit_weights(path, asymmetric):
    b, x = Builder(), normal(5, 2, 3)
    lstm(b, b.input(x), lambda *shape: weights(b, *shape, each=False), asymmetricQuantizeInputs=asymmetric)
    check_stream(b.save(path), 2, [x], [x])


def test_state_within_a_subgraph_is_refused(path):
    b, x = Builder(), normal(5, 2, 3)
    b.apply("IF", [b.input(np.array(True)), b.input(x)], "IfOptions", thenSubgraphIndex=1, elseSubgraphIndex=1)
    b.graph = table("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
    b.model.subgraphs.append(b.graph)
    lstm(b, b.input(x), lambda *shape: b.constant(normal(*shape)))
    assert "keeps state from one call of its subgraph" in tauto("bench", b.save(path), status=2).stderr


def test_integers_that_the_kernels_take_for_quantised_numbers_are_refused(path):
    b, pixels = Builder(), np.ones((1, 2, 2, 1), np.uint8)
    x = b.input(pixels)
    for name, *others in (("RELU",), ("MUL", x), ("DIV", x), ("SUM", b.constant(ints(1)))):
        b.apply(name, [x, *others], outputs=[b.tensor(dtype="uint8")])
    message = tauto("bench", b.save(path), status=2).stderr
    for words in ("RELU of uint8", "MUL of uint8", "DIV of uint8", "SUM of uint8"):
        assert words in message
