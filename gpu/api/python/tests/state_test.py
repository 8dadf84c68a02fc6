"""State that a session keeps, and functions."""

from typing import Any

import numpy as np
import pytest

import ingot
from python_support import DEVICES, DIGITS, PIXELS, check_digit, onnx_model

pytest_plugins = ["python_fixtures"]

TOTAL = onnx_model(
    {"total": ("float32", ["n"]), "x": ("float32", ["n"])},
    ["sum", "y"],
    ("Add", ["x", "total"], "sum"),
    ("Neg", ["sum"], "y"),
)
KEEP_TOTAL: Any = {"state": {"sum": "total"}, "dims": {"n": 3}, "cache": False}
X = np.array([1, 2, 3], np.float32)
SEED = {"seed": 7.0}
PLACE = 3  # Of the first operator in a model with one input.

# As a decoder's cache grows: "mask" has an element for each token so far.
CACHE = onnx_model(
    {
        "x": ("float32", ["new"]),
        "past.0.key": ("float32", ["past"]),
        "past.1.key": ("float32", ["past"]),
        "mask": ("float32", ["past + new"]),
    },
    ["present.0.key", "y", "present.1.key"],
    ("Concat", ["past.0.key", "x"], "present.0.key", {"axis": 0}),
    ("Neg", ["x"], "minus"),
    ("Concat", ["past.1.key", "minus"], "present.1.key", {"axis": 0}),
    ("Mul", ["present.0.key", "mask"], "y"),
)
KEEP_CACHE: Any = {
    "state": {"present.*.*": "past.*.*"},
    "dims": {"new": (1, 3), "past": (0, 5)},
    "cache": False,
}


def step(session: ingot.Session, x: list[int], seen: int) -> list[float]:
    return list(session.run([np.array(x, np.float32), np.ones(seen + len(x), np.float32)])["y"])


@pytest.mark.parametrize("selector", DEVICES)
def test_each_session_keeps_its_own(selector: str) -> None:
    model = ingot.load(ingot.compile(TOTAL, selector, **KEEP_TOTAL).to_bytes(), selector)
    ports = model.inputs + model.outputs + model.state
    assert [port.name for port in ports] == ["x", "y", "total"]
    one, other = model.session(), model.session()
    for _ in range(2):
        for runs in 1, 2, 3:
            np.testing.assert_array_equal(one.run(X)["y"], -runs * X)
        one.reset()
    np.testing.assert_array_equal(other.run(X)["y"], -X)
    one.write_state(other.read_state())
    np.testing.assert_array_equal(one.run(X)["y"], -2 * X)


def test_every_kind_of_run_advances_it_but_a_profile(gl: ingot.Device) -> None:
    model = ingot.compile(TOTAL, gl, **KEEP_TOTAL)
    session = model.session()
    np.testing.assert_array_equal(session.read_state()["total"], 0 * X, strict=True)
    session.upload(X)
    session.execute()
    session.profile()
    session.execute()
    np.testing.assert_array_equal(session.download()["y"], -2 * X)
    x, y = gl.allocate(model.inputs[0]), gl.allocate(model.outputs[0])
    x.write(X)
    session.enqueue(x, y)
    session.enqueue(x, y)
    np.testing.assert_array_equal(y.read(), -4 * X)
    np.testing.assert_array_equal(session.run(X)["y"], -5 * X)


def test_zeros_take_the_size_of_the_first_run(gl: ingot.Device) -> None:
    session = ingot.compile(TOTAL, gl, **KEEP_TOTAL | {"dims": {"n": (1, 3)}}).session()
    for size in 3, 2:
        assert session.read_state()["total"].shape == (1,)
        session.run(X[:size])
        with pytest.raises(ValueError, match=r'state "total" is .*Reset the session'):
            session.run(X[:1])
        np.testing.assert_array_equal(session.run(X[:size])["y"], -2 * X[:size])
        session.reset()


@pytest.mark.parametrize("selector", DEVICES)
def test_a_cache_grows_until_it_is_full(selector: str) -> None:
    session = ingot.load(
        ingot.compile(CACHE, selector, **KEEP_CACHE).to_bytes(), selector
    ).session()
    for _ in range(2):
        assert step(session, [1, 2, 3], 0) == [1, 2, 3]
        assert step(session, [4], 3) == [1, 2, 3, 4]
        with pytest.raises(ValueError, match='"mask" is 4, but must be 5'):
            step(session, [9], 3)
        assert step(session, [5], 4) == [1, 2, 3, 4, 5]
        assert step(session, [6, 7], 5) == [1, 2, 3, 4, 5, 6, 7]
        with pytest.raises(ingot.Error, match=r"the state is full: .* 0\.\.5"):
            step(session, [8], 7)
        state = session.read_state()
        assert list(state["past.1.key"]) == [-1, -2, -3, -4, -5, -6, -7]
        session.write_state({name: values[:2] for name, values in state.items()})
        assert step(session, [8], 2) == [1, 2, 8]
        session.reset()


