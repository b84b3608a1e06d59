"""quantize, judged by ONNX Runtime: what the files lose, whether it fuses them, and what is refused."""

import json
import os
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tauto as package
from formats.onnx.support import by_onnxruntime, floats, ints, model, node, noise, operators
from onnx import helper, numpy_helper
from support import ROOT, tauto

UNET = ROOT / "examples/unet"
PRODUCTS = ("Conv", "ConvTranspose", "MatMul", "Gemm")


def build(nodes, shape, constants, outputs="y", opset=17, dynamic=(0,)):
    """A model of the input "x", whose constants are given as arrays, or as shapes to fill with weights."""
    rng = np.random.default_rng(0)
    constants = {
        name: noise(rng, *c) / np.float32(np.prod(c[1:]) ** 0.5 if len(c) > 1 else 4) if isinstance(c, tuple) else c
        for name, c in constants.items()
    }
    inputs = {"x": noise(rng, 1, *shape)}
    source = model(nodes, inputs, constants, opset, dynamic=dynamic, outputs=outputs)
    for output, y in zip(source.graph.output, by_onnxruntime(source, inputs).values(), strict=True):
        output.CopyFrom(
            helper.make_tensor_value_info(output.name, helper.np_dtype_to_tensor_dtype(y.dtype), [None] * y.ndim)
        )
    return source


def samples(shape, count=24, seed=1):
    return np.random.default_rng(seed).uniform(-1, 1, (count, *shape)).astype(np.float32)


def decibels(source, written, x):
    want, got = (by_onnxruntime(each, {"x": x})["y"].astype(np.float64) for each in (source, written))
    return 10 * np.log10(np.square(want).sum() / np.square(got - want).sum())


def quantized(source, x, **options):
    """The written model and its report."""
    result = package.quantize(source.SerializeToString(), calibration=x, **options)
    onnx.checker.check_model(result.to_onnx(), full_check=True)
    assert result["check"]["verdict"] == "same"
    return result.to_onnx(), result["quantization"]


def dequantized(written, name):
    """The levels (None if computed), scales and zero points from which a tensor comes, or None if it is a float one."""
    constants = {each.name: numpy_helper.to_array(each) for each in written.graph.initializer}
    makers = [each for each in written.graph.node if name in each.output and each.op_type == "DequantizeLinear"]
    return [constants.get(operand) for operand in makers[0].input] if makers else None


def in_8_bits(written):
    products = [each for each in written.graph.node if each.op_type in PRODUCTS]
    return [all(dequantized(written, name) for name in each.input[:2]) for each in products]


def loud_and_quiet(*shape, axis=0):
    """Weights whose channels along an axis differ in size by a factor of 16."""
    sizes = np.geomspace(1 / 16, 1, shape[axis], dtype=np.float32).reshape(-1, *[1] * (len(shape) - axis - 1))
    return noise(np.random.default_rng(2), *shape) * sizes


def residual_network():
    nodes = [
        node("Conv", "x w1 b1", "a", pads=[1] * 4),
        node("Clip", "a zero six", "b"),
        node("MaxPool", "b", "c", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "c w2", "d", pads=[1] * 4, group=8),
        node("Add", "c d", "e"),
        node("Relu", "e", "f"),
        node("Conv", "f w3", "g"),
        node("Conv", "f w5", "p"),
        node("Relu", "p", "q"),
        node("Concat", "q g", "h", axis=1),
        node("Flatten", "h", "i"),
        node("Gemm", "i w4 b4", transB=1),
    ]
    constants = {"w1": (8, 3, 3, 3), "b1": (8,), "w2": (8, 1, 3, 3), "w3": (4, 8, 1, 1), "w4": (10, 192), "b4": (10,)}
    return build(nodes, (3, 8, 8), constants | {"w5": (8, 8, 1, 1), "zero": np.float32(0), "six": np.float32(6)})


