#!/usr/bin/env python3
"""Time convolutional ONNX models, converted to SavedModels, beside the same nets written natively in Keras.

Each net is rebuilt from Keras layers with the same weights, in Keras 2 and in Keras 3, and saved. All three SavedModels
are loaded into one TensorFlow and take turns. The converted one gets its channels first, so its time includes the
transposes at its edges. The ratio is its median over that of the faster Keras. $TAUTO names the command.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
MOST_RATIO = 1.1


def padded(layers: ModuleType, x: Any, given: dict[str, Any]) -> tuple[Any, str]:
    """The input and the padding that a Keras user would give the layer. A pool's input must not be negative."""
    top, left, bottom, right = pads = given.get("pads", [0] * 4)
    if not any(pads):
        return x, "valid"
    if given["strides"] == [1, 1] and pads == [size // 2 for size in given["kernel_shape"]] * 2:
        return x, "same"
    return layers.ZeroPadding2D(((top, bottom), (left, right)))(x), "valid"


def native_node(layers: ModuleType, node: onnx.NodeProto, inputs: list[Any]) -> Any:
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    x, weights = inputs[0], inputs[1:]
    if node.op_type == "Conv":
        x, padding = padded(layers, x, given)
        window = {"kernel_size": given["kernel_shape"], "strides": given["strides"], "padding": padding}
        depthwise = given["group"] > 1
        layer = layers.DepthwiseConv2D(**window) if depthwise else layers.Conv2D(len(weights[0]), **window)
        weights[0] = weights[0].transpose((2, 3, 0, 1) if depthwise else (2, 3, 1, 0))
    elif node.op_type == "ConvTranspose":
        layer = layers.Conv2DTranspose(weights[0].shape[1], given["kernel_shape"], given["strides"])
        weights[0] = weights[0].transpose(2, 3, 1, 0)
    elif node.op_type == "Gemm":
        layer = layers.Dense(weights[0].shape[1])
    elif node.op_type == "MaxPool":
        x, padding = padded(layers, x, given)
        return layers.MaxPooling2D(given["kernel_shape"], given["strides"], padding)(x)
    elif node.op_type in ("Add", "Concat"):
        return (layers.Add() if node.op_type == "Add" else layers.Concatenate())(inputs)
    elif node.op_type == "Clip":
        return layers.ReLU(float(weights[1]))(x)
    elif node.op_type in ("GlobalAveragePool", "Flatten"):
        return layers.Flatten()(x) if node.op_type == "Flatten" else layers.GlobalAveragePooling2D()(x)
    else:
        return layers.Activation(node.op_type.lower())(x)
    y = layer(x)
    layer.set_weights(weights)
    return y


def save_native(keras: ModuleType, graph: onnx.GraphProto, shape: tuple[int, ...], folder: Path) -> None:
    import tensorflow as tf

    values: dict[str, Any] = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    x = values[graph.input[0].name] = keras.Input(shape[1:], batch_size=shape[0])
    for node in graph.node:
        values[node.output[0]] = native_node(keras.layers, node, [values[name] for name in node.input])
    module = tf.Module()
    module.net = keras.Model(x, values[graph.output[0].name])
    serve = tf.function(lambda x: module.net(x, training=False)).get_concrete_function(tf.TensorSpec(shape))
    tf.saved_model.save(module, str(folder), signatures=serve)


def opened(folder: Path, x: np.ndarray) -> Callable[[], np.ndarray]:
    import tensorflow as tf

    loaded, tensor = tf.saved_model.load(str(folder)), tf.constant(x)
    return lambda: next(iter(loaded.signatures["serving_default"](tensor).values())).numpy()


def race(path: Path, work: Path, rounds: int, clock: Callable[[], float]) -> bool:
    import keras
    import tf_keras

    graph = onnx.load(str(path)).graph
    first = np.random.default_rng(0).standard_normal(
        [dim.dim_value for dim in graph.input[0].type.tensor_type.shape.dim]
    )
    first = first.astype(np.float32)
    last = np.ascontiguousarray(np.moveaxis(first, 1, -1))
    command = [
        os.environ.get("TAUTO", "tauto"),
        "convert",
        str(path),
        str(work / "tauto"),
        "--to",
        "savedmodel",
        "--json",
    ]
    transposes = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["operators"].get(
        "Transpose", 0
    )
    nets = {"tauto": opened(work / "tauto", first)}
    for name, module in {"Keras 2": tf_keras, "Keras 3": keras}.items():
        save_native(module, graph, last.shape, work / name)
        nets[name] = opened(work / name, last)
    results = [net() for net in nets.values()]
    got = np.moveaxis(results[0], 1, -1)
    for want in results[1:]:
        np.testing.assert_allclose(got, want, rtol=0, atol=2e-5 * np.abs(want).max())
    times: dict[str, list[float]] = {name: [] for name in nets}
    for turn in range(rounds + 2):
        for name in np.roll(list(nets), turn):
            start = clock()
            nets[name]()
            times[name].append(clock() - start)
    own, *others = medians = [1000 * statistics.median(each[2:]) for each in times.values()]
    figures = ", ".join(f"{name} {median:.1f} ms" for name, median in zip(nets, medians, strict=True))
    print(f"{path.stem}: {figures}, ratio {own / min(others):.2f}, transposes {transposes}", flush=True)
    return bool(own <= MOST_RATIO * min(others) and transposes <= len(graph.input) + len(graph.output))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path, help="ONNX files with one input of fixed size")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine: count the process's CPU time")
    options = parser.parse_args()
    held = True
    for path in options.models:
        with tempfile.TemporaryDirectory() as work:
            held &= race(path, Path(work), options.rounds, time.process_time if options.cpu_time else time.perf_counter)
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
