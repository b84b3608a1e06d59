"""The engine's rewrites and fusions meet each other in random networks, which must give ONNX Runtime's answers."""

import numpy as np
import pytest
import tauto
from formats.onnx.support import by_onnxruntime

from engine.networks import random_network

SEEDS_IN_A_TEST = 50


def run(source, x, threads):
    options = tauto.SessionOptions()
    options.intra_op_num_threads = threads
    return tauto.InferenceSession(source, options).run(None, {"x": x})


def check_network(seed):
    network, x = random_network(seed)
    source = network.SerializeToString()
    truths = by_onnxruntime(network, {"x": x}).values()
    for y, threaded, expected in zip(run(source, x, 1), run(source, x, 3), truths, strict=True):
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        np.testing.assert_allclose(y, expected, rtol=0, atol=2e-5 * largest, err_msg=f"seed {seed}")
        assert y.tobytes() == threaded.tobytes(), f"seed {seed}"


@pytest.mark.parametrize("first", range(0, 200, SEEDS_IN_A_TEST))
def test_random_networks_agree_with_onnxruntime(first):
    for seed in range(first, first + SEEDS_IN_A_TEST):
        check_network(seed)
