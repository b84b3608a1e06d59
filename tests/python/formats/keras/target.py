"""Converts models to Keras 3, and runs them there."""

import json
import tempfile
import zipfile
from pathlib import Path

import keras
import numpy as np
from support import assert_close, tauto


def written(source, folder, *flags):
    """The model that Keras loads from tauto's conversion of a file, which lies in `folder` as written.keras."""
    path = Path(folder, "written.keras")
    tauto("convert", source, path, *flags)
    return keras.saving.load_model(path, safe_mode=True)


def classes(folder):
    """The classes of the layers and operations in that file, without the inputs. Operations start with "ops."."""
    with zipfile.ZipFile(Path(folder, "written.keras")) as archive:
        entries = json.loads(archive.read("config.json"))["config"]["layers"]
    names = [("ops." if ".ops." in entry["module"] else "") + entry["class_name"] for entry in entries]
    return [name for name in names if name != "InputLayer"]


def outputs_of(model, inputs):
    """The outputs as a list, for inputs by name that are in the model's order."""
    arrays = [keras.ops.convert_to_tensor(x) for x in inputs.values()]
    by_name = isinstance(model, keras.Model) and isinstance(getattr(model, "input", None), dict)
    given = dict(zip(inputs, arrays, strict=True)) if by_name else arrays if len(arrays) > 1 else arrays[0]
    return [keras.ops.convert_to_numpy(y) for y in keras.tree.flatten(model(given, training=False))]


def assert_gives(model, samples, wanted, tolerance=2e-5):
    for inputs, want in zip(samples, wanted, strict=True):
        assert_close(dict(zip(want, outputs_of(model, inputs), strict=True)), want, tolerance)


def check_keras(source, samples, wanted, tolerance=2e-5):
    """Requires Keras to get what is wanted from the converted model."""
    with tempfile.TemporaryDirectory() as folder:
        assert_gives(written(source, folder), samples, wanted, tolerance)


def trained_count(model):
    return sum(np.prod(weight.shape, dtype=int) for weight in model.trainable_weights)
