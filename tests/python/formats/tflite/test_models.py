"""TFLite files against TFLite's own interpreter."""

import json
import struct
import subprocess

import numpy as np
import onnx
import pytest
import tensorflow as tf
import tf_keras
from flatbuffers import flexbuffers
from support import COMMAND, assert_close, run, run_onnxruntime, tauto

from formats.tflite.support import (
    RESOLVERS,
    Builder,
    check,
    check_stream,
    convert,
    interpret,
    operators_of,
    schema,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*Interpreter is deprecated")
RANDOM = np.random.default_rng(7)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int32)


def spec(*shape, dtype=tf.float32):
    return tf.TensorSpec(shape, dtype)


def onnx_operators(path):
    return [node.op_type for node in onnx.load(path).graph.node]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


def windows(x):
    n, h, w, _ = tf.unstack(tf.shape(x))
    cube = tf.stack([x, -x, x * x], 1)
    return [
        tf.nn.relu6(tf.nn.conv2d(x, normal(3, 2, 4, 5), [1, 2, 3, 1], "SAME") + normal(5)),
        tf.nn.relu(
            tf.raw_ops.Conv2D(
                input=x, filter=normal(2, 3, 4, 3), strides=[1] * 4, padding="VALID", dilations=[1, 3, 2, 1]
            )
        ),
        tf.nn.depthwise_conv2d(x, normal(3, 2, 4, 2), [1, 2, 2, 1], "SAME") + normal(8),
        tf.nn.depthwise_conv2d(x, normal(2, 3, 4, 1), [1] * 4, "SAME", dilations=[2, 3]),
        tf.nn.conv2d_transpose(x, normal(3, 4, 2, 4), [n, 2 * h, 3 * w - 1, 2], [2, 3], "SAME") + normal(2),
        tf.nn.conv2d_transpose(x, normal(2, 3, 2, 4), [n, 2 * h, w + 2, 2], [2, 1], "VALID"),
        tf.nn.relu(tf.nn.conv3d(cube, normal(2, 3, 1, 4, 2), [1, 1, 2, 3, 1], "SAME") + normal(2)),
        tf.nn.conv3d_transpose(cube, normal(2, 3, 3, 2, 4), [n, 9, 2 * h, w, 2], [3, 2, 1], "SAME"),
        tf.nn.max_pool2d(x, [3, 2], [2, 1], "SAME"),
        tf.nn.avg_pool2d(x, [2, 3], [1, 2], "SAME"),
        tf.image.resize(x, [5, 13]),
        tf.compat.v1.image.resize_bilinear(x, [4, 12], align_corners=True),
        tf.image.resize(x, [14, 7], "nearest"),
        tf.compat.v1.image.resize_nearest_neighbor(x, [11, 4], align_corners=True),
        tf.nn.space_to_depth(tf.nn.depth_to_space(x, 2) + 1, 2),
        tf.nn.lrn(x, 1, 2.0, 0.3, 0.6),
        tf.pad(x, [[0, 0], [1, 2], [2, 0], [0, 1]], "REFLECT"),
        tf.pad(x, [[0, 0], [2, 1], [0, 3], [0, 0]], "SYMMETRIC"),
    ]


