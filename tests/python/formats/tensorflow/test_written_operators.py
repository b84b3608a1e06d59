"""What operators become in TensorFlow, judged by a TensorFlow without oneDNN."""

import numpy as np
import pytest
from onnx import TensorProto
from support import tauto

from formats.onnx import test_flow as flow
from formats.onnx import test_indexing as indexing
from formats.onnx import test_recurrent as recurrent
from formats.onnx import test_resize as resize
from formats.onnx import test_types as types
from formats.onnx import test_windows as windows
from formats.onnx.support import (
    by_onnxruntime,
    by_reference,
    floats,
    ints,
    model,
    node,
    noise,
    save,
    wanted_of,
)
from formats.tensorflow.target import check_saved_model


@pytest.fixture
def check(tmp_path):
    def check(source, samples, oracle=by_onnxruntime, *flags, tolerance=2e-5):
        samples, wanted = wanted_of(source, samples, oracle)
        return check_saved_model(save(source, tmp_path), samples, wanted, *flags, tolerance=tolerance)

    return check


def repeated(module, test, cases):
    return [pytest.param(module, test, case, id=f"{test.__name__[5:]}-{at}") for at, case in enumerate(cases)]


def seeds(count, *before):
    return [(*before, seed) for seed in range(count)]


@pytest.mark.parametrize(
    ("module", "test", "case"),
    [
        *repeated(windows, windows.test_conv, seeds(12)),
        *repeated(windows, windows.test_conv_transpose, seeds(18)),
        *repeated(windows, windows.test_pool, seeds(6, "MaxPool") + seeds(12, "AveragePool")),
        *repeated(resize, resize.test_nearest_is_exact_at_ties, [(seed,) for seed in (0, 6, 12, 18, 24)]),
        *repeated(recurrent, recurrent.test_random_layers, [*seeds(9), (17,), (37,)]),
        *repeated(indexing, indexing.test_random_nodes, [(family, 0) for family in indexing.FAMILIES]),
        *repeated(types, types.test_operators_of_each_type, [(dtype, 17) for dtype in ("float16", "int8", "uint64")]),
        *repeated(flow, flow.test_non_max_suppression, [(0, "b s most"), (1, "b s most overlap least")]),
    ],
)
def test_the_random_models_of_the_onnx_tests(module, test, case, check, monkeypatch):
    def instead(source, samples, oracle=by_onnxruntime, opsets=None, onnxruntime=None, tolerance=2e-5):
        checked.append(check(source, samples, oracle, tolerance=tolerance))
        return {}

    checked = []
    monkeypatch.setattr(module, "check", instead)
    test(*case)
    assert checked


@pytest.mark.parametrize(
    ("mode", "amounts", "known"),
    [("nearest", "scales", True), ("nearest", "sizes", False), ("linear", "scales", False), ("cubic", "sizes", True)],
)
def test_every_resize_at_dynamic_sizes(mode, amounts, known, check):
    rng = np.random.default_rng([len(mode), len(amounts), known])
    numbers = {"scales": floats(0.75, 2), "sizes": ints(5, 11)}
    samples = [{"x": noise(rng, 2, 2, *size)} for size in ((8, 5), (12, 7))]
    constants = {"roi": floats(0.125, -0.3125, 0.8125, 1.1875)}
    for each in [constants] if known else samples:
        each[amounts] = numbers[amounts]
    nodes = []
    for at, coordinates in enumerate([*resize.COORDINATES, "tf_crop_and_resize"]):
        given = {
            "mode": mode,
            "coordinate_transformation_mode": coordinates,
            "axes": [2, 3],
            "extrapolation_value": 9.0,
        }
        if mode == "nearest":
            given["nearest_mode"] = str(rng.choice(list(resize.ROUNDINGS)))
        else:
            given |= {"antialias": int(rng.random() < 0.3), "exclude_outside": int(rng.random() < 0.3)}
        if amounts == "sizes" and at < 2:
            given["keep_aspect_ratio_policy"] = str(rng.choice(["stretch", "not_larger", "not_smaller"]))
        nodes.append(node("Resize", "x roi scales" if amounts == "scales" else "x roi _ sizes", f"y{at}", **given))
    check(model(nodes, samples[0], constants, 19, (2, 3), "y0 y1 y2 y3 y4 y5"), samples, by_reference)


