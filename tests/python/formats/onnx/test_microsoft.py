"""ONNX Runtime's own operators run as they do there, and are converted to standard ones."""

import math

import numpy as np
import onnx
import onnxruntime
import pytest
import tauto
from onnx import helper
from support import assert_close, run_onnxruntime

from formats.onnx.support import (
    by_onnxruntime,
    check_written,
    convert,
    floats,
    ints,
    model,
    node,
    noise,
    operators,
    port,
    refusal,
    run_in_process,
    wanted_of,
)

rng = np.random.default_rng(0)


def int32(*numbers):
    return np.array(numbers, np.int32)


def single(op, inputs, arrays, outputs="y", constant="", dynamic=(0,), domain="com.microsoft", opset=17, **given):
    """A model of one node, and its inputs. The arrays that `constant` names are weights."""
    used = {name: arrays[name] for name in inputs.split() if name != "_"}
    feed = {name: x for name, x in used.items() if name not in constant.split()}
    weights = {name: x for name, x in used.items() if name not in feed}
    made = node(op, inputs, outputs, domain=domain, **given)
    source = model(made, feed, weights, opset, dynamic, outputs.replace("_", ""))
    source.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return source, feed


def check(source, samples, oracle=by_onnxruntime, tolerance=2e-5):
    check_written(source, samples, oracle, tolerance=tolerance)
    written = onnx.load_from_string(tauto.convert(source.SerializeToString()).to_bytes())
    assert [each.domain for each in written.opset_import] == [""]


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2)).astype(x.dtype)) / 2


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


# ---- Activations and products ----

ROWS = {"x": 2 * noise(rng, 2, 3, 8), "skip": noise(rng, 2, 3, 8), "w": noise(rng, 8, 8)}
ROWS |= {name: noise(rng, 8) for name in ("bias", "scale", "shift")}


@pytest.mark.parametrize(
    ("op", "inputs", "given"),
    [
        ("Gelu", "x", {}),
        ("BiasGelu", "x bias", {}),
        ("FastGelu", "x", {}),
        ("FastGelu", "x bias", {}),
        ("QuickGelu", "x", {}),
        ("QuickGelu", "x", {"alpha": 1.0}),
        ("Trilu", "x", {"upper": 0}),
    ],
)
def test_activations(op, inputs, given):
    check(*single(op, inputs, ROWS, **given))


def test_grid_sample():
    arrays = {"x": noise(rng, 1, 2, 4, 5), "grid": noise(rng, 1, 3, 3, 2)}
    check(*single("GridSample", "x grid", arrays, mode="bilinear", padding_mode="border", align_corners=1))


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        (None, None),
        ("Relu", None),
        ("Tanh", None),
        ("Sigmoid", None),
        ("LeakyRelu", [0.3]),
        ("Clip", [-0.5, 2.0]),
        ("HardSigmoid", [0.1, 0.7]),
    ],
)
def test_fused_conv(activation, parameters):
    arrays = {"x": noise(rng, 2, 4, 5, 6), "w": noise(rng, 6, 2, 3, 3), "b": noise(rng, 6), "z": noise(rng, 2, 6, 3, 6)}
    given = {"group": 2, "pads": [1] * 4, "strides": [2, 1], "activation": activation, "activation_params": parameters}
    check(*single("FusedConv", "x w b z" if parameters else "x w", arrays, constant="w b", **given))


@pytest.mark.parametrize(
    ("activation", "given"),
    [
        *[(name, {}) for name in ("Relu", "Sigmoid", "Softplus", "Softsign", "Tanh")],
        *[(name, {"activation_alpha": 0.3}) for name in ("Elu", "LeakyRelu", "ThresholdedRelu")],
        ("HardSigmoid", {"activation_alpha": 0.1, "activation_beta": 0.7}),
        ("Selu", {"activation_alpha": 1.5, "activation_gamma": 0.7}),
    ],
)
def test_fused_gemm(activation, given):
    arrays = ROWS | {"x": noise(rng, 3, 8)}
    check(*single("FusedGemm", "x w bias", arrays, activation=activation, transB=1, alpha=0.5, beta=2.0, **given))


