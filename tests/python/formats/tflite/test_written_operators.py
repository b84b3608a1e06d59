"""ONNX's operators as TFLite's, against ONNX Runtime on the source.

`TAUTO_TEST_TARGET=tflite pytest tests/python/formats/onnx` puts the models of all other tests through LiteRT as well.
"""

import numpy as np
import pytest
import tauto
from onnx import TensorProto, helper
from support import assert_close

from formats.onnx.support import by_onnxruntime, floats, ints, model, node, noise, wanted_of
from formats.tflite.target import by_micro, check_tflite, write

RNG = np.random.default_rng(20)


def check(nodes, samples, constants=None, tolerance=2e-5, target=None, **declared):
    samples = samples if isinstance(samples, list) else [samples]
    source = model(nodes, samples[0], constants, **{"opset": 20} | declared)
    _, wanted = wanted_of(source, samples, by_onnxruntime)
    if target == "tflite-micro":
        content, operators = write(source.SerializeToString(), target=target)
        assert_close(by_micro(content, samples[0]), wanted[0], tolerance)
        return operators
    if target:
        assert tauto.check(source.SerializeToString(), target=target)["findings"] == []
    return check_tflite(source.SerializeToString(), samples, wanted, tolerance, target=target)


def window(rng, rank, dilates=True):
    kernel = rng.integers(1, 4, rank).tolist()
    attributes = {"kernel_shape": kernel, "strides": rng.integers(1, 4, rank).tolist()}
    if dilates and rng.random() < 0.3:
        attributes["dilations"] = rng.integers(1, 3, rank).tolist()
    return attributes | {"pads": [int(rng.integers(0, size)) for size in kernel * 2]}


def images(rng, channels, rank, target):
    """Two of different sizes, and the axes that are then dynamic. The other targets get one."""
    samples = [{"x": noise(rng, batch, channels, *rng.integers(6, 10, rank))} for batch in (1, 2)]
    return (samples[:1], ()) if target or rng.random() < 0.5 else (samples, (0, 2, 3, 4))


@pytest.mark.parametrize("target", [None, "tflite-micro"])
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("seed", range(18))
def test_convolutions_of_every_geometry(seed, op, target):
    rng, rank = np.random.default_rng(seed), seed % 3 + 1
    groups, depth, width = rng.choice([1, 1, 2, 3]), rng.integers(1, 3), rng.integers(1, 4)
    attributes = window(rng, rank) | {"group": int(groups)}
    if op == "ConvTranspose":
        attributes["output_padding"] = [int(rng.integers(0, stride)) for stride in attributes["strides"]]
    shape = (groups * width, depth) if op == "Conv" else (groups * depth, width)
    constants = {"w": noise(rng, *shape, *attributes["kernel_shape"]), "b": noise(rng, groups * width)}
    samples, dynamic = images(rng, groups * depth, rank, target)
    check([node(op, "x w b", "z", **attributes), node("Relu", "z")], samples, constants, target=target, dynamic=dynamic)


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("seed", range(15))
def test_pools_of_every_geometry(seed, op):
    rng, rank = np.random.default_rng(seed), seed % 3 + 1
    attributes = window(rng, rank, dilates=op == "MaxPool")
    attributes |= {"count_include_pad": seed % 2} if op == "AveragePool" else {"ceil_mode": seed % 2}
    samples, dynamic = images(rng, 3, rank, None)
    check([node("Relu" if seed % 4 else "Neg", "x", "z"), node(op, "z", **attributes)], samples, dynamic=dynamic)


def test_a_layer_takes_in_its_bias_and_activation_and_only_the_edges_transpose():
    nodes = [node("Conv", "x w b", "c", pads=[1] * 4), node("Clip", "c zero six", "r"), node("Conv", "r w", "d")]
    nodes += [node("Add", "d d", "s"), node("Relu", "s")]
    constants = {"w": noise(RNG, 4, 4, 3, 3), "b": noise(RNG, 4), "zero": np.float32(0), "six": np.float32(6)}
    assert check(nodes, {"x": noise(RNG, 1, 4, 8, 8)}, constants) == {"TRANSPOSE": 2, "CONV_2D": 2, "ADD": 1}
    source = model(nodes, {"x": noise(RNG, 1, 4, 8, 8)}, constants).SerializeToString()
    assert write(source, inputs_as_nhwc="x", outputs_as_nhwc="y")[1] == {"CONV_2D": 2, "ADD": 1}
    dense = [node("MatMul", "x w", "p"), node("Add", "b p", "s"), node("Relu", "s")]
    constants = {"w": noise(RNG, 4, 5), "b": noise(RNG, 5)}
    assert check(dense, {"x": noise(RNG, 2, 3, 4)}, constants) == {"FULLY_CONNECTED": 1}


