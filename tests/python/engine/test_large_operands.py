"""Operators whose loops change with the size of their operands, against NumPy and on several threads."""

import numpy as np
import pytest
from formats.onnx.support import floats, ints, model, node, noise
from support import assert_close
from tauto import Error, InferenceSession, SessionOptions

TYPES = ["float32", "float64", "int64", "int32", "uint8"]


def run(nodes, inputs, constants=None, outputs="y", opset=20):
    """The outputs, which must have the same bytes on one thread and on three."""
    source = model(nodes, inputs, constants, opset, outputs=outputs).SerializeToString()
    alone, shared = (InferenceSession(source, SessionOptions(threads)).run(None, inputs) for threads in (1, 3))
    assert [y.tobytes() for y in alone] == [y.tobytes() for y in shared]
    return alone


def with_ties(rng, dtype, *shape):
    """Numbers that repeat. Floats have both zeros, both infinities and NaN among them."""
    x = np.round(noise(rng, *shape) * 30)
    if np.dtype(dtype).kind != "f":
        return x.astype(np.int64).astype(dtype)
    x.flat[rng.integers(x.size, size=8)] = [np.nan, -np.nan, np.inf, -np.inf] * 2
    return (x / 4).astype(dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("k", "axis"), [(1, 1), (5, 1), (32, 1), (33, 1), (700, 1), (1203, 1), (1, 0), (3, 0), (40, 0)]
)
@pytest.mark.parametrize("largest", [0, 1])
def test_top_k(dtype, k, axis, largest):
    x = with_ties(np.random.default_rng(k), dtype, 41, 1203)
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k), axis)
    values, indices = run(node("TopK", "x k", "y i", axis=axis, largest=largest), {"x": x}, {"k": ints(k)}, "y i")
    np.testing.assert_array_equal(indices, order)
    np.testing.assert_array_equal(values, np.take_along_axis(x, order, axis))


@pytest.mark.parametrize("dtype", [*TYPES, "float16", "bool"])
@pytest.mark.parametrize("shape", [(1000,), (7, 300), (90, 5, 3), (64, 1)])
def test_non_zero(dtype, shape):
    rng = np.random.default_rng(1)
    x = with_ties(rng, dtype, *shape)
    x[rng.random(shape) < np.linspace(0, 1.3, x.size).reshape(shape)] = 0
    np.testing.assert_array_equal(run(node("NonZero", "x"), {"x": x})[0], np.nonzero(x))


@pytest.mark.parametrize(("shape", "axis", "top"), [((5000,), None, 900), ((3000, 3), 0, 7), ((2, 2000, 2), 1, 4)])
@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_unique(shape, axis, top, dtype):
    x = (np.random.default_rng(2).integers(-top, top, shape) * 1001).astype(dtype)
    want = np.unique(x, True, True, True, axis)
    for got, wanted in zip(
        run(node("Unique", "x", "y a b c", axis=axis), {"x": x}, None, "y a b c"), want, strict=True
    ):
        np.testing.assert_array_equal(got, wanted)
    firsts = run(node("Unique", "x", "y a", axis=axis, sorted=0), {"x": x}, None, "y a")[1]
    np.testing.assert_array_equal(firsts, np.sort(want[1]))