def functions(x, y):
    positive, whole = tf.abs(x) + 0.5, tf.cast(x * 9, tf.int32)
    unary = (tf.floor, tf.math.ceil, tf.round, tf.sigmoid, tf.tanh, tf.exp, tf.sin, tf.cos, tf.negative, tf.square)
    unary += (
        tf.sign,
        tf.nn.elu,
        tf.nn.relu,
        tf.nn.relu6,
        tf.nn.leaky_relu,
        tf.nn.softmax,
        tf.nn.log_softmax,
        tf.nn.gelu,
    )
    binary = (tf.add, tf.subtract, tf.multiply, tf.divide, tf.maximum, tf.minimum, tf.math.squared_difference)
    binary += (tf.less, tf.less_equal, tf.greater, tf.greater_equal, tf.math.floormod, tf.math.floordiv)
    return [
        *(function(x) for function in unary),
        *(function(x, y) for function in binary),
        *(function(positive) for function in (tf.math.log, tf.sqrt, tf.math.rsqrt)),
        tf.nn.gelu(y, approximate=True),
        tf.pow(positive, y),
        tf.atan2(x, positive),
        tf.clip_by_value(y, -1, 1),
        tf.maximum(tf.minimum(y, 1.0), 0.0),
        y * tf.nn.relu6(y + 3) * (1 / 6),
        tf.nn.relu(y) + tf.constant(normal(4)) * -tf.nn.relu(-y),
        tf.add_n([x, positive, x * x]),
        tf.equal(whole, 2) | ~tf.not_equal(whole, 3) & (x > y),
        tf.bitwise.right_shift(tf.bitwise.bitwise_xor(whole, 5), 1),
        tf.where(x > 0, x, y),
        tf.compat.v1.where(x > 0.3, x, positive),
    ]


def shapes(x, index):
    rows = tf.shape(x)[0]
    reductions = (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.reduce_prod)
    boxes = tf.concat([x[0, :, :2], x[0, :, :2] + 2], 1)
    return [
        *(reduce(x, [0, -1], keepdims=i % 2) for i, reduce in enumerate(reductions)),
        tf.reduce_any(x > 1, 1),
        tf.reduce_all(x > -1, 2),
        tf.argmax(x, 1),
        tf.argmin(x, 2, tf.int32),
        *tf.math.top_k(x, 2),
        *tf.split(x, 2, 2),
        *tf.split(x, [2, -1], 1),
        *tf.unstack(x, axis=1),
        tf.stack([x, x * 2], 2),
        tf.concat([x, x + 1], -1),
        x[::-1, 1:, None, ..., 2],
        tf.slice(x, [0, 1, 1], [-1, 2, 2]),
        tf.transpose(x, [2, 0, 1]),
        tf.reshape(x, [-1, 6]),
        tf.squeeze(tf.expand_dims(x, 1) * 2, 1),
        tf.tile(x, [2, 1, 2]),
        tf.broadcast_to(x, tf.broadcast_dynamic_shape(tf.shape(x), [2, 1, 1, 1])),
        tf.pad(x, [[1, 0], [0, 2], [0, 0]]),
        tf.pad(x, [[1, 0], [0, 2], [0, 0]], constant_values=1.5),
        tf.reverse(x, [1]),
        tf.reverse_sequence(x[:2], index[:2] + 1, 2, 0),
        tf.gather(x, index, axis=2),
        tf.gather(x[:2], index[:2], batch_dims=1),
        tf.gather_nd(x, index[None, :2]),
        tf.scatter_nd(index[:, None], x[0], [5, 4]),
        tf.one_hot(index, 4, axis=0),
        tf.where(x > 1),
        tf.fill([rows, 2], x[0, 0, 0]) + tf.zeros_like(x[:, 0, :2]),
        tf.range(rows),
        tf.cumsum(x, 1, exclusive=True, reverse=True),
        tf.linalg.diag(x),
        tf.linalg.set_diag(x, x[..., 0]),
        tf.matmul(x, x, adjoint_b=True),
        tf.nn.relu(tf.matmul(x, normal(4, 5)) + normal(5)),
        tf.math.segment_sum(x[0], tf.abs(index - 1) * 0 + ints(0, 0, 1)),
        *(getattr(tf.math, f"unsorted_segment_{kind}")(x[0], index, 2) for kind in ("sum", "prod", "max", "min")),
        tf.batch_to_space(tf.space_to_batch(x, [2], [[1, 0]]) + 1, [2], [[0, 1]]),
        *tf.raw_ops.NonMaxSuppressionV4(
            boxes=boxes,
            scores=x[1, :, 0],
            max_output_size=3,
            iou_threshold=0.2,
            score_threshold=-9,
            pad_to_max_output_size=True,
        ),
    ]


