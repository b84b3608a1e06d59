"""tauto verify A B: honest rewrites are the same, and a planted bug is blamed on the node that has it."""

import numpy as np
import pytest
from formats.onnx.support import floats, ints, model, node, noise, port
from onnx import TensorProto, helper
from support import ROOT, tauto

from verify.support import BUGS, LAYERS, Net, answer, network, verify

RNG = np.random.default_rng(0)
IMAGE = np.zeros((1, 4, 10, 10), np.float32)
KERNEL, OTHER_KERNEL, BIAS = noise(RNG, 4, 4, 3, 3) / 4, noise(RNG, 4, 4, 3, 3) / 4, noise(RNG, 4)
DENSE = noise(RNG, 10, 10)
PADDED = {"pads": [1] * 4}


def blame(a, b, *flags):
    said = verify(a, b, *flags)
    assert said["verdict"] == "different"
    return said


def assert_same(a, b, *flags):
    said = verify(a, b, *flags)
    assert said["verdict"] == "same", said
    assert "node" not in said
    return said


@pytest.mark.parametrize("seed", range(4))
def test_a_rewritten_network_is_the_same(seed):
    pair = network(seed).done(), network(seed, rewritten=True).done()
    assert assert_same(*pair[:: 1 if seed % 2 else -1], "--seed", seed)["tensors"] >= 2 * LAYERS


@pytest.mark.sanitized
@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_blamed_on_its_node(bug):
    for at in range(LAYERS):
        said = blame(network(at).done(), network(at, rewritten=True, bug=bug, at=at).done())
        assert (said["node"], said["counterpart"]) == (f"conv{at}", f"conv{at}")
        looks = {
            "one weight": "only in channel 1",
            "lost bias": "constant for each channel",
            "epsilon": "a factor for each channel",
            "shifted": "shifted by +1 along axis 2",
        }
        assert looks.get(bug, "") in said.get("pattern", "")


def test_attributes_stand_side_by_side(save):
    a, b = (Net(x=IMAGE).add("AveragePool", "y", kernel_shape=[3, 3], count_include_pad=n, **PADDED) for n in (0, 1))
    paths = [save(name, net.done().SerializeToString()) for name, net in (("a.onnx", a), ("b.onnx", b))]
    lines = tauto("verify", *paths, status=1).stdout.splitlines()
    assert lines[0] == 'different: the first wrong node in B is the AveragePool "y"'
    assert "  looks like: only at the border, 1 element deep" in lines
    assert [lines[k].split() for k in (-4, -1)] == [["kernel", "3x3", "3x3"], ["count_padding", "-", "yes"]]


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (KERNEL[:, :, ::-1, ::-1], "flipped"),
        (KERNEL.astype(np.float16), "float16"),
        (KERNEL + (KERNEL > 0.5), "differ"),
    ],
)
def test_weights_are_compared(kernel, words):
    a, b = (Net(x=IMAGE).add("Conv", "y", np.array(w, np.float32)).done() for w in (KERNEL, kernel))
    assert words in blame(a, b)["weights"]


def test_a_declared_precision_accepts_coarse_weights():
    assert_same(network(0).done(), network(0, bug="float16 weights").done(), "--precision", "float16")
    blame(network(0).done(), network(0, bug="flipped").done(), "--precision", "float16")


@pytest.mark.sanitized
def test_a_wrong_shape():
    a, b = (Net(x=IMAGE).add("Conv", "conv", KERNEL, pads=[p] * 4).add("Relu", "y").done() for p in (1, 0))
    said = blame(a, b)
    assert said["node"] == "conv"
    assert "[1,4,10,10] in A, but [1,4,8,8] in B" in said["pattern"]


@pytest.mark.sanitized
def test_odd_sizes_are_probed():
    a = Net(x=IMAGE).add("Conv", "y", KERNEL, strides=[2, 2], auto_pad="SAME_UPPER").done(dynamic=(0, 2, 3))
    b = Net(x=IMAGE).add("Conv", "y", KERNEL, strides=[2, 2], pads=[0, 0, 1, 1]).done(dynamic=(0, 2, 3))
    assert blame(a, b)["node"] == "y"
    assert_same(a, b, "--shape", "x=2,4,10,12")


@pytest.mark.sanitized
def test_a_model_that_fails_on_a_larger_batch():
    a, b = (Net(x=IMAGE).add("Reshape", "y", ints(n, 400)).done(dynamic=(0,)) for n in (-1, 1))
    said = blame(a, b)
    assert said["node"] == "y"
    assert "B fails where A runs" in said["reason"]


def test_large_inputs_are_probed():
    start = [Net(x=IMAGE).add("Conv", "conv", KERNEL / 4) for _ in range(2)]
    said = blame(start[0].add("Clip", "y", floats(0)[0], floats(6)[0]).done(), start[1].add("Relu", "y").done())
    assert (said["node"], said["pattern"]) == ("y", "only where the right value is 6 or more")