def test_onnxruntime_fuses_all_of_a_network_into_integer_kernels(tmp_path):
    source = residual_network()
    written, report = quantized(source, samples((3, 8, 8)))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(written.SerializeToString(), options, providers=["CPUExecutionProvider"])
    fused = set(operators(onnx.load(tmp_path / "fused.onnx"))) - {"Flatten", "Reshape", "MaxPool"}
    assert fused == {"QuantizeLinear", "QLinearConv", "QLinearAdd", "QLinearConcat", "QGemm"}
    for each in written.graph.node:
        if each.op_type in PRODUCTS:
            x, w, bias = (dequantized(written, name) for name in each.input)
            assert (x[2].dtype, w[0].dtype, bias[0].dtype) == (np.uint8, np.int8, np.int32)
            assert np.array_equal(bias[1], x[1] * w[1])
            assert w[0].min() >= -127 and not w[2].any()
    assert (report["in_8_bits"], report["products"], report["samples"], report["held_out"]) == (5, 5, 20, 4)


def test_the_reported_ratio_is_that_of_the_file_on_the_held_out_samples():
    source, x = residual_network(), samples((3, 8, 8))
    written, report = quantized(source, x)
    assert report["outputs"] == [{"name": "y", "snr": pytest.approx(decibels(source, written, x[1::7]), abs=0.3)}]
    x[1::7] *= 3
    again, worse = quantized(source, x)
    assert again == written and worse["snr"] < report["snr"] - 6


# Each takes "a", of 8 channels of 6 x 6, to "b", of the given number of channels.
MIDDLES = {
    "relu": (8, [node("Relu", "a", "b")]),
    "prelu": (8, [node("PRelu", "a slopes", "b")]),
    "sigmoid": (8, [node("Sigmoid", "a", "b")]),
    "shift": (8, [node("Relu", "a", "r"), node("Add", "r slopes", "b")]),
    "square": (8, [node("Mul", "a a", "b")]),
    "gate": (8, [node("GlobalAveragePool", "a", "m"), node("Sigmoid", "m", "g"), node("Mul", "g a", "b")]),
    "average": (8, [node("AveragePool", "a", "b", kernel_shape=[2, 2])]),
    "resize": (8, [node("Resize", "a _ twice", "b", mode="linear")]),
    "pad": (11, [node("Pad", "a pads", "b")]),
    "reverse": (8, [node("Slice", "a last past one last", "b")]),
    "concat": (16, [node("Relu", "a", "r"), node("Concat", "r a", "b", axis=1)]),
    "clip beside louder": (
        16,
        [node("Clip", "a zero unit", "c"), node("Conv", "x w1", "d"), node("Concat", "c d", "b", axis=1)],
    ),
    "clip and pool": (8, [node("Add", "a a", "d"), node("Clip", "d zero unit", "c"), node("LeakyRelu", "c", "b")]),
    "split": (4, [node("Split", "a", "p q", axis=1), node("Sub", "p q", "b")]),
    "dcr": (2, [node("DepthToSpace", "a", "b", blocksize=2)]),
    "crd": (2, [node("DepthToSpace", "a", "b", blocksize=2, mode="CRD")]),
    "transpose": (6, [node("Transpose", "a", "b", perm=[0, 2, 1, 3])]),
    "reshape": (16, [node("Reshape", "a halves", "b")]),
    "regroup": (4, [node("Reshape", "a pairs", "b")]),
    "norm": (8, [node("InstanceNormalization", "a scale shift", "n"), node("Relu", "n", "b")]),
}


@pytest.mark.parametrize("name", MIDDLES)
def test_equalising_keeps_the_function(name):
    channels, middle = MIDDLES[name]
    constants = {
        "w1": loud_and_quiet(8, 4, 1, 1),
        "w2": (5, channels, 1, 1),
        "slopes": samples((1, 1), 8),
        "twice": floats(1, 1, 2, 2),
        "pads": ints(0, 1, 1, 0, 0, 2, 0, 1),
        "last": ints(-1),
        "past": ints(-9),
        "one": ints(1),
        "zero": np.float32(0),
        "unit": np.float32(1),
        "halves": ints(0, 16, 3, 6),
        "pairs": ints(0, 4, 12, 6),
        "scale": loud_and_quiet(8),
        "shift": loud_and_quiet(8) / 4,
    }
    source = build([node("Conv", "x w1", "a"), *middle, node("Conv", "b w2")], (4, 6, 6), constants)
    written, _ = quantized(source, samples((4, 6, 6)))
    assert all(in_8_bits(written))
    assert decibels(source, written, samples((4, 6, 6), seed=3)) > 28


