"""Runs the models of the given case folders with --device cuda and without, and requires the same bytes."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def outputs_of(case: Path, inputs: Path, device: str) -> dict[str, bytes]:
    facts = json.loads((case / "case.json").read_text())
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "out.npz")
        command = [os.environ["TAUTO"], "run", facts["model"], *facts.get("args", []), "--device", device]
        subprocess.run([*command, "-i", inputs.name, "-o", result], cwd=case, stdout=subprocess.DEVNULL, check=True)
        with np.load(result) as arrays:
            return {name: array.tobytes() for name, array in arrays.items()}


samples = [inputs for case in sys.argv[1:] for inputs in sorted(Path(case).glob("inputs-*.npz"))]
differing = [each for each in samples if outputs_of(each.parent, each, "cuda") != outputs_of(each.parent, each, "cpu")]
print(f"{len(samples) - len(differing)} of {len(samples)} samples have the CPU's bytes", *differing, sep="\n")
sys.exit(bool(differing or not samples))
