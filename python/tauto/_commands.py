"""The commands as functions. Their keyword arguments are named after its flags."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from . import _library, _scratch
from ._errors import ArgumentError, Error, UnsupportedError
from ._evidence import Arrays, Evidence
from ._load import ModelLike, ReadOptions, check_keywords, is_live, load, source_of
from ._model import Model, Names, join, report_on_file
from ._pictures import Numbers, Resize, feed_options
from ._results import Check, Conversion, Report, Verification
from ._samples import Feeder, Samples

if TYPE_CHECKING:
    from typing_extensions import Unpack

FilePath = str | os.PathLike[str]
Target = Literal["onnx", "tensorrt", "tflite", "tflite-gpu", "tflite-micro"]
Ports = Literal["float32", "int8", "uint8"]
Precision = Literal["float32", "tf32", "float16", "bfloat16"]


def write(
    model: Model,
    path: FilePath | None,
    evidence: Evidence,
    seed: int = 0,
    report: FilePath | None = None,
    **fields: Any,
) -> Conversion:
    """`fields` are those of tauto_convert_options."""
    if path is None and (fields.get("format") == "savedmodel" or fields.get("external_data")):
        raise ArgumentError("a model of several files needs a path")
    if not fields.get("no_verify"):
        evidence.ask_the_original(seed)
    results, checking = evidence.results(), ctypes.pointer(evidence.options(seed=seed, page=report))
    options = _library.ConvertOptions(
        style=_library.AS_BOTH, verify=checking, against=results, against_count=len(results), **fields
    )
    return save(_library.model_convert, model, path, options)


def save(writer: Callable[..., Any], model: Model, path: FilePath | None, options: object) -> Conversion:
    """Calls one of the library's functions that write a model. Without a path the result is kept in memory."""
    if path is not None:
        data = _library.report_of(writer, model.handle, _library.encode(path), options)
        return Conversion(data, os.path.abspath(path), None)
    with _scratch.folder() as folder:
        file = Path(folder, "model")
        try:
            data = _library.report_of(writer, model.handle, _library.encode(file), options)
        except Error as error:
            error.args = (str(error).removeprefix(f"{file}: "),)
            raise
        if "external_data" in data:
            raise ArgumentError("a model of more than 2 GB needs a path")
        data |= {"output": None, "text": data["text"].replace(f"wrote {file}", "in memory")}
        return Conversion(data, None, file.read_bytes())


def convert(
    model: ModelLike,
    path: FilePath | None = None,
    *,
    to: Literal["onnx", "tflite", "keras", "savedmodel", "graphdef"] | None = None,
    opset: int | None = None,
    exact: bool = False,
    float16: bool = False,
    external_data: bool = False,
    target: Target | None = None,
    ports: Ports | None = None,
    inputs_as_nchw: Names | None = None,
    outputs_as_nchw: Names | None = None,
    inputs_as_nhwc: Names | None = None,
    outputs_as_nhwc: Names | None = None,
    verify: bool = True,
    feed: Arrays | None = None,
    against: Arrays | None = None,
    precision: Precision | None = None,
    seed: int = 0,
    report: FilePath | None = None,
    **read: Unpack[ReadOptions],
) -> Conversion:
    """Optimises a model and writes it to `path`, or without one keeps it in memory.

    The path's extension picks the format, unless it has none: .onnx, .tflite, .keras or .pb. A SavedModel is a
    folder, and needs `to`.

    Unless `verify` is off, the result is read back and compared with the source. A live model is also run, on `feed` or
    on made-up inputs, and its outputs must be matched; for a file, `against` gives such outputs. A difference beyond
    rounding raises CheckError, and nothing is written.

    With `float16` the model stores and computes in float16 wherever that does no harm, and `feed` gives the samples
    that tell where. The result's "float16" names what stayed in float32, and has the outputs' error.
    """
    check_keywords(read, convert)
    loaded = load(model, read)
    return write(
        loaded,
        path,
        Evidence(loaded, feed, against, precision),
        seed,
        report,
        format=to,
        opset=opset or 0,
        exact=exact,
        float16=float16,
        inputs_are_made_up=feed is None,
        external_data=external_data,
        target=target,
        ports=ports,
        inputs_as_nchw=join(inputs_as_nchw),
        outputs_as_nchw=join(outputs_as_nchw),
        inputs_as_nhwc=join(inputs_as_nhwc),
        outputs_as_nhwc=join(outputs_as_nhwc),
        no_verify=not verify,
    )


def optimize(
    model: ModelLike,
    path: FilePath | None = None,
    *,
    opset: int | None = None,
    exact: bool = False,
    external_data: bool = False,
    verify: bool = True,
    feed: Arrays | None = None,
    **read: Unpack[ReadOptions],
) -> Conversion:
    """Simplifies an ONNX model and reports what has changed. Unknown operators pass through.

    A model of another format is converted to ONNX, which optimises it too.
    """
    check_keywords(read, optimize)
    loaded = load(model, read, keep_unknown=True)
    is_onnx = not loaded.original and describe(loaded)["format"] == "onnx"
    fields = {"opset": opset or 0, "exact": exact, "external_data": external_data, "no_verify": not verify}
    return write(loaded, path, Evidence(loaded, feed, None, None), 0, None, list_changes=is_onnx, **fields)


