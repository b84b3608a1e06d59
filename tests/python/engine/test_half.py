"""Models of 16-bit floats, which compute in float32 and round where the page on arithmetic says."""

import json

import numpy as np
import pytest
from formats.onnx.support import by_onnxruntime, by_reference, ints, model, node, run_in_process, run_model, save
from onnx import TensorProto, helper
from support import assert_close, tauto

HALF, FLOAT = TensorProto.FLOAT16, TensorProto.FLOAT


def halves(rng, *shape, scale=1.0):
    return (scale * rng.standard_normal(shape)).astype(np.float16)


def widened(arrays):
    return {name: x.astype(np.float32) if x.dtype == np.float16 else x for name, x in arrays.items()}


def network(rng):
    """Convolutions, a table that is read twice, a gate and a normalisation, with weights above and below the size
    from which they stay in 16 bits."""
    nodes = [
        node("Pad", "x pads", "padded"),
        node("Conv", "padded w1", "c1"),
        node("BatchNormalization", "c1 gamma beta mean variance", "n1"),
        node("Relu", "n1", "r1"),
        node("Conv", "r1 w2 beta", "c2", group=67, pads=[1, 1, 1, 1]),
        node("Reshape", "c2 rows", "flat"),
        node("Transpose", "flat", "pixels", perm=[0, 2, 1]),
        node("Gather", "table ids", "embedded"),
        node("Concat", "pixels embedded", "tokens", axis=1),
        node("LayerNormalization", "tokens gamma beta", "normed"),
        node("Sigmoid", "normed", "gate"),
        node("Mul", "gate tokens", "gated"),
        node("Transpose", "table", "tied"),
        node("MatMul", "gated tied", "scores"),
        node("ReduceMean", "scores", "pooled", axes=[1], keepdims=0),
        node("Gemm", "pooled w3", transB=1),
    ]
    constants = {
        "pads": ints(0, 0, 1, 0, 0, 0, 1, 2),
        "rows": ints(0, 67, -1),
        "w1": halves(rng, 67, 33, 3, 3, scale=0.06),
        "w2": halves(rng, 67, 1, 3, 3),
        "w3": halves(rng, 59, 301, scale=0.06),
        "table": halves(rng, 301, 67),
        "variance": np.abs(halves(rng, 67)) + np.float16(0.5),
    } | {name: halves(rng, 67) for name in ("gamma", "beta", "mean")}
    return nodes, {"x": halves(rng, 2, 33, 7, 9), "ids": rng.integers(0, 301, (2, 5))}, constants


def test_a_network_is_its_float32_self_rounded_once():
    nodes, inputs, constants = network(np.random.default_rng(0))
    exact = by_onnxruntime(model(nodes, widened(inputs), widened(constants)), widened(inputs))["y"]
    source = model(nodes, inputs, constants)
    y = run_model(source, inputs)["y"]
    assert y.dtype == np.float16
    np.testing.assert_allclose(y, exact, rtol=2**-11, atol=4e-6 * np.abs(exact).max())
    assert run_model(source, inputs, "--isa", "portable", "--threads", 1)["y"].tobytes() == y.tobytes()


def test_no_step_of_a_network_runs_on_the_reference(tmp_path):
    nodes, inputs, constants = network(np.random.default_rng(1))
    np.savez(tmp_path / "in.npz", **inputs)
    path = save(model(nodes, inputs, constants), tmp_path)
    profile = tauto("bench", path, "-i", tmp_path / "in.npz", "--profile", "--seconds", 0.001, "--json").stdout
    kernels = {step["kernel"] for step in json.loads(profile)["steps"]}
    assert kernels and "reference" not in kernels


@pytest.mark.parametrize("narrow", [HALF, TensorProto.BFLOAT16])
def test_weights_behind_casts_give_the_bits_of_float32_weights(narrow):
    rng = np.random.default_rng(2)
    dtype = helper.tensor_dtype_to_np_dtype(narrow)
    weights = {"w": halves(rng, 1, 260, 65).astype(dtype), "r": halves(rng, 1, 260, 65, scale=0.1).astype(dtype)}
    weights["m"] = halves(rng, 255, 65).astype(dtype)
    weights["m"][3, 4] = np.inf
    nodes = [
        node("LSTM", "x w r", "h", hidden_size=65),
        node("Transpose", "m", "columns"),
        node("MatMul", "h columns"),
    ]
    casts = [node("Cast", f"{name}16", name, to=FLOAT) for name in weights]
    inputs = {"x": rng.standard_normal((5, 3, 65), np.float32)}
    stored = model(casts + nodes, inputs, {f"{name}16": w for name, w in weights.items()})
    plain = model(nodes, inputs, {name: w.astype(np.float32) for name, w in weights.items()})
    assert run_in_process(stored, inputs)["y"].tobytes() == run_in_process(plain, inputs)["y"].tobytes()


def packed_layers():
    """Sizes of the input and the weights, and a convolution's attributes."""
    for rows in (1, 2, 3, 4, 5, 37):
        yield (rows, 301), (301, 135), None
    yield (2, 3, 4099), (4099, 5), None
    yield (1, 70, 9, 11), (243, 70, 1, 1), {}
    yield (1, 45, 25, 23), (67, 45, 3, 3), {"pads": [1, 1, 1, 1]}  # Winograd's algorithm
    yield (1, 24, 12, 12, 12), (35, 24, 3, 3, 3), {"pads": [1] * 6}
    yield (2, 45, 13, 13), (67, 45, 3, 3), {"pads": [9] * 4, "dilations": [9, 9]}  # most taps fall on padding
    yield (1, 45, 2, 2), (131, 45, 3, 3), {"pads": [1, 1, 1, 1], "strides": [2, 2]}
    yield (1, 130, 15, 17), (3, 130, 7, 7), {"pads": [3] * 4}
    yield (1, 1, 3000), (129, 1, 130), {"strides": [64]}


