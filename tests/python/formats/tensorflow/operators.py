"""Builds a frozen graph of many TensorFlow operators, and compares tauto and ONNX Runtime with TensorFlow on it."""

import inspect
import tempfile
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf
from support import assert_close, open_onnxruntime, run, tauto
from tensorflow.python.framework import op_def_library, op_def_registry

v1 = tf.compat.v1

# What the graph says of its inputs: all sizes; only ranks; only ranks, with operands such as sizes fed as well.
MODES = ("fixed", "dynamic", "computed")


class Graph:
    """`g.Conv2D(x, w, ...)` adds that raw operator, with inputs by position, and has its outputs compared.

    What is built with `tf` itself is computed only on the way.
    """

    needs_exact = False  # a family sets this if only `convert --exact` keeps its results

    def __init__(self, family, mode, seed=0):
        self.mode, self.rng = mode, np.random.default_rng(seed)
        self.feeds, self.cases = {}, []
        with tf.Graph().as_default() as self.graph:
            family(self)
        self.definition = self.graph.as_graph_def()

    def noise(self, *shape, dtype=np.float32):
        return np.asarray(self.rng.standard_normal(shape), dtype)

    def feed(self, array, dtype=None, keep=()):
        """An input. Unless the mode is fixed, the graph states only the sizes of the axes in `keep`."""
        array = tf.make_ndarray(tf.make_tensor_proto(array, dtype))
        shape = [size if self.mode == "fixed" or axis in keep else None for axis, size in enumerate(array.shape)]
        x = v1.placeholder(array.dtype, shape, f"in{len(self.feeds)}")
        self.feeds[x.name] = array
        return x

    def real(self, *shape, dtype=np.float32, keep=()):
        return self.feed(self.noise(*shape, dtype=dtype), keep=keep)

    def whole(self, low, high, *shape, dtype=np.int32, keep=()):
        return self.feed(self.rng.integers(low, high, shape).astype(dtype), keep=keep)

    def operand(self, value, dtype=None):
        """A constant, or in the computed mode an input of fixed size."""
        return self.feed(value, dtype, keep=range(8)) if self.mode == "computed" else tf.constant(value, dtype)

    def compare(self, tensors, tolerance=2e-5):
        tensors = tf.nest.flatten(tensors)
        frame = inspect.currentframe().f_back
        while frame.f_code.co_filename == __file__:
            frame = frame.f_back
        name = f"{tensors[0].op.type.lstrip('_')}_line{frame.f_lineno}_case{len(self.cases)}"
        self.cases.append({tf.identity(y, f"{name}_{i}").name: tolerance for i, y in enumerate(tensors)})

    def __getattr__(self, op):
        function = getattr(tf.raw_ops, op)

        def apply(*inputs, tolerance=2e-5, outputs=None, **attributes):
            results = function(**dict(zip(inspect.signature(function).parameters, inputs, strict=False)), **attributes)
            self.compare(tf.nest.flatten(results)[:outputs], tolerance)
            return results

        return apply

    def by_tensorflow(self):
        config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
        with v1.Session(graph=self.graph, config=config) as session:
            return session.run({name: name for case in self.cases for name in case}, self.feeds)

    def save(self, folder, cases=None):
        """Writes what some of the cases need. Returns the path, the inputs, and the flags that name both ends."""
        outputs = [name for case in cases or self.cases for name in case]
        part = v1.graph_util.extract_sub_graph(self.definition, [name.split(":")[0] for name in outputs])
        path = Path(folder, "graph.pb")
        path.write_bytes(part.SerializeToString())
        names = [f"{node.name}:0" for node in part.node if node.op == "Placeholder"]
        ends = ["--outputs", ",".join(outputs), *(["--inputs", ",".join(names)] if names else [])]
        return path, {name: self.feeds[name] for name in names}, ends


def internal(op, **arguments):
    """An operator that only TensorFlow's own optimisers make, and that tf.raw_ops therefore lacks."""
    defaults = {
        attr.name: None
        for attr in op_def_registry.get(op).attr
        if attr.name[0].islower() and not attr.name.startswith("num_") and attr.HasField("default_value")
    }
    return op_def_library.apply_op(op, "fused", **defaults | arguments)


def converted(path, flags):
    tauto("convert", path, path.with_suffix(".onnx"), *flags)
    written = onnx.load(path.with_suffix(".onnx"))
    onnx.checker.check_model(written, full_check=True)
    return written


def by_onnxruntime(path, inputs, ends):
    written = converted(path, ends).SerializeToString()
    for optimise in (False, True):
        session = open_onnxruntime(written, optimise)
        yield dict(zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True))


def by_onnxruntime_exactly(path, inputs, ends):
    yield from by_onnxruntime(path, inputs, [*ends, "--exact"])


def by_tauto(path, inputs, ends):
    yield run(path, inputs, *ends)


def faults(graph, cases, wanted, runner):
    """What goes wrong. A graph that fails as a whole is halved until the cases at fault are found."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            results = list(runner(*graph.save(folder, cases)))
    except Exception as error:
        if len(cases) == 1:
            return [f"{runner.__name__} {next(iter(cases[0]))}: {str(error)[-400:]}"]
        halves = (cases[: len(cases) // 2], cases[len(cases) // 2 :])
        found = [fault for half in halves for fault in faults(graph, half, wanted, runner)]
        return found or [f"{runner.__name__}: {error}"]
    found = []
    for name, tolerance in (output for case in cases for output in case.items()):
        try:
            for got in results:
                assert_close({name: got[name]}, {name: wanted[name]}, tolerance)
        except AssertionError as error:
            found.append(f"{runner.__name__} {name}: {' '.join(str(error).split())[:400]}")
    return found


def check(family, mode, seed=0):
    graph = Graph(family, mode, seed)
    wanted = graph.by_tensorflow()
    runners = (by_tauto, by_onnxruntime_exactly if graph.needs_exact else by_onnxruntime)
    found = [fault for by in runners for fault in faults(graph, graph.cases, wanted, by)]
    assert not found, "\n".join(found)
