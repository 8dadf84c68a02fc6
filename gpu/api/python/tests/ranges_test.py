"""Sizes that vary, constants, and outputs that are dropped."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
from onnx import TensorProto, helper

import ingot
from python_support import DEVICES, onnx_model

pytest_plugins = ["python_fixtures"]

SCALED = onnx_model(
    {"x": ("float32", ["rows", "columns"]), "gain": ("float32", ["columns"])},
    ["y", "flipped"],
    ("Mul", ["x", "gain"], "y"),
    ("Transpose", ["y"], "flipped"),
)
DIMS: Any = {"rows": (0, 20), "columns": (1, 9)}


def inputs_of(rows: int, columns: int) -> dict[str, np.ndarray]:
    x = np.arange(rows * columns, dtype=np.float32).reshape(rows, columns)
    return {"x": x, "gain": np.arange(2, columns + 2, dtype=np.float32)}


def check(outputs: dict[str, np.ndarray], inputs: dict[str, np.ndarray]) -> None:
    want = inputs["x"] * inputs["gain"]
    np.testing.assert_array_equal(outputs["y"], want, strict=True)
    np.testing.assert_array_equal(outputs["flipped"], want.T, strict=True)


@pytest.fixture(scope="module")
def ranged(gl: ingot.Device) -> ingot.Model:
    return ingot.compile(SCALED, gl, dims=DIMS, cache=False)


@pytest.mark.parametrize("selector", DEVICES)
def test_runs_follow_their_arrays(selector: str) -> None:
    file = ingot.compile(SCALED, selector, dims=DIMS, cache=False).to_bytes()
    device = ingot.Device(selector)
    session = ingot.load(file, device).session()
    for sizes in (3, 5), (3, 5), (20, 9), (0, 4), (1, 1), (5, 3):
        check(session.run(inputs_of(*sizes)), inputs_of(*sizes))
    session.upload(inputs_of(2, 7))
    session.execute()
    check(session.download(), inputs_of(2, 7))
    check(session.run(inputs_of(5, 3)), inputs_of(5, 3))
    assert device.programs_compiled == 0


def test_ports_show_their_ranges(gl: ingot.Device, ranged: ingot.Model) -> None:
    rows, columns = ingot.Axis(name="rows", min=0, max=20), ingot.Axis(name="columns", min=1, max=9)
    assert (ranged.outputs[1].shape, ranged.outputs[1].axes) == ((9, 20), (columns, rows))
    x, gain = ingot.compile(SCALED, gl, shapes={"x": ((2, 6), 3), "gain": [3]}).inputs
    assert ([(axis.min, axis.max) for axis in x.axes], gain.axes) == ([(2, 6), (3, 3)], ())


def test_wrong_sizes_are_named_and_the_session_goes_on(ranged: ingot.Model) -> None:
    session = ranged.session()
    x, gain = inputs_of(2, 3).values()
    for inputs, words in (
        (inputs_of(21, 3), r'axis 0 of input "x" is 21 \(rows\), outside the range 0..20'),
        ([x, gain[:2]], 'axis 0 of input "gain" is 2, but must be 3, as axis 1 of input "x"'),
        ([x[0], gain], 'input "x" has the shape 0..20x1..9, but was given 3'),
    ):
        with pytest.raises(ValueError, match=words):
            session.run(inputs)
        check(session.run([x, gain]), inputs_of(2, 3))


def test_threads_with_other_sizes_share_a_session(ranged: ingot.Model) -> None:
    session = ranged.session()
    given = [inputs_of(rows % 7, 1 + rows % 3) for rows in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for outputs, inputs in zip(pool.map(session.run, given), given, strict=True):
            check(outputs, inputs)


def test_enqueue_uses_the_shapes_that_are_set(gl: ingot.Device, ranged: ingot.Model) -> None:
    session = ranged.session()
    inputs = inputs_of(4, 2)
    memories = {port.name: gl.allocate(port) for port in ranged.inputs + ranged.outputs}
    for name, array in inputs.items():
        memories[name].write(array)
    shapes = session.set_input_shapes({name: array.shape for name, array in inputs.items()})
    session.enqueue([memories[name] for name in inputs], [memories[name] for name in shapes])
    check({name: memories[name].read(shape) for name, shape in shapes.items()}, inputs)
    with pytest.raises(ValueError, match="varies"):
        memories["y"].read()
    with pytest.raises(ValueError, match=r"\(\(0, 20\), \(1, 9\)\), not \(21, 1\)"):
        memories["y"].read((21, 1))


@pytest.mark.parametrize("inputs", [None, inputs_of(3, 2)])
def test_verify(gl: ingot.Device, inputs: Any) -> None:
    assert ingot.verify(SCALED, gl, inputs=inputs, dims=DIMS).outputs.count == 2


def test_open_sizes_are_advised_as_keywords(gl: ingot.Device) -> None:
    with pytest.raises(ValueError, match="open dimensions") as raised:
        ingot.compile(SCALED, gl)
    assert 'dims={"rows": (MIN, MAX), "columns": (MIN, MAX)}' in str(raised.value)
    unnamed = onnx_model({"it's x": ("float32", [2, ""])}, ["y"], ("Neg", ["it's x"], "y"))
    with pytest.raises(ValueError, match="open dimensions") as raised:
        ingot.compile(unnamed, gl)
    assert """shapes={"it's x": (2, (MIN, MAX))}""" in str(raised.value)


@pytest.mark.parametrize(
    "gain", [[2, 3, 4], np.arange(2, 5, dtype=">f8"), np.array([2, 3, 4], "u8")]
)
def test_constants_and_outputs(gl: ingot.Device, gain: Any) -> None:
    options: Any = {"constants": {"gain": gain}, "outputs": ["flipped"], "shapes": {"x": (2, 3)}}
    inputs = inputs_of(2, 3)
    outputs = ingot.compile(SCALED, gl, **options).session().run(inputs["x"])
    assert list(outputs) == ["flipped"]
    np.testing.assert_array_equal(outputs["flipped"], (inputs["x"] * inputs["gain"]).T)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"dims": {"rows": (1, 2, 3)}}, ValueError, "a size, or a pair"),
        ({"dims": {"rows": "4"}}, TypeError, "expected an integer"),
        ({"dims": {**DIMS, "rows": (4, 2)}}, ValueError, "empty range"),
        ({"dims": {**DIMS, "depth": 2}}, ValueError, "depth"),
        ({"constants": {"gain": "loud"}}, TypeError, "an array or numbers"),
        ({"constants": {"gain": 1e300}}, ValueError, "too large"),
        ({"constants": [1]}, TypeError, "expected a dict"),
        ({"outputs": "y"}, TypeError, "expected a sequence"),
    ],
)
def test_wrong_options(gl: ingot.Device, options: Any, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words) as raised:
        ingot.compile(SCALED, gl, **options)
    assert isinstance(raised.value, ingot.Error)


def branching_model() -> bytes:
    """Gives where x is not zero, and its running sum, or its maximum if it starts with zero."""
    port, node = helper.make_tensor_value_info, helper.make_node
    real = TensorProto.FLOAT

    def branch(*operands: Any) -> Any:
        return helper.make_graph([node(*operands, ["z"])], "branch", [], [port("z", real, None)])

    nodes = [
        node("NonZero", ["x"], ["where"]),
        node("Constant", [], ["zero"], value_int=0),
        node("Gather", ["x", "zero"], ["first"]),
        node("Cast", ["first"], ["test"], to=TensorProto.BOOL),
        node(
            "If",
            ["test"],
            ["y"],
            then_branch=branch("CumSum", ["x", "zero"]),
            else_branch=branch("ReduceMax", ["x"]),
        ),
    ]
    gives = [port("where", TensorProto.INT64, None), port("y", real, None)]
    graph = helper.make_graph(nodes, "test", [port("x", real, [4])], gives)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


@pytest.mark.parametrize("selector", DEVICES)
def test_values_decide_the_shapes_of_outputs(selector: str) -> None:
    model = ingot.load(ingot.compile(branching_model(), selector, cache=False).to_bytes(), selector)
    assert [port.has_computed_shape for port in model.outputs] == [True, True]
    session = model.session()
    for x in np.array([[1, 0, 2, 3], [0, 0, 0, 0], [1, 1, 1, 1], [0, 5, 0, 0]], np.float32):
        want = [np.array(np.nonzero(x)), np.cumsum(x) if x[0] else x.max(keepdims=True)]
        session.upload(x)
        session.execute()
        for outputs in session.download(), session.run(x):
            for got, expected in zip(outputs.values(), want, strict=True):
                np.testing.assert_array_equal(got, expected, strict=True)
        assert session.output_shapes == {"where": want[0].shape, "y": want[1].shape}
