"""Images in Python: tauto.run_tiled against ONNX Runtime on the padded whole, and pictures to calibrate on."""

import h5py
import numpy as np
import pytest
import tauto
from onnx import helper
from pictures import on_padded, picture, unet
from PIL import Image
from small_models import model_of, noise
from support import assert_close, open_onnxruntime


@pytest.mark.parametrize("seed", range(24))
def test_random_models_sizes_and_tiles(seed):
    random = np.random.default_rng(seed)
    rank = int(random.integers(1, 4))
    strides = [int(stride) for stride in random.integers(2, 4, random.integers(3 if rank < 3 else 2))]
    ending, padded = [None, "Softmax", "Sigmoid"][seed % 3], seed % 4 != 3
    model, multiple = unet(2, ending, "DHW"[-rank:], strides, padded=padded), int(np.prod(strides))
    x = noise(
        int(random.integers(1, 3)), 3, *map(int, random.integers(1 if padded else 3, [300, 70, 22][rank - 1], rank))
    )
    want, session = on_padded(open_onnxruntime(model), x, multiple), tauto.InferenceSession(model)
    for tile in (None, int(random.integers(5, 30))):
        assert_close(tauto.run_tiled(session, x, tile), want)


@pytest.mark.parametrize("stem", ["up", "down"])
def test_outputs_have_the_inputs_size_where_a_model_would_round_it(stem):
    session, oracle = tauto.InferenceSession(model := unet(stem=stem)), open_onnxruntime(model)
    for height in range(1, 42):
        x = noise(1, 3, height, 70 - height)
        assert_close(tauto.run_tiled(session, x, 16 if height % 3 else None), on_padded(oracle, x, 8))


def test_a_fixed_size_is_freed():
    x, session = noise(1, 3, 37, 50), tauto.InferenceSession(unet(sides=(16, 16)))
    assert_close(tauto.run_tiled(session, {"x": x}, 16), on_padded(open_onnxruntime(unet()), x, 4))
    assert session.get_inputs()[0].shape == ["N", 3, 16, 16]


def test_arrays_in_files(tmp_path):
    x = noise(1, 3, 45, 31)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        out = np.lib.format.open_memmap(tmp_path / "y.npy", "w+", "f4", (1, 1, 45, 31))
        assert tauto.run_tiled(unet(), file.create_dataset("x", data=x), 16, out=out) is out
    assert_close(np.load(tmp_path / "y.npy"), on_padded(open_onnxruntime(unet()), x, 4))


def test_outputs_of_other_scales():
    nodes = [
        helper.make_node("SpaceToDepth", ["x"], ["half"], blocksize=2),
        helper.make_node("Resize", ["half", "", "scales"], ["double"]),
    ]
    scales, unknown = {"scales": np.array([1, 1, 4, 4], "f4")}, ("f4", None)
    model = model_of(nodes, {"x": ("f4", [1, 1, "H", "W"])}, {"half": unknown, "double": unknown}, scales)
    x = noise(1, 1, 21, 30)
    half, double = open_onnxruntime(model).run(None, {"x": np.concatenate([x, x[:, :, -1:]], 2)})
    assert_close(tauto.run_tiled(model, x, 8), {"half": half, "double": double[:, :, :42]})


def test_mistakes():
    session, x = tauto.InferenceSession(unet(3)), noise(1, 3, 10, 12)
    with pytest.raises(tauto.InputError, match=r"height and width must be multiples of 4\n.*\[1,3,12,12\].*run_tiled"):
        session.run(None, {"x": x})
    for arguments, message in [
        ({"feed": {"X": x}}, "did you mean 'x'"),
        ({"feed": x[0]}, "it has 3 sizes"),
        ({"feed": x, "tile": 0}, "0 elements"),
        ({"feed": x, "out": np.empty((1, 3, 12, 12), "f4")}, r"is \(1, 3, 10, 12\)"),
        ({"feed": x, "out": np.empty(x.shape, "u1")}, "cannot hold"),
        ({"feed": x, "out": x[:]}, "shares memory"),
    ]:
        with pytest.raises(tauto.Error, match=message):
            tauto.run_tiled(session, **arguments)


def test_calibrating_on_pictures(tmp_path):
    batch = []
    for seed, name in enumerate(["a.png", "b.jpg", "c.png"]):
        rgb = Image.fromarray(picture(tmp_path / name, 10, 20, 3, seed=seed)).resize((16, 8), Image.Resampling.BILINEAR)
        batch.append((np.asarray(rgb)[..., ::-1] - np.array([1, 2, 3])).transpose(2, 0, 1) / 64)
    flags = {"pixels": (0, 255), "mean": [1, 2, 3], "std": 64, "bgr": True, "resize": (8, None)}
    got = tauto.quantize(unet(), calibration=tmp_path, **flags)
    assert got.to_bytes() == tauto.quantize(unet(), calibration=np.array(batch, "f4")).to_bytes()
    for wrong in ({}, {"pixels": 255}, {**flags, "resize": 8}, {**flags, "mean": "imagenet"}):
        with pytest.raises(tauto.ArgumentError):
            tauto.quantize(unet(), calibration=tmp_path, **wrong)
