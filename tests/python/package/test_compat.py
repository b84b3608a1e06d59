"""Scripts written for tf2onnx, keras2onnx and onnx-tf, with only their imports changed."""

import subprocess
import sys
import zipfile
from pathlib import Path

import keras
import numpy as np
import onnx
import pytest
import tauto
import tensorflow as tf
import tf_keras
from small_models import noise, two_by_two
from support import ROOT, assert_close, load, open_onnxruntime
from tauto.compat import keras2onnx, onnx_tf, tf2onnx
from tauto.compat.onnx_tf.backend import prepare

both = pytest.mark.parametrize("k", [tf_keras, keras], ids=["keras2", "keras3"])


def assert_model(proto, opset, feed, want):
    onnx.checker.check_model(proto, full_check=True)
    assert [entry.version for entry in proto.opset_import] == [opset]
    assert [port.name for port in proto.graph.output] == list(want)
    got = open_onnxruntime(proto.SerializeToString()).run(None, feed)
    assert_close(dict(zip(want, got, strict=True)), {name: np.asarray(y) for name, y in want.items()})


def shape_of(port):
    return [dim.dim_value or None for dim in port.type.tensor_type.shape.dim]


@both
def test_a_3d_transposed_convolution_of_stride_8(k, tmp_path):
    model = k.Sequential([k.Input([2, 3, 2, 4]), k.layers.Conv3DTranspose(2, 3, 8, "same", name="up")])
    spec = (tf.TensorSpec((None, 2, 3, 2, 4), tf.float32, name="input"),)
    proto, storage = tf2onnx.convert.from_keras(model, spec, opset=15, output_path=str(tmp_path / "new/m.onnx"))
    x = noise(2, 2, 3, 2, 4)
    assert_model(proto, 15, {"input": x}, {"up": model(x)})
    assert (onnx.load(tmp_path / "new/m.onnx"), storage) == (proto, None)


@both
def test_a_channels_first_transposed_convolution_with_bias_is_one_node(k):
    layer = k.layers.Conv2DTranspose(5, 3, 2, data_format="channels_first", bias_initializer="glorot_normal", name="y")
    model, x = k.Sequential([k.Input([3, 6, 7], name="x"), layer]), noise(2, 3, 6, 7)
    proto, _ = tf2onnx.convert.from_keras(model, opset=13)
    assert [(node.op_type, len(node.input)) for node in proto.graph.node] == [("ConvTranspose", 3)]
    assert_model(proto, 13, {"x": x}, {"y": model(x)})


@both
def test_an_elu_autoencoder(k, tmp_path):
    same = {"padding": "same", "activation": "elu"}
    layers = [k.layers.Conv2D(8, 3, **same), k.layers.MaxPooling2D(), k.layers.Flatten(), k.layers.Dense(32, "elu")]
    layers += [k.layers.Reshape([4, 4, 2]), k.layers.UpSampling2D(), k.layers.Conv2DTranspose(1, 3, name="y", **same)]
    model, x = k.Sequential([k.Input([8, 8, 1], name="x"), *layers]), noise(3, 8, 8, 1)
    keras2onnx.save_model(keras2onnx.convert_keras(model, "coder", target_opset=9), tmp_path / "m.onnx")
    assert onnx.load(tmp_path / "m.onnx").graph.name == "coder"
    assert_model(onnx.load(tmp_path / "m.onnx"), 9, {"x": x}, {"y": model(x)})
    first = keras2onnx.convert_keras(model, channel_first_inputs=["x"])
    assert_model(first, 17, {"x": x.transpose(0, 3, 1, 2)}, {"y": model(x)})


