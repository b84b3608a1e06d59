"""The command at work: every flag, in text and in JSON."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper
from small_models import convolution, identity, model_of, noise, two_by_two
from support import ROOT, assert_close, load, run, run_onnxruntime, tauto

pytestmark = pytest.mark.sanitized
IMAGE = {"x": noise(2, 3, 5, 6)}


def ask(*args):
    return json.loads(tauto(*args, "--json").stdout)


def test_version_is_the_headers():
    version = re.search(r'TAUTO_VERSION "(.*)"', (ROOT / "include/tauto.h").read_text())[1]
    assert tauto("--version").stdout == f"tauto {version}\n"
    assert ask("--version") == {"version": version}


@pytest.mark.parametrize("command", ["convert", "run", "inspect", "bench", "ops"])
def test_help_shows_examples_that_parse(command, save):
    assert f"\n  {command} " in tauto("--help").stdout
    text = tauto(command, "--help").stdout
    assert text == tauto("help", command).stdout == ask(command, "-h")["help"]
    examples = text.split("examples:\n")[1].splitlines()
    assert len(examples) >= 2
    for example in examples:
        done = tauto(*shlex.split(example)[1:], status=0 if command == "ops" else 2)
        assert command == "ops" or "cannot open" in done.stderr


def test_ops_lists_each_format():
    listing = ask("ops")
    assert "Conv3DTranspose" in listing["keras"]
    assert "ConvTranspose" in listing["onnx"]
    others = {name for name in listing["onnx"] if not onnx.defs.has(name)}
    domains = ("com.microsoft.", "ai.onnx.ml.")
    assert {name for name in others if not name.startswith(domains)} == {"SimplifiedLayerNormalization"}
    assert ask("ops", "onnx") == {"onnx": sorted(listing["onnx"])}
    assert tauto("ops", "keras").stdout.split()[2:] == listing["keras"]


def test_the_example_gives_what_keras_gave(save):
    example = ROOT / "examples/unet"
    tauto("convert", example / "unet.keras", "unet.onnx")
    tauto("run", "unet.onnx", "-i", example / "sample.npy", "-o", "out.npz")
    assert_close(load("out.npz"), load(example / "expected.npz"))


@pytest.mark.parametrize(
    "flags",
    [
        ["-i", "both.npz"],
        ["-i", "a=a.npy", "-i", "b=b.npy"],
        ["--input=b=b.npy", "--input", "only_a.npz"],
        ["-i", "b=b.npy", "-i", "a=unnamed.npz"],
        ["-i", "a=lr=0.1.npy", "-i", "b=b.npy"],
        ["-i", "seed=1.npz"],
    ],
)
def test_inputs_are_matched_by_name(flags, save):
    a, b = noise(2, 3), noise(2, 3, seed=1)
    both = {"a": a, "b": b}
    files = {"both.npz": both, "seed=1.npz": both, "only_a.npz": {"a": a}, "unnamed.npz": {"arr_0": a}}
    for name, content in (files | {"a.npy": a, "lr=0.1.npy": a, "b.npy": b}).items():
        save(name, content)
    tauto("run", save("m.onnx", two_by_two()), *flags, "-o", "out.npz")
    assert_close(load("out.npz"), {"sum": b + a, "difference": b - a}, 0)


def test_run_takes_a_bare_array_and_says_what_it_wrote(save):
    model = save("-no extension é", convolution())
    arguments = ("-i", save("x.npy", IMAGE["x"]), "--output", "y.npy", "--", model)
    assert tauto("run", *arguments).stdout == "wrote y.npy\n  y  float32[2,4,5,6]\n"
    assert_close(np.load("y.npy"), run_onnxruntime(convolution(), IMAGE)["y"])
    said = json.loads(tauto("run", "--json", *arguments).stdout)
    assert said == {"output": "y.npy", "arrays": [{"name": "y", "dtype": "float32", "shape": [2, 4, 5, 6]}]}


def test_threads_and_isa_change_no_bit(save):
    model = save("m.onnx", convolution())
    first = run(model, IMAGE)["y"].tobytes()
    for flags in (["--threads", 0], ["--threads=3"], ["--isa", "portable"], ["--shape", "x=2,3,5,6"]):
        assert run(model, IMAGE, *flags)["y"].tobytes() == first


def test_float64_keeps_what_float32_loses(save):
    inputs = {"a": np.full((1, 3), 1e-12, np.float32), "b": np.ones((1, 3), np.float32)}
    got = run(save("m.onnx", two_by_two()), inputs, "--float64")
    assert_close(got["sum"], inputs["a"].astype(np.float64) + 1, 0)


@pytest.mark.parametrize(
    ("source", "flags", "opset"), [(11, [], 11), (8, [], 9), (17, ["--opset", 13], 13), (13, ["--to", "onnx"], 13)]
)
def test_convert_writes_the_right_opset(source, flags, opset, save):
    said = ask("convert", save("m.onnx", convolution(source)), "out.onnx", *flags)
    assert said["opset"] == onnx.load("out.onnx").opset_import[0].version == opset
    assert_close(run_onnxruntime("out.onnx", IMAGE), run_onnxruntime(convolution(), IMAGE))


@pytest.mark.parametrize(("flags", "operators"), [([], ["Conv", "Relu"]), (["--exact"], ["Conv", "Mul", "Relu"])])
def test_exact_keeps_a_scale_out_of_the_weights(flags, operators, save):
    said = ask("convert", save("m.onnx", convolution()), "out.onnx", *flags)
    assert [node.op_type for node in onnx.load("out.onnx").graph.node] == operators
    assert (said["nodes"], said["operators"]) == (len(operators), dict.fromkeys(operators, 1))


def test_convert_gives_the_same_file_in_place_too(save):
    model = save("m.onnx", convolution())
    assert "wrote m.bin" in tauto("convert", model, "m.bin", "--to", "onnx").stdout
    tauto("convert", model, model)
    assert model.read_bytes() == Path("m.bin").read_bytes() != convolution()


@pytest.mark.parametrize("shape", ["x=?,3,8,9", "-1,?,8,9"])
def test_shape_pins_sizes(shape, save):
    tauto("convert", save("m.onnx", convolution()), "out.onnx", "--shape", shape)
    dims = onnx.load("out.onnx").graph.output[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["N", 4, 8, 9]


def test_inspect_counts_parameters_and_flops(save):
    model = save("m.onnx", convolution(13))
    assert ask("inspect", model)["inputs"] == [
        {"name": "x", "type": "float32[N,3,H,W]", "dtype": "float32", "shape": ["N", 3, "H", "W"]}
    ]
    said = ask("inspect", model, "--shape", "x=1,3,10,10")
    assert [(node["name"], node["inputs"], node["parameters"], node["flops"]) for node in said["nodes"]] == [
        ("conv", ["x", "[4,3,3,3]", "[4]"], 4 * 27 + 4, 2 * 27 * 400),
        ("scaling", ["#1", "[1,4,1,1]"], 4, 400),
        ("relu", ["#2"], 0, 400),
    ]
    assert (said["opset"], said["parameters"], said["flops"], said["dynamic"]) == (13, 116, 22400, False)
    text = tauto("inspect", model, "--shape", "x=1,3,10,10").stdout
    assert re.search(r"\n1 +conv +Conv +x, \[4,3,3,3\], \[4\] +float32\[1,4,10,10\] +112 +21.6 k +kernel=3x3", text)
    assert "opset 13\n" in text
    assert text.endswith("parameters: 116\nFLOPs: 22.4 k\n")
    assert "FLOPs: 22.4 k for a batch of 1\n" in tauto("inspect", model, "--shape", "x=?,3,10,10").stdout


def test_inspect_gives_no_flops_that_it_cannot_know(save):
    said = ask("inspect", model := save("m.onnx", convolution()))
    assert [said["flops"], *(node["flops"] for node in said["nodes"])] == [None] * 4
    assert "FLOPs: they depend on the inputs' dynamic sizes; give those with --shape" in tauto("inspect", model).stdout
    make = onnx.helper.make_node
    nodes = [make("Relu", ["x"], ["r"]), make("NonZero", ["r"], ["at"]), make("Neg", ["at"], ["y"])]
    model = save("m.onnx", model_of(nodes, {"x": ("f4", [5, 7])}, {"y": ("i8", None)}))
    said = ask("inspect", model)
    assert (said["flops"], said["least_flops"], said["nodes"][2]["flops"]) == (None, 35, None)
    assert "FLOPs: at least 35" in tauto("inspect", model).stdout


def test_inspect_folds_constants_and_counts_a_shared_weight_once(save):
    nodes = [
        helper.make_node("Transpose", ["w"], ["t"]),
        helper.make_node("MatMul", ["x", "t"], ["h"]),
        helper.make_node("MatMul", ["h", "t"], ["y"]),
    ]
    model = model_of(nodes, {"x": ("f4", [1, 40])}, {"y": ("f4", [1, 40])}, {"w": noise(40, 40)})
    assert [node["op"] for node in ask("inspect", save("m.onnx", model))["nodes"]] == ["MatMul", "MatMul"]
    assert "parameters: 1,600\n" in tauto("inspect", "m.onnx").stdout


def test_bench_reports_median_spread_and_steps(save):
    model = save("m.onnx", convolution())
    flags = ("--shape", "x=?,3,16,16", "--seconds", 0.02, "--warmup", 2, "--threads", 3, "--isa", "portable")
    said = ask("bench", model, *flags, "--profile")
    assert (said["inputs"], said["warmup"]) == (["x float32[1,3,16,16]"], 2)
    assert (said["threads"], said["isa"]) == (3, "portable")
    assert 0 < said["min_ms"] <= said["p10_ms"] <= said["median_ms"] <= said["p90_ms"] <= said["max_ms"]
    assert said["runs"] * said["max_ms"] >= 20
    assert said["flops"] == sum(step["flops"] for step in said["steps"]) >= 2 * 27 * 4 * 16 * 16
    assert sum(step["percent"] for step in said["steps"]) == pytest.approx(100, rel=1e-4)
    for timed in (said, *said["steps"]):
        assert timed["gflops"] == pytest.approx(timed["flops"] / timed["median_ms"] / 1e6, rel=1e-4)
    assert "steps" not in ask("bench", model, *flags)
    text = tauto("bench", model, "-i", save("x.npy", IMAGE["x"]), "--seconds", 0.01, "--profile").stdout
    assert re.search(r"GFLOP/s\n.*Conv.*x float32\[2,3,5,6\].*median +\d.* ms.*spread", text, re.DOTALL)


def test_hostile_names_stay_text(save):
    name = 'a\x1b[2J\n"%s%n{name}\\\x9b\u202e'
    model = save("m\x1b.onnx", identity("f4", [name], (name, name + "out")))
    given = save("in.npy", noise(2))
    commands = [
        (["inspect", model], 0),
        (["convert", model, "\x1b.onnx"], 0),
        (["run", model, "-i", given, "-o", "out.npy"], 0),
        (["run", model, "-i", given, "-o", "out.npz"], 2),
        (["bench", model, "--seconds", 0.001, "--profile"], 0),
        (["run", model, "-i", save("\x1b.npy", noise(2, 2)), "-o", "out.npz"], 2),
        (["inspect", model, "--" + name], 2),
    ]
    for arguments, status in commands:
        done = tauto(*arguments, status=status)
        assert "\\x1b" in done.stdout + done.stderr
        assert (done.stdout + done.stderr).replace("\n", "").isprintable()
        assert json.loads(tauto(*arguments, "--json", status=status).stdout)
    assert ask("inspect", model)["inputs"][0]["name"] == name


@pytest.mark.parametrize("name", ["serving/x:0", "größe 入力", "x.npy", "../up"])
def test_names_pass_through_archives_unchanged(name, save):
    assert_close(run(save("m.onnx", identity("f4", [2], (name, name * 2))), {name: noise(2)}), {name * 2: noise(2)})


def test_names_that_are_not_utf8_give_valid_json(save):
    model = save("m.onnx", identity("f4", [2], ("in__", "y")).replace(b"in__", b"in\xff\xc0"))
    assert ask("inspect", model)["inputs"][0]["name"] == "in\\xff\\xc0"


@pytest.mark.parametrize("line", ["convert m.onnx out.onnx", "convert m.onnx out.pb", "run m.onnx -i x.npz -o y.npz"])
def test_the_graph_is_printed_after_each_pass(line, save):
    save("m.onnx", convolution())
    save("x.npz", IMAGE)
    plain, watched = tauto(*line.split(), "--json"), tauto(*line.split(), "--json", "--print-passes")
    assert (plain.stderr, watched.stdout) == ("", plain.stdout)
    _, first, *others = re.split(r"(?m)^==== .* ====$", watched.stderr)
    assert re.findall(r"= (\w+)\(", first) == ["Conv", "Mul", "Relu"]
    assert "Mul(" not in others[-1]
