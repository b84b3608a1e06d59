"""convert --float16, judged by ONNX Runtime and by onnx's reference, which rounds every tensor as a GPU does."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
import tauto as package
from formats.onnx.support import by_onnxruntime, by_reference, ints, model, node, noise, operators, refusal, save
from onnx import TensorProto, helper
from support import ROOT, tauto

WIDTH = 64


def weights(rng, scale=1.0):
    return noise(rng, WIDTH, WIDTH) * np.float32(scale / WIDTH**0.5)


def between_layers(middle, constants=None, scales=(1, 1), opset=17, **more_inputs):
    """Eight dense layers, with `middle` from "a" to "b" after the fourth. `scales` go to the layers around it."""
    rng = np.random.default_rng(0)
    nodes, constants, last = [], dict(constants or {}), "x"
    for i in range(8):
        constants[f"w{i}"] = weights(rng, {3: scales[0], 4: scales[1]}.get(i, 1))
        out = {3: "a", 7: "y"}.get(i, f"h{i}")
        nodes += [node("MatMul", f"{last} w{i}", out, name=f"dense{i}"), *(middle if i == 3 else [])]
        last = "b" if i == 3 else out
    inputs = {"x": noise(rng, 16, WIDTH)} | more_inputs
    source = model(nodes, inputs, constants, opset, dynamic=(0,))
    source.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, WIDTH]))
    return source, inputs


def converted(source, inputs, samples=True, tolerance=0.01):
    """The written model and its report, once it has given the source's results."""
    result = package.convert(source.SerializeToString(), float16=True, feed=inputs if samples else None)
    written = result.to_onnx()
    onnx.checker.check_model(written, full_check=True)
    assert result["check"]["verdict"] == "same"
    assert result["float16"]["inputs"] == ("samples" if samples else "made-up")
    wanted = by_onnxruntime(source, inputs)
    for oracle in (by_onnxruntime, by_reference):
        for name, y in oracle(written, inputs).items():
            assert y.dtype == wanted[name].dtype
            np.testing.assert_allclose(y, wanted[name], rtol=0, atol=tolerance * np.abs(wanted[name]).max())
    return written, result["float16"]


def kept(report, reason):
    return {entry["node"] for entry in report["kept"] if entry["reason"] == reason}


def test_a_plain_model_is_halved_with_two_casts():
    source, inputs = between_layers([node("Relu", "a", "b")])
    written, report = converted(source, inputs)
    assert operators(written).count("Cast") == report["casts"] == 2
    assert written.ByteSize() < 0.52 * source.ByteSize()
    assert (report["bytes_before"], report["bytes_after"]) == (8 * WIDTH**2 * 4, 8 * WIDTH**2 * 2)
    assert not report["kept"]
    # The report's error is that of a runtime that rounds every tensor.
    wanted = by_onnxruntime(source, inputs)["y"]
    error = np.sqrt(np.mean((by_reference(written, inputs)["y"] - wanted) ** 2)) / wanted.std()
    assert report["outputs"][0]["error"] == pytest.approx(error, rel=0.2)


@pytest.mark.parametrize("samples", [True, False])
@pytest.mark.parametrize(("scales", "reason"), [((1e6, 1e-6), "overflow"), ((1e-6, 1e3), "underflow")])
def test_weights_and_results_out_of_range_stay(scales, reason, samples):
    source, inputs = between_layers([node("Relu", "a", "b", name="relu")], scales=scales)
    written, report = converted(source, inputs, samples)
    assert {"dense3", "relu", "dense4"} <= kept(report, reason)
    assert written.ByteSize() < 0.7 * source.ByteSize()


def test_only_samples_show_that_the_inputs_are_large():
    source, inputs = between_layers([node("Relu", "a", "b")], scales=(1e-3, 1))
    inputs["x"] *= 1e5
    assert kept(converted(source, inputs)[1], "overflow") == {"dense0", "dense1", "dense2", "dense3"}
    assert not kept(package.convert(source.SerializeToString(), float16=True)["float16"], "overflow")


