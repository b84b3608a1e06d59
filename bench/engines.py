"""Times one engine on one model. Each lap has a process of its own, so that engines share no threads and no memory."""

import importlib
import multiprocessing
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Inference = Callable[[dict[str, Array]], Sequence[Array]]

# ONNX Runtime then reports nothing to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

TITLES = {"tauto": "tauto", "onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
PROBES = 50_000
TOLERANCE = 1e-4
# Each engine rounds 8-bit and 16-bit numbers in its own way, so there only a gross error shows, in the mean.
COARSE_TOLERANCE = 0.35
PRECISIONS = ("float32", "bfloat16", "int8")


@dataclass(frozen=True)
class Probe:
    """An output's shape, and its elements at seeded places."""

    shape: tuple[int, ...]
    values: Array

    @staticmethod
    def of(output: Array) -> "Probe":
        places = np.random.default_rng(0).choice(output.size, min(output.size, PROBES), replace=False)
        return Probe(output.shape, output.flat[places].astype(np.float64))

    def agrees_with(self, expected: "Probe", coarsely: bool = False) -> bool:
        if self.shape != expected.shape:
            return False
        finite = np.isfinite(expected.values)
        if coarsely:
            error = np.linalg.norm(self.values[finite] - expected.values[finite])
            return bool(error <= COARSE_TOLERANCE * np.linalg.norm(expected.values[finite]))
        largest = np.abs(expected.values[finite]).max(initial=0)
        return np.allclose(self.values, expected.values, rtol=0, atol=TOLERANCE * largest, equal_nan=True)


@dataclass(frozen=True)
class Lap:
    seconds: float  # the median of the warm runs
    first_seconds: float  # from before the engine's import to its first result
    peak_bytes: int
    edge_bytes: int  # of the inputs and outputs
    probes: list[Probe]

    def agrees_with(self, expected: "Lap", coarsely: bool) -> bool:
        return len(self.probes) == len(expected.probes) and all(
            own.agrees_with(other, coarsely) for own, other in zip(self.probes, expected.probes, strict=True)
        )


def load(engine: str, model: Path, threads: int, precision: str = "float32") -> Inference:
    """ONNX Runtime has no bfloat16, and stays in float32."""
    if engine == "openvino":
        # With this module out of reach OpenVINO reports nothing to its makers.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    package = importlib.import_module(engine)
    if engine == "openvino":
        hints = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
        if precision != "bfloat16":  # which is OpenVINO's default where the processor has it
            hints["INFERENCE_PRECISION_HINT"] = "f32"
        compiled = package.Core().compile_model(str(model), "CPU", hints)
        return lambda inputs: compiled(inputs, share_inputs=True, share_outputs=True).to_tuple()
    options = package.SessionOptions()
    options.intra_op_num_threads = threads
    if engine == "tauto" and precision == "bfloat16":
        options.precision = precision
    session = package.InferenceSession(str(model), options, ["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


def peak_bytes() -> int:
    """Not getrusage's figure, which starts from the parent's."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def run_lap(engine: str, model: Path, input_file: Path, threads: int, seconds: float, precision: str) -> Lap:
    with np.load(input_file) as archive:
        inputs = dict(archive)
    start = time.perf_counter()
    infer = load(engine, model, threads, precision)
    infer(inputs)
    first_seconds = time.perf_counter() - start
    infer(inputs)
    marks = [time.perf_counter()]
    while len(marks) <= 3 or marks[-1] - marks[0] < seconds:
        infer(inputs)
        marks.append(time.perf_counter())
    peak = peak_bytes()
    outputs = infer(inputs)
    edge_bytes = sum(array.nbytes for array in (*inputs.values(), *outputs))
    return Lap(statistics.median(np.diff(marks).tolist()), first_seconds, peak, edge_bytes, [*map(Probe.of, outputs)])


def run_lap_apart(engine: str, model: Path, input_file: Path, threads: int, seconds: float, precision: str) -> Lap:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(run_lap, engine, model, input_file, threads, seconds, precision).result()
