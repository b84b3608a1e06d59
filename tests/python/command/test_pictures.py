"""Pictures and folders as the command's inputs and outputs. Pillow and ONNX Runtime give the answers."""

import contextlib
import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from pictures import on_padded, picture, pixels, png_of, samples, unet
from PIL import Image, ImageOps
from small_models import identity, model_of, noise
from support import COMMAND, assert_close, load, open_onnxruntime, tauto

pytestmark = pytest.mark.sanitized
UNIT = ("--pixels", "0..1")


def fed(path, *flags, dtype="u1", shape=(1, "H", "W", 3)):
    """What a model with such an input gets for the picture."""
    Path("identity.onnx").write_bytes(identity(dtype, shape))
    tauto("run", "identity.onnx", "-i", path, "-o", "fed.npy", *flags)
    return np.load("fed.npy")


def refusal(*arguments):
    return tauto(*arguments, status=2).stderr


def scaled(rgb):
    return (rgb / 255).astype("f4").transpose(2, 0, 1)[None]


def answer(model, rgb, multiple=1):
    return on_padded(open_onnxruntime(model), scaled(rgb), multiple)[0]


def assert_mask(got, scores, threshold):
    clear = np.abs(scores - threshold) > 1e-5
    assert 0.02 < (scores > threshold).mean() < 0.98
    np.testing.assert_array_equal(got[clear], 255 * (scores > threshold)[clear])


# ---- Reading ----