@pytest.mark.parametrize("flags", range(16))
def test_fused_matmul(flags):
    given = {name: flags >> i & 1 for i, name in enumerate(("transA", "transB", "transBatchA", "transBatchB"))}
    check(*single("FusedMatMul", "a b", {name: noise(rng, 3, 3, 3, 3) for name in "ab"}, alpha=0.25, **given))


def test_a_vector_is_not_transposed():
    check(*single("TransposeMatMul", "bias w", ROWS, transA=1, transB=1))


# ---- Operators that ONNX Runtime has only for GPUs, against their definitions ----


def check_defined(op, inputs, arrays, want, **given):
    check(*single(op, inputs, arrays, **given), oracle=lambda *_: want)


def test_operators_with_a_bias():
    x, bias = ROWS["x"], ROWS["bias"]
    check_defined("BiasAdd", "x bias skip", ROWS, x + bias + ROWS["skip"])
    check_defined("BiasSplitGelu", "x bias", ROWS, (x + bias)[..., :4] * gelu((x + bias)[..., 4:]))
    product = by_onnxruntime(*single("FastGelu", "x bias", ROWS | {"x": x @ ROWS["w"]}))
    check_defined("GemmFastGelu", "x w bias", ROWS, product)
    want = np.tanh(x @ ROWS["w"].T)
    check_defined("FusedMatMulActivation", "x w", ROWS, want, transB=1, activation="Tanh")


@pytest.mark.parametrize(("shape", "inner"), [((2, 1, 8), 1), ((1, 3, 8), 0)])
def test_bias_softmax(shape, inner):
    arrays = ROWS | {"bias": noise(rng, *shape)}
    check_defined(
        "BiasSoftmax", "x bias", arrays, softmax(ROWS["x"] + arrays["bias"]), axis=2, is_inner_broadcast=inner
    )


def test_nhwc_conv():
    arrays = {"x": noise(rng, 2, 4, 5, 6), "w": noise(rng, 3, 4, 2, 3), "b": noise(rng, 3)}
    want = by_onnxruntime(*single("Conv", "x w b", arrays, domain="", pads=[1, 0, 0, 1]))["y"]
    arrays |= {name: np.ascontiguousarray(np.moveaxis(arrays[name], 1, 3)) for name in "xw"}
    check_defined("NhwcConv", "x w b", arrays, np.moveaxis(want, 1, 3), constant="w b", pads=[1, 0, 0, 1])


def test_group_norms():
    def normalized(x):
        groups = x.reshape(2, -1, 2, 4)
        centred = groups - groups.mean((1, 3), keepdims=True)
        y = centred / np.sqrt(groups.var((1, 3), keepdims=True) + np.float32(0.01))
        return y.reshape(x.shape) * ROWS["scale"] + ROWS["shift"]

    x, skip = noise(rng, 2, 3, 4, 8), noise(rng, 2, 8)
    given = {"groups": 2, "epsilon": 0.01, "constant": "scale shift bias"}
    first = ROWS | {"x": np.ascontiguousarray(np.moveaxis(x, 3, 1))}
    want = np.moveaxis(normalized(x), 3, 1)
    check_defined("GroupNorm", "x scale shift", first, want, activation=0, channels_last=0, **given)
    total = x + skip[:, None, None] + ROWS["bias"]
    want = {"y": normalized(total) / (1 + np.exp(-normalized(total))), "total": total}
    arrays = ROWS | {"x": x, "skip": skip}
    check_defined("SkipGroupNorm", "x scale shift skip bias", arrays, want, outputs="y total", activation=1, **given)


# ---- Normalisations ----


