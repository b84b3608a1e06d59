"""Fully quantised operators, against the bytes of TFLite's reference kernels."""

import json
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert.interpreter import OpResolverType
from support import assert_close, open_onnxruntime, run, tauto

from formats.tflite.quantized import (
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    VALID,
    Levels,
    beyond,
    check,
    check_stream,
    interpreter,
    scaled,
)
from formats.tflite.support import invoke

each_type = pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
signed_types = pytest.mark.parametrize("dtype", ["int8", "int16"])
bytes_only = pytest.mark.parametrize("dtype", ["int8", "uint8"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


@each_type
def test_convolutions(path, dtype):
    b = Levels(dtype)
    x = b.operand((2, 19, 14, 6))
    b.conv(x, (13, 3, 3, 6), padding=SAME, fusedActivationFunction=RELU6)
    b.conv(x, (5, 2, 5, 6), padding=SAME, strideH=2, strideW=3, per_channel=False, fusedActivationFunction=RELU)
    b.conv(x, (4, 3, 2, 6), padding=VALID, dilationHFactor=2, dilationWFactor=3, fusedActivationFunction=RELU_N1_TO_1)
    b.conv(x, (6, 3, 3, 2), padding=SAME)
    b.conv(x, (1, 3, 3, 6), depthwise=True, padding=SAME, strideH=2, strideW=2, depthMultiplier=1)
    b.conv(x, (1, 2, 3, 18), depthwise=True, padding=VALID, dilationHFactor=2, depthMultiplier=3)
    wide = b.operand((1, 5, 5, 301))
    b.conv(wide, (259, 1, 1, 301), padding=VALID)
    b.conv(wide, (1, 3, 3, 301), depthwise=True, padding=SAME, depthMultiplier=1)
    for _ in range(6):  # so many results show how the factor was rounded
        b.conv(b.operand((1, 64, 64, 3)), (32, 1, 1, 3), padding=VALID)
    check(b, path, steps=3 if dtype == "int16" else 1)


@each_type
def test_transposed_convolutions(path, dtype):
    b = Levels(dtype)
    x = b.operand((2, 5, 6, 7))
    for kernel, stride, padding, size in ((3, 2, SAME, (10, 11)), (2, 3, SAME, (15, 18)), (4, 2, VALID, (12, 14))):
        weights = b.weights((5, kernel, kernel, 7), 7, 0)
        for bias in ([b.bias(x, weights, 5)], []):
            fields = {"padding": padding, "strideH": stride, "strideW": stride, "fusedActivationFunction": len(bias)}
            inputs = [b.ints([2, *size, 5]), weights, x, *bias]
            b.layer("TRANSPOSE_CONV", inputs, b.spanning(12), "TransposeConvOptions", **fields)
    check(b, path, steps=3 if dtype == "int16" else 1)


@each_type
def test_dense_layers(path, dtype):
    b = Levels(dtype)
    x = b.operand((3, 11, 37))
    for axis, keeps, activation in ((0, True, RELU), (None, False, 0)):
        weights = b.weights((70, 37), 37, axis)
        fields = {"keepNumDims": keeps, "fusedActivationFunction": activation}
        for bias in (b.bias(x, weights, 70), -1):
            b.layer("FULLY_CONNECTED", [x, weights, bias], b.spanning(12), "FullyConnectedOptions", **fields)
    # With these scales, every eighth result lies halfway between two levels.
    small = b.given((b.draw((40, 3)) // (b.steps // 16)).astype(dtype), scaled(0.5, 8 * (dtype == "uint8")))
    weights = b.constant(b.draw((9, 3), "uint8" if dtype == "uint8" else "int8") // 16, **scaled(0.25))
    b.layer("FULLY_CONNECTED", [small, weights, -1], scaled(1, 128 * (dtype == "uint8")), "FullyConnectedOptions")
    check(b, path)


@signed_types
def test_products_of_matrices(path, dtype):
    b = Levels(dtype)
    for left, right, flags in (((2, 3, 90, 21), (3, 21, 70), {}), ((2, 9, 50), (1, 67, 9), {"adjX": 1, "adjY": 1})):
        b.layer("BATCH_MATMUL", [b.operand(left), b.operand(right)], b.spanning(150), "BatchMatMulOptions", **flags)
    check(b, path, steps=3 if dtype == "int16" else 1)


@each_type
def test_arithmetic(path, dtype):
    b = Levels(dtype)
    for activation in (0, 0, RELU, RELU6):
        x, y = b.operand((256, 1), span=5), b.operand((256,), span=13)
        for name, options in (("ADD", "AddOptions"), ("SUB", "SubOptions"), ("MUL", "MulOptions")):
            b.layer(name, [x, y], b.spanning(16), options, fusedActivationFunction=activation)
            b.layer(name, [y, b.operand((256,))], b.spanning(16), options, fusedActivationFunction=activation)
        if dtype == "int8":
            b.layer("SQUARED_DIFFERENCE", [x, y], b.spanning(90))
        slopes = Levels("int8" if dtype == "int16" else dtype, activation)
        b.layer("PRELU", [b.operand((200, 50)), b.constant(slopes.draw(50), **slopes.spanning(2))], b.spanning(8))
    check(b, path)


def test_sums_of_int16_whose_scales_are_powers_of_two(path):
    b = Levels("int16")
    whole = b.given(b.draw(4000), scaled(2**-12))
    for exponent, activation in ((-12, 0), (-13, RELU6), (-17, 0)):
        fine = b.given(b.draw(4000), scaled(2**exponent))
        for name, options in (("ADD", "AddOptions"), ("SUB", "SubOptions")):
            for inputs in ([whole, fine], [fine, whole]):
                b.layer(name, inputs, scaled(2**-12), options, fusedActivationFunction=activation)
    check(b, path)


def test_operands_and_results_of_other_widths(path):
    b = Levels("int16")
    x, small = b.operand((500, 40)), Levels("int8")
    for axis in (0, None):
        weights = b.constant(b.draw((9, 40)), **scaled(b.random.uniform(4e-6, 8e-6, 9 if axis == 0 else 1)))
        b.layer("FULLY_CONNECTED", [x, weights, b.bias(x, weights, 9)], b.spanning(12), "FullyConnectedOptions")
    b.layer("BATCH_MATMUL", [x, b.weights((40, 7), 40)], b.spanning(12), "BatchMatMulOptions")
    bytes_ = b.given(small.draw((40, 40)), small.spanning(8))
    old = b.given(small.draw((900, 40), "uint8"), scaled(0.03, 120))
    weights = b.constant(small.draw((90, 40), "uint8"), **scaled(0.002, 131))
    bias = b.constant(b.draw(90).astype(np.int32), **scaled(b.scales(old) * b.scales(weights)))
    b.layer("FULLY_CONNECTED", [old, weights, bias], scaled(2**-12), "FullyConnectedOptions")
    b.layer("BATCH_MATMUL", [bytes_, bytes_], scaled(1e-3), "BatchMatMulOptions", dtype="int32")
    plain = b.given(small.draw((3, 40)), {})
    b.layer("BATCH_MATMUL", [plain, plain], {}, "BatchMatMulOptions", dtype="int32", adjY=True)
    b.layer("QUANTIZE", [x], scaled(1e-5, 7), dtype="int32")
    check(b, path, steps=3)


@signed_types
@pytest.mark.parametrize("bits", [4, 2])
def test_weights_of_fewer_bits(path, dtype, bits):
    b = Levels(dtype)
    x = b.operand((2, 6, 5, 7))
    for axis in (0, None):
        weights = b.narrowed(b.weights((9, 7), 7, axis), bits)
        b.layer("FULLY_CONNECTED", [x, weights, b.bias(x, weights, 9)], b.spanning(12), "FullyConnectedOptions")
    if bits == 4:
        window = {"padding": SAME, "strideH": 1, "strideW": 1}
        weights = b.narrowed(b.weights((5, 3, 3, 7), 63, 0), bits)
        b.layer("CONV_2D", [x, weights, b.bias(x, weights, 5)], b.spanning(12), "Conv2DOptions", **window)
    if bits == 4 and dtype == "int8":
        weights = b.narrowed(b.weights((1, 3, 3, 7), 9, 3), bits)
        inputs = [x, weights, b.bias(x, weights, 7)]
        b.layer("DEPTHWISE_CONV_2D", inputs, b.spanning(12), "DepthwiseConv2DOptions", depthMultiplier=1, **window)
    check(b, path, steps=3 if dtype == "int16" else 1)


@signed_types
def test_products_along_axes(path, dtype):
    b = Levels(dtype)
    x = b.operand((6, 3, 2, 50), span=3)
    for axes, keeps in (([1], True), ([-2], False), ([1, 2], False)):
        b.layer("REDUCE_PROD", [x, b.ints(axes)], b.spanning(8), "ReducerOptions", keepDims=keeps)
    check(b, path, steps=8 if dtype == "int16" else 3)


def test_operators_that_take_levels_for_plain_integers(path):
    b = Levels("int8")
    x = b.operand((2, 4, 4))
    same = b.like(x)
    one, other = b.given(b.draw(()), same), b.constant(b.draw(()), **same)
    b.layer("NEG", [x], same)
    b.layer("MATRIX_DIAG", [x], same)
    b.layer("MATRIX_SET_DIAG", [x, b.given(b.draw((2, 4)), same)], same)
    b.layer("SCATTER_ND", [b.ints([[2], [0]]), x, b.ints([3, 4, 4])], same)
    b.layer("ONE_HOT", [b.ints([1, 3]), b.ints(5), one, other], same, "OneHotOptions", axis=-1)
    b.layer("SPARSE_TO_DENSE", [b.ints([1, 3]), b.ints([5]), b.given(b.draw(2), same), other], same)
    b.layer("WHERE", [x], {}, dtype="int64")
    check(b, path, steps=0)


def test_svdf_from_run_to_run(path):
    b = Levels("int8")
    x = b.operand((3, 21))
    for rank, memory, units in ((1, 8, 13), (3, 4, 5), (2, 1, 4)):
        filters = rank * units
        state = b.tensor((3, filters * memory), "int16", isVariable=True, **scaled(3e-4))
        over_time = b.constant(b.draw((filters, memory), np.int16) // 16, **scaled(2e-4))
        bias = b.constant(b.draw(units, np.int32) // 200, **scaled(6e-8))
        inputs = [x, b.weights((filters, 21), 21), over_time, bias if rank < 3 else -1, state]
        b.layer("SVDF", inputs, b.spanning(12), "SVDFOptions", rank=rank, fusedActivationFunction=RELU)
    check(b, path)
    check_stream(path, lambda: [b.draw((3, 21))])


@each_type
def test_division(path, dtype):
    b = Levels(dtype)
    for span in (1, 2):  # with coarser results of 8 bits the kernel shifts by more than 31, which C leaves undefined
        scaling, divisors = b.spanning(8), b.draw(300)
        divisors = divisors[divisors != scaling["quantization"].zeroPoint[0]]
        b.layer("DIV", [b.operand((256, 1)), b.given(divisors, scaling)], b.spanning(span), "DivOptions")
    check(b, path)


@each_type
def test_comparisons(path, dtype):
    b = Levels(dtype)
    x, y = b.operand((256, 1), span=0.5), b.operand((256,), span=0.7)
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        b.layer(name, [x, y], {}, dtype="bool")
    check(b, path, steps=0)


@each_type
def test_quantising_and_rescaling(path, dtype):
    b = Levels(dtype)
    halves = b.given(np.arange(-700, 700, dtype=np.float32) / 8, {})
    b.layer("QUANTIZE", [halves], scaled(0.25, 0 if dtype == "int16" else 3))
    b.layer("QUANTIZE", [halves], b.spanning(100))
    x = b.every_level(b.spanning(8))
    b.layer("DEQUANTIZE", [x], {}, dtype="float32")
    for other in {"int8": ["int8", "uint8", "int16"], "uint8": ["int8", "uint8"], "int16": ["int8", "int16"]}[dtype]:
        for span in (3, 20):
            b.layer("QUANTIZE", [x], Levels(other, span).spanning(span), dtype=other)
    check(b, path)


@each_type
def test_functions_on_every_level(path, dtype):
    b = Levels(dtype)
    wide, lowest = dtype == "int16", np.iinfo(dtype).min
    for span in (3, 16, 40):
        x = b.every_level(scaled(2**-12) if wide and span == 16 else b.spanning(span))
        b.layer("LOGISTIC", [x], scaled(2**-15) if wide else scaled(2**-8, lowest))
        b.layer("TANH", [x], scaled(2**-15) if wide else scaled(2**-7, lowest + 128))
        b.layer("LEAKY_RELU", [x], b.spanning(span), "LeakyReluOptions", alpha=0.3)
        names = ["RELU", "RELU6"] + ["RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH"] * (not wide)
        for name in names + ["ABS"] * (dtype != "uint8") + ["ELU"] * (dtype == "int8"):
            b.layer(name, [x], b.spanning(span))
        for approximate in (False, True):
            b.layer("GELU", [x], b.spanning(span), "GeluOptions", approximate=approximate)
    check(b, path, steps=20 if wide else 1)


@signed_types
def test_exponentials_and_roots(path, dtype):
    b = Levels(dtype)
    for span in (1, 7):
        b.layer("EXP", [b.every_level(b.spanning(span))], b.spanning(span * 9))
        positive = b.spanning(span)
        x = b.every_level(positive, least=positive["quantization"].zeroPoint[0])
        b.layer("SQRT", [x], b.spanning(6))
        b.layer("LOG", [x], b.spanning(12))
        b.layer("RSQRT", [x], b.spanning(12))
    check(b, path, steps=None if dtype == "int16" else 1)  # straight lines follow a pole badly


@each_type
def test_functions_of_rows(path, dtype):
    b = Levels(dtype)
    wide, lowest = dtype == "int16", np.iinfo(dtype).min
    for shape, span, beta in (((2000, 7), 4, 1), ((300, 3, 21), 20, 0.7), ((9, 1001), 90, 1), ((5, 1), 3, 1)):
        x = b.operand(shape, span)
        b.layer("SOFTMAX", [x], scaled(2**-15) if wide else scaled(2**-8, lowest), "SoftmaxOptions", beta=beta)
        if not wide:
            b.layer("LOG_SOFTMAX", [x], scaled(2**-4, lowest + 255))
            b.layer("L2_NORMALIZATION", [x], scaled(2**-7, lowest + 128), "L2NormOptions")
    check(b, path, steps=None if wide else 1)


@each_type
def test_pools_and_reductions(path, dtype):
    b = Levels(dtype)
    x = b.operand((2, 9, 14, 260))
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        for size, stride, padding, activation in ((2, 2, VALID, 0), (3, 2, SAME, RELU), (4, 1, SAME, RELU_N1_TO_1)):
            window = {"filterHeight": size, "filterWidth": size + 1, "strideH": stride, "strideW": stride}
            b.layer(
                name, [x], b.like(x), "Pool2DOptions", padding=padding, fusedActivationFunction=activation, **window
            )
    for axes, keeps in (([1, 2], True), ([1, 2], False), ([-1], True), ([0, 2, 2], False)):
        for name, result in (("MEAN", b.like(x)), ("MEAN", b.spanning(2)), ("SUM", b.spanning(150))):
            b.layer(name, [x, b.ints(axes)], result, "ReducerOptions", keepDims=keeps)
        b.layer("REDUCE_MAX", [x, b.ints(axes)], b.like(x), "ReducerOptions", keepDims=keeps)
    check(b, path)


@each_type
def test_resizes(path, dtype):
    b = Levels(dtype)
    x = b.operand((2, 7, 10, 5))
    for size in ([14, 20], [23, 17], [3, 4], [7, 31], [1, 1]):
        for flags in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
            b.layer("RESIZE_BILINEAR", [x, b.ints(size)], b.like(x), "ResizeBilinearOptions", **flags)
            b.layer("RESIZE_NEAREST_NEIGHBOR", [x, b.ints(size)], b.like(x), "ResizeNearestNeighborOptions", **flags)
    check(b, path, steps=b.steps // 40)  # the kernel's coordinates have ten bits behind the point


@each_type
def test_moving_levels(path, dtype):
    b = Levels(dtype)
    x = b.operand((2, 5, 6, 4))
    same = b.like(x)
    paddings = b.ints([[0, 0], [1, 2], [2, 0], [0, 1]])
    b.layer("PAD", [x, paddings], same)
    b.layer("PADV2", [x, paddings, b.constant(b.draw(()), **same)], same)
    b.layer("MIRROR_PAD", [x, paddings], same, "MirrorPadOptions")
    spread = b.layer("SPACE_TO_BATCH_ND", [x, b.ints([2, 3]), b.ints([[1, 2], [3, 0]])], same)
    b.layer("BATCH_TO_SPACE_ND", [spread, b.ints([2, 3]), b.ints([[1, 0], [0, 2]])], same)
    other = b.operand((2, 5, 6, 4)) if dtype == "uint8" else b.given(b.draw((2, 5, 6, 4)), same)
    b.layer("CONCATENATION", [x, other], same, "ConcatenationOptions", axis=-1)
    b.layer("MAXIMUM", [x, b.given(b.draw(4), same)], same)
    b.layer("TRANSPOSE", [x, b.ints([2, 0, 3, 1])], same)
    b.layer("RESHAPE", [x, b.ints([10, -1])], same)
    b.layer("GATHER", [b.constant(b.draw((9, 4)), **same), b.given(np.int32([3, 8, 0]), {})], same, "GatherOptions")
    b.layer("STRIDED_SLICE", [x, b.ints([0, 4]), b.ints([2, 0]), b.ints([1, -2])], same, "StridedSliceOptions")
    check(b, path)


def lstm(b, x, time_major=False, gates=4, peepholes=False, projected=0, memory=2**-11, clip=0, normalized=False):
    """A layer of 11 units, on 6 features and a batch of 3."""
    units, size = 11, projected or 11
    output, hidden = b.spanning(2), b.spanning(2)

    def each(make):
        return [-1] * (4 - gates) + [make() for _ in range(gates)]

    weights = each(lambda: b.weights((units, 6), 6))
    inputs = [x, *weights, *each(lambda: b.weights((units, size), size / 4))]
    inputs += each(lambda: b.constant(b.draw(units, np.int16), **scaled(2e-5)) if peepholes else -1)[:3]
    if normalized:
        inputs += each(lambda: b.constant(b.draw(units, np.int32) // 200, **scaled(3e-8)))
    else:
        inputs += [-1 if w < 0 else b.bias(x, w, units) for w in weights]
    projection = b.weights((size, units), units) if projected else -1
    inputs += [projection, b.constant(b.draw(size, np.int8).astype(np.int32), **scaled(1)) if projected else -1]
    inputs += [b.tensor((3, size), "int8", isVariable=True, **output)]
    inputs += [b.tensor((3, units), "int16", isVariable=True, **scaled(memory))]
    inputs += each(
        lambda: b.constant(b.draw(units, np.int16), **scaled(b.random.uniform(2e-5, 4e-5))) if normalized else -1
    )
    fields = {"fusedActivationFunction": 4, "cellClip": clip, "projClip": clip / 2, "timeMajor": time_major}
    b.layer("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, output, "UnidirectionalSequenceLSTMOptions", **fields)
    inner = [
        b.tensor((0,), "int16", **scaled(b.random.uniform(4e-4, 8e-4))) if normalized else b.tensor((0,))
        for _ in range(4)
    ]
    inner += [b.tensor((0,), "int8", **(hidden if projected else output))]
    b.graph.operators[-1].intermediates = inner


def test_lstm_from_run_to_run(path):
    b = Levels("int8")
    x = b.operand((3, 20, 6))
    lstm(b, x, clip=10)
    lstm(b, x, gates=3, memory=2**-12)
    lstm(b, x, peepholes=True, memory=2**-9)
    lstm(b, x, projected=5, clip=1, memory=2**-15)
    lstm(b, b.operand((20, 3, 6)), time_major=True)
    check(b, path, steps=6)
    check_stream(path, lambda: b.arrays)


def test_lstm_with_layer_normalization(path):
    b = Levels("int8")
    x = b.operand((3, 20, 6))
    lstm(b, x, normalized=True)
    lstm(b, x, gates=3, peepholes=True, projected=11, normalized=True)
    for _ in range(3):  # some of these saturate before their projection
        lstm(b, x, projected=5, normalized=True)
    check(b, path, steps=12)
    check_stream(path, lambda: b.arrays)


def network(b):
    """Between floats, it has layers of every kind that ONNX Runtime fuses, and some that only move levels."""
    x = b.layer(
        "QUANTIZE", [b.given(b.random.standard_normal((1, 24, 24, 3), np.float32), {})], b.spanning(8), shown=False
    )
    rectified = scaled(6 / 255, np.iinfo(b.dtype).min)
    x = b.conv(x, (16, 3, 3, 3), padding=SAME, fusedActivationFunction=RELU6, result=rectified, shown=False)
    window = {"filterHeight": 2, "filterWidth": 2, "strideH": 2, "strideW": 2}
    x = b.layer("MAX_POOL_2D", [x], rectified, "Pool2DOptions", shown=False, **window)
    x = b.conv(x, (1, 3, 3, 16), depthwise=True, padding=SAME, depthMultiplier=1, shown=False)
    x = b.layer("PAD", [x, b.ints([[0, 0], [1, 1], [1, 1], [0, 0]])], b.like(x), shown=False)
    x = b.conv(x, (8, 3, 3, 16), padding=VALID, shown=False)
    x = b.layer("RESHAPE", [x, b.ints([-1, 48])], b.like(x), shown=False)
    weights = b.weights((10, 48), 48, 0)
    x = b.layer("FULLY_CONNECTED", [x, weights, b.bias(x, weights, 10)], b.spanning(12), "FullyConnectedOptions")
    b.layer("DEQUANTIZE", [x], {}, dtype="float32")
    return b


@bytes_only
def test_onnx_runtime_fuses_a_converted_network(path, tmp_path, dtype):
    b = network(Levels(dtype))
    b.graph.outputs.pop(0)
    tauto("convert", b.save(path), tmp_path / "model.onnx")
    written = onnx.load(tmp_path / "model.onnx").graph
    stored = {
        float(scale) for x in written.initializer if x.data_type == 1 for scale in onnx.numpy_helper.to_array(x).flat
    }
    assert {float(scale) for x in b.graph.tensors if x.quantization for scale in x.quantization.scale} <= stored
    assert Counter(node.op_type for node in written.node)["Transpose"] <= 2
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(tmp_path / "model.onnx", options)
    fused = Counter(node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node)
    assert (fused["QLinearConv"], fused["QGemm"], fused["Conv"]) == (3, 1, 0), fused


def verdict(path, inputs, results, status):
    np.savez(path.with_name("in.npz"), **inputs)
    np.savez(path.with_name("theirs.npz"), **results)
    flags = ["-i", path.with_name("in.npz"), "--against", path.with_name("theirs.npz"), "--json"]
    return json.loads(tauto("verify", path, *flags, status=status).stdout)


def every_tensor(b, path, resolver):
    engine = interpreter(b.save(path), resolver, experimental_preserve_all_tensors=True)
    inputs, _ = invoke(engine, b.arrays)
    computed = [index for operator in b.graph.operators for index in operator.outputs]
    return inputs, {b.graph.tensors[index].name: engine.get_tensor(index) for index in computed}


@bytes_only
def test_another_rule_of_rounding_is_no_bug(path, dtype):
    b = network(Levels(dtype))
    inputs, exact = b.answers(path)
    assert not verdict(path, inputs, exact, 0).get("notes")
    tauto("convert", path, path.with_suffix(".onnx"))
    other = dict(zip(exact, open_onnxruntime(path.with_suffix(".onnx")).run(None, inputs), strict=True))
    assert beyond(other, exact, 0)
    assert verdict(path, inputs, other, 0)["verdict"] == "same"
    assert (
        verdict(path, *every_tensor(b, path, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES), 0)["verdict"] == "same"
    )


@pytest.mark.parametrize("layer", [3, 5, 7])
@pytest.mark.parametrize(("factor", "shift"), [(1.03, 0), (1, 1)])
def test_a_wrong_scale_or_zero_point_is_found_at_its_layer(path, layer, factor, shift):
    b, wrong = network(Levels("int8")), path.with_name("wrong.tflite")
    b.save(path)
    tensor = b.graph.tensors[b.graph.operators[layer].outputs[0]]
    tensor.quantization.scale[0] *= factor
    tensor.quantization.zeroPoint[0] += shift
    found = verdict(path, *every_tensor(b, wrong, OpResolverType.BUILTIN_REF), 1)
    assert (found["verdict"], found["node"]) == ("different", tensor.name)
    found = json.loads(tauto("verify", path, wrong, "--json", status=1).stdout)
    assert (found["verdict"], found["node"]) == ("different", tensor.name)


def test_inspect_shows_the_scales_of_ports(path):
    b = Levels("uint8")
    b.layer("QUANTIZE", [b.given(b.draw(3), scaled(0.1, 7))], scaled(1 / 3, -2), dtype="int8")
    report = json.loads(tauto("inspect", b.save(path), "--json").stdout)
    scales = [(np.float32(port["scale"]), port["zero_point"]) for port in report["inputs"] + report["outputs"]]
    assert scales == [(np.float32(0.1), 7), (np.float32(1 / 3), -2)]
    assert "the scale 0.100000001 and the zero point 7" in tauto("inspect", path).stdout


def test_dynamic_and_empty_batches(path):
    b = network(Levels("int8"))
    b.graph.tensors[0].shapeSignature = [-1, 24, 24, 3]
    inputs, expected = b.answers(path)
    twice = run(path, {name: np.concatenate([x, x]) for name, x in inputs.items()})
    assert_close(twice, {name: np.concatenate([y, y]) for name, y in expected.items()}, 0)
    assert_close(run(path, {name: x[:0] for name, x in inputs.items()}), {name: y[:0] for name, y in expected.items()})


def test_what_would_not_be_exact_is_refused_at_once(path):
    b = Levels("int16")
    x = b.operand((2, 3))
    b.layer("FLOOR_DIV", [x, x], b.spanning(8))
    b.layer("HARD_SWISH", [x], b.spanning(8))
    b.layer("TANH", [b.given(b.draw(3), scaled([1, 2, 3]))], b.spanning(8))
    b.layer("RELU", [b.given(b.draw(3), scaled(1, 5))], b.spanning(8))
    message = tauto("bench", b.save(path), status=2).stderr
    for words in (
        "FLOOR_DIV with a quantised",
        "HARD_SWISH of int16",
        "several scales",
        "with a zero point",
    ):
        assert words in message


@pytest.mark.parametrize("quantization", [scaled(-1), scaled(np.nan), scaled(np.inf), scaled(1, 128)])
def test_impossible_scales_are_errors(path, quantization):
    b = Levels("int8")
    b.layer("TANH", [b.operand((3,))], quantization)
    assert "cannot have the scale" in tauto("bench", b.save(path), status=2).stderr
