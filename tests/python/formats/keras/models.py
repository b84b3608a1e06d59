"""Building models in real Keras 2 and 3, comparing tauto with them, and editing their files."""

import json
import os
import warnings
import zipfile
from collections import Counter

import h5py
import keras as keras3
import numpy as np
import onnx
import pytest
import tf_keras as keras2
from support import assert_close, run, run_onnxruntime, tauto

from formats.keras.target import check_keras

both_versions = pytest.mark.parametrize("keras", [keras2, keras3], ids=["keras2", "keras3"])
both_files = pytest.mark.parametrize("suffix", [".h5", ".keras"])
both_layouts = pytest.mark.parametrize("data_format", ["channels_last", "channels_first"])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 1.5, shape).astype(np.float32)


def gapped_words(length=6):
    """Rows of words in which 0 stands nowhere, at the end, at the start, here and there, and everywhere."""
    words = np.random.default_rng(length).integers(1, 9, (5, length), np.int32)
    words[1, -2:] = words[2, :2] = words[3, 1::2] = words[4] = 0
    return words


def image_shape(sizes, channels, data_format):
    return (*sizes, channels) if data_format == "channels_last" else (channels, *sizes)


def scramble(model):
    """Makes every weight differ from every other, so that one in the wrong place shows."""
    rng = np.random.default_rng(1)
    for weight in model.weights:
        positive = "variance" in weight.name
        weight.assign(rng.uniform(0.5, 2, weight.shape) if positive else rng.normal(0, 0.5, weight.shape))
    return model


def tapping(keras, inputs, outputs):
    """A model of a nest of outputs. Each goes through a layer of its own, so that it has a name of its own."""
    outputs = keras3.tree.flatten(outputs)
    taps = [keras.layers.Identity(name=f"y{i}", dtype=getattr(y.dtype, "name", y.dtype)) for i, y in enumerate(outputs)]
    return keras.Model(inputs, [tap(y) for tap, y in zip(taps, outputs, strict=True)])


def branches(keras, shape, layers, dtype="float32"):
    """A model that gives its input "x" to each of the layers."""
    x = keras.Input(shape, name="x", dtype=dtype)
    return keras.Model(x, [layer(x) for layer in layers])


def save(model, path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that HDF5 is a legacy format
        model.save(str(path))
    return path


def predict(model, inputs, names=None, traced=False):
    """Keras's outputs by name. `inputs` is in the model's order.

    A plain call is much quicker than the traced one of `predict()`, but Keras 3 then does not cast the inputs of its
    preprocessing layers.
    """
    arrays = list(inputs.values())
    given = inputs if isinstance(getattr(model, "input", None), dict) else arrays if len(arrays) > 1 else arrays[0]
    outputs = keras3.tree.flatten(model.predict_on_batch(given) if traced else model(given, training=False))
    return dict(zip(names or model.output_names, map(np.asarray, outputs), strict=True))


def check(model, folder, *samples, names=None, suffixes=(".h5", ".keras"), tolerance=2e-5, traced=False):
    """Requires Keras's outputs from tauto for each kind of file, and from ONNX Runtime. Returns how many there are."""
    paths = [save(scramble(model), folder / f"model{suffix}") for suffix in suffixes]
    converted = folder / "model.onnx"
    tauto("convert", paths[-1], converted)
    for inputs in samples:
        want = predict(model, inputs, names, traced)
        for path in paths:
            assert_close(run(path, inputs), want, tolerance)
        assert_close(run_onnxruntime(converted, inputs), want, tolerance)
        if os.environ.get("TAUTO_TEST_TARGET") == "keras":
            check_keras(paths[-1], [inputs], [want], tolerance)
    return len(want)


def operators(folder):
    """How often each operator occurs in the file that `check` has converted."""
    return Counter(node.op_type for node in onnx.load(folder / "model.onnx").graph.node)


def refusal(path):
    """The message with which a conversion fails."""
    output = path.with_name("refused.onnx")
    message = tauto("convert", path, output, status=2).stderr
    assert path.name in message
    assert not output.exists()
    return message


def edit_archive(path, change, compression=zipfile.ZIP_STORED):
    """Lets `change` alter the entries, a dictionary of bytes."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(entries)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def edit_config(path, change):
    """Lets `change` alter the serialised model, in either kind of file."""

    def changed(text):
        model = json.loads(text)
        change(model)
        return json.dumps(model)

    if zipfile.is_zipfile(path):
        return edit_archive(path, lambda entries: entries.update({"config.json": changed(entries["config.json"])}))
    with h5py.File(path, "r+") as file:
        file.attrs["model_config"] = changed(file.attrs["model_config"])
    return path


def entry_of(model, name):
    return next(layer for layer in model["config"]["layers"] if layer["config"]["name"] == name)
