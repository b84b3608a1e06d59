"""The bfloat16 mode gives the bits that the page on arithmetic lays down, and rounds only what that page says."""

import json
import platform
import tempfile

import ml_dtypes
import numpy as np
import pytest
import tauto
from formats.onnx.support import by_onnxruntime, floats, model, node, noise, run_in_process, run_model, save
from onnx import TensorProto
from support import tauto as command

GROUP, QUAD, LEAST_NORMAL = 32, 4, 2.0**-126
NARROWER = "avx2" if platform.machine() == "x86_64" else "neon"


def run(source, inputs):
    session = tauto.InferenceSession(source.SerializeToString(), tauto.SessionOptions(precision="bfloat16"))
    return session.run(None, inputs)[0]


def assert_bits_everywhere(source, inputs, want):
    assert run(source, inputs).tobytes() == want.tobytes()
    for isa in (NARROWER, "portable"):
        assert run_model(source, inputs, "--precision", "bfloat16", "--isa", isa)["y"].tobytes() == want.tobytes()


# ---- The rule, in NumPy ----


def rounded(x):
    return np.where(np.abs(x) < LEAST_NORMAL, np.float32(0), x).astype(ml_dtypes.bfloat16).astype(np.float64)


def flushed(exact):
    """Rounds to 24 bits as if exponents had no lower limit, and then flushes."""
    result = (exact * 2.0**64).astype(np.float32).astype(np.float64) / 2.0**64
    return np.where(np.abs(exact) > 1, exact.astype(np.float32), np.where(np.abs(result) < LEAST_NORMAL, 0, result))


def sum_groups(groups):
    """Each group is a list of pairs of operands, which broadcast."""
    total = np.float64(0)
    with np.errstate(all="ignore"):
        for group in groups:
            chains = [np.float64(0), np.float64(0)]
            for i, (x, w) in enumerate(group):
                chains[i % 2] = flushed(x * w + chains[i % 2])
            total = flushed(total + flushed(chains[0] + chains[1]))
    return np.where(np.isnan(total), np.nan, total + 0.0).astype(np.float32)


def cut(terms, length=GROUP):
    return [terms[at : at + length] for at in range(0, len(terms), length)]


def product(x, w):
    x, w = rounded(x), rounded(w)
    return sum_groups(cut([(x[..., :, i, None], w[..., None, i, :]) for i in range(x.shape[-1])]))


def group_row(taps, may_join):
    """The groups of one row of taps, each of which is a list of terms."""
    apart = [group for tap in taps for group in cut(tap)]
    joined = [term for tap in taps for term in tap + [(0, 0)] * (-len(tap) % QUAD)]
    together = cut(joined, max(n for n in range(QUAD, GROUP + 1, QUAD) if len(joined) % n == 0))
    return together if may_join and len(together) < len(apart) else apart


def convolution(x, w, stride, dilation, pad):
    """One group, with the same attributes on every axis."""
    x, w = np.pad(rounded(x), [(0, 0)] * 2 + [(pad, pad)] * (x.ndim - 2)), rounded(w)
    kernel, ones = w.shape[2:], (1,) * (x.ndim - 2)

    def tap(*at):
        spans = zip(at, kernel, x.shape[2:], strict=True)
        window = [slice(i * dilation, size - (taps - 1 - i) * dilation, stride) for i, taps, size in spans]
        return [
            (x[(slice(None), [c], *window)], w[(slice(None), c, *at)].reshape(-1, *ones)) for c in range(x.shape[1])
        ]

    rows = ([tap(*outer, i) for i in range(kernel[-1])] for outer in np.ndindex(kernel[:-1]))
    return sum_groups(group for row in rows for group in group_row(row, dilation == 1 and stride <= kernel[-1]))


def transposed_convolution(x, w, stride):
    """In two dimensions. A tap that does not reach an output adds a group of zeros, which changes nothing."""
    x, w = rounded(x), rounded(w)
    sizes = [(size - 1) * stride + taps for size, taps in zip(x.shape[2:], w.shape[2:], strict=True)]
    groups = []
    for i, j in reversed(list(np.ndindex(w.shape[2:]))):
        spread = np.zeros((*x.shape[:2], *sizes))
        spread[:, :, i::stride, j::stride][:, :, : x.shape[2], : x.shape[3]] = x
        groups += cut([(spread[:, [c]], w[c, :, i, j, None, None]) for c in range(x.shape[1])])
    return sum_groups(groups)


