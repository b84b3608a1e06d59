"""Builds quantised TFLite files operator by operator, with seeded scales and levels.

The oracle is LiteRT, whose kernels have changed their rounding since the TensorFlow that the other tests use.
"""

import json

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from streams import outputs_of
from support import open_onnxruntime, run, tauto
from tauto import InferenceSession

from formats.tflite.support import Builder, invoke, table

RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3
SAME, VALID = 0, 1
INT4, INT2 = 17, 19


def scaled(scales, zero=0, axis=0):
    scales = np.atleast_1d(np.float32(scales)).tolist()
    fields = {"scale": scales, "zeroPoint": [int(zero)] * len(scales), "quantizedDimension": axis}
    return {"quantization": table("QuantizationParameters", **fields)}


def interpreter(path, resolver=OpResolverType.BUILTIN_REF, **options):
    made = Interpreter(str(path), experimental_op_resolver_type=resolver, **options)
    made.allocate_tensors()
    return made


class Levels(Builder):
    """A model whose activations have one type. It keeps the arrays that its inputs are to be given."""

    def __init__(self, dtype, seed=0):
        super().__init__()
        self.dtype, self.random, self.arrays = np.dtype(dtype), np.random.default_rng(seed), []
        self.steps = 2 ** (8 * self.dtype.itemsize)

    def draw(self, shape, dtype=None):
        limits = np.iinfo(dtype or self.dtype)
        return self.random.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)

    def spanning(self, span):
        """Some quantisation whose levels cover about so much, with zero among the middle ones."""
        zero = 0 if self.dtype == np.int16 else np.iinfo(self.dtype).min + self.random.integers(64, 192)
        return scaled(span / self.steps * self.random.uniform(0.8, 1.25), zero)

    def given(self, array, quantization):
        self.arrays.append(array)
        return self.input(array, **quantization)

    def operand(self, shape, span=8):
        return self.given(self.draw(shape), self.spanning(span))

    def every_level(self, quantization, least=None):
        limits = np.iinfo(self.dtype)
        return self.given(
            np.arange(limits.min if least is None else least, limits.max + 1, dtype=self.dtype), quantization
        )

    def like(self, tensor):
        return {"quantization": self.graph.tensors[tensor].quantization}

    def scales(self, tensor):
        return np.float32(self.graph.tensors[tensor].quantization.scale)

    def ints(self, values):
        return self.constant(np.array(values, np.int32))

    def weights(self, shape, depth, axis=None):
        """Sums of `depth` products with them are about as large as the other operand."""
        scales = self.random.uniform(0.5, 1.5, 1 if axis is None else shape[axis]) / 74 / depth**0.5
        if self.dtype == np.uint8:
            return self.constant(self.draw(shape), **scaled(scales[0], self.random.integers(100, 156)))
        return self.constant(np.maximum(self.draw(shape, np.int8), -127), **scaled(scales, 0, axis or 0))

    def narrowed(self, weights, bits):
        """Stores the top bits of some int8 weights in their place, several to a byte."""
        tensor = self.graph.tensors[weights]
        buffer = self.model.buffers[tensor.buffer]
        fields = np.unpackbits(buffer.data[:, None], axis=1, bitorder="little")[:, -bits:]
        buffer.data, tensor.type = np.packbits(fields, bitorder="little"), {4: INT4, 2: INT2}[bits]
        tensor.quantization.scale = [scale * 2 ** (8 - bits) for scale in tensor.quantization.scale]
        return weights

    def bias(self, x, weights, count):
        scales = self.scales(x) * self.scales(weights)
        levels = (self.random.standard_normal(count) / scales).astype(np.int64 if self.dtype == np.int16 else np.int32)
        return self.constant(levels, **scaled(scales))

    def layer(self, name, inputs, result, options=None, dtype=None, shown=True, **fields):
        """`result` is the quantisation of the output, which is named after the operator."""
        y = self.tensor(dtype=dtype or self.dtype, **result)
        self.graph.tensors[y].name = f"{name}_{y}"
        return self.apply(name, inputs, options, [y], shown, **fields)

    def conv(self, x, shape, depthwise=False, per_channel=True, result=None, **fields):
        """`shape` is that of TFLite's filter."""
        axis, depth = (3, np.prod(shape[1:3])) if depthwise else (0, np.prod(shape[1:]))
        weights = self.weights(shape, depth, axis if per_channel else None)
        name, options = ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions") if depthwise else ("CONV_2D", "Conv2DOptions")
        inputs = [x, weights, self.bias(x, weights, shape[axis])]
        return self.layer(name, inputs, result or self.spanning(12), options, **{"strideH": 1, "strideW": 1} | fields)

    def answers(self, path, *kernels):
        """Saves the model, and gives its inputs and the reference kernels' outputs."""
        return invoke(interpreter(self.save(path), *kernels), self.arrays)


def beyond(got, want, steps):
    """The outputs that are more than so many steps off, each with how far at most and in how many elements."""
    assert {name: (y.dtype, y.shape) for name, y in got.items()} == {
        name: (y.dtype, y.shape) for name, y in want.items()
    }
    errors = {name: np.abs(got[name].astype(np.float64) - want[name]) for name in want}
    return {
        name: (float(e.max()), int(np.count_nonzero(e)), e.size)
        for name, e in errors.items()
        if e.max(initial=0) > steps
    }


def check(b, path, steps=1, kernels=OpResolverType.BUILTIN_REF):
    """A run is exact. ONNX Runtime, on the converted file, is within so many steps unless that is None."""
    inputs, expected = b.answers(path, kernels)
    off = beyond(run(path, inputs, "--threads", 2), expected, 0)
    assert not off, str(off)
    converted = path.with_suffix(".onnx")
    assert json.loads(tauto("convert", path, converted, "--stateless", "--json").stdout)["check"]["verdict"] == "same"
    got = dict(zip(expected, open_onnxruntime(converted).run(None, inputs), strict=True))
    assert steps is None or beyond(got, expected, steps) == {}


def check_stream(path, draw, tolerance=0):
    """Ten runs that keep their state, on the arrays that `draw` gives, are within the tolerance."""
    reference, session = interpreter(path), InferenceSession(path)
    for _ in range(10):
        inputs, expected = invoke(reference, draw())
        assert beyond(outputs_of(session, inputs), expected, tolerance) == {}
