"""ONNX models as Keras models: ONNX Runtime gives the answers, and Keras runs what tauto wrote."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from support import tauto

from formats.keras.target import assert_gives, classes, trained_count, written
from formats.onnx.support import by_onnxruntime as oracle
from formats.onnx.support import floats, ints, model, node, noise, port, save, wanted_of


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def convert(tmp_path):
    """Builds a model for the first sample, checks its conversion on all, and gives that with its list of classes."""

    def check(nodes, samples, constants=None, **options):
        samples = samples if isinstance(samples, list) else [samples]
        source = model(nodes, samples[0], constants, **options)
        _, wanted = wanted_of(source, samples, oracle)
        result = written(save(source, tmp_path), tmp_path)
        assert_gives(result, samples, wanted)
        return result, classes(tmp_path)

    return check


def inner(names):
    """Without the Permutes that channels-first ports need."""
    assert names[0] == names[-1] == "Permute"
    return names[1:-1]


def statistics(rng, channels):
    vectors = {name: noise(rng, channels) for name in ("gamma", "beta", "mean")}
    return {**vectors, "variance": np.abs(noise(rng, channels)) + 0.5}


def test_a_classifier_has_the_layers_that_a_person_would_write(convert, rng):
    nodes = [
        node("Conv", "x w1", "a", pads=[1] * 4, name="/stem/Conv"),
        node("BatchNormalization", "a gamma beta mean variance", "b", momentum=0.8, name="/stem/norm"),
        node("Relu", "b", "c", name="relu"),
        node("Conv", "c w2 b2", "d", group=4, strides=[2, 2], auto_pad="SAME_UPPER", name="depthwise"),
        node("Clip", "d zero six", "e"),
        node("GlobalAveragePool", "e", "f", name="pool"),
        node("Flatten", "f", "g"),
        node("Dropout", "g rate", "h", name="drop"),
        node("Gemm", "h w3 b3", "i", transB=1, name="fc:0"),
        node("Softmax", "i"),
    ]
    shapes = {"w1": (4, 3, 3, 3), "w2": (4, 1, 3, 3), "b2": (4,), "w3": (5, 4), "b3": (5,)}
    constants = {name: noise(rng, *shape) for name, shape in shapes.items()} | statistics(rng, 4)
    constants |= {"zero": np.float32(0), "six": np.float32(6), "rate": np.float32(0.25)}
    samples = [{"x": noise(rng, 2, 3, 8, 8)}, {"x": noise(rng, 1, 3, 5, 7)}]
    result, names = convert(nodes, samples, constants, dynamic=(0, 2, 3))
    assert dict(zip([layer.name for layer in result.layers[2:]], names[1:], strict=True)) == {
        "stem_Conv": "Conv2D",
        "stem_norm": "BatchNormalization",
        "relu": "Activation",
        "depthwise": "DepthwiseConv2D",
        "pool": "GlobalAveragePooling2D",
        "drop": "Dropout",
        "fc_0": "Dense",
    }
    settings = {layer.name: layer.get_config() for layer in result.layers}
    assert settings["stem_Conv"]["padding"] == settings["depthwise"]["padding"] == "same"
    assert (settings["depthwise"]["activation"], settings["fc_0"]["activation"]) == ("relu6", "softmax")
    assert (settings["stem_norm"]["momentum"], settings["drop"]["rate"]) == (0.8, 0.25)
    assert trained_count(result) == sum(np.prod(shape) for shape in shapes.values()) + 2 * 4
    assert result.input_shape == (None, 3, None, None)


@pytest.mark.parametrize("seed", range(24))
def test_windows_of_any_geometry(convert, seed):
    rng = np.random.default_rng(seed)
    op, rank = ["Conv", "ConvTranspose", "MaxPool", "AveragePool"][seed % 4], int(rng.integers(1, 4))
    kernel, strides = rng.integers(1, 4, rank).tolist(), rng.integers(1, 4, rank).tolist()
    attributes = {"kernel_shape": kernel, "strides": strides, "pads": [int(rng.integers(k)) for k in kernel * 2]}
    constants = {}
    if "Conv" in op:
        group = int(rng.choice([1, 2, 4]))
        attributes |= {"group": group, "dilations": rng.integers(1, 3, rank).tolist()}
        constants = {"w": noise(rng, 4, 4 // group, *kernel), "b": noise(rng, 4)}
    elif op == "AveragePool":
        attributes["count_include_pad"] = seed // 4 % 2
    samples = [{"x": noise(rng, n, 4, *rng.integers(6, 10, rank))} for n in (2, 1)]
    dynamic = (0, *range(2, rank + 2))
    result, _ = convert(node(op, " ".join(["x", *constants]), **attributes), samples, constants, dynamic=dynamic)
    assert trained_count(result) == sum(array.size for array in constants.values())


@pytest.mark.parametrize(
    ("op", "shape", "attributes", "wanted"),
    [
        ("Conv", (4, 4, 3), {"pads": [4, 0], "dilations": [2]}, ["Conv1D"]),
        ("Conv", (4, 4, 3, 3), {"pads": [1] * 4, "strides": [2, 2]}, ["ZeroPadding2D", "Conv2D"]),
        ("ConvTranspose", (4, 2, 4, 4), {"pads": [1] * 4, "strides": [2, 2]}, ["Conv2DTranspose"]),
        (
            "ConvTranspose",
            (4, 2, 3, 3),
            {"pads": [1] * 4, "strides": [2, 2], "output_padding": [1, 1]},
            ["Conv2DTranspose", "Cropping2D"],
        ),
    ],
)
def test_padding_is_an_argument_where_it_fits(convert, rng, op, shape, attributes, wanted):
    x = noise(rng, 1, 4, *[8] * (len(shape) - 2))
    assert inner(convert(node(op, "x w", **attributes), {"x": x}, {"w": noise(rng, *shape)})[1]) == wanted


def test_normalisations_are_recognised_with_their_weights(convert, rng):
    nodes = [
        node("Reshape", "x groups", "a"),
        node("InstanceNormalization", "a ones zeros", "b"),
        node("Shape", "x", "shape"),
        node("Reshape", "b shape", "c"),
        node("Mul", "c gamma", "d"),
        node("Add", "d beta", "e"),
        node("Transpose", "e", "f", perm=[0, 2, 3, 1]),
        node("LayerNormalization", "f scale", "g"),
        node("Mul", "g g", "square"),
        node("ReduceMean", "square", "mean", axes=[-1]),
        node("Add", "mean epsilon", "sum"),
        node("Sqrt", "sum", "root"),
        node("Div", "g root", "h"),
        node("Mul", "h weight"),
    ]
    constants = {"groups": ints(0, 2, -1), "ones": floats(1, 1), "zeros": floats(0, 0), "epsilon": np.float32(1e-5)}
    constants |= {"gamma": noise(rng, 6, 1, 1), "beta": noise(rng, 6, 1, 1), "scale": noise(rng, 6)}
    _, names = convert(nodes, {"x": noise(rng, 2, 6, 3, 5)}, constants | {"weight": noise(rng, 6)}, dynamic=(0,))
    assert names == ["Permute", "GroupNormalization", "LayerNormalization", "RMSNormalization"]


@pytest.mark.parametrize("seed", range(12))
def test_recurrent_layers(convert, seed):
    rng = np.random.default_rng(seed)
    op, gates = [("LSTM", 4), ("GRU", 3), ("RNN", 1)][seed % 3]
    direction = str(rng.choice(["forward", "reverse", "bidirectional"]))
    count = 2 if direction == "bidirectional" else 1
    attributes = {"hidden_size": 3, "direction": direction}
    if op == "GRU":
        attributes["linear_before_reset"] = seed // 3 % 2
    if op != "RNN" and seed >= 6:
        functions = ["HardSigmoid", "Tanh", "Tanh"][: gates - 1] * count
        attributes |= {"activations": functions, "activation_alpha": [0.25] * count, "activation_beta": [0.5] * count}
    constants = {"w": noise(rng, count, 3 * gates, 2), "r": noise(rng, count, 3 * gates, 3)}
    constants["b"] = noise(rng, count, 6 * gates)
    inputs = {"x": noise(rng, 4, 3, 2)}
    if rng.random() < 0.5:
        inputs["lengths"] = np.array([4, 0, 2], np.int32)
    if rng.random() < 0.5:
        inputs["h"] = noise(rng, count, 3, 3)
    given = " ".join(name if name in inputs else "_" for name in ("lengths", "h"))
    made = str(rng.choice(["y", "_ last", "y last"]))
    _, names = convert(node(op, f"x w r b {given}", made, **attributes), inputs, constants, outputs=made.strip("_ "))
    assert names.count("Bidirectional" if count == 2 else op.replace("RNN", "SimpleRNN")) == 1


def test_an_lstm_with_its_batch_first_is_one_layer(convert, rng):
    nodes = [
        node("Gather", "table x", "words"),
        node("Transpose", "words", "a", perm=[1, 0, 2]),
        node("LSTM", "a w r", "b", hidden_size=3, direction="bidirectional"),
        node("Transpose", "b", "c", perm=[0, 2, 1, 3]),
        node("Reshape", "c joined", "d"),
        node("Transpose", "d", perm=[1, 0, 2]),
    ]
    constants = {"table": noise(rng, 9, 2), "w": noise(rng, 2, 12, 2), "r": noise(rng, 2, 12, 3)}
    samples = [{"x": rng.integers(0, 9, shape)} for shape in [(2, 5), (1, 3)]]
    _, names = convert(nodes, samples, constants | {"joined": ints(0, 0, -1)}, dynamic=(0, 1))
    assert names == ["Embedding", "Bidirectional"]


def projections(joined):
    """From x to q, k and v as [batch, 2 heads, steps, 3 features], by three layers or by one."""
    if joined:
        return [
            node("MatMul", "x wq", "product"),
            node("Add", "product bq", "all"),
            node("Reshape", "all thirds", "cut"),
            node("Transpose", "cut", "stack", perm=[2, 0, 3, 1, 4]),
            *[node("Gather", f"stack i{i}", name) for i, name in enumerate("qkv")],
        ]
    return [
        each
        for name in "qkv"
        for each in (
            node("MatMul", f"x w{name}", f"{name}0"),
            node("Add", f"{name}0 b{name}", f"{name}1"),
            node("Reshape", f"{name}1 heads", f"{name}2"),
            node("Transpose", f"{name}2", name, perm=[0, 2, 1, 3]),
        )
    ]


MASKS = {
    "none": [node("Identity", "scaled", "masked")],
    "causal": [node("Add", "scaled future", "masked")],
    "given": [node("Where", "keep nothing lowest", "bias"), node("Add", "scaled bias", "masked")],
    "guarded": [node("Where", "keep nothing never", "bias"), node("Add", "scaled bias", "masked")],
    "replacing": [node("Where", "keep scaled lowest", "masked")],
    "bias": [node("Add", "scaled positions", "masked")],
}


@pytest.mark.parametrize(("mask", "joined"), [*((mask, False) for mask in MASKS), ("none", True)])
def test_attention_is_one_layer_unless_it_has_a_bias(convert, rng, mask, joined):
    nodes = [
        *projections(joined),
        node("Transpose", "k", "keys", perm=[0, 1, 3, 2]),
        node("MatMul", "q keys", "scores"),
        node("Div", "scores scale", "scaled"),
        *MASKS[mask],
        node("Softmax", "masked", "soft"),
        node("IsNaN", "soft", "void"),
        node("Where", "void nothing soft", "weights") if mask == "guarded" else node("Identity", "soft", "weights"),
        node("MatMul", "weights v", "mixed"),
        node("Transpose", "mixed", "steps", perm=[0, 2, 1, 3]),
        node("Reshape", "steps rows", "merged"),
        node("MatMul", "merged wo"),
    ]
    width = 18 if joined else 6
    constants = {f"w{name}": noise(rng, 5, width) for name in "qkv"} | {f"b{name}": noise(rng, width) for name in "qkv"}
    constants |= {"heads": ints(0, 0, 2, 3), "thirds": ints(0, 0, 3, 2, 3), "rows": ints(0, 0, 6)}
    constants |= {f"i{i}": np.int64(i) for i in range(3)} | {"wo": noise(rng, 6, 7), "scale": np.float32(3)}
    constants |= {"future": np.triu(np.full((4, 4), -np.inf, np.float32), 1), "positions": noise(rng, 2, 4, 4)}
    constants |= {"nothing": np.float32(0), "lowest": np.finfo(np.float32).min, "never": np.float32(-np.inf)}
    inputs = {"x": noise(rng, 3, 4, 5)}
    if mask in ("given", "guarded", "replacing"):
        inputs["keep"] = np.array([[1, 1, 1, 1], [0, 1, 1, 0], [0, 0, 0, 0]], bool).reshape(3, 1, 1, 4)
    _, names = convert(nodes, inputs, constants, dynamic=(0,))
    assert (names.count("MultiHeadAttention"), names.count("Dense")) == ((0, 4) if mask == "bias" else (1, 0))


def test_nodes_that_share_their_weights_are_one_layer(convert, rng):
    nodes = [
        node("Conv", "x w b", "a"),
        node("Relu", "a", "c"),
        node("Conv", "c w b", "d"),
        node("Conv", "d twin b"),
    ]
    w = noise(rng, 3, 3, 2, 2)
    result, names = convert(nodes, {"x": noise(rng, 1, 3, 6, 6)}, {"w": w, "twin": w.copy(), "b": noise(rng, 3)})
    assert inner(names).count("Conv2D") == 2
    assert trained_count(result) == 2 * (w.size + 3)


def test_arrays_outside_layers_are_trained_once(convert, rng):
    nodes = [
        node("Gather", "table x", "words"),
        node("Add", "words positions", "sum"),
        node("Sub", "sum grid", "shifted"),
        node("Transpose", "table", "tied"),
        node("MatMul", "shifted tied"),
    ]
    constants = {"table": noise(rng, 9, 4), "positions": noise(rng, 1, 3, 4)}
    constants["grid"] = np.arange(12, dtype=np.float32).reshape(3, 4)
    result, _ = convert(nodes, {"x": rng.integers(0, 9, (2, 3))}, constants, dynamic=(0,))
    assert {layer.name: trained_count(layer) for layer in result.layers[1:]} == {"table": 36, "positions": 12}


SIZE = [node("Shape", "x", "shape"), node("Gather", "shape one", "steps"), node("Unsqueeze", "steps front", "list")]
SIZED = {
    "range": [node("Range", "zero steps one")],
    "expand": [node("Slice", "shape front two", "leading"), node("Expand", "half leading")],
    "positions": [node("Slice", "table front list front", "part"), node("Add", "x part")],
    "second half": [node("Div", "list two", "middle"), node("Slice", "x middle list second")],
    "regrouped": [
        node("Transpose", "x", "swapped", perm=[1, 0, 2]),
        node("Reshape", "swapped shape", allowzero=1),
    ],
    "padded to a multiple": [
        node("Neg", "list", "minus"),
        node("Mod", "minus four", "lack"),
        node("Concat", "none lack front", "pads", axis=0),
        node("Pad", "x pads half"),
    ],
    "reversed": [
        node("Slice", "shape front second", "batch"),
        node("Expand", "second batch", "ones"),
        node("Mul", "ones list", "lengths"),
        node("ReverseSequence", "x lengths", batch_axis=0, time_axis=1),
    ],
    "found": [node("Greater", "x half", "large"), node("NonZero", "large")],
    "tiled": [node("Concat", "second list second", "times", axis=0), node("Tile", "x times")],
    "counted": [
        node("Greater", "x half", "large"),
        node("Cast", "large", "flags", to=TensorProto.INT64),
        node("ReduceSum", "flags", "count", keepdims=0),
        node("Range", "count zero back"),
    ],
}


@pytest.mark.parametrize("name", SIZED)
def test_sizes_that_are_computed_stay_dynamic(convert, rng, name):
    constants = {"zero": np.int64(0), "one": np.int64(1), "back": np.int64(-2), "half": np.float32(0.5)}
    constants |= {"front": ints(0), "second": ints(1), "two": ints(2), "four": ints(4), "none": ints(0, 0, 0, 0)}
    samples = [{"x": noise(rng, *shape, 2)} for shape in [(2, 5), (1, 1), (3, 8), (0, 4)]]
    result, _ = convert(SIZE + SIZED[name], samples, constants | {"table": noise(rng, 10, 2)}, dynamic=(0, 1))
    assert result.input_shape == (None, None, 2)


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_the_extreme_of_nothing_is_the_limit_of_its_type(convert, rng, dtype):
    samples = [{"x": (9 * noise(rng, 2, length)).astype(dtype)} for length in (3, 0)]
    convert(node("ReduceMax", "x", axes=[1]), samples, dynamic=(1,))


def test_a_computed_zero_in_a_shape_copies_a_size(convert, rng):
    samples = [{"x": noise(rng, 2, 6), "like": noise(rng, *shape)} for shape in [(4, 3), (0, 6)]]
    convert([node("Shape", "like", "shape"), node("Reshape", "x shape")], samples, dynamic=(0, 1))


def test_branches_that_cannot_fail_are_both_computed(convert, rng):
    def branch(op):
        steps = [node("MatMul", "x w", f"{op}0"), node(op, f"{op}0 b", f"{op}1")]
        return helper.make_graph(steps, op, [], [port(f"{op}1", floats(), [None, 2])])

    samples = [{"flag": np.array(flag), "x": noise(rng, rows, 3)} for flag, rows in [(True, 2), (False, 1)]]
    choice = node("If", "flag", then_branch=branch("Add"), else_branch=branch("Mul"))
    convert(choice, samples, {"w": noise(rng, 3, 2), "b": noise(rng, 2)}, dynamic=(0,))


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min"])
def test_scatters(convert, rng, reduction):
    inputs = {"x": noise(rng, 4, 2), "at": ints(3, -4).reshape(2, 1), "new": noise(rng, 2, 2)}
    convert(node("ScatterND", "x at new", reduction=reduction), inputs, opset=18)


def test_odd_ports(convert, rng):
    nodes = [node("Mul", "x scale", "y"), node("Identity", "x", "same"), node("Identity", "fixed", "constant")]
    inputs = {"unread": ints(1, 2), "x": noise(rng, 3), "scale": np.array(2, np.float32)}
    convert(nodes, inputs, {"fixed": ints(7, 8)}, outputs="y same constant")


def repeated_layer(trips):
    state, flag = np.zeros((1, 3), np.float32), np.array(True)
    steps = [node("MatMul", "before w", "product"), node("Tanh", "product", "after"), node("Identity", "go", "on")]
    ports = [port("step", np.array(0), []), port("go", flag, []), port("before", state, [1, 3])]
    body = helper.make_graph(steps, "body", ports, [port("on", flag, []), port("after", state, [1, 3])])
    return node("Loop", f"{trips} _ x", body=body, name="again")


def test_a_loop_of_fixed_length_calls_one_layer(convert, rng):
    result, _ = convert(repeated_layer("three"), {"x": noise(rng, 1, 3)}, {"w": noise(rng, 3, 3), "three": np.int64(3)})
    assert trained_count(result) == 9


def test_all_that_keras_lacks_is_named_and_nothing_is_written(tmp_path, rng):
    nodes = [repeated_layer("count"), node("RandomNormalLike", "x", "z", name="dice")]
    inputs = {"x": noise(rng, 1, 3), "count": np.array(3)}
    source = model(nodes, inputs, {"w": noise(rng, 3, 3)}, outputs="y z")
    wanted_of(source, inputs, oracle)
    (tmp_path / "out.keras").write_text("earlier")
    message = tauto("convert", save(source, tmp_path), tmp_path / "out.keras", status=2).stderr
    assert all(word in message for word in ("Loop", '"again"', "RandomNormal", '"dice'))
    assert (tmp_path / "out.keras").read_text() == "earlier"


def test_depth_is_limited_only_where_keras_could_not_load_it(convert, rng, tmp_path):
    def blocks(count, op):
        steps = [[node("Sin", f"x{i}", f"a{i}"), node(op, f"a{i} x{i}", f"x{i + 1}")] for i in range(count)]
        return [each for step in steps for each in step] + [node("Identity", f"x{count}")]

    inputs = {"x0": noise(rng, 2)}
    convert(blocks(460, "Add"), inputs)
    source = model(blocks(460, "Mul"), inputs)
    wanted_of(source, inputs, oracle)
    assert "in a row" in tauto("convert", save(source, tmp_path), tmp_path / "out.keras", status=2).stderr


def test_a_stack_of_single_matrices_times_one_matrix(convert, rng):
    """oneDNN gets this wrong as it stands, and overwrites memory."""
    samples = [{"x": noise(rng, 8, 1, 4, 6), "w": noise(rng, 1, 6, 5)}]
    assert convert(node("MatMul", "x w"), samples)[1] == ["ops.ExpandDims", "ops.Matmul", "ops.Squeeze"]


def test_activations_of_a_scalar(convert):
    nodes = [node("LeakyRelu", "x", "a"), node("Elu", "a", "b"), node("Tanh", "b", "y"), node("Relu", "x", "z")]
    convert(nodes, [{"x": np.array(value, np.float32)} for value in (-1.5, 2)], outputs="y z")
