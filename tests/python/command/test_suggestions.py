"""What the command says to a mistyped word."""

import os

import pytest
from onnx import helper
from small_models import model_of, noise
from support import ROOT, tauto


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("covnert a b", ["did you mean convert?", "tauto --help"]),
        ("predict m.onnx", ["did you mean run?"]),
        ("xyzzy", ['unknown command "xyzzy"; see tauto --help']),
        ("run m.onnx --thread 2", ["did you mean --threads?", "tauto run --help"]),
        ("run m.onnx -tile 2", ["did you mean --tile?"]),
        ("convert m.onnx out.onnx --fp16", ["did you mean --float16?"]),
        ("convert m.onnx -o out.onnx", ["second argument"]),
        ("convert m.onnx out.onnx --tile 4", ["which is for run"]),
        ("quantize m.onnx out.onnx -i x.npy", ["did you mean --calibration?"]),
        ("convert m.onnx out.onnx --precision float16", ["convert --float16"]),
        ("convert m.onnx out.onnx --precision int8", ["tauto quantize"]),
        ("run m.onnx -i imgae=x.npy -o y.npy", ['did you mean "image"?']),
        ("inspect m.onnx --shape Image=1,2,3,4", ['did you mean "image"?']),
        ("inspect m.onnx --outputs scroes", ['did you mean "scores"?', "tauto inspect"]),
        ("inspect m.onnx --outputs head", ['did you mean "scores"?']),
        ("convert m.onnx out.onnx --inputs-as-nchw imag", ['did you mean "image"?']),
        ("convert m.onnx out.onnx --outputs-as-nchw score", ['did you mean "scores"?']),
        ("inspect root/examples/unet/unet.keras --outputs pol1", ['did you mean "pool1"?']),
        ("inspect root/tests/fuzz/models/model.pb --outputs Identty:0", ['did you mean "Identity"?']),
        (
            "inspect root/tests/fuzz/models/model.tflite --inputs serving_default_x",
            ['did you mean "serving_default_x:0"?'],
        ),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(save, line, words):
    port = ("f4", [1, 2, 3, 4])
    save(
        "m.onnx", model_of([helper.make_node("Relu", ["image"], ["scores"], "head")], {"image": port}, {"scores": port})
    )
    os.symlink(ROOT, "root")
    save("x.npy", noise(1, 2, 3, 4))
    message = tauto(*line.split(), status=2).stderr
    assert all(word in message for word in words), message


def test_a_long_list_of_nodes_is_cut_short(save):
    nodes = [helper.make_node("Frobnicate", ["x"], [f"y{i}"], f"node{i}") for i in range(100)]
    model = save("m.onnx", model_of(nodes, {"x": ("f4", [2])}, {f"y{i}": ("f4", [2]) for i in range(100)}))
    assert '"node7" and 92 more)' in tauto("convert", model, "out.onnx", status=2).stderr
    assert tauto("inspect", model).stdout.count("UNSUPPORTED") == 100