@pytest.mark.parametrize("narrow", [HALF, TensorProto.BFLOAT16])
@pytest.mark.parametrize(("shape", "weight_shape", "window"), list(packed_layers()))
def test_packed_weights_of_16_bits_give_the_bits_of_float32_ones(narrow, shape, weight_shape, window):
    rng = np.random.default_rng(6)
    w = halves(rng, *weight_shape).astype(helper.tensor_dtype_to_np_dtype(narrow))
    w.flat[:3] = 2**-24, -0.0, 60000
    layer = node("MatMul", "x w") if window is None else node("Conv", "x w", **window)
    inputs = {"x": rng.standard_normal(shape, np.float32)}
    stored = model([node("Cast", "stored", "w", to=FLOAT), layer], inputs, {"stored": w})
    wanted = run_in_process(model(layer, inputs, {"w": w.astype(np.float32)}), inputs)["y"].tobytes()
    assert run_in_process(stored, inputs)["y"].tobytes() == wanted
    assert run_model(stored, inputs, "--isa", "portable", "--threads", 2)["y"].tobytes() == wanted


def test_weights_of_16_bits_are_never_all_widened():
    layers, width = 8, 1024
    rng = np.random.default_rng(7)
    nodes = [node("Gemm", f"x{i} w{i}", f"x{i + 1}", transB=1) for i in range(layers)]
    inputs = {"x0": halves(rng, 1, width)}
    weights = {f"w{i}": halves(rng, width, width, scale=0.03) for i in range(layers)}
    source = model(nodes, inputs, weights, outputs=f"x{layers}")
    run_model(source, inputs, "--threads", 1, "--max-memory", int(layers * width * width * 3.5))


def loop_of_sums():
    ports = [helper.make_tensor_value_info(name, to, None) for name, to in (("i", 7), ("go", 9), ("sum", HALF))]
    results = [helper.make_tensor_value_info(name, to, None) for name, to in (("on", 9), ("next", HALF))]
    body = helper.make_graph([node("Identity", "go", "on"), node("Add", "sum z", "next")], "body", ports, results)
    return node("Loop", "trips true x", body=body)


PRODUCTS = [node("Mul", "x z", "product"), node("Add", "product x", "sum")]
ROUNDED_AT_EVERY_STEP = {
    "comparison": [*PRODUCTS, node("Equal", "sum stepwise")],
    "floor": [node("Mul", "x large", "big"), node("Div", "big z", "ratio"), node("Floor", "ratio")],
    "integers": [node("Mul", "x large", "big"), node("Add", "big z", "sum"), node("Cast", "sum", to=TensorProto.INT32)],
    "overflow": [
        node("Mul", "x large", "big"),
        node("Mul", "big big", "huge"),
        node("Div", "huge large", "d"),
        node("IsInf", "d"),
    ],
    "cast": [
        node("Cast", "wide", "narrow", to=HALF),
        node("Cast", "narrow", "back", to=FLOAT),
        node("Sub", "wide back"),
    ],
    "wide output": [node("Mul", "x z", "product"), node("Cast", "product", to=FLOAT)],
    "shift": [node("Add", "x magic", "shifted"), node("Sub", "shifted magic")],
    "constant": [node("Mul", "large large", "huge"), node("Div", "huge large", "infinite"), node("Mul", "x infinite")],
    "loop": [loop_of_sums()],
}


@pytest.mark.parametrize("name", ROUNDED_AT_EVERY_STEP)
def test_where_it_matters_the_rounding_is_that_of_numpy(name):
    rng = np.random.default_rng(3)
    x, z = halves(rng, 999), halves(rng, 999)
    inputs = {"x": x, "z": z, "stepwise": x * z + x, "wide": rng.standard_normal(999, np.float32)}
    constants = {"large": np.float16(999), "magic": np.float16(1536), "trips": np.int64(50), "true": np.True_}
    source = model(ROUNDED_AT_EVERY_STEP[name], inputs, constants, opset=20)
    np.testing.assert_array_equal(run_in_process(source, inputs)["y"], by_reference(source, inputs)["y"])


def test_a_gelu_with_rounded_constants_is_a_gelu():
    inputs = {"x": halves(np.random.default_rng(5), 999, scale=2)}
    constants = {"root": np.float16(2**0.5), "one": np.float16(1), "half": np.float16(0.5)}
    nodes = [node("Div", "x root", "scaled"), node("Erf", "scaled", "curve"), node("Add", "curve one", "gate")]
    source = model([*nodes, node("Mul", "x gate", "gated"), node("Mul", "gated half")], inputs, constants)
    whole = model(node("Gelu", "x"), inputs, opset=20)
    assert run_in_process(source, inputs)["y"].tobytes() == run_in_process(whole, inputs)["y"].tobytes()


def test_a_result_that_only_passes_through_does_not_overflow():
    inputs = {"x": np.array([300, -4000, 2], np.float16)}
    source = model([node("Mul", "x x", "squares"), node("Sqrt", "squares")], inputs)
    assert_close(run_in_process(source, inputs), {"y": np.abs(inputs["x"])}, 0)


def test_a_cache_that_is_only_moved_keeps_its_bits():
    past = np.array([[0x7D01, 0x8000, 1, 0xFC00]], np.uint16).view(np.float16)
    inputs = {"past": past, "x": halves(np.random.default_rng(4), 1, 4)}
    source = model([node("Mul", "x x", "new"), node("Concat", "past new", axis=0)], inputs)
    assert run_in_process(source, inputs)["y"].tobytes() == np.concatenate([past, inputs["x"] ** 2]).tobytes()