@pytest.mark.parametrize("samples", [True, False])
def test_a_cancellation_is_traced_to_its_nodes(samples):
    middle = [
        node("Relu", "a", "r"),
        node("Add", "r offset", "high", name="up"),
        node("Abs", "high", "same", name="abs"),
    ]
    offset = np.linspace(-3000, 3000, WIDTH, dtype=np.float32)
    middle.append(node("Sub", "same size", "b", name="down"))
    source, inputs = between_layers(middle, {"offset": offset, "size": np.abs(offset)})
    written, report = converted(source, inputs, samples)
    assert {"up", "abs", "down"} <= kept(report, "error")
    assert operators(written).count("Cast") == 4
    assert written.ByteSize() < 0.6 * source.ByteSize()


@pytest.mark.parametrize("samples", [True, False])
@pytest.mark.parametrize("lowest", [-1e9, np.finfo(np.float32).min])
def test_a_row_that_a_mask_hides_gives_no_nan(lowest, samples):
    middle = [node("Where", "mask a lowest", "masked", name="mask"), node("Softmax", "masked", "b", name="softmax")]
    mask = np.random.default_rng(1).random((16, WIDTH)) < np.linspace(0, 1, 16)[:, None]
    source, inputs = between_layers(middle, {"lowest": np.float32(lowest)}, mask=mask)
    assert kept(converted(source, inputs, samples)[1], "overflow") == {"mask", "softmax"}


def test_made_up_inputs_that_overflow_float32_measure_no_error():
    middle = [
        node("Cast", "seen", "real", to=TensorProto.FLOAT),
        node("Sub", "one real", "hidden"),
        node("Mul", "hidden lowest", "bias"),
        node("Add", "a bias", "masked"),
        node("Softmax", "masked", "b"),
    ]
    constants = {"one": np.float32(1), "lowest": np.finfo(np.float32).min}
    source, inputs = between_layers(middle, constants, seen=np.ones((16, WIDTH), np.int64))
    assert converted(source, inputs, samples=False)[1]["outputs"][0]["error"] > 0


@pytest.mark.parametrize("factor", [0, 1, 500])
def test_a_written_out_norm_takes_inputs_unlike_the_samples(factor):
    middle = [
        node("Mul", "a a", "squares"),
        node("ReduceSum", "squares axes", "sum"),
        node("Add", "sum epsilon", "safe"),
        node("Sqrt", "safe", "root"),
        node("Div", "a root", "b"),
    ]
    source, inputs = between_layers(middle, {"axes": ints(-1), "epsilon": np.float32(1e-12)})
    written, _ = converted(source, inputs)
    assert operators(written).count("Cast") == 4
    other = {"x": inputs["x"] * factor}
    np.testing.assert_allclose(by_reference(written, other)["y"], by_onnxruntime(source, other)["y"], atol=0.005)


def test_positions_and_scales_stay_exact():
    middle = [
        node("Shape", "a", "sizes", end=1),
        node("Cast", "sizes", "real", to=TensorProto.FLOAT),
        node("Squeeze", "real", "count"),
        node("Range", "zero count one", "steps"),
        node("Add", "steps start", "positions"),
        node("Sin", "positions", "wave"),
        node("Unsqueeze", "wave axes", "column"),
        node("Resize", "a _ scales", "wide"),
        node("Gather", "wide columns", "picked", axis=1),
        node("Add", "picked column", "b"),
    ]
    numbers = {"zero": np.float32(0), "one": np.float32(1), "start": np.float32(5001)}
    lists = {"axes": ints(1), "scales": np.array([1, 2.0003], np.float32), "columns": np.arange(WIDTH) * 2}
    converted(*between_layers(middle, numbers | lists), samples=False)