def test_quiet_channels_that_matter_keep_their_levels():
    first = np.eye(8, dtype=np.float32) * np.geomspace(1 / 16, 1, 8, dtype=np.float32)
    nodes = [node("Conv", "x w1", "a"), node("Relu", "a", "b"), node("Conv", "b w2", group=8)]
    constants = {"w1": first[..., None, None], "w2": 1 / first.diagonal().reshape(8, 1, 1, 1)}
    source, x = build(nodes, (8, 16, 16), constants), samples((8, 16, 16))
    written, _ = quantized(source, x)
    exact = np.maximum(x, 0)
    steps = 1 / 255 / first.diagonal()[:, None, None]
    unequalised = 10 * np.log10(np.square(exact).sum() / np.square(np.round(exact / steps) * steps - exact).sum())
    assert decibels(source, written, x) > unequalised + 4


@pytest.mark.parametrize(("activation", "gain_nodes"), [("HardSwish", 1), ("Relu", 0)])
def test_outliers_do_not_drown_the_channels_that_matter(activation, gain_nodes):
    """One channel is a thousand times as loud as the others, and no gain passes a HardSwish."""
    sizes = floats(1000, *[1] * 7).reshape(8, 1, 1, 1)
    nodes = [node("Conv", "x w1", "a"), node(activation, "a", "b"), node("Conv", "b w2", group=8)]
    constants = {"w1": np.eye(8, dtype=np.float32)[..., None, None] * sizes, "w2": 1 / sizes}
    source = build(nodes, (8, 16, 16), constants)
    written, report = quantized(source, samples((8, 16, 16)))
    assert all(in_8_bits(written)) and operators(written).count("Mul") == gain_nodes
    assert decibels(source, written, samples((8, 16, 16), seed=3)) > 28 and report["snr"] > 28


def test_features_of_any_size_are_equalised_before_a_dense_layer():
    sizes = floats(300, 100, *[1] * 30)
    source = build([node("MatMul", "x w")], (32,), {"w": samples((8,), 32) / sizes[:, None]})
    written, _ = quantized(source, samples((32,), 200) * sizes)
    assert in_8_bits(written) == [True]
    assert decibels(source, written, samples((32,), seed=3) * sizes) > 25


def test_gates_and_residuals_after_an_activation_are_in_8_bits():
    nodes = [
        node("Conv", "x w1", "a"),
        node("Sigmoid", "a", "s"),
        node("Mul", "a s", "b"),
        node("GlobalAveragePool", "b", "m"),
        node("Conv", "m w2", "e"),
        node("HardSigmoid", "e", "g"),
        node("Mul", "b g", "c"),
        node("Add", "c b", "d"),
        node("Conv", "d w3"),
    ]
    source = build(nodes, (8, 8, 8), dict.fromkeys(("w1", "w2", "w3"), (8, 8, 1, 1)))
    written, _ = quantized(source, samples((8, 8, 8)))
    _, gate, add = (each for each in written.graph.node if each.op_type in ("Mul", "Add"))
    assert all(dequantized(written, name) for name in (*gate.input, *add.input))
    assert decibels(source, written, samples((8, 8, 8), seed=3)) > 30