def control_flow(x):
    def step(i, total, rows):
        return i + 1, tf.cond(i % 2 > 0, lambda: total * x, lambda: total + 1), tf.concat([rows, total[:1]], 0)

    invariants = (tf.TensorShape([]), tf.TensorShape([None, 3]), tf.TensorShape([None, 3]))
    _, total, rows = tf.while_loop(lambda i, *_: i < tf.shape(x)[0], step, (0, x, x[:1]), invariants)
    return total, rows, tf.scan(lambda a, b: a * 0.5 + b, x)


@pytest.fixture(scope="module")
def covered():
    """The operators of the files that this module's tests have checked so far."""
    return set()


def test_spectra_buckets_and_distinct_values(path, covered):
    def signals(x, labels):
        spectrum = tf.signal.stft(x, 16, 8)
        buckets = tf.raw_ops.Bucketize(input=x, boundaries=[-1.0, 0.25, 0.5])
        parts = [tf.abs(spectrum), tf.math.real(spectrum), tf.math.imag(spectrum)]
        return [*parts, buckets, *tf.unique(labels), tf.bitcast(labels, tf.uint32)]

    convert(path, signals, spec(2, 40), spec(6, dtype=tf.int32))
    check(path, [normal(2, 40), ints(4, -1, 4, 0, -1, 7)])
    covered |= operators_of(path)
    convert(path, lambda x: tf.signal.rfft(x), spec(2, 8))
    assert "complex outputs are not supported" in tauto("bench", path, status=2).stderr


def test_windows_at_dynamic_sizes(path, covered):
    convert(path, windows, spec(None, None, None, 4))
    check(path, [normal(2, 8, 9, 4)], [normal(1, 7, 10, 4)])
    covered |= operators_of(path)


def test_functions(path, covered):
    check(convert(path, functions, spec(None, 4), spec(1, 4)), [normal(3, 4), 2 * normal(1, 4)])
    covered |= operators_of(path)


def test_shapes_and_indices(path, covered):
    convert(path, shapes, spec(None, 3, 4), spec(3, dtype=tf.int32))
    check(path, [normal(2, 3, 4), ints(1, 0, 1)], [normal(5, 3, 4), ints(1, 1, 0)])
    covered |= operators_of(path)


def test_control_flow(path, covered):
    check(convert(path, control_flow, spec(None, 3)), [normal(4, 3)], [normal(1, 3)])
    covered |= operators_of(path)


def test_unfused_recurrent_layers(path):
    tf_keras.utils.set_random_seed(1)
    layer = tf_keras.layers.Bidirectional(tf_keras.layers.GRU(3, return_sequences=True))
    check(convert(path, layer, spec(2, 5, 3)), [normal(2, 5, 3)])


def test_the_fused_lstm_clips_its_cell(path, covered):
    tf_keras.utils.set_random_seed(1)
    bias = tf_keras.initializers.Constant(4)  # the cell grows by nearly one in each step, and is clipped at ten
    layer = tf_keras.layers.LSTM(4, return_sequences=True, unit_forget_bias=False, bias_initializer=bias)
    traced = tf.function(layer).get_concrete_function(spec(2, 30, 3))
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([traced], layer.cell).convert())
    check_stream(path, 2, [normal(2, 30, 3)], [normal(2, 30, 3)])
    covered |= operators_of(path)


@pytest.mark.parametrize(("coupled", "steps"), [(False, [5]), (True, [5]), (False, [])])
def test_lstm_with_peepholes_and_projection(path, covered, coupled, steps):
    b, x = Builder(), normal(*steps, 2, 3)

    def gates(count, *shape):
        return [-1 if coupled and gate == 0 else b.constant(normal(*shape)) for gate in range(count)]

    weights = [
        *gates(4, 4, 3),
        *gates(4, 4, 2),
        *gates(3, 4),
        *gates(4, 4),
        b.constant(normal(2, 4)),
        b.constant(normal(2)),
    ]
    states = [b.tensor((2, 2), isVariable=True), b.tensor((2, 4), isVariable=True)]
    options = {"fusedActivationFunction": 4, "cellClip": 0.7, "projClip": 1.5}
    operands = [b.input(x), *weights, *states]
    if steps:
        b.apply(
            "UNIDIRECTIONAL_SEQUENCE_LSTM", operands, "UnidirectionalSequenceLSTMOptions", timeMajor=True, **options
        )
    else:
        b.apply("LSTM", operands, "LSTMOptions", **options)
    check_stream(b.save(path), 2, [x], [-x], [x])
    covered |= operators_of(path)


