"""Files as older releases and other tools write them, and files that must be refused."""

import io
import json
import shutil
import zipfile

import h5py
import numpy as np
import pytest
from keras_models import (
    both_files,
    both_versions,
    branches,
    edit_archive,
    edit_config,
    entry_of,
    keras2,
    keras3,
    noise,
    predict,
    refusal,
    save,
    scramble,
)
from support import assert_close, run, tauto

X = {"x": noise(2, 4, 4, 2)}
KERNEL = "model_weights/conv/conv/kernel:0"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """One small model of Keras 2 in both kinds of file, and its output."""
    layers = keras2.layers
    rows = [keras2.Input((4, 4, 2), name="x"), layers.Conv2D(2, 1, name="conv"), layers.UpSampling2D(name="up")]
    model = scramble(keras2.Sequential([*rows, layers.Conv2D(2, 1, name="next"), layers.Dense(2, name="dense")]))
    folder = tmp_path_factory.mktemp("saved")
    for suffix in (".h5", ".keras"):
        save(keras2.Model(model.inputs, model.outputs), folder / f"model{suffix}")
    save(model, folder / "sequential.h5")
    return folder, predict(model, X)


@pytest.fixture
def copy(saved, tmp_path):
    return lambda name: shutil.copy(saved[0] / name, tmp_path / name)


def set_attribute(path, name, value):
    with h5py.File(path, "r+") as file:
        file.attrs[name] = value
    return path


def set_setting(path, layer, **settings):
    return edit_config(path, lambda model: entry_of(model, layer)["config"].update(settings))


def edit_archived_weights(path, change):
    def rewrite(entries):
        buffer = io.BytesIO(entries["model.weights.h5"])
        with h5py.File(buffer, "r+") as file:
            change(file)
        entries["model.weights.h5"] = buffer.getvalue()

    return edit_archive(path, rewrite)


def replace_kernel(path, make):
    with h5py.File(path, "r+") as file:
        kernel = file[KERNEL][()]
        del file[KERNEL]
        make(file, kernel)
    return path


def test_files_are_told_by_content(saved, copy, tmp_path):
    assert_close(run(copy("model.h5").rename(tmp_path / "a.keras"), X), saved[1])
    deflated = edit_archive(copy("model.keras"), lambda entries: None, zipfile.ZIP_DEFLATED)
    assert_close(run(deflated.rename(tmp_path / "b"), X), saved[1])


def test_a_sequential_of_keras_2_0(saved, copy):
    def make_old(model):
        given, *model["config"] = model["config"]["layers"]
        for layer in model["config"]:
            for key in ("dtype", "groups", "interpolation"):
                layer["config"].pop(key, None)
        model["config"][0]["config"]["batch_input_shape"] = given["config"]["batch_input_shape"]

    path = set_attribute(edit_config(copy("sequential.h5"), make_old), "keras_version", np.bytes_("2.0.8"))
    assert_close(run(path, {"conv_input": X["x"]}), saved[1])


def test_a_list_of_names_in_pieces(saved, copy):
    path = copy("model.h5")
    with h5py.File(path, "r+") as file:
        attributes = file["model_weights/conv"].attrs
        for number, name in enumerate(attributes.pop("weight_names")):
            attributes[f"weight_names{number}"] = np.array([name], "S")
    assert_close(run(path, X), saved[1])


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_group_names_of_early_archives(saved, copy, separator):
    def rename(file):
        for old, new in {"conv2d": "conv2d", "conv2d_1": "conv2d_2", "dense": "dense"}.items():
            file.move(f"layers/{old}", f"_layer_checkpoint_dependencies{separator}{new}")
        del file["layers"]

    assert_close(run(edit_archived_weights(copy("model.keras"), rename), X), saved[1])


def test_compressed_big_endian_weights(saved, copy):
    def compress(file, kernel):
        file.create_dataset(KERNEL, data=kernel.astype(">f8"), compression="gzip", shuffle=True, fletcher32=True)

    assert_close(run(replace_kernel(copy("model.h5"), compress), X), saved[1])