def test_bodies_are_halved_and_a_loop_carries_float32():
    rng = np.random.default_rng(2)
    ports = [helper.make_tensor_value_info(*port) for port in (("i", 7, []), ("go", 9, []), ("sum", 1, None))]
    results = [helper.make_tensor_value_info(name, to, None) for name, to in (("on", 9), ("next", 1))]
    nodes = [node("Identity", "go", "on"), node("Tanh", "sum", "bounded"), node("MatMul", "bounded inner", "step")]
    body = helper.make_graph([*nodes, node("Add", "sum step", "next")], "body", ports, results)
    constants = {"inner": weights(rng, 0.01), "trips": np.int64(40), "true": np.True_}
    source, inputs = between_layers([node("Loop", "trips true a", "b", body=body)], constants)
    written, _ = converted(source, inputs)
    (loop,) = (each for each in written.graph.node if each.op_type == "Loop")
    assert loop.attribute[0].g.input[2].type.tensor_type.elem_type == TensorProto.FLOAT
    assert written.ByteSize() < 0.53 * source.ByteSize()


def test_a_flipped_choice_is_reported_and_blames_no_node():
    rng = np.random.default_rng(3)
    inputs = {"x": noise(rng, 4000, WIDTH)}
    source = model([node("MatMul", "x w", "scores"), node("ArgMax", "scores", axis=1)], inputs, {"w": weights(rng)})
    report = package.convert(source.SerializeToString(), float16=True, feed=inputs)["float16"]
    assert 0 < report["outputs"][0]["changed"] < 0.01
    assert report["bytes_after"] * 2 == report["bytes_before"]


def test_onnx_runtime_loads_a_product_of_a_transposed_batch(tmp_path):
    rng = np.random.default_rng(4)
    inputs = {"x": noise(rng, 3, 5, WIDTH).astype(np.float16)}
    nodes = [node("Transpose", "x", "steps", perm=[1, 0, 2]), node("MatMul", "steps w")]
    tauto("convert", save(model(nodes, inputs, {"w": weights(rng).astype(np.float16)}), tmp_path), tmp_path / "y.onnx")
    # It would take the whole process down.
    program = "import onnxruntime, sys; onnxruntime.InferenceSession(sys.argv[1])"
    subprocess.run([sys.executable, "-c", program, tmp_path / "y.onnx"], check=True)


UNET = (ROOT / "examples/unet/unet.keras", "-i", ROOT / "examples/unet/sample.npy")


def test_the_command_reports_and_repeats(tmp_path):
    first, second = tmp_path / "first.onnx", tmp_path / "second.onnx"
    text = tauto("convert", *UNET, first, "--float16", "--inputs-as-nchw", "image").stdout
    assert "chosen by running the model on the given inputs" in text
    assert "output classes: error of" in text
    flags = ("--float16", "--inputs-as-nchw", "image", "--threads", 1, "--no-verify", "--json")
    assert json.loads(tauto("convert", *UNET, second, *flags).stdout)["float16"]["outputs"][0]["error"] < 0.004
    assert first.read_bytes() == second.read_bytes()
    assert "made-up inputs" in tauto("convert", UNET[0], second, "--float16").stdout
    tauto("verify", UNET[0], second, "--precision", "float16", *UNET[1:])


def test_tensorflow_runs_the_result(tmp_path):
    import tensorflow as tf

    tauto("convert", *UNET, tmp_path / "half", "--to", "savedmodel", "--float16")
    tauto("convert", UNET[0], tmp_path / "full", "--to", "savedmodel")
    sizes = [
        sum(file.stat().st_size for file in (tmp_path / name / "variables").iterdir()) for name in ("half", "full")
    ]
    assert sizes[0] < 0.56 * sizes[1]
    (y,) = tf.saved_model.load(tmp_path / "half").signatures["serving_default"](image=np.load(UNET[2])).values()
    assert y.dtype == tf.float32
    np.testing.assert_allclose(y, np.load(ROOT / "examples/unet/expected.npz")["classes"], atol=0.01)


def test_flags_that_would_mislead_are_refused():
    source, _ = between_layers([node("Relu", "a", "b")])
    assert "use convert --float16" in refusal(source, "--precision", "float16")
    assert "--exact keeps every bit" in refusal(source, "--float16", "--exact")