# The keys are also an output, and the values grow along their last axis.
ATTENTION = onnx_model(
    {
        "x": ("float32", ["batch", 3, "new", 5]),
        "past_keys": ("float32", ["batch", 3, "past", 5]),
        "past_values": ("float32", ["batch", 3, 5, "past"]),
    },
    ["y", "seen", "keys", "values"],
    ("Concat", ["past_keys", "x"], "keys", {"axis": 2}),
    ("Identity", ["keys"], "seen"),
    ("Transpose", ["x"], "turned", {"perm": [0, 1, 3, 2]}),
    ("Neg", ["turned"], "minus"),
    ("Concat", ["past_values", "minus"], "values", {"axis": 3}),
    ("Transpose", ["keys"], "columns", {"perm": [0, 1, 3, 2]}),
    ("MatMul", ["x", "columns"], "scores"),
    ("Softmax", ["scores"], "weights"),
    ("Transpose", ["values"], "rows", {"perm": [0, 1, 3, 2]}),
    ("MatMul", ["weights", "rows"], "y"),
)


@pytest.mark.parametrize(
    ("selector", "options"),
    [("cl:pocl", {}), ("gl", {}), ("gl", {"precision": "fp16"}), ("gl", {"in_place": False})],
)
def test_a_cache_is_appended_to_and_cut_back(selector: str, options: Any) -> None:
    dims: Any = {"batch": (1, 2), "new": (1, 4), "past": (0, 9)}
    state = {"keys": "past_keys", "values": "past_values"}
    session = ingot.compile(ATTENTION, selector, dims=dims, state=state, **options).session()
    tolerance = 2e-2 if "precision" in options else 1e-5
    random = np.random.default_rng(0)
    keys = np.zeros((2, 3, 0, 5), np.float32)
    for new, kept in (4, 4), (1, 5), (3, 2), (2, 4), (1, 0), (3, 3):
        x = random.standard_normal((2, 3, new, 5), np.float32)
        keys = np.concatenate([keys, x], 2)
        weights = np.exp(x @ keys.swapaxes(2, 3))
        outputs = session.run(x)
        np.testing.assert_allclose(outputs["seen"], keys, atol=tolerance)
        want = weights / weights.sum(3, keepdims=True) @ -keys
        np.testing.assert_allclose(outputs["y"], want, atol=tolerance)
        with pytest.raises(ValueError, match=f"cut to a length of 0..{keys.shape[2]}, not 9"):
            session.truncate_state(9)
        session.truncate_state(kept)
        keys = keys[:, :, :kept]
        held = session.read_state()
        np.testing.assert_allclose(held["past_keys"], keys, atol=tolerance)
        np.testing.assert_allclose(held["past_values"], -keys.swapaxes(2, 3), atol=tolerance)
        if new == 1:
            session.reset()
            session.write_state(held)


def test_appending_copies_nothing_and_holds_the_state_once(gl: ingot.Device) -> None:
    options = KEEP_CACHE | {"dims": {"new": 1, "past": (0, 9999)}}
    launches, sizes = [], []
    for in_place in True, False:
        session = ingot.compile(CACHE, gl, in_place=in_place, **options).session()
        step(session, [1], 0)
        launches.append(len(session.profile([np.array([2], np.float32), np.ones(2, np.float32)])))
        sizes.append(session.activation_bytes)
    assert launches[1] - launches[0] == 2
    assert sizes[1] - sizes[0] == 2 * 40000


@pytest.mark.parametrize("selector", DEVICES)
@pytest.mark.parametrize(
    ("dtype", "precision", "factor", "stored"),
    [
        ("float32", "fp32", 1.0, np.float32),
        ("float32", "fp16", 1.0, np.float16),
        ("float32", "fp16", 1e6, np.float32),
        ("float16", "fp32", 1.0, np.float16),
    ],
)
def test_a_cache_is_stored_in_halves_where_they_hold_it(
    selector: str, dtype: str, precision: Any, factor: float, stored: Any
) -> None:
    source = onnx_model(
        {"x": (dtype, ["new", 3]), "past": (dtype, ["past", 3])},
        ["y", "keys"],
        ("Constant", [], "factor", {"value_float": factor}),
        ("CastLike", ["factor", "x"], "gain"),
        ("Mul", ["x", "gain"], "scaled"),
        ("Concat", ["past", "scaled"], "keys", {"axis": 0}),
        ("Transpose", ["x"], "columns"),
        ("MatMul", ["keys", "columns"], "y"),
    )
    dims: Any = {"new": 1, "past": (0, 9)}
    model = ingot.compile(source, selector, dims=dims, state={"keys": "past"}, precision=precision)
    session = model.session()
    # Halves round these, but are not near a tie.
    rows = (np.arange(1, 10).reshape(3, 3) + 1e-4).astype(dtype)
    for row in rows:
        y = session.run(row[None])["y"]
    want = (rows * np.array(factor, dtype)).astype(stored).astype(dtype)
    np.testing.assert_array_equal(session.read_state()["past"], want, strict=True)
    np.testing.assert_allclose(y[:, 0], want @ rows[-1], rtol=1e-3)


