"""The Python package, beside onnxruntime."""

import gc
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import support
import tauto
from onnx import helper
from small_models import convolution, identity, model_of, noise, two_by_two, unsupported
from support import ROOT, assert_close, load, open_onnxruntime

IMAGE = {"x": noise(2, 3, 40, 50)}
PAIR = {"a": noise(2, 3), "b": noise(2, 3, seed=1)}


def threaded(model, threads):
    options = tauto.SessionOptions()
    options.intra_op_num_threads = threads
    return tauto.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def test_package_and_command_are_one_release():
    assert json.loads(support.tauto("--version", "--json").stdout)["version"] == tauto.__version__


def test_the_library_exports_the_headers_functions_and_no_more():
    library = os.environ.get("TAUTO_LIBRARY") or Path(tauto.__file__).with_name("libtauto.so")
    exported = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True).split()
    declared = re.findall(r"^TAUTO_API [^(]*?(\w+)\(", (ROOT / "include/tauto.h").read_text(), re.MULTILINE)
    assert sorted(exported) == sorted(declared)


@pytest.mark.parametrize(
    "model", [convolution(), two_by_two(), identity("f8", [None, 2]), identity("?", [])], ids=range(4)
)
def test_ports_are_described_as_in_onnxruntime(model):
    def ports(session):
        sides = (session.get_inputs(), session.get_outputs())
        return [[(port.name, port.type, port.shape) for port in side] for side in sides]

    ours, theirs = tauto.InferenceSession(model), open_onnxruntime(model)
    assert ports(ours) == ports(theirs)
    assert ours.get_providers() == theirs.get_providers() == tauto.get_available_providers()


@pytest.mark.parametrize("names", [None, [], ["difference"], ["difference", "sum"]])
@pytest.mark.parametrize("feed", [PAIR, {"a": [[1, 2, 3]], "b": [[0.1, 0.2, 0.3]]}], ids=["arrays", "lists"])
def test_run_answers_as_onnxruntime_does(names, feed):
    got = tauto.InferenceSession(two_by_two()).run(names, feed)
    assert isinstance(got, list)
    assert_close(dict(enumerate(got)), dict(enumerate(open_onnxruntime(two_by_two()).run(names, feed))), 0)


@pytest.mark.parametrize("form", [str, Path, Path.read_bytes, lambda path: bytearray(path.read_bytes())])
def test_a_keras_model_opens_from_a_path_or_bytes(form):
    example = ROOT / "examples/unet"
    model = form(example / "unet.keras")
    (got,) = tauto.InferenceSession(model).run(None, {"image": np.load(example / "sample.npy")})
    assert_close(got, load(example / "expected.npz")["classes"])


@pytest.mark.parametrize("dtype", ["f2", "f8", "i1", "u2", "i4", "q", "u8", "?", ml_dtypes.bfloat16])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_element_types_and_shapes(dtype, shape):
    x = np.asarray(np.abs(noise(*shape)) * 9).astype(dtype)
    (y,) = tauto.InferenceSession(identity(dtype, shape)).run(None, {"x": x})
    assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, x.shape, x.tobytes())


def test_any_layout_of_an_input_gives_the_same_bits():
    x, session = IMAGE["x"], tauto.InferenceSession(convolution())
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    read_only = np.frombuffer(x.tobytes(), np.float32).reshape(x.shape)
    want = session.run(None, IMAGE)[0]
    assert_close(want, open_onnxruntime(convolution()).run(None, IMAGE)[0])
    nearby = np.nextafter(x.astype("f8"), 0)
    for variant in (np.asfortranarray(x), x.astype(">f4"), x.repeat(2, -1)[..., ::2], unaligned, read_only, nearby):
        assert_close(session.run(None, {"x": variant})[0], want, 0)


def test_a_limit_on_memory():
    session, feed = tauto.InferenceSession(convolution()), {"x": noise(1, 3, 700, 700)}
    tauto.limit_memory(1 << 20)
    try:
        with pytest.raises(MemoryError):
            session.run(None, feed)
    finally:
        tauto.limit_memory(None)
    assert len(session.run(None, feed)[0]) == 1
    for bad in (0, -1, 1 << 64):
        with pytest.raises(tauto.ArgumentError):
            tauto.limit_memory(bad)


