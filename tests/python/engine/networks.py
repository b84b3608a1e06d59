"""Seeded networks of the blocks that real models are made of, wired at random, as PyTorch would export them."""

import math
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper, numpy_helper

CHANNELS = [3, 4, 8, 12, 16, 24, 32, 40, 48, 64, 72]
ACTIVATIONS = ["Relu", "Sigmoid", "Tanh", "HardSwish", "LeakyRelu", "Gelu", "Elu", "Swish"]


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple


class Network:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.constants = [], []
        shape = (self.pick([1, 2]), self.pick(CHANNELS), self.pick([4, 7, 12, 24]), self.pick([6, 8, 13, 24]))
        self.images = [Tensor("x", shape)]
        self.x = self.rng.standard_normal(shape, np.float32)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, one_in):
        return self.rng.integers(one_in) == 0

    def divisor(self, number):
        return self.pick([d for d in range(1, number + 1) if number % d == 0])

    def constant(self, values, dtype=np.int64):
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.constants)}"))
        return Tensor(self.constants[-1].name, np.shape(values))

    def weights(self, *shape, terms=4):
        return self.constant(self.rng.standard_normal(shape) / math.sqrt(terms), np.float32)

    def add(self, op, *inputs, shape=None, **attributes):
        """The output has the first input's shape unless one is given."""
        self.nodes.append(helper.make_node(op, [x.name for x in inputs], [f"t{len(self.nodes)}"], **attributes))
        return Tensor(self.nodes[-1].output[0], tuple(shape or inputs[0].shape))

    def reshape(self, x, *shape):
        return self.add("Reshape", x, self.constant([-1, *shape[1:]]), shape=shape)

    def transpose(self, x, *perm):
        return self.add("Transpose", x, perm=perm, shape=[x.shape[axis] for axis in perm])

    def slice(self, x, axis, start, end, step=1):
        shape = [len(range(start, end, step)) if at == axis else size for at, size in enumerate(x.shape)]
        return self.add("Slice", x, *(self.constant([n]) for n in (start, end, axis, step)), shape=shape)

    def split(self, x, axis, count):
        names = [f"t{len(self.nodes)}_{i}" for i in range(count)]
        self.nodes.append(helper.make_node("Split", [x.name], names, axis=axis, num_outputs=count))
        return [Tensor(name, (*x.shape[:axis], x.shape[axis] // count, *x.shape[axis + 1 :])) for name in names]

    def concat(self, parts, axis):
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.add("Concat", *parts, axis=axis, shape=shape)

    def activate(self, x):
        op = self.pick(ACTIVATIONS)
        return self.add("Mul", x, self.add("Sigmoid", x)) if op == "Swish" else self.add(op, x)

    def conv(self, x, channels, kernel=1, groups=1, stride=1, dilation=1):
        depth = x.shape[1] // groups
        bias = [] if self.chance(4) else [self.weights(channels)]
        w = self.weights(channels, depth, kernel, kernel, terms=depth * kernel**2)
        shape = (x.shape[0], channels, *(-(-size // stride) for size in x.shape[2:]))
        window = {"strides": [stride] * 2, "dilations": [dilation] * 2, "pads": [kernel // 2 * dilation] * 4}
        return self.add("Conv", x, w, *bias, group=groups, shape=shape, **window)

    def dense(self, x, width):
        y = self.add("MatMul", x, self.weights(x.shape[-1], width, terms=x.shape[-1]), shape=(*x.shape[:-1], width))
        return y if self.chance(4) else self.add("Add", y, self.weights(width))

    def resize(self, x, size):
        mode = self.pick(
            [{"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}, {"mode": "linear"}]
        )
        # At other ratios ONNX Runtime's float32 coordinates can fall just short of a pixel.
        if any(new % old for new, old in zip(size, x.shape[2:], strict=True)):
            mode = {"mode": "linear"}
        none, shape = Tensor("", ()), (*x.shape[:2], *size)
        if size == (2 * x.shape[2], 2 * x.shape[3]):
            return self.add("Resize", x, none, self.constant([1, 1, 2, 2], np.float32), shape=shape, **mode)
        return self.add("Resize", x, none, none, self.constant(shape), shape=shape, **mode)

    def earlier(self, like):
        """One of the images so far, at the size of another."""
        x = self.pick(self.images)
        return x if x.shape[2:] == like.shape[2:] else self.resize(x, like.shape[2:])


# ---- Blocks on images ----


def pointwise(n, x):
    return n.conv(x, n.pick(CHANNELS))


def convolution(n, x):
    groups = n.divisor(x.shape[1]) if n.chance(3) else 1
    channels = groups * max(n.pick(CHANNELS) // groups, 1)
    return n.conv(x, channels, n.pick([1, 3, 3, 5]), groups, n.pick([1, 1, 2]), n.pick([1, 1, 1, 2, 9]))


def depthwise(n, x):
    return n.conv(x, x.shape[1], n.pick([3, 5, 7]), x.shape[1], n.pick([1, 1, 2]))


def scale_and_shift(n, x):
    y = n.add("Mul", x, n.weights(x.shape[1], 1, 1, terms=1))
    return n.add("Add", y, n.weights(x.shape[1], 1, 1)) if n.chance(2) else y


def merge(n, x):
    other = n.earlier(x)
    other = other if other.shape == x.shape else n.conv(other, x.shape[1])
    return n.add("Mul", x, n.add("Sigmoid", other)) if n.chance(3) else n.add("Add", *n.pick([(x, other), (other, x)]))


def join(n, x):
    parts = [x, *(n.earlier(x) for _ in range(n.pick([1, 1, 2])))]
    return n.concat(parts[:: n.pick([1, -1])], 1) if x.shape[1] < 100 else x


def halves(n, x):
    if x.shape[1] % 2:
        return n.slice(x, 1, x.shape[1] // 3, x.shape[1], n.pick([1, 1, 2]))
    half = x.shape[1] // 2
    a, b = n.split(x, 1, 2) if n.chance(2) else (n.slice(x, 1, 0, half), n.slice(x, 1, half, 2 * half))
    if n.chance(3):
        return n.add("Mul", n.add("Tanh", a), n.add("Sigmoid", b))
    return n.concat([a, n.activate(n.conv(b, half, n.pick([1, 3])))], 1)


def shuffle(n, x):
    batch, channels, *size = x.shape
    groups = n.pick([2, n.divisor(channels)]) if channels % 2 == 0 else n.divisor(channels)
    return n.reshape(n.transpose(n.reshape(x, batch, groups, channels // groups, *size), 0, 2, 1, 3, 4), *x.shape)


def squeeze_and_excite(n, x):
    mean = n.add("GlobalAveragePool", x, shape=(*x.shape[:2], 1, 1))
    return n.add("Mul", x, n.add("Sigmoid", n.conv(n.activate(n.conv(mean, 8)), x.shape[1])))


def enlarge(n, x):
    batch, channels, height, width = x.shape
    if height * width > 600:
        return x
    if channels % 4 == 0 and n.chance(3):
        shape = (batch, channels // 4, 2 * height, 2 * width)
        return n.add("DepthToSpace", x, blocksize=2, mode=n.pick(["CRD", "DCR"]), shape=shape)
    return n.resize(x, (2 * height, 2 * width))


def pool(n, x):
    op = n.pick(["AveragePool", "MaxPool"])
    if min(x.shape[2:]) < 4 or n.chance(2):
        return n.add(op, x, kernel_shape=[3, 3], pads=[1] * 4)
    return n.add(op, x, kernel_shape=[2, 2], strides=[2, 2], shape=(*x.shape[:2], x.shape[2] // 2, x.shape[3] // 2))


def crop_or_pad(n, x):
    if min(x.shape[2:]) < 3:
        return x
    if n.chance(2):
        axis = n.pick([2, 3])
        return n.slice(x, axis, n.pick([0, 1]), x.shape[axis] - n.pick([0, 1]), n.pick([1, 1, 2]))
    pads, shape = n.constant([0, 0, 1, 0, 0, 0, 1, 2]), (*x.shape[:2], x.shape[2] + 2, x.shape[3] + 2)
    return n.add("Pad", x, pads, mode=n.pick(["constant", "reflect", "edge"]), shape=shape)


def group_norm(n, x):
    groups = n.divisor(x.shape[1])
    y = x if groups == x.shape[1] else n.reshape(x, x.shape[0], groups, math.prod(x.shape[1:]) // groups)
    # The large epsilon keeps a flat group from magnifying its rounding errors.
    y = n.add("InstanceNormalization", y, n.weights(groups, terms=1), n.weights(groups), epsilon=0.1)
    return scale_and_shift(n, n.reshape(y, *x.shape))


def among_tokens(n, x):
    batch, channels, height, width = x.shape
    if height * width > 600:
        return n.add("Softmax", x, axis=1)
    if n.chance(2):
        tokens = n.transpose(n.reshape(x, batch, channels, height * width), 0, 2, 1)
    else:
        tokens = n.transpose(x, 0, 2, 3, 1)
    for _ in range(n.pick([1, 2, 3])):
        y = layer_norm(n, tokens) if n.chance(2) else tokens
        y = n.pick([feed_forward, attention, windowed])(n, y)
        tokens = n.add("Add", tokens, y) if n.chance(2) else y
    if len(tokens.shape) == 4:
        return n.transpose(tokens, 0, 3, 1, 2)
    return n.reshape(n.transpose(tokens, 0, 2, 1), *x.shape)


# ---- Blocks on tokens, which keep their shape ----


def layer_norm(n, x):
    return n.add("LayerNormalization", x, n.weights(x.shape[-1], terms=1), n.weights(x.shape[-1]), epsilon=0.1)


def feed_forward(n, x):
    width = n.pick(CHANNELS)
    y = n.dense(x, width) if n.chance(4) else n.activate(n.dense(x, width))
    return n.dense(n.add("Mul", y, n.add("Tanh", n.dense(x, width))) if n.chance(2) else y, x.shape[-1])


def attention(n, x):
    batch, length, heads, depth = math.prod(x.shape[:-2]), x.shape[-2], n.pick([1, 2, 3]), n.pick([4, 16, 24])
    if n.chance(2):
        joined = n.transpose(n.reshape(n.dense(x, 3 * heads * depth), batch, length, 3, heads, depth), 2, 0, 3, 1, 4)
        q, k, v = (n.add("Gather", joined, n.constant(i), shape=joined.shape[1:]) for i in range(3))
    else:
        split = (n.reshape(n.dense(x, heads * depth), batch, length, heads, depth) for _ in range(3))
        q, k, v = (n.transpose(part, 0, 2, 1, 3) for part in split)
    scale = n.constant(0.5 / depth**0.25, np.float32)
    q, k = n.add("Mul", q, scale), n.add("Mul", n.transpose(k, 0, 1, 3, 2), scale)
    scores = n.add("MatMul", q, k, shape=(batch, heads, length, length))
    if n.chance(2):
        causal = np.triu(np.full((length, length), n.pick([-np.inf, -1e4])), 1)
        scores = n.add("Add", scores, n.constant(causal, np.float32))
    y = n.transpose(n.add("MatMul", n.add("Softmax", scores), v, shape=v.shape), 0, 2, 1, 3)
    return n.dense(n.reshape(y, *x.shape[:-1], heads * depth), x.shape[-1])


def roll(n, x, axis, by):
    return n.concat([n.slice(x, axis, by, x.shape[axis]), n.slice(x, axis, 0, by)], axis) if by % x.shape[axis] else x


def windowed(n, x):
    if len(x.shape) < 4:
        return roll(n, feed_forward(n, x), 1, 1)
    batch, height, width, channels = x.shape
    rows, columns = n.divisor(height), n.divisor(width)
    grid = n.reshape(roll(n, roll(n, x, 1, 1), 2, 1), batch, height // rows, rows, width // columns, columns, channels)
    windows = n.transpose(grid, 0, 1, 3, 2, 4, 5)
    y = attention(n, n.reshape(windows, math.prod(windows.shape[:3]), rows * columns, channels))
    y = n.reshape(n.transpose(n.reshape(y, *windows.shape), 0, 1, 3, 2, 4, 5), *x.shape)
    return roll(n, roll(n, y, 1, height - 1), 2, width - 1)


BLOCKS = [pointwise, pointwise, convolution, depthwise, Network.activate, Network.activate, scale_and_shift, merge]
BLOCKS += [join, halves, shuffle, squeeze_and_excite, enlarge, pool, crop_or_pad, group_norm, among_tokens]


def random_network(seed):
    """Returns a model and its input. Some tensors in between are outputs too, which keeps fusions from taking them."""
    n = Network(seed)
    for _ in range(n.rng.integers(2, 12)):
        n.images.append(n.pick(BLOCKS)(n, n.pick(n.images) if n.chance(6) else n.images[-1]))
    n.images.append(n.add("Identity", n.images[-1]))
    names = {n.images[-1].name, *(n.pick(n.nodes).output[0] for _ in range(n.pick([0, 0, 1, 2])))}
    batch, channels, height, width = n.x.shape
    declared = n.pick([n.x.shape, ("batch", channels, height, width), (batch, channels, "height", "width")])
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, declared)]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in sorted(names)]
    graph = helper.make_graph(n.nodes, "network", inputs, outputs, n.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10), n.x
