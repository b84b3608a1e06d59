"""TFLite files as a whole: their ports, state, sizes and versions, quantising, and the checks of the targets."""

import json

import numpy as np
import pytest
import support
import tauto
from support import assert_close

from formats.onnx.support import by_onnxruntime, ints, model, node, noise, wanted_of
from formats.tflite.quantized import Levels
from formats.tflite.support import Builder
from formats.tflite.target import (
    PLAIN,
    REFERENCE,
    XNNPACK,
    by_micro,
    by_tauto,
    check_file,
    schema,
    serving,
    unpack,
    write,
)

RNG = np.random.default_rng(20)
X = noise(RNG, 2, 3, 12, 12)


def classifier():
    nodes = [
        node("Conv", "x w1 b1", "c1", pads=[1] * 4, strides=[2, 2]),
        node("Relu", "c1", "r1"),
        node("MaxPool", "r1", "p", kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2]),
        node("Conv", "p w2", "c2", pads=[1] * 4, group=16),
        node("Sigmoid", "c2", "gate"),
        node("Mul", "c2 gate", "swish"),
        node("Add", "swish p", "sum"),
        node("ConvTranspose", "sum w3", "up", strides=[2, 2]),
        node("HardSwish", "up", "h"),
        node("GlobalAveragePool", "h", "mean"),
        node("Flatten", "mean", "flat"),
        node("Gemm", "flat w4 b4", "logits", transB=1),
        node("Softmax", "logits"),
    ]
    shapes = {"w1": (16, 3, 3, 3), "b1": (16,), "w2": (16, 1, 3, 3), "w3": (16, 64, 2, 2), "w4": (5, 64), "b4": (5,)}
    constants = {name: noise(RNG, *shape) / 5 for name, shape in shapes.items()}
    source = model(nodes, {"x": X}, constants, dynamic=(0,))
    return source.SerializeToString(), by_onnxruntime(source, {"x": X})


CLASSIFIER, SCORES = classifier()
SAMPLES = noise(RNG, 64, 3, 12, 12)


def test_the_command_writes_the_same_bytes_with_dynamic_sizes_and_named_ports(save):
    source = save("m.onnx", CLASSIFIER)
    assert "TFLite" in support.tauto("convert", source, "m.TFLITE").stdout
    content = source.with_name("m.TFLITE").read_bytes()
    assert content == write(CLASSIFIER)[0]
    main = unpack(content).subgraphs[0]
    ports = [main.tensors[index] for index in (*main.inputs, *main.outputs)]
    assert [(port.name, list(port.shapeSignature)) for port in ports] == [(b"x", [-1, 3, 12, 12]), (b"y", [-1, 5])]
    check_file(content, [{"x": X}, {"x": X[:1]}], [SCORES, {"y": SCORES["y"][:1]}])


def test_a_keras_file_converts_directly():
    example = support.ROOT / "examples" / "unet"
    feed = {"image": np.load(example / "sample.npy")}
    check_file(write(example / "unet.keras")[0], [feed], [support.load(example / "expected.npz")])


def test_weights_may_lie_behind_the_flatbuffer(save):
    path = save("m.onnx", CLASSIFIER).with_suffix(".tflite")
    support.tauto("convert", "m.onnx", path, "--external-data")
    assert any(buffer.offset for buffer in unpack(path.read_bytes()).buffers)
    check_file(path.read_bytes(), [{"x": X}], [SCORES])


def versions(content):
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    return {names[code.builtinCode]: code.version for code in unpack(content).operatorCodes}


def test_operators_have_the_lowest_version_that_serves():
    assert {name: version for name, version in versions(write(CLASSIFIER)[0]).items() if version > 1} == {}
    grouped = model(node("Conv", "x w", group=2), {"x": noise(RNG, 1, 4, 5, 5)}, {"w": noise(RNG, 4, 2, 1, 1)})
    assert versions(write(grouped.SerializeToString())[0])["CONV_2D"] == 6
    quantized = versions(tauto.quantize(CLASSIFIER, to="tflite", calibration=SAMPLES).to_bytes())
    assert (quantized["CONV_2D"], quantized["FULLY_CONNECTED"], quantized["SOFTMAX"]) == (3, 4, 2)


def test_float16_and_8_bit_weights_shrink_the_file():
    full, half = (len(write(CLASSIFIER, float16=halves)[0]) for halves in (False, True))
    small = tauto.quantize(CLASSIFIER, to="tflite").to_bytes()
    weights = 4 * (16 * 27 + 16 * 9 + 16 * 256 + 5 * 64)
    assert half < full - 0.45 * weights
    assert len(small) < full - 0.6 * weights
    check_file(write(CLASSIFIER, float16=True)[0], [{"x": X}], [SCORES], 2e-3)
    check_file(small, [{"x": X}], [SCORES], 2e-2)


