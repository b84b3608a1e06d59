"""Random graphs of QuantizeLinear and DequantizeLinear pairs, in the styles of the tools that write them."""

import numpy as np
from formats.onnx.support import ints, model
from onnx import helper


class Graph:
    """Grows a graph from one image. With `dyadic` all its numbers are short binary fractions, so float32 is exact."""

    def __init__(self, seed, dyadic):
        self.rng, self.dyadic = np.random.default_rng(seed), dyadic
        self.nodes, self.constants, self.grids = [], {}, {}
        self.dtype = self.pick(np.int8, np.uint8)
        shape = (self.pick(1, 2), self.pick(3, 4, 8, 20), *self.rng.integers(3, 10, self.pick(1, 2, 2, 2, 3)).tolist())
        self.x = np.float32(self.rng.standard_normal(shape))
        self.shapes = {"x": shape}
        self.narrow = seed % 8 == 7  # as PyTorch writes its reduced range

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, share):
        return self.rng.random() < share

    def const(self, array):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(array)
        return name

    def add(self, op, *inputs, shape=None, **attributes):
        names = [each if isinstance(each, str) else self.const(each) for each in inputs]
        y = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [y], name=y, **attributes))
        self.shapes[y] = tuple(shape) if shape else next((self.shapes[n] for n in names if self.shapes.get(n)), None)
        return y

    def scales(self, exponent, size=None):
        exponents = exponent + self.rng.uniform(-0.7, 0.7, size)
        return np.float32(2.0 ** (np.round(exponents) if self.dyadic else exponents))

    def numbers(self, *shape):
        numbers = self.rng.standard_normal(shape)
        return np.float32(np.round(numbers * 64) / 64 if self.dyadic else numbers)

    def grid(self):
        dtype = self.dtype if self.chance(0.9) else self.pick(np.int8, np.uint8)
        return self.scales(-5), dtype(128 * (dtype == np.uint8) + self.pick(0, int(self.rng.integers(-70, 40))))

    def pair(self, x, grid=None):
        grid = grid or self.grid()
        levels = self.add("QuantizeLinear", x, *grid)
        if self.narrow and grid[1].dtype == np.uint8:
            levels = self.add("Clip", levels, np.uint8(self.pick(0, 0, 70)), np.uint8(150))
        y = self.add("DequantizeLinear", levels, *grid)
        self.grids[y] = grid
        return y

    def channel_pair(self, x):
        """As NNCF puts it before a depthwise convolution."""
        channels, zero = self.shapes[x][1], self.grid()[1]
        zeros = (zero + self.rng.integers(0, 3, channels) * self.chance(0.2)).astype(zero.dtype)
        grid = self.scales(self.pick(-5, -7), channels), zeros
        return self.add("DequantizeLinear", self.add("QuantizeLinear", x, *grid, axis=1), *grid, axis=1)

    def clamped(self, x):
        if self.chance(0.3):
            return self.add("Relu", x)
        return self.add("Clip", x, np.float32(-0.25), np.float32(1.5)) if self.chance(0.2) else x

    def kept(self, y, x):
        """What follows a node that only moves the elements of `x`."""
        return y if self.chance(0.3) else self.pair(y, self.grids.get(x) if self.chance(0.7) else None)

    # ---- Products ----

    def weights(self, shape, axis, depth):
        """The dequantised weights, and their scales."""
        size = shape[axis] if self.chance(0.7) else None
        dtype = self.pick(np.int8, np.int8, np.uint8)
        scales = self.scales(-6 - np.log2(depth) / 2, size)
        zeros = np.asarray(128 * (dtype == np.uint8) + self.rng.integers(-9, 9, size) * self.chance(0.3), dtype)
        levels = self.rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape).astype(dtype)
        if self.chance(0.3):
            floats = np.float32(self.rng.standard_normal(shape) / np.sqrt(depth))
            levels = self.add("QuantizeLinear", floats, scales, zeros, axis=axis)
        return self.add("DequantizeLinear", levels, scales, zeros, axis=axis), scales

    def bias(self, x, scales, channels):
        if x not in self.grids or scales.size not in (1, channels) or self.chance(0.4):
            return self.const(self.numbers(channels) / 4)
        scales = np.float32(scales * self.grids[x][0])
        levels = np.int32(self.rng.standard_normal(channels) / 4 / scales)
        return self.add("DequantizeLinear", levels, scales, axis=0)

    def convolution(self, x, groups=None):
        batch, depth, *sizes = self.shapes[x]
        groups = groups or self.pick(1, 1, depth, 2 if depth % 2 == 0 else 1)
        channels = groups * (self.pick(1, 1, 2) if groups == depth else self.pick(2, 4, 9, 16))
        kernel, stride = self.pick(1, 2, 3), self.pick(1, 1, 2)
        pad = self.pick(0, kernel // 2) if min(sizes) >= 3 else kernel // 2
        window = {"strides": [stride] * len(sizes), "pads": [pad] * 2 * len(sizes), "group": groups}
        taps = [kernel] * len(sizes)
        if self.chance(0.25) and max(sizes) < 8 and min(sizes) > 1:
            op, shape, axis = "ConvTranspose", (depth, channels // groups, *taps), 1
            sizes = [(size - 1) * stride + kernel - 2 * pad for size in sizes]
        else:
            op, shape, axis = "Conv", (channels, depth // groups, *taps), 0
            sizes = [(size + 2 * pad - kernel) // stride + 1 for size in sizes]
        weights, scales = self.weights(shape, axis, depth // groups * np.prod(taps))
        bias = [self.bias(x, scales, channels)] if self.chance(0.7) else []
        y = self.add(op, x, weights, *bias, shape=(batch, channels, *sizes), **window)
        if self.chance(0.2):
            gains = self.scales(0, channels) * np.float32(self.rng.choice([1, 1, -1, 0], channels))
            moments = self.numbers(channels) / 4, np.ones(channels, np.float32)
            y = self.add("BatchNormalization", y, gains, self.numbers(channels) / 4, *moments, epsilon=0.0)
        y = self.clamped(y)
        if self.chance(0.15) and channels < 100:
            return self.convolution(self.channel_pair(y), self.pick(channels, channels, None))
        if self.chance(0.15):
            y = self.max_pool(y, paired=False)
        return y if self.chance(0.1) else self.pair(y)

    def dense(self, x):
        *rows, depth = self.shapes[x]
        columns = self.pick(3, 5, 16)
        weights, scales = self.weights((depth, columns), 1, depth)
        y = self.add("MatMul", x, weights, shape=(*rows, columns))
        return self.pair(self.clamped(self.add("Add", y, self.bias(x, scales, columns)) if self.chance(0.6) else y))

    def attention(self, x):
        *stack, rows, depth = self.shapes[x]
        perm = [*range(len(stack)), len(stack) + 1, len(stack)]
        keys = self.pair(self.add("Transpose", x, perm=perm, shape=(*stack, depth, rows)))
        return self.pair(self.add("MatMul", x, keys, shape=(*stack, rows, rows))) if rows < 12 else x

    def classifier(self, x):
        batch, depth, by_rows = self.shapes[x][0], int(np.prod(self.shapes[x][1:])), self.pick(0, 1)
        flat = self.kept(self.add("Flatten", x, shape=(batch, depth)), x)
        weights, scales = self.weights((7, depth) if by_rows else (depth, 7), 1 - by_rows, depth)
        factors = {"alpha": 0.5, "beta": 2.0} if self.chance(0.2) else {}
        y = self.add("Gemm", flat, weights, self.bias(flat, scales, 7), transB=by_rows, shape=(batch, 7), **factors)
        return self.pair(y) if self.chance(0.5) else y

    # ---- Element-wise nodes ----

    def function(self, x):
        kind = self.pick("swish", "hard_swish", "one", "clamp")
        if kind == "swish":
            return self.pair(self.add("Mul", x, self.pair(self.add("Sigmoid", x))))
        if kind == "hard_swish":
            gate = self.pair(self.add("Clip", self.pair(self.add("Add", x, np.float32(1))), np.float32(0)))
            return self.pair(self.add("Div", self.add("Mul", gate, x), np.float32(2)))
        if kind == "clamp":
            return self.pair(self.clamped(x), self.grids.get(x))
        op = self.pick("Tanh", "Abs", "Neg", "LeakyRelu", "Erf")
        return self.pair(self.add(op, x, **({"alpha": 0.25} if op == "LeakyRelu" else {})))

    def like(self, x):
        return self.pick(*[name for name in self.grids if self.shapes[name] == self.shapes[x]], x)

    def arithmetic(self, x):
        other = self.like(x) if self.chance(0.7) else self.pair(self.const(self.numbers(self.shapes[x][-1])))
        if self.chance(0.2):
            other = self.mean(x)
        return self.pair(self.clamped(self.add(self.pick("Add", "Add", "Sub", "Mul", "Max"), x, other)))

    # ---- Windows and moves ----

    def pooled(self, op, x, **attributes):
        batch, channels, *sizes = self.shapes[x]
        kernel, stride, pad = (3, self.pick(1, 2), 1) if min(sizes) < 2 or self.chance(0.5) else (2, 2, 0)
        shape = (batch, channels, *[(size + 2 * pad - kernel) // stride + 1 for size in sizes])
        window = {"kernel_shape": [kernel], "strides": [stride], "pads": [pad, pad]}
        return self.add(op, x, shape=shape, **{name: one * len(sizes) for name, one in window.items()}, **attributes)

    def max_pool(self, x, paired=True):
        y = self.pooled("MaxPool", x)
        return self.kept(y, x) if paired else y

    def average_pool(self, x):
        return self.pair(self.pooled("AveragePool", x, count_include_pad=self.pick(0, 1)))

    def mean(self, x):
        rank, count = len(self.shapes[x]), int(np.prod(self.shapes[x][2:]))
        spoils_ties = self.dyadic and count % 2 == 0 and count.bit_count() > 1  # by its rounded reciprocal
        op = "ReduceMax" if spoils_ties else self.pick("ReduceMean", "ReduceMean", "ReduceMax")
        return self.pair(self.add(op, x, axes=list(range(2, rank)), shape=self.shapes[x][:2] + (1,) * (rank - 2)))

    def interpolation(self, x):
        batch, channels, *sizes = self.shapes[x]
        if max(sizes) >= 8:
            return x
        modes = ["half_pixel", "asymmetric", "pytorch_half_pixel"] + ["align_corners"] * (not self.dyadic)
        how = {"mode": "linear", "coordinate_transformation_mode": self.pick(*modes)}
        shape = (batch, channels, *[2 * size for size in sizes])
        operands = ["", ints(*shape)] if self.chance(0.5) else [np.float32([1, 1] + [2] * len(sizes))]
        return self.pair(self.clamped(self.add("Resize", x, "", *operands, shape=shape, **how)))

    def concat(self, x):
        parts, axis = [x, self.like(x), self.function(x)], self.pick(1, 1, 2)
        shape = [size * (3 if at == axis else 1) for at, size in enumerate(self.shapes[x])]
        return self.kept(self.add("Concat", *parts, axis=axis, shape=shape), x) if np.prod(shape) < 20000 else x

    def move(self, x):
        batch, channels, *sizes = shape = self.shapes[x]
        kind = self.pick("pad", "slice", "gather", "resize", "shuffle", "pixels")
        if kind == "pad":
            pads, fill = [0, 0] + [1] * len(sizes), self.pick([], [], [np.float32(0.3)])
            mode = "constant" if fill else self.pick("constant", "edge")
            y = self.add("Pad", x, ints(*pads * 2), *fill, mode=mode, shape=np.add(shape, 2 * np.array(pads)).tolist())
        elif kind == "slice" and channels > 1:
            y = self.add("Slice", x, ints(1), ints(channels), ints(1), shape=(batch, channels - 1, *sizes))
        elif kind == "resize" and max(sizes) < 8:
            scales = np.float32([1, 1] + [2] * len(sizes))
            y = self.add("Resize", x, "", scales, mode="nearest", shape=(batch, channels, *[2 * n for n in sizes]))
        elif kind == "shuffle" and channels % 2 == 0:
            y = self.add("Reshape", x, ints(0, 2, channels // 2, *sizes))
            y = self.add("Reshape", self.add("Transpose", y, perm=[0, 2, 1, *range(3, len(shape) + 1)]), ints(*shape))
        elif kind == "pixels" and channels % 4 == 0 and len(sizes) == 2:
            shape = (batch, channels // 4, *[2 * size for size in sizes])
            y = self.add("DepthToSpace", x, blocksize=2, mode=self.pick("DCR", "CRD"), shape=shape)
        else:
            count = self.pick(1, 3)
            y = self.add(
                "Gather", x, self.rng.integers(0, sizes[0], count), axis=2, shape=(*shape[:2], count, *sizes[1:])
            )
        return self.kept(y, x)

    def grow(self, layers):
        """Gives the model and its input."""
        kinds = [self.convolution] * 4 + [self.function, self.arithmetic, self.move] * 2
        kinds += [self.dense, self.attention, self.max_pool, self.average_pool, self.interpolation, self.concat]
        y = self.pair("x")
        for _ in range(layers):
            y = self.pick(*kinds)(y)
            y = y if y in self.grids or self.chance(0.3) else self.pair(y)
        return self.ended(self.classifier(y) if self.chance(0.25) else y)

    def ended(self, y):
        nodes, feed = [*self.nodes, helper.make_node("Identity", [y], ["y"])], {"x": self.x}
        return model(nodes, feed, self.constants, dynamic=self.pick((), (), (0,))), feed