@pytest.mark.parametrize(
    ("given", "native"),
    [
        ({"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}, "ResizeNearestNeighbor"),
        ({"mode": "linear", "coordinate_transformation_mode": "align_corners"}, "ResizeBilinear"),
        ({"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1}, "ResizeBicubic"),
    ],
)
def test_a_resize_that_tensorflow_has_is_one_node(given, native, check):
    samples = [{"x": noise(np.random.default_rng(0), 1, 2, *size)} for size in ((3, 4), (1, 5))]
    source = model(node("Resize", "x _ s", **given), samples[0], {"s": floats(1, 1, 2, 4)}, dynamic=(2, 3))
    assert check(source, samples, by_reference)[native] == 1


def test_pytorch_s_resize_takes_the_first_cell_for_a_single_one(check):
    x = noise(np.random.default_rng(1), 1, 2, 5, 6)
    samples = [{"x": x, "size": size} for size in (ints(1, 9), ints(7, 1))]
    given = {"mode": "linear", "coordinate_transformation_mode": "pytorch_half_pixel"}
    nodes = [node("Concat", "front size", "sizes", axis=0), node("Resize", "x _ _ sizes", **given)]
    assert check(model(nodes, samples[0], {"front": ints(1, 2)}), samples)["ResizeBilinear"] == 1


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pads_that_are_large_negative_or_known_only_at_run_time(mode, check):
    x = noise(np.random.default_rng(2), 3, 4, 5)
    cases = {"small": ints(0, 1, 1, 0, 0, 1), "large": ints(1, 7, 0, 0, 9, 2), "cropping": ints(0, -1, 2, 0, 2, -2)}

    def padded(pads):
        pairs = pads.reshape(2, 3).T
        cropped = x[tuple(slice(max(-begin, 0), min(end, 0) or None) for begin, end in pairs)]
        return np.pad(cropped, np.maximum(pairs, 0), mode)

    nodes = [node("Pad", f"x {name}", f"y_{name}", mode=mode) for name in cases]
    inputs = {"x": x, "cropping": cases["cropping"]}
    source = model(
        nodes,
        inputs,
        {"small": cases["small"], "large": cases["large"]},
        19,
        (),
        " ".join(f"y_{name}" for name in cases),
    )
    check(source, inputs, lambda *_: {f"y_{name}": padded(pads) for name, pads in cases.items()})


def test_slices_ranges_and_shapes_keep_onnx_s_meaning_at_the_edges(check):
    x = noise(np.random.default_rng(3), 4, 6)
    nodes = [
        node("Slice", "x start end axis back", "backwards"),
        node("Slice", "x start end axis step", "stepped"),
        node("Range", "zero limit one", "range"),
        node("Reshape", "x shape", "reshaped"),
        node("Expand", "x wider", "expanded"),
        node("Split", "x", "first second third", axis=1, num_outputs=3),
    ]
    cases = [(-9, -20, -2, -3, (0, 2, 3)), (4, 0, -1, 2, (2, 0, -1)), (-5, 99, 3, 0, (-1, 1, 2))]
    samples = [
        {
            "x": x,
            "start": ints(start),
            "end": ints(end),
            "step": ints(step),
            "limit": np.array(limit),
            "shape": ints(*shape),
            "wider": ints(2, 1, 1),
        }
        for start, end, step, limit, shape in cases
    ]
    constants = {"axis": ints(1), "back": ints(-1), "zero": np.array(0), "one": np.array(1)}
    source = model(nodes, samples[0], constants, 18, outputs="backwards stepped range reshaped expanded first third")
    source.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "W"
    check(source, [*samples, {**samples[0], "x": np.ascontiguousarray(x[:, :5]), "shape": ints(0, 5, 1)}])


def side_by_side(op, inputs, variants, outputs=("y",)):
    """A node for each set of attributes, and the names of all their outputs."""
    names = [" ".join(f"{name}{at}" for name in outputs) for at in range(len(variants))]
    return [node(op, inputs, own, **given) for own, given in zip(names, variants, strict=True)], " ".join(names)


@pytest.mark.parametrize("rank", [2, 3])
def test_grid_sample(rank, check):
    rng = np.random.default_rng(8)
    inputs = {"x": noise(rng, 2, 2, *(4, 5, 3)[:rank]), "g": noise(rng, 2, *(3, 4, 2)[:rank], rank) * 1.5}
    modes = ["linear", "nearest", "cubic"][: 5 - rank]
    paddings = ["zeros", "border", "reflection", "reflection"][rank - 2 :]
    variants = [
        {"mode": mode, "padding_mode": padding, "align_corners": at % 2}
        for mode in modes
        for at, padding in enumerate(paddings)
    ]
    nodes, outputs = side_by_side("GridSample", "x g", variants)
    check(model(nodes, inputs, opset=20, dynamic=(0, 2) * (rank == 2), outputs=outputs), inputs)


def test_roi_align(check):
    regions = floats(1, 2, 9, 7, -3, 0, 4, 20, 5, 5, 5.5, 5).reshape(3, 4)
    inputs = {"x": noise(np.random.default_rng(9), 2, 2, 8, 9), "r": regions, "i": ints(1, 0, 1)}
    variants = [
        {"spatial_scale": 0.75},
        {"mode": "max", "sampling_ratio": 2, "coordinate_transformation_mode": "output_half_pixel"},
    ]
    nodes, outputs = side_by_side(
        "RoiAlign", "x r i", [{"output_height": 2, "output_width": 3, **each} for each in variants]
    )
    none = {**inputs, "r": regions[:0], "i": ints()}
    check(model(nodes, inputs, dynamic=(0,), outputs=outputs), [none, inputs])


def test_the_indices_of_a_pool(check):
    x = {"x": np.round(noise(np.random.default_rng(10), 2, 2, 7, 6))}
    variants = [
        {"pads": [1, 0, 1, 1], "dilations": [1, 2]},
        {"ceil_mode": 1, "storage_order": 1},
        {"auto_pad": "SAME_LOWER"},
    ]
    nodes, outputs = side_by_side(
        "MaxPool", "x", [{"kernel_shape": [3, 2], "strides": [2, 2], **each} for each in variants], "yi"
    )
    check(model(nodes, x, dynamic=(0, 2), outputs=outputs), x)


def test_scatters_transforms_and_other_rare_operators(check):
    rng = np.random.default_rng(11)
    inputs = {
        "x": noise(rng, 3, 5, 2),
        "i": rng.integers(-5, 5, (2, 3, 2)),
        "u": noise(rng, 2, 3, 2),
        "m": noise(rng, 2, 9, 9),
    }
    nodes = [
        node("ScatterElements", "x i u", "added", axis=1, reduction="add"),
        node("ScatterElements", "x i u", "multiplied", axis=-2, reduction="mul"),
        node("DFT", "x long one", "spectrum"),
        node("DFT", "x _ zero", "signal", inverse=1),
        node("ReduceSum", "x last", "real"),
        node("DFT", "real short one", "half", onesided=1),
        node("Unique", "i", "distinct firsts inverse counts"),
        node("Unique", "i", "in_order", sorted=0),
        node("Det", "m", "determinant"),
        node("QuantizeLinear", "x scale origin", "quantized"),
        node("DequantizeLinear", "quantized scale origin", "restored"),
    ]
    constants = {"long": np.array(8), "short": np.array(4), "one": np.array(1), "zero": np.array(0), "last": ints(-1)}
    constants |= {"scale": np.float32(0.013), "origin": np.int8(3)}
    outputs = " ".join(name for each in nodes for name in each.output)
    check(model(nodes, inputs, constants, 20, outputs=outputs), inputs)


def test_fourier_transforms_of_dynamic_length(check):
    inputs = {"x": np.random.default_rng(0).standard_normal((2, 5, 2)).astype(np.float32), "length": np.array(8)}
    nodes = [node("DFT", "x length", "spectrum"), node("DFT", "spectrum", "signal", inverse=1)]
    check(model(nodes, inputs, {}, 20, outputs="spectrum signal"), inputs)


def test_running_products_and_casts_of_bits(check):
    x = noise(np.random.default_rng(12), 3, 4)
    nodes = [node("CumProd", "x axis", "products", reverse=1), node("BitCast", "x", "bits", to=6)]
    want = {"products": np.cumprod(x[:, ::-1], 1)[:, ::-1], "bits": x.view(np.int32)}
    check(model(nodes, {"x": x}, {"axis": np.array(1)}, 26, outputs="products bits"), {"x": x}, lambda *_: want)


@pytest.mark.parametrize("groups", [1, 2, 4])
def test_batch_normalization_survives_tensorflow_s_optimiser(groups, check):
    rng = np.random.default_rng(4)
    x, constants = {"x": noise(rng, 1, 4, 5, 5)}, {name: noise(rng, 4) ** 2 for name in "sbmv"}
    nodes = [node("Conv", "x w", "c", group=groups), node("BatchNormalization", "c s b m v", "n")]
    nodes += [node("Relu", "n", "r"), node("BatchNormalization", "r s b m v")]
    check(model(nodes, x, {"w": noise(rng, 4, 4 // groups, 3, 3), **constants}), x, by_onnxruntime, "--exact")


def test_pixel_shuffle_costs_nothing_after_a_convolution(check):
    rng = np.random.default_rng(5)
    x = {"x": noise(rng, 1, 8, 3, 4)}
    shuffle = {"blocksize": 2, "mode": "CRD"}
    nodes = [
        node("DepthToSpace", "x", "a", **shuffle),
        node("Conv", "a w b", "c"),
        node("DepthToSpace", "c", **shuffle),
    ]
    used = check(model(nodes, x, {"w": noise(rng, 12, 2, 1, 1), "b": noise(rng, 12)}, dynamic=(2, 3)), x)
    assert (used["DepthToSpace"], used["GatherV2"], used["Transpose"]) == (2, 1, 2)


def test_a_loop_stops_on_its_count_or_its_condition(check):
    rng = np.random.default_rng(7)
    loop = node("Loop", "trips go h0 h0 w h0", "y z o u s", body=flow.recurrence())
    samples = [
        {"x": noise(rng, 9, 2, 3), "h0": noise(rng, 2, 3), "trips": np.array(trips), "limit": np.array(limit)}
        for trips, limit in ((9, 99), (9, 3))
    ]
    check(model(loop, samples[0], {"w": noise(rng, 3, 3) / 2, "go": np.array(True)}, outputs="y z s"), samples)


def test_weights_inside_bodies_are_variables_too(check):
    rng = np.random.default_rng(6)
    branches = {
        "then_branch": flow.branch([node("MatMul", "h w", "a")], "a"),
        "else_branch": flow.branch([node("MatMul", "h v", "b")], "b"),
    }
    step = [node("Less", "i two", "early"), node("If", "early", "next", **branches), node("Tanh", "next", "row")]
    kinds = {"i": (flow.INT64, []), "go": (flow.BOOL, []), "h": (flow.FLOAT, None)}
    body = flow.body(step, [("go", flow.BOOL), ("next", flow.FLOAT), ("row", flow.FLOAT)], **kinds)
    samples = [{"x": noise(rng, batch, 32), "n": np.array(trips)} for batch, trips in ((2, 0), (3, 4))]
    constants = {"w": noise(rng, 32, 32) / 6, "v": noise(rng, 32, 32) / 6, "two": np.array(2)}

    def oracle(_, inputs):
        h, rows = inputs["x"], []
        for i in range(inputs["n"]):
            h = h @ constants["w" if i < 2 else "v"]
            rows.append(np.tanh(h))
        return {"y": h, "rows": np.array(rows, np.float32).reshape(-1, *h.shape)}

    source = model(node("Loop", "n _ x", "y rows", body=body), samples[0], constants, dynamic=(0,), outputs="y rows")
    assert check(source, samples, oracle)["ReadVariableOp"] == 2


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    ("base", "exponent"),
    [
        (floats(0.5, 3), np.float64(0.3)),
        (floats(-1, 1), ints(2**24 + 1)),
        (np.float16([-1, 1]), np.int32(2049)),
        (np.int32([-1, 0]), ints(2**32)),
        (np.int32([4, 9]), floats(2.5, 2)),
        (floats(-2, 3), ints(3, 2)),
    ],
)
def test_an_exponent_is_not_rounded_to_the_type_of_its_base(base, exponent, known, check):
    inputs, constants = ({"x": base}, {"e": exponent}) if known else ({"x": base, "e": np.asarray(exponent)}, {})
    wanted = np.power(base.astype(np.float64), exponent).astype(base.dtype)
    check(model(node("Pow", "x e"), inputs, constants), inputs, lambda *_: wanted)


@pytest.mark.parametrize("dynamic", [(), (2, 3, 4)])
def test_a_3d_convolution_whose_stride_skips_elements(dynamic, check):
    rng = np.random.default_rng(0)
    inputs, weights = {"x": noise(rng, 2, 3, 3, 8, 3)}, {"w": noise(rng, 2, 3, 3, 3, 1)}
    explicit = model(node("Conv", "x w", strides=[3] * 3, pads=[0, 0, 0, 0, 1, 0]), inputs, weights)
    source = model(node("Conv", "x w", strides=[3] * 3, auto_pad="SAME_UPPER"), inputs, weights, dynamic=dynamic)
    check(source, [inputs], lambda *_: by_onnxruntime(explicit, inputs))


def test_the_bits_of_booleans(check):
    inputs = {"x": np.array([True, False, True])}
    source = model(node("BitCast", "x", to=TensorProto.INT8), inputs, opset=26)
    check(source, [inputs], lambda *_: {"y": inputs["x"].view(np.int8)})


@pytest.mark.sanitized
def test_all_that_cannot_be_written_is_named_at_once(tmp_path):
    inputs = {
        "x": np.zeros((1, 1, 4, 4, 4)),
        "axes": ints(0),
        "wide": np.zeros((2, 1) * 3),
        "tall": np.zeros((1, 2) * 3),
    }
    nodes = [
        node("Unsqueeze", "x axes", "grown"),
        node("Div", "wide three", "third"),
        node("Add", "third tall", "sum"),
    ]
    source = save(model(nodes, inputs, {"three": np.array(3.0)}, outputs="grown sum"), tmp_path)
    message = tauto("convert", source, tmp_path / "out", "--to", "savedmodel", status=2).stderr
    assert not (tmp_path / "out").exists()
    assert 'Unsqueeze whose axes are known only when the model runs (node "grown")' in message
    assert 'Add that broadcasts in turns over more than 5 axes (node "sum")' in message