def test_the_weights_are_in_memory_only_once(tmp_path):
    layers, path = 64, tmp_path / "m.onnx"
    names = ["x", *(f"h{i}" for i in range(layers - 1)), "y"]
    nodes = [helper.make_node("MatMul", [names[i], f"w{i}"], [names[i + 1]]) for i in range(layers)]
    weights, port = {f"w{i}": np.full((512, 512), i, np.float32) for i in range(layers)}, ("f4", [1, 512])
    path.write_bytes(model_of(nodes, {"x": port}, {"y": port}, weights))
    script = """if True:
        import sys, tauto
        def peak(): return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        before = peak()
        tauto.InferenceSession(sys.argv[1])
        print(peak() - before)
    """
    growth = int(subprocess.check_output([sys.executable, "-c", script, path]))
    assert 0.9 < growth / path.stat().st_size < 1.5


def test_numpy_copies_nothing_in_or_out():
    session, x = tauto.InferenceSession(convolution()), noise(1, 3, 300, 300)

    def numpy_peak(given):
        tracemalloc.start()
        session.run(None, {"x": given})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert numpy_peak(x) < x.nbytes / 10
    assert numpy_peak(x[..., ::-1]) >= x.nbytes


def test_an_output_keeps_its_memory_until_it_is_collected():
    session = tauto.InferenceSession(convolution())
    first = session.run(None, IMAGE)[0]
    address, want, part = first.ctypes.data, first[1].copy(), first[1]
    del first
    second = session.run(None, {"x": -IMAGE["x"]})[0]
    assert second.ctypes.data != address
    assert_close(part, want, 0)
    del part
    third = session.run(None, IMAGE)[0]
    assert third.ctypes.data == address
    del session
    gc.collect()
    assert_close(third[1], want, 0)


def test_changing_an_output_changes_nothing_else():
    sources = {"input": "x", "weight": "w", "relu": "r", "twin": "r"}
    nodes = [
        helper.make_node("Relu", ["x"], ["r"]),
        *(helper.make_node("Identity", [s], [n]) for n, s in sources.items()),
    ]
    x, port = np.ones(3, np.float32), ("f4", [3])
    session = tauto.InferenceSession(model_of(nodes, {"x": port}, dict.fromkeys(sources, port), {"w": x.copy()}))
    for _ in range(2):
        outputs = session.run(None, {"x": x})
        for y in outputs:
            y += 1
        assert [array.tolist() for array in (x, *outputs)] == [[1, 1, 1]] + 4 * [[2, 2, 2]]


def test_threads_share_a_session():
    feeds = [{"x": noise(1, 3, 20 + i % 5, 30, seed=i)} for i in range(100)]
    alone, shared = threaded(convolution(), 1), threaded(convolution(), 3)
    with ThreadPoolExecutor(4) as pool:
        for feed, got in zip(feeds, pool.map(lambda feed: shared.run(None, feed), feeds), strict=True):
            assert_close(got[0], alone.run(None, feed)[0], 0)


def test_a_session_works_and_ends_in_a_forked_child():
    sessions = [threaded(convolution(), 3)]
    want = sessions[0].run(None, IMAGE)[0]
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_close(sessions.pop().run(None, IMAGE)[0], want, 0), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_options_are_never_ignored_silently():
    with pytest.raises(AttributeError, match="did you mean 'intra_op_num_threads'"):
        tauto.SessionOptions().intra_op_threads = 2
    with pytest.raises(TypeError, match="SessionOptions"):
        tauto.InferenceSession(two_by_two(), open_onnxruntime(two_by_two()).get_session_options())
    for threads in (5000, 2**32 + 1):
        with pytest.raises(tauto.ArgumentError, match="threads"):
            threaded(two_by_two(), threads)


@pytest.mark.parametrize(
    ("model", "error", "words"),
    [
        (unsupported(), tauto.UnsupportedError, "(?s)Frobnicate.*Twiddle"),
        (convolution()[:300], tauto.ModelError, "truncated"),
        (b"", tauto.ModelError, "empty"),
        ("gone.onnx", tauto.FileError, "gone.onnx: cannot open"),
        ("m\0.onnx", tauto.ArgumentError, "path"),
        (None, TypeError, "NoneType"),
    ],
    ids=range(6),
)
def test_a_bad_model_raises(model, error, words):
    with pytest.raises(error, match=words):
        tauto.InferenceSession(model)


