"""Models of floats whose weights are quantised, as ONNX Runtime's tools write them: right, and on their own kernels."""

import json

import numpy as np
import onnx
import pytest
from formats.onnx.support import by_onnxruntime, ints, model, node, noise, port, run_in_process, run_model, save
from onnx import TensorProto, helper
from onnxruntime import quantization
from support import assert_close, tauto

rng = np.random.default_rng(0)


def kernels_of(source, inputs, folder):
    np.savez(folder / "in.npz", **inputs)
    profile = tauto("bench", save(source, folder), "-i", folder / "in.npz", "--profile", "--seconds", 0.001, "--json")
    return [step["kernel"] for step in json.loads(profile.stdout)["steps"]]


@pytest.mark.parametrize(
    ("dtype", "axis", "block", "kernel"),
    [
        (TensorProto.INT4, 1, 32, "matrix-4bit"),
        (TensorProto.UINT4, 1, 16, "matrix-4bit"),
        (TensorProto.INT4, 0, 0, "matrix-4bit"),
        (TensorProto.UINT8, 1, 64, "matrix-8bit"),
        (TensorProto.INT8, 0, 0, "matrix-8bit"),
        (TensorProto.INT8, 1, 0, "matrix"),
        (TensorProto.INT4, 0, 32, "matrix"),
    ],
)
def test_a_tied_table_gives_the_bits_of_its_floats(dtype, axis, block, kernel, tmp_path):
    """Only scales that change along the terms in short blocks make it a matrix of floats."""
    own = helper.tensor_dtype_to_np_dtype(dtype)
    count = 16 if "4" in own.name else 256
    low = 0 if own.name.startswith("u") else -count // 2
    levels = rng.integers(low, low + count, (75, 301))
    shape = (
        [-(-size // block) if i == axis else size for i, size in enumerate(levels.shape)]
        if block
        else levels.shape[axis]
    )
    scales, zeros = np.float32(rng.uniform(0.5, 1, shape) / count), rng.integers(low, low + count, shape)

    def spread(x):
        return np.repeat(x, block, axis)[:75, :301] if block else np.expand_dims(x, 1 - axis)

    nodes = [node("Gather", "w ids", "x"), node("Gemm", "x w bias", transB=1)]
    inputs, bias = {"ids": ints(3, -1, 74, 0, 9, 9)}, {"bias": noise(rng, 75)}
    floats = model(nodes, inputs, bias | {"w": np.float32(levels - spread(zeros)) * spread(scales)})
    stored = bias | {"q": levels.astype(own), "s": scales, "z": zeros.astype(own)}
    source = model(
        [node("DequantizeLinear", "q s z", "w", axis=axis, block_size=block), *nodes], inputs, stored, 21, (0,)
    )
    want = run_in_process(floats, inputs)["y"]
    assert_close(want, by_onnxruntime(floats, inputs)["y"])
    for rows in (1, 6):
        assert run_in_process(source, {"ids": inputs["ids"][:rows]})["y"].tobytes() == want[:rows].tobytes()
    assert [name for name in kernels_of(source, inputs, tmp_path) if "matrix" in name] == [kernel]
    with pytest.raises(Exception, match="75"):
        run_in_process(source, {"ids": ints(75)})


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float16, 2e-3)])
def test_weights_that_the_branches_of_a_decoder_share(dtype, tolerance):
    sizes = {"K": 128, "N": 160, "bits": 4, "block_size": 32}
    inputs = {"x": noise(rng, 1, 3, 128).astype(dtype), "first": np.array(True)}
    constants = {"w": rng.integers(0, 256, (160, 4, 16), np.uint8), "s": (noise(rng, 640) / 50).astype(dtype)}

    def branch(name, function):
        nodes = [
            node("MatMulNBits", "x w s", f"{name}0", domain="com.microsoft", **sizes),
            node(function, f"{name}0", name),
        ]
        return helper.make_graph(nodes, name, [], [port(name, inputs["x"], None)])

    source = model(
        node("If", "first", then_branch=branch("a", "Relu"), else_branch=branch("b", "Neg")), inputs, constants
    )
    source.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    for feed in (inputs, inputs | {"first": np.array(False)}):
        want = by_onnxruntime(source, feed)
        assert_close(run_in_process(source, feed), want, tolerance)
    assert_close(run_model(source, feed, "--precision", "bfloat16"), want, 2e-2)


