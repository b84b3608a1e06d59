"""Races tauto against the installed ones of ONNX Runtime and OpenVINO, and prints a table in Markdown.

All engines get the same ONNX file, inputs and number of threads. They take turns, each lap in a new process, and every
figure is an engine's best. The ratio is the fastest peer's time over tauto's. The limit is the time that a model's
FLOPs take at the measured multiply-add peak, or its inputs, outputs and weights at the measured memory bandwidth,
whichever is longer; an algorithm that needs fewer or narrower multiplications can pass 100% of it.

The exit status is 1 if tauto or every peer fails on a model, or if a peer's outputs differ from tauto's.
"""

import argparse
import importlib.metadata
import importlib.util
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import chart
import numpy as np
from engines import PRECISIONS, TITLES, Lap, run_lap_apart

HERE = Path(__file__).resolve().parent
PEERS = [engine for engine in TITLES if engine != "tauto"]
VECTORS = {"amx": "avx512", "avx-vnni": "avx2"}  # the other instruction sets are named after their vectors


@dataclass(frozen=True)
class Course:
    league: str
    name: str
    model: Path
    inputs: Path


@dataclass(frozen=True)
class Limits:
    isa: str
    flops: float  # a second, like the bytes
    bytes: float


def output_of(*command: object) -> str:
    return subprocess.run([*map(str, command)], stdout=subprocess.PIPE, text=True, check=True).stdout


def tauto(*arguments: object) -> str:
    return output_of(os.environ.get("TAUTO", "tauto"), *arguments)


def measure_limits(isa: str, threads: int, seconds: float, folder: Path) -> Limits:
    vectors = VECTORS.get(isa, isa.split("-")[0]).upper()
    flags = ["-O2", "-pthread", f"-DTAUTO_FOR_{vectors}", *(["-march=native"] if vectors.startswith("AVX") else [])]
    program = folder / "limits"
    output_of(os.environ.get("CC", "cc"), *flags, "-I", HERE.parent / "src", HERE / "limits.c", "-lm", "-o", program)
    return Limits(isa, *map(float, output_of(program, threads, seconds).split()))


def list_courses(options: argparse.Namespace, folder: Path) -> Iterator[Course]:
    """Each is good until the next is asked for."""
    from architectures import ARCHITECTURES  # not at the top, where every lap would import onnx and count its memory

    model, inputs = folder / "model.onnx", folder / "inputs.npz"
    everything = options.names == ["all"] or not (options.names or options.model)
    names = list(ARCHITECTURES) if everything else options.names
    if unknown := set(names) - set(ARCHITECTURES):
        sys.exit(f"no architecture is called {', '.join(sorted(unknown))}; there are {', '.join(ARCHITECTURES)}")
    for name in names:
        model.write_bytes(ARCHITECTURES[name].model().SerializeToString())
        np.savez(inputs, **ARCHITECTURES[name].inputs())
        yield Course("Convolutional models", name, model, inputs)
    for given, given_inputs in options.model:
        if given.suffix != ".onnx":
            tauto("convert", given, model)
        yield Course("Other models", given.stem, given if given.suffix == ".onnx" else model, given_inputs)


def quantized(course: Course, folder: Path) -> Course:
    """A float model gets QDQ from the peers' side, with a scale for each channel, calibrated on its one input."""
    import onnx

    if any(
        node.op_type.startswith(("Quantize", "QLinear", "DynamicQuantize"))
        for node in onnx.load(course.model).graph.node
    ):
        return course
    quantization = importlib.import_module("onnxruntime.quantization")
    with np.load(course.inputs) as archive:
        feeds = iter([dict(archive)])
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(course.model, folder / "int8.onnx", reader, per_channel=True, activation_type=unsigned)
    return replace(course, model=folder / "int8.onnx")


def best_of(laps: list[Lap]) -> Lap:
    return replace(
        min(laps, key=lambda lap: lap.seconds),
        first_seconds=min(lap.first_seconds for lap in laps),
        peak_bytes=min(lap.peak_bytes for lap in laps),
    )


