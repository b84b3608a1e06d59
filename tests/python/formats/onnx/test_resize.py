"""Resize and Upsample, against ONNX's reference, ONNX Runtime for the old forms, and exact fractions for ties."""

import math
from fractions import Fraction

import numpy as np
import pytest

from formats.onnx.support import (
    by_reference,
    check,
    check_written,
    floats,
    ints,
    model,
    node,
    noise,
    operators,
    refusal,
    some_opsets,
)

COORDINATES = ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel", "half_pixel_symmetric"]
HALF = Fraction(1, 2)
ROUNDINGS = {
    "round_prefer_floor": lambda x: math.ceil(x - HALF),
    "round_prefer_ceil": lambda x: math.floor(x + HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}


@pytest.mark.parametrize("seed", range(40))
def test_interpolation(seed):
    rng = np.random.default_rng([1, seed])
    x = {"x": noise(rng, 2, 2, *rng.integers(4, 8, 2))}
    coordinates = [*COORDINATES, "tf_crop_and_resize"][seed % 6]
    by_sizes = seed % 6 in (2, 5) or rng.integers(2)
    given = {
        "mode": str(rng.choice(["linear", "cubic"])),
        "coordinate_transformation_mode": coordinates,
        "antialias": int(rng.random() < 0.3),
        "exclude_outside": int(rng.random() < 0.3),
        "cubic_coeff_a": float(rng.choice([-0.75, -0.5])),
        "extrapolation_value": 9.0,
        "axes": [[2, 3], [3, 2]][rng.integers(2)],
        "keep_aspect_ratio_policy": str(rng.choice(["stretch", "stretch", "not_larger", "not_smaller"]))
        if by_sizes and seed % 6 < 2
        else None,
    }
    constants = {
        "roi": floats(0.125, -0.3125, 0.75, 1.1875),
        "scales": floats(*rng.choice([0.5, 0.75, 1.5, 2, 3], 2)),
        "sizes": rng.integers(2, 13, 2),
    }
    source = model(node("Resize", "x roi _ sizes" if by_sizes else "x roi scales", **given), x, constants, 19, (0,))
    check(source, x, by_reference, (9, 10))
    check(source, x, by_reference, some_opsets(rng, 11), onnxruntime=False)


@pytest.mark.parametrize("seed", range(40))
def test_nearest_is_exact_at_ties(seed):
    rng = np.random.default_rng([2, seed])
    coordinates, rounding = [*COORDINATES[:4], "tf_half_pixel_for_nn"][seed % 5], list(ROUNDINGS)[seed // 5 % 4]
    size, out = rng.integers(2, 30, 2).tolist()
    out += out == size
    x = {"x": np.arange(size, dtype=np.float32).reshape(1, 1, 1, size)}

    def source_index(at):
        centre = (at + HALF) * size / out
        position = {
            "asymmetric": Fraction(at * size, out),
            "align_corners": Fraction(at * (size - 1), out - 1),
            "tf_half_pixel_for_nn": centre,
        }.get(coordinates, centre - HALF)
        return min(max(ROUNDINGS[rounding](position), 0), size - 1)

    resize = node("Resize", "x none none sizes", coordinate_transformation_mode=coordinates, nearest_mode=rounding)
    source = model(resize, x, {"none": floats(), "sizes": ints(1, 1, 1, out)}, 11)
    want = x["x"][..., [source_index(at) for at in range(out)]]
    check(source, x, lambda *_: want, (9,))
    check(source, x, lambda *_: want, (11, 13), onnxruntime=False)


@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric"])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("scales", [(2, 2), (3, 1), (4, 5), (2,), (2, 3, 2)])
def test_whole_scales_reach_every_opset_at_dynamic_sizes(scales, mode, coordinates):
    rng = np.random.default_rng(3)
    samples = [{"x": noise(rng, 2, 3, *rng.integers(1, 6, len(scales)))} for _ in range(2)]
    rounding = "floor" if coordinates == "asymmetric" else None
    resize = node("Resize", "x _ s", mode=mode, coordinate_transformation_mode=coordinates, nearest_mode=rounding)
    source = model(resize, samples[0], {"s": floats(1, 1, *scales)}, dynamic=(0, 2, 3, 4))
    written = check(source, samples, opsets=(9, 10, 11, 17))
    assert operators(written[11]) == operators(written[17]) == ["Resize"]
    if mode == "nearest" or coordinates == "asymmetric":
        assert operators(written[9]) == ["Upsample"]


def test_sizes_that_are_a_multiple_of_dynamic_ones_become_scales():
    x = {"x": noise(np.random.default_rng(4), 1, 2, 3, 4)}
    nodes = [node("Shape", "x", "shape"), node("Mul", "shape by", "sizes"), node("Resize", "x _ _ sizes")]
    written = check(model(nodes, x, {"by": ints(1, 1, 2, 3)}, dynamic=(0, 2, 3)), x, opsets=(9, 11))
    assert operators(written[9]) == ["Upsample"]


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("scales", [(2, 3), (1.5, 2.25), (0.5, 0.75), (0.75, 1.5)])
def test_old_forms_round_as_onnxruntime_does(scales, mode):
    x, scales = {"x": noise(np.random.default_rng(5), 1, 2, 7, 9)}, floats(1, 1, *scales)
    check(model(node("Resize", "x s", mode=mode), x, {"s": scales}, 10), x, opsets=(9, 10, 17))
    inputs = {**x, "s": scales}
    check(model(node("Resize", "x s", mode=mode), inputs, opset=10), inputs, opsets=(10, 17))
    if scales.min() >= 1:
        check(model(node("Upsample", "x", mode=mode, scales=scales.tolist()), x, opset=7), x, opsets=(9, 17))
        check(model(node("Upsample", "x s", mode=mode), inputs, opset=9), inputs, opsets=(9, 17))


def test_channels_last_is_resized_where_runtimes_can():
    x = {"x": noise(np.random.default_rng(6), 1, 4, 5, 3)}
    source = model(node("Resize", "x _ s", mode="cubic"), x, {"s": floats(1, 2, 2, 1)})
    check(source, x, by_reference, (9, 13))


@pytest.mark.parametrize(
    ("given", "opset", "cause"),
    [
        ({"mode": "cubic"}, 10, "the mode cubic"),
        ({"mode": "linear", "antialias": 1}, 17, "antialias"),
        ({"coordinate_transformation_mode": "half_pixel_symmetric"}, 18, "half_pixel_symmetric"),
        ({"coordinate_transformation_mode": "align_corners"}, 9, "coordinates that are not asymmetric"),
    ],
)
def test_what_an_opset_cannot_say_at_dynamic_sizes_is_refused(given, opset, cause):
    x = {"x": np.zeros((1, 1, 8, 8), np.float32)}
    source = model(node("Resize", "x _ s", **given), x, {"s": floats(1, 1, 0.6, 0.6)}, 19, (2, 3))
    assert f"opset {opset} has no Resize with {cause}" in refusal(source, "--opset", opset)


def test_axes_between_transposes_survive_the_optimiser_of_onnxruntime():
    x = {"x": noise(np.random.default_rng(9), 1, 5, 7, 2)}
    nodes = [
        node("Transpose", "x", "a", perm=[0, 3, 1, 2]),
        node("Resize", "a _ _ sizes", "b", axes=[2, 3], mode="cubic"),
        node("Transpose", "b", perm=[0, 2, 3, 1]),
    ]
    check(model(nodes, x, {"sizes": ints(8, 11)}, 18), x, opsets=(18,))


@pytest.mark.parametrize("dynamic", [(), range(4)], ids=["fixed", "dynamic"])
@pytest.mark.parametrize(("mode", "scales"), [("linear", [2]), ("linear", [1, 2, 2, 1.5]), ("cubic", [1, 1, 2])])
def test_axes_that_onnx_runtime_does_not_interpolate(mode, scales, dynamic):
    x = {"x": noise(np.random.default_rng(7), *[2, 3, 2, 4][-len(scales) :])}
    source = model(node("Resize", "x _ s", mode=mode), x, {"s": floats(*scales)}, 19, dynamic)
    check_written(source, x, by_reference, (11, 19))


def test_computed_scales_stay_with_their_resize():
    inputs = {"x": noise(np.random.default_rng(8), 1, 2, 3, 4), "s": floats(1, 1, 2, 2)}
    source = model(node("Resize", "x _ s", mode="cubic"), inputs)
    assert operators(check(source, inputs, opsets=(17,))[17]) == ["Resize"]


@pytest.mark.parametrize("dynamic", [(), (0, 1, 2)], ids=["fixed", "dynamic"])
def test_cubic_shrinking_of_a_channels_last_image(dynamic):
    x = {"x": noise(np.random.default_rng(9), 2, 6, 4, 3)}
    constants = {"last": floats(1, 0.5, 0.5, 1), "first": floats(1, 1, 0.5, 0.5)}
    nodes = [
        node("Resize", "x _ last", mode="cubic"),
        node("Transpose", "x", "t", perm=[0, 3, 1, 2]),
        node("Resize", "t _ first", "r", mode="cubic", coordinate_transformation_mode="asymmetric"),
        node("Transpose", "r", "z", perm=[2, 0, 3, 1]),
    ]
    check_written(model(nodes, x, constants, 19, dynamic, "y z"), x, by_reference, (13, 19))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "int64"])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_integers_are_rounded_and_saturated(dtype, mode):
    """At these scales the weights are exact, so halves fall alike in every precision."""
    limits = np.iinfo("int32" if dtype == "int64" else dtype)
    top = min(limits.max, 255) if mode == "cubic" and dtype == "int16" else limits.max
    x = {"x": np.random.default_rng(7).choice([max(limits.min, -top), 1, 2, top], (1, 2, 5, 8)).astype(dtype)}
    source = model(node("Resize", "x _ scales", mode=mode), x, {"scales": floats(1, 1, 2, 0.5)}, 19)
    check(source, x, by_reference, (13, 19))