def test_a_model_of_float16_computes_in_float32_and_keeps_its_size():
    x, w = noise(RNG, 2, 64).astype(np.float16), noise(RNG, 64, 64).astype(np.float16)
    source = model([node("MatMul", "x w", "z"), node("Tanh", "z")], {"x": x}, {"w": w})
    content, operators = write(source.SerializeToString())
    assert operators == {"CAST": 2, "DEQUANTIZE": 1, "FULLY_CONNECTED": 1, "TANH": 1}
    check_file(content, [{"x": x}], [{"y": np.tanh(np.float64(x) @ w).astype(np.float16)}], 1e-3)


def port_scale(content, side):
    main = unpack(content).subgraphs[0]
    quantization = main.tensors[getattr(main, side)[0]].quantization
    return quantization.scale[0], quantization.zeroPoint[0]


@pytest.mark.parametrize("ports", ["float32", "int8", "uint8"])
def test_a_calibrated_file_is_all_integer_and_runs_like_the_reference_kernels(ports):
    result = tauto.quantize(CLASSIFIER, to="tflite", calibration=SAMPLES, ports=ports, inputs_as_nhwc="x")
    content, x = result.to_bytes(), X.transpose(0, 2, 3, 1).copy()
    tensors = unpack(content).subgraphs[0].tensors
    assert sum(tensor.type == schema.TensorType.FLOAT32 for tensor in tensors) == (2 if ports == "float32" else 0)
    scale, zero = 1, 0
    if ports != "float32":
        (step, origin), (scale, zero) = port_scale(content, "inputs"), port_scale(content, "outputs")
        x = np.clip(np.round(x / step) + origin, np.iinfo(ports).min, np.iinfo(ports).max).astype(ports)
    assert by_tauto(content, {"x": x})["y"].tobytes() == serving(content, REFERENCE)(x=x)["y"].tobytes()
    for kernels in (REFERENCE, PLAIN, XNNPACK):
        assert np.abs((np.float64(serving(content, kernels)(x=x)["y"]) - zero) * scale - SCORES["y"]).max() < 0.03


def test_a_boards_answers_are_known_without_the_board():
    content = tauto.quantize(
        CLASSIFIER, to="tflite", calibration=SAMPLES, ports="int8", target="tflite-micro"
    ).to_bytes()
    for x in RNG.integers(-128, 128, (20, 1, 3, 12, 12), np.int8):
        assert_close(by_tauto(content, {"x": x}, rounding="micro"), by_micro(content, {"x": x}))


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
@pytest.mark.parametrize("seed", range(3))
def test_micros_own_rounding(dtype, seed, tmp_path):
    b = Levels(dtype, seed)
    x, rows = b.every_level(b.spanning(4.0 ** (seed + 1))), b.operand((200, 6))
    fixed = {np.int8: {"LOGISTIC": (2**-8, -128), "TANH": (2**-7, 0)}}.get(dtype, {})
    for name in ("LOGISTIC", "TANH"):
        scale, zero = fixed.get(name, (2**-15, 0))
        quantization = schema.QuantizationParametersT()
        quantization.scale, quantization.zeroPoint = [scale], [zero]
        b.graph.tensors[b.layer(name, [x], {"quantization": quantization})].shape = [b.steps]
    for axis in (None, 0):
        weights = b.weights((50, 6), 6, axis)
        y = b.layer(
            "FULLY_CONNECTED", [rows, weights, b.bias(rows, weights, 50)], b.spanning(12), "FullyConnectedOptions"
        )
        b.graph.tensors[y].shape = [200, 50]
    content = b.save(tmp_path / "m.tflite").read_bytes()
    feed = {b.graph.tensors[index].name: array for index, array in zip(b.graph.inputs, b.arrays, strict=True)}
    assert_close(by_tauto(content, feed, rounding="micro"), by_micro(content, feed))
    with pytest.raises(tauto.ArgumentError, match="litert or micro"):
        by_tauto(content, feed, rounding="board")


def test_integer_ports_need_a_quantised_model():
    with pytest.raises(tauto.UnsupportedError, match=r"(?s)does not quantise it.*computes it in floats"):
        write(CLASSIFIER, ports="int8")
    with pytest.raises(tauto.ArgumentError, match="--ports is for TFLite"):
        tauto.convert(CLASSIFIER, ports="int8")


@pytest.mark.parametrize("target", ["tflite", "tflite-micro"])
def test_state_lasts_from_one_invocation_to_the_next(target, tmp_path):
    import keras

    layers = [keras.Input(batch_shape=(1, 3, 2), name="x"), keras.layers.GRU(4, stateful=True, name="y")]
    source = keras.Sequential(layers)
    source.save(tmp_path / "m.keras")
    content, operators = write(tmp_path / "m.keras", target=target)
    feeds = noise(RNG, 3, 1, 3, 2)
    if target == "tflite":
        serve = serving(content, XNNPACK)
        got = [next(iter(serve(x=x).values())) for x in feeds]
    else:
        board = pytest.importorskip("tflite_micro").runtime.Interpreter.from_bytes(content)
        got = [(board.set_input(x, 0), board.invoke(), board.get_output(0))[-1] for x in feeds]
    assert_close(np.stack(got), np.stack([source(x) for x in feeds]))
    assert ("WHILE" in operators) == (target == "tflite")


