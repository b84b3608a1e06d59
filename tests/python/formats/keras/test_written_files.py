"""What people do with a written Keras file: train it, convert it back, and run it on another back end."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tauto as package
from project.test_manual import run_examples
from support import ROOT, assert_close, load, run, run_onnxruntime, tauto

from formats.keras.models import keras2, keras3, noise, predict, save, scramble
from formats.keras.target import assert_gives, written
from formats.onnx import support as onnx_models
from formats.onnx.support import ints, node

MODELS = ROOT / "tests/fuzz/models"


def classifier(folder):
    """A residual network of 32 by 32 images, as PyTorch exports one."""
    rng = np.random.default_rng(0)
    nodes = [
        node("Conv", "image w1", "a", pads=[1] * 4, strides=[2, 2], name="/conv1/Conv"),
        node("BatchNormalization", "a gamma beta mean variance", "b", name="/bn1/BatchNormalization"),
        node("Relu", "b", "c"),
        node("MaxPool", "c", "d", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
        node("Conv", "d w2", "e", pads=[1] * 4, name="/conv2/Conv"),
        node("Add", "e d", "f"),
        node("Flatten", "f", "g"),
        node("Gemm", "g w3 bias", "logits", transB=1, name="/fc/Gemm"),
    ]
    shapes = {"w1": (4, 3, 3, 3), "w2": (4, 4, 3, 3), "w3": (2, 256), "bias": (2,), "beta": (4,), "mean": (4,)}
    constants = {name: onnx_models.noise(rng, *shape) / 8 for name, shape in shapes.items()}
    constants |= {"gamma": np.ones(4, np.float32), "variance": np.ones(4, np.float32)}
    inputs = {"image": noise(2, 3, 32, 32)}
    source = onnx_models.model(nodes, inputs, constants, dynamic=(0,), outputs="logits")
    onnx_models.wanted_of(source, inputs, onnx_models.by_onnxruntime)
    return onnx_models.save(source, folder).rename(folder / "classifier.onnx")


def test_a_classifier_is_fine_tuned_and_converted_back(tmp_path):
    model = written(classifier(tmp_path), tmp_path)
    labels = np.arange(16) % 2
    images = noise(16, 3, 32, 32) + labels.reshape(-1, 1, 1, 1).astype(np.float32)
    before = [np.array(weight) for weight in model.weights]
    model.compile("adam", keras3.losses.SparseCategoricalCrossentropy(from_logits=True))
    losses = [model.train_on_batch(images, labels) for _ in range(12)]
    assert losses[-1] < losses[0] / 2
    assert not any(np.array_equal(old, new) for old, new in zip(before, model.weights, strict=True))

    tauto("convert", save(model, tmp_path / "tuned.keras"), tmp_path / "tuned.onnx")
    assert_close(run_onnxruntime(tmp_path / "tuned.onnx", {"image": images}), predict(model, {"image": images}))


def test_the_guide(tmp_path, monkeypatch):
    classifier(tmp_path)
    old = keras2.Sequential([keras2.Input((5, 2)), keras2.layers.LSTM(3, recurrent_activation="hard_sigmoid")])
    save(old, tmp_path / "old.h5")
    monkeypatch.chdir(tmp_path)
    run_examples("docs/guides/fine-tune.md", tmp_path)


ON_JAX = """
import sys, keras, numpy as np
assert keras.backend.backend() == "jax"
for path in sys.argv[1:]:
    np.save(path + ".y.npy", keras.saving.load_model(path).predict_on_batch(np.load(path + ".x.npy")))
"""


def test_jax_compiles_the_file_and_gives_the_same(tmp_path):
    rng = np.random.default_rng(0)
    nodes = [
        node("Gather", "table x", "words"),
        node("Shape", "x", "steps", start=1),
        node("Slice", "positions front steps", "used"),
        node("Add", "words used", "sum"),
        node("Transpose", "sum", "first", perm=[1, 0, 2]),
        node("LSTM", "first w r", hidden_size=3, direction="bidirectional"),
    ]
    shapes = {"table": (9, 2), "positions": (8, 2), "w": (2, 12, 2), "r": (2, 12, 3)}
    constants = {name: onnx_models.noise(rng, *shape) for name, shape in shapes.items()} | {"front": ints(0)}
    words = {"x": rng.integers(0, 9, (2, 5))}
    text = onnx_models.model(nodes, words, constants, dynamic=(0, 1))
    onnx_models.wanted_of(text, words, onnx_models.by_onnxruntime)
    cases = {tmp_path / "images.keras": (classifier(tmp_path), {"image": noise(3, 3, 32, 32)})}
    cases[tmp_path / "text.keras"] = onnx_models.save(text, tmp_path), words
    for path, (source, inputs) in cases.items():
        tauto("convert", source, path)
        np.save(f"{path}.x.npy", *inputs.values())
    settings = {"KERAS_BACKEND": "jax", "PYTHONPATH": str(Path(sys.prefix, "jax"))}  # see scripts/requirements-jax.txt
    subprocess.run([sys.executable, "-c", ON_JAX, *cases], env=os.environ | settings, check=True)
    for path, (source, inputs) in cases.items():
        assert_close(np.load(f"{path}.y.npy"), *run_onnxruntime(source, inputs).values())


@pytest.mark.sanitized
@pytest.mark.parametrize("name", ["model.onnx", "model.h5", "model.keras", "model.pb", "model.tflite", "saved_model"])
def test_every_format_gives_the_same_bytes_each_time(name, tmp_path):
    paths = [tmp_path / "first.keras", tmp_path / "second.keras"]
    for path in paths:
        assert "checked: read back" in tauto("convert", MODELS / name, path).stdout
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_the_example_in_python_and_in_float16(tmp_path):
    example = ROOT / "examples/unet"
    inputs, wanted = {"image": np.load(example / "sample.npy")}, load(example / "expected.npz")
    (tmp_path / "kept.keras").write_bytes(package.convert(example / "unet.keras", to="keras").to_bytes())
    assert_gives(keras3.saving.load_model(tmp_path / "kept.keras"), [inputs], [wanted])
    half = written(example / "unet.keras", tmp_path, "--float16")
    assert "float16" in {weight.dtype for weight in half.weights}
    assert_gives(half, [inputs], [wanted], tolerance=5e-2)


def test_an_earlier_output_is_replaced_but_no_model_that_keras_saved(tmp_path):
    source, path = classifier(tmp_path), tmp_path / "out.keras"
    for _ in range(2):
        tauto("convert", source, path)
    trained = save(scramble(keras3.saving.load_model(path)), path).read_bytes()
    assert "Keras has saved" in tauto("convert", source, path, status=2).stderr
    assert path.read_bytes() == trained
    assert list(run(path, {"image": noise(1, 3, 32, 32)})) == ["fc_Gemm"]
