"""Bad usage and bad input: exit status 2, a message that names the cause, and earlier files as they were."""

import json
import platform
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from small_models import convolution, identity, noise, two_by_two, unsupported
from support import COMMAND, ROOT, tauto

pytestmark = pytest.mark.sanitized
FOREIGN_ISA = "neon" if platform.machine() == "x86_64" else "avx2"


def snapshot():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.fixture(autouse=True)
def files(save):
    """A folder of good and bad files, which no refusal may change."""
    contents = {
        "m.onnx": convolution(),
        "two.onnx": two_by_two(),
        "last.onnx": identity("f4", ["N", 5, 6, 1]),
        "odd.onnx": unsupported(),
        "cut.onnx": convolution()[:300],
        "cut.keras": (ROOT / "examples/unet/unet.keras").read_bytes()[:5000],
        "text.onnx": b"Not Found\n",
        "empty": b"",
        "x.npy": noise(1, 3, 50, 60),
        "bytes.npy": np.zeros((1, 3, 5, 6), np.uint8),
        "vast.npy": np.full((1, 3, 5, 6), 1e39),
        "unbatched.npy": noise(3, 5, 6),
        "nhwc.npy": noise(1, 5, 6, 3),
        "nchw.npy": noise(2, 1, 5, 6),
        "grey.npy": noise(2, 5, 6),
        "plane.npy": noise(5, 6),
        "wrong.npz": {"image": noise(1, 3, 5, 6)},
        "none.npz": {},
        "ab.npz": {"a": noise(2, 3), "b": noise(2, 3)},
        "uneven.npz": {"a": noise(2, 3), "b": noise(4, 3)},
        "a.npy": noise(2, 3),
        "out.npz": b"earlier",
        "out.npy": b"earlier",
        "out.onnx": b"earlier",
    }
    for name, content in contents.items():
        save(name, content)
    before = snapshot()
    yield
    assert snapshot() == before