def test_fused_rnns(path, covered):
    b, x, step = Builder(), normal(2, 2, 3), normal(2, 3)

    def cell(x):
        return [x, *(b.constant(normal(*shape)) for shape in ((4, 3), (4, 4), (4,))), b.tensor((2, 4), isVariable=True)]

    sequences = b.input(x)
    for options in ({"timeMajor": True, "fusedActivationFunction": 4}, {"fusedActivationFunction": 1}):
        b.apply("UNIDIRECTIONAL_SEQUENCE_RNN", cell(sequences), "SequenceRNNOptions", **options)
    b.apply("RNN", cell(b.input(step)), "RNNOptions", fusedActivationFunction=4)
    check_stream(b.save(path), 3, [x, step], [-x, step], [x, -step])
    covered |= operators_of(path)


def test_resource_variables(path, covered):
    module = tf.Module()
    module.line, module.total = tf.Variable(normal(2, 3)), tf.Variable(normal(3))
    module.calls, module.metric = tf.Variable(1), tf.Variable(0.0)

    def function(x):
        oldest, total = module.line[0], module.total
        module.line.assign(tf.stack([module.line[1], x]))
        module.metric.assign_add(x[0])
        tf.cond(x[0] > 0, lambda: total.assign(total * x), lambda: x)
        tf.while_loop(lambda i, _: i < module.calls, lambda i, _: (i + 1, total.assign(tf.tanh(total) + x)), (0, x))
        module.calls.assign_add(1)
        return oldest + total

    traced = tf.function(function, autograph=False).get_concrete_function(spec(3))
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([traced], module).convert())
    x = normal(3)
    check_stream(path, 3, [x], [-x], [2 * x], [-x])
    covered |= operators_of(path)


def test_what_only_older_or_other_converters_write(path, covered):
    b, image, index = Builder(), normal(2, 5, 6, 3), ints(2, 0)
    x, rows = b.input(image), b.input(index)
    b.apply("L2_NORMALIZATION", [x], "L2NormOptions")
    b.apply(
        "L2_POOL_2D",
        [x],
        "Pool2DOptions",
        strideW=2,
        strideH=1,
        filterWidth=3,
        filterHeight=2,
        fusedActivationFunction=2,
    )
    b.apply("RESHAPE", [x], "ReshapeOptions", newShape=[-1, 9])
    b.apply("SOFTMAX", [x], "SoftmaxOptions", beta=0.3)
    b.apply("FULLY_CONNECTED", [x, b.constant(normal(4, 18)), -1], "FullyConnectedOptions", fusedActivationFunction=3)
    b.apply("EMBEDDING_LOOKUP", [rows, b.constant(normal(3, 2))])
    b.apply("FAKE_QUANT", [x], "FakeQuantOptions", min=-1.0, max=2.0, numBits=4)
    b.apply("RELU_0_TO_1", [x])
    b.apply("PRELU", [x, b.constant(normal(6, 1))])
    b.apply("SQUEEZE", [b.constant(normal(1, 2, 1))], "SqueezeOptions", squeezeDims=[-1])
    b.apply("BROADCAST_TO", [b.constant(normal(2, 1)), b.constant(ints(3, 2, 4))])
    b.model.operatorCodes[-1].version = 2
    b.apply("NOT_EQUAL", [rows, b.constant(ints(2))], outputs=[b.tensor(dtype="bool")])
    b.apply("LOGICAL_NOT", b.graph.outputs[-1:], outputs=[b.tensor(dtype="bool")])
    b.apply("RANK", [x], outputs=[b.tensor(dtype="int32")])
    b.apply(
        "SPARSE_TO_DENSE",
        [rows, b.constant(ints(4)), b.constant(normal(2)), b.constant(normal())],
        "SparseToDenseOptions",
    )
    b.apply("DYNAMIC_UPDATE_SLICE", [x, b.constant(normal(1, 2, 3, 3)), b.constant(ints(-1, 1, 5, 0))])
    bounds = [b.constant(ints(0, 1, 2, 0)), b.constant(ints(1, 3, 2, 3)), b.constant(ints(1, 2, 1, 1))]
    b.apply("STRIDED_SLICE", [x, *bounds], "StridedSliceOptions", offset=True)
    b.apply(
        "CONV_2D", [x, b.constant(normal(6, 2, 2, 1)), b.constant(normal(6))], "Conv2DOptions", strideW=1, strideH=2
    )
    limits = [
        b.constant(np.array(value, dtype))
        for value, dtype in ((3, "int32"), (0.1, "float32"), (0, "float32"), (0, "float32"))
    ]
    boxes = np.array([[0, 0, 2, 2], [1, 1, 3, 3], [4, 4, 5, 5]], np.float32)
    results = [b.tensor(dtype="int32"), b.tensor(), b.tensor(dtype="int32")]
    b.apply("NON_MAX_SUPPRESSION_V5", [b.constant(boxes), b.constant(np.abs(normal(3))), *limits], outputs=results)
    check(b.save(path), [image, index])
    covered |= operators_of(path)


