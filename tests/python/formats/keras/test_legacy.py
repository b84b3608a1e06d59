"""Files in the form of Keras 1.2, which no longer runs. The answers come from Keras 2, or from NumPy."""

import json

import h5py
import numpy as np
import pytest
from support import assert_close, run

from formats.keras.models import keras2, noise, predict, refusal, scramble
from formats.keras.target import assert_gives, classes, written

pytestmark = pytest.mark.sanitized
layers = keras2.layers


def entry(kind, name, **config):
    return {"class_name": kind, "config": {"name": name, "trainable": True, **config}}


def start(*shape):
    return {"batch_input_shape": [None, *shape], "input_dtype": "float32"}


def write_weights(group, weights, ending):
    """TensorFlow ends the name of a weight in ":0", and Theano in nothing."""
    group.attrs["layer_names"] = np.array(list(weights), "S")
    for layer, arrays in weights.items():
        names = [f"{layer}_{number}{ending}" for number in range(len(arrays))]
        group.create_group(layer).attrs["weight_names"] = np.array(names, "S")
        group[layer].update(zip(names, arrays, strict=True))


def write(path, entries, weights, ending=":0"):
    with h5py.File(path, "w") as file:
        file.attrs["keras_version"] = np.bytes_("1.2.2")
        file.attrs["model_config"] = np.bytes_(json.dumps({"class_name": "Sequential", "config": entries}))
        write_weights(file.create_group("model_weights"), weights, ending)
    return path


def sequence(shape, *rows):
    return scramble(keras2.Sequential([keras2.Input(shape), *rows]))


@pytest.mark.parametrize("ordering", ["tf", "th"])
@pytest.mark.parametrize("backend", ["tensorflow", "theano"])
def test_convolutions(ordering, backend, tmp_path):
    layout = {"data_format": "channels_last" if ordering == "tf" else "channels_first"}
    conv = layers.Conv2D(4, (3, 2), (2, 1), activation="relu", **layout)
    dense = layers.Dense(2, "hard_sigmoid", name="dense")
    model = sequence((7, 7, 7), conv, layers.MaxPooling2D(**layout), layers.Flatten(), dense)
    window = {"border_mode": "valid", "dim_ordering": ordering}
    settings = {"nb_filter": 4, "nb_row": 3, "nb_col": 2, "subsample": [2, 1], "activation": "relu", "bias": True}
    entries = [
        entry(
            "Convolution2D", "conv", **settings, **window, **start(7, 7, 7), init="glorot_uniform", W_constraint=None
        ),
        entry("MaxPooling2D", "pool", pool_size=[2, 2], strides=[2, 2], **window),
        entry("Flatten", "flatten"),
        entry("Dropout", "dropout", p=0.5),
        entry("Dense", "dense", output_dim=2, input_dim=12, activation="hard_sigmoid", bias=True),
    ]
    kernel, bias = conv.get_weights()
    kernel = kernel[::-1, ::-1] if backend == "theano" else kernel
    kernel = kernel.transpose(3, 2, 0, 1) if ordering == "th" else kernel
    weights = {"conv": [kernel, bias], "pool": [], "flatten": [], "dropout": [], "dense": dense.get_weights()}
    path = write(tmp_path / "model.h5", entries, weights, "" if backend == "theano" else ":0")
    inputs = {"conv_input": noise(2, 7, 7, 7) / 8}
    assert_close(run(path, inputs), predict(model, inputs))


def gate_by_gate(layer, order):
    gates = [np.split(weight, len(order), -1) for weight in layer.get_weights()]
    return [weight[gate] for gate in order for weight in gates]


