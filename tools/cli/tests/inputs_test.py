"""Arrays and pictures, as people have them."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image

from command import DIGITS, EXPECTED, SAMPLE, fail, model_of, run, saved, succeed

CPU = "--device=cpu"
VALUES = np.arange(24).reshape(2, 3, 4)
PIXELS = np.random.default_rng(1).integers(0, 256, (20, 30, 3), np.uint8)


def test_the_interpreter_agrees_with_tflite() -> None:
    np.testing.assert_allclose(run(DIGITS, "-i", SAMPLE, CPU), EXPECTED, rtol=1e-4)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "<f2", ">i2", "<i8", "u1", ">u8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_any_width_and_order(dtype: str, order: str) -> None:
    wanted = "float32" if "f" in dtype else "int32"
    values = VALUES if "u" in dtype else VALUES - 7
    array = values.astype(dtype) if order == "C" else np.asfortranarray(values, dtype)
    got = run(model_of("Identity", [2, 3, 4], wanted), "-i", saved(array), CPU)
    assert got.dtype == wanted
    np.testing.assert_array_equal(got, values)


@pytest.mark.parametrize("dtype", ["float16", "int8", "uint8", "int16", "int32", "int64", "bool"])
@pytest.mark.parametrize("shape", [[], [5]])
def test_outputs_keep_type_and_shape(dtype: str, shape: list[int]) -> None:
    array = np.ones(shape, dtype)
    got = run(model_of("Identity", [*shape], dtype), "-i", saved(array), CPU)
    assert (got.dtype, got.shape, got.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.mark.parametrize("version", [2, 3])
def test_later_versions(version: int) -> None:
    with Path("x.npy").open("wb") as file:
        np.lib.format.write_array(file, np.load(SAMPLE), (version, 0))
    assert run(DIGITS, "-i", "x.npy", CPU).argmax() == 1


@pytest.mark.parametrize("shape", [(8, 8, 1), (8, 8), (1, 1, 8, 8)])
def test_axes_of_size_one_may_differ(shape: tuple[int, ...]) -> None:
    assert run(DIGITS, "-i", saved(np.load(SAMPLE).reshape(shape)), CPU).argmax() == 1


@pytest.mark.parametrize(
    ("array", "want"),
    [
        (np.zeros((1, 3, 4, 5), "f4"), "transpose(0, 2, 3, 1)"),
        (np.zeros((3, 4, 5), "f4"), "transpose(0, 2, 3, 1)"),
        (np.zeros((2, 4, 5, 3), "f4"), "--dynamic-batch"),
        (np.zeros(60, "f4"), "the array is 60."),
        (np.zeros((0, 3), "f4"), "the array is 0x3."),
        (np.zeros((1, 4, 5, 3), "u1"), "holds integers"),
        (np.zeros((1, 4, 5, 3), "c8"), "'<c8'"),
        (np.full((1, 4, 5, 3), 1e300), "does not fit float32"),
        (np.array([{}]), "is not a float"),
    ],
)
def test_a_wrong_array_is_explained(array: np.ndarray, want: str) -> None:
    message = fail("run", model_of("Relu", [1, 4, 5, 3]), "-i", saved(array), CPU)
    assert 'input.npy: for input "x" (float32 1x4x5x3)' in message
    assert want in message


def test_an_integer_never_wraps_around() -> None:
    model = model_of("Identity", [2], "int32")
    assert "element 1" in fail("run", model, "-i", saved(np.array([1, 2**31])), CPU)


def test_every_truncation_is_an_error() -> None:
    whole = SAMPLE.read_bytes()
    for size in [*range(132), len(whole) - 1]:
        Path("cut.npy").write_bytes(whole[:size])
        assert "cut.npy" in fail("run", DIGITS, "-i", "cut.npy", CPU)


def test_a_shape_that_overflows_is_an_error() -> None:
    with Path("huge.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": True, "shape": (2**32, 2**32)}
        np.lib.format.write_array_header_1_0(file, header)
    assert "impossible" in fail("run", DIGITS, "-i", "huge.npy", CPU)


def test_inputs_by_name_and_by_position() -> None:
    model = model_of("Sub", [1], inputs="xy")
    five, two = saved(np.array([5.0]), "five.npy"), saved(np.array([2.0]), "n=2.npy")
    assert run(model, "-i", five, "-i", two, CPU) == 3
    assert run("-i", f"y={five}", "-i", two, model, CPU) == -3
    assert "takes 2 inputs" in fail("run", model, "-i", five, CPU)
    assert "neither a file" in fail("run", model, "-i", five, "-i", f"w={five}", CPU)
    assert "twice" in fail("run", model, "-i", f"x={five}", "-i", f"x={five}", CPU, status=2)


def test_open_dimensions_come_from_the_inputs() -> None:
    model = model_of("Neg", ["rows", 3, "columns"])
    np.testing.assert_array_equal(run(model, "-i", saved(VALUES / 1), CPU), -VALUES)
    assert "[rows]x3x[columns]" in succeed("inspect", model)
    assert "--dim rows=MIN..MAX" in fail("compile", model, "-o", "x.ingot")
    assert 'the inputs are "x"' in fail("compile", model, "-o", "x.ingot", "--shape=y=1x3x1")


@pytest.mark.parametrize(("rows", "columns"), [(20, 30), (7, 11), (33, 41)])
@pytest.mark.parametrize("channels_first", [False, True])
def test_a_picture_is_resized_as_by_pillow(rows: int, columns: int, channels_first: bool) -> None:
    Image.fromarray(PIXELS).save("picture.png")
    want = np.array(Image.fromarray(PIXELS).resize((columns, rows), Image.BILINEAR))[np.newaxis]
    want = want.transpose(0, 3, 1, 2) if channels_first else want
    got = run(model_of("Identity", [*want.shape]), "-i", "picture.png", CPU)
    np.testing.assert_allclose(got * 255, want, atol=1.01)  # Pillow rounds after each axis.


def test_a_picture_is_normalized_or_raw() -> None:
    Image.fromarray(PIXELS).save("picture.png")
    shape: list[int | str] = ["batch", "rows", "columns", 3]
    scale = ["--mean=0.1,0.2,0.3", "--std=0.5"]
    got = run(model_of("Identity", shape), "-i", "picture.png", *scale, CPU)
    np.testing.assert_allclose(got[0], (PIXELS / 255 - [0.1, 0.2, 0.3]) / 0.5, atol=1e-5)
    model = model_of("Identity", shape, "int8")
    np.testing.assert_array_equal(run(model, "-i", "picture.png", CPU)[0], PIXELS.astype(int) - 128)
    assert "raw pixels" in fail("run", model, "-i", "picture.png", *scale, CPU)


@pytest.mark.parametrize("flag", ["--mean=0.5", "--std=2", "--bgr"])
def test_an_array_is_not_left_unscaled_in_silence(flag: str) -> None:
    assert "apply to pictures" in fail("run", DIGITS, "-i", SAMPLE, flag, CPU, status=2)


def test_an_open_batch_is_not_taken_for_colours() -> None:
    Image.fromarray(PIXELS[..., 0]).save("grey.png")
    got = run(model_of("Identity", ["batch", 20, 30], "uint8"), "-i", "grey.png", CPU)
    np.testing.assert_array_equal(got, PIXELS[np.newaxis, ..., 0])


def test_a_jpeg_digit() -> None:
    picture = Image.fromarray((np.load(SAMPLE)[0, :, :, 0] * 255).astype("u1"))
    picture.convert("RGB").save("digit.jpg", quality=100)
    assert run(DIGITS, "-i", "digit.jpg", CPU).argmax() == 1
    assert "fits only" in fail("run", model_of("Relu", [1, 64]), "-i", "digit.jpg", CPU)
    Path("cut.jpg").write_bytes(Path("digit.jpg").read_bytes()[:100])
    assert "cannot be decoded" in fail("run", DIGITS, "-i", "cut.jpg", CPU)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_archive_gives_inputs_by_name_or_in_order(save: Any) -> None:
    model = model_of("Sub", [500], inputs="xy")
    x, y = np.arange(500.0), np.ones(500, np.float32)
    save("named.npz", y=y, label=y, x=x)
    save("a=b.npz", x, y)
    save("one.npz", anything=y)
    for words in (
        ["named.npz"],
        ["a=b.npz"],
        [saved(x), "one.npz"],
        ["y=one.npz", "x=named.npz"],
    ):
        result = run(model, "--device=cpu", *(f"--input={word}" for word in words))
        np.testing.assert_array_equal(result, x - y)
    assert "none of that name" in fail("run", model, "-i", "x=a=b.npz", "-i", "one.npz")

    whole = Path("a=b.npz").read_bytes()
    flipped = whole[:400] + bytes([whole[400] ^ 1]) + whole[401:]
    for damaged in flipped, whole[:-30], whole[:100] + whole[-200:]:
        Path("damaged.npz").write_bytes(damaged)
        assert "archive is damaged" in fail("run", model, "-i", "damaged.npz")
