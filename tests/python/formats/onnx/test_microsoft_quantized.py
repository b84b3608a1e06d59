"""ONNX Runtime's own quantised operators, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
import tauto
from support import assert_close

from formats.onnx.support import by_onnxruntime, model, node, noise, refusal, run_in_process
from formats.onnx.test_microsoft import single

rng = np.random.default_rng(0)
each_type = pytest.mark.parametrize("dtype", [np.int8, np.uint8])


def levels(dtype, *shape, bits=8):
    """Weights of 7 bits keep ONNX Runtime's sums from saturating where there is no VNNI."""
    low = -(2 ** (bits - 1)) if dtype == np.int8 else 0
    return np.asarray(rng.integers(low, low + 2**bits, shape), dtype)


def arrays_of(dtype):
    middle = 128 * (dtype == np.uint8)
    images = {"x": levels(dtype, 2, 6, 7, 8), "z": levels(dtype, 2, 6, 7, 8), "row": levels(dtype, 8)}
    scales = {"s": np.float32(0.031), "t": np.float32(0.017), "u": np.float32(0.043), "p": np.float32(1 / 255.5)}
    zeros = {name: dtype(middle + shift) for name, shift in (("a", 5), ("b", -9), ("c", 3), ("low", -128))}
    weights = {"w": levels(np.int8, 8, 5, bits=7), "k": levels(np.int8, 3, 8, 3, 3, bits=7), "w0": np.int8(0)}
    weights |= {"ws": np.float32(rng.uniform(1e-3, 2e-3, 5)), "w0s": np.zeros(5, np.int8), "ks": np.float32(5e-4)}
    others = {"m": levels(dtype, 9, 8), "mt": levels(dtype, 8, 9), "mask": rng.random((7, 1)) < 0.5}
    others |= {"f": noise(rng, 2, 9, 8), "bias": noise(rng, 5), "sums": rng.integers(-999, 999, 5, np.int32)}
    return {name: np.asarray(x) for name, x in (images | scales | zeros | weights | others).items()}


def check(op, inputs, arrays, fed, **attributes):
    """The kernels round in float32, each in its own order, and so a few levels may be one step off."""
    constant = " ".join(set(inputs.split()) - set(fed.split()))
    source, feed = single(op, inputs, arrays, constant=constant, dynamic=())
    source.graph.node[0].attribute.extend(onnx.helper.make_attribute(*each) for each in attributes.items())
    want = by_onnxruntime(source, feed)["y"]
    written = onnx.load_from_string(tauto.convert(source.SerializeToString()).to_bytes())
    assert [each.domain for each in written.opset_import] == [""]
    for got in (run_in_process(source, feed)["y"], by_onnxruntime(written, feed)["y"]):
        if want.dtype.kind == "f":
            assert_close(got, want)
            continue
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        errors = np.abs(got.astype(int) - want)
        assert errors.max() <= 1
        assert errors.mean() < 0.02


@each_type
@pytest.mark.parametrize(
    ("op", "inputs", "fed", "attributes"),
    [
        ("QLinearAdd", "x s a row t b u c", "x row", {}),
        ("QLinearMul", "x s a z t b u c", "x z", {}),
        ("QLinearSigmoid", "x s a p low", "x", {}),
        ("QLinearLeakyRelu", "x s a u c", "x", {"alpha": 0.2}),
        ("QLinearWhere", "mask x s a z t b u c", "mask x z", {}),
        ("QLinearConcat", "u c x s a z t b", "x z", {"axis": -2}),
        ("QLinearSoftmax", "x s a p low", "x", {"axis": 1, "opset": 13}),
        ("QLinearSoftmax", "x s a p low", "x", {"axis": 2, "opset": 12}),
        ("QLinearGlobalAveragePool", "x s a t b", "x", {}),
        ("QLinearGlobalAveragePool", "x s a t b", "x", {"channels_last": 1}),
        ("QLinearAveragePool", "x s a t b", "x", {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1]}),
        ("QLinearAveragePool", "x s a t b", "x", {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}),
        ("QLinearAveragePool", "x s a t b", "x", {"kernel_shape": [3, 2], "channels_last": 1}),
        ("NhwcMaxPool", "x", "x", {"kernel_shape": [2, 3], "strides": [2, 1]}),
        ("QLinearConv", "x s a k ks w0 u c", "x", {"channels_last": 1, "pads": [1, 1, 1, 1]}),
        ("QGemm", "m s a w ws w0s sums t c", "m", {"alpha": 0.5}),
        ("QGemm", "mt s a w ks w0", "mt", {"transA": 1}),
        ("MatMulIntegerToFloat", "x w s ws a w0s bias", "x", {}),
        ("DynamicQuantizeMatMul", "f w ws w0s bias", "f", {}),
        ("QuantizeLinear", "f s a", "f", {}),
        ("DequantizeLinear", "x s a", "x", {}),
    ],
)
def test_operators(dtype, op, inputs, fed, attributes):
    check(op, inputs, arrays_of(dtype), fed, **attributes)