def test_a_composite_runs_its_decomposition(path, covered):
    b, x = Builder(), normal(2, 3)
    b.apply("STABLEHLO_COMPOSITE", [b.input(x)], outputs=[b.tensor((2, 3))])
    operator = b.graph.operators[0]
    operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    operator.builtinOptions2 = table(
        "StableHLOCompositeOptions", name="f", decompositionSubgraphIndex=1, compositeAttributes=[0]
    )
    b.graph = table("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
    b.model.subgraphs.append(b.graph)
    b.apply("TANH", [b.input(x)])
    check(b.save(path), [x])
    covered |= operators_of(path)


def test_tensorflow_operators(path):
    kinds = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    convert(
        path, lambda x: (tf.math.erf(x), tf.nn.max_pool3d(x, 2, 1, "SAME")), spec(1, 2, 3, 4, 2), supported_ops=kinds
    )
    assert operators_of(path) == {"FlexErf", "FlexMaxPool3D"}
    x = normal(1, 2, 3, 4, 2)
    assert_close(run(path, {"x": x}), {"Identity": tf.math.erf(x), "Identity_1": tf.nn.max_pool3d(x, 2, 1, "SAME")})


@pytest.mark.parametrize(("kernel", "padding"), [(2, 1), (4, 1), (3, 1), (3, 2)])
def test_mediapipes_transposed_convolution(path, covered, kernel, padding):
    b, x = Builder(), normal(1, 4, 6, 3)
    size = [2 * n if padding == 1 else 2 * n - 2 + kernel for n in (4, 6)]
    operands = [b.input(x), b.constant(normal(2, kernel, kernel, 3)), b.constant(normal(2))]
    b.apply("Convolution2DTransposeBias", operands, struct.pack("<3i", padding, 2, 2), [b.tensor((1, *size, 2))])
    check(b.save(path), [x], resolver=RESOLVERS.AUTO)  # only XNNPACK has it
    covered |= operators_of(path)


def test_quantised_detections(path):
    def stored(place, *shape):
        scaling = table("QuantizationParameters", scale=[1 / 256], zeroPoint=[0])
        values.append(RANDOM.permutation(256)[: np.prod(shape)].reshape(shape).astype(np.uint8))
        return place(values[-1], quantization=scaling)

    b, values = Builder(), []
    options = {"max_detections": 3, "max_classes_per_detection": 1, "num_classes": 2, "nms_iou_threshold": 0.6}
    options |= {"nms_score_threshold": 0.0, "y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    operands = [stored(b.input, 1, 20, 4), stored(b.input, 1, 20, 3), stored(b.constant, 20, 4)]
    b.apply("TFLite_Detection_PostProcess", operands, flexbuffers.Dumps(options), [b.tensor() for _ in range(4)])
    check(b.save(path), values[:2])


@pytest.mark.parametrize("regular", [False, True])
def test_detection_post_processing(path, covered, regular):
    b, encodings, scores = Builder(), normal(1, 40, 6), RANDOM.random((1, 40, 4), np.float32)
    anchors = (0.2 + 0.4 * RANDOM.random((40, 4))).astype(np.float32)
    options = {"max_detections": 6, "max_classes_per_detection": 1, "detections_per_class": 3, "num_classes": 3}
    options |= {"use_regular_nms": regular, "nms_score_threshold": 0.5, "nms_iou_threshold": 0.3}
    options |= {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    operands = [b.input(encodings), b.input(scores), b.constant(anchors)]
    b.apply("TFLite_Detection_PostProcess", operands, flexbuffers.Dumps(options), [b.tensor() for _ in range(4)])
    check(b.save(path), [encodings, scores])
    scores = np.where(scores > 0.99, 0.5, 0).astype(np.float32)
    scores[0, 7, 2] = 0.5
    inputs, expected = interpret(path, [encodings, scores])
    *_, found = expected.values()
    assert 0 < found[0] < 6
    for array in list(expected.values())[:3]:
        array[0, int(found[0]) :] = 0  # TFLite may leave these rows unset
    assert_close(run(path, inputs), expected)
    covered |= operators_of(path)


def network():
    first, spread, table, dense = normal(3, 3, 16, 8), normal(3, 3, 8, 16), normal(70, 16), normal(128, 9)
    deconv, biases = normal(2, 2, 4, 128), [normal(8), normal(128)]
    for weights in (spread, dense):
        weights[np.abs(weights) < 1.2] = 0
    dense[:64] = 0

    def apply(x, index):
        y = tf.nn.relu(tf.nn.conv2d(x, first, 1, "SAME") + biases[0])
        y = tf.nn.depthwise_conv2d(y, spread, [1] * 4, "VALID") + biases[1]
        up = tf.nn.conv2d_transpose(y, deconv, [1, 6, 6, 4], 2, "SAME")
        return up, tf.matmul(tf.reduce_mean(y, [1, 2]), dense), tf.matmul(y, -dense), tf.gather(table, index)

    return apply, spec(1, 5, 5, 16), spec(2, dtype=tf.int32)


@pytest.mark.parametrize("optimisation", [tf.lite.Optimize.DEFAULT, tf.lite.Optimize.EXPERIMENTAL_SPARSITY])
def test_float16_and_sparse_weights(path, covered, optimisation):
    convert(path, *network(), optimizations=[tf.lite.Optimize.DEFAULT, optimisation], supported_types=[tf.float16])
    check(path, [normal(1, 5, 5, 16), ints(69, 3)])
    covered |= operators_of(path)


def test_weights_that_are_sparse_in_blocks(path):
    dense = normal(4, 6)
    dense[:2, 3:] = dense[2:, :3] = 0
    compressed = {"format": 1, "arraySegmentsType": 2, "arraySegments": table("Uint16Vector", values=[0, 1, 2])}
    compressed |= {"arrayIndicesType": 3, "arrayIndices": table("Uint8Vector", values=[0, 1])}
    levels = [
        table("DimensionMetadata", **fields)
        for fields in ({"denseSize": 2}, compressed, {"denseSize": 2}, {"denseSize": 3})
    ]
    sparsity = table("SparsityParameters", traversalOrder=[0, 1, 2, 3], blockMap=[0, 1], dimMetadata=levels)
    b = Builder()
    stored = b.constant(np.stack([dense[:2, :3], dense[2:, 3:]]), (4, 6), sparsity=sparsity)
    b.apply("ADD", [b.input(dense), b.apply("DENSIFY", [stored], shown=False)], "AddOptions")
    check(b.save(path), [dense])


def test_8_bit_weights_stay_small(path):
    convert(path, *network(), optimizations=[tf.lite.Optimize.DEFAULT])
    operators = onnx_operators(check(path, [normal(1, 5, 5, 16), ints(69, 3)]))
    assert operators.count("DequantizeLinear") == 6


def test_unsigned_weights_and_inputs(path):
    b, pixels = Builder(), RANDOM.integers(0, 256, (2, 8), np.uint8)
    x = b.input(pixels, quantization=table("QuantizationParameters", scale=[0.02], zeroPoint=[100]))
    stored = RANDOM.integers(0, 256, (3, 8), np.uint8)
    weights = b.constant(stored, quantization=table("QuantizationParameters", scale=[0.01], zeroPoint=[0]))
    b.apply("FULLY_CONNECTED", [b.apply("DEQUANTIZE", [x]), weights, -1], "FullyConnectedOptions")
    check(b.save(path), [pixels])


WITH_FLEX = {
    "supported_ops": [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS],
    "_experimental_lower_tensor_list_ops": False,
}


def check_against_function(path, function, spec, *samples):
    """Not every interpreter has the Flex operators, so the answers are those of the function that was converted."""
    convert(path, function, tf.TensorSpec(spec, name="x"), **WITH_FLEX)
    tauto("convert", path, path.with_suffix(".onnx"))
    for x in samples:
        for got in (run(path, {"x": x}), run_onnxruntime(path.with_suffix(".onnx"), {"x": x})):
            assert_close(*got.values(), function(tf.constant(x)).numpy())


def test_the_custom_audio_operators(path, covered):
    b, wave = Builder(), normal(500, 2)
    window = {"window_size": 120, "stride": 70, "magnitude_squared": True}
    power = b.apply("AudioSpectrogram", [b.input(wave)], flexbuffers.Dumps(window))
    bands = {"lower_frequency_limit": 60.9, "upper_frequency_limit": 3800.0}
    bands |= {"filterbank_channel_count": 12, "dct_coefficient_count": 5}
    b.apply("Mfcc", [power, b.constant(np.int32([8000]))], flexbuffers.Dumps(bands))
    check(b.save(path), [wave])
    covered |= operators_of(path)


def test_complex_numbers_pass_between_builtin_and_flex_operators(path):
    def function(x):
        spectrum = tf.signal.stft(x, 32, 8)
        mask = tf.cast(tf.sigmoid(tf.abs(spectrum)), tf.complex64) * np.exp(1j * np.arange(17)).astype(np.complex64)
        return tf.signal.inverse_stft(tf.concat([spectrum * mask, spectrum], 0), 32, 8)

    check_against_function(path, function, [2, 96], normal(2, 96))


def test_tensor_lists(path, covered):
    def function(x):
        totals = tf.scan(lambda total, row: tf.tanh(total + row), x, tf.zeros_like(x[0]))
        grown = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        step = lambda i, held: (i + 1, held.write(i, totals[i] * 2))  # noqa: E731
        return tf.while_loop(lambda i, _: i < tf.shape(x)[0], step, [0, grown])[1].stack()

    check_against_function(path, function, [None, None, 3], normal(4, 2, 3), normal(1, 5, 3))
    covered |= operators_of(path)


def test_tensor_lists_of_unknown_rank_and_unwritten_items(path, covered):
    raw, floats = tf.raw_ops, {"element_dtype": tf.float32}

    def function(x):
        count, given = tf.shape(x)[0], raw.TensorListFromTensor(tensor=x, element_shape=[-1])
        given = raw.TensorListSetItem(input_handle=given, index=count - 1, item=-x[0])

        def step(i, held):
            item = raw.TensorListGetItem(input_handle=given, index=i, element_shape=[-1], **floats)
            return i + 1, raw.TensorListPushBack(input_handle=held, tensor=item + 1)

        empty = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, **floats)
        pushed = tf.while_loop(lambda i, _: i < count, step, [0, empty])[1]
        last = [raw.TensorListLength(input_handle=pushed) - 1, 0]
        picked = raw.TensorListGather(input_handle=pushed, indices=last, element_shape=[-1], **floats)
        blank = raw.TensorListReserve(element_shape=[-1], num_elements=count, **floats)
        return tf.concat([picked, raw.TensorListStack(input_handle=blank, element_shape=tf.shape(x)[1:], **floats)], 0)

    check_against_function(path, function, [None, None], normal(3, 2), normal(1, 4))
    covered |= operators_of(path)


def test_random_draws(path, covered):
    def function(x):
        shape, logits = tf.shape(x), tf.math.log([[0.25, 0.75]])
        classes = tf.cast(tf.random.categorical(logits, shape[0])[0], tf.float32)
        return tf.stack([tf.random.uniform(shape), tf.random.normal(shape), classes])

    convert(path, function, tf.TensorSpec([None], name="x"))
    (got,) = run(path, {"x": np.zeros(40000, np.float32)}, "--seed", 1).values()
    np.testing.assert_allclose(got.mean(1), [0.5, 0, 0.75], atol=0.03)
    np.testing.assert_allclose(got.std(1), [12**-0.5, 1, 3**0.5 / 4], atol=0.03)
    covered |= operators_of(path)


def test_an_input_of_unknown_rank(path):
    convert(path, lambda x, y: tf.nn.relu(x) + y, tf.TensorSpec(None), tf.TensorSpec([]))
    for shape in ((3,), (2, 1, 4)):
        inputs, expected = interpret(path, [normal(*shape), np.array(2, np.float32)])
        assert_close(run(path, inputs), expected)


def test_every_listed_operator_was_tested(covered):
    in_test_quantized = {"QUANTIZE", "SVDF"}
    assert set(json.loads(tauto("ops", "tflite", "--json").stdout)["tflite"]) <= covered | in_test_quantized


def test_signatures(path):
    module = tf.Module()
    module.double = tf.function(lambda x: x * 2, input_signature=[spec(2)])
    module.negate = tf.function(lambda x: -x, input_signature=[spec(2)])
    tf.saved_model.save(module, path.parent / "saved", {"double": module.double, "negate": module.negate})
    path.write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(path.parent / "saved")).convert())
    x = normal(2)
    assert_close(*run(path, {"negate_x:0": x}, "--signature", "negate").values(), -x)
    assert "choose one with --signature\n  double\n  negate" in tauto("bench", path, status=2).stderr