@both_versions
@both_files
def test_all_that_is_unsupported_is_named_at_once(keras, suffix, tmp_path):
    layers = keras.layers
    x = keras.Input((4, 4, 2))
    y = layers.Lambda(lambda x: 2 * x, name="python")(x)
    y = layers.UpSampling2D(3, interpolation="bicubic", name="cubic")(y)
    y = layers.UpSampling2D(interpolation="lanczos3", name="lanczos")(y)
    y = layers.Dropout(0.5, name="always")(y, training=True)
    y = layers.Dense(2, dtype="mixed_float16", name="half")(y)
    y = keras.Sequential([layers.Reshape((-1, 2)), layers.LSTM(2, name="inner")], name="nested")(y)
    y = layers.Softmax(name="masked")(y, mask=layers.UnitNormalization(name="aside")(y))
    message = refusal(save(keras.Model(x, y + 1), tmp_path / f"model{suffix}"))
    lines = {
        "python": "Python code",
        "cubic": "powers of two",
        "lanczos": "lanczos3",
        "always": "training=True",
        "half": "mixed_float16",
        "nested/inner": "LSTM",
        "masked": '"mask"',
        "aside": "UnitNormalization",
    }
    for layer, cause in lines.items():
        assert any(f'"{layer}"' in line and cause in line for line in message.splitlines()), message
    assert ("__operators__.add" if keras is keras2 else "the operation Add") in message


@both_versions
def test_custom_code_under_built_in_names(keras, tmp_path):
    class Dense(keras.layers.Dense):
        def call(self, inputs):
            return 2 * super().call(inputs)

    def hard_swish(x):
        return x

    model = branches(keras, (3,), [Dense(2), keras.layers.Activation(hard_swish)])
    message = refusal(save(model, tmp_path / "model.keras"))
    assert "custom class Dense" in message
    assert "activation hard_swish" in message


@both_files
def test_lora_and_quantisation(suffix, tmp_path):
    model = branches(keras3, (4,), [keras3.layers.Dense(4, lora_rank=2), keras3.layers.Dense(4, name="small")])
    model.get_layer("small").quantize("int8")
    message = refusal(save(model, tmp_path / f"model{suffix}"))
    assert "lora_rank" in message
    assert '"small"' in message


@both_versions
def test_weights_alone(keras, tmp_path):
    path = tmp_path / ("model.h5" if keras is keras2 else "model.weights.h5")
    branches(keras, (3,), [keras.layers.Dense(2)]).save_weights(str(path))
    assert "only weights" in refusal(path)


@both_files
@pytest.mark.parametrize(
    ("layer", "settings", "cause"),
    [
        ("conv", {"flip": True}, 'unknown setting "flip"'),
        ("conv", {"padding": "causal"}, 'padding "causal"'),
        ("conv", {"activation": "\x1b[2J"}, "activation \\x1"),
        ("conv", {"strides": [0, 1]}, "strides cannot be [0,1]"),
        ("conv", {"strides": [1, 1, 1]}, "strides cannot be"),
        ("conv", {"kernel_size": None}, "kernel_size cannot be null"),
        ("conv", {"kernel_size": [2, 1]}, "its kernel is float32[1,1,2,2]"),
        ("conv", {"groups": 2}, "channels"),
        ("conv", {"use_bias": False}, "weights for it"),
        ("dense", {"units": 3}, "its kernel is float32[2,2]"),
        ("up", {"size": [2, 1e300]}, "size cannot be"),
        ("x", {"sparse": True}, "sparse"),
        ("x", {"dtype": "string"}, "string"),
        ("x", {"batch_input_shape": [None, -4, 4, 2]}, "axis 1"),
    ],
)
def test_bad_settings(copy, suffix, layer, settings, cause):
    message = refusal(set_setting(copy(f"model{suffix}"), layer, **settings))
    assert f'"{layer}"' in message
    assert cause in message


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (["dense", 0, 0], "its own output"),
        (["nowhere", 0, 0], '"nowhere"'),
        (["x", 3, 0], "does not describe"),
        (["x", 0, 1], "no output 1"),
    ],
)
def test_bad_wiring(copy, source, cause):
    path = edit_config(copy("model.h5"), lambda model: entry_of(model, "conv").update(inbound_nodes=[[source]]))
    assert cause in refusal(path)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("keras_version", "1.2.2", "Keras 1.2.2"),
        ("backend", "theano", "theano"),
        ("model_config", '{"class_name": "Model", "conf', "ends too early"),
        ("model_config", "[" * 1000, "too deep"),
        ("model_config", "[1]", "without a class"),
        ("model_config", 7, "not text"),
    ],
    ids=["keras1", "theano", "cut", "deep", "list", "number"],
)
def test_bad_attributes(copy, name, value, cause):
    assert cause in refusal(set_attribute(copy("model.h5"), name, value))


