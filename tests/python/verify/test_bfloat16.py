"""tauto verify --precision bfloat16: what the mode costs, and another engine's results in that type."""

import ml_dtypes
import numpy as np
import pytest
import tauto
from formats.onnx.support import by_onnxruntime, floats, noise, save
from onnx import TensorProto, numpy_helper
from support import tauto as command

from verify.support import Net, against, answer, network, verify

RNG = np.random.default_rng(22)
ROWS, IMAGE = noise(RNG, 40, 32), {"x": noise(RNG, 1, 6, 12, 12)}
MODE = "--precision", "bfloat16"


def chain(layers, touchy=None, offset=0):
    """Dense layers that keep the size of their input. The touchy one sees it on top of an offset, which it removes."""
    rng, net = np.random.default_rng(0), Net(x=ROWS)
    for k in range(layers):
        w = np.linalg.qr(rng.standard_normal((32, 32)))[0].astype(np.float32)
        if k == touchy:
            net.add("Add", "lifted", floats(offset)).add("Abs", "positive").add("MatMul", f"dense{k}", w)
            net.add("Sub", "lowered", offset * w.sum(0))
        else:
            net.add("MatMul", f"dense{k}", w)
        net.add("LeakyRelu", f"bent{k}", alpha=0.9)
    return net.done()


def run(source, x, precision):
    return tauto.InferenceSession(source, tauto.SessionOptions(precision=precision)).run(None, {"x": x})[0]


def test_the_figures_are_those_of_two_sessions():
    source = chain(3)
    want, got = run(source, ROWS, "float32"), run(source, ROWS, "bfloat16")
    said = tauto.verify(source, feed=ROWS, precision="bfloat16")
    (output,) = said.data["outputs"]
    assert said and said.data["rounded_layers"] == 3 and not said.data["made_up"]
    assert output["largest"] == pytest.approx(np.abs(got - want).max(), 1e-4)
    assert output["rms"] == pytest.approx(np.sqrt(np.mean((got - want) ** 2)), 1e-4)
    assert (output["choices"], output["changed_choices"]) == (len(ROWS), (got.argmax(1) != want.argmax(1)).sum())
    assert sum(layer["error"] ** 2 for layer in said.data["layers"]) == pytest.approx(output["error"] ** 2, 0.3)


@pytest.mark.parametrize(("layers", "touchy"), [(4, 2), (130, 77)])
def test_the_layer_that_costs_most_comes_first(layers, touchy, tmp_path):
    said = answer(save(chain(layers, touchy, 100), tmp_path), *MODE)
    first = said["layers"][0]
    assert said["verdict"] == "different" and said["made_up"]
    assert first["name"] == f"dense{touchy}" and "through" not in first and first["share"] > 0.9


def test_layers_are_measured_on_the_worst_sample_of_a_folder(tmp_path):
    (tmp_path / "samples").mkdir()
    for name, scale in (("a", 30), ("b", 1), ("c", 10)):
        np.save(tmp_path / "samples" / name, ROWS * np.float32(scale))
    arguments = save(chain(2, 0, 200), tmp_path), "-i", tmp_path / "samples", *MODE
    said = answer(*arguments)
    assert said["samples"] == 3 and said["worst_sample"].endswith("b.npy")
    assert "b.npy" in command("verify", *arguments, status=1).stdout


def test_labels_and_models_that_round_nothing(tmp_path):
    net = Net(x=noise(RNG, 4000, 32)).add("MatMul", "hidden", noise(RNG, 32, 32)).add("Relu", "bent")
    source = net.add("MatMul", "scores", noise(RNG, 32, 10)).add("ArgMax", "y", axis=1).done()
    changed = (run(source, net.inputs["x"], "float32") != run(source, net.inputs["x"], "bfloat16")).sum()
    assert tauto.verify(source, feed=net.inputs, precision="bfloat16").data["outputs"][0]["changed"] == changed > 0
    path = save(Net(x=ROWS).add("Tanh", "y").done(), tmp_path)
    assert "changes nothing" in command("verify", path, *MODE).stdout
    assert "HTML" in command("verify", path, *MODE, "--report", tmp_path / "why.html", status=2).stderr
    assert "give it to run" in command("convert", path, tmp_path / "out.onnx", *MODE, status=2).stderr


def with_rounded_weights(source):
    for weights in source.graph.initializer:
        if weights.data_type == TensorProto.FLOAT:
            rounded = numpy_helper.to_array(weights).astype(ml_dtypes.bfloat16).astype(np.float32)
            weights.CopyFrom(numpy_helper.from_array(rounded, weights.name))
    return source


def in_bfloat16(net):
    """ONNX Runtime's results if the weights and every tensor are rounded, as in an engine that stores them so."""
    rounding = Net(**net.inputs)
    rounding.constants = net.constants
    for each in net.nodes:
        name, each.output[0] = each.output[0], f"{each.output[0]}.exact"
        each.name = each.output[0]
        rounding.nodes.append(each)
        rounding.add("Cast", f"{name}.narrow", of=each.output[0], to=TensorProto.BFLOAT16)
        rounding.add("Cast", name, to=TensorProto.FLOAT)
    return by_onnxruntime(with_rounded_weights(rounding.done()), IMAGE)


@pytest.mark.parametrize("seed", range(3))
def test_another_engine_in_bfloat16(seed):
    source, theirs = network(seed).done(), in_bfloat16(network(seed, rewritten=True))
    assert against(source, IMAGE, theirs, *MODE)["verdict"] == "same"
    assert against(source, IMAGE, theirs)["verdict"] == "different"
    for bug in ("flipped", "shifted"):
        assert against(source, IMAGE, in_bfloat16(network(seed, bug=bug, at=2)), *MODE)["verdict"] == "different"


def test_two_models_may_differ_by_the_rounding_of_their_weights():
    source, rounded = network(0).done(), with_rounded_weights(network(0).done())
    assert verify(source, rounded)["verdict"] == "different"
    assert verify(source, rounded, *MODE)["verdict"] == "same"
    assert verify(source, network(0, bug="flipped").done(), *MODE)["verdict"] != "same"
