"""The float64 reference against NumPy, at sizes that cross its blocks and are shared among threads."""

import math

import numpy as np
import pytest
from formats.onnx.support import ints, model, node, run_model
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_close

SEEDS = range(6)


def check(nodes, x, constants, wanted, tolerance=1e-13):
    """`wanted` has the outputs by name."""
    source = model(nodes, {"x": x}, constants, 20, outputs=" ".join(wanted))
    assert_close(run_model(source, {"x": x}, "--float64", "--threads", "3"), wanted, tolerance)


def any_shape(rng):
    return tuple(
        rng.permutation([rng.integers(1, 4), rng.integers(2, 10), rng.integers(15, 40), rng.integers(64, 300)])
    )


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
@pytest.mark.parametrize("seed", SEEDS)
def test_transposes_and_slices(seed, dtype):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 256, any_shape(rng)).astype(dtype)
    perms = [rng.permutation(4).tolist() for _ in range(5)]
    nodes = [node("Transpose", "x", f"t{i}", perm=perm) for i, perm in enumerate(perms)]
    wanted = {f"t{i}": x.transpose(perm) for i, perm in enumerate(perms)}
    steps = rng.choice([-2, -1, 1, 3], 4)
    bounds = {"from": np.where(steps > 0, 0, -1), "to": 1000 * steps, "axes": np.arange(4), "steps": steps}
    wanted["y"] = x[tuple(slice(None, None, step) for step in steps)]
    check([*nodes, node("Slice", "x from to axes steps")], x, bounds, wanted)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
@pytest.mark.parametrize("seed", SEEDS)
def test_pads_that_also_crop(seed, mode):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(any_shape(rng))
    pads = rng.integers(-3, 6, (2, 4)) * (np.array(x.shape) > 8) * (rng.random(4) < 0.8)
    kept = x[
        tuple(slice(max(-begin, 0), size + min(end, 0)) for (begin, end), size in zip(pads.T, x.shape, strict=True))
    ]
    want = np.pad(kept, np.maximum(pads.T, 0), mode)
    check(node("Pad", "x pads", mode=mode), x, {"pads": pads.ravel()}, {"y": want})


@pytest.mark.parametrize("seed", SEEDS)
def test_reductions_and_normalisations(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(any_shape(rng)) * 3
    axes, axis = tuple(np.sort(rng.choice(4, rng.integers(1, 4), replace=False))), int(np.argmax(x.shape))
    scale, factor = rng.standard_normal(x.shape[axis:]), rng.uniform(1, 2, x.shape[1])
    nodes = [
        node("ReduceMean", "x axes", "mean"),
        node("ReduceMax", "x axes", "max"),
        node("Softmax", "x", "soft", axis=axis),
        node("LogSoftmax", "x", "log", axis=axis),
        node("LayerNormalization", "x scale", "layer", axis=axis, epsilon=0.25),
        node("InstanceNormalization", "x factor factor", "instance", epsilon=0.25),
        node("BatchNormalization", "x factor factor factor factor", "batch", epsilon=0.25),
    ]

    def standard(over):
        return (x - x.mean(over, keepdims=True)) / np.sqrt(x.var(over, keepdims=True) + 0.25)

    soft, column = np.exp(x) / np.exp(x).sum(axis, keepdims=True), factor[:, None, None]
    wanted = {
        "mean": x.mean(axes, keepdims=True),
        "max": x.max(axes, keepdims=True),
        "soft": soft,
        "log": np.log(soft),
        "layer": standard(tuple(range(axis, 4))) * scale,
        "instance": standard((2, 3)) * column + column,
        "batch": (x - column) / np.sqrt(column + 0.25) * column + column,
    }
    check(nodes, x, {"axes": ints(*axes), "scale": scale, "factor": factor}, wanted, 1e-12)


@pytest.mark.parametrize("groups", [1, 2, 20, 40])
def test_windows(groups):
    rng = np.random.default_rng(groups)
    x, w, b = rng.standard_normal((2, 40, 23, 41)), rng.standard_normal((40, 40 // groups, 3, 5)), rng.random(40)
    shape = {"kernel_shape": [3, 5], "pads": [1, 2, 2, 1], "strides": [1, 2]}

    def windows(fill):
        padded = np.pad(x, [(0, 0), (0, 0), (1, 2), (2, 1)], constant_values=fill)
        return sliding_window_view(padded, (3, 5), (2, 3))[:, :, :, ::2]

    taps = windows(0).reshape(2, groups, -1, *windows(0).shape[2:])
    sums = np.einsum("ngchwij,gocij->ngohw", taps, w.reshape(groups, -1, *w.shape[1:]))
    nodes = [
        node("Conv", "x w b", "conv", group=groups, **shape),
        node("MaxPool", "x", "max", **shape),
        node("AveragePool", "x", "mean", **shape),
    ]
    wanted = {
        "conv": sums.reshape(2, 40, *sums.shape[3:]) + b[:, None, None],
        "max": windows(-np.inf).max((4, 5)),
        "mean": np.nanmean(windows(np.nan), (4, 5)),
    }
    check(nodes, x, {"w": w, "b": b}, wanted)


@pytest.mark.parametrize(("rows", "columns"), [((3, 5, 31), 150), ((1, 2), 64), ((400,), 7)])
def test_products(rows, columns):
    rng = np.random.default_rng(columns)
    x, w = rng.standard_normal((*rows, 37)), rng.standard_normal((37, columns))
    nodes = [node("MatMul", "x w"), node("Flatten", "x", "flat", axis=-1), node("Gemm", "flat t", "z", transB=1)]
    check(nodes, x, {"w": w, "t": w.T.copy()}, {"y": x @ w, "z": (x @ w).reshape(-1, columns)})


def test_curves():
    x = np.concatenate([np.linspace(-30, 30, 4001), [np.nan, 1e-200, -0.0]])
    erfc = np.vectorize(math.erfc)
    wanted = {
        "Erf": np.vectorize(math.erf)(x),
        "Gelu": x / 2 * erfc(-x / np.sqrt(2)),
        "Sigmoid": 1 / (1 + np.exp(-x)),
        "Tanh": np.tanh(x),
        "Exp": np.exp(x),
    }
    check([node(op, "x", op) for op in wanted], x, None, wanted, 1e-15)