# ---- Bits ----


@pytest.mark.parametrize(("rows", "terms", "columns"), [(1, 16, 9), (37, 33, 40), (5, 1301, 17)])
@pytest.mark.parametrize("constant", [True, False])
def test_a_matrix_product_follows_the_rule(rows, terms, columns, constant):
    rng = np.random.default_rng(terms)
    x, w = noise(rng, rows, terms), noise(rng, terms, columns)
    inputs = {"x": x} if constant else {"x": x, "w": w}
    assert_bits_everywhere(model(node("MatMul", "x w"), inputs, {"w": w} if constant else {}), inputs, product(x, w))


def test_denormal_numbers_are_flushed_and_ties_go_to_even():
    rng = np.random.default_rng(0)
    x = noise(rng, 96, 70) * np.exp2(np.linspace(-150, -112, 96, dtype=np.float32))[:, None]
    w = noise(rng, 70, 24) * np.exp2(np.arange(-12, 12, dtype=np.float32))
    x[:4] = (rng.integers(0x3F00, 0x4000, (4, 70), np.uint32) << 16 | 0x8000).view(np.float32)
    x[4:8, 3] = np.nan, np.inf, 3.4e38, -0.0
    want = product(x, w)
    assert (want[8:] == 0).any() and (np.abs(want[want != 0]) < 2 * LEAST_NORMAL).any()
    assert_bits_everywhere(model(node("MatMul", "x w"), {"x": x}, {"w": w}), {"x": x}, want)


@pytest.mark.parametrize(
    ("shape", "kernel", "stride", "dilation", "pad"),
    [
        ((2, 40, 19), (3,), 1, 1, 1),
        ((1, 3, 15, 17), (7, 7), 2, 1, 3),
        ((1, 16, 9, 9), (3, 3), 1, 1, 1),
        ((1, 70, 6, 7), (3, 3), 1, 4, 4),
        ((1, 24, 8, 9), (1, 1), 2, 1, 0),
        ((1, 7, 4, 5, 6), (2, 3, 3), 1, 1, 1),
    ],
)
def test_a_convolution_follows_the_rule(shape, kernel, stride, dilation, pad):
    rng, rank = np.random.default_rng(1), len(kernel)
    x, w, bias = noise(rng, *shape), noise(rng, 21, shape[1], *kernel), noise(rng, 21)
    layer = node("Conv", "x w b", strides=[stride] * rank, dilations=[dilation] * rank, pads=[pad] * 2 * rank)
    want = convolution(x, w, stride, dilation, pad) + bias.reshape(-1, *[1] * rank)
    assert_bits_everywhere(model(layer, {"x": x}, {"w": w, "b": bias}), {"x": x}, want)


def test_each_group_of_a_convolution_follows_the_rule():
    rng = np.random.default_rng(2)
    x, w = noise(rng, 1, 60, 7, 8), noise(rng, 30, 20, 3, 3)
    want = np.concatenate(
        [convolution(*pair, 1, 1, 0) for pair in zip(np.split(x, 3, 1), np.split(w, 3), strict=True)], 1
    )
    assert_bits_everywhere(model(node("Conv", "x w", group=3), {"x": x}, {"w": w}), {"x": x}, want)


@pytest.mark.parametrize(("kernel", "stride"), [(2, 2), (3, 2), (4, 1)])
def test_a_transposed_convolution_follows_the_rule(kernel, stride):
    rng = np.random.default_rng(3)
    x, w = noise(rng, 1, 50, 5, 6), noise(rng, 50, 18, kernel, kernel)
    source = model(node("ConvTranspose", "x w", strides=[stride] * 2), {"x": x}, {"w": w})
    assert_bits_everywhere(source, {"x": x}, transposed_convolution(x, w, stride))


def test_attention_rounds_its_weights_after_the_softmax():
    rng = np.random.default_rng(4)
    inputs = {"q": noise(rng, 2, 37, 24), "k": noise(rng, 2, 24, 50), "v": noise(rng, 2, 50, 20)}
    scores = {"s": product(inputs["q"], inputs["k"])}
    weights = run_in_process(model(node("Softmax", "s"), scores), scores)["y"]
    nodes = [node("MatMul", "q k", "s"), node("Softmax", "s", "p"), node("MatMul", "p v")]
    assert_bits_everywhere(model(nodes, inputs), inputs, product(weights, inputs["v"]))


