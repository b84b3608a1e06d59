"""Plays each of programs.py under ONNX Runtime and under tauto, and compares answers: compare.py FOLDER [NAME...]

Texts and integers must be equal. Floats may differ by TOLERANCE of the largest in their array, or of 1 if that is more.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import programs

TOLERANCE = 1e-3


def difference(want, got):
    """The largest among the floats, and infinity if anything else differs."""
    if isinstance(want, dict):
        return difference(list(want.items()), list(got.items())) if isinstance(got, dict) else np.inf
    if isinstance(want, (list, tuple)):
        alike = type(got) is type(want) and len(got) == len(want)
        return max(map(difference, want, got), default=0) if alike else np.inf
    want, got = np.asarray(want), np.asarray(got)
    if want.dtype.kind != "f" or (want.shape, want.dtype) != (got.shape, got.dtype):
        return 0 if want.dtype == got.dtype and np.array_equal(want, got) else np.inf
    return np.nan_to_num(np.abs(want - got).max(initial=0) / np.abs(want).max(initial=1), nan=np.inf)


def play(name, folder, runtime):
    result = Path(folder, f"{name}.{runtime}.pickle")
    stand_in = ["-m", "tauto.compat.onnxruntime"] if runtime == "tauto" else []
    command = [sys.executable, *stand_in, programs.__file__, name, folder, result]
    ended = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"})
    if ended.returncode:
        raise RuntimeError(f"fails under {runtime}:\n{ended.stderr[-2000:]}")
    played = pickle.loads(result.read_bytes())
    if played["runtime"] != runtime:
        raise RuntimeError(f"used {played['runtime']} in place of {runtime}")
    return played


def main(folder, *names):
    failures = 0
    print(f"{'package':20}{'difference':>12}{'ONNX Runtime':>14}{'tauto':>11}")
    for name in names or programs.PROGRAMS:
        try:
            theirs, ours = (play(name, folder, runtime) for runtime in ("onnxruntime", "tauto"))
        except RuntimeError as error:
            print(name, error)
            failures += 1
            continue
        apart = difference(theirs["answer"], ours["answer"])
        failures += apart > TOLERANCE
        times = f"{theirs['seconds'] * 1e3:11.1f} ms{ours['seconds'] * 1e3:8.1f} ms"
        print(f"{name:20}{apart:12.1e}{times}{'  DIFFERENT' * bool(apart > TOLERANCE)}", flush=True)
    print(f"{len(names or programs.PROGRAMS) - failures} passed, {failures} failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