def test_the_interpreter_starts_from_the_same_state(gl: ingot.Device) -> None:
    assert ingot.verify(CACHE, gl, **KEEP_CACHE).outputs.count == 1
    assert ingot.verify(TOTAL, gl, inputs=X, **KEEP_TOTAL).outputs.count == 1


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"sum": X}, 'no state "sum"'),
        ({"total": X[:2]}, r'state "total" must have shape \(3,\)'),
        ({"total": X.astype(np.int32)}, 'state "total" must be float32'),
        ([X], "expected a dict"),
    ],
)
def test_wrong_state_is_refused(gl: ingot.Device, state: Any, message: str) -> None:
    session = ingot.compile(TOTAL, gl, **KEEP_TOTAL).session()
    with pytest.raises(ingot.Error, match=message):
        session.write_state(state)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"state": {"next*": "past*"}}, r'no output "next\*"; it has "present.0.key"'),
        ({"state": {"present*": "last*"}}, 'no input "last.0.key"'),
        ({"state": {"present*": "x"}}, "same number of stars"),
        ({"state": {"y": "x", "present.0.key": "x"}}, "another output feeds"),
        ({"state": {"y": "x"}, "constants": {"x": 1}}, "is a .*constant"),
        ({"dims": {"new": 1, "past": 4}}, r'"present.0.key" \(float32 5\) cannot be input'),
        ({"input_formats": {"past.0.key": {"dtype": np.uint8}}}, "takes no format"),
        ({"state": "all"}, "a dict or 'variables'"),
        ({"function": "f"}, 'no function "f"; it has none'),
        ({"max_computed_size": -1}, "must be 0 to"),
    ],
)
def test_wrong_options_are_explained(gl: ingot.Device, options: Any, message: str) -> None:
    with pytest.raises(ingot.Error, match=message):
        ingot.compile(CACHE, gl, **KEEP_CACHE | options)


def test_state_is_kept_whichever_outputs_are_and_has_its_own_cache_entry(gl: ingot.Device) -> None:
    assert ingot.compile(TOTAL, gl, dims={"n": 3}, outputs=["y"]).state == ()
    session = ingot.compile(TOTAL, gl, **KEEP_TOTAL | {"outputs": ["y"], "cache": True}).session()
    session.run(X)
    np.testing.assert_array_equal(session.run(X)["y"], -2 * X)


def test_a_signature_is_a_function_whose_names_the_ports_answer_to(gl: ingot.Device) -> None:
    model = ingot.compile(DIGITS, gl, state="variables")
    (name,), (given,), (taken,) = model.functions, model.inputs, model.outputs
    session = model.session()
    outputs = session.run({given.alias: PIXELS}, function=name)
    check_digit(outputs)
    assert outputs[taken.alias] is outputs[taken.name]
    with pytest.raises(ValueError, match="both of its names"):
        session.run({given.alias: PIXELS, given.name: PIXELS})
    with pytest.raises(ValueError, match=f'no function "other"; it has "{name}"'):
        session.run(PIXELS, function="other")


def threefry(counter: tuple[int, int], key: tuple[int, int]) -> int:
    """The first word of Threefry-2x32 with 20 rounds."""
    keys = [*key, key[0] ^ key[1] ^ 0x1BD11BDA]
    x, y = counter
    for turn in range(5):
        x, y = x + keys[turn % 3], (y + keys[(turn + 1) % 3] + turn) % 2**32
        for bits in (17, 29, 16, 24) if turn % 2 else (13, 15, 26, 6):
            x += y
            y = (x ^ y << bits ^ y >> 32 - bits) % 2**32
    return (x + keys[2]) % 2**32


@pytest.mark.parametrize("selector", DEVICES)
def test_a_seed_gives_the_same_stream_on_every_device(selector: str) -> None:
    assert threefry((0, 0), (0, 0)) == 0x6B200159  # Its authors' known answer.
    drawing = onnx_model({"x": ("float32", ["n"])}, ["y"], ("RandomUniformLike", ["x"], "y", SEED))
    session = ingot.compile(drawing, selector, dims={"n": (1, 9)}, cache=False).session()
    key = int(np.float32(SEED["seed"]).view(np.uint32)), PLACE
    for _ in range(2):
        for run, count in enumerate((9, 2, 5)):
            expected = [(threefry((i, run), key) >> 8) / 2**24 for i in range(count)]
            assert list(session.run(np.zeros(count, np.float32))["y"]) == expected
        session.reset()


def test_verify_runs_with_state() -> None:
    assert ingot.verify(TOTAL, "gl", **KEEP_TOTAL).outputs.count == 1
    assert ingot.verify(CACHE, "gl", **KEEP_CACHE).operators.count == 4
