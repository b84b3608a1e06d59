"""Models from quantisation-aware training. The toolkit is not installed, so classes with its names, settings and
weights stand in for it, and Keras runs those."""

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
from support import assert_close, open_onnxruntime, run, tauto

from formats.keras.models import keras2, predict, refusal, save

layers, rng = keras2.layers, np.random.default_rng(0)
MODULE = "tensorflow_model_optimization.python.core.quantization.keras.quantize_aware_activation"
BOUNDED = ("sigmoid", "softmax", "tanh")


def add_range(layer, name, low, high, shape=()):
    """Gives a function that rounds to the range."""
    ends = [
        layer.add_weight(f"{name}_{end}", shape, trainable=False, initializer=tf.constant_initializer(value))
        for end, value in (("min", low * rng.uniform(0.8, 1.2, shape)), ("max", high * rng.uniform(0.8, 1.2, shape)))
    ]
    kernel = (
        tf.quantization.fake_quant_with_min_max_vars_per_channel
        if shape
        else tf.quantization.fake_quant_with_min_max_vars
    )
    return lambda x: kernel(x, *ends, narrow_range=name.endswith("kernel"))


class QuantizeLayer(layers.Layer):
    def build(self, _):
        self.rounded = add_range(self, self.name, -3, 3)
        self.add_weight("optimizer_step", dtype=tf.int32, trainable=False, initializer="zeros")

    def call(self, x):
        return self.rounded(x)

    def get_config(self):
        settings = {"num_bits": 8, "per_axis": False, "symmetric": False, "narrow_range": False}
        return super().get_config() | {"quantizer": {"class_name": "AllValuesQuantizer", "config": settings}}


class NoOpActivation:
    __module__ = MODULE

    def __call__(self, x):
        return x

    def get_config(self):
        return {}


class QuantizeAwareActivation:
    __module__ = MODULE

    def __init__(self, function, wrapper):
        self.function, name = function, getattr(function, "__name__", None)
        self.before = add_range(wrapper, "pre_activation", -3, 3) if name in BOUNDED else tf.identity
        low = 0 if name == "relu" else -3
        self.after = add_range(wrapper, "post_activation", low, 3) if name in ("relu", "linear") else tf.identity

    def __call__(self, x):
        return self.after(self.function(self.before(x)))

    def get_config(self):
        return {"activation": keras2.activations.serialize(self.function, use_legacy_format=True)}


class QuantizeWrapperV2(layers.Wrapper):
    def __init__(self, layer, scheme, kernel=None, output=False):
        super().__init__(layer, name=f"quant_{layer.name}")
        self.scheme, self.kernel_name, self.has_output = scheme, kernel, output

    def build(self, shape):
        super().build(shape)
        self.add_weight("optimizer_step", dtype=tf.int32, trainable=False, initializer="zeros")
        if self.kernel_name:
            self.stored = getattr(self.layer, self.kernel_name)
            channels = (self.stored.shape[-1],) if self.scheme == "Default8BitConvQuantizeConfig" else ()
            self.round_kernel = add_range(self, self.kernel_name, -0.4, 0.4, channels)
            self.layer.activation = QuantizeAwareActivation(self.layer.activation, self)
        self.round_output = add_range(self, "output", -3, 3) if self.has_output else tf.identity

    def call(self, x):
        if self.kernel_name:
            self.layer.__dict__[self.kernel_name] = self.round_kernel(self.stored)
        return self.round_output(self.layer.call(x))

    def get_config(self):
        settings = {"weight_attrs": [], "activation_attrs": [], "quantize_output": self.has_output}
        if self.kernel_name:
            settings |= {"weight_attrs": [self.kernel_name], "activation_attrs": ["activation"]}
        if self.scheme == "Default8BitActivationQuantizeConfig":
            settings = {}
        return super().get_config() | {"quantize_config": {"class_name": self.scheme, "config": settings}}


def trained(last_scheme="Default8BitQuantizeConfig"):
    keras2.utils.set_random_seed(0)
    plain, conv, wrap = "Default8BitQuantizeConfig", "Default8BitConvQuantizeConfig", QuantizeWrapperV2
    x = keras2.Input((8, 8, 3), name="x")
    y = wrap(layers.Conv2D(4, 3, activation="relu"), conv, "kernel")(QuantizeLayer()(x))
    z = wrap(layers.DepthwiseConv2D(3, padding="same"), conv, "depthwise_kernel")(y)
    z = wrap(layers.Conv2D(4, 1, activation=NoOpActivation()), conv, "kernel")(z)
    z = wrap(layers.Activation("relu"), "Default8BitActivationQuantizeConfig", output=True)(z)
    y = wrap(layers.Flatten(), plain)(wrap(layers.Add(), plain, output=True)([y, z]))
    return keras2.Model(x, wrap(layers.Dense(5, activation="softmax"), last_scheme, "kernel")(y))


def test_wrappers_run_as_in_keras_and_become_pairs(tmp_path):
    model, inputs = trained(), {"x": rng.standard_normal((2, 8, 8, 3), np.float32)}
    path, converted, want = save(model, tmp_path / "model.h5"), tmp_path / "model.onnx", predict(model, inputs)
    assert_close(run(path, inputs), want)
    tauto("convert", path, converted)
    assert_close(open_onnxruntime(converted).run(None, inputs)[0], *want.values())
    assert not {"Floor", "Round"} & {node.op_type for node in onnx.load(converted).graph.node}
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(converted, options)
    fused = [node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node]
    assert fused.count("QLinearConv") >= 2, fused
    assert "QGemm" in fused, fused
    tauto("convert", path, converted, "--exact")
    assert "QuantizeLinear" not in {node.op_type for node in onnx.load(converted).graph.node}


def test_a_scheme_of_the_users_is_refused(tmp_path):
    assert "QuantizeConfig Mine is Python code" in refusal(save(trained("Mine"), tmp_path / "model.h5"))
