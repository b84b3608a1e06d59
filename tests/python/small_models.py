"""Small ONNX models for the tests of the command, of NumPy's files and of the Python package."""

import numpy as np
from onnx import helper, numpy_helper


def model_of(nodes, inputs, outputs, weights=None, opset=17):
    """The bytes of a model. Inputs and outputs map a name to an element type and a shape."""

    def ports(listing):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
            for name, (dtype, shape) in listing.items()
        ]

    initializers = [numpy_helper.from_array(value, name) for name, value in (weights or {}).items()]
    graph = helper.make_graph(nodes, "small", ports(inputs), ports(outputs), initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8).SerializeToString()


def identity(dtype, shape, names=("x", "y")):
    node = helper.make_node("Identity", [names[0]], [names[1]])
    return model_of([node], {names[0]: (dtype, shape)}, {names[1]: (dtype, shape)})


def convolution(opset=17):
    """x[N,3,H,W] through a 3x3 convolution to 4 channels, a scale and a Relu."""
    weights = {"w": noise(4, 3, 3, 3), "b": noise(4), "scale": noise(1, 4, 1, 1)}
    nodes = [
        helper.make_node("Conv", ["x", "w", "b"], ["c"], "conv", pads=[1, 1, 1, 1]),
        helper.make_node("Mul", ["c", "scale"], ["m"], "scaling"),
        helper.make_node("Relu", ["m"], ["y"], "relu"),
    ]
    return model_of(nodes, {"x": ("f4", ["N", 3, "H", "W"])}, {"y": ("f4", ["N", 4, "H", "W"])}, weights, opset)


def two_by_two():
    """Inputs and outputs that are not in alphabetical order."""
    port = ("f4", ["N", 3])
    nodes = [helper.make_node("Add", ["b", "a"], ["sum"]), helper.make_node("Sub", ["b", "a"], ["difference"])]
    return model_of(nodes, {"b": port, "a": port}, {"sum": port, "difference": port})


def unsupported():
    nodes = [helper.make_node("Frobnicate", ["x"], ["t"], "first"), helper.make_node("Twiddle", ["t"], ["y"], "second")]
    return model_of(nodes, {"x": ("f4", [2])}, {"y": ("f4", [2])})


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)