def test_a_factor_moved_across_a_relu_is_no_bug():
    def scaled(before, after):
        net = Net(x=IMAGE).add("Conv", "first", KERNEL * np.float32(before)).add("Relu", "relu")
        return net.add("Conv", "y", OTHER_KERNEL * np.float32(after)).done()

    assert_same(scaled(1, 1), scaled(1.003, 1 / 1.003))
    assert blame(scaled(1, 1), scaled(1.003, 1))["node"] == "first"


@pytest.mark.sanitized
def test_a_bug_that_a_dead_channel_hides():
    def dead(change):
        kernel = KERNEL.copy()
        kernel[0, 1, 1, 1] += change
        net = Net(x=IMAGE).add("Tanh", "bounded").add("Conv", "conv", kernel, floats(-12, 0, 0, 0))
        return net.add("Relu", "relu").add("Conv", "y", OTHER_KERNEL).done()

    said = blame(dead(0), dead(0.02))
    assert said["node"] == "conv"
    assert "hide it" in said["reason"]


@pytest.mark.sanitized
def test_a_weight_that_only_meets_zeros():
    def behind_dead(change):
        kernel = OTHER_KERNEL.copy()
        kernel[2, 0, 1, 1] += change
        net = Net(x=IMAGE).add("Tanh", "bounded").add("Conv", "conv", KERNEL, floats(-12, 0, 0, 0))
        return net.add("Relu", "relu").add("Conv", "y", kernel).done()

    said = blame(behind_dead(0), behind_dead(0.02))
    assert said["node"] == "y"
    assert "run alone" in said["reason"]


def test_a_bug_behind_a_saturated_sigmoid():
    a, b = (Net(x=IMAGE).add("Conv", "conv", w / 64, BIAS * 0 + 24).add("Sigmoid", "y") for w in (KERNEL, OTHER_KERNEL))
    assert blame(a.done(), b.done())["node"] == "conv"


def test_huge_elements_do_not_make_two_tensors_equal():
    a = Net(x=IMAGE).add("Exp", "p").add("Elu", "q", of="x")
    b = Net(x=IMAGE).add("Exp", "p").add("Sub", "less", floats(1)).add("Min", "low", floats(0))
    assert_same(a.done("p q"), b.add("Relu", "high", of="x").add("Add", "q", "low").done("p q"))


def test_a_huge_mask_does_not_hide_a_bug():
    def attention(weights):
        mask = np.where(np.arange(10) < 7, -1e9, 0).astype(np.float32)
        return Net(x=DENSE).add("MatMul", "scores", weights).add("Add", "masked", mask).add("Softmax", "y").done()

    assert blame(attention(DENSE), attention(DENSE.T.copy()))["node"] == "scores"


@pytest.mark.sanitized
@pytest.mark.parametrize("choice", ["ArgMax", "TopK", "Floor", "NonZero"])
def test_choices_after_a_rewrite(choice):
    def choosing(net):
        if choice == "TopK":
            net.constants["k"] = ints(3)
            net.nodes.append(node("TopK", f"{net.last} k", "values y"))
            return net.done("y values")
        return (
            (net.add("Relu", "positive") if choice == "NonZero" else net)
            .add(choice, "y", axis=-1 if choice == "ArgMax" else None)
            .done()
        )

    def scaled(factor):
        return choosing(Net(x=IMAGE).add("MatMul", "product", DENSE * factor))

    honest = choosing(Net(x=IMAGE).add("MatMul", "product", DENSE).add("Mul", "scaled", floats(1.7)))
    assert_same(honest, scaled(np.float32(1.7)))
    blame(honest, scaled(np.float32(-1.7)))


@pytest.mark.sanitized
@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float32])
def test_indices_are_valid_and_reach_the_last_row(dtype):
    def embedding(table):
        nodes = [node("Cast", "x", "i", to=TensorProto.INT32), node("Gather", "table i")]
        return model(nodes, {"x": np.zeros((2, 9), dtype)}, {"table": table}, dynamic=(1,))

    table = noise(RNG, 23, 3)
    assert_same(embedding(table), embedding(table))
    assert blame(embedding(table), embedding(np.concatenate([table[:-1], table[:1]])))["node"] == "y"


def branching(factors, condition):
    def branch(name, factor):
        nodes = [node("Constant", "", f"{name}.f", value_float=factor), node("Mul", f"x {name}.f", name)]
        return helper.make_graph(nodes, name, [], [port(name, DENSE, [10, 10])])

    choice = node("If", "flag", then_branch=branch("then", factors[0]), else_branch=branch("else", factors[1]))
    if condition == "flag":
        return model(choice, {"x": DENSE, "flag": np.array(True)})
    return model([node("Equal", "rate wanted", "flag"), choice], {"x": DENSE, "rate": ints(0)}, {"wanted": ints(16000)})