@both
def test_a_dilated_convolution_comes_back_with_tensorflows_bits(k, tmp_path):
    x, layer = noise(1, 40, 40, 8), k.layers.Conv2D(8, 3, padding="same", dilation_rate=9, use_bias=False)
    layer.build(x.shape)
    function = tf.function(lambda image: tf.nn.conv2d(image, layer.kernel, 1, "SAME", dilations=9))
    want = function(x).numpy()
    proto, _ = tf2onnx.convert.from_function(function, [tf.TensorSpec(x.shape)], opset=11)
    assert_model(proto, 11, {"image": x}, {"Identity:0": want})
    prepared = prepare(proto)
    assert prepared.run(x)[0].tobytes() == want.tobytes()
    prepared.export_graph(str(tmp_path / "out"))
    served = tf.saved_model.load(tmp_path / "out").signatures["serving_default"](image=tf.constant(x))
    assert served["Identity:0"].numpy().tobytes() == want.tobytes()

    # The layer itself expresses its dilation with SpaceToBatchND, which oneDNN rounds differently from one Conv2D.
    proto, _ = tf2onnx.convert.from_function(tf.function(lambda image: layer(image)), [x], opset=11)
    assert prepare(proto).run(x)[0].tobytes() == want.tobytes()
    assert_close(want, layer(x).numpy())


def test_prepared_models_keep_onnxs_order():
    a, b = noise(2, 3), noise(2, 3, seed=1)
    prepared = onnx_tf.backend.prepare(onnx.load_from_string(two_by_two()))
    assert (prepared.inputs, prepared.outputs) == (["b", "a"], ["sum", "difference"])
    assert_close(prepared.run([b, a])[1], b - a, 0)
    assert_close(prepared.run({"a": a, "b": b}).sum, a + b, 0)


def test_a_signature_pins_sizes_and_a_large_model_is_zipped(save):
    model = keras.Sequential([keras.Input([None, None, 16]), keras.layers.Conv2D(16, 3, name="y")])
    options = {"inputs_as_nchw": ["args_0:0"], "shape_override": {"args_0:0": [1, 5, 6, 16]}, "large_model": True}
    proto, storage = tf2onnx.convert.from_keras(
        model, [tf.TensorSpec([None, 5, None, 16])], output_path="m.zip", **options
    )
    assert shape_of(proto.graph.input[0]) == [1, 16, 5, 6]
    with zipfile.ZipFile("m.zip") as archive:
        assert archive.namelist()[1:] == list(storage.name_to_tensor_data) != []
        archive.extractall()
    x = noise(1, 5, 6, 16)
    assert_model(onnx.load("__MODEL_PROTO.onnx"), 15, {"args_0": x.transpose(0, 3, 1, 2)}, {"y": model(x)})


X, KERNEL = noise(1, 6, 6, 3), noise(3, 3, 3, 2)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """One convolution in TensorFlow 1's formats, and its result."""
    folder, v1 = tmp_path_factory.mktemp("formats"), tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 6, 6, 3], "x")
        gain = v1.placeholder_with_default(np.float32(2), [], "gain")
        plain = tf.nn.conv2d(x, tf.Variable(KERNEL), 1, "SAME", name="plain")
        y = tf.multiply(plain, gain, "y")
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(folder / "model.ckpt"))
        builder = v1.saved_model.Builder(str(folder / "saved"))
        signatures = {
            name: v1.saved_model.predict_signature_def({"image": x}, {"out": z}) for name, z in (("a", plain), ("b", y))
        }
        builder.add_meta_graph_and_variables(session, ["mine"], signatures)
        builder.save()
        frozen = v1.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
        (folder / "frozen.pb").write_bytes(frozen.SerializeToString())
        (folder / "m.tflite").write_bytes(v1.lite.TFLiteConverter.from_session(session, [x], [y]).convert())
        return folder, frozen, session.run(y, {x: X})


def test_from_graph_def_and_from_tflite(files):
    folder, frozen, want = files
    options = {"inputs_as_nchw": ["x:0"], "tensors_to_rename": {"x:0": "image"}}
    proto, _ = tf2onnx.convert.from_graph_def(frozen, input_names=["x:0"], output_names=["y:0"], **options)
    assert_model(proto, 15, {"image": X.transpose(0, 3, 1, 2)}, {"y:0": want})
    assert_model(tf2onnx.convert.from_tflite(str(folder / "m.tflite"), opset=13)[0], 13, {"x": X}, {"y": want})


