"""Runs a model on a stream of inputs whose length changes on every call, in tauto and in ONNX Runtime.

    streams.py encoder.onnx longest.npz --axis input_ids:1 --axis attention_mask:1

The inputs are cut from the given ones along the named axes, to lengths that are spread evenly and come in a seeded
random order. The table has the mean time of a call when each length is new and when the stream comes round again, the
time from opening the file to the first result, and the memory. Each lap has a process of its own, and every figure is
an engine's best. The exit status is 1 if the engines' outputs differ.
"""

import argparse
import importlib
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from engines import TITLES, Array, Inference, Probe, load, peak_bytes

ENGINES = ["tauto", "onnxruntime"]


class Figures(NamedTuple):
    new_ms: float
    again_ms: float
    first_ms: float
    peak_megabytes: float
    growth_megabytes: float  # of the peak, after the first result


HEADS = ["a new length, ms", "again, ms", "first result, ms", "peak memory, MB", "its growth in the stream, MB"]


def axis_of_input(text: str) -> tuple[str, int]:
    name, _, axis = text.rpartition(":")
    return name, int(axis)


def make_stream(options: argparse.Namespace) -> list[dict[str, Array]]:
    """Starts with the longest inputs, so that later growth of memory is not that of the tensors."""
    with np.load(options.inputs) as archive:
        whole = dict(archive)
    longest = min(whole[name].shape[axis] for name, axis in options.axis)
    lengths = np.unique(np.linspace(options.shortest, longest, options.count + 1).astype(int))
    order = [lengths[-1], *np.random.default_rng(0).permutation(lengths[:-1])]
    return [whole | {name: whole[name].take(range(length), axis) for name, axis in options.axis} for length in order]


def mean_ms(infer: Inference, stream: list[dict[str, Array]]) -> float:
    start = time.perf_counter()
    for inputs in stream:
        infer(inputs)
    return 1e3 * (time.perf_counter() - start) / len(stream)


def run_lap(engine: str, options: argparse.Namespace) -> tuple[Figures, list[Probe]]:
    first, *stream = make_stream(options)
    importlib.import_module(engine)
    start = time.perf_counter()
    infer = load(engine, options.model, options.threads)
    infer(first)
    first_ms, first_peak = 1e3 * (time.perf_counter() - start), peak_bytes()
    new_ms, again_ms, peak = mean_ms(infer, stream), mean_ms(infer, stream), peak_bytes()
    figures = Figures(new_ms, again_ms, first_ms, peak / 2**20, (peak - first_peak) / 2**20)
    return figures, [Probe.of(output) for inputs in stream[:3] for output in infer(inputs)]


def run_lap_apart(engine: str, options: argparse.Namespace) -> tuple[Figures, list[Probe]]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(run_lap, engine, options).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("model", type=Path, help="an ONNX file with dynamic axes")
    add("inputs", type=Path, help="a .npz file with its longest inputs")
    add("--axis", type=axis_of_input, action="append", required=True, metavar="INPUT:AXIS", help="repeatable")
    add("--shortest", type=int, default=1, help="length (1)")
    add("--count", type=int, default=200, help="of different lengths, if there are so many (200)")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="by default one for each processor")
    add("--rounds", type=int, default=3, help="laps for each engine (3)")
    options = parser.parse_args()
    if min(options.count, options.threads, options.rounds) < 1:
        parser.error("--count, --threads and --rounds must be at least 1")
    if len(make_stream(options)) < 2:
        parser.error("the inputs must be longer than --shortest")
    rounds = [{engine: run_lap_apart(engine, options) for engine in ENGINES} for _ in range(options.rounds)]
    print(f"| engine | {' | '.join(HEADS)} |\n| --- |{' ---: |' * len(HEADS)}")
    for engine in ENGINES:
        best = np.min([laps[engine][0] for laps in rounds], axis=0)
        print(f"| {TITLES[engine]} | {' | '.join(f'{figure:.4g}' for figure in best)} |")
    if not all(map(Probe.agrees_with, *(probes for _, probes in rounds[0].values()))):
        print("the engines' outputs differ", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