@pytest.mark.parametrize("dynamic", [(), (0, 2, 3)])
@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resizes(mode, coordinates, dynamic):
    resize = node("Resize", "x _ _ sizes", mode=mode, coordinate_transformation_mode=coordinates)
    check(resize, {"x": noise(RNG, 1, 2, 5, 7)}, {"sizes": ints(1, 2, 12, 4)}, dynamic=dynamic)


@pytest.mark.parametrize(
    ("op", "x"),
    [
        *[(op, np.logspace(-6, 1.5, 99) * (-1) ** np.arange(99)) for op in ("Erf", "Asinh", "Atan")],
        *[(op, np.logspace(-6, -1e-3, 99) * (-1) ** np.arange(99)) for op in ("Atanh", "Asin", "Acos")],
        ("Acosh", 1 + np.logspace(-6, 20, 99)),
        ("Asinh", np.logspace(3, 30, 99)),
    ],
)
def test_functions_that_tflite_lacks_are_accurate_at_every_size(op, x):
    feed = {"x": x.astype(np.float32)}
    feed["scale"] = by_onnxruntime(model(node(op, "x"), feed), feed)["y"]
    check([node(op, "x", "z"), node("Div", "z scale")], feed, tolerance=3e-6)


@pytest.mark.parametrize(
    ("op", "dtype", "attributes"),
    [
        ("Div", np.int64, {}),
        ("Mod", np.int64, {}),
        ("Mod", np.int32, {"fmod": 1}),
        *[(f"Bitwise{op}", dtype, {}) for op in ("And", "Or", "Xor") for dtype in (np.int32, np.uint8)],
        ("Add", np.uint8, {}),
        ("Mul", np.int16, {}),
    ],
)
def test_integers_keep_every_bit(op, dtype, attributes):
    limits, shifts = np.iinfo(dtype), RNG.integers(0, np.iinfo(dtype).bits - 1, (2, 200)).astype(dtype)
    a, b = RNG.integers(limits.min + 1, limits.max, (2, 200), dtype) >> shifts
    check(node(op, "a b", **attributes), {"a": a, "b": np.where(b == 0, 3, b).astype(dtype)})


@pytest.mark.parametrize("direction", ["LEFT", "RIGHT"])
def test_shifts(direction):
    a, b = RNG.integers(0, 2**32, 64, np.uint32), np.arange(64, dtype=np.uint32) % 32
    check(node("BitShift", "a b", direction=direction), {"a": a, "b": b})


def test_arithmetic_on_sizes_is_in_int32_but_not_that_on_data():
    nodes = [node("Shape", "x", "s"), node("Mul", "s two", "t"), node("Div", "t two", "u"), node("Expand", "k u", "e")]
    feed = {"x": noise(RNG, 2, 3), "k": ints(2**40)}
    assert "CAST" not in check([*nodes, node("Add", "e k")], feed, {"two": ints(2)}, dynamic=(0, 1))


@pytest.mark.parametrize("target", [None, "tflite-gpu", "tflite-micro"])
@pytest.mark.parametrize("seed", range(6))
def test_tensors_of_many_axes_are_merged(seed, target):
    rng = np.random.default_rng(seed)
    sizes, perm = rng.integers(2, 4, 7), rng.permutation(7)
    other, axis = np.where(np.arange(7) < seed, sizes[perm], 1), int(rng.integers(0, 7))
    constants = {"shape": sizes, "k": noise(rng, *other), "axis": ints(axis), "one": ints(1), "far": ints(99)}
    constants |= {"pads": ints(1, 2), "axes": np.sort(perm[:3]), "flat": ints(-1)}
    nodes = [node("Reshape", "x shape", "a"), node("Transpose", "a", "b", perm=perm.tolist()), node("Mul", "b k", "c")]
    nodes += [node("Slice", "c one far axis", "d"), node("Pad", "d pads _ axis", "e"), node("Softmax", "e", "f")]
    nodes += [node("Concat", "f c", "g", axis=axis), node("ReduceMax", "g axes", "h"), node("Reshape", "h flat")]
    check(nodes, {"x": noise(rng, sizes.prod())}, constants, target=target)


