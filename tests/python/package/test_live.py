"""Live models: each part of an input_signature finds its input, and only tauto's own exceptions come out."""

import functools
from collections import OrderedDict

import keras
import numpy as np
import pytest
import tauto
import tensorflow as tf
import tf_keras
from small_models import identity, noise, two_by_two
from support import assert_close, open_onnxruntime
from tauto.compat import tf2onnx
from tauto.compat.onnx_tf.backend import prepare

both = pytest.mark.parametrize("k", [tf_keras, keras], ids=["keras2", "keras3"])
FEED = {name: noise(2, 3, seed=seed) for seed, name in enumerate("zam")}
WANT = FEED["z"] - 2 * FEED["a"] + 4 * FEED["m"]


def row(name=None):
    return tf.TensorSpec([None, 3], name=name)


def run(converted, feed=FEED):
    oracle = open_onnxruntime(converted.to_bytes())
    return dict(zip([port.name for port in oracle.get_outputs()], oracle.run(None, feed), strict=True))


def mixer(k, nest, traced=False):
    """z - 2a + 4m, whose inputs are nested by a function of the three."""
    z, a, m = (k.Input([3], name=name) for name in "zam")
    scaled = k.layers.Lambda(lambda x: -2 * x)(a) if traced else k.layers.Rescaling(-2)(a)
    return k.Model(nest(z, a, m), k.layers.Add(name="y")([z, scaled, k.layers.Rescaling(4)(m)]))


def as_list(z, a, m):
    return [z, a, m]


def as_dict(z, a, m):
    return {"z": z, "a": a, "m": m}


def as_ordered(z, a, m):
    return OrderedDict(z=z, a=a, m=m)


def as_mixture(z, a, m):
    return [{"z": z, "a": a}, m]


NESTS = [
    (as_list, as_dict(row(), row(), row()), False),
    (as_list, [as_dict(*map(row, "zam"))], True),
    (as_dict, as_list(*map(row, "zam")), False),
    (as_ordered, as_dict(row(), row(), row()), False),
    (as_ordered, None, True),
    (as_mixture, [{"a": row(), "z": row()}, row("m")], False),
]


@both
@pytest.mark.parametrize(("nest", "signature", "traced"), NESTS, ids=range(len(NESTS)))
def test_keys_find_their_inputs(k, nest, signature, traced):
    assert_close(run(tauto.convert(mixer(k, nest, traced), input_signature=signature)), {"y": WANT})


@both
def test_the_stand_in_binds_by_key_too(k):
    proto, _ = tf2onnx.convert.from_keras(mixer(k, as_list), [as_dict(row(), row(), row())])
    assert_close(open_onnxruntime(proto.SerializeToString()).run(None, FEED)[0], WANT)


@pytest.mark.parametrize(
    ("nest", "signature", "words"),
    [
        (as_list, as_list(*map(row, "amz")), "which is which"),
        (as_dict, [row()] * 3, "which is which"),
        (as_list, {"z": row(), "a": row(), "q": row()}, "keys"),
        (as_dict, {"z": row(), "a": row()}, "keys"),
        (as_list, [row()] * 2, "2 tensors"),
        (as_list, [row(), row(), "m"], "no tf.TensorSpec"),
        (as_list, [row(), row(), tf.TensorSpec([None, 4])], "cannot be traced"),
    ],
    ids=range(7),
)
def test_a_signature_that_does_not_fit(nest, signature, words):
    with pytest.raises(tauto.ArgumentError, match=words):
        tauto.convert(mixer(keras, nest), input_signature=signature)


@both
def test_a_subclassed_model_gets_its_keys_or_its_parameters(k):
    class Keyed(k.Model):
        def call(self, inputs):
            return inputs["z"] - 2 * inputs["a"] + 4 * inputs["m"]

    class Several(k.Model):
        def call(self, z, a, m):
            return z - 2 * a + 4 * m

    keyed, listed = as_dict(row(), row(), row()), as_list(*map(row, "zam"))
    for model, signature in ((Keyed(), keyed), (Several(), keyed), (Several(), listed)):
        assert_close(run(tauto.convert(model, input_signature=signature)), {"output_1": WANT})


