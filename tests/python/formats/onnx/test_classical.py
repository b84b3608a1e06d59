"""The operators of ai.onnx.ml, against ONNX Runtime."""

import itertools
import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
import support
import tauto
from onnx import TensorProto, helper

RANDOM = np.random.default_rng(0)
MODES = [f"BRANCH_{mode}" for mode in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")]
WORDS = ["", "één", "two", "a,b", "last"]


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def node(kind, inputs="x", outputs="y", **attributes):
    domain = "" if onnx.defs.has(kind) else "ai.onnx.ml"
    lists = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in attributes.items()}
    return helper.make_node(kind, inputs.split(), outputs.split(), domain=domain, **lists)


def model_of(nodes, x, outputs=None, constants=(), opset=3):
    """The first axis is dynamic. The outputs are by default the last node's, and have the types that onnx infers."""
    kind = TensorProto.STRING if x.dtype.kind in "OU" else helper.np_dtype_to_tensor_dtype(x.dtype)
    given = helper.make_tensor_value_info("x", kind, ["N", *x.shape[1:]] if x.ndim > 1 else x.shape)
    results = [helper.make_empty_tensor_value_info(name) for name in outputs or nodes[-1].output]
    if nodes[-1].op_type == "Imputer":  # onnx infers nothing for it
        results = [helper.make_tensor_value_info("y", kind, None)]
    graph = helper.make_graph(nodes, "classical", [given], results, constants)
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid("ai.onnx.ml", opset)]
    model = onnx.shape_inference.infer_shapes(helper.make_model(graph, opset_imports=opsets, ir_version=9))
    for port in model.graph.output:
        if not port.type.WhichOneof("value"):
            port.type.tensor_type.elem_type = TensorProto.FLOAT
    return model.SerializeToString()


def assert_same(got, want):
    if isinstance(want, list):
        assert isinstance(got, list)
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif isinstance(want, dict):
        assert got == pytest.approx(want, abs=1e-5)
    else:
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, rtol=2e-5, atol=2e-5)
        else:
            assert got.tolist() == want.tolist()


def check(nodes, x, converts=True, **options):
    model = model_of(nodes, x, **options)
    oracle, session = onnxruntime.InferenceSession(model), tauto.InferenceSession(model)
    assert_same(got := session.run(None, {"x": x}), want := oracle.run(None, {"x": x}))
    for ports in ("get_inputs", "get_outputs"):
        assert [port.type for port in getattr(session, ports)()] == [port.type for port in getattr(oracle, ports)()]
    if x.ndim > 1:  # a sample gives the same alone, and there may be none
        for whole, alone, none in zip(got, session.run(None, x[-1:]), session.run(None, x[:0]), strict=True):
            np.testing.assert_array_equal(whole[-1:], alone)
            assert len(none) == 0
    if converts:
        written = tauto.convert(model, feed=x).to_bytes()
        assert_same(onnxruntime.InferenceSession(written).run(None, {"x": x}), want)
    return session


# ---- Trees ----


def forest(prefix, targets, trees=7, draw=normal):
    """Uneven trees with every mode, whose nodes are numbered backwards and whose weights are listed at random."""
    nodes, votes = [], []

    def grow(tree, numbers, depth):
        own = [tree, next(numbers), 0, 0.0, "LEAF", 0, 0, 0]
        nodes.append(own)
        if depth and RANDOM.random() < 0.8:
            own[2:6] = RANDOM.integers(5), RANDOM.integers(-2, 3) / 2, RANDOM.choice(MODES), RANDOM.integers(2)
            own[6:] = grow(tree, numbers, depth - 1), grow(tree, numbers, depth - 1)
        else:
            votes.extend((tree, own[1], target, float(draw(1)[0])) for target in range(targets))
        return own[1]

    for tree in range(trees):
        grow(3 * tree, itertools.count(), 6)
    reverse = {own[0]: own[1] for own in nodes}  # each tree's last number
    for own in nodes:
        own[1], own[6], own[7] = (reverse[own[0]] - own[at] for at in (1, 6, 7))
    votes = [(tree, reverse[tree] - number, *rest) for tree, number, *rest in votes]
    names = "treeids nodeids featureids values modes missing_value_tracks_true truenodeids falsenodeids"
    columns = zip(names.split(), zip(*nodes, strict=True), strict=True)
    votes = [votes[at] for at in RANDOM.permutation(len(votes))]
    weights = zip(("treeids", "nodeids", "ids", "weights"), zip(*votes, strict=True), strict=True)
    return {
        **{f"nodes_{name}": np.array(column) for name, column in columns},
        **{f"{prefix}_{name}": np.array(column) for name, column in weights},
    }