def quantize(
    model: ModelLike,
    path: FilePath | None = None,
    *,
    calibration: FilePath | Samples | None = None,
    pixels: tuple[float, float] | None = None,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    bgr: bool = False,
    resize: Resize | None = None,
    pad: bool = False,
    min_snr: float | None = None,
    to: Literal["onnx", "tflite"] | None = None,
    opset: int | None = None,
    external_data: bool = False,
    target: Target | None = None,
    ports: Ports | None = None,
    inputs_as_nchw: Names | None = None,
    outputs_as_nchw: Names | None = None,
    inputs_as_nhwc: Names | None = None,
    outputs_as_nhwc: Names | None = None,
    verify: bool = True,
    report: FilePath | None = None,
    **read: Unpack[ReadOptions],
) -> Conversion:
    """Writes a model to `path` as ONNX or TFLite in 8 bits, or without a path keeps it in memory.

    `calibration` is real inputs: arrays whose first axis counts the samples, a .npz or .npy file of such arrays, a
    folder of such files, or an iterable that yields batches or single samples. It is read once, and memory does not
    grow with its length. Without it only the weights are quantised.

    It may also be a folder of PNG and JPEG files. `pixels` then gives the numbers for black and white, such as (0, 1),
    and it and the next five keywords mean what the command's flags do.

    The result's "quantization" has each output's signal-to-noise ratio on samples that were held out, and what each
    layer costs. With `min_snr` the costliest layers stay in float until every output has so many decibels; if all would
    have to, CheckError is raised. `report` is the path of an HTML page to write.
    """
    check_keywords(read, quantize)
    if path is None and external_data:
        raise ArgumentError("a model of several files needs a path")
    loaded = load(model, read)
    fields = {"opset": opset or 0, "external_data": external_data, "no_verify": not verify, "page": report}
    options = _library.QuantizeOptions(
        style=_library.AS_BOTH,
        min_snr=min_snr or 0,
        format=to,
        target=target,
        ports=ports,
        inputs_as_nchw=join(inputs_as_nchw),
        outputs_as_nchw=join(outputs_as_nchw),
        inputs_as_nhwc=join(inputs_as_nhwc),
        outputs_as_nhwc=join(outputs_as_nhwc),
        **fields,
    )
    options.pictures = ctypes.pointer(feed_options(pixels, mean, std, bgr, resize, pad))
    if calibration is None or isinstance(calibration, (str, os.PathLike)):
        options.calibration = None if calibration is None else _library.encode(calibration)
        return save(_library.model_quantize, loaded, path, options)
    feeder = Feeder(loaded, calibration)
    options.next_samples = feeder.callback
    try:
        return save(_library.model_quantize, loaded, path, options)
    finally:
        if feeder.raised:
            raise feeder.raised from feeder.raised.__cause__


def verify(
    a: ModelLike,
    b: ModelLike | None = None,
    *,
    feed: Arrays | None = None,
    against: Arrays | None = None,
    precision: Precision | None = None,
    seed: int = 0,
    report: FilePath | None = None,
    **read: Unpack[ReadOptions],
) -> Verification:
    """Whether `b`, or another engine's results `against` for the inputs `feed`, differ from `a` by more than rounding.

    A live model alone is compared with its own real outputs. The options for reading apply to `a`, and `stateless` to
    both. `report` is the path of an HTML page to write. A difference is no exception, but the verdict.

    With the precision "bfloat16" and nothing to compare with, it tells what that mode of a session costs on `feed`.
    """
    check_keywords(read, verify)
    if b is not None and against is not None:
        raise ArgumentError("give a second model or `against`, not both")
    first, verdict = load(a, read), ctypes.c_int()
    evidence = Evidence(first, feed, against, precision)
    if b is not None:
        options = evidence.options(seed=seed, page=report)
        second = load(b, {"stateless": read.get("stateless")})
        return Verification(_library.report_of(_library.model_verify, first.handle, second.handle, options, verdict))
    if precision == "bfloat16" and against is None:
        options = evidence.options(seed=seed, page=report)
        return Verification(_library.report_of(_library.model_verify_bfloat16, first.handle, None, options, verdict))
    evidence.ask_the_original(seed)
    results, options = evidence.results(), evidence.options(seed=seed, page=report)
    if not results:
        raise ArgumentError("there is nothing to compare with: give a second model, or `feed` and `against`")
    arguments = first.handle, results, len(results), options, verdict
    return Verification(_library.report_of(_library.model_verify_against, *arguments))


def describe(model: Model) -> Report:
    return Report(_library.report_of(_library.model_describe, model.handle, _library.AS_BOTH))


def inspect(model: ModelLike, **read: Unpack[ReadOptions]) -> Report:
    """A model's inputs, outputs and nodes, with shapes, parameters and FLOPs.

    A file with unsupported parts is described as far as it can be read, and the report has the key "refusal".
    """
    check_keywords(read, inspect)
    try:
        return describe(load(model, read))
    except UnsupportedError:
        if is_live(model):
            raise
        return Report(report_on_file(_library.inspect, source_of(model, read), _library.AS_BOTH))


def check(model: ModelLike, *, target: Target | None = None, **read: Unpack[ReadOptions]) -> Check:
    """Looks for what is invalid in a model, goes wrong in runtimes, or does not suit the target.

    A fault is no exception: the result is then false, and its "findings" name each one with its nodes.
    """
    check_keywords(read, check)
    source = load(model, read).source if is_live(model) else source_of(model, read)
    options = _library.CheckOptions(target=target, style=_library.AS_BOTH)
    return Check(report_on_file(_library.check, source, options, ctypes.c_bool()))


def limit_memory(size: int | None) -> None:
    """Bounds the bytes that tauto holds at one time in this process. A call that needs more raises MemoryError."""
    if size is not None and (size < 1 or ctypes.c_size_t(size).value != size):
        raise ArgumentError(f"the limit on memory cannot be {size} bytes")
    _library.limit_memory(size or 0)