def test_refusals_come_at_once_and_can_be_cut_off(path):
    b, x = Builder(), normal(2, 3)
    y = b.apply("TANH", [b.input(x)], outputs=[b.tensor(x.shape)], shown=False)
    z = b.apply("EXP", [y], shown=False)
    b.apply("LSH_PROJECTION", [b.apply("Mine", [z])])
    scaling = table("QuantizationParameters", scale=[0.1], zeroPoint=[0])
    b.apply("RELU", [z], outputs=[b.tensor(dtype="int8", quantization=scaling)])
    message = tauto("bench", b.save(path), status=2).stderr
    for part in (
        "custom operator Mine",
        '"t3"',
        "operator LSH_PROJECTION",
        '"t4"',
        "RELU of quantised data beside float32",
        '"t5"',
    ):
        assert part in message
    assert_close(run(path, {"t1": x}, "--inputs", "t1", "--outputs", "t2"), {"t2": np.exp(x)})


@pytest.mark.sanitized
def test_damaged_files_are_refused_or_read(path):
    good = convert(path, control_flow, spec(None, 3)).read_bytes()
    random, statuses = np.random.default_rng(3), []
    for trial in range(150):
        damaged = bytearray(good[: random.integers(9, len(good) // 2)] if trial < 10 else good)
        for at in random.integers(8, len(damaged), 4):
            damaged[at] = random.choice([0, 1, 4, 127, 255])
        path.write_bytes(damaged)
        done = subprocess.run([COMMAND, "inspect", path], capture_output=True, timeout=60, check=False)
        assert done.returncode == 0 or (done.returncode == 2 and b"model.tflite" in done.stderr), done.stderr
        statuses.append(done.returncode)
    assert set(statuses[:10]) == {2}