def race(course: Course, engines: list[str], options: argparse.Namespace) -> dict[str, Lap]:
    """Leaves out an engine that fails."""
    laps: dict[str, list[Lap]] = {engine: [] for engine in engines}
    for _ in range(options.rounds):
        for engine in list(laps):
            try:
                laps[engine].append(
                    run_lap_apart(
                        engine, course.model, course.inputs, options.threads, options.seconds, options.precision
                    )
                )
            except Exception as error:  # each engine has errors of its own
                print(f"{course.name}: {TITLES[engine]} failed: {error}", file=sys.stderr)
                del laps[engine]
    return {engine: best_of(all_laps) for engine, all_laps in laps.items()}


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_result(name: str, engines: list[str], best: dict[str, Lap], ratio: float, least_seconds: float) -> None:
    laps = [best.get(engine) for engine in engines]
    times = [f"{1e3 * lap.seconds:.4g}" if lap else "-" for lap in laps]
    memory = " / ".join(f"{lap.peak_bytes / 2**20:.0f}" if lap else "-" for lap in laps)
    first = " / ".join(f"{1e3 * lap.first_seconds:.0f}" if lap else "-" for lap in laps)
    print_row([name, *times, f"{ratio:.2f}", f"{least_seconds / best['tauto'].seconds:.0%}", memory, first])


def describe_machine(limits: Limits, threads: int, engines: list[str]) -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = [f"{TITLES[peer]} {importlib.metadata.version(peer)}" for peer in engines[1:]]
    return ", ".join([names[0] if names else platform.machine(), limits.isa, f"threads: {threads}", *versions])


def run_all(options: argparse.Namespace, engines: list[str], folder: Path) -> bool:
    """Returns whether every model has a result that can be trusted."""
    leagues: dict[str, dict[str, dict[str, float]]] = {}
    limits, sound = None, True
    times = [f"{TITLES[engine]}, ms" for engine in engines]
    heads = ["model", *times, "ratio", "share of the limit", "peak memory, MB", "first result, ms"]
    print_row(heads)
    print_row(["---", *["---:"] * (len(heads) - 1)])
    for given in list_courses(options, folder):
        course = quantized(given, folder) if options.precision == "int8" else given
        best = race(course, engines, options)
        own = best.get("tauto")
        differing = [
            peer for peer, lap in best.items() if own and not own.agrees_with(lap, options.precision != "float32")
        ]
        for peer in differing:
            print(f"{course.name}: the outputs of tauto and {TITLES[peer]} differ", file=sys.stderr)
            del best[peer]
        sound &= not differing and own is not None and len(best) > 1
        if own is None or len(best) == 1:
            continue
        facts = json.loads(tauto("bench", course.model, "-i", course.inputs, "--seconds", 0.001, "--json"))
        limits = limits or measure_limits(facts["isa"], options.threads, options.seconds, folder)
        least = max(facts["flops"] / limits.flops, (own.edge_bytes + course.model.stat().st_size) / limits.bytes)
        ratios = leagues.setdefault(course.league, {})
        name = str(given.model) if course.name in ratios else course.name
        ratios[name] = {TITLES[peer]: lap.seconds / own.seconds for peer, lap in best.items() if peer != "tauto"}
        print_result(name, engines, best, min(ratios[name].values()), least)
    if limits:
        machine = describe_machine(limits, options.threads, engines)
        print()
        for league, ratios in leagues.items():
            lowest = [min(model.values()) for model in ratios.values()]
            print(f"{league}: geometric mean {statistics.geometric_mean(lowest):.2f}, least {min(lowest):.2f}")
        print(f"Limits: {limits.flops / 1e9:.0f} GFLOP/s, {limits.bytes / 1e9:.1f} GB/s\nMachine: {machine}")
        if options.chart:
            options.chart.write_text(chart.draw(leagues, machine), encoding="utf-8")
    return sound


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="generated models, or all; by default all unless --model is given")
    add(
        "--model",
        nargs=2,
        action="append",
        default=[],
        type=Path,
        metavar=("FILE", "IN.npz"),
        help="a model of your own, in any format, and its inputs; repeatable",
    )
    add("--peer", action="append", choices=PEERS, help="only this peer")
    add("--precision", choices=PRECISIONS, default="float32", help="int8 quantises the models that are not yet")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="by default one for each processor")
    add("--rounds", type=int, default=3, help="laps for each engine (3)")
    add("--seconds", type=float, default=1, help="of a lap (1)")
    add("--chart", type=Path, metavar="FILE.svg", help="draws the ratios")
    options = parser.parse_args()
    if min(options.threads, options.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    peers = [peer for peer in PEERS if peer in (options.peer or PEERS) and importlib.util.find_spec(peer)]
    if not peers:
        parser.error(f"no peer is installed: pip install {' '.join(options.peer or PEERS)}")
    with tempfile.TemporaryDirectory() as folder:
        try:
            return 0 if run_all(options, ["tauto", *peers], Path(folder)) else 1
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    sys.exit(main())
