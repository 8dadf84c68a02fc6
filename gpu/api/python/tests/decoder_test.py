"""What language models need: a cache that grows in place, and logits for the last token."""

from typing import Any

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import ingot
from python_support import DEVICES

pytest_plugins = ["python_fixtures"]

HEADS, SHARED, WIDTH = 4, 2, 16
PACKED = (HEADS + 2 * SHARED) * WIDTH
ANGLES = np.arange(600)[:, None] / 100 ** np.linspace(0, 1, WIDTH // 2)
SINKS = np.array([0.5, -1, 2, 0], np.float32)
STATE = {"present.*": "past.*"}
DIMS: Any = {"batch": 1, "new": (1, 4), "past": (0, 12)}


def model_of(nodes: list[Any], inputs: list[Any], outputs: list[Any], **constants: Any) -> bytes:
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, tensors)
    sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=sets).SerializeToString()


def decoder(layers: int = 1, dtype: Any = np.float32, sinks: bool = False, **more: Any) -> bytes:
    """Layers of GroupQueryAttention, which take their lengths from a mask, as exports do."""
    real = TensorProto.FLOAT if dtype == np.float32 else TensorProto.FLOAT16
    port, node = helper.make_tensor_value_info, helper.make_node
    inputs = [port("mask", TensorProto.INT32, ["batch", "past + new"])]
    outputs = []
    nodes = [
        node("ReduceSum", ["mask", "one"], ["count"]),
        node("Sub", ["count", "one32"], ["last"]),
        node("Shape", ["mask"], ["length"], start=1),
        node("Cast", ["length"], ["total"], to=TensorProto.INT32),
    ]
    for i in range(layers):
        past, present = ([f"{age}.{i}.key", f"{age}.{i}.value"] for age in ("past", "present"))
        inputs += [port(f"x{i}", real, ["batch", "new", PACKED])]
        inputs += [port(name, real, ["batch", SHARED, "past", WIDTH]) for name in past]
        outputs += [port(name, real, None) for name in [f"y{i}", *present]]
        operands = [f"x{i}", "", "", *past, "last", "total", "cos", "sin"]
        operands += ["", "", "sinks"] if sinks else []
        settings = {"num_heads": HEADS, "kv_num_heads": SHARED, "do_rotary": 1} | more
        results = [f"y{i}", *present]
        nodes += [
            node("GroupQueryAttention", operands, results, f"layer{i}", None, "com.microsoft")
        ]
        nodes[-1].attribute.extend(helper.make_attribute(*each) for each in settings.items())
    tables = {"cos": np.cos(ANGLES), "sin": np.sin(ANGLES), "sinks": SINKS}
    tables = {name: table.astype(dtype) for name, table in tables.items()}
    return model_of(
        nodes, inputs, outputs, one=np.array([1]), one32=np.array(1, np.int32), **tables
    )


