"""Settings that must be in place before TensorFlow and ONNX Runtime are imported, and shared fixtures."""

import os
from pathlib import Path

import numpy as np
import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")
# Only with oneDNN does TensorFlow compute channels-first and dilated transposed convolutions on a CPU.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def pytest_addoption(parser):
    parser.addoption("--graphs", type=int, default=1, help="multiplies the number of random graphs of Keras layers")


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Works in an empty folder, and writes bytes, an array or a mapping of arrays there. Returns the file's path."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        with open(name, "wb") as file:
            if isinstance(content, bytes):
                file.write(content)
            elif isinstance(content, dict):
                np.savez(file, **content)
            else:
                np.save(file, content)
        return Path(name)

    return write
