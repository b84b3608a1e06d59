"""Turns a model or array file into an input for the fuzzer, as tests/fuzz/targets.h describes them."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

import h5py

SEPARATOR = b"\0~next part~\0"
LARGEST = 200_000
VARIABLES = ["variables/variables.index", "variables/variables.data-00000-of-00001"]


def _keras(config, release, weights):
    text = json.dumps({**json.loads(config), "keras_version": release}, separators=(",", ":"))
    return "keras", text.encode() + SEPARATOR + weights


def _archive(data):
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        if "config.json" not in file.namelist():
            return "numpy", data
        release = json.loads(file.read("metadata.json"))["keras_version"]
        return _keras(file.read("config.json"), release, file.read("model.weights.h5"))


def seed_of(path):
    """The target's name and its input."""
    if path.is_dir():
        return "savedmodel", SEPARATOR.join((path / name).read_bytes() for name in ["saved_model.pb", *VARIABLES])
    data = path.read_bytes()
    if data.startswith(b"PK"):
        return _archive(data)
    if data.startswith(b"\x89HDF"):
        with h5py.File(path) as file:
            release = file.attrs["keras_version"]
            return _keras(file.attrs["model_config"], release if isinstance(release, str) else release.decode(), data)
    if path.suffix.lower() in (".png", ".jpg", ".jpeg"):
        return "pictures", data
    return {".onnx": "onnx", ".pb": "graphdef", ".tflite": "tflite", ".npy": "numpy"}[path.suffix], data


def keep(arguments, folder):
    """Stores the small files that a command line names. Those that a test has damaged on purpose are left out."""
    for path in map(Path, arguments):
        try:
            if not (path.is_dir() or (path.is_file() and path.stat().st_size <= LARGEST)):
                continue
            target, content = seed_of(path)
        except (OSError, KeyError, TypeError, ValueError, RuntimeError, zipfile.BadZipFile):
            continue
        if len(content) <= LARGEST:
            Path(folder, target).mkdir(parents=True, exist_ok=True)
            Path(folder, target, hashlib.sha1(content).hexdigest()).write_bytes(content)