@pytest.mark.parametrize("size", [40, 200])  # weights that are widened, and weights that stay in 16 bits
def test_a_model_that_is_stored_in_bfloat16_runs_on_the_same_kernels(size):
    rng = np.random.default_rng(5)
    x, w = (noise(rng, rows, size).astype(ml_dtypes.bfloat16) for rows in (7, size))
    want = product(x.astype(np.float32), w.astype(np.float32)).astype(ml_dtypes.bfloat16)
    source = model(node("MatMul", "x w"), {"x": x}, {"w": w})
    assert run(source, {"x": x}).tobytes() == want.tobytes()
    assert kernels_of(source) == {"matrix-bf16"}


# ---- What stays in float32 ----


def kernels_of(source):
    """Those that multiply."""
    with tempfile.TemporaryDirectory() as folder:
        flags = "--precision", "bfloat16", "--profile", "--seconds", 0.001, "--warmup", 1, "--json"
        report = json.loads(command("bench", save(source, folder), *flags).stdout)
    assert report["precision"] == "bfloat16"
    return {step["kernel"] for step in report["steps"] if "Conv" in step["ops"] or "MatMul" in step["ops"]}


def sensitive_models():
    rng = np.random.default_rng(6)
    rows, image, w = {"x": noise(rng, 9, 40)}, {"x": noise(rng, 1, 32, 6, 6)}, {"w": noise(rng, 40, 20)}
    first = node("MatMul", "x w", "p")
    yield model(node("MatMul", "x w"), {"x": noise(rng, 9, 15)}, {"w": noise(rng, 15, 20)})
    yield model(node("MatMul", "x w"), rows, {"w": noise(rng, 40, 8)})
    yield model(node("MatMul", "x w"), rows, {"w": np.float32(rng.integers(-3, 4, (40, 20)))})
    yield model(node("Conv", "x w", group=32), image, {"w": noise(rng, 32, 1, 3, 3)})
    pooled = [node("GlobalAveragePool", "x", "mean"), node("Flatten", "mean", "flat"), node("MatMul", "flat w")]
    yield model(pooled, image, {"w": noise(rng, 32, 20)})
    levels = {"levels": rng.integers(-127, 128, (40, 420), np.int8), "step": np.float32(0.013)}
    yield model([node("DequantizeLinear", "levels step", "w"), node("MatMul", "x w")], rows, levels)
    yield model([first, node("Floor", "p")], rows, w)
    yield model([first, node("Div", "one p")], rows, w | {"one": floats(1)})
    yield model([first, node("Cast", "p", to=TensorProto.INT32)], rows, w)


@pytest.mark.parametrize("source", list(sensitive_models()))
def test_small_and_sensitive_products_keep_the_bits_of_float32(source):
    shape = [dim.dim_value for dim in source.graph.input[0].type.tensor_type.shape.dim]
    inputs = {"x": noise(np.random.default_rng(7), *shape)}
    assert run(source, inputs).tobytes() == run_in_process(source, inputs)["y"].tobytes()


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_a_recurrent_layer_rounds_only_the_product_of_its_inputs(op, gates):
    rng = np.random.default_rng(8)
    x, w, r = noise(rng, 6, 2, 40), noise(rng, 1, gates * 20, 40) / 6, noise(rng, 1, gates * 20, 20) / 4
    layer = node(op, "x w r", hidden_size=20)
    operands = {"x": np.float32(rounded(x))}
    want = by_onnxruntime(model(layer, operands, {"w": np.float32(rounded(w)), "r": r}), operands)["y"]
    np.testing.assert_allclose(run(model(layer, {"x": x}, {"w": w, "r": r}), {"x": x}), want, atol=4e-6)


def test_an_unknown_precision_is_refused(tmp_path):
    path = save(next(sensitive_models()), tmp_path)
    assert "float32 or bfloat16" in command("bench", path, "--precision", "float16", status=2).stderr
    assert "either in float64 or" in command("bench", path, "--precision", "bfloat16", "--float64", status=2).stderr
