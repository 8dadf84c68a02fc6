"""What a run takes and gives."""

import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import ingot
from python_support import DIGITS, EXPECTED, PIXELS, onnx_model

pytest_plugins = ["python_fixtures"]

A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = np.array([[1, 10, 100], [2, 20, 200]], np.float32)


@pytest.fixture(scope="module")
def session(gl: ingot.Device) -> ingot.Session:
    """Neither its inputs nor its outputs are in alphabetical order."""
    ports: Any = {"b": ("float32", [2, 3]), "a": ("float32", [2, 3])}
    model = onnx_model(ports, ["z", "y"], ("Sub", ["a", "b"], "z"), ("Mul", ["a", "b"], "y"))
    return ingot.compile(model, gl, cache=False).session()


def negation(device: ingot.Device, dtype: str, shape: Any, **options: Any) -> ingot.Session:
    model = onnx_model({"x": (dtype, shape)}, ["y"], ("Neg", ["x"], "y"))
    return ingot.compile(model, device, **options).session()


class WithArray:
    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.array


class WithDlpack:
    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()


def test_takes_a_dict_or_a_list_and_keeps_the_models_order(session: ingot.Session) -> None:
    for inputs in {"a": A, "b": B}, [B, A], (B, A):
        outputs = session.run(inputs)
        assert list(outputs) == ["z", "y"]
        np.testing.assert_array_equal(outputs["z"], A - B)
        np.testing.assert_array_equal(outputs["y"], A * B)


def test_a_later_run_leaves_earlier_outputs_alone(session: ingot.Session) -> None:
    first = session.run([B, A])["z"]
    session.run([A, B])
    np.testing.assert_array_equal(first, A - B)
    assert first.flags.writeable
    assert first.flags.owndata


FORMS: dict[str, Callable[[np.ndarray], Any]] = {
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "big_endian": lambda a: a.astype(">f4"),
    "big_endian_fortran": lambda a: np.asfortranarray(a.astype(">f4")),
    "unaligned_read_only": lambda a: np.frombuffer(b"x" + a.tobytes(), "f4", -1, 1).reshape(2, 3),
    "subclass": np.ma.array,
    "memoryview": lambda a: a.data,
    "list": np.ndarray.tolist,
    "array_method": lambda a: WithArray(np.asfortranarray(a)),
    "dlpack": WithDlpack,
    "dlpack_fortran": lambda a: WithDlpack(np.asfortranarray(a)),
}


@pytest.mark.parametrize("form", FORMS)
def test_takes_any_form_of_array(session: ingot.Session, form: str) -> None:
    np.testing.assert_array_equal(session.run({"a": FORMS[form](A), "b": B})["z"], A - B)


def test_takes_a_broadcast(session: ingot.Session) -> None:
    row = np.broadcast_to(A[1], A.shape)
    np.testing.assert_array_equal(session.run({"a": row, "b": B})["z"], row - B)


def test_copies_only_what_is_not_contiguous(gl: ingot.Device) -> None:
    session = negation(gl, "float32", [512, 512])
    array = np.ones((512, 512), np.float32)

    def copies_of(value: Any) -> int:
        tracemalloc.start()
        session.upload(value)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return round(peak / array.nbytes)

    assert [copies_of(each) for each in (array, WithArray(array), WithDlpack(array))] == [0, 0, 0]
    assert copies_of(array.T) == 1


@pytest.mark.parametrize("dtype", ["float16", "int8", "int32", "int64"])
def test_keeps_each_dtype(gl: ingot.Device, dtype: str) -> None:
    result = negation(gl, dtype, [3]).run(np.array([1, -2, 100], dtype))["y"]
    assert (result.dtype, result.tolist()) == (dtype, [-1, 2, -100])


def test_takes_scalars(gl: ingot.Device) -> None:
    session = negation(gl, "int32", [])
    for value in 7, np.int32(7), np.array(7, np.int32), np.array(7, ">i4"):
        result = session.run(value)["y"]
        assert (result.shape, result.item()) == ((), -7)
    for unfit in 1.5, 2**40, float("nan"):
        with pytest.raises(ValueError, match='input "x" has numbers that are not int32'):
            session.run(unfit)


def test_gives_an_output_that_is_listed_twice(gl: ingot.Device) -> None:
    model = onnx_model({"x": ("bool", [2])}, ["y", "y"], ("Not", ["x"], "y"))
    outputs = ingot.compile(model, gl).session().run({"x": [True, False]})
    assert [each.tolist() for each in outputs.values()] == [[False, True]] * 2


def test_a_float64_port_takes_and_gives_float64(gl: ingot.Device) -> None:
    ingot.compile(onnx_model({"x": ("float64", [2])}, ["y"], ("Neg", ["x"], "y")), gl).save(
        "a.ingot"
    )
    session, x = ingot.load("a.ingot", gl).session(), np.array([0.5, 3])
    for _ in range(2):
        np.testing.assert_array_equal(session.run(x)["y"], -x, strict=True)


@pytest.mark.parametrize(
    ("inputs", "built_in", "message"),
    [
        ({"a": A}, ValueError, 'input "b" is missing. The model\'s inputs are: "b" float32 (2, 3)'),
        ({"a": A, "c": B}, ValueError, 'there is no input "c", and input "b" is missing'),
        ({"a": A, "b": B, "c": B}, ValueError, 'there is no input "c". '),
        (A, ValueError, "expected 2 inputs, not 1"),
        ([B, A.astype(float)], TypeError, 'input "a" must be float32, not float64'),
        ([B, A.view(np.int32)], TypeError, 'input "a" must be float32, not int32'),
        ([B, None], TypeError, 'input "a" must be float32, not object'),
        ([B, A.T], ValueError, 'input "a" must have shape (2, 3), not (3, 2)'),
        ([B.ravel(), A], ValueError, 'input "b" must have shape (2, 3), not (6,)'),
        ([B, WithArray(None)], TypeError, 'input "a" must be a float32 array on the host'),  # type: ignore[arg-type]
    ],
)
def test_names_a_wrong_input(
    session: ingot.Session, inputs: Any, built_in: type[Exception], message: str
) -> None:
    with pytest.raises(built_in) as caught:
        session.run(inputs)
    assert isinstance(caught.value, ingot.Error)
    assert message in str(caught.value)
    np.testing.assert_array_equal(session.run([B, A])["z"], A - B)


def test_outputs_follow_a_dynamic_batch(gl: ingot.Device) -> None:
    model = ingot.compile(DIGITS, gl, dynamic_batch=4)
    assert model.max_batch == 4
    session = model.session()
    for batch in 3, 1, 4:
        (scores,) = session.run(np.repeat(PIXELS, batch, 0)).values()
        np.testing.assert_allclose(scores, np.repeat(EXPECTED, batch, 0), rtol=0, atol=1e-5)
        np.testing.assert_array_equal(session.download()[model.outputs[0].name], scores)
    for batch in 0, 5:
        with pytest.raises(ValueError, match=rf"not \({batch}, 8, 8, 1\).* 1 to 4"):
            session.run(np.repeat(PIXELS, batch, 0))


def test_all_inputs_have_one_batch(gl: ingot.Device) -> None:
    ports: Any = {"a": ("float32", ["n", 3]), "b": ("float32", ["n", 3])}
    model = onnx_model(ports, ["y"], ("Add", ["a", "b"], "y"))
    with pytest.raises(ValueError, match=r'input "b" must have shape \(2, 3\), not \(1, 3\)'):
        ingot.compile(model, gl, dynamic_batch=4).session().run([A, B[:1]])