def test_bilinear_up_sampling_of_an_old_release(copy):
    path = set_setting(copy("model.h5"), "up", interpolation="bilinear")
    assert "half a pixel" in refusal(set_attribute(path, "keras_version", "2.2.4"))


@both_files
def test_truncated_files(copy, suffix):
    path = copy(f"model{suffix}")
    whole = path.read_bytes()
    for length in (8, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        message = refusal(path)
        assert "truncated" in message or "damaged" in message
        assert len(message.splitlines()) == 1


@pytest.mark.parametrize("entry", ["config.json", "metadata.json", "model.weights.h5"])
def test_an_archive_that_lacks_an_entry(copy, entry):
    assert f"lacks {entry}" in refusal(edit_archive(copy("model.keras"), lambda entries: entries.pop(entry)))


def test_missing_weights(copy):
    assert "missing" in refusal(replace_kernel(copy("model.h5"), lambda file, kernel: None))
    assert "1 of the 2 Conv2D" in refusal(
        edit_archived_weights(copy("model.keras"), lambda file: file.pop("layers/conv2d_1"))
    )


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_weights_in_another_file_are_not_read(copy, tmp_path, way):
    other = str(copy("sequential.h5"))

    def point_outside(file, kernel):
        if way == "link":
            file[KERNEL] = h5py.ExternalLink(other, KERNEL)
        elif way == "storage":
            file.create_dataset(KERNEL, kernel.shape, "f4", external=[(other, 0, kernel.nbytes)])
        else:
            layout = h5py.VirtualLayout(kernel.shape, "f4")
            layout[...] = h5py.VirtualSource(other, KERNEL, kernel.shape)
            file.create_virtual_dataset(KERNEL, layout)

    assert "another file" in refusal(replace_kernel(copy("model.h5"), point_outside))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"shape": (1, 1, 1 << 20, 1 << 20), "dtype": "f4", "chunks": True}, "only 0 bytes"),
        ({"data": np.ones((1, 1, 2, 2), "f4"), "compression": "lzf"}, "filter 32000"),
        ({"data": np.ones((1, 1, 2, 2), "i1")}, "other than float"),
    ],
)
def test_bad_datasets(copy, settings, cause):
    assert cause in refusal(replace_kernel(copy("model.h5"), lambda file, _: file.create_dataset(KERNEL, **settings)))


def functional(name, layers, last, calls):
    given = {"class_name": "InputLayer", "name": "x", "config": {"batch_input_shape": [None, 2]}}
    config = {"layers": [given, *layers], "input_layers": [["x", 0, 0]], "output_layers": [last]}
    return {"class_name": "Functional", "name": name, "config": config, "inbound_nodes": calls}


def test_a_long_chain(copy):
    calls = [[["x", 0, 0]]] + [[["step", node, 0]] for node in range(20000)]
    step = {"class_name": "Rescaling", "name": "step", "config": {"scale": -1}, "inbound_nodes": calls}
    path = set_attribute(copy("model.h5"), "model_config", json.dumps(functional("m", [step], ["step", 20000, 0], [])))
    assert_close(run(path, {"x": noise(1, 2)}), {"step": -noise(1, 2)})


def test_models_that_double_at_every_level(copy):
    model = functional("m", [], ["x", 0, 0], [[["x", 0, 0]], [["m", 1, 0]]])
    for _ in range(40):
        model = functional("m", [model], ["m", 2, 0], model["inbound_nodes"])
    assert "limit" in refusal(set_attribute(copy("model.h5"), "model_config", json.dumps(model)))


def test_the_layers_are_listed():
    listed = set(tauto("ops", "keras").stdout.split())
    assert {"Conv3DTranspose", "Dense", "PReLU"} <= listed
    assert "Lambda" not in listed