class Row:
    """One conversation, computed as the operator's specification has it."""

    def __init__(self, sinks: bool = False, **settings: Any) -> None:
        self.keys = self.values = np.zeros((SHARED, 0, WIDTH))
        self.sinks, self.settings = sinks, settings

    def cut(self, length: int) -> None:
        self.keys, self.values = self.keys[:, :length], self.values[:, :length]

    def attend(self, x: np.ndarray) -> np.ndarray:
        heads = x.astype(float).reshape(len(x), -1, WIDTH).swapaxes(0, 1)
        places = self.keys.shape[1] + np.arange(len(x))
        half, turned = WIDTH // 2, heads[: HEADS + SHARED]
        interleaves = self.settings.get("rotary_interleaved")
        a, b = (np.s_[::2], np.s_[1::2]) if interleaves else (np.s_[:half], np.s_[half:])
        points = (turned[..., a] + 1j * turned[..., b]) * np.exp(1j * ANGLES[places])
        turned[..., a], turned[..., b] = points.real, points.imag
        self.keys = np.concatenate([self.keys, turned[HEADS:]], 1)
        self.values = np.concatenate([self.values, heads[HEADS + SHARED :]], 1)
        keys, values = (each.repeat(HEADS // SHARED, 0) for each in (self.keys, self.values))
        scores = turned[:HEADS] @ keys.swapaxes(1, 2) / WIDTH**0.5
        if cap := self.settings.get("softcap"):
            scores = cap * np.tanh(scores / cap)
        age = places[:, None] - np.arange(keys.shape[1])
        weights = np.exp(scores) * (age >= 0) * (age < self.settings.get("local_window_size", 1e9))
        totals = weights.sum(2, keepdims=True) + self.sinks * np.exp(SINKS)[:, None, None]
        return (weights / totals @ values).swapaxes(0, 1).reshape(len(x), -1)


def tokens(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal((*shape, PACKED)).astype(dtype)


EXTRAS = {"sinks": True, "softcap": 2.0, "local_window_size": 3, "rotary_interleaved": 1}
HALF = {"precision": "fp16"}


@pytest.mark.parametrize(
    ("selector", "dtype", "options", "settings"),
    [
        ("cl:pocl", np.float32, {}, {}),
        ("cl:pocl", np.float32, HALF, EXTRAS),
        ("gl", np.float32, {}, EXTRAS),
        ("gl", np.float32, HALF, {}),
        ("gl", np.float16, {}, {}),
        ("gl", np.float32, {"fuse": False}, {}),
        ("gl", np.float32, {"in_place": False}, {}),
        ("gl", np.float32, {"storage": "texture"}, {}),
    ],
)
def test_rows_of_different_lengths_share_a_cache(
    selector: str, dtype: Any, options: Any, settings: Any
) -> None:
    source, dims = decoder(1, dtype, **settings), DIMS | {"batch": (1, 2)}
    model = ingot.compile(source, selector, dims=dims, state=STATE, **options)
    session = ingot.load(model.to_bytes(), selector).session()
    tolerance = 1e-5 if dtype == np.float32 and options != HALF else 1e-2
    # Leaves NaN wherever the conversation has not written.
    session.write_state(
        {p.name: np.full((2, SHARED, 16, WIDTH), np.nan, dtype) for p in model.state}
    )
    session.reset()
    rows, held = [Row(**settings), Row(**settings)], 0
    # The second row's first prompt ends in padding. Then both rows are cut back, by its mask alone.
    for new, lengths in (
        (4, [4, 2]),
        (1, [5, 3]),
        (3, [8, 6]),
        (1, [9, 7]),
        (2, [8, 4]),
        (1, [9, 5]),
    ):
        x = tokens(2, new, dtype=dtype) + dtype(held / 16)
        held += new
        mask = (np.arange(held) < np.array(lengths)[:, None]).astype(np.int32)
        y = session.run({"x0": x, "mask": mask})["y0"]
        state = session.read_state()
        assert np.isfinite(y).all()
        for i, (row, length) in enumerate(zip(rows, lengths, strict=True)):
            row.cut(max(length - new, 0))
            np.testing.assert_allclose(y[i, :length], row.attend(x[i, :length]), atol=tolerance)
            for name, want in ("past.0.key", row.keys), ("past.0.value", row.values):
                assert (state[name].dtype, state[name].shape[2]) == (dtype, held)
                np.testing.assert_allclose(state[name][i, :, :length], want, atol=tolerance)
        if new == 3:
            session.reset()
            session.write_state(state)


def launches(source: bytes, device: Any, new: int, past: int, **options: Any) -> list[Any]:
    dims = DIMS | {"new": new, "past": (0, 500)}
    model = ingot.compile(source, device, dims=dims, state=STATE, **options)
    session = model.session()
    session.write_state({p.name: np.ones((1, SHARED, past, WIDTH), p.dtype) for p in model.state})
    inputs = {port.name: tokens(1, new) for port in model.inputs}
    return list(session.profile(inputs | {"mask": np.ones((1, past + new), np.int32)}))


def test_layers_share_the_work_on_positions(gl: ingot.Device) -> None:
    two, three = (len(launches(decoder(layers), gl, 1, 9)) for layers in (2, 3))
    assert three - two == 3  # Attention, and a write of each cache.


@pytest.mark.parametrize(("dtype", "options"), [(np.float32, HALF), (np.float16, {})])
def test_a_session_holds_the_cache_once_and_in_halves(
    gl: ingot.Device, dtype: Any, options: Any
) -> None:
    def held(past: int, **more: Any) -> int:
        dims = DIMS | {"new": 1, "past": (0, past)}
        model = ingot.compile(decoder(1, dtype), gl, dims=dims, state=STATE, **options, **more)
        assert [port.dtype for port in model.state] == [dtype, dtype]
        return model.session().activation_bytes

    # Each position also has a mask, a number, and for each head a score and a weight.
    cache, others = 2 * SHARED * WIDTH * 2, 4 * (2 + 2 * HEADS)
    assert cache <= (held(511) - held(255)) / 256 <= cache + others
    if options:
        assert (
            held(511, keep_fp32=["layer0"]) - held(255, keep_fp32=["layer0"])
        ) / 256 >= 2 * cache


def test_halves_refuse_what_they_cannot_hold(gl: ingot.Device) -> None:
    session = ingot.compile(decoder(), gl, dims=DIMS, state=STATE, precision="fp16").session()
    with pytest.raises(ValueError, match="is stored in float16, which cannot hold 70000"):
        session.write_state({"past.0.key": np.full((1, SHARED, 1, WIDTH), 7e4, np.float32)})
    assert session.read_state()["past.0.key"].size == 0


@pytest.mark.parametrize("selector", DEVICES)
def test_a_full_cache_leaves_the_conversation_as_it_was(selector: str) -> None:
    dims = DIMS | {"past": (0, 5)}
    session, row = ingot.compile(decoder(), selector, dims=dims, state=STATE).session(), Row()

    def step(new: int) -> None:
        mask = np.ones((1, row.keys.shape[1] + new), np.int32)
        y = session.run({"x0": tokens(1, new), "mask": mask})["y0"]
        np.testing.assert_allclose(y[0], row.attend(tokens(1, new)[0]), atol=1e-5)

    step(4)
    step(3)
    before = session.read_state()
    with pytest.raises(ingot.Error, match="the state is full"):
        step(1)
    np.testing.assert_equal(session.read_state(), before)
    session.truncate_state(5)
    row.cut(5)
    step(2)


@pytest.mark.parametrize("selector", DEVICES)
@pytest.mark.parametrize("settings", [{}, EXTRAS])
def test_a_long_prompt_stores_no_scores(selector: str, settings: Any) -> None:
    dims = DIMS | {"new": (1, 512), "past": (0, 64)}
    session = ingot.compile(decoder(**settings), selector, dims=dims, state=STATE).session()
    assert session.activation_bytes < 512 * 576 * 4  # The scores of one head.
    row = Row(**settings)
    for new in 37, 500:
        mask = np.ones((1, row.keys.shape[1] + new), np.int32)
        y = session.run({"x0": tokens(1, new), "mask": mask})["y0"]
        np.testing.assert_allclose(y[0], row.attend(tokens(1, new)[0]), atol=1e-5)


def test_lengths_beyond_the_cache_write_nothing_outside_it(gl: ingot.Device) -> None:
    session = ingot.compile(decoder(), gl, dims=DIMS, state=STATE).session()
    row = Row()
    for held in 2, 4:
        y = session.run({"x0": tokens(1, 2), "mask": np.full((1, held), 9999, np.int32)})["y0"]
        np.testing.assert_allclose(y[0], row.attend(tokens(1, 2)[0]), atol=1e-5)


WEIGHTS = np.random.default_rng(0).standard_normal((PACKED, 24)).astype(np.float32)
HEAD = model_of(
    [
        helper.make_node("Relu", ["x"], ["hidden"]),
        helper.make_node("LayerNormalization", ["hidden", "gain"], ["normal"]),
        helper.make_node("MatMul", ["normal", "weights"], ["logits"]),
    ],
    [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", "new", PACKED])],
    [
        helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", "new", 24]),
        helper.make_tensor_value_info("gain", TensorProto.FLOAT, [PACKED]),
    ],
    gain=np.full(PACKED, 0.1, np.float32),
    weights=WEIGHTS,
)


@pytest.mark.parametrize(("dims", "new"), [((1, 9), 9), ((1, 9), 1), (5, 5), (1, 1)])
def test_only_the_last_logits_are_computed(gl: ingot.Device, dims: Any, new: int) -> None:
    options: Any = {"dims": {"batch": (1, 3), "new": dims}, "outputs": ["logits"]}
    whole, last = (ingot.compile(HEAD, gl, keep_last=k, **options) for k in ([], ["logits"]))
    x = tokens(2, new)
    want = whole.session().run(x)["logits"][:, -1:]
    got = last.session().run(x)["logits"]
    assert got.shape == (2, 1, 24)
    np.testing.assert_allclose(got, want, atol=1e-5)
    assert max(launch.flops for launch in last.session().profile(x)) == 2 * 2 * WEIGHTS.size
    assert ingot.verify(HEAD, gl, inputs=x, keep_last=["logits"], **options).outputs.count == 1


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (HEAD, {"keep_last": ["y"]}, 'no output "y"; it has "logits"'),
        (HEAD, {"keep_last": ["gain"]}, "no axis of its shape 128 varies"),
        (HEAD, {"outputs": ["gain"]}, "drops that output"),
        (HEAD, {"dims": {"batch": 1, "new": (0, 4)}}, "may be empty"),
        (decoder(), {"keep_last": ["present.0.key"], "dims": DIMS, "state": STATE}, "is state"),
    ],
    ids=range(5),
)
def test_an_output_without_a_last_place_is_refused(
    gl: ingot.Device, source: bytes, options: Any, message: str
) -> None:
    usual: Any = {"keep_last": ["logits"], "dims": {"batch": 1, "new": (1, 4)}}
    with pytest.raises(ValueError, match=message):
        ingot.compile(source, gl, **usual | options)
