"""Writes Keras's own networks as TFLite files with tauto and with TensorFlow's converter, and runs both in LiteRT.

    to_tflite.py MobileNetV2 EfficientNetB0 --threads 4

The networks have seeded weights and a batch of one. Each converter starts from the same .keras file. tauto's time is
that of the whole command, with its self-check, and TensorFlow's leaves out the import. A run's time is the least of
several, with XNNPACK. The exit status is 1 if the two files' outputs differ. TAUTO names the command.
"""

import argparse
import contextlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
SHAPE = (1, 224, 224, 3)
NETWORKS = ["MobileNetV2", "MobileNetV3Small", "EfficientNetB0", "ResNet50", "DenseNet121", "ConvNeXtTiny"]


def save_network(name: str, path: Path) -> NDArray[np.float32]:
    """Returns an input. No two weights are equal, which would let either converter share them."""
    import keras

    random = np.random.default_rng(0)
    keras.utils.set_random_seed(0)
    image = keras.Input(batch_shape=SHAPE)
    network = getattr(keras.applications, name)(weights=None, input_tensor=image, classifier_activation=None)
    network.set_weights([w + random.uniform(0, 0.05, w.shape) * (w.ndim == 1) for w in network.get_weights()])
    network.save(path)
    return random.standard_normal(SHAPE, np.float32)


def copy_network(model: Path, path: Path) -> NDArray[np.float32]:
    """Returns an input."""
    import keras

    shutil.copy(model, path)
    port = keras.saving.load_model(path).inputs[0]
    return np.random.default_rng(0).standard_normal([size or 1 for size in port.shape], np.float32)


def by_tauto(source: Path, path: Path) -> None:
    subprocess.run([os.environ.get("TAUTO", "tauto"), "convert", source, path], check=True, stdout=subprocess.DEVNULL)


def by_tensorflow(source: Path, path: Path) -> None:
    import keras
    import tensorflow as tf

    with contextlib.redirect_stdout(io.StringIO()):
        path.write_bytes(tf.lite.TFLiteConverter.from_keras_model(keras.saving.load_model(source)).convert())


def time_writing(write: Callable[[Path, Path], None], source: Path, path: Path) -> float:
    path.unlink(missing_ok=True)
    start = time.perf_counter()
    write(source, path)
    return time.perf_counter() - start


def time_import() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import keras, tensorflow"], check=True, capture_output=True)
    return time.perf_counter() - start


def race(
    paths: list[Path], x: NDArray[np.float32], threads: int, runs: int
) -> tuple[list[float], list[NDArray[np.float32]]]:
    """The files take turns, so that both meet the same noise."""
    interpreters = [Interpreter(str(path), num_threads=threads) for path in paths]
    best = [float("inf")] * len(paths)
    for interpreter in interpreters:
        interpreter.allocate_tensors()
    for _ in range(runs):
        for at, interpreter in enumerate(interpreters):
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
            start = time.perf_counter()
            interpreter.invoke()
            best[at] = min(best[at], time.perf_counter() - start)
    return best, [each.get_tensor(each.get_output_details()[0]["index"]) for each in interpreters]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "networks",
        nargs="*",
        default=NETWORKS,
        help="names in keras.applications, or .keras files with one input of floats",
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--writes", type=int, default=3)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--keep", type=Path, help="a folder for the files")
    options = parser.parse_args()
    importing = min(time_import(), time_import())
    print(f"Each cell has tauto's figure, then TensorFlow's. Its import takes {importing:.1f} s more.\n")
    print("| network | first written in, s | at best, s | times sooner | file, kB | a run, ms |\n" + "| --- " * 6 + "|")
    differ = False
    with tempfile.TemporaryDirectory() as work:
        for network in options.networks:
            name = Path(network).stem
            folder = options.keep or Path(work)
            source, paths = folder / f"{name}.keras", [folder / f"{name}.{by}.tflite" for by in ("tauto", "tensorflow")]
            x = copy_network(Path(network), source) if network.endswith(".keras") else save_network(name, source)
            writes = [
                [time_writing(write, source, path) for _ in range(options.writes)]
                for write, path in zip((by_tauto, by_tensorflow), paths, strict=True)
            ]
            seconds = [min(times) for times in writes]
            runs, (ours, theirs) = race(paths, x, options.threads, options.runs)
            differ |= not np.abs(ours - theirs).max() <= 1e-4 * np.abs(theirs).max()
            sizes = [f"{path.stat().st_size / 1000:,.0f}" for path in paths]
            firsts, gain = [f"{times[0]:.2f}" for times in writes], f"{seconds[1] / seconds[0]:.0f}"
            cells = [
                firsts,
                [f"{each:.2f}" for each in seconds],
                [gain],
                sizes,
                [f"{1000 * each:.2f}" for each in runs],
            ]
            print(f"| {name} | " + " | ".join(" / ".join(cell) for cell in cells) + " |", flush=True)
    return int(differ)


if __name__ == "__main__":
    sys.exit(main())