def dynamically_quantized(source, folder, **options):
    """Weights of 7 bits keep ONNX Runtime's sums from saturating where there is no VNNI."""
    source.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT
    quantization.quantize_dynamic(source, folder / "quantized.onnx", reduce_range=True, **options)
    return onnx.load(folder / "quantized.onnx")


@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamic_quantization_gives_the_bytes_of_onnx_runtime(per_channel, tmp_path):
    nodes = [
        node("Conv", "x k1 b1", "c1", pads=[1, 0, 1, 2]),
        node("Relu", "c1", "r1"),
        node("Conv", "r1 k2 b1", "c2", group=20, pads=[1, 1, 1, 1]),
        node("Reshape", "c2 rows", "flat"),
        node("MatMul", "flat w", "m"),
        node("Add", "b2 m", "dense"),
        node("Transpose", "dense", "keys", perm=[0, 2, 1]),
        node("MatMul", "dense keys"),
    ]
    constants = {"k1": noise(rng, 20, 5, 3, 3), "k2": noise(rng, 20, 1, 3, 3), "b1": noise(rng, 20)}
    constants |= {"w": noise(rng, 63, 37), "b2": noise(rng, 37), "rows": ints(0, 20, 63)}
    inputs = {"x": noise(rng, 2, 5, 7, 9)}
    options = {"per_channel": per_channel, "extra_options": {"MatMulConstBOnly": False}}
    kind = quantization.QuantType.QInt8 if per_channel else quantization.QuantType.QUInt8
    source = dynamically_quantized(model(nodes, inputs, constants, dynamic=(0,)), tmp_path, weight_type=kind, **options)
    assert run_model(source, inputs)["y"].tobytes() == by_onnxruntime(source, inputs)["y"].tobytes()
    kernels = kernels_of(source, inputs, tmp_path)
    assert [name for name in kernels if "integer" in name] == ["integer", "integer", "integer stack"]
    assert "depthwise" in kernels and "reference" not in kernels


def test_a_convolution_of_nothing_but_padding_gives_zeros():
    inputs = {"x": np.zeros((1, 4, 0), np.uint8), "zero": np.array(7, np.uint8)}
    source = model(
        node("ConvInteger", "x w zero", pads=[2, 2]), inputs, {"w": np.ones((5, 4, 3), np.int8)}, dynamic=(2,)
    )
    np.testing.assert_array_equal(run_in_process(source, inputs)["y"], np.zeros((1, 5, 2), np.int32))


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("direction", "batch", "length"), [("bidirectional", 1, 4), ("reverse", 1, 0), ("forward", 2, 0)]
)
def test_dynamically_quantized_lstm(per_channel, direction, batch, length, tmp_path):
    """Its sigmoid and tanh differ in their last bits. With these seeds that moves no level."""
    own, ways = np.random.default_rng(1), 1 + (direction == "bidirectional")
    constants = {"w": noise(own, ways, 44, 9) / 3, "r": noise(own, ways, 44, 11) / 3, "b": noise(own, ways, 88)}
    inputs = {"x": noise(own, 6, batch, 9), "h": noise(own, ways, batch, 11), "c": noise(own, ways, batch, 11)}
    inputs |= {"lengths": np.int32([length])} if length else {}
    lstm = node(
        "LSTM", f"x w r b {'lengths' if length else '_'} h c", "y last cell", hidden_size=11, direction=direction
    )
    source = model(lstm, inputs, constants, outputs="y last cell")
    for output in source.graph.output:
        output.type.tensor_type.elem_type = TensorProto.FLOAT
    source = dynamically_quantized(source, tmp_path, per_channel=per_channel)
    assert source.graph.node[0].op_type == "DynamicQuantizeLSTM"
    want = by_onnxruntime(source, inputs)
    assert_close(run_in_process(source, inputs), want)
    tauto("convert", save(source, tmp_path), tmp_path / "standard.onnx")
    assert_close(by_onnxruntime(onnx.load(tmp_path / "standard.onnx"), inputs), want)
    assert "integer" in kernels_of(source, inputs, tmp_path)
