"""Reading the model of a session, with what its options say about that."""

import dataclasses
import os
from pathlib import Path

import numpy as np

from ._commands import write
from ._errors import ArgumentError, FileError, ModelLoadCanceled, UnsupportedError, raised_as
from ._evidence import Evidence
from ._load import ModelLike, ReadOptions, is_live, load, source_of
from ._metadata import Declarations
from ._model import Model, Source
from ._options import SessionOptions

_DATA_FOLDER = "session.model_external_initializers_file_folder_path"
_DATA_FILE = "session.optimized_model_external_initializers_file_name"


def stop_if_cancelled(options: SessionOptions) -> None:
    if options._load_is_cancelled:
        raise ModelLoadCanceled("the session was not made, since the options' load cancellation flag is set")


def _with_weights_given(source: Source, options: SessionOptions) -> Source:
    content = source.content
    folder = options._entries.get(_DATA_FOLDER)
    if folder and isinstance(content, str) and Path(folder).resolve() != Path(content).parent.resolve():
        raise UnsupportedError(f"{_DATA_FOLDER} is {folder}, but external data must lie in the model's folder")
    if options._files:
        with raised_as(FileError, "the model cannot be read"):
            own = Path(content).read_bytes() if isinstance(content, str) else content
        name = max(options._files, key=len).replace("/", "") + ".onnx"  # so that it differs from all others
        labelled = source.but(label=content if isinstance(content, str) else "the model")
        source = dataclasses.replace(labelled, content=name, files={**options._files, name: own})
    initializers = {name: np.array(value) for name, value in options._initializers.items()}
    return dataclasses.replace(source, initializers=initializers or None)


def _pinned(model: Model, options: SessionOptions) -> Model:
    shapes = Declarations(model).pinned_shapes(options._sizes_by_name, options._sizes_by_denotation)
    if not shapes:
        return model
    source = model.source
    old_names = Model(source.but(rename_inputs=None)).inputs if source.options.get("rename_inputs") else model.inputs
    pinned = dict(source.shapes) if None not in source.shapes else {}
    for old, new in zip(old_names, model.inputs, strict=True):
        if new.name in shapes:
            pinned[old.name] = shapes[new.name]
    return Model(dataclasses.replace(source, shapes=pinned), model.original)


def _write_optimized(model: Model, options: SessionOptions) -> None:
    path = os.fspath(options.optimized_model_filepath)
    if options._entries.get("session.save_model_format", "ORT" if path.lower().endswith(".ort") else "") == "ORT":
        raise UnsupportedError(f"{path}: tauto writes an optimised model as ONNX, and not in the ORT format")
    external = bool(options._entries.get(_DATA_FILE))
    write(model, path, Evidence(model, None, None, None), format="onnx", external_data=external)


def open_model(given: ModelLike, read: ReadOptions, options: SessionOptions) -> Model:
    """Also writes the optimised model, if the options ask for it."""
    stop_if_cancelled(options)
    if not is_live(given):
        source = _with_weights_given(source_of(given, read), options)
        # A written model must keep its strings, and they are known by the names of the file's own ports.
        model = Model(source.but(numbers_texts=source.has_own_ports() and not options.optimized_model_filepath))
    elif options._initializers or options._files:
        raise ArgumentError("a live model has no initializers to replace")
    else:
        model = load(given, read)
    if options._sizes_by_name or options._sizes_by_denotation:
        model = _pinned(model, options)
    stop_if_cancelled(options)
    if options.optimized_model_filepath:
        _write_optimized(model, options)
    return model
