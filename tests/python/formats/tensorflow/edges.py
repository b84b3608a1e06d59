"""Cases for TensorFlow's operators at ties, in tails, beside NaN and on empty tensors."""

import numpy as np
import tensorflow as tf


def tails(g):
    for dtype in (np.float32, np.float64):
        x = g.feed(np.linspace(-12, 3, 31, dtype=dtype))
        g.compare(tf.math.log(0.5 * tf.math.erfc(-x * 0.5**0.5)))
        g.compare(tf.math.log(tf.math.erfc(-x * 0.5**0.5) * tf.abs(x - 4)))


def extremes(g):
    x = g.feed([[0.0] + [1e10] * 6, [1e-30, 1e30, 1e30, 1e-30, 1e-30, 1e30, 2]])
    g.Cumprod(x[0], 0, exclusive=True)
    g.compare(tf.math.log(tf.math.cumprod(x[1:], 1)))
    g.compare(tf.math.log(tf.abs(tf.complex(g.feed([3e25, -1e-25, 0, 0, 2]), g.feed([4e25, 1e-25, 0, -1e-30, 2])))))


def ties(g):
    g.needs_exact = True  # QuantizeLinear would take the even level
    for low, high in g.rng.uniform([-7, 0.1], [0, 7], (6, 2)).astype(np.float32).tolist():
        levels = tf.quantization.fake_quant_with_min_max_args(np.linspace(low, high, 256, dtype=np.float32), low, high)
        x = g.feed(tf.compat.v1.Session().run((levels[1:] + levels[:-1]) / 2))
        g.FakeQuantWithMinMaxArgs(x, low, high, tolerance=0)
        g.FakeQuantWithMinMaxVars(x, low, high, tolerance=0)
        g.FakeQuantWithMinMaxVarsPerChannel(x[:, None], [low], [high], tolerance=0)
        g.QuantizeAndDequantizeV2(x * 2, low, high, range_given=True, tolerance=0)
    g.FakeQuantWithMinMaxVars(x, g.feed(0.0), g.feed(0.0))
    g.QuantizeAndDequantizeV2(x, -2.0, -1.0, signed_input=False, range_given=True)


def images_without_data(g):
    image = g.noise(1, 8, 9, 1)
    image[0, 4, 3] = np.nan
    g.ResizeArea(g.feed(image), [4, 3])
    g.ScaleAndTranslate(g.feed(image), [4, 3], [0.5, 1 / 3], [0.0, 0.0], "box")
    for kernel, shift in (("triangle", 0.0), ("lanczos3", 2.5), ("gaussian", -3.0)):
        g.ScaleAndTranslate(g.feed(image), [12, 14], [1.5, 1.5], [shift, -shift], kernel)


def sizes_of_one(g):
    g.SoftmaxCrossEntropyWithLogits(g.real(3, 1), tf.nn.softmax(g.real(3, 4)), outputs=1)
    row = g.real(1, 1, 3, 2)  # before version 2.20, TensorFlow divides by zero when it aligns the corners of one row
    stretched = tf.raw_ops.ResizeArea(images=row, size=[4, 3], align_corners=True)
    g.compare(tf.where(tf.math.is_nan(stretched), row, stretched))


def nothing(g):
    x, none = g.real(3, 4), g.real(0, 4, keep=[1])
    g.compare(tf.reduce_mean(tf.boolean_mask(x, x > 9)))
    g.Mean(none, 0)
    g.Roll(none, [1, 2], [0, 1])
    g.MatrixSetDiagV3(g.real(2, 3, 0), g.real(2, 0), 0)
    g.MatrixDiagV3(g.real(2, 0), 1, -1, -1, 7.0)
    g.NonMaxSuppressionV5(none, none[:, 0], 3, 0.5, 0.0, 0.5)
    g.CombinedNonMaxSuppression(g.real(2, 0, 1, 4, keep=[2, 3]), g.real(2, 0, 3), 2, 4, 0.5, 0.0)
    g.CropAndResize(g.real(1, 4, 4, 2), none, g.whole(0, 1, 0), [2, 2])
    g.Cumprod(g.real(0, 4), 0, reverse=True)
    state, peephole = g.real(2, 4), g.noise(4)
    steps = g.feed(0, np.int64), g.real(0, 2, 3)
    g.BlockLSTM(*steps, state, state, g.noise(7, 16), peephole, peephole, peephole, g.noise(16))


FAMILIES = [tails, extremes, ties, images_without_data, sizes_of_one, nothing]
