"""Keras files as Keras 3 models. The release that saved a model gives the answers."""

import numpy as np
import pytest
from support import assert_close

from formats.keras.graphs import Graph
from formats.keras.models import (
    both_versions,
    gapped_words,
    keras2,
    keras3,
    noise,
    predict,
    save,
    scramble,
)
from formats.keras.target import assert_gives, classes, outputs_of, trained_count, written


@pytest.fixture
def convert(tmp_path):
    """Gives the converted model, which has been checked on the samples."""

    def check(model, *samples, suffix=".h5", flags=()):
        result = written(save(scramble(model), tmp_path / f"source{suffix}"), tmp_path, *flags)
        assert_gives(
            result, samples, [predict(model, inputs, getattr(model, "output_names", ["y"])) for inputs in samples]
        )
        return result

    return check


def listing(model):
    return {layer.name: type(layer).__name__ for layer in model.layers if "Input" not in type(layer).__name__}


@both_versions
def test_layers_are_kept_one_for_one(keras, convert, tmp_path):
    layers = keras.layers
    rows = [
        layers.Rescaling(0.5, -1),
        layers.RandomFlip(),
        layers.ZeroPadding2D(((1, 0), (0, 1))),
        layers.Conv2D(4, 3, kernel_regularizer=keras.regularizers.L2(0.25), trainable=False, name="stem"),
        layers.BatchNormalization(momentum=0.5, scale=False),
        layers.LeakyReLU(0.1),
        layers.SeparableConv2D(4, 3, padding="same", bias_constraint=keras.constraints.MaxNorm(3), name="separable"),
        layers.SpatialDropout2D(0.25),
        layers.Conv2DTranspose(2, 2, 2, activation="swish"),
        layers.Reshape((-1, 16)),
        layers.TimeDistributed(layers.Dense(3)),
        layers.RNN([layers.GRUCell(2), layers.LSTMCell(2, "swish"), layers.GRUCell(3)], return_sequences=True),
        layers.Bidirectional(layers.GRU(2, dropout=0.25), merge_mode="sum"),
        layers.Dropout(0.5),
        layers.Dense(3),
        layers.Activation("softmax"),
    ]
    model = keras.Sequential([keras.Input((5, 5, 3)), *rows], name="mine")
    result = convert(model, {"x": noise(2, 5, 5, 3)})
    assert (type(result), result.name) == (keras3.Sequential, "mine")
    assert list(listing(result).items()) == list(listing(model).items())
    assert trained_count(result) == trained_count(model)
    assert result.get_layer("stem").kernel_regularizer.l2 == 0.25
    assert result.get_layer("separable").bias_constraint.max_value == 3


@both_versions
@pytest.mark.parametrize("seed", range(4))
def test_random_graphs(keras, seed, convert):
    graph = Graph(keras, 3000 + 2 * seed + (keras is keras3))
    convert(graph.grow(10), *({"x": x} for x in graph.samples), suffix=".keras")


@both_versions
def test_shared_and_nested_layers(keras, convert):
    layers = keras.layers
    shared = layers.Dense(4, name="shared")
    tower = keras.Sequential([keras.Input((4,)), shared, layers.Dense(4, "relu", name="own")], name="tower")
    inputs = {name: keras.Input((4,), name=name) for name in "ab"}
    left, right = tower(inputs["a"]), shared(tower(inputs["b"]))
    model = keras.Model(inputs, {"far": layers.Subtract()([left, right]), "near": layers.Dot(1)([left, right])})
    result = convert(model, {"a": noise(2, 4), "b": noise(2, 4, seed=1)}, suffix=".keras")
    assert trained_count(result) == trained_count(model)
    assert {"shared", "own"} < set(listing(result))
    assert (list(result.input), list(result.output)) == (["a", "b"], ["far", "near"])


def test_a_dropout_stays_on_its_own_branch(convert):
    x = keras2.Input((64,), name="x")
    model = keras2.Model(x, keras2.layers.Concatenate()([keras2.layers.Dropout(0.5)(x), x]))
    y = np.asarray(convert(model, {"x": noise(1, 64)})(np.ones((1, 64), np.float32), training=True))
    assert (set(y[0, :64]), set(y[0, 64:])) == ({0, 2}, {1})


def test_old_gates_keep_their_slope(convert):
    layers, old = keras2.layers, {"recurrent_activation": "hard_sigmoid", "return_sequences": True}
    rows = [layers.LSTM(3, **old), layers.GRU(3, reset_after=False, **old), layers.Bidirectional(layers.GRU(2, **old))]
    model = keras2.Sequential([keras2.Input((None, 2)), *rows])
    assert listing(convert(model, {"x": noise(2, 5, 2)})) == listing(model)


@both_versions
def test_masks_reach_the_layers_that_they_reached(keras, convert):
    layers = keras.layers
    x = keras.Input((None,), dtype="int32", name="x")
    words = layers.SpatialDropout1D(0.25)(layers.Embedding(9, 4, mask_zero=True, name="words")(x))
    steps, *states = layers.LSTM(4, return_sequences=True, return_state=True)(words)
    outputs = [
        layers.LSTM(4)(steps, initial_state=states),
        layers.GlobalAveragePooling1D()(layers.Add()([steps, words])),
        layers.Multiply()([words, layers.Dense(4)(words)]),
        layers.GRU(2)(layers.Identity()(words)),
        layers.MultiHeadAttention(2, 2)(steps, steps),
    ]
    result = convert(keras.Model(x, outputs), {"x": gapped_words()}, suffix=".keras")
    assert result.get_layer("words").mask_zero


@both_versions
def test_a_stateful_layer_stays_stateful(keras, tmp_path):
    x = keras.Input((3, 2), batch_size=2, name="x")
    model = scramble(keras.Model(x, keras.layers.LSTM(3, stateful=True)(x)))
    result = written(save(model, tmp_path / "source.keras"), tmp_path)
    for seed in range(2):
        inputs = {"x": noise(2, 3, 2, seed=seed)}
        assert_close(*outputs_of(result, inputs), *predict(model, inputs).values())


def test_what_keras_3_lacks_becomes_what_it_has(convert, tmp_path):
    layers = keras2.layers
    x = keras2.Input((6, 2), name="x")
    y = layers.Lambda(lambda z: z[:, 1:] * 2)(layers.ThresholdedReLU(0.5)(x))
    y = layers.Conv1D(2, 2, activation=layers.LeakyReLU(0.3), name="conv")(y)
    result = convert(keras2.Model(x, layers.LocallyConnected1D(2, 2)(y)), {"x": noise(2, 6, 2)})
    assert classes(tmp_path)[:4] == ["ReLU", "ops.GetItem", "ops.Multiply", "Conv1D"]
    assert listing(result).items() >= {("conv", "Conv1D"), ("conv_leaky_re_lu", "LeakyReLU")}


def test_kept_layers_follow_the_flags(tmp_path):
    x = keras3.Input((None, None, 2), name="x")
    middle = keras3.layers.Conv2D(3, 2, name="middle")(x)
    model = scramble(keras3.Model(x, keras3.layers.GlobalMaxPooling2D()(middle)))
    flags = ["--outputs", "middle", "--shape", "x=?,4,5,2", "--inputs-as-nchw", "x"]
    result = written(save(model, tmp_path / "source.keras"), tmp_path, *flags)
    assert (classes(tmp_path), result.input_shape) == (["Permute", "Conv2D"], (None, 2, 4, 5))
    image = noise(2, 4, 5, 2)
    assert_close(np.asarray(result(image.transpose(0, 3, 1, 2))), np.asarray(keras3.Model(x, middle)(image)))