@pytest.mark.parametrize(
    ("op", "inputs", "outputs", "skip"),
    [
        ("SkipLayerNormalization", "x skip scale", "y", (3, 8)),
        ("SkipLayerNormalization", "x skip scale _ bias", "y _ _ total", (1, 3, 8)),
        ("SkipLayerNormalization", "x skip scale shift bias", "y mean inverse total", (2, 3, 8)),
        ("SkipSimplifiedLayerNormalization", "x skip scale", "y _ _ total", (2, 3, 8)),
        ("SkipSimplifiedLayerNormalization", "x skip scale bias", "y mean inverse", (2, 3, 8)),
    ],
)
def test_skip_normalizations(op, inputs, outputs, skip):
    check(*single(op, inputs, ROWS | {"skip": noise(rng, *skip)}, outputs, epsilon=0.1))


def test_a_sum_in_16_bits_does_not_overflow():
    arrays = {name: x.astype(np.float16) for name, x in ROWS.items()}
    arrays["x"][0, 0, 0] = arrays["skip"][0, 0, 0] = 60000
    check(*single("SkipLayerNormalization", "x skip scale shift", arrays), tolerance=2e-3)


@pytest.mark.parametrize(
    ("op", "inputs", "outputs"),
    [
        ("SimplifiedLayerNormalization", "x scale", "y inverse"),
        ("LayerNormalization", "x scale shift", "y"),
        ("LayerNormalization", "x scale", "y mean inverse"),
    ],
)
def test_normalizations_that_the_opset_lacks(op, inputs, outputs):
    source, feed = single(op, inputs, ROWS, outputs, domain="", opset=12, epsilon=0.1)
    check(source, feed)
    assert op not in operators(convert(source))


@pytest.mark.parametrize(
    "inputs",
    [
        "ids _ words places _ scale shift",
        "ids segments words places kinds scale shift mask",
        "ids segments words places kinds scale shift _ positions",
    ],
)
def test_embed_layer_normalization(inputs):
    arrays = ROWS | {"words": noise(rng, 9, 8), "places": noise(rng, 5, 8), "kinds": noise(rng, 2, 8)}
    arrays |= {"ids": int32([8, 0, 3], [1, 1, 2]), "segments": int32([0, 1, 1], [0, 0, 1])}
    arrays |= {"mask": int32([1, 1, 0], [1, 0, 0]), "positions": int32([4, 2, 0])}
    constant = "words places kinds scale shift"
    check(*single("EmbedLayerNormalization", inputs, arrays, "y counts total", constant, dynamic=(0, 1)))


# ---- Attention ----

MASKS = {
    "none": None,
    "ends": int32(4, 2),
    "ends and starts": int32(5, 3, 1, 0),
    "keys": int32([0, 0, 0, 1, 1], [1, 1, 1, 0, 0]),
    "pairs": rng.integers(0, 2, (2, 3, 5)).astype(np.int32) | int32(1, 0, 0, 0, 0),
}


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("causal", [0, 1])
def test_attention_with_a_past(mask, causal):
    arrays = {"x": ROWS["x"], "w": noise(rng, 8, 24) / 4, "b": noise(rng, 24), "past": noise(rng, 2, 2, 2, 2, 4)}
    inputs = f"x w b {'_' if mask == 'none' else 'mask'} past"
    given = {"num_heads": 2, "unidirectional": causal, "mask_filter_value": -3.0, "constant": "w b"}
    check(*single("Attention", inputs, arrays | {"mask": MASKS[mask]}, "y present", **given))