def test_a_function_gets_its_parameters_by_key_and_keeps_the_keys_of_its_results():
    function = tf.function(lambda z, a, m: {"z": z - 2 * a + 4 * m, "z_1": -z, "none": None})
    got = run(tauto.convert(function, input_signature=as_dict(row(), row(), row())))
    assert_close(got, {"z_2": WANT, "z_1": -FEED["z"]})
    function = tf.function(lambda z: {"pair": [z + 1, z + 2], "single": None}, [row()])
    assert list(run(tauto.convert(function), {"z": FEED["z"]})) == ["output_0", "output_1"]


@both
@pytest.mark.parametrize("traced", [False, True])
def test_ordered_outputs_keep_their_names(k, traced):
    z = k.Input([3], name="z")
    double = k.layers.Lambda(lambda x: 2 * x, name="twice") if traced else k.layers.Rescaling(2, name="twice")
    model = k.Model(z, OrderedDict(twice=double(z), half=k.layers.Rescaling(0.5, name="half")(z)))
    assert_close(run(tauto.convert(model), {"z": FEED["z"]}), {"half": FEED["z"] / 2, "twice": FEED["z"] * 2})


def test_the_check_tells_inputs_of_one_shape_apart():
    a, b = keras.Input([3]), keras.Input([3])
    model = keras.Model([a, b], (layer := keras.layers.Subtract())([a, b]))
    layer.call = lambda pair: pair[1] - pair[0]
    assert tauto.verify(model).verdict == "different"


@both
def test_whatever_stands_for_a_tensor_will_do(k):
    model = k.Sequential([k.Input([3], name="z"), k.layers.Dense(2, name="y")])
    for signature in (model.inputs, [k.layers.InputSpec(shape=(None, 3))], [(None, 3)], (2, 3), FEED["z"]):
        got = run(tauto.convert(model, input_signature=signature), {"z": FEED["z"]})
        assert_close(got, {"y": np.asarray(model(FEED["z"]))})


def test_a_model_that_keras_cannot_save_is_traced():
    compiled = keras.Sequential([keras.Input([3], name="z"), keras.layers.Dense(2, name="y")])
    compiled.compile("adam", functools.partial(keras.losses.huber, delta=2.0))
    scaled = tf_keras.Sequential([tf_keras.Input([3], name="z"), tf_keras.layers.Rescaling(tf.range(3.0), name="y")])
    for model in (compiled, scaled):
        assert_close(run(tauto.convert(model), {"z": FEED["z"]}), {"y": np.asarray(model(FEED["z"]))})


def words():
    return keras.Sequential([keras.Input([3], dtype="string"), keras.layers.StringLookup(vocabulary=["a"])])


def reshaping():
    return tf.function(lambda x: tf.reshape(x, [-1, 7]), [tf.TensorSpec([None])])


FAILURES = {
    "a table": (tauto.UnsupportedError, lambda: tauto.InferenceSession(words())),
    "a ragged result": (tauto.Error, lambda: tauto.inspect(tf.function(tf.RaggedTensor.from_tensor, [row()]))),
    "no result": (tauto.Error, lambda: tauto.convert(tf.function(lambda x: None, [row()]))),
    "a missing argument": (tauto.ArgumentError, lambda: tauto.verify(tf.function(tf.add), input_signature=[row()])),
    "a feed that it rejects": (tauto.InputError, lambda: tauto.verify(reshaping(), feed=noise(5))),
    "a layer": (tauto.ArgumentError, lambda: tauto.convert(keras.layers.Dense(2))),
    "a plain function": (tauto.ArgumentError, lambda: tf2onnx.convert.from_function(abs, [row()])),
    "a wrong input in TensorFlow": (tauto.InputError, lambda: prepare(identity("f4", [2])).run(np.int32([1, 2]))),
    "names by key": (tauto.ArgumentError, lambda: tauto.convert(two_by_two(), rename_inputs={"a": "p", "b": "q"})),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_one_of_tautos(name):
    error, call = FAILURES[name]
    with pytest.raises(error):
        call()


def test_messages_have_the_users_names():
    function = tf.function(lambda left, text: {"total": left + 1, "z": tf.complex(left, left), "same": text})
    with pytest.raises(tauto.UnsupportedError, match=r'(?s)string.*"text".*complex.*"z"') as raised:
        tauto.convert(function, input_signature=[row(), tf.TensorSpec([2], tf.string)])
    assert "_0000" not in str(raised.value) and "--outputs" not in str(raised.value)
    assert tauto.check(model := mixer(keras, as_list, traced=True)).text.startswith(
        f'Keras model "{model.name}" passes'
    )
