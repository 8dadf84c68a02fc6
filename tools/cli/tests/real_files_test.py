"""Pictures, paths and mistaken files, as people really have them."""

import io
import os
import pickle
import shutil
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from command import DIGITS, EXPECTED, SAMPLE, fail, model_of, report, run, succeed

CPU = "--device=cpu"
PIXELS = np.random.default_rng(2).integers(0, 256, (6, 10, 4), np.uint8)
PICTURE = Image.fromarray(PIXELS[..., :3])
ORIENTATION_TAG = 0x112


def pixels_of(path: str, channels: int = 3, dtype: str = "uint8") -> np.ndarray:
    return run(model_of("Identity", [1, "rows", "columns", channels], dtype), "-i", path, CPU)[0]


@pytest.mark.parametrize(
    "name", ["1.png", "L.png", "LA.png", "P.png", "RGBA.png", "L.jpg", "CMYK.jpg"]
)
@pytest.mark.parametrize("wanted", ["L", "RGB", "RGBA"])
def test_every_kind_of_pixel(name: str, wanted: str) -> None:
    Image.fromarray(PIXELS).convert(Path(name).stem).save(name, progressive=True)
    want = np.atleast_3d(Image.open(name).convert("RGBA").convert(wanted))
    # Decoders round a JPEG's transform, and the weights of grey, differently.
    error = name.endswith("jpg") + 2 * (wanted == "L")
    np.testing.assert_allclose(pixels_of(name, len(wanted)).astype(int), want, atol=error)


def test_sixteen_bits_are_kept() -> None:
    depths = np.array([[0, 1, 255], [256, 40000, 65535]], np.uint16)
    Image.fromarray(depths).save("deep.png")
    np.testing.assert_allclose(pixels_of("deep.png", 3, "float32")[..., 1], depths / 65535, 1e-6)
    np.testing.assert_array_equal(pixels_of("deep.png", 1, "uint16")[..., 0], depths)
    np.testing.assert_array_equal(pixels_of("deep.png", 1)[..., 0], np.round(depths / 257))


def exif_of(orientation: int, order: str) -> bytes:
    start = b"Exif\0\0" + (b"MM" if order == ">" else b"II") + struct.pack(order + "HIH", 42, 8, 2)
    tags = [(0x100, PICTURE.width), (ORIENTATION_TAG, orientation)]
    entries = (struct.pack(order + "HHIHH", tag, 3, 1, value, 0) for tag, value in tags)
    return start + b"".join(entries) + bytes(4)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize(("name", "order"), [("a.jpg", "<"), ("a.jpg", ">"), ("a.png", ">")])
def test_a_picture_is_turned_upright(orientation: int, name: str, order: str) -> None:
    PICTURE.save(name, exif=exif_of(orientation, order), subsampling=0)
    want = np.array(ImageOps.exif_transpose(Image.open(name)))
    np.testing.assert_allclose(pixels_of(name).astype(int), want, atol=2)


def test_a_damaged_orientation_is_ignored() -> None:
    whole = exif_of(6, "<")
    for exif in [whole[:size] for size in range(6, 36, 3)] + [whole[:10] + b"\xff" * 30]:
        PICTURE.save("a.jpg", exif=exif)
        assert pixels_of("a.jpg").shape == (6, 10, 3)


def test_a_vast_picture_is_refused_from_its_header() -> None:
    PICTURE.save("vast.png")
    file = bytearray(Path("vast.png").read_bytes())
    file[16:24] = struct.pack(">II", 18000, 18000)
    file[29:33] = struct.pack(">I", zlib.crc32(file[12:29]))
    Path("vast.png").write_bytes(file)
    assert "18000x18000 pixels" in fail("run", DIGITS, "-i", "vast.png", CPU)


def zip_of(member: str) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member, "content")
    return file.getvalue()


LOOKALIKES = {
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "HTML": b"\r\n\r\n<!DOCTYPE html>\r\n<html></html>",
    ".task bundle": bytes(2) + zip_of("hand_detector.tflite"),
    "PyTorch checkpoint": zip_of("archive/data.pkl"),
    "pickle": pickle.dumps({}),
    ".npz archive": zip_of("arr_0.npy"),
    "WebP": b"RIFF\x20\0\0\0WEBPVP8 ",
}


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_a_mistaken_file_is_named_for_what_it_is(kind: str) -> None:
    Path("mistake").write_bytes(LOOKALIKES[kind])
    assert kind in fail("inspect", "mistake")
    as_input = "not a .npy" if kind == ".npz archive" else kind
    assert as_input in fail("run", DIGITS, "-i", "mistake", CPU)
    assert kind in fail("merge", "mistake", "-o", "out")


@pytest.mark.parametrize(
    "name",
    ["my 'new' \"model\" $1; 100%s", "модель نموذج 🙂", "模" * 82, os.fsdecode(b"caf\xe9")],
    ids=["punctuation", "scripts", "longest", "latin-1"],
)
def test_a_path_may_have_any_characters(name: str) -> None:
    folder = Path(name)
    folder.mkdir()
    model = shutil.copy(DIGITS, folder / f"{name}.tflite")
    sample = shutil.copy(SAMPLE, folder / f"{name}.npy")
    plan = folder / f"{name}.ingot"
    flags = ["--device=gl", "--cache-dir", folder / "cache"]
    succeed("compile", model, "-o", plan, *flags, errors="replace")
    for file in (model, plan):
        assert report("run", file, "-i", sample, "-o", folder / name, *flags)["dispatches"] > 0
        np.testing.assert_allclose(np.load(folder / name / "output_0.npy"), EXPECTED, atol=1e-5)