def test_attention_with_uneven_projections_and_a_bias():
    arrays = {"x": ROWS["x"], "w": noise(rng, 8, 14), "b": noise(rng, 14), "extra": noise(rng, 1, 2, 3, 3)}
    given = {"num_heads": 2, "qkv_hidden_sizes": [4, 4, 6], "scale": 0.1, "constant": "w b"}
    check(*single("Attention", "x w b _ _ extra", arrays, **given))


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("causal", [0, 1])
def test_multi_head_attention_with_a_past(mask, causal):
    arrays = {name: noise(rng, 2, 3, 8) for name in "qkv"} | {name: noise(rng, 2, 2, 2, 4) for name in ("pk", "pv")}
    arrays |= {"b": noise(rng, 24), "extra": noise(rng, 2, 1, 3, 5), "mask": MASKS[mask]}
    if mask == "ends and starts":
        arrays["mask"] = int32(5, 3, 0, 3, 6, 0, 5, 8)  # here the ends, and then two running sums
    inputs = f"q k v b {'_' if mask == 'none' else 'mask'} extra pk pv"
    given = {"num_heads": 2, "unidirectional": causal, "mask_filter_value": -3.0}
    source, feed = single("MultiHeadAttention", inputs, arrays, "y keys values scores", dynamic=(0, 1), **given)
    source.graph.output[3].CopyFrom(port("scores", arrays["q"], [None] * 4))  # ONNX Runtime infers no type for it
    if causal:
        del source.graph.output[3], source.graph.node[0].output[3]
    check(source, feed)


@pytest.mark.parametrize(("steps", "causal"), [(3, 0), (3, 1), (1, 1)])
@pytest.mark.parametrize("shapes", [((2, 5, 8), (2, 5, 6)), ((2, 2, 5, 4), (2, 2, 5, 4))])
def test_cross_attention(steps, causal, shapes):
    arrays = {"q": noise(rng, 2, steps, 8), "k": noise(rng, *shapes[0]), "v": noise(rng, *shapes[1])}
    arrays["b"] = noise(rng, 22 if len(shapes[0]) == 3 else 24)
    check(*single("MultiHeadAttention", "q k v b", arrays, num_heads=2, scale=0.3, unidirectional=causal))


def test_the_lowest_float32_masks_16_bits_too():
    arrays = {name: noise(rng, 2, 5, 8).astype(np.float16) for name in "qkv"} | {"mask": MASKS["keys"]}
    given = {"num_heads": 2, "mask_filter_value": float(np.finfo(np.float32).min)}
    check(*single("MultiHeadAttention", "q k v _ mask", arrays, **given), tolerance=3e-3)


def test_packed_operands_give_what_separate_ones_do():
    arrays = {name: noise(rng, 2, 3, 8) for name in "qkv"}
    want = by_onnxruntime(*single("MultiHeadAttention", "q k v", arrays, num_heads=2))
    arrays |= {names: np.stack([arrays[name].reshape(2, 3, 2, 4) for name in names], 3) for names in ("kv", "qkv")}
    for inputs in ("q kv", "qkv"):
        check_defined("MultiHeadAttention", inputs, arrays, want, num_heads=2)