def ranked():
    nodes = [node("TopK", "x k", "y i"), node("NonZero", "x", "places")]
    nodes[0].name, nodes[1].name = "best", "where"
    feed = {"x": noise(RNG, 1, 9)}
    source = model(nodes, feed, {"k": ints(3)}, outputs="y places")
    wanted_of(source, feed, by_onnxruntime)
    return source.SerializeToString()


def test_each_target_names_what_it_lacks(save):
    save("m.onnx", ranked())
    support.tauto("convert", "m.onnx", "m.tflite")
    for path in ("m.onnx", "m.tflite"):
        support.tauto("check", path, "--target", "tflite")
        gpu = support.tauto("check", path, "--target", "tflite-gpu", status=1).stdout
        assert all(word in gpu for word in ("WHERE", "where", "CPU"))
        micro = support.tauto("check", path, "--target", "tflite-micro", status=1).stdout
        assert all(word in micro for word in ("WHERE", "where", "TOPK_V2"))
    report = json.loads(support.tauto("convert", "m.onnx", "gpu.tflite", "--target", "tflite-gpu", "--json").stdout)
    assert any("WHERE" in note for note in report["notes"])
    assert "TOPK_V2" in support.tauto("convert", "m.onnx", "micro.tflite", "--target", "tflite-micro", status=2).stderr


def test_operators_that_tauto_cannot_read_are_checked_too(tmp_path):
    b = Builder()
    b.apply("FlexMatrixInverse", [b.apply("Whitening", [b.input(noise(RNG, 2, 2))], shown=False)])
    found = support.tauto("check", b.save(tmp_path / "m.tflite"), "--target", "tflite", status=1).stdout
    assert "Flex delegate" in found
    assert "Whitening is a custom operator" in found


def test_micro_gets_one_sample_and_int32():
    nodes = [node("Gather", "table ids", "rows"), node("ArgMax", "rows", axis=-1, keepdims=0)]
    feed, table = {"ids": ints([1, -2, 0])}, noise(RNG, 5, 4)
    source = model(nodes, feed, {"table": table}, dynamic=(0,))
    got = by_micro(write(source.SerializeToString(), target="tflite-micro")[0], {"ids": np.int32([[1, 3, 0]])})
    assert_close(got, {"y": np.int32(table[[[1, 3, 0]]].argmax(-1))})
    with pytest.raises(tauto.UnsupportedError, match="--shape"):
        write(model(nodes, feed, {"table": table}, dynamic=(1,)).SerializeToString(), target="tflite-micro")


@pytest.mark.parametrize(("offset", "depth", "additions"), [(40, 2048, 1), (0.1, 2048, 0), (40, 8, 0)])
def test_a_first_layer_adds_a_large_bias_last_where_that_is_cheap(offset, depth, additions):
    x, w1, w2 = noise(RNG, 1, 3, 16, 16), noise(RNG, 8, 3, 7, 7) / 12, noise(RNG, depth, 8, 1, 1)
    nodes = [node("Conv", "x w1 b1", "c"), node("Relu", "c", "first"), node("Conv", "first w2")]
    constants = {"w1": w1, "b1": np.full(8, offset, np.float32), "w2": w2}
    source = model(nodes, {"x": x}, constants, outputs="first y")
    content, operators = write(source.SerializeToString())
    assert (operators.get("ADD", 0), "RELU" in operators) == (additions, False)
    check_file(content, [{"x": x}], [by_onnxruntime(source, {"x": x})])
    windows = np.lib.stride_tricks.sliding_window_view(np.float64(x), (7, 7), (2, 3))
    exact = np.einsum("nchwij,ocij->nohw", windows, w1) + offset
    if additions:
        assert np.abs(serving(content, XNNPACK)(x=x)["first"] - exact).max() <= np.spacing(np.float32(offset))


def test_a_model_too_large_for_float64_is_checked_on_a_smaller_image():
    shape = {"image": [1, 8192, 8192, 1]}
    converted = tauto.convert(support.ROOT / "examples" / "unet" / "unet.keras", to="tflite", shape=shape)
    assert converted["check"]["verdict"] == "same"


@pytest.mark.parametrize("op", ["ReduceMean", "ReduceSum"])
@pytest.mark.parametrize(
    ("shape", "axes", "dynamic"),
    [
        ((2, 700, 900, 2), (1, 2), ()),
        ((2, 700, 900, 2), (1, 2), (0, 1, 2)),
        ((2, 630000, 2), (1,), (0,)),
        ((3, 80, 90, 100), (), ()),
    ],
)
def test_long_sums_keep_their_digits(op, shape, axes, dynamic):
    x = 0.1 + noise(RNG, *shape) / 1000
    source = model(node(op, "x axes" if axes else "x", keepdims=0), {"x": x}, {"axes": ints(*axes)}, 18, dynamic)
    want = (np.mean if op == "ReduceMean" else np.sum)(x, axes or None, np.float64).astype(np.float32)
    check_file(write(source.SerializeToString())[0], [{"x": x}], [{"y": want}], 3e-6)
