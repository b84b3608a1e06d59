"""The CUDA back end through the command: on the emulator, and on a GPU where there is one."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from formats.onnx.support import model, node, noise, save
from support import COMMAND, ROOT, run, tauto

sys.path.append(str(ROOT / "bench"))
from architectures import ARCHITECTURES

UNET = ROOT / "examples/unet/unet.keras"
EMULATOR = os.environ.get("TAUTO_EMULATOR", ROOT / "build/release/emulated")


@pytest.fixture
def emulated(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(EMULATOR))
    return lambda mode: monkeypatch.setenv("EMULATED_GPU", mode)


def kernels_of(path):
    done = tauto("bench", path, "--device", "cuda", "--profile", "--seconds", 1e-6, "--warmup", 1, "--json")
    return [step["kernel"] for step in json.loads(done.stdout)["steps"]]


def assert_same_bytes(path, inputs):
    got, want = run(path, inputs, "--device", "cuda"), run(path, inputs)
    assert list(got) == list(want)
    assert all(got[name].tobytes() == want[name].tobytes() for name in want)


@pytest.mark.sanitized
def test_a_trained_network_gives_the_bytes_of_the_cpu(emulated):
    name = json.loads(tauto("inspect", UNET, "--json").stdout)["inputs"][0]["name"]
    assert_same_bytes(UNET, {name: np.load(UNET.with_name("sample.npy"))[:, :32, :32]})


@pytest.mark.sanitized
def test_an_operator_without_a_kernel_runs_on_the_cpu_and_the_profile_shows_it(emulated, tmp_path):
    inputs = {"x": noise(np.random.default_rng(0), 3, 40)}
    rare = node("Celu", "a", "b", alpha=-1.0)  # only a positive alpha has a kernel
    nodes = [node("Softmax", "x", "a"), rare, node("Add", "a b", "c"), node("Sin", "b", "d")]
    path = save(model([*nodes, node("MatMul", "c w", "y")], inputs, {"w": inputs["x"].T}, outputs="y d"), tmp_path)
    assert sorted(kernels_of(path)) == [
        "cpu:expression",
        "cpu:reference",
        "cuda:expression",
        "cuda:matrix",
        "cuda:reduce",
    ]
    assert_same_bytes(path, inputs)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_benchmark_model_is_planned_wholly_onto_the_gpu(emulated, tmp_path, name):
    emulated("idle")
    assert {kernel.split(":")[0] for kernel in kernels_of(save(ARCHITECTURES[name].model(), tmp_path))} == {"cuda"}


def test_the_error_says_that_the_gpu_is_missing(emulated):
    emulated("absent")
    assert "module is there, but no GPU" in tauto("bench", UNET, "--device", "cuda", status=2).stderr


def test_the_error_says_that_the_module_is_missing(tmp_path, monkeypatch):
    (tmp_path / "libtauto_cuda.so").write_bytes(b"")  # hides one that is installed
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert "the CUDA module is missing" in tauto("bench", UNET, "--device", "cuda", status=2).stderr
    assert "must be cpu or cuda" in tauto("bench", UNET, "--device", "tpu", status=2).stderr


def test_python_asks_for_the_gpu_by_its_provider(emulated):
    program = f"""if True:
        import numpy, tauto
        sessions = [tauto.InferenceSession("{UNET}", providers=[each]) for each in
                    ("CUDAExecutionProvider", "CPUExecutionProvider")]
        x = {{sessions[0].get_inputs()[0].name: numpy.load("{UNET.with_name("sample.npy")}")[:, :16, :16]}}
        print(sessions[0].get_providers()[0], len({{session.run(None, x)[0].tobytes() for session in sessions}}))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "CUDAExecutionProvider 1\n"
    emulated("absent")
    assert "no GPU" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr


@pytest.mark.gpu
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_benchmark_model_gives_the_bytes_of_the_cpu_on_a_real_gpu(tmp_path, name):
    probe = [COMMAND, "run", UNET, "-i", UNET.with_name("sample.npy"), "-o", tmp_path / "y.npy", "--device", "cuda"]
    said = subprocess.run(probe, capture_output=True, text=True, check=False).stderr
    if "module is missing" in said or "no GPU" in said:
        pytest.skip(said.strip())
    path, inputs = save(ARCHITECTURES[name].model(), tmp_path), ARCHITECTURES[name].inputs()
    assert_same_bytes(path, inputs)
    for x in inputs.values():
        x.flat[[x.size // 3, x.size // 2]] = np.nan, np.inf
    assert_same_bytes(path, inputs)


def test_weights_of_16_bits_are_widened_for_the_gpu(emulated, tmp_path):
    rng = np.random.default_rng(0)
    inputs = {"x": noise(rng, 1, 130, 2, 3).astype(np.float16)}
    constants = {"w": noise(rng, 131, 130, 1, 1).astype(np.float16), "m": noise(rng, 786, 21).astype(np.float16)}
    nodes = [node("Conv", "x w", "image"), node("Flatten", "image", "flat"), node("MatMul", "flat m")]
    path = save(model(nodes, inputs, constants), tmp_path)
    assert {"cuda:direct", "cuda:matrix"} <= set(kernels_of(path))
    assert_same_bytes(path, inputs)