REFUSALS = [
    ("", "bad_argument", ["name a command"]),
    ("frobnicate", "bad_argument", ['unknown command "frobnicate"']),
    ("run m.onnx -i x.npy -o out.npz --device=tpu", "bad_argument", ["must be cpu or cuda"]),
    ("convert m.onnx out.onnx --outputs z", "bad_argument", ['no value named "z"']),
    ("convert m.onnx out.onnx --ops 13", "bad_argument", ['unknown flag "--ops"']),
    ("convert m.onnx out.onnx --isa avx2", "bad_argument", ["convert does not take --isa"]),
    ("convert m.onnx out.onnx --exact=no", "bad_argument", ["--exact takes no value"]),
    ("convert m.onnx out.onnx --opset", "bad_argument", ["--opset needs a value"]),
    ("convert m.onnx out.onnx --opset 13 --opset 14", "bad_argument", ["given twice"]),
    ("convert m.onnx out.onnx --opset 13x", "bad_argument", ["whole number", "13x"]),
    ("convert m.onnx out.onnx --opset 0", "bad_argument", ["whole number"]),
    ("convert m.onnx out.onnx --opset 99", "unsupported", ["opset", "99"]),
    ("convert m.onnx out.onnx --to coreml", "unsupported", ["coreml", "tflite", "savedmodel"]),
    ("convert m.onnx empty --to savedmodel", "io_error", ["empty: is a file"]),
    ("convert m.onnx out.pb --to graphdef --opset 13", "bad_argument", ["--opset", "for ONNX"]),
    ("convert m.onnx out.h5", "unsupported", ["out.h5", "no format that tauto writes"]),
    ("convert m.onnx", "bad_argument", ["usage: tauto convert MODEL OUT.onnx"]),
    ("inspect m.onnx two.onnx", "bad_argument", ['"two.onnx" is one argument too many']),
    ("ops caffe", "bad_argument", ["caffe"]),
    ("convert gone.h5 out.onnx", "io_error", ["gone.h5: cannot open: No such file"]),
    ("convert empty out.onnx", "io_error", ["empty: the file is empty"]),
    ("convert . out.onnx", "io_error", ["folder"]),
    ("convert text.onnx out.onnx", "bad_model", ["text.onnx: not a model"]),
    ("convert cut.onnx out.onnx", "bad_model", ["cut.onnx: ", "truncated"]),
    ("convert cut.keras out.onnx", "bad_model", ["cut.keras: ", "truncated"]),
    ("convert odd.onnx out.onnx", "unsupported", ["odd.onnx: ", "Frobnicate", "Twiddle"]),
    ("convert m.onnx gone/out.onnx", "io_error", ["gone/out.onnx: cannot write"]),
    ("convert m.onnx /dev/full", "io_error", ["No space left"]),
    ("inspect m.onnx --shape x=1,3,,5", "bad_argument", ["--shape takes", "x=1,3,,5"]),
    ("inspect m.onnx --shape x=1x3x5x5", "bad_argument", ["--shape takes"]),
    ("inspect m.onnx --shape z=1,3,5,5", "bad_argument", ['no input named "z"', 'takes "x"']),
    ("inspect m.onnx --shape x=1,3,5", "bad_argument", ["3 sizes", "float32[N,3,H,W]"]),
    ("inspect m.onnx --shape x=1,4,5,5", "bad_argument", ["axis 1", "fixed", '"conv"']),
    ("inspect m.onnx --shape x=1,3,5,5 --shape 2,3,5,5", "bad_argument", ["twice"]),
    ("inspect m.onnx --shape x=1,3,9999999999,9999999999", "bad_argument", ["too large"]),
    ("inspect two.onnx --shape a=2,3 --shape b=4,3", "bad_argument", ["with the shapes given"]),
    ("bench m.onnx", "bad_argument", ["float32[N,3,H,W]", "give its shape"]),
    ("bench m.onnx --seconds nan", "bad_argument", ["positive number"]),
    ("bench m.onnx -i wrong.npz", "bad_input", ["wrong.npz: "]),
    ("run m.onnx -i x.npy", "bad_argument", ["-o OUT.npz"]),
    ("run m.onnx -i x.npy -o ./m.onnx", "bad_argument", ["replace the model"]),
    ("run m.onnx -i x.npy -o /dev/full", "io_error", ["No space left"]),
    ("run two.onnx -i ab.npz -o out.npy", "bad_argument", ["out.npy: ", "one array"]),
    *[
        (f"run {arguments} -o out.npz", kind, words)
        for arguments, kind, words in [
            ("m.onnx -i x.npy --threads -1", "bad_argument", ["--threads"]),
            ("m.onnx -i x.npy --threads 5000", "bad_argument", ["threads", "1024"]),
            ("m.onnx -i x.npy --isa mmx", "bad_argument", ["mmx"]),
            (f"m.onnx -i x.npy --isa {FOREIGN_ISA}", "bad_argument", [FOREIGN_ISA]),
            ("m.onnx", "bad_input", ['input "x" is missing']),
            ("m.onnx -i x=gone.npy", "io_error", [": gone.npy: cannot open"]),
            ("m.onnx -i m.onnx", "bad_input", ["neither a .npy nor a .npz"]),
            ("m.onnx -i none.npz", "bad_input", ["none.npz: ", "no array"]),
            ("m.onnx -i wrong.npz", "bad_input", ["wrong.npz: ", '"image"', 'takes "x", float32[N,3,H,W]']),
            ("m.onnx -i x.npy -i x=x.npy", "bad_input", ['"x" is given twice']),
            ("m.onnx -i bytes.npy", "bad_input", ["bytes.npy: ", "uint8[1,3,5,6]", 'astype("float32")']),
            ("m.onnx -i vast.npy", "bad_input", ["vast.npy: ", "1e+39", "beyond the range of the model's float32"]),
            ("m.onnx -i unbatched.npy", "bad_input", ["float32[3,5,6]", "float32[N,3,H,W]", "batch axis"]),
            ("m.onnx -i nhwc.npy", "bad_input", ["channels first"]),
            ("last.onnx -i nchw.npy", "bad_input", ["channels last"]),
            ("last.onnx -i grey.npy", "bad_input", ["channel axis"]),
            ("last.onnx -i plane.npy", "bad_input", ["batch and channel axes"]),
            ("m.onnx -i x.npy --shape x=1,3,5,6", "bad_input", ["takes float32[1,3,5,6]"]),
            ("two.onnx -i a.npy", "bad_input", ["each must be named", 'takes "b"', 'takes "a"']),
            ("two.onnx -i a=a.npy", "bad_input", ['input "b" is missing']),
            ("two.onnx -i a=ab.npz", "bad_input", ["2 arrays"]),
            ("two.onnx -i uneven.npz", "bad_input", ["uneven.npz: ", "[2,3]", "[4,3]"]),
        ]
    ],
]


@pytest.mark.parametrize(("line", "kind", "words"), REFUSALS, ids=[refusal[0] for refusal in REFUSALS])
def test_refusal(line, kind, words):
    done = tauto(*line.split(), status=2)
    assert done.stdout == ""
    assert [word for word in words if word not in done.stderr] == [], done.stderr
    said = json.loads(tauto("--json", *line.split(), status=2).stdout)
    assert f"tauto: {said['error']}\n" == done.stderr
    assert said["kind"] == kind


@pytest.mark.parametrize("line", ["--help", "--version", "ops", "inspect m.onnx --json"])
def test_failing_to_print_is_an_error(line):
    with open("/dev/full", "w") as full:
        done = subprocess.run([COMMAND, *line.split()], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, "tauto: cannot write to standard output: No space left on device\n")


@pytest.mark.parametrize(
    "line", ["convert m.onnx out.onnx", "run m.onnx -i x.npy -o out.npz", "run m.onnx -i x.npy -o out.npy"]
)
def test_a_write_that_fails_midway_leaves_no_trace(line):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    done = subprocess.run([COMMAND, *line.split()], preexec_fn=limit, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, f"tauto: {line.split()[-1]}: cannot write: File too large\n")
