"""A float model against its float16 or int8 form, and against a form in another layout."""

import json
import re

import numpy as np
import onnx
import pytest
from pictures import unet
from small_models import noise
from support import ROOT, open_onnxruntime, tauto


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("making", "form"),
    [
        ("convert --float16", "float16"),
        ("quantize", "quantised"),
        ("quantize --calibration x.npy", "quantised"),
    ],
)
def test_the_outputs_error_comes_first(save, making, form):
    model, x = save("a.onnx", unet(2, "Softmax")), noise(2, 3, 8, 12)
    save("x.npy", x)
    command, *flags = making.split()
    tauto(command, model, "b.onnx", *flags)
    (want,), (got,) = (open_onnxruntime(path).run(None, {"x": x}) for path in ("a.onnx", "b.onnx"))
    snr = 20 * np.log10(np.linalg.norm(want) / np.linalg.norm(got - want))
    for side, pair in [("B", ("a.onnx", "b.onnx")), ("A", ("b.onnx", "a.onnx"))]:
        said = json.loads(tauto("verify", *pair, "-i", "x.npy", "--json", status=1).stdout)
        narrower = said["narrower"]
        assert (narrower["model"], narrower["form"], narrower["outputs"][0]["name"]) == (side, form, "y")
        # ONNX Runtime computes some float16 nodes in float32, and so loses less.
        assert narrower["outputs"][0]["snr"] == pytest.approx(snr, abs=6 if form == "float16" else 0.5)
        assert ("counterpart" in said) == ("--calibration" not in flags)
    lines = tauto("verify", "a.onnx", "b.onnx", "--report", "why.html", status=1).stdout.splitlines()
    assert re.fullmatch(r'  output "y": off by up to .*; a signal-to-noise ratio of [\d.]+ dB', lines[1])


def test_a_change_of_layout_is_not_marked(save):
    source = ROOT / "examples/unet/unet.keras"
    tauto("convert", source, "b.onnx", "--no-verify")
    model = onnx.load("b.onnx")
    conv = [node for node in model.graph.node if node.op_type == "Conv"][1]
    next(each for each in conv.attribute if each.name == "pads").ints[:] = [2, 1, 0, 1]
    onnx.save(model, "b.onnx")
    said = json.loads(tauto("verify", source, "b.onnx", "--shape", "1,8,12,1", "--json", status=1).stdout)
    unequal = {row["name"]: "differs" in row for row in said["attributes"] if row["a"] != row["b"]}
    assert unequal == {"reads": False, "gives": False, "channels_last": False, "pad_begin": True, "pad_end": True}
    assert "narrower" not in said