@pytest.mark.parametrize("shape", [(2, 3, 16), (2, 2, 3, 8)])
@pytest.mark.parametrize("positions", [ints(2), ints([3, 0, 1], [5, 6, 7])])
@pytest.mark.parametrize(("interleaved", "partial"), [(0, None), (1, None), (1, 4)])
def test_rotary_embedding(shape, positions, interleaved, partial):
    arrays = {name: noise(rng, 8, (partial or 8) // 2) for name in ("cos", "sin")}
    arrays |= {"x": noise(rng, *shape), "positions": positions}
    given = {"interleaved": interleaved, "rotary_embedding_dim": partial, "num_heads": partial and 2}
    check(*single("RotaryEmbedding", "x positions cos sin", arrays, constant="cos sin", **given))


def cached_step(steps, past, lengths):
    """Inputs for four heads that share two, with `lengths` counting the new steps in."""
    batch, total = len(lengths), max(lengths)
    arrays = {name: noise(rng, batch, steps, width) for name, width in {"q": 128, "k": 64, "v": 64}.items()}
    arrays |= {name: noise(rng, batch, 2, past, 32) for name in ("pk", "pv")}
    arrays |= {"last": int32(*lengths) - 1, "total": np.array(total, np.int32), "extra": noise(rng, 1, 4, steps, total)}
    arrays |= {"positions": rng.integers(0, 6, (batch, steps))}
    return arrays | {"qkv": np.concatenate([arrays[name] for name in "qkv"], 2)}


@pytest.mark.parametrize(
    ("inputs", "given"),
    [
        ("q k v pk pv last total", {}),
        ("q k v pk pv last total", {"local_window_size": 2}),
        ("q k v pk pv last total", {"softcap": 1.5, "scale": 0.3}),
        ("q k v pk pv last total", {"smooth_softmax": 1}),
        ("q k v pk pv last total", {"causal": 0}),
        ("qkv _ _ pk pv last total cos sin", {"do_rotary": 1, "rotary_interleaved": 1}),
        ("q k v pk pv last total cos sin positions extra sinks", {"do_rotary": 1}),
    ],
)
def test_group_query_attention(inputs, given):
    weights = {"cos": noise(rng, 12, 8), "sin": noise(rng, 12, 8), "sinks": noise(rng, 4)}
    steps = [
        cached_step(3, 0, [3, 3]),  # a prompt
        cached_step(4, 6, [4, 2]),  # a padded one, into a cache of a fixed size
        cached_step(1, 4, [5, 3]),  # one more token for samples of two lengths
        cached_step(1, 8, [5, 3]),
        cached_step(3, 2, [5]),  # a further prompt
    ]
    given = given | {"num_heads": 4, "kv_num_heads": 2, "constant": "cos sin sinks"}
    source, feed = single("GroupQueryAttention", inputs, steps[0] | weights, "y keys values", **given)
    for each in source.graph.input:
        axes = {"pk": (0, 2), "pv": (0, 2), "extra": (2, 3), "last": (0,), "total": ()}.get(each.name, (0, 1))
        for axis in axes:
            each.type.tensor_type.shape.dim[axis].dim_param = f"{each.name}{axis}"
    check(source, [{name: step[name] for name in feed} for step in steps])


def test_group_query_attention_without_a_past_normalizes_its_heads():
    arrays = cached_step(3, 0, [3, 3])
    scales = {name: noise(rng, 32) for name in ("q_scale", "k_scale")}
    normalized = dict(arrays)
    for name in "qk":
        heads = arrays[name].reshape(2, 3, -1, 32)
        heads = heads / np.sqrt((heads**2).mean(-1, keepdims=True) + np.float32(0.1)) * scales[f"{name}_scale"]
        normalized[name] = heads.reshape(2, 3, -1)
    inputs, given = "q k v _ _ last total", {"num_heads": 4, "kv_num_heads": 2, "outputs": "y keys values"}
    want = by_onnxruntime(*single("GroupQueryAttention", inputs, normalized, **given))
    inputs += " _" * 7 + " q_scale k_scale"
    check_defined("GroupQueryAttention", inputs, arrays | scales, want, qk_norm_epsilon=0.1, **given)


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("op", "inputs", "given", "cause"),
    [
        ("Attention", "x w", {"num_heads": 2, "do_rotary": 1}, "Attention with do_rotary"),
        ("Attention", "x w", {}, "num_heads is not positive"),
        ("MultiHeadAttention", "x _ x", {"num_heads": 2}, "lacks its input 1"),
        ("GroupQueryAttention", "x", {"num_heads": 2, "kv_num_heads": 1}, "lacks its input 5"),
        ("EmbedLayerNormalization", "x", {}, "lacks its input 2"),
        ("FusedGemm", "w w", {"activation": "ScaledTanh"}, 'activation="ScaledTanh"'),
        ("FusedConv", "x skip", {"activation": "Clip"}, "Clip needs 2 activation_params"),
        ("FusedMatMul", "w bias", {"transA": 1}, "a transposed matrix times a vector"),
        ("Gelu", "x", {"approximate": 1}, "attribute approximate"),
        ("MatMulNBits", "x w", {}, "MatMulNBits cannot have 2 inputs"),
        ("MatMulFpQ4", "x w", {}, "MatMulFpQ4 of the domain com.microsoft"),
    ],
)
def test_refusals(op, inputs, given, cause):
    assert cause in refusal(single(op, inputs, ROWS, **given)[0])


# ---- What ONNX Runtime's optimiser saves ----


def optimized(source, level, folder):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.optimized_model_filepath = str(folder / "optimized.onnx")
    options.log_severity_level = 3
    onnxruntime.InferenceSession(source.SerializeToString(), options)
    return onnx.load(folder / "optimized.onnx")


def image_network(width, classes, gated=False):
    """Has a residual, a depthwise convolution, pools, a Resize, a Concat and perhaps a broadcast, all to be blocked."""
    shapes = {"first": (width, 3, 3, 3), "depth": (width, 1, 3, 3), "point": (width, width, 1, 1)}
    shapes |= {"gate": (width, width, 1, 1), "last": (classes, 2 * width, 3, 3), "bias": (width,)}
    weights = {name: noise(rng, *shape) / 4 for name, shape in shapes.items()}
    nodes = [
        node("Conv", "x first bias", "a", pads=[1] * 4),
        node("Relu", "a", "b"),
        node("Conv", "b depth", "c", pads=[1] * 4, group=width),
        node("Conv", "c point bias", "d"),
        node("Add", "d b", "e"),
        node("MaxPool", "e", "f", kernel_shape=[2, 2], strides=[2, 2]),
        node("AveragePool", "f", "g", kernel_shape=[3, 3], pads=[1] * 4),
        node("Resize", "g _ scales", "h", mode="linear"),
        node("Concat", "h e", "i", axis=1),
        node("Conv", "i last", "j"),
        node("Transpose", "j", perm=[0, 2, 3, 1]),
    ]
    if gated:
        gate = [node("GlobalAveragePool", "h", "mean"), node("Conv", "mean gate", "z"), node("Sigmoid", "z", "share")]
        nodes[8:9] = [*gate, node("Add", "h share", "gated"), node("Concat", "gated e", "i", axis=1)]
    feed = {"x": noise(rng, 2, 3, 6, 8)}
    source = model(nodes, feed, weights | {"scales": floats(1, 1, 2, 2)}, dynamic=[0])
    return source, feed, wanted_of(source, feed, by_onnxruntime)[1][0]


def blocked(source, folder):
    saved = optimized(source, "ORT_ENABLE_ALL", folder)
    if not any(each.domain == "com.microsoft.nchwc" for each in saved.graph.node):
        pytest.skip("ONNX Runtime has no blocked layout for this processor")
    return saved


@pytest.mark.sanitized
@pytest.mark.parametrize(("width", "classes", "gated"), [(32, 1, 0), (32, 10, 0), (24, 16, 0), (32, 16, 1)])
def test_blocked_images_are_read_as_plain_ones(width, classes, gated, tmp_path):
    source, feed, want = image_network(width, classes, gated)
    saved = blocked(source, tmp_path)
    assert_close(run_in_process(saved, feed), want)
    written = convert(saved)
    assert_close(run_onnxruntime(written.SerializeToString(), feed), want)
    assert operators(written).count("Transpose") == 1
    kept = onnx.load_from_string(tauto.optimize(saved.SerializeToString()).to_bytes())
    assert "ReorderOutput" in operators(kept)
    assert_close(by_onnxruntime(kept, feed), want)


def test_the_advice_for_an_unknown_block_size_works(tmp_path):
    source, feed, want = image_network(32, 16)
    assert "ORT_ENABLE_EXTENDED" in refusal(blocked(source, tmp_path))
    saved = optimized(source, "ORT_ENABLE_EXTENDED", tmp_path)
    assert "FusedConv" in operators(saved)
    assert_close(run_in_process(saved, feed), want)


def test_optimizing_keeps_the_fused_operators():
    source, feed = single("BiasGelu", "x bias", ROWS)
    _, (want,) = wanted_of(source, feed, by_onnxruntime)
    written = onnx.load_from_string(tauto.optimize(source.SerializeToString()).to_bytes())
    assert operators(written) == ["BiasGelu"]
    assert_close(by_onnxruntime(written, feed), want)
