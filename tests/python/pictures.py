"""Pictures and segmentation models for the tests of pictures and tiles."""

import struct
import zlib

import numpy as np
from onnx import helper
from PIL import Image
from small_models import model_of, noise


def samples(*shape, seed=0, dtype=np.uint8):
    return np.random.default_rng([seed, *shape]).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def picture(path, *shape, seed=0, **settings):
    """Saves random pixels through Pillow, and returns what Pillow reads back."""
    Image.fromarray(samples(*shape, seed=seed)).save(path, **settings)
    return pixels(path)


def pixels(path, mode=None):
    with Image.open(path) as image:
        return np.asarray(image.convert(mode) if mode else image)


ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def png_of(x, interlaced=False, size=None):
    """A PNG file of x[H,W,C] by the specification, for the kinds that Pillow cannot write."""

    def chunk(name, content):
        return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))

    passes = [x[top::down, left::across] for top, left, down, across in ADAM7] if interlaced else [x]
    rows = [b"\0" + row.astype(x.dtype.newbyteorder(">")).tobytes() for part in passes if part.size for row in part]
    height, width = size or x.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, 8 * x.itemsize, [0, 4, 2, 6][x.shape[2] - 1], 0, 0, interlaced)
    content = zlib.compress(b"".join(rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", content) + chunk(b"IEND", b"")


def unet(classes=1, ending="Sigmoid", sides=("H", "W"), strides=(2, 2), channels=3, padded=True, stem=None):
    """x[N,channels,*sides] through a level for each stride, whose product the sides must be multiples of.

    A `stem` halves the sides before that, rounding them "up" or "down".
    """
    nodes, weights, rank = [], {}, len(sides)

    def add(op, *inputs, **attributes):
        nodes.append(helper.make_node(op, inputs, [name := f"{op.lower()}{len(nodes)}"], name, **attributes))
        return name

    def weight(*shape):
        weights[name := f"w{len(weights)}"] = noise(*shape, seed=len(weights)) / np.float32(np.prod(shape[1:]) ** 0.5)
        return name

    def level(x, depth, rest):
        x = add("Tanh", add("Conv", x, weight(4, depth, *[3] * rank), pads=[1] * 2 * rank))
        if not rest:
            return x, 4
        step = [rest[0]] * rank
        lower, depth = level(add("MaxPool", x, kernel_shape=step, strides=step), 4, rest[1:])
        return add("Concat", x, add("ConvTranspose", lower, weight(depth, 4, *step), strides=step), axis=1), 8

    halving = {"kernel_shape": [2] * rank, "strides": [2] * rank}
    x, depth = level(add("MaxPool", "x", ceil_mode=int(stem == "up"), **halving) if stem else "x", channels, strides)
    x = add("ConvTranspose", x, weight(depth, depth, *[2] * rank), **halving) if stem else x
    y = add("Conv", x, weight(classes, depth, *[3] * rank), pads=[int(padded)] * 2 * rank)
    attributes = {"Softmax": {"axis": 1}, "ArgMax": {"axis": 1, "keepdims": 0}}.get(ending, {})
    nodes.append(helper.make_node(ending or "Identity", [y], ["y"], "ending", **attributes))
    output = ("i8" if ending == "ArgMax" else "f4", None)
    return model_of(nodes, {"x": ("f4", ["N", channels, *sides])}, {"y": output}, weights)


def on_padded(session, x, multiple):
    """What a session gives for x[N,C,...] with its edge repeated up to the multiple, cropped back."""
    padding = [-size % multiple for size in x.shape[2:]]
    (y,) = session.run(None, {"x": np.pad(x, [(0, 0), (0, 0), *((0, after) for after in padding)], "edge")})
    return y[(..., *(slice(-after or None) for after in padding))]