@pytest.mark.parametrize(
    ("flags", "feed", "output"),
    [
        ("--graphdef frozen.pb --inputs x:0[1,6,6,3] --outputs y:0", {"x:0": X}, "y:0"),
        ("--input frozen.pb --inputs x:0,gain:0 --outputs y:0 --use_default gain", {"x:0": X}, "y:0"),
        (
            "--checkpoint model.ckpt.meta --inputs x:0[-1,6,6,3],gain:0 --outputs y:0 --ignore_default gain",
            {"x:0": X / 2, "gain:0": np.array(4, np.float32)},
            "y:0",
        ),
        ("--saved-model saved --tag mine --signature_def b", {"image": X}, "out"),
        (
            "--tflite m.tflite --rename-inputs i --rename-outputs o --inputs-as-nchw x --target tensorrt",
            {"i": X.transpose(0, 3, 1, 2)},
            "o",
        ),
    ],
    ids=range(5),
)
def test_the_commands_flags(files, monkeypatch, flags, feed, output):
    monkeypatch.chdir(files[0])
    assert tf2onnx.convert.main([*flags.split(), "--opset", "12", "--output", "out.onnx"]) == 0
    proto = onnx.load("out.onnx")
    assert_model(proto, 12, feed, {output: files[2]})
    assert (shape_of(proto.graph.input[0])[0] == 1) == ("[1," in flags)


def test_the_command_writes_a_frozen_graph_too(files, save):
    flags = "--tag mine --signature_def b --output m.onnx --output_frozen_graph new/f.pb"
    harmless = "--continue_on_error --extra_opset com.microsoft:1"
    assert tf2onnx.convert.main(["--saved-model", str(files[0] / "saved"), *flags.split(), *harmless.split()]) == 0
    assert_model(onnx.load("m.onnx"), 15, {"image": X}, {"out": files[2]})
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(Path("new/f.pb").read_bytes()), name="")
        np.testing.assert_allclose(session.run("out:0", {"image:0": X}), files[2], atol=1e-5)


def test_the_command_chooses_a_trace_of_a_saved_model(save):
    module = tf.Module()
    module.__call__ = tf.function(lambda x: x * 2)
    for shape in ([2], [3, 3]):
        module.__call__.get_concrete_function(tf.TensorSpec(shape))
    tf.saved_model.save(module, "saved")
    for number, trace in enumerate(tf.saved_model.load("saved").__call__.concrete_functions):
        assert tf2onnx.convert.main(f"--saved-model saved --concrete_function {number} --output m.onnx".split()) == 0
        assert shape_of(onnx.load("m.onnx").graph.input[0]) == trace.inputs[0].shape


def test_the_command_runs_as_a_module(save):
    unet = ROOT / "examples/unet"
    flags = ["--keras", unet / "unet.keras", "--output", "m.onnx", "--outputs-as-nchw", "classes"]
    subprocess.run([sys.executable, "-Werror", "-m", "tauto.compat.tf2onnx.convert", *flags], check=True)
    want = load(unet / "expected.npz")["classes"].transpose(0, 3, 1, 2)
    assert_model(onnx.load("m.onnx"), 15, {"image": np.load(unet / "sample.npy")}, {"classes": want})


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--custom-ops Print --continue_on_error", "custom_ops is not supported"),
        ("--use-graph-names", "use_graph_names is not supported"),
        ("--target rs4", "target rs4 is not supported"),
        ("--outputs absent", 'no tensor "absent"'),
        ("--inputs x[1,a]", "not of the form"),
        ("--inputs-as-nchw z", "no 'z'"),
        ("--ignore_default gain", "must list it"),
    ],
)
def test_a_flag_that_cannot_be_honoured_is_an_error(files, save, capsys, flags, words):
    assert tf2onnx.convert.main(["--tflite", str(files[0] / "m.tflite"), "--output", "m.onnx", *flags.split()]) == 2
    assert words in capsys.readouterr().err
    assert not Path("m.onnx").exists()


def test_an_argument_that_cannot_be_honoured_is_an_error():
    with pytest.raises(tauto.UnsupportedError, match=r"(?s)custom_op_handlers.*optimizers"):
        tf2onnx.convert.from_keras(None, custom_op_handlers={"Print": print}, optimizers={})
    with pytest.raises(tauto.UnsupportedError, match="custom_op_conversions"):
        keras2onnx.convert_keras(None, custom_op_conversions={"Print": print})
