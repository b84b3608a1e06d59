"""tf2onnx's command line. It needs neither TensorFlow nor onnx."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from ..._commands import write
from ..._errors import ArgumentError, CheckError, Error
from ..._evidence import Evidence
from ..._load import ReadOptions, load
from ..._model import Model
from .._refusals import refuse
from . import _common
from ._common import words

_INPUT = re.compile(r"([^,\[\]]+)(?:\[(-?\d+(?:,-?\d+)*)\])?(?:,|$)")
_REFUSED_WITH_VALUE = ("--tfjs", "--custom-ops", "--load_op_libraries")
_REFUSED_SWITCHES = ("--use-graph-names",)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tauto.compat.tf2onnx.convert", description="Converts a model to ONNX.")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--saved-model", metavar="FOLDER")
    source.add_argument("--keras", metavar="FILE")
    source.add_argument("--graphdef", "--input", metavar="FILE")
    source.add_argument("--checkpoint", metavar="FILE.meta")
    source.add_argument("--tflite", metavar="FILE")
    add = parser.add_argument
    add("--output", metavar="FILE", help="without it the model is only checked")
    add("--opset", type=int, help=f"{_common.DEFAULT_OPSET} by default")
    add("--inputs", metavar="NAMES", help="each may have a shape, as in x:0[-1,28,28,3]")
    for flag in ("--outputs", "--rename-inputs", "--rename-outputs", "--inputs-as-nchw", "--outputs-as-nchw"):
        add(flag, metavar="NAMES")
    add("--ignore_default", metavar="NAMES", help="PlaceholderWithDefault nodes that become inputs")
    add("--use_default", metavar="NAMES", help="PlaceholderWithDefault nodes that keep their default")
    add("--tag", help="of a SavedModel's graph")
    add("--signature_def", metavar="NAME")
    add("--concrete_function", type=int, metavar="N", help="a trace of the SavedModel's __call__, counted from 0")
    add("--large_model", action="store_true", help="write a zip archive, with the weights beside the model")
    add("--dequantize", action="store_true", help="write the float model that a quantised TFLite model stands for")
    add("--output_frozen_graph", metavar="FILE.pb", help="write the model as a frozen GraphDef as well")
    add("--target", help="tensorrt")
    add("--extra_opset", metavar="DOMAIN:VERSION", help="no effect, since only standard operators are written")
    add("--continue_on_error", action="store_true", help="no effect, since a model is converted whole or not at all")
    add("--verbose", "-v", action="count", help="print tauto's report")
    add("--debug", action="store_true", help="the same")
    for flag in (*_REFUSED_WITH_VALUE, *_REFUSED_SWITCHES):
        add(flag, action="store_true" if flag in _REFUSED_SWITCHES else "store", help="not supported")
    return parser


def _split_inputs(text: str) -> dict[str, list[int | None] | None]:
    if _INPUT.sub("", text):
        raise ArgumentError(f"--inputs {text} is not of the form x:0,y:0[-1,28,28,3]")
    return {name: [int(size) for size in sizes.split(",")] if sizes else None for name, sizes in _INPUT.findall(text)}


def _read(args: argparse.Namespace, path: str) -> Model:
    inputs = _split_inputs(args.inputs or "")
    defaults = {name.removesuffix(":0") for name in words(args.use_default)}
    inputs = {name: sizes for name, sizes in inputs.items() if name.removesuffix(":0") not in defaults}
    fed = {name.removesuffix(":0") for name in inputs}
    if unfed := [name for name in words(args.ignore_default) if name.removesuffix(":0") not in fed]:
        raise ArgumentError(f"--ignore_default makes {unfed[0]} an input, so --inputs must list it")
    shapes = {name: sizes for name, sizes in inputs.items() if sizes}
    signature = args.signature_def if args.concrete_function is None else f"__call__:{args.concrete_function + 1}"
    read: ReadOptions = {"signature": signature, "tag": args.tag, "dequantize": args.dequantize}
    if args.keras or args.tflite:
        # A Keras layer is known without ":0", and the file may lack the shape of one that is fed.
        given = [name.removesuffix(":0") if args.keras else name for name in inputs]
        outputs = [name.removesuffix(":0") if args.keras else name for name in words(args.outputs)]
        early = {name.removesuffix(":0"): sizes for name, sizes in shapes.items()} if args.keras else None
        cut = _common.load_cut(path, given, outputs, {**read, "shape": early})
        return cut if args.keras else _common.pinned(cut, shapes)
    return load(path, {**read, "inputs": list(inputs), "outputs": args.outputs, "shape": shapes})


def _convert(args: argparse.Namespace) -> None:
    names = [flag[2:].replace("-", "_") for flag in (*_REFUSED_WITH_VALUE, *_REFUSED_SWITCHES)]
    refuse(**{name: getattr(args, name) for name in names})
    if not (path := args.saved_model or args.keras or args.graphdef or args.checkpoint or args.tflite):
        raise ArgumentError("give one of --saved-model, --keras, --graphdef, --checkpoint and --tflite")
    layouts = args.inputs_as_nchw, args.outputs_as_nchw
    renames = words(args.rename_inputs), words(args.rename_outputs)
    model = _read(args, path)
    converted = _common.convert(model, args.opset, *layouts, args.target, args.large_model, *renames)
    if args.output_frozen_graph:
        Path(args.output_frozen_graph).absolute().parent.mkdir(parents=True, exist_ok=True)
        write(model, args.output_frozen_graph, Evidence(model, None, None, None), format="graphdef")
    if args.output:
        _common.save(converted, args.output)
    notes = [f"note: {note}" for note in converted.report["notes"]]
    lines = [
        *([converted.report.text] if args.verbose or args.debug else notes),
        f"inputs: {[port.name for port in converted.model.inputs]}",
        f"outputs: {[port.name for port in converted.model.outputs]}",
        f"wrote {args.output}" if args.output else "converted, but not written: give --output",
    ]
    print(*lines, sep="\n", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status, which is that of `tauto convert`."""
    try:
        _convert(_parser().parse_args(arguments))
    except (Error, OSError, MemoryError) as error:
        print(f"tauto: {error}", file=sys.stderr)
        return 1 if isinstance(error, CheckError) else 2
    return 0