@pytest.mark.parametrize(
    ("mode", "name", "settings"),
    [
        *((mode, "a.png", {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        ("P", "a.png", {"transparency": 3, "bits": 4}),
        ("L", "a.jpg", {}),
        ("RGB", "A.JPEG", {"progressive": True}),
        ("RGB", "jpeg.png", {"format": "JPEG", "subsampling": 0}),
        ("CMYK", "a.jpg", {}),
    ],
)
def test_every_kind_of_picture_gets_the_models_channels(save, mode, name, settings):
    source = Image.fromarray(samples(13, 21, 4))
    (source.convert("RGB").quantize(16) if mode == "P" else source.convert(mode)).save(name, **settings)
    for channels, wanted in enumerate(("L", "LA", "RGB", "RGBA"), 1):
        want = np.asarray(Image.fromarray(pixels(name, "RGBA")).convert(wanted)).reshape(1, 13, 21, channels)
        assert_close(fed(name, shape=(1, "H", "W", channels)), want)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("interlaced", [False, True])
def test_sixteen_bits_stay_sixteen(save, channels, interlaced):
    x, shape = samples(11, 9, channels, dtype=np.uint16), (1, "H", "W", channels)
    path = save("a.png", png_of(x, interlaced))
    assert_close(fed(path, dtype="u2", shape=shape), x[None])
    assert_close(fed(path, *UNIT, dtype="f4", shape=shape), (x[None] / 65535).astype("f4"), 0)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_exif_turns_a_picture_upright(save, name):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[0x112] = orientation
        picture(name, 10, 17, 3, exif=exif)
        with Image.open(name) as image:
            assert_close(fed(name)[0], np.asarray(ImageOps.exif_transpose(image)))


def test_layout_and_batch_follow_from_the_model(save):
    rgb = picture("a.png", 6, 9, 3)
    grey, first = pixels("a.png", "L"), rgb.transpose(2, 0, 1)
    for shape, want in [
        (("N", 3, "H", "W"), first[None]),
        ((2, 6, 9, 3), np.stack([rgb, rgb])),
        (("N", 1, 6, 9), grey[None, None]),
        (("H", "W", 3), rgb),
        ((3, "H", "W"), first),
        (("N", 6, 9), grey[None]),
        (("H", "W"), grey),
    ]:
        assert_close(fed("a.png", shape=shape), want)


def test_ranges_means_and_channel_order(save):
    rgb, mean, deviation = picture("a.png", 5, 7, 3)[None], [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    for flags, want in [
        ("--pixels -1..1", rgb / 127.5 - 1),
        ("--pixels 0..255", rgb),
        ("--mean 0.485,0.456,0.406 --std 0.229,0.224,0.225", (rgb / 255 - mean) / deviation),
        ("--pixels 0..255 --bgr --mean 104,117,123", rgb[..., ::-1] - np.array([104, 117, 123])),
    ]:
        assert_close(fed("a.png", *flags.split(), dtype="f4"), want.astype("f4"), 1e-7)


@pytest.mark.parametrize(("size", "height", "width"), [("8,5", 8, 5), ("50,61", 50, 61), ("10,?", 10, 15)])
def test_resizing_is_pillows(save, size, height, width):
    want = np.asarray(Image.fromarray(picture("a.png", 20, 30, 3)).resize((width, height), Image.Resampling.BILINEAR))
    assert_close(fed("a.png", "--resize", size), want[None])
    assert_close(fed("a.png", "--resize", "model", shape=(1, height, width, 3)), want[None])


@pytest.mark.parametrize(
    ("dtype", "shape", "line", "words"),
    [
        ("f4", (1, "H", "W", 3), "a.png", ["a.png", '"x"', "--pixels 0..1", "--mean"]),
        ("u1", (1, 8, 8, 3), "a.png", ["a.png", "6 high and 9 wide", "--resize model"]),
        ("u1", (1, "H", "W", 3), "a.png --resize model", ["no size of its own"]),
        ("u1", (1, "H", "W", 3), "a.png --resize 640x480", ["a height and a width"]),
        ("u1", (1, "H", "W", 3), "a.png --pixels -1..1", ["holds only 0 to 255"]),
        ("u1", (1, "H", "W", 3), "deep.png", ["16 bits", "--pixels 0..255"]),
        ("f4", (1, "H", "W", 3), "a.png --mean 104,117,123", ["--pixels 0..255"]),
        ("f4", (1, "H", "W", 1), "a.png --mean .1,.2,.3", ["3 numbers", "1 channel"]),
        ("f4", (1, "H", "W", 3), "a.png --pixels 255", ["as in 0..1"]),
        ("f4", (1, "H", "W", 3), "a.npy --pixels 0..1", ["are for PNG and JPEG"]),
        ("f4", ("N", 10), "a.png --pixels 0..1", ["no picture's shape"]),
        ("f4", ("N", "A", "B", "C"), "a.png --pixels 0..1", ["where its channels are", "--shape"]),
        ("u1", (1, "H", "W", 3), "a.tif", ["a.tif", "TIFF"]),
        ("u1", (1, "H", "W", 3), "cut.png", ["cut.png", "truncated"]),
        ("u1", (1, "H", "W", 3), "cut.jpg", ["cut.jpg", "truncated"]),
        ("u1", (1, "H", "W", 3), "empty.png", ["empty.png", "is empty"]),
        ("u1", (1, "H", "W", 3), "vast.png", ["vast.png", "memory"]),
        ("u1", (1, "H", "W", 3), "nothing", ["nothing", "no PNG or JPEG"]),
    ],
)
def test_what_would_be_a_guess_is_refused(save, dtype, shape, line, words):
    picture("a.png", 6, 9, 3), picture("a.tif", 6, 9, 3), picture("a.jpg", 64, 64, 3)
    save("deep.png", png_of(samples(4, 4, 3, dtype=np.uint16))), save("a.npy", noise(1, 6, 9, 3))
    save("cut.png", Path("a.png").read_bytes()[:-40]), save("cut.jpg", Path("a.jpg").read_bytes()[:-400])
    save("empty.png", b""), save("vast.png", png_of(samples(1, 1, 3), size=(10**6, 10**6))), os.mkdir("nothing")
    message = refusal("run", save("m.onnx", identity(dtype, shape)), "-o", "out.npy", "-i", *line.split())
    assert all(word in message for word in words), message
    assert not Path("out.npy").exists()


# ---- Writing ----


def test_a_sigmoid_gives_a_mask(save):
    model = save("m.onnx", unet())
    scores = answer(model, picture("a.png", 24, 32, 3))[0]
    middle = float(np.median(scores))
    assert "a mask, white above 0.5" in tauto("run", model, "-i", "a.png", *UNIT, "-o", "mask.png").stdout
    assert_mask(pixels("mask.png"), scores, 0.5)
    tauto("run", model, "-i", "a.png", *UNIT, "-o", "mask.png", "--threshold", middle)
    assert_mask(pixels("mask.png"), scores, middle)
    tauto("run", model, "-i", "a.png", *UNIT, "-o", "grey.png", "--as", "picture")
    assert np.abs(pixels("grey.png") - 255 * scores).max() < 0.501


@pytest.mark.parametrize(("classes", "ending"), [(3, "Softmax"), (5, None), (4, "ArgMax"), (300, "Softmax")])
def test_scores_give_class_indices(save, classes, ending):
    model = save("m.onnx", unet(classes, ending))
    want = answer(model, picture("a.png", 12, 16, 3))
    want = want if ending == "ArgMax" else want.argmax(0)
    tauto("run", model, "-i", "a.png", *UNIT, "-o", "classes.png")
    np.testing.assert_array_equal(pixels("classes.png"), want)
    if classes <= 256:
        tauto("run", model, "-i", "a.png", *UNIT, "-o", "colors.png", "--as", "colors")
        np.testing.assert_array_equal(pixels("colors.png"), want)
        assert len(np.unique(pixels("colors.png", "RGB").reshape(-1, 3), axis=0)) == len(np.unique(want)) > 1


@pytest.mark.parametrize("flags", ["--pixels -1..1 --bgr", "--mean .4,.5,.6 --std .2,.3,.4"])
def test_a_picture_comes_out_as_it_went_in(save, flags):
    rgb, model = picture("a.png", 16, 24, 3), save("m.onnx", identity("f4", ("N", 3, "H", "W")))
    for name in ("b.png", "b.jpg"):
        tauto("run", model, "-i", "a.png", "-o", name, "--as", "picture", *flags.split())
    assert_close(pixels("b.png"), rgb)
    Image.fromarray(rgb).save("want.jpg", quality=95)
    assert_close(pixels("b.jpg"), pixels("want.jpg"))


def test_a_mask_goes_back_to_the_size_of_its_picture(save):
    model = save("m.onnx", unet(5, "Softmax", sides=(8, 8)))
    picture("a.png", 48, 16, 3)
    tauto("run", model, "-i", "a.png", *UNIT, "--resize", "model", "-o", "small.png")
    tauto("run", model, "-i", "a.png", *UNIT, "--resize", "model", "--resize-back", "-o", "large.png")
    want = Image.fromarray(pixels("small.png")).resize((16, 48), Image.Resampling.NEAREST)
    assert_close(pixels("large.png"), np.asarray(want))


def test_outputs_that_cannot_be_shown_or_would_destroy_something(save):
    picture("a.png", 8, 8, 3)
    before = Path("a.png").read_bytes()
    save("logits.onnx", unet(1, None)), save("mask.onnx", unet()), save("nan.onnx", unet(1, "Sqrt"))
    for line, words in [
        ("logits.onnx -o b.png", ["--threshold 0", "--as picture"]),
        ("logits.onnx -o b.png --as mask", ["--threshold 0"]),
        ("mask.onnx -o b.png --as maks", ['did you mean "mask"']),
        ("mask.onnx -o b.jpg", ["JPEG would blur"]),
        ("nan.onnx -o b.png --as picture", ["NaN"]),
        ("mask.onnx -o a.png", ["would replace an input"]),
        ("mask.onnx -o .", ["would replace an input"]),
    ]:
        message = refusal("run", "-i", "a.png", *UNIT, *line.split())
        assert all(word in message for word in words), message
    assert sorted(os.listdir()) == ["a.png", "logits.onnx", "mask.onnx", "nan.onnx"]
    assert Path("a.png").read_bytes() == before


# ---- Folders ----


@pytest.fixture
def photos(save):
    os.mkdir("photos")
    shapes = {"a.png": (16, 24, 3), "b.JPG": (20, 12, 3), "c.png": (16, 16, 3)}
    return {name: picture(f"photos/{name}", *shape) for name, shape in shapes.items()}


def test_a_bad_file_is_reported_and_the_others_are_done(save, photos):
    model = save("m.onnx", unet())
    save("photos/a2.png", b"\x89PNG\r\n\x1a\nbroken"), save("photos/notes.txt", b"x"), save("photos/._a.png", b"x")
    picture("photos/a3.png", 15, 16, 3)
    done = tauto("run", model, "-i", "photos", *UNIT, "-o", "out/masks", "--json", status=2)
    report = json.loads(done.stdout)
    assert [failure["input"] for failure in report["failures"]] == ["photos/a2.png", "photos/a3.png"]
    assert (len(report["files"]), report["passed_over"], report["as"]) == (3, 1, "mask")
    assert "photos/a2.png: the PNG file is damaged" in done.stderr
    assert sorted(os.listdir("out/masks")) == ["a.png", "b.png", "c.png"]
    for name, rgb in photos.items():
        assert_mask(pixels(f"out/masks/{name[0]}.png"), answer(model, rgb)[0], 0.5)


def test_outputs_never_share_a_name_or_land_among_the_inputs(save, photos):
    model = save("m.onnx", unet())
    picture("photos/a.jpg", 8, 8, 3)
    tauto("run", model, "-i", *sorted(Path("photos").iterdir()), *UNIT, "-o", "out", "--as", "arrays")
    assert sorted(os.listdir("out")) == ["a.jpg.npy", "a.png.npy", "b.npy", "c.npy"]
    assert_close(np.load("out/b.npy")[0], answer(model, photos["b.JPG"]))
    os.symlink("photos", "link")
    assert "the outputs need another" in refusal("run", model, "-i", "photos", *UNIT, "-o", "link")
    assert "name a folder" in refusal("run", model, "-i", "photos", *UNIT, "-o", "mask.png")


def test_folders_for_two_inputs_are_matched_by_name(save, photos):
    port = ("f4", [1, "H", "W", 3])
    nodes = [helper.make_node("Sub", ["a", "b"], ["d"]), helper.make_node("Neg", ["d"], ["n"])]
    model = save("m.onnx", model_of(nodes, {"a": port, "b": port}, {"d": port, "n": port}))
    os.mkdir("arrays")
    save("arrays/a.npy", noise(1, 16, 24, 3)), save("arrays/c.npy", noise(1, 16, 16, 3))
    message = refusal("run", model, "-i", "a=photos", "-i", "b=arrays", *UNIT, "-o", "out")
    assert "photos/b.JPG: arrays has no file of that name" in message
    assert_close(load("out/c.npz")["d"], (photos["c.png"] / 255).astype("f4") - noise(1, 16, 16, 3))


def test_a_terminal_shows_progress(save):
    model = save("m.onnx", unet())
    picture("a.png", 1024, 1024)
    ours, theirs = pty.openpty()
    line = [COMMAND, "run", model, "-i", "a.png", *UNIT, "-o", "b.png", "--tile", "4", "--float64", "--threads", "1"]
    with subprocess.Popen(line, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while b"%" not in shown and (more := os.read(ours, 200)):
                shown += more
        process.terminate()
    os.close(ours)
    assert b"running, tiles: " in shown
    assert not Path("b.png").exists()


def test_the_other_commands_take_pictures(save, photos):
    model = save("m.onnx", unet())
    os.mkdir("arrays")
    for name, rgb in photos.items():
        save(f"arrays/{name[0]}.npy", scaled(rgb))
    tauto("quantize", model, "pictures.onnx", "--calibration", "photos", *UNIT)
    tauto("quantize", model, "arrays.onnx", "--calibration", "arrays")
    assert Path("pictures.onnx").read_bytes() == Path("arrays.onnx").read_bytes()
    assert "tried 3 of 3 files" in tauto("verify", model, model, "-i", "photos", *UNIT).stdout
    save("want.npy", answer(model, photos["a.png"])[None])
    tauto("verify", model, "-i", "photos/a.png", *UNIT, "--against", "want.npy")
    tauto("verify", model, "-i", "photos/a.png", "--pixels", "-1..1", "--against", "want.npy", status=1)
    assert "16,24]" in tauto("bench", model, "-i", "photos", *UNIT, "--seconds", "0.01").stdout
    tauto("convert", model, "half.onnx", "--float16", "-i", "photos", *UNIT, "--resize", "16")


# ---- Padding and tiles ----


@pytest.mark.parametrize(
    ("settings", "shape", "words"),
    [
        ({}, (501, 763), "its height and width must be multiples of 4"),
        ({"strides": (3, 2)}, (12, 13), "its height and width must be multiples of 6"),
        ({"stem": "up"}, (21, 15), "its height and width must be multiples of 8"),
        ({"stem": "down"}, (17, 20), "its height and width must be multiples of 8"),
        ({"sides": (8, "W")}, (8, 13), "its width must be a multiple of 4"),
        ({"sides": "DHW"}, (4, 5, 8), "its depth, height and width must be multiples of 4"),
    ],
)
def test_a_size_that_does_not_fit_is_told_in_the_users_terms(save, settings, shape, words):
    model = save("m.onnx", unet(**settings))
    message = refusal("run", model, "-i", save("x.npy", np.zeros((1, 3, *shape), "f4")), "-o", "y.npy")
    assert words in message
    assert "--tile" in message
    assert words in refusal("verify", model, model, "-i", "x.npy")
    assert words in refusal("quantize", model, "int8.onnx", "--calibration", "x.npy")
    assert words in refusal("bench", model, "--shape", ",".join(map(str, (1, 3, *shape))))


@pytest.mark.parametrize("flags", ["--pad", "--tile 16", "--tile 50", "--tile 1000"])
@pytest.mark.parametrize("sides", [("H", "W"), (32, 32)])
def test_any_size_is_padded_and_cropped_back(save, flags, sides):
    want = answer(unet(3, "Softmax"), picture("a.png", 51, 77, 3), 4)
    model = save("m.onnx", unet(3, "Softmax", sides))
    for name in ("y.npy", "y.npz", "y.png"):
        tauto("run", model, "-i", "a.png", *UNIT, *flags.split(), "-o", name)
    assert_close(np.load("y.npy")[0], want)
    assert_close(load("y.npz")["y"], np.load("y.npy"), 0)
    np.testing.assert_array_equal(pixels("y.png"), np.load("y.npy")[0].argmax(0))


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_batch_of_volumes_in_tiles(save, order):
    model, x = unet(2, None, "DHW", (2,), channels=1, padded=False), noise(2, 1, 19, 9, 23)
    tauto("run", save("m.onnx", model), "-i", save("x.npy", x.copy(order)), "--tile", 6, "-o", "y.npy")
    assert_close(np.load("y.npy"), on_padded(open_onnxruntime(model), x, 2))


def test_tiles_need_little_memory(save):
    model = save("m.onnx", unet())
    picture("a.png", 1001, 763)
    line = ("run", model, "-i", "a.png", *UNIT, "--max-memory", "6M", "--threads", 1, "-o", "mask.png")
    assert "memory" in refusal(*line, "--pad")
    tauto(*line, "--tile", 128)
    assert_mask(pixels("mask.png"), answer(model, pixels("a.png", "RGB"), 4)[0], 0.5)


def test_a_model_that_sees_the_whole_picture_is_not_cut(save):
    nodes = [helper.make_node("GlobalAveragePool", ["x"], ["m"], "pool"), helper.make_node("Sub", ["x", "m"], ["y"])]
    port = ("f4", [1, 3, "H", "W"])
    picture("a.png", 40, 40, 3)
    model = save("m.onnx", model_of(nodes, {"x": port}, {"y": port}))
    assert 'node "pool"' in refusal("run", model, "-i", "a.png", *UNIT, "--tile", 16, "-o", "y.npy")


def test_a_written_model_keeps_its_fixed_size(save):
    model = save("m.onnx", unet(sides=(8, 8)))
    picture("a.png", 8, 8, 3)
    tauto("convert", model, "out.onnx", "-i", "a.png", *UNIT, "--pad")
    assert open_onnxruntime("out.onnx").get_inputs()[0].shape == ["N", 3, 8, 8]