def test_embeddings_are_stored_in_8_bits_unless_that_costs_too_much():
    table = samples((64,), 1024) * np.geomspace(0.01, 1, 1024, dtype=np.float32)[:, None]
    nodes = [node("Cast", "x", "i", to=onnx.TensorProto.INT64), node("Gather", "table i", "e"), node("MatMul", "e w")]
    source = build(nodes, (16,), {"table": table, "w": (64, 8)})
    x = np.float32(np.random.default_rng(0).integers(-1024, 1024, (24, 16)))
    written, report = quantized(source, None)
    assert report["bytes_after"] < report["bytes_before"] / 3.5
    assert min(decibels(source, written, each) for each in (x, x % 50)) > 38
    _, report = quantized(source, x)
    _, stricter = quantized(source, x, min_snr=report["snr"] + 0.05)
    assert stricter["in_8_bits"] == 1 and stricter["bytes_after"] > table.nbytes > report["bytes_after"]


LAYERS = {
    "1-D": (node("Conv", "x w b", strides=[2], dilations=[2], pads=[3, 1]), (6, 41), (4, 6, 5)),
    "3-D": (node("Conv", "x w b", auto_pad="SAME_UPPER", strides=[1, 2, 1]), (2, 5, 6, 5), (4, 2, 3, 2, 3)),
    "grouped": (node("Conv", "x w b", group=2, pads=[1, 0, 0, 1]), (8, 9, 10), (4, 4, 3, 2)),
    "blocks": (node("Conv", "x w b"), (40, 18, 18), (4, 40, 3, 3)),
    "transposed": (node("ConvTranspose", "x w b", strides=[2, 1], pads=[1, 0, 0, 1]), (8, 9, 10), (8, 4, 4, 3)),
    "transposed groups": (node("ConvTranspose", "x w b", group=2), (8, 9, 10), (8, 2, 3, 3)),
    "transposed depthwise": (node("ConvTranspose", "x w b", group=4), (4, 9, 10), (4, 1, 5, 5)),
    "rows": (node("MatMul", "x w"), (50, 24), (24, 4)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_weights_are_rounded_by_the_error_that_they_make(name):
    """Inputs that vary together let one weight make up for another, if the layer reads them right."""
    layer, shape, weights = LAYERS[name]
    source = build([layer], shape, {"w": weights, "b": (4,)})
    x = samples(shape) / 16 + samples([1] * len(shape), seed=4)
    written, _ = quantized(source, x)
    nearest, _ = quantized(source, None)
    (product,) = (each for each in written.graph.node if each.op_type in PRODUCTS)
    product.input[0] = "x"
    assert decibels(source, written, x) > decibels(source, nearest, x) + 3


def test_attention_has_both_operands_in_8_bits():
    nodes = [
        node("LayerNormalization", "x scale shift", "n"),
        *(node("MatMul", f"n w{name}", f"{name}0") for name in "qkv"),
        *(node("Add", f"b{name} {name}0", name) for name in "qkv"),
        node("Transpose", "k", "t", perm=[0, 2, 1]),
        node("MatMul", "q t", "s"),
        node("Softmax", "s", "p"),
        node("MatMul", "p v", "o"),
        node("Add", "x o"),
    ]
    constants = {f"w{name}": (16, 16) for name in "qkv"} | {f"b{name}": (16,) for name in "qkv"}
    source = build(nodes, (12, 16), constants | {"scale": loud_and_quiet(16), "shift": (16,)}, dynamic=(0, 1))
    written, _ = quantized(source, [samples((length, 16), 1, length) for length in range(5, 20)])
    assert in_8_bits(written) == [True] * 5
    assert decibels(source, written, samples((30, 16), seed=3)) > 35


def test_without_samples_only_the_weights_change_and_tied_ones_are_stored_once():
    nodes = [node("MatMul", "x w", "a"), node("Tanh", "a", "b"), node("MatMul", "b w")]
    source = build(nodes, (64,), {"w": (64, 64)})
    for x in (None, samples((64,))):
        written, report = quantized(source, x)
        assert ("QuantizeLinear" in operators(written)) == (x is not None)
        assert report["bytes_after"] < report["bytes_before"] / 3.5
        assert decibels(source, written, samples((64,), seed=3)) > 33


def fragile_chain():
    """The third of five layers takes small differences of large numbers."""
    offset = np.full(32, 40, np.float32)
    nodes, constants = [], {"offset": offset}
    for i in range(5):
        constants[f"w{i}"] = (32, 32)
        nodes += [node("Sin", f"h{i}" if i else "x", f"s{i}"), *([node("Add", "s2 offset", "t2")] if i == 2 else [])]
        nodes += [node("MatMul", f"{'t' if i == 2 else 's'}{i} w{i}", f"h{i + 1}", name=f"dense{i}")]
    return build([*nodes, node("ArgMax", "h5", "best", axis=1), node("Relu", "h5")], (32,), constants, "y best")


def test_min_snr_leaves_just_the_costliest_layer_in_float():
    source, x = fragile_chain(), samples((32,), 200)
    written, report = quantized(source, x)
    assert report["layers"][0]["node"] == "dense2" and report["snr"] < 30
    assert 0 <= report["outputs"][1]["changed"] < 1
    written, report = quantized(source, x, min_snr=30)
    assert in_8_bits(written) == [True, True, False, True, True]
    assert report["snr"] >= 30 and decibels(source, written, samples((32,), seed=3)) > 28
    with pytest.raises(package.CheckError, match="no layer can be in 8 bits at 90"):
        quantized(source, x, min_snr=90)


def test_every_form_of_the_samples_gives_the_same_file(save):
    source, x = save("float.onnx", residual_network().SerializeToString()), samples((3, 8, 8), 10)
    wanted = package.quantize(source, calibration=x).to_bytes()
    Path("folder").mkdir()
    for i, part in enumerate([x[0], x[1:2], {"x": x[2:]}]):
        save(f"folder/{i}.{'npz' if isinstance(part, dict) else 'npy'}", part)
    save("folder/notes.txt", b"not a sample")
    np.savez_compressed("packed.npz", x=x)
    odd = save("odd.npz", {"x": np.asfortranarray(x.astype(">f8"))})
    for threads, data in enumerate(["folder", "packed.npz", odd, save("whole.npy", x[:, None])], 1):
        tauto("quantize", source, "out.onnx", "--calibration", data, "--threads", threads)
        assert Path("out.onnx").read_bytes() == wanted
    for data in ({"x": x}, list(x), ({"x": x[i : i + 5]} for i in (0, 5)), Path("folder")):
        assert package.quantize(source, calibration=data).to_bytes() == wanted


def test_memory_does_not_grow_with_the_samples(save):
    source = save("float.onnx", build([node("Conv", "x w")], (4, 128, 128), {"w": (1, 4, 1, 1)}).SerializeToString())
    x = np.broadcast_to(samples((4, 128, 128), 1), (320, 4, 128, 128))
    assert x.nbytes == 80 << 20
    tauto(
        "quantize", source, "out.onnx", "--calibration", save("x.npz", {"x": x}), "--max-memory", "40M", "--threads", 1
    )


def with_nan(x):
    x[5, 1, 0, 0] = np.nan
    return {"x": x}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (with_nan, 'x.npz: sample 5: input "x" holds NaN at element 64'),
        (lambda x: {"x": np.moveaxis(x, 1, -1)}, "seems to want its channels first"),
        (lambda x: {"x": x[:, :, :7]}, "is float32[1,3,7,8], but the model takes float32[x0,3,8,8]"),
        (lambda x: {"x": x.astype(np.uint8)}, 'use x.astype("float32")'),
        (lambda x: {"image": x}, '"image"'),
        (lambda x: {"x": x[:0]}, "there are no samples"),
        (lambda x: {"x": x * np.float32(3e38)}, "the float model gives NaN or an infinity"),
        (lambda x: b"PK\3\4 and no more", "truncated"),
    ],
)
def test_bad_samples_are_refused_and_nothing_is_written(save, spoil, message):
    nodes = [node("Conv", "x w", "a"), node("Conv", "a v")]
    source = build(nodes, (3, 8, 8), {"w": np.ones((2, 3, 3, 3), np.float32), "v": (2, 2, 1, 1)})
    arguments = save("float.onnx", source.SerializeToString()), save("out.onnx", b"old"), "--report", "page.html"
    data = save("x.npz", spoil(samples((3, 8, 8))))
    assert message in tauto("quantize", *arguments, "--calibration", data, status=2).stderr
    assert Path("out.onnx").read_bytes() == b"old"
    assert sorted(os.listdir()) == ["float.onnx", "out.onnx", "x.npz"]


