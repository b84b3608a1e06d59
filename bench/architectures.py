"""Ten convolutional networks with seeded weights, as channels-first ONNX models."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

INPUT = "image"


@dataclass
class Graph:
    spatial_axes: int
    proto: onnx.GraphProto = field(default_factory=lambda: onnx.GraphProto(name="network"))
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))

    def store(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def parameters(self, shape: Sequence[int], terms: float, outputs: int) -> list[str]:
        """Weights under which a sum of so many terms keeps its size through an activation, and a bias."""
        bound = math.sqrt(4.5 / terms)
        arrays = self.random.uniform(-bound, bound, shape), self.random.uniform(-0.2, 0.2, outputs)
        return [self.store(array.astype(np.float32)) for array in arrays]


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Each method adds a layer that reads it."""

    graph: Graph
    name: str
    channels: int

    def then(self, operator: str, *others: str, channels: int | None = None, **attributes: Any) -> Tensor:
        nodes = self.graph.proto.node
        name = f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, [self.name, *others], [name], name, **attributes))
        return Tensor(self.graph, name, channels or self.channels)

    def each_axis(self, *numbers: int) -> list[int]:
        return [number for number in numbers for _ in range(self.graph.spatial_axes)]

    def conv(self, channels: int, kernel: int = 3, stride: int = 1, groups: int = 1, **attributes: Any) -> Tensor:
        shape = [channels, self.channels // groups, *self.each_axis(kernel)]
        window = {"pads": self.each_axis(kernel // 2, kernel // 2), "strides": self.each_axis(stride)} | attributes
        parameters = self.graph.parameters(shape, math.prod(shape[1:]), channels)
        return self.then("Conv", *parameters, channels=channels, group=groups, **window)

    def grow(self, channels: int, kernel: int, stride: int, crop: int | None = None) -> Tensor:
        """A transposed convolution; unless `crop` says otherwise, it multiplies each size by the stride."""
        crop = kernel - stride if crop is None else crop
        terms = self.channels * math.prod(self.each_axis(math.ceil(kernel / stride)))
        return self.then(
            "ConvTranspose",
            *self.graph.parameters([self.channels, channels, *self.each_axis(kernel)], terms, channels),
            channels=channels,
            strides=self.each_axis(stride),
            pads=self.each_axis(max(crop, 0) // 2, (max(crop, 0) + 1) // 2),
            output_padding=self.each_axis(max(-crop, 0)),
        )

    def halve(self, kernel: int = 2) -> Tensor:
        margin = (kernel - 1) // 2
        window = {"kernel_shape": [kernel], "strides": [2], "pads": [margin, margin]}
        attributes: dict[str, Any] = {key: self.each_axis(*numbers) for key, numbers in window.items()}
        return self.then("MaxPool", **attributes)

    def dense(self, units: int) -> Tensor:
        return self.then("Gemm", *self.graph.parameters([self.channels, units], self.channels, units), channels=units)

    def reshape(self, *sample: int) -> Tensor:
        return self.then("Reshape", self.graph.store(np.array([0, *sample])), channels=sample[0])

    def relu(self, ceiling: float | None = None) -> Tensor:
        if ceiling is None:
            return self.then("Relu")
        return self.then("Clip", *(self.graph.store(np.array(bound, np.float32)) for bound in (0, ceiling)))

    def join(self, *others: Tensor) -> Tensor:
        channels = self.channels + sum(other.channels for other in others)
        return self.then("Concat", *(other.name for other in others), channels=channels, axis=1)

    def __add__(self, other: Tensor) -> Tensor:
        return self.then("Add", other.name)


def two_convolutions(x: Tensor, channels: int) -> Tensor:
    return x.conv(channels).relu().conv(channels).relu()


def mask(x: Tensor) -> Tensor:
    return x.conv(1, kernel=1).then("Sigmoid")


def classes(x: Tensor) -> Tensor:
    return x.then("GlobalAveragePool").then("Flatten").dense(1000)


def autoencoder(x: Tensor) -> Tensor:
    for channels in 16, 32, 64, 64:
        x = x.conv(channels, kernel=5, stride=2).then("Elu")
    x = x.reshape(4096).dense(32).dense(4096).then("Elu").reshape(64, 8, 8)
    for channels in 64, 32, 16:
        x = x.grow(channels, kernel=5, stride=2).then("Elu")
    return x.grow(4, kernel=5, stride=2)


def u_shape(x: Tensor, channels: int, levels: int) -> Tensor:
    x = two_convolutions(x, channels)
    if levels == 1:
        return x
    deeper = u_shape(x.halve(), 2 * channels, levels - 1)
    return two_convolutions(deeper.grow(channels, kernel=2, stride=2).join(x), channels)


def nested_u_shape(x: Tensor, channels: int, levels: int) -> list[Tensor]:
    """The top row of a U-Net++: each block reads all before it, and one of the row below."""
    row = [two_convolutions(x, channels)]
    for below in nested_u_shape(row[0].halve(), 2 * channels, levels - 1) if levels > 1 else []:
        row.append(two_convolutions(row[0].join(*row[1:], below.grow(channels, kernel=3, stride=2)), channels))
    return row


def basic_block(x: Tensor, channels: int, stride: int) -> Tensor:
    return x.conv(channels, stride=stride).relu().conv(channels)


def bottleneck(x: Tensor, channels: int, stride: int) -> Tensor:
    return x.conv(channels, kernel=1).relu().conv(channels, stride=stride).relu().conv(4 * channels, kernel=1)


def residual_network(x: Tensor, block: Callable[[Tensor, int, int], Tensor], depths: Sequence[int]) -> Tensor:
    x = x.conv(64, kernel=7, stride=2).relu().halve(kernel=3)
    for channels, first_stride, depth in zip((64, 128, 256, 512), (1, 2, 2, 2), depths, strict=True):
        for stride in first_stride, *[1] * (depth - 1):
            branch = block(x, channels, stride)
            shortcut = x if x.channels == branch.channels else x.conv(branch.channels, kernel=1, stride=stride)
            x = (shortcut + branch).relu()
    return x


def centernet(x: Tensor) -> Tensor:
    x = residual_network(x, basic_block, depths=(2, 2, 2, 2))
    while x.channels > 64:
        x = x.grow(x.channels // 2, kernel=4, stride=2).relu()
    heatmap, size, offset = (x.conv(64).relu().conv(channels, kernel=1) for channels in (20, 2, 2))
    return heatmap.join(size, offset)


def depthwise_and_project(x: Tensor, channels: int, stride: int) -> Tensor:
    return x.conv(x.channels, stride=stride, groups=x.channels).relu(6).conv(channels, kernel=1)


def mobilenet_v2(x: Tensor) -> Tensor:
    x = depthwise_and_project(x.conv(32, stride=2).relu(6), 16, stride=1)
    for channels in [24] * 2 + [32] * 3 + [64] * 4 + [96] * 3 + [160] * 3 + [320]:
        keeps = channels == x.channels
        stride = 1 if keeps or channels in (96, 320) else 2
        branch = depthwise_and_project(x.conv(6 * x.channels, kernel=1).relu(6), channels, stride)
        x = x + branch if keeps else branch
    return classes(x.conv(1280, kernel=1).relu(6))


@dataclass(frozen=True)
class Architecture:
    shape: tuple[int, ...]
    layers: Callable[[Tensor], Tensor]

    def model(self) -> onnx.ModelProto:
        graph = Graph(spatial_axes=len(self.shape) - 2)
        output = self.layers(Tensor(graph, INPUT, self.shape[1]))
        graph.proto.input.append(helper.make_tensor_value_info(INPUT, onnx.TensorProto.FLOAT, self.shape))
        graph.proto.output.append(helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, None))
        model = helper.make_model_gen_version(graph.proto, opset_imports=[helper.make_opsetid("", 17)])
        return onnx.shape_inference.infer_shapes(model, strict_mode=True)

    def inputs(self) -> dict[str, Any]:
        return {INPUT: np.random.default_rng(2).standard_normal(self.shape, np.float32)}


ARCHITECTURES = {
    "deconv3d-stride8": Architecture((1, 1, 64, 64, 64), lambda x: x.grow(1, kernel=3, stride=8)),
    "deconv2d-bias": Architecture((1, 64, 256, 256), lambda x: x.grow(128, kernel=3, stride=1, crop=0)),
    "dilated-conv": Architecture((100, 16, 128, 128), lambda x: x.conv(16, dilations=[9, 9], pads=[0] * 4)),
    "autoencoder": Architecture((1, 4, 128, 128), autoencoder),
    "unet": Architecture((1, 3, 256, 256), lambda x: mask(u_shape(x, 32, levels=5))),
    "unet-plus-plus": Architecture((1, 3, 256, 256), lambda x: mask(nested_u_shape(x, 16, levels=4)[-1])),
    "unet3d": Architecture((1, 1, 64, 64, 64), lambda x: mask(u_shape(x, 16, levels=4))),
    "centernet": Architecture((1, 3, 512, 512), centernet),
    "resnet50": Architecture((1, 3, 224, 224), lambda x: classes(residual_network(x, bottleneck, (3, 4, 6, 3)))),
    "mobilenet-v2": Architecture((1, 3, 224, 224), mobilenet_v2),
}