def samples(dtype="f4", count=403):
    """Many lie on a threshold."""
    x = RANDOM.integers(-6, 7, (count, 5)) / 4
    if np.dtype(dtype).kind == "f":
        x.flat[RANDOM.integers(x.size, size=count // 2)] = RANDOM.choice([np.nan, np.inf, -np.inf], count // 2)
    return x.astype(dtype)


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
@pytest.mark.parametrize(("targets", "dtype"), [(1, "f4"), (3, "f8")])
def test_tree_regressors(aggregate, targets, dtype):
    attributes = {"n_targets": targets, "aggregate_function": aggregate, "base_values": normal(targets)}
    check([node("TreeEnsembleRegressor", **forest("target", targets), **attributes)], samples(dtype))


@pytest.mark.parametrize(
    ("classes", "scores", "transform", "draw", "dtype"),
    [
        (2, 1, "NONE", lambda count: RANDOM.random(count) / 7, "f4"),
        (2, 1, "NONE", normal, "f4"),
        (2, 1, "LOGISTIC", normal, "i8"),
        *((4, 4, transform, normal, "f4") for transform in ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO")),
    ],
)
def test_tree_classifiers(classes, scores, transform, draw, dtype):
    attributes = {"classlabels_int64s": [7, -1, 30, 2][:classes], "post_transform": transform}
    trees = forest("class", scores, draw=draw)
    check(
        [node("TreeEnsembleClassifier", "x", "y z", base_values=normal(scores) / 50, **trees, **attributes)],
        samples(dtype),
    )


def test_thresholds_of_float64_and_many_threads():
    trees = forest("target", 1, trees=40)
    thresholds = onnx.numpy_helper.from_array(trees.pop("nodes_values") + 1e-12)
    nodes, x = (
        [node("TreeEnsembleRegressor", n_targets=1, nodes_values_as_tensor=thresholds, **trees)],
        samples("f8", 3001),
    )
    options = tauto.SessionOptions(intra_op_num_threads=1)
    alone = tauto.InferenceSession(model_of(nodes, x), options).run(None, x)
    np.testing.assert_array_equal(check(nodes, x).run(None, x), alone)


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("nodes_truenodeids", 0, "form a circle"),
        ("nodes_falsenodeids", 9, "has no node 9"),
        ("nodes_nodeids", 1, "node 1 twice"),
        ("nodes_featureids", 5, "at least 6 features"),
        ("nodes_featureids", -1, "no feature -1"),
        ("nodes_modes", "BRANCH", "unknown mode"),
        ("target_ids", 1, "no target 1"),
        ("target_weights", None, "differ in length"),
    ],
)
def test_damaged_trees(tmp_path, name, value, words):
    stump = {
        **{f"nodes_{name}": [0, 0, 0] for name in ("treeids", "featureids")},
        **{"nodes_nodeids": [0, 1, 2], "nodes_truenodeids": [1, 0, 0], "nodes_falsenodeids": [2, 0, 0]},
        **{"nodes_modes": ["BRANCH_LT", "LEAF", "LEAF"], "nodes_values": [0.5, 0.0, 0.0]},
        **{"target_treeids": [0, 0], "target_nodeids": [1, 2], "target_ids": [0, 0], "target_weights": [1.0, 2.0]},
    }
    stump[name][:1] = [] if value is None else [value]
    (path := tmp_path / "m.onnx").write_bytes(
        model_of([node("TreeEnsembleRegressor", n_targets=1, **stump)], samples())
    )
    assert words in support.tauto("inspect", path, status=2).stderr


# ---- Linear models and support vector machines ----


@pytest.mark.parametrize(
    "x", [normal(9, 4), normal(4), RANDOM.integers(-3, 3, (9, 4))], ids=["rows", "one", "integers"]
)
def test_linear_models(x):
    weights = {"coefficients": normal(12), "intercepts": normal(3)}
    check([node("LinearClassifier", "x", "y z", classlabels_ints=[5, 3, 9], post_transform="SOFTMAX", **weights)], x)
    if x.dtype == np.float32:
        check([node("LinearRegressor", targets=3, **weights)], x)
        check([node("LinearRegressor", coefficients=normal(4))], x)


def machine(kernel, vectors):
    return {"kernel_type": kernel, "kernel_params": [0.3, 0.5, 3.0], "support_vectors": normal(4 * vectors)}


@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
def test_support_vector_machines(kernel):
    x = normal(50, 4)
    for one_class in (0, 1):
        weights = {"coefficients": normal(6), "rho": normal(1) / 9, "n_supports": 6, "one_class": one_class}
        check([node("SVMRegressor", **machine(kernel, 6), **weights)], x)
    for counts, has_probabilities in itertools.product(([2, 3], [3, 1, 2, 4]), (False, True)):
        classes, vectors = len(counts), sum(counts)
        pairs = classes * (classes - 1) // 2
        weights = {"coefficients": normal((classes - 1) * vectors) / 3, "rho": normal(pairs) / 9}
        if has_probabilities:
            weights |= {"prob_a": -abs(normal(pairs)) / 2, "prob_b": normal(pairs)}
        labels = {"classlabels_ints": [8, 6, 4, 2][:classes], "vectors_per_class": counts}
        check([node("SVMClassifier", "x", "y z", **machine(kernel, vectors), **weights, **labels)], x)


# ---- Features ----

HOLES = np.float32([[1, np.nan, -3], [0, 0, 0], [np.nan, 2, 2], [-1, -2, -4]])
INTEGERS = np.int64([[5, -1, 2**40], [0, 7, 5]])


@pytest.mark.parametrize(
    ("made", "x"),
    [
        *((node("Scaler", offset=normal(3), scale=normal(3)), x) for x in (HOLES, HOLES.astype("f8"), INTEGERS)),
        (node("Scaler", offset=[1.0], scale=[2.0]), HOLES),
        *((node("Normalizer", norm=norm), np.nan_to_num(HOLES)) for norm in ("MAX", "L1", "L2")),
        (node("Binarizer", threshold=1.0), np.nan_to_num(HOLES)),
        (node("Imputer", imputed_value_floats=normal(3), replaced_value_float=np.nan), HOLES),
        (node("Imputer", imputed_value_floats=[9.0], replaced_value_float=0.0), HOLES),
        (node("Imputer", imputed_value_int64s=[1, 2, 3], replaced_value_int64=5), INTEGERS),
        (node("FeatureVectorizer", "x x", inputdimensions=[3, 3]), INTEGERS),
        *((node("OneHotEncoder", cats_int64s=[7, 0, 5, 2]), x) for x in (INTEGERS, np.nan_to_num(HOLES))),
        (node("LabelEncoder", keys_int64s=[7, 2**40, 5], values_floats=[1.5, 2.0, 3.0], default_float=9.0), INTEGERS),
        (node("LabelEncoder", keys_floats=[2.0, 0.0, -3.0], values_int64s=[4, 2**60 + 1, 6]), HOLES),
    ],
    ids=lambda value: getattr(value, "op_type", None) or str(value.dtype),
)
def test_features(made, x):
    check([made], x)


def test_an_unknown_category_fails_if_the_model_says_so():
    session = check([node("OneHotEncoder", cats_int64s=[7, 0, 5], zeros=0)], np.int64([[5, 0], [7, 7]]))
    with pytest.raises(tauto.InputError):
        session.run(None, np.int64([[5, 1]]))


# ---- Strings and dictionaries ----


@pytest.mark.parametrize("labels", [WORDS[:3], [9, -4, 6]], ids=["strings", "integers"])
def test_a_classifier_gives_labels_and_dictionaries(labels):
    own, zipped = ("strings", "strings") if isinstance(labels[0], str) else ("ints", "int64s")
    weights = {"coefficients": normal(12), "intercepts": normal(3), f"classlabels_{own}": labels}
    nodes = [
        node("LinearClassifier", "x", "best scores", **weights),
        node("Identity", "best", "label"),
        node("ZipMap", "scores", "maps", **{f"classlabels_{zipped}": labels}),
    ]
    session = check(nodes, x := normal(30, 4), converts=False, outputs=["label", "maps"])
    assert_same(pickle.loads(pickle.dumps(session)).run(["maps"], x), session.run(None, x)[1:])
    model = model_of(nodes, x, outputs=["label", "maps"])
    with pytest.raises(tauto.UnsupportedError, match="only in a Python session"):
        tauto.convert(model)
    assert_same(
        onnxruntime.InferenceSession(tauto.optimize(model).to_bytes()).run(None, {"x": x}), session.run(None, x)
    )


@pytest.mark.parametrize("dtype", [object, str])
def test_strings_are_looked_up_compared_and_handed_on(dtype):
    x = RANDOM.choice([*WORDS, "new", "newer"], (40, 2)).astype(dtype)
    constants = [
        helper.make_tensor("first", TensorProto.INT64, [1], [0]),
        helper.make_tensor("word", TensorProto.STRING, [1], [b"two"]),
    ]
    nodes = [
        node("ArrayFeatureExtractor", "x first", "column"),
        node("OneHotEncoder", "column", "hot", cats_strings=WORDS[1:]),
        node("LabelEncoder", "x", "codes", keys_strings=WORDS, values_int64s=[3, 1, 4, 1, 5]),
        node("LabelEncoder", "codes", "names", keys_int64s=[1, 5], values_strings=["one", "five"]),
        node("Concat", "names x", "joined", axis=1),
        node("Equal", "x word", "is_two"),
    ]
    check(nodes, x, converts=False, outputs=["column", "hot", "codes", "joined", "is_two"], constants=constants)


@pytest.mark.parametrize(
    "made", [node("Cast", to=TensorProto.FLOAT), node("StringNormalizer"), node("Scaler", offset=[0.0], scale=[1.0])]
)
def test_any_other_use_of_strings_is_refused(made):
    with pytest.raises(tauto.UnsupportedError, match=f"{made.op_type} of strings"):
        tauto.InferenceSession(model_of([made], np.array([["1"]])))