@pytest.mark.parametrize(
    ("names", "feed", "error", "words"),
    [
        (None, {}, tauto.InputError, '"x" is missing'),
        (None, {"z": [1, 2]}, tauto.InputError, 'no input named "z"'),
        (None, {"x\0y": [1, 2]}, tauto.ArgumentError, "name"),
        (None, {"x": np.zeros(2, np.int64)}, tauto.InputError, r"is int64\[2\], but the model takes int8\[2\]"),
        (None, {"x": np.zeros(3, np.int8)}, tauto.InputError, r"is int8\[3\]"),
        (None, {"x": np.zeros((1,) * 13, np.int8)}, tauto.InputError, "13 axes"),
        (None, {"x": [1, 2.5]}, tauto.InputError, "cannot hold"),
        (None, {"x": [1, 200]}, tauto.InputError, "cannot hold"),
        (None, {"x": ["a", "b"]}, tauto.InputError, "element type"),
        (["z"], {"x": [1, 2]}, tauto.ArgumentError, "no output named 'z'"),
        (["Y"], {"x": [1, 2]}, tauto.ArgumentError, "did you mean 'y'"),
        (None, [np.int8([1, 2])] * 2, tauto.ArgumentError, "2 arrays"),
        ("y", {"x": [1, 2]}, TypeError, "list"),
    ],
)
def test_a_bad_run_raises_and_the_session_goes_on(names, feed, error, words):
    session = tauto.InferenceSession(identity("i1", [2]))
    with pytest.raises(error, match=words):
        session.run(names, feed)
    assert session.run(["y"], {"x": [3, 4]})[0].tolist() == [3, 4]


def test_a_feed_may_be_the_only_array_or_a_list_in_the_models_order():
    session = tauto.InferenceSession(identity("f4", ["N", 3]))
    for feed in (PAIR["a"], [PAIR["a"]], PAIR["a"].tolist()):
        assert_close(session.run(None, feed)[0], PAIR["a"], 0)
    session = tauto.InferenceSession(two_by_two())
    assert_close(session.run(["difference"], [PAIR["b"], PAIR["a"]])[0], PAIR["b"] - PAIR["a"], 0)
    with pytest.raises(tauto.ArgumentError, match=r"\['b', 'a'\]"):
        session.run(None, PAIR["a"])


def test_any_byte_but_zero_is_true():
    nodes = [helper.make_node("Cast", ["x"], ["y"], to=1), helper.make_node("Xor", ["x", "t"], ["z"])]
    model = model_of(nodes, {"x": ("?", [3])}, {"y": ("f4", [3]), "z": ("?", [3])}, {"t": np.array(True)})
    mask = np.uint8([0, 2, 255]).view(bool)
    y, z = tauto.InferenceSession(model).run(None, {"x": mask})
    assert (y.tolist(), z.view(np.uint8).tolist()) == ([0, 1, 1], [1, 0, 0])


@pytest.mark.parametrize("value", [[1e39, 0], [[1], 2], np.ma.array(np.float32([1, 2]), mask=[0, 1])], ids=range(3))
def test_an_input_that_would_lose_its_meaning(value):
    with pytest.raises(tauto.InputError):
        tauto.InferenceSession(identity("f4", [2])).run(None, {"x": value})


def test_plans_and_blocks_of_any_session_make_way_under_a_limit():
    nodes = [helper.make_node("Softmax", [f"t{k}"], [f"t{k + 1}"]) for k in range(1000)]
    deep = tauto.InferenceSession(model_of(nodes, {"t0": ("f4", ["N"])}, {"t1000": ("f4", ["N"])}))
    wide = tauto.InferenceSession(identity("f4", ["N"]))

    def runs(session, name, size, megabytes):
        tauto.limit_memory(megabytes << 20)
        try:
            return bool(session.run(None, {name: np.ones(size, np.float32)}))
        except MemoryError:
            return False
        finally:
            tauto.limit_memory(None)

    least = next(megabytes for megabytes in range(1, 2000) if runs(deep, "t0", 1, megabytes))
    assert all(runs(deep, "t0", size, least + 1) for size in range(2, 12))
    least = next(megabytes for megabytes in range(1, 2000) if runs(wide, "x", 8 << 20, megabytes))
    assert all(runs(deep, "t0", size, 2000) for size in range(2, 12))
    assert runs(wide, "x", (8 << 20) + 1, least + 1)