def test_requests_that_cannot_be_met_are_refused(save):
    source = save("float.onnx", residual_network().SerializeToString())
    package.quantize(source, "int8.onnx", calibration=samples((3, 8, 8), 2))
    save("plain.onnx", build([node("Relu", "x")], (4,), {}).SerializeToString())
    for arguments, message in [
        ((source, "out.onnx", "--min-snr", 30), "needs samples"),
        ((source, "out.onnx", "--opset", 12), "needs opset 13"),
        ((source, "out.pb"), "quantize writes ONNX"),
        ((source, "out.onnx", "--calibration", "."), "no .npy or .npz files"),
        (("int8.onnx", "out.onnx"), "quantised already"),
        (("plain.onnx", "out.onnx"), "nothing to quantise"),
    ]:
        assert message in tauto("quantize", *arguments, status=2).stderr
    assert sorted(os.listdir()) == ["float.onnx", "int8.onnx", "plain.onnx"]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_what_an_iterable_raises_reaches_the_caller(tmp_path, error):
    def failing():
        yield samples((3, 8, 8))
        raise error("the disk has gone")

    with pytest.raises(error, match="the disk has gone"):
        package.quantize(residual_network().SerializeToString(), tmp_path / "out.onnx", calibration=failing())
    assert not os.listdir(tmp_path)