def test_suppression_of_many_boxes():
    rng = np.random.default_rng(3)
    corners = rng.integers(0, 30, (700, 2))
    boxes = np.hstack([corners, corners + rng.integers(0, 9, (700, 2))]).astype(np.float32)
    scores, areas, want = np.round(noise(rng, 3, 700), 1), (boxes[:, 2:] - boxes[:, :2]).prod(1), []
    for kind, row in enumerate(scores):
        kept = []
        for i in np.argsort(-row, kind="stable")[: (row > -0.5).sum()]:
            sides = np.minimum(boxes[kept, 2:], boxes[i, 2:]) - np.maximum(boxes[kept, :2], boxes[i, :2])
            shared = sides.clip(0).prod(1)
            kept += [] if (shared > (areas[kept] + areas[i] - shared) / 4).any() else [i]
        want += [(0, kind, i) for i in kept[:200]]
    settings = {"most": ints(200), "overlap": floats(0.25), "least": floats(-0.5)}
    each = node("NonMaxSuppression", "boxes scores most overlap least")
    np.testing.assert_array_equal(run(each, {"boxes": boxes[None], "scores": scores[None]}, settings)[0], want)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "int32"])
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("backwards_and_exclusive", [0, 1])
def test_running_sums(dtype, axis, backwards_and_exclusive):
    x, flag = with_ties(np.random.default_rng(4), dtype, 5, 31, 301), backwards_and_exclusive
    with np.errstate(invalid="ignore"):
        sums = np.cumsum(np.insert(np.flip(x, axis) if flag else x, 0, 0, axis), axis, np.float64)
    want = np.flip(np.delete(sums, -1, axis), axis) if flag else np.delete(sums, 0, axis)
    (got,) = run(node("CumSum", "x axis", reverse=flag, exclusive=flag), {"x": x}, {"axis": np.array(axis)})
    np.testing.assert_array_equal(got, want.astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "int64", "uint8"])
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("given", [(6, 30, 250), (30, 1), (6, 1, 250)])
def test_gathering_and_scattering_by_expanded_indices(dtype, axis, given):
    rng = np.random.default_rng(5)
    x = with_ties(rng, dtype, 6, 30, 250)
    at = rng.integers(-x.shape[axis], x.shape[axis], given).astype("int32" if axis == 1 else "int64")
    nodes = [node("Expand", "at shape", "all"), node("GatherElements", "x all", axis=axis)]
    (got,) = run(nodes, {"x": x, "at": at}, {"shape": ints(*x.shape)})
    assert got.tobytes() == np.take_along_axis(x, np.broadcast_to(at, x.shape), axis).tobytes()
    nodes[1:] = [node("Add", "x x", "twice"), node("ScatterElements", "twice all x", axis=axis, reduction="add")]
    want, places = x + x, list(np.indices(x.shape))
    places[axis] = np.broadcast_to(at, x.shape)
    with np.errstate(invalid="ignore"):
        np.add.at(want, tuple(places), x)
    np.testing.assert_array_equal(run(nodes, {"x": x, "at": at}, {"shape": ints(*x.shape)})[0], want)
    at.flat[-1] = 999
    with pytest.raises(Error, match="index 999 is outside"):
        run(nodes, {"x": x, "at": at}, {"shape": ints(*x.shape)})


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize("reduction", ["add", "mul", "max", "min"])
def test_scattering_in_order(dtype, reduction):
    rng = np.random.default_rng(6)
    combine = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}[reduction]
    x, new = with_ties(rng, dtype, 700, 23), with_ties(rng, dtype, 700, 23)
    rows, columns = rng.integers(-700, 700, (700, 1)), rng.integers(-23, 23, x.shape)
    for each, at, places in [
        (node("ScatterND", "x at new", reduction=reduction), rows, rows[:, 0]),
        (node("ScatterElements", "x at new", reduction=reduction, axis=1), columns, (np.arange(700)[:, None], columns)),
    ]:
        want = x.copy()
        with np.errstate(all="ignore"):
            combine.at(want, places, new)
        np.testing.assert_array_equal(run(each, {"x": x, "at": at, "new": new})[0], want)


@pytest.mark.parametrize("length", [1, 2, 8, 45, 61, 67, 134, 400, 512, 1001, 4096])
@pytest.mark.parametrize("inverse", [0, 1])
def test_transforms(length, inverse):
    x = np.random.default_rng(7).standard_normal((3, length, 3, 2))
    want = (np.fft.ifft if inverse else np.fft.fft)(x[..., 0] + 1j * x[..., 1], axis=1)
    (got,) = run(node("DFT", "x _ axis", inverse=inverse), {"x": x}, {"axis": np.array(1)})
    assert_close(got, np.stack([want.real, want.imag], -1), 1e-14)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_indices_of_a_wide_pool(dtype):
    x = np.random.default_rng(8).integers(1, 9, (2, 3, 9, 151)).astype(dtype)
    padded = [np.pad(each, [(0, 0), (0, 0), (1, 1), (1, 1)]) for each in (x, np.arange(x.size).reshape(x.shape))]
    windows, places = (
        np.lib.stride_tricks.sliding_window_view(each, (3, 3), (2, 3))[:, :, ::2, ::2].reshape(-1, 9) for each in padded
    )
    each = node("MaxPool", "x", "y i", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    got = run(each, {"x": x}, None, "y i")[1]
    np.testing.assert_array_equal(got.ravel(), places[np.arange(len(places)), windows.argmax(1)])


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32"])
def test_products_of_integers(dtype):
    rng = np.random.default_rng(9)
    a, b = with_ties(rng, dtype, 2, 1, 9, 40), with_ties(rng, dtype, 3, 40, 301)
    np.testing.assert_array_equal(run(node("MatMul", "a b"), {"a": a, "b": b})[0], a @ b)
