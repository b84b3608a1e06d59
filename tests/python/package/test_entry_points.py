"""The ways into the package from outside: `python -m`, and other programs' `import onnxruntime`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tauto
from small_models import identity, unsupported

PROGRAM = """
import importlib.metadata, json, multiprocessing, subprocess, sys
import numpy as np

def whose():
    from onnxruntime import InferenceSession
    return InferenceSession.__module__.partition(".")[0]

if __name__ == "__main__":
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

    session = onnxruntime.InferenceSession("model.onnx", providers=onnxruntime.get_available_providers())
    try:
        session.run(None, {"x": np.int8([1])})
    except InvalidArgument:
        answer = session.run(None, {"x": np.float32([1, 2])})[0].tolist()
    assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(json.dumps([answer, whose(), pool.apply(whose), sys.argv[1:]]))
    sys.exit(7)
"""
INSTALL = "import tauto.compat.onnxruntime; tauto.compat.onnxruntime.install()"
STAND_IN = "-m", "tauto.compat.onnxruntime"


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.onnx").write_bytes(identity("f4", [2]))
    Path("program.py").write_text(PROGRAM)


@pytest.mark.parametrize("program", [["program.py"], ["-m", "program"]], ids=["script", "module"])
def test_a_program_runs_unchanged(program):
    ended = python(*STAND_IN, *program, "--flag", "-m")
    assert (ended.returncode, ended.stderr) == (7, "")
    assert json.loads(ended.stdout) == [[1, 2], "tauto", "tauto", ["--flag", "-m"]]


def test_install_needs_no_onnxruntime():
    """This Python sees no installed package but NumPy and tauto."""
    Path("packages").mkdir()
    for package in (
        Path(np.__file__).parent,
        *Path(np.__file__).parents[1].glob("numpy.libs"),
        Path(tauto.__file__).parent,
    ):
        Path("packages", package.name).symlink_to(package)
    alone = {**os.environ, "PYTHONPATH": os.path.abspath("packages")}
    assert "No module named 'onnxruntime'" in python("-S", "program.py", env=alone).stderr
    Path("edited.py").write_text(f'if __name__ == "__main__": {INSTALL}\n{PROGRAM}')
    assert json.loads(python("-S", "edited.py", env=alone).stdout) == [[1, 2], "tauto", "tauto", []]
    for module, extra in (("tauto.dask", "dask"), ("tauto.backend", "onnx")):
        assert f"pip install 'tauto[{extra}]'" in python("-S", "-c", f"import {module}", env=alone).stderr


def test_a_module_that_has_the_real_one_keeps_it():
    code = f"import onnxruntime as real; {INSTALL}; {INSTALL}; import onnxruntime"
    asked = "print(*(each.InferenceSession is tauto.InferenceSession for each in (real, onnxruntime)))"
    assert python("-c", f"{code}; {asked}").stdout.split() == ["False", "True"]


def test_any_python_below_the_program_gets_tauto():
    child = [sys.executable, "-c", "import onnxruntime; print(onnxruntime.get_build_info())"]
    assert python(*STAND_IN, "-c", f"import subprocess; subprocess.run({child})").stdout.startswith("tauto")


@pytest.mark.parametrize(("arguments", "words"), [([], "usage:"), (["absent.py"], "no such script")])
def test_a_wrong_command_line(arguments, words):
    ended = python(*STAND_IN, *arguments)
    assert ended.returncode == 2 and words in ended.stderr


def test_the_module_is_the_command_and_check_gives_its_report():
    Path("odd.onnx").write_bytes(unsupported())
    for name in ("model.onnx", "odd.onnx"):
        ended, report = python("-m", "tauto", "check", name, "--json"), tauto.check(name)
        assert json.loads(ended.stdout) == report.data
        assert (ended.returncode == 0) == bool(report)
    assert tauto.check(identity("f4", [2])) and not tauto.check(identity("i2", [2]), target="tensorrt")
