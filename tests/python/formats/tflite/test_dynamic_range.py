"""Layers of floats with quantised weights, against the bytes of TFLite's reference kernels."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType
from support import run

from formats.tflite.quantized import RELU, RELU6, SAME, VALID, Levels, check, check_stream, scaled
from formats.tflite.support import table

TANH, BLOCKWISE = 4, 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


class Floats(Levels):
    def __init__(self):
        super().__init__("int8")

    def normal(self, shape):
        return self.random.standard_normal(shape, np.float32)

    def floats(self, name, inputs, options=None, **fields):
        return self.layer(name, inputs, {}, options, dtype="float32", **fields)

    def state(self, shape):
        return self.tensor(shape, isVariable=True)


@pytest.mark.parametrize("terms", [500, 3000])
def test_dynamic_range_sums_are_exact_beyond_the_digits_of_float32(path, terms):
    b = Levels("int8")
    x = b.given(1 + b.random.random((3, terms), np.float32), {})
    weights = b.constant(b.random.integers(100, 128, (8, terms), np.int8), **scaled(0.01))
    b.layer("FULLY_CONNECTED", [x, weights], {}, "FullyConnectedOptions", dtype="float32")
    check(b, path, steps=None)


def test_dynamic_range_layers(path):
    b = Levels("int8")
    images = b.random.standard_normal((5, 9, 8, 12), np.float32) * np.float32([1, 0, 30, 1e-3, 2]).reshape(-1, 1, 1, 1)
    x = b.given(np.concatenate([images, np.abs(images)]), {})

    def layer(name, weights, options, bias=0, x=x, **fields):
        biases = [b.constant(b.random.standard_normal(bias, np.float32))] if bias else []
        b.layer(name, [x, weights, *biases], {}, options, dtype="float32", **fields)

    rows = b.layer("RESHAPE", [x, b.ints([10, -1, 12])], {}, dtype="float32", shown=False)
    window = {"padding": SAME, "strideH": 2, "strideW": 1, "fusedActivationFunction": RELU6}
    for axis, depth in ((0, 12), (None, 12), (0, 4)):
        layer("CONV_2D", b.weights((6, 3, 3, depth), 100, axis), "Conv2DOptions", 6, **window)
    layer("DEPTHWISE_CONV_2D", b.weights((1, 3, 3, 12), 9, 3), "DepthwiseConv2DOptions", 12, **window)
    for asymmetric in (False, True):
        fields = {"asymmetricQuantizeInputs": asymmetric}
        layer("FULLY_CONNECTED", b.weights((7, 12), 12, 0), "FullyConnectedOptions", 7, keepNumDims=True, **fields)
        layer("FULLY_CONNECTED", b.weights((7, 96), 96), "FullyConnectedOptions", 7, **fields)
        layer("BATCH_MATMUL", b.weights((12, 5), 12), "BatchMatMulOptions", x=rows, **fields)
    check(b, path, steps=None)
    clean = run(path, {"t0": b.arrays[0]})
    b.arrays[0][0, 0, 0, 0] = np.nan
    for name, y in run(path, {"t0": b.arrays[0]}).items():
        assert np.isnan(y.flat[0])
        np.testing.assert_array_equal(y[len(y) // 10 :], clean[name][len(y) // 10 :])


def test_transposed_convolutions(path):
    b = Floats()
    x = b.given(b.normal((2, 5, 6, 7)) * np.float32([1, 40]).reshape(-1, 1, 1, 1), {})
    for kernel, stride, padding, size in ((3, 2, SAME, (10, 11)), (2, 3, SAME, (15, 18)), (4, 2, VALID, (12, 14))):
        weights = b.weights((19, kernel, kernel, 7), 7, 0)
        for bias in ([b.constant(b.normal(19))], []):
            fields = {"padding": padding, "strideH": stride, "strideW": stride, "fusedActivationFunction": len(bias)}
            b.floats("TRANSPOSE_CONV", [b.ints([2, *size, 19]), weights, x, *bias], "TransposeConvOptions", **fields)
    check(b, path, steps=None)


@pytest.mark.parametrize("asymmetric", [False, True])
def test_stacks_of_weights(path, asymmetric):
    """With zero points, the reference kernel loses its place in a stack of two axes."""
    b = Floats()
    for left, right, axis, flags in (
        ((3, 5, 20), (3, 20, 9), 2, {}),
        ((2, 1, 5, 20), (3, 9, 20), None, {"adjY": True}),
        ((20, 5), (2, 20, 9) if asymmetric else (2, 2, 20, 9), None, {"adjX": True}),
        ((4, 5, 20), (1, 9, 20), 1, {"adjY": True}),
    ):
        inputs = [b.given(b.normal(left), {}), b.weights(right, 20, axis)]
        b.floats("BATCH_MATMUL", inputs, "BatchMatMulOptions", asymmetricQuantizeInputs=asymmetric, **flags)
    check(b, path, steps=None)


@pytest.mark.parametrize("bits", [8, 4, 2])
def test_tables_and_weights_of_fewer_bits(path, bits):
    b = Floats()
    x, ids = b.given(b.normal((2, 4, 3, 36)), {}), b.given(np.int32([3, 599, 0, 3]), {})

    def weights(*arguments):
        return b.weights(*arguments) if bits == 8 else b.narrowed(b.weights(*arguments), bits)

    for axis in (0, None):
        b.floats("EMBEDDING_LOOKUP", [ids, weights((600, 36), 1, axis)])
        b.floats("EMBEDDING_LOOKUP", [ids, weights((600, 2, 4), 1, axis)])
        b.floats("FULLY_CONNECTED", [x, weights((7, 36), 36, axis), b.constant(b.normal(7))], "FullyConnectedOptions")
    if bits == 4:
        inputs = [x, weights((6, 3, 3, 36), 300, 0), b.constant(b.normal(6))]
        b.floats("CONV_2D", inputs, "Conv2DOptions", padding=SAME, strideH=1, strideW=1)
    check(b, path, steps=None)


@pytest.mark.parametrize("asymmetric", [False, True])
def test_recurrent_layers_without_curves_are_exact(path, asymmetric):
    b = Floats()
    x, fields = b.given(b.normal((3, 9, 20)), {}), {"asymmetricQuantizeInputs": asymmetric}
    inputs = [x, b.weights((13, 20), 20), b.weights((13, 13), 26), b.constant(b.normal(13)), b.state((3, 13))]
    b.floats("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, "SequenceRNNOptions", fusedActivationFunction=RELU, **fields)
    check(b, path, steps=None)
    check_stream(path, lambda: [b.normal((3, 9, 20))])


@pytest.mark.parametrize("asymmetric", [False, True])
def test_lstm(path, asymmetric):
    """Its sigmoid and tanh differ in their last bits. With these seeds that moves no level."""
    b = Floats()
    x = b.given(b.normal((2, 4, 20)), {})
    for gates, peepholes, size, normalized in ((4, False, 11, False), (3, True, 5, False), (4, True, 11, True)):
        absent, present = [-1] * (4 - gates), range(gates)
        inputs = [x, *absent, *(b.weights((11, 20), 20) for _ in present)]
        inputs += [*absent, *(b.weights((11, size), size) for _ in present)]
        inputs += [*absent, *(b.weights((11,), 4) if peepholes else -1 for _ in present)][:3]
        inputs += [*absent, *(b.constant(b.normal(11)) for _ in present)]
        inputs += [b.weights((size, 11), 11), b.constant(b.normal(size))] if size != 11 else [-1, -1]
        inputs += [b.state((2, size)), b.state((2, 11))]
        inputs += [b.constant(b.normal(11)) if normalized else -1 for _ in range(4)]
        fields = {"fusedActivationFunction": TANH, "asymmetricQuantizeInputs": asymmetric}
        b.floats("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, "UnidirectionalSequenceLSTMOptions", **fields)
    check_stream(b.save(path), lambda: [b.normal((2, 4, 20))], 2e-6)


def test_weights_in_blocks(path):
    """The reference kernels do not take these."""
    b = Floats()
    x = b.given(b.normal((5, 96)) * np.float32([1, 0, 30, 1e-3, 2])[:, None], {})
    ids = b.given(np.int32([3, 199, 0, 3]), {})

    def in_blocks(rows, block):
        weights = b.narrowed(b.weights((rows, 96), 96), 4)
        scales = b.constant(np.float16(b.random.uniform(0.01, 0.03, (rows, 96 // block))))
        details = table("BlockwiseQuantization", scales=scales, zeroPoints=-1, blockSize=block)
        b.graph.tensors[weights].quantization = table("QuantizationParameters", detailsType=BLOCKWISE, details=details)
        return weights

    b.floats("EMBEDDING_LOOKUP", [ids, in_blocks(200, 32)])
    b.floats("FULLY_CONNECTED", [x, in_blocks(7, 32), b.constant(b.normal(7))], "FullyConnectedOptions")
    b.floats("FULLY_CONNECTED", [x, in_blocks(9, 96), -1], "FullyConnectedOptions", fusedActivationFunction=RELU)
    check(b, path, steps=None, kernels=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)


def test_svdf(path):
    b = Floats()
    x = b.given(b.normal((3, 21)), {})
    for rank, activation, asymmetric in ((1, RELU, True), (3, 0, False)):
        shapes = (5 * rank, 21), (5 * rank, 6)
        for weights in ([b.constant(b.normal(s) / 4) for s in shapes], [b.weights(s, 16) for s in shapes]):
            inputs = [x, *weights, b.constant(b.normal(5)) if rank == 1 else -1, b.state((3, 30 * rank))]
            fields = {"rank": rank, "fusedActivationFunction": activation, "asymmetricQuantizeInputs": asymmetric}
            b.floats("SVDF", inputs, "SVDFOptions", **fields)
    check_stream(b.save(path), lambda: [b.normal((3, 21))], 2e-6)
