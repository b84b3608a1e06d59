"""An output holds what its name says, costs no file of another kind, and leaves nothing behind when it is stopped."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
import support
import tauto
from onnx import TensorProto, helper
from small_models import convolution, model_of, noise
from support import COMMAND, ROOT
from tauto.compat import keras2onnx
from tauto.compat.tf2onnx.convert import main as tf2onnx

KERAS = ROOT / "tests/fuzz/models/model.keras"


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@contextlib.contextmanager
def nothing_changes():
    before = snapshot()
    yield
    assert snapshot() == before


@pytest.fixture(autouse=True)
def files(save):
    save("x.npy", noise(1, 3, 5, 5))
    save("notes", b"a user's own")
    for name in ("mine.keras", "trained", "trained.v2"):
        shutil.copy(KERAS, name)
    Path("link.onnx").symlink_to("mine.keras")
    Path("other.onnx").symlink_to("trained")
    Path("folder").mkdir()
    weights = {"save_as_external_data": True, "location": "weights.npz", "size_threshold": 0}
    onnx.save(onnx.load_from_string(convolution()), "m.onnx", **weights)
    onnx.save(onnx.load_from_string(convolution()), "packed.onnx", **{**weights, "location": "packed.pb"})


@pytest.mark.parametrize("to", [None, "onnx", "keras", "graphdef", "savedmodel"])
@pytest.mark.parametrize(
    "name",
    [
        "mine.keras",
        "new.H5",
        "new.weights.h5",
        "new.engine",
        "new.Png",
        "new.npz",
        "saved_model.pb",
        "notes",
        "trained",
        "trained.v2",
        "link.onnx",
        "other.onnx",
    ],
)
def test_no_model_goes_under_another_formats_name_or_over_another_kind_of_file(name, to):
    with nothing_changes(), pytest.raises(tauto.Error, match=name):
        tauto.convert("m.onnx", name, to=to)


@pytest.mark.parametrize(
    ("source", "name", "to", "words"),
    [
        ("m.onnx", "new.xyz", None, "no format that tauto writes"),
        ("m.onnx", "new.pb", "onnx", "another format"),
        ("m.onnx", "new.ONNX", "graphdef", "another format"),
        ("m.onnx", "new.pb", "savedmodel", "another format"),
        ("m.onnx", "folder", None, "is a folder"),
        ("m.onnx", "new/", None, "is a folder"),
        ("m.onnx", "", None, "empty"),
        ("packed.onnx", "packed.pb", None, "from which the model was read"),
    ],
)
def test_a_name_that_does_not_suit(source, name, to, words):
    with nothing_changes(), pytest.raises(tauto.Error, match=words):
        tauto.convert(source, name, to=to)


@pytest.mark.parametrize(
    ("name", "to", "written"),
    [
        ("new.ONNX", None, "onnx"),
        ("new.Pb", None, "graphdef"),
        ("new", None, "onnx"),
        ("new", "graphdef", "graphdef"),
        ("net-1.5", None, "onnx"),
        ("new.onnx.tmp", None, "onnx"),
        ("new.xyz", "onnx", "onnx"),
        ("net.v1", "savedmodel", "savedmodel"),
        ("net.pb/", "savedmodel", "savedmodel"),
    ],
)
def test_the_extension_picks_the_format_and_an_earlier_output_is_replaced(name, to, written):
    for _ in range(2):
        assert tauto.convert("m.onnx", name, to=to, verify=False)["format"] == written
    assert tauto.inspect(name)["format"] == ("onnx" if written == "onnx" else "tensorflow")


def test_a_saved_model_is_not_replaced_by_its_own_conversion():
    shutil.copytree(ROOT / "tests/fuzz/models/saved_model", "served")
    with nothing_changes(), pytest.raises(tauto.ArgumentError, match="from which the model was read"):
        tauto.convert("served", "served", to="savedmodel")


@pytest.mark.parametrize("name", ["mask.png", "y.CSV", "y.xyz", "y.onnx", "mine.keras", "trained", "weights.npz"])
def test_arrays_go_only_into_numpys_files(name):
    with nothing_changes():
        assert name in support.tauto("run", "m.onnx", "-i", "x.npy", "-o", name, status=2).stderr


def test_arrays_without_an_extension_are_an_archive():
    for name in ("y", "y", "y.NPY"):
        support.tauto("run", "m.onnx", "-i", "x.npy", "-o", name)
    assert np.array_equal(support.load("y")["y"], np.load("y.NPY"))


@pytest.mark.parametrize("page", ["mine.keras", "why.txt", "notes", "weights.npz", "new"])
def test_a_report_goes_only_into_a_page(page):
    with nothing_changes(), pytest.raises(tauto.Error, match=page):
        tauto.convert("m.onnx", "new", report=page)


@pytest.mark.parametrize("name", ["mine.keras", "trained", "new.engine"])
def test_the_stand_ins_follow_the_same_rules(name):
    with nothing_changes():
        assert tf2onnx(["--keras", "mine.keras", "--output", name]) == 2
        assert tf2onnx(["--keras", "mine.keras", "--output", "new.onnx", "--large_model"]) == 2
        with pytest.raises(tauto.Error, match=name):
            keras2onnx.save_model(onnx.load("m.onnx"), name)


def test_a_pipe_gets_a_model_that_was_checked():
    line = [COMMAND, "convert", "m.onnx", "/dev/stderr"]
    done = subprocess.run(line, capture_output=True, check=True)
    assert done.stderr == tauto.convert("m.onnx").to_bytes()
    assert b"checked: read back" in done.stdout


def endless():
    """Its check goes on for hours, while the output lies unfinished."""
    value = helper.make_tensor_value_info
    ports = [value("go", TensorProto.BOOL, []), value("a", TensorProto.FLOAT, [512])]
    nodes = [helper.make_node("Add", ["a", "w"], ["b"]), helper.make_node("Tanh", ["b"], ["c"])]
    results = [ports[0], value("c", TensorProto.FLOAT, [512])]
    body = helper.make_graph(nodes, "body", [value("i", TensorProto.INT64, []), *ports], results)
    loop = helper.make_node("Loop", ["n", "true", "x"], ["y"], body=body)
    weights = {"n": np.array(2_000_000_000), "true": np.array(True), "w": noise(512)}
    return model_of([loop], {"x": ("f4", [512])}, {"y": ("f4", [512])}, weights)


def is_writing(process):
    """An unfinished file is open, with or without a name, and an unfinished folder has its model."""
    with contextlib.suppress(OSError):
        opened = [os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
        return any(f"{Path.cwd()}/folder/" in name for name in opened) or any(Path("folder").rglob("saved_model.pb"))
    return False


def has_nameless_files():
    with contextlib.suppress(OSError):
        os.close(os.open(".", os.O_TMPFILE | os.O_RDWR))
        return True
    return False


def in_python(arguments):
    return [sys.executable, "-c", f"import tauto; tauto.convert('endless.onnx', {arguments})"]


@pytest.mark.parametrize(
    ("line", "number"),
    [
        ([COMMAND, "convert", "endless.onnx", "folder/m.onnx"], signal.SIGKILL),
        ([COMMAND, "convert", "endless.onnx", "folder/m.onnx", "--external-data"], signal.SIGINT),
        ([COMMAND, "convert", "endless.onnx", "folder/m", "--to", "savedmodel"], signal.SIGHUP),
        (in_python("'folder/m', to='savedmodel'"), signal.SIGTERM),
        (in_python("'folder/m', to='savedmodel'"), signal.SIGINT),
        (in_python(""), signal.SIGTERM),
    ],
    ids=range(6),
)
def test_a_signal_leaves_nothing_behind(save, line, number):
    def as_in_a_terminal():
        for each in (signal.SIGINT, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)

    if number == signal.SIGKILL and not has_nameless_files():
        pytest.skip("this file system has no O_TMPFILE")
    save("endless.onnx", endless())
    environment = {**os.environ, "TMPDIR": str(Path("folder").absolute())}
    with nothing_changes():
        process = subprocess.Popen(line, env=environment, preexec_fn=as_in_a_terminal, stderr=subprocess.DEVNULL)
        try:
            while process.poll() is None and not (is_writing(process) and (time.sleep(0.02) or is_writing(process))):
                time.sleep(0.002)
            process.send_signal(number)
            assert process.wait(60) == -number
        finally:
            process.kill()