def test_sequences_as_json_with_weights(tmp_path):
    gated = {"recurrent_activation": "hard_sigmoid", "return_sequences": True}
    conv, lstm, gru = (
        layers.Conv1D(3, 2),
        layers.LSTM(2, **gated),
        layers.GRU(3, reset_after=False, name="gru", **gated),
    )
    model = sequence((5, 4), conv, lstm, gru)
    old = {"activation": "tanh", "inner_activation": "hard_sigmoid", "return_sequences": True, "consume_less": "cpu"}
    entries = [
        entry("Convolution1D", "conv", nb_filter=3, filter_length=2, subsample_length=1, **start(5, 4)),
        entry("LSTM", "lstm", output_dim=2, input_dim=3, dropout_W=0.0, forget_bias_init="one", **old),
        entry("GRU", "gru", output_dim=3, input_dim=2, **old),
    ]
    (tmp_path / "model.json").write_text(
        json.dumps({"class_name": "Sequential", "config": entries, "keras_version": "1.2.2"})
    )
    kernel, bias = conv.get_weights()
    weights = {
        "conv": [kernel[:, None], bias],
        "lstm": gate_by_gate(lstm, [0, 2, 1, 3]),
        "gru": gate_by_gate(gru, range(3)),
    }
    with h5py.File(tmp_path / "weights.h5", "w") as file:
        write_weights(file, weights, ":0")
    inputs = {"conv_input": noise(2, 5, 4)}
    assert_close(run(tmp_path / "model.json", inputs, "--weights", tmp_path / "weights.h5"), predict(model, inputs))
    rescued = written(tmp_path / "model.json", tmp_path, "--weights", tmp_path / "weights.h5")
    assert classes(tmp_path) == ["Conv1D", "LSTM", "GRU"]
    assert_gives(rescued, [inputs], [predict(model, inputs)])


def test_a_sequential_that_begins_with_a_merge(tmp_path):
    def branch(name):
        return {"class_name": "Sequential", "config": [entry("Activation", name, activation=name, **start(3))]}

    merge = entry("Merge", "merge", mode="concat", mode_type="raw", concat_axis=-1, dot_axes=-1)
    merge["config"]["layers"] = [branch("relu"), branch("tanh")]
    x, y = noise(2, 3), noise(2, 3, seed=1)
    got = run(write(tmp_path / "model.h5", [merge], {"merge": []}), {"relu_input": x, "tanh_input": y})
    assert_close(got, {"merge": np.hstack([np.maximum(x, 0), np.tanh(y)])})


def highway(x, kernel, gate_kernel, bias, gate_bias):
    gate = 1 / (1 + np.exp(-x @ gate_kernel - gate_bias))
    return gate * np.tanh(x @ kernel + bias) + (1 - gate) * x


def s_shaped(x, left, left_slope, width, right_slope):
    right = left + abs(width)
    return np.select([x < left, x > right], [left + left_slope * (x - left), right + right_slope * (x - right)], x)


RETIRED = {
    "Highway": (highway, [(4, 4), (4, 4), (4,), (4,)], {"activation": "tanh", "bias": True}),
    "MaxoutDense": (
        lambda x, w, b: (x @ w + b[:, None]).max(0),
        [(3, 4, 2), (3, 2)],
        {"output_dim": 2, "nb_feature": 3},
    ),
    "ParametricSoftplus": (lambda x, alpha, beta: alpha * np.log1p(np.exp(beta * x)), [(4,)] * 2, {"beta_init": 5.0}),
    "SReLU": (s_shaped, [(4,)] * 4, {"t_left_init": "zero"}),
}


@pytest.mark.parametrize("kind", RETIRED)
def test_layers_that_keras_2_dropped(kind, tmp_path):
    compute, shapes, settings = RETIRED[kind]
    x, weights = noise(9, 4), [noise(*shape, seed=1 + i) for i, shape in enumerate(shapes)]
    path = write(tmp_path / "model.h5", [entry(kind, "y", **settings, **start(4))], {"y": weights})
    assert_close(run(path, {"y_input": x}), {"y": compute(x, *weights)})


def test_padding_by_sides(tmp_path):
    x, entries = noise(2, 3, 2), [entry("ZeroPadding1D", "y", padding={"right_pad": 2}, **start(3, 2))]
    got = run(write(tmp_path / "model.h5", entries, {"y": []}), {"y_input": x})
    assert_close(got, {"y": np.pad(x, [(0, 0), (0, 2), (0, 0)])})


def test_normalisation_by_the_batch_is_refused(tmp_path):
    entries = [entry("BatchNormalization", "norm", mode=2, axis=-1, epsilon=1e-3, **start(3))]
    assert '"mode"' in refusal(write(tmp_path / "model.h5", entries, {"norm": [noise(3)] * 4}))