@pytest.mark.sanitized
@pytest.mark.parametrize("condition", ["flag", "rate"])
def test_both_branches_are_taken(condition):
    assert_same(branching((2.1, 3.1), condition), branching((2.1, 3.1), condition))
    for wrong in ((2.2, 3.1), (2.1, 3.2)):
        assert blame(branching((2.1, 3.1), condition), branching(wrong, condition))["operator"] == "If"


@pytest.mark.sanitized
def test_ports_in_another_layout_under_other_names():
    a = Net(x=IMAGE).add("Conv", "conv", KERNEL).add("Relu", "p").add("Tanh", "q", of="conv")
    b = Net(image=IMAGE.transpose(0, 2, 3, 1)).add("Transpose", "moved", perm=[0, 3, 1, 2]).add("Conv", "conv", KERNEL)
    b.add("Tanh", "first").add("Relu", "relu", of="conv").add("Transpose", "second", perm=[0, 2, 3, 1])
    notes = " ".join(assert_same(a.done("p q"), b.done("first second"))["notes"])
    assert 'output "p" was taken to be B\'s "second"' in notes
    assert "channels last" in notes


def test_swapped_or_missing_outputs():
    def two(first, second):
        return Net(x=IMAGE).add(first, "p").add(second, "q", of="x")

    blame(two("Relu", "Tanh").done("p q"), two("Tanh", "Relu").done("p q"))
    assert "number of outputs" in blame(two("Relu", "Tanh").done("p q"), two("Relu", "Tanh").done("p"))["reason"]


def test_a_model_with_a_narrow_domain():
    a, b = Net(x=IMAGE).add("Sqrt", "y").done(), Net(x=IMAGE).add("Pow", "y", floats(0.5)).done()
    assert_same(a, b)
    assert "NaN" in blame(Net(x=IMAGE).add("Abs", "positive").add("Sqrt", "y").done(), a)["pattern"]


@pytest.mark.sanitized
def test_inputs_that_cannot_be_made_up(save):
    sample = {"x": np.arange(35, dtype=np.float32), "shape": ints(5, 7)}
    source = model(node("Reshape", "x shape"), sample)
    assert "no made-up input would do" in verify(source, source)["reason"]
    assert assert_same(source, source, "-i", save("in.npz", sample))["probes"] == 1
    always_nan = Net(x=IMAGE).add("Sub", "zero", "x").add("Div", "y", "zero").done()
    assert verify(always_nan, always_nan)["verdict"] == "inconclusive"


@pytest.mark.sanitized
def test_a_sequence_within():
    nodes = [node("Tanh", "x", "t"), node("SequenceConstruct", "x t", "s"), node("ConcatFromSequence", "s", axis=0)]
    listed = model(nodes, {"x": DENSE})
    assert_same(listed, Net(x=DENSE).add("Tanh", "t").add("Concat", "y", "t", of="x", axis=0).done())
    blame(listed, Net(x=DENSE).add("Tanh", "t").add("Concat", "y", "x", axis=0).done())


def test_a_long_chain():
    def chain(bad):
        net = Net(x=DENSE[:2])
        for k in range(1500):
            net.add("Add", f"add{k}", floats(0.3 + (k == bad) * 1e-3)).add("Sin", f"sin{k}", of=f"add{k}")
            net.add("Add", f"keep{k}", "x")
        return net.done()

    assert blame(chain(None), chain(1490))["operator"] == "Add"


def test_keras_against_its_onnx(tmp_path):
    source, written = ROOT / "examples/unet/unet.keras", tmp_path / "unet.onnx"
    tauto("convert", source, written, "--inputs-as-nchw", "image", "--no-verify")
    said = answer(source, written, "--shape", "image=1,16,24,1")
    assert said["verdict"] == "same"
    assert said["tensors"] > 5


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("m.onnx", "either two models"),
        ("m.onnx m.onnx --against in.npz", "either two models"),
        ("m.onnx gone.onnx", "gone.onnx: cannot open"),
        ("m.onnx m.onnx --precision int8", "float32, tf32, float16 or bfloat16"),
        ("m.onnx m.onnx --signature serve", "--signature means nothing"),
        ("m.onnx m.onnx --report m.onnx", "m.onnx: "),
        ("m.onnx m.onnx --report mine.keras", "mine.keras: "),
        ("m.onnx m.onnx --report gone/page.html", "gone/page.html: cannot write"),
        ("m.onnx m.onnx -i wrong.npz", 'no input named "p"'),
        ("m.onnx --against in.npz", 'input "x" is missing'),
        ("m.onnx -i in.npz --against wrong.npz", 'the model gives "y"'),
    ],
)
def test_refusal(save, line, words):
    save("m.onnx", Net(x=IMAGE).add("Relu", "y").done().SerializeToString())
    save("in.npz", {"x": IMAGE})
    save("wrong.npz", {"p": IMAGE, "q": IMAGE})
    assert words in tauto("verify", *line.split(), status=2).stderr