def test_the_page_draws_each_layer_and_shows_names_as_text(save):
    name = '<script>alert("x")</script> & %s'
    source = build(
        [node("Conv", "x w", "a", name=name), node("Conv", "a v")], (3, 8, 8), {"w": (2, 3, 3, 3), "v": (2, 2, 1, 1)}
    )
    quantized(source, samples((3, 8, 8)), report="page.html")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(Path("page.html").read_text())
    assert "script" not in tags and tags.count("rect") == 2 and name in texts


def test_a_trained_keras_model_keeps_its_answers_and_its_dynamic_sizes(save):
    image = np.load(UNET / "sample.npy")
    crops = np.concatenate([image[:, top : top + 24, left : left + 24] for top in (0, 12, 24) for left in (0, 20, 40)])
    done = tauto("quantize", UNET / "unet.keras", "out.onnx", "--calibration", save("x.npy", crops), "--json")
    assert json.loads(done.stdout)["check"]["verdict"] == "same"
    (wanted,) = np.load(UNET / "expected.npz").values()
    (theirs,) = by_onnxruntime(onnx.load("out.onnx"), {"image": image}).values()
    (ours,) = package.InferenceSession("out.onnx").run(None, {"image": image})
    for got in (theirs, ours):
        assert np.mean(got.argmax(-1) == wanted.argmax(-1)) > 0.995
    # The Transpose at the input must not come between a DequantizeLinear and its convolution.
    tauto("optimize", "out.onnx", "again.onnx")
    assert all(in_8_bits(onnx.load("again.onnx")))


def test_state_goes_from_each_sample_to_the_next():
    import keras

    keras.utils.set_random_seed(0)
    weights = {"kernel_initializer": "identity", "recurrent_initializer": "identity", "activation": "linear"}
    running_sum = keras.layers.SimpleRNN(4, stateful=True, **weights)
    source = keras.Sequential([keras.Input(batch_shape=(1, 1, 4)), running_sum, keras.layers.Dense(3)])
    x = np.abs(samples((1, 4), 40))
    result = package.quantize(source, calibration=x)
    float_session, session = package.InferenceSession(source), package.InferenceSession(result)
    names, state = [port.name for port in session.get_inputs()], np.zeros((1, 4), np.float32)
    for step in x:
        (wanted,) = float_session.run(None, {names[0]: step[None]})
        got, state = session.run(None, dict(zip(names, (step[None], state), strict=True)))
    np.testing.assert_allclose(got, wanted, atol=0.1 * np.abs(wanted).max())
