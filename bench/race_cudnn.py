"""Races the convolutions of the ten benchmark models on a GPU against cuDNN, in float32 without TF32.

tauto's times are those of `tauto bench --profile`, so they include the bias, the activation and what else is fused.
cuDNN's are of the convolution alone, by its best algorithm in its better layout.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import onnx
from architectures import ARCHITECTURES


def describe_layers(model: onnx.ModelProto) -> list[str]:
    """Each convolution as a line for cudnn_times."""
    values = [*model.graph.input, *model.graph.value_info, *model.graph.output]
    shapes = {value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim] for value in values}
    shapes |= {tensor.name: list(tensor.dims) for tensor in model.graph.initializer}
    lines = []
    for node in model.graph.node:
        if node.op_type not in ("Conv", "ConvTranspose"):
            continue
        given = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        backwards = node.op_type == "ConvTranspose"
        x, y = (shapes[name] for name in (node.input[0], node.output[0])[:: -1 if backwards else 1])
        kernel = shapes[node.input[1]][2:]
        rank = len(kernel)
        pads, strides = given.get("pads", [0] * 2 * rank), given.get("strides", [1] * rank)
        # cuDNN pads both ends alike. The larger padding gives the same sizes, and the same work.
        even = map(max, pads[:rank], pads[rank:])
        axes = zip(x[2:], y[2:], kernel, even, strides, given.get("dilations", [1] * rank), strict=True)
        numbers = [int(backwards), given.get("group", 1), x[0], x[1], y[1], rank, *(n for axis in axes for n in axis)]
        lines.append(" ".join(map(str, numbers)))
    return lines


def time_tauto(model: onnx.ModelProto, folder: Path) -> float:
    onnx.save(model, folder / "model.onnx")
    command = [os.environ.get("TAUTO", "tauto"), "bench", str(folder / "model.onnx"), "--device", "cuda"]
    report = json.loads(subprocess.check_output([*command, "--profile", "--seconds", "0.5", "--json"]))
    return float(sum(step["median_ms"] for step in report["steps"] if step["ops"].startswith("Conv")))


def time_cudnn(program: Path, lines: list[str]) -> tuple[float, float]:
    """The deterministic algorithms, and all."""
    distinct = sorted(set(lines))
    output = subprocess.check_output(program, input="".join(f"{line}\n" for line in distinct), text=True)
    times = dict(zip(distinct, (tuple(map(float, row.split())) for row in output.splitlines()), strict=True))
    return sum(times[line][0] for line in lines), sum(times[line][1] for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cudnn_times", type=Path, help="the program that a build with TAUTO_CUDA makes")
    program = parser.parse_args().cudnn_times
    print("| model | tauto, ms | cuDNN deterministic, ms | cuDNN, ms | ratio to deterministic |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, architecture in ARCHITECTURES.items():
        model = architecture.model()
        with tempfile.TemporaryDirectory() as folder:
            own = time_tauto(model, Path(folder))
        deterministic, fastest = time_cudnn(program, describe_layers(model))
        print(f"| {name} | {own:.3f} | {deterministic:.3f} | {fastest:.3f} | {deterministic / own:.2f} |", flush=True)


if __name__ == "__main__":
    main()
