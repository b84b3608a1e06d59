"""Quantised ONNX models on the operators of levels, against ONNX Runtime's unoptimised floats."""

import os
import re
from collections import Counter

import numpy as np
import onnx
import pytest
from formats.onnx.support import by_onnxruntime, ints, run_in_process, save
from support import tauto

from engine.qdq import Graph

GRAPHS = int(os.environ.get("TAUTO_TEST_GRAPHS", "150"))


def errors_of(source, feed):
    """The errors as shares of the largest result."""
    want, got = by_onnxruntime(source, feed)["y"], run_in_process(source, feed)["y"]
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    return np.abs(got - want) / max(np.abs(want).max(), 1e-30)


def test_where_floats_are_exact_every_level_is_the_same():
    for seed in range(GRAPHS):
        source, feed = Graph(seed, dyadic=True).grow(6)
        assert errors_of(source, feed).max() < 1e-5, f"seed {seed}: {onnx.printer.to_text(source)[-3000:]}"


def test_with_any_scales_only_near_ties_differ():
    differing = 0
    for seed in range(GRAPHS):
        graph = Graph(seed, dyadic=False)
        errors = errors_of(*graph.grow(2))
        differing += errors.max() > 1e-5
        assert (errors > 1e-5).mean() < 0.05, f"seed {seed}"
    assert differing < GRAPHS / 8


def engine_operators(source, feed, folder):
    """How often each operator gives each type in the graph that the engine plans."""
    np.save(folder / "x.npy", feed["x"])
    passes = tauto("run", save(source, folder), "-i", folder / "x.npy", "-o", folder / "y.npy", "--print-passes").stderr
    return Counter(
        f"{op}:{dtype}" for dtype, op in re.findall(r"^%\d+: (\w+)\[.*? = (\w+)", passes.split("====")[-1], re.M)
    )


def image(seed=0):
    graph = Graph(seed, dyadic=True)
    graph.x, graph.dtype = graph.numbers(1, 8, 6, 6), np.uint8
    graph.shapes["x"] = graph.x.shape
    graph.grid = lambda: (graph.scales(-5), np.uint8(100))
    return graph, graph.pair("x")


def layer(graph, x, channels=8, **window):
    weights, _ = graph.weights((channels, 8, 3, 3), 0, 72)
    return graph.add("Conv", x, weights, graph.numbers(channels), **({"pads": [1] * 4} | window))


def test_tensors_stay_8_bit_and_no_copy_is_needless(tmp_path):
    graph, x = image()
    padded = graph.pair(graph.add("Pad", x, ints(0, 0, 1, 1, 0, 0, 1, 1)), graph.grids[x])
    y = graph.pair(layer(graph, padded, pads=[0] * 4))
    y = graph.pair(graph.add("Mul", y, graph.pair(graph.add("Sigmoid", y))))
    y = graph.pair(graph.add("Relu", graph.add("Add", y, x)))
    y = graph.add("Transpose", graph.add("Reshape", y, ints(1, 2, 4, 6, 6)), perm=[0, 2, 1, 3, 4])
    y = graph.add("Relu", layer(graph, graph.add("Reshape", y, ints(1, 8, 6, 6))))
    y = graph.pair(graph.add("Flatten", graph.add("MaxPool", y, kernel_shape=[2, 2], strides=[2, 2])))
    source, feed = graph.ended(graph.add("MatMul", y, graph.weights((72, 5), 1, 72)[0]))
    assert errors_of(source, feed).max() == 0
    found = engine_operators(source, feed, tmp_path)
    assert [name for name in found if "float" in name] == ["QuantizedGemm:float32"]
    assert (found["QuantizedConv:uint8"], found["QuantizedFunction:uint8"], found["QuantizedAdd:uint8"]) == (2, 1, 1)
    assert (found["Transpose:uint8"], found["Pad:uint8"]) == (1, 0)


def test_scales_for_each_channel_and_narrowed_levels_cost_no_node(tmp_path):
    graph, x = image()
    graph.narrow, graph.chance = True, lambda share: share > 0.5
    y = graph.channel_pair(graph.add("Relu", layer(graph, x)))
    y = graph.pair(graph.add("Conv", y, graph.weights((8, 1, 3, 3), 0, 9)[0], group=8, pads=[1] * 4))
    source, feed = graph.ended(graph.pair(graph.add("Add", y, graph.pair(graph.add("Tanh", y)))))
    assert errors_of(source, feed).max() == 0
    found = engine_operators(source, feed, tmp_path)
    del found["Transpose:uint8"]
    assert found == {
        "QuantizeLinear:uint8": 1,
        "QuantizedConv:uint8": 2,
        "QuantizedFunction:uint8": 1,
        "DequantizeLinear:float32": 1,
    }


def test_a_linear_resize_works_on_levels(tmp_path):
    graph, x = image()
    source, feed = graph.ended(graph.pair(graph.add("Resize", x, "", np.float32([1, 1, 2, 2]), mode="linear")))
    assert errors_of(source, feed).max() == 0
    assert engine_operators(source, feed, tmp_path)["QuantizedResize:uint8"] == 1


@pytest.mark.parametrize("scale", [0, -0.03, np.nan, np.inf, 1e-41, 1e-30, 1e30])
@pytest.mark.parametrize("place", ["input", "weights", "one channel", "result"])
def test_odd_scales_mean_what_they_say(scale, place):
    """ONNX leaves the level of NaN open."""
    graph, x = image()
    odd, scales = (np.float32(scale), np.uint8(100)), np.full(8, 2.0**-9, np.float32)
    scales[: {"weights": 8, "one channel": 1}.get(place, 0)] = scale
    if place == "input":
        x = graph.add("DequantizeLinear", graph.add("QuantizeLinear", x, *graph.grids[x]), *odd)
    levels = graph.rng.integers(-128, 128, (8, 8, 1, 1), np.int8)
    if not np.isinf(scale):  # ONNX Runtime's MaxPool passes over the NaN of 0 * inf
        x = graph.add("MaxPool", x, kernel_shape=[2, 2])
    y = graph.add("Conv", x, graph.add("DequantizeLinear", levels, scales, axis=0))
    step, zero = odd if place == "result" else graph.grid()
    sums = by_onnxruntime(*graph.ended(y))["y"]
    got = run_in_process(*graph.ended(graph.add("QuantizeLinear", y, step, zero)))["y"]
    with np.errstate(all="ignore"):
        want = np.clip(np.rint(sums / step) + zero, 0, 255)
    assert np.abs(got - want)[~np.isnan(want)].max(initial=0) <= (scale == -0.03)


@pytest.mark.parametrize("quantised", [False, True])
@pytest.mark.parametrize(("depth", "bias"), [(70000, 0), (300, 2**31 - 1), (300, 2**30)])
def test_sums_beyond_32_bits(depth, bias, quantised):
    graph = Graph(0, dyadic=True)
    graph.x = np.full((2, depth), 255, np.float32)
    weights = graph.add("DequantizeLinear", np.full((3, depth), 127, np.int8), np.float32(1))
    biases = graph.add("DequantizeLinear", np.full(3, bias, np.int32), np.float32(1))
    y = graph.add("Gemm", graph.pair("x", (np.float32(1), np.uint8(0))), weights, biases, transB=1)
    got = run_in_process(*graph.ended(graph.pair(y, (np.float32(2**25), np.int8(0))) if quantised else y))["y"]
    exact = depth * 255 * 127 + bias
    np.testing.assert_allclose(got, round(exact / 2**25) * 2**25 if quantised else exact, rtol=2e-7)
