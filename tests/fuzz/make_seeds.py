"""Writes the seeds of tests/fuzz/corpus, and tests/fuzz/models: one small model in each format.

Run it with tests/python on PYTHONPATH, after `make pythons`.
"""

import io
import shutil
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import tensorflow as tf
import tf_keras as keras
from formats.keras.lambdas.making import RELEASES, marshalled
from fuzz_seeds import seed_of
from PIL import Image
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

HERE = Path(__file__).parent
MODELS = HERE / "models"
ONNX = """<ir_version: 8, opset_import: ["": 17]>
seed (float[N, 1, 4, 4] x) => (float[N, 4] y)
<float[2, 1, 2, 2] w = {1, -2, 3, 0.5, 2, 1, -1, 0.25}, float[2] b = {0.5, -1},
 float[2, 4] m = {1, 2, 3, 4, 4, 3, 2, 1},
 int64[2] flat = {0, -1}, int64 trips = {2}, bool yes = {1}> {
  c = Conv<pads = [1, 1, 0, 0]>(x, w, b)
  p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c)
  g = GlobalAveragePool(p)
  r = Reshape(g, flat)
  d = MatMul(r, m)
  e = Loop(trips, yes, d) <body = step (int64 i, bool on, float[N, 4] a) => (bool more, float[N, 4] t) {
    more = Identity(on)
    t = Tanh(a)
  }>
  y = Softmax(e)
}"""

LAMBDA = """
def f(x, first=1, last=3):
    parts = [K.abs(x[:, i]) * np.sqrt(i) for i in range(first, last)]
    a, b = parts if K.ndim(x) > 2 else (x, x)
    return tf.concat([a, b / 2.5], axis=-1)
"""


def seed(target, name, content):
    (HERE / "corpus" / target).mkdir(parents=True, exist_ok=True)
    (HERE / "corpus" / target / f"seed-{name}").write_bytes(content)


def network():
    layers = keras.layers
    x = keras.Input((4, 4, 1), name="x")
    y = layers.MaxPool2D()(layers.Conv2D(2, 2, padding="same", activation="relu")(x))
    y = layers.Conv2DTranspose(1, 2, strides=2)(y) + x
    return keras.Model(x, layers.Dense(3, activation="softmax", name="y")(layers.Flatten()(y)))


def write_models(model):
    model.save(MODELS / "model.h5")
    model.save(MODELS / "model.keras")
    served = tf.function(model).get_concrete_function(tf.TensorSpec([None, 4, 4, 1], name="x"))
    module = tf.Module()
    module.weights = model.weights
    tf.saved_model.save(module, str(MODELS / "saved_model"), served)
    (MODELS / "saved_model/fingerprint.pb").unlink()
    frozen = convert_variables_to_constants_v2(served).graph.as_graph_def()
    (MODELS / "model.pb").write_bytes(frozen.SerializeToString())
    (MODELS / "model.tflite").write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([served], module).convert())
    onnx.save(onnx.parser.parse_model(ONNX), MODELS / "model.onnx")


def write_checkpoints(folder):
    tensors = [tf.zeros([4, 3]), tf.zeros([2], tf.int64), tf.zeros([2, 3]), tf.zeros([2, 3])]
    names, parts = ["a", "b", "sliced", "sliced"], ["", "", "4 3 0,2:-", "4 3 2,2:-"]
    tf.raw_ops.SaveV2(prefix=f"{folder}/new", tensor_names=names, shape_and_slices=parts, tensors=tensors)
    tf.raw_ops.SaveSlices(filename=f"{folder}/old", tensor_names=names, shapes_and_slices=parts, data=tensors)
    seed("checkpoint", "bundle", Path(folder, "new.index").read_bytes())
    seed("checkpoint", "slices", Path(folder, "old").read_bytes())


def write_pictures():
    exif = Image.Exif()
    exif[0x112] = 6
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 7, 3), np.uint8))
    for name, kind, mode, settings in [
        ("palette", "PNG", "P", {"transparency": 0, "bits": 2}),
        ("turned", "PNG", "RGBA", {"exif": exif}),
        ("inks", "JPEG", "CMYK", {}),
        ("progressive", "JPEG", "RGB", {"progressive": True, "exif": exif}),
    ]:
        buffer = io.BytesIO()
        image.convert(mode).save(buffer, kind, **settings)
        seed("pictures", name, buffer.getvalue())


def main():
    keras.utils.set_random_seed(0)
    shutil.rmtree(MODELS, ignore_errors=True)
    MODELS.mkdir()
    write_models(network())
    for name in ["model.onnx", "model.pb", "model.tflite", "model.h5", "saved_model"]:
        target, content = seed_of(MODELS / name)
        seed(target, "network", content)
    with tempfile.TemporaryDirectory() as folder:
        write_checkpoints(folder)
    for save in (np.save, np.savez, np.savez_compressed):
        buffer = io.BytesIO()
        save(buffer, np.arange(6, dtype=">f8").reshape(2, 3).T)
        seed("numpy", save.__name__, buffer.getvalue())
    write_pictures()
    for release in RELEASES:
        seed("lambda", release, *marshalled(release, [LAMBDA], file="model.py"))
    seed("graphs", "random", np.random.default_rng(0).bytes(100))


if __name__ == "__main__":
    main()