@pytest.mark.parametrize("columns", [5, 450])
@pytest.mark.parametrize(
    ("bits", "depth", "more"),
    [(4, 64, "_ _"), (4, 40, "packed _"), (4, 32, "real _"), (8, 48, "packed _"), (2, 80, "_ _")],
)
def test_weights_in_blocks(bits, depth, more, columns):
    blocks = -(-depth // 16)
    arrays = {
        "x": noise(rng, 2, 3, depth),
        "w": levels(np.uint8, columns, blocks, 2 * bits),
        "s": noise(rng, columns * blocks),
    }
    arrays |= {"packed": levels(np.uint8, columns * -(-blocks * bits // 8)), "real": 8 + noise(rng, columns * blocks)}
    arrays |= {"bias": noise(rng, columns)}
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": 16}
    check("MatMulNBits", f"x w s {more} bias", arrays, "x", **sizes)
    source, _ = single("MatMulNBits", "x w s", arrays, constant="w s", **sizes | {"N": 6})
    assert "does not suit N, K" in refusal(source)


@pytest.mark.parametrize("kind", [0, 1])
def test_weights_of_bitsandbytes(kind):
    arrays = {"x": noise(rng, 3, 21), "w": levels(np.uint8, 95), "s": noise(rng, 12)}
    check("MatMulBnb4", "x w s", arrays, "x", K=21, N=9, block_size=16, quant_type=kind)


@pytest.mark.parametrize("zeros", ["_", "z"])
@pytest.mark.parametrize(
    ("dtype", "bits", "shape", "gathered", "axis"),
    [
        ("UINT8", 4, (400, 48), 0, 1),
        ("UINT8", 8, (7, 3, 40), 0, -1),
        ("INT4", 4, (400, 41), 0, 1),
        ("UINT4", 4, (400, 41), 1, 0),
        ("INT4", 4, (3, 35, 7), 2, 1),
    ],
)
def test_tables_in_blocks(dtype, bits, shape, gathered, axis, zeros):
    own = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, dtype))
    blocks = list(shape)
    blocks[axis] = -(-shape[axis] // 16)

    def stored(sizes):
        if dtype == "UINT8":
            return levels(np.uint8, *sizes[:-1], -(-sizes[-1] * bits // 8))
        return levels(np.int8 if dtype == "INT4" else np.uint8, *sizes, bits=4).astype(own)

    arrays = {"w": stored(shape), "z": stored(blocks), "s": noise(rng, *blocks), "ids": np.int64([[6, -1], [0, 2]])}
    given = {"bits": bits, "block_size": 16, "gather_axis": gathered, "quantize_axis": axis}
    check("GatherBlockQuantized", f"w ids s {zeros}", arrays, "ids", **given)


@pytest.mark.parametrize(("inputs", "causal"), [("x w b s ws mask a w0", 0), ("x w b s ws0 _ a _ past", 1)])
def test_attention(inputs, causal):
    arrays = {"x": levels(np.uint8, 2, 5, 8), "w": levels(np.int8, 8, 24, bits=7), "b": noise(rng, 24)}
    arrays |= {
        "s": np.array(0.01, np.float32),
        "ws": np.float32(rng.uniform(0.005, 0.01, 24)),
        "a": np.array(120, np.uint8),
    }
    arrays |= {
        "ws0": np.array(0.01, np.float32),
        "w0": levels(np.int8, 24, bits=3),
        "mask": np.int32([5, 2]),
        "past": noise(rng, 2, 2, 2, 3, 4),
    }
    constant = "w b ws ws0 w0"
    source, feed = single(
        "QAttention", inputs, arrays, "y present" if causal else "y", constant, (), num_heads=2, unidirectional=causal
    )
    assert_close(run_in_process(source, feed), by_onnxruntime(source, feed))


def test_embedding():
    tables = {"words": (9, 8), "places": (5, 8), "kinds": (2, 8), "gamma": (8,), "beta": (8,)}
    arrays = {name: levels(np.uint8, *shape) for name, shape in tables.items()}
    arrays |= {f"s{i}": np.array(0.01 + i / 300, np.float32) for i in range(5)}
    arrays |= {f"z{i}": np.array(120 + i, np.uint8) for i in range(5)}
    fed = {
        "ids": np.int32([[8, 0, 3], [1, 1, 2]]),
        "segments": np.int32([[0, 1, 1], [0, 0, 1]]),
        "mask": np.int32([[1, 1, 0], [1, 0, 0]]),
    }
    inputs = "ids segments words places kinds gamma beta mask s0 s1 s2 s3 s4 z0 z1 z2 z3 z4"
    source, feed = single("QEmbedLayerNormalization", inputs, arrays | fed, "y counts", " ".join(arrays))
    assert_close(run_in_process(source, feed), by_onnxruntime(source, feed))


def test_the_sums_of_standard_products_are_exact():
    """They are far beyond 2^24 halfway, and all but cancel in the end."""
    half = rng.integers(200, 256, (1, 3000, 1, 1)).astype(np.uint8)
    x = np.concatenate([half, half[:, ::-1], [[[[77]]]]], 1).astype(np.uint8)
    w = np.concatenate([np.full(3000, 127), np.full(3000, -127), [1]]).astype(np.int8)
    constants = {"one": np.float32(1), "u0": np.uint8(0), "w0": np.int8(0)}
    for op, data, weights in (("QLinearConv", x, w.reshape(x.shape)), ("QLinearMatMul", x.reshape(1, -1), w[:, None])):
        source = model(node(op, "x one u0 w one w0 one u0"), {"x": data}, constants | {"w": weights})
        assert run_in_process(source, {"x": data})["y"].item() == 77