@pytest.mark.parametrize("reduction", ["none", "add", "max", "min", "mul"])
def test_scatters_with_repeated_indices(reduction):
    feed = {"x": noise(RNG, 4, 3, 2), "i": ints([0, 1], [-1, 2], [0, 1], [2, -3]), "u": noise(RNG, 4, 2)}
    check(node("ScatterND", "x i u", reduction=reduction), feed)


@pytest.mark.parametrize("overlap", [0, 1 / 3, 0.5, 1])
def test_suppression_with_ties_flat_boxes_and_nothing_to_keep(overlap):
    def sample(count, top):
        corners = RNG.integers(0, 4, (2, count, 4)).astype(np.float32)
        return {"b": corners, "s": (RNG.integers(0, 5, (2, 3, count)) * top / 4).astype(np.float32)}

    constants = {"most": ints(9), "overlap": floats(overlap), "least": floats(0.25)}
    samples = [sample(30, 1), sample(1, 0.1), sample(0, 1), sample(12, 1)]
    check(node("NonMaxSuppression", "b s most overlap least"), samples, constants, dynamic=(1, 2))


@pytest.mark.parametrize("target", [None, "tflite-gpu", "tflite-micro"])
@pytest.mark.parametrize(("op", "gates"), [("LSTM", 4), ("GRU", 3), ("RNN", 1)])
def test_recurrent_layers(op, gates, target):
    constants = {"w": noise(RNG, 2, gates * 4, 3), "r": noise(RNG, 2, gates * 4, 4) / 2, "b": noise(RNG, 2, gates * 8)}
    samples = [{"x": noise(RNG, 5, 2, 3)}, {"x": noise(RNG, 1, 3, 3)}][: 1 if target else 2]
    layer = node(op, "x w r b", "y h", hidden_size=4, direction="bidirectional")
    operators = check(layer, samples, constants, target=target, dynamic=() if target else (0, 1), outputs="h y")
    assert ("WHILE" in operators) == (target is None)


def body(nodes, inputs, outputs):
    ports = [[helper.make_tensor_value_info(*port) for port in ports] for ports in (inputs, outputs)]
    return helper.make_graph(nodes, "body", *ports)


def test_a_loop_that_stops_by_itself_and_grows_its_values():
    nodes = [node("Concat", "v x", "longer", axis=0), node("ReduceSum", "longer", "sum", keepdims=0)]
    nodes += [node("Less", "sum limit", "more"), node("Mul", "x sum", "row")]
    real, scalars = TensorProto.FLOAT, [("i", TensorProto.INT64, []), ("go", TensorProto.BOOL, [])]
    results = [("more", TensorProto.BOOL, []), ("longer", real, [None]), ("row", real, [None])]
    loop = node("Loop", "_ yes none", "y rows", body=body(nodes, [*scalars, ("v", real, [None])], results))
    constants = {"yes": np.array(True), "none": floats(), "limit": np.float32(10)}
    check(loop, [{"x": floats(1, 2)}, {"x": floats(20)}], constants, dynamic=(0,), outputs="rows y")


def test_a_branch_need_not_suit_the_sizes_at_which_the_other_is_taken():
    port = [("z", TensorProto.FLOAT, [None])]
    branches = {"then_branch": body([node("Reshape", "x one", "z")], [], port)}
    branches["else_branch"] = body([node("Neg", "x", "z")], [], port)
    nodes = [node("Shape", "x", "s"), node("Equal", "s one", "single"), node("If", "single", **branches)]
    check(nodes, [{"x": floats(1, 2, 3)}, {"x": floats(4)}], {"one": ints(1)}, dynamic=(0,))


def test_outputs_that_are_inputs_constants_or_each_other():
    nodes = [node("Identity", "x", "a"), node("Identity", "k", "b"), node("Neg", "x", "c"), node("Identity", "c", "d")]
    check(nodes, {"x": noise(RNG, 2, 3)}, {"k": noise(RNG, 4)}, outputs="a b c d", dynamic=(0,))


def test_a_transform_of_dynamic_length():
    check(node("DFT", "x"), [{"x": noise(RNG, 2, length, 2)} for length in (6, 11)], dynamic=(1,), opset=17)


def test_what_cannot_be_written_is_refused_by_name():
    nodes = [helper.make_node("Det", ["x"], ["y"], "volume"), helper.make_node("Exp", ["wide"], ["z"], "growth")]
    source = model(nodes, {"x": noise(RNG, 3, 3), "wide": np.ones(2)}, outputs="y z")
    with pytest.raises(tauto.UnsupportedError) as refusal:
        write(source.SerializeToString())
    assert all(word in str(refusal.value) for word in ("Det", "volume", "Exp of float64", "growth"))
