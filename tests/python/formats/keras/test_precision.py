"""Policies other than float32."""

import numpy as np
import pytest
from support import assert_close, run, tauto

from formats.keras.models import both_versions, check, gapped_words, keras3, noise, operators, predict, save, scramble


def classifier(keras, policy, last=None):
    layers = keras.layers
    x = keras.Input((None,), dtype="int32", name="x")
    y = layers.Embedding(9, 4, mask_zero=True, dtype=policy)(x)
    y = layers.BatchNormalization(dtype=policy)(layers.Dense(4, dtype=policy)(y))
    y = layers.GRU(3, recurrent_initializer="glorot_uniform", dtype=policy)(y)
    return keras.Model(x, layers.Dense(2, dtype=last or policy, name="y")(y))


@both_versions
@pytest.mark.parametrize(("policy", "tolerance"), [("mixed_float16", 1e-2), ("float16", 1e-2), ("float64", 1e-12)])
def test_outputs_have_the_type_of_the_policy(keras, policy, tolerance, tmp_path):
    check(classifier(keras, policy), tmp_path, {"x": gapped_words()}, tolerance=tolerance)


@both_versions
@pytest.mark.parametrize("policy", ["mixed_bfloat16", "bfloat16"])
def test_half_precision_is_computed_in_float32(keras, policy, tmp_path):
    model, inputs = scramble(classifier(keras, policy, "float32")), {"x": gapped_words()}
    exact = classifier(keras, "float32")
    exact.set_weights([weight.astype(np.float32) for weight in model.get_weights()])
    assert_close(run(save(model, tmp_path / "model.keras"), inputs), predict(exact, inputs))


def test_no_casts_remain_between_layers(tmp_path):
    layers = [
        keras3.layers.Conv1D(3, 2, dtype="mixed_float16"),
        keras3.layers.ReLU(dtype="mixed_float16"),
        keras3.layers.Dense(2, dtype="mixed_float16", name="y"),
    ]
    model = keras3.Sequential([keras3.Input((4, 2), name="x"), *layers])
    check(model, tmp_path, {"x": noise(2, 4, 2)}, names=["y"], tolerance=1e-2)
    assert operators(tmp_path)["Cast"] == 1


@both_versions
@pytest.mark.parametrize("policy", ["float16", "bfloat16", "mixed_float16"])
def test_large_weights_keep_the_type_that_they_are_stored_in(keras, policy, tmp_path):
    def build(policy):
        x = keras.Input((128,), name="x")
        shared = keras.layers.Dense(128, dtype=policy)
        return keras.Model(x, keras.layers.Dense(2, dtype="float32", name="y")(shared(shared(x))))

    model, exact, inputs = scramble(build(policy)), build("float32"), {"x": noise(3, 128)}
    exact.set_weights([weight.astype(np.float32) for weight in model.get_weights()])
    path = save(model, tmp_path / "model.keras")
    assert_close(run(path, inputs), predict(exact, inputs))
    passes = tauto("convert", path, tmp_path / "y.onnx", "--print-passes").stderr
    assert ("float16[128,128]" in passes) == (policy != "mixed_float16")
