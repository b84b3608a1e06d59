"""Seeded random networks as TFLite files for each target, against ONNX Runtime on the source."""

import os

import numpy as np
import pytest
import tauto
from engine.networks import random_network
from engine.qdq import Graph
from support import assert_close

from formats.onnx.support import by_onnxruntime
from formats.tflite.target import (
    REFERENCE,
    XNNPACK,
    by_micro,
    by_tauto,
    check_tflite,
    serving,
    unpack,
    write,
)

SEEDS = range(int(os.environ.get("TAUTO_TEST_GRAPHS", "40")))


def network(seed):
    source, x = random_network(seed)
    return source.SerializeToString(), {"x": x}, by_onnxruntime(source, {"x": x})


@pytest.mark.parametrize("seed", SEEDS)
def test_for_the_cpu(seed):
    source, feed, want = network(seed)
    check_tflite(source, [feed], [want], 5e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_for_the_gpu(seed):
    source, feed, want = network(seed)
    options = {"target": "tflite-gpu", "shape": feed["x"].shape}
    check_tflite(source, [feed], [want], 5e-5, **options)
    if max(y.ndim for y in want.values()) > 4:
        return  # an output keeps its shape
    content, _ = write(source, **options)
    assert max(len(tensor.shape) for tensor in unpack(content).subgraphs[0].tensors) <= 4
    assert tauto.check(content, target="tflite-gpu")["findings"] == []


@pytest.mark.parametrize("seed", SEEDS)
def test_for_micro(seed):
    source, feed, want = network(seed)
    assert_close(by_micro(write(source, target="tflite-micro", shape=feed["x"].shape)[0], feed), want, 5e-5)


def assert_same_levels(got, want):
    """Floats between the integer layers may differ in their last bits."""
    assert_close(got, want, 1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_quantised_graphs_keep_their_meaning_and_run_like_the_reference_kernels(seed):
    source, feed = Graph(seed, dyadic=False).grow(2)
    content, _ = write(source.SerializeToString())
    want, exact = by_onnxruntime(source, feed)["y"], serving(content, REFERENCE)(**feed)
    assert_same_levels(by_tauto(content, feed), exact)
    for got in (exact["y"], serving(content, XNNPACK)(**feed)["y"]):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        assert np.abs(got - want).mean() <= 0.02 * np.abs(want).max()


@pytest.mark.parametrize("seed", SEEDS)
def test_quantised_graphs_run_like_micro_on_request(seed):
    source, feed = Graph(seed, dyadic=False).grow(3)
    content, _ = write(source.SerializeToString(), target="tflite-micro", shape=feed["x"].shape)
    assert_same_levels(by_tauto(content, feed, rounding="micro"), by_micro(content, feed))
