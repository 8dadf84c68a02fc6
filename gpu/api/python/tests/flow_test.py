"""Branches, loops, and sizes that depend on values."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

import ingot
from python_support import DEVICES

pytest_plugins = ["python_fixtures"]


def model_of(text: str) -> bytes:
    header = '<ir_version: 8, opset_import: ["" : 17]>'
    return parser.parse_model(header + text).SerializeToString()


def session_of(text: str, device: ingot.Device, **options: Any) -> ingot.Session:
    """Goes through a file, which must then run with nothing compiled."""
    ingot.compile(model_of(text), device, tune="off", cache=False, **options).save("flow.ingot")
    return ingot.load("flow.ingot", device).session()


def floats(*shape: int) -> np.ndarray:
    return np.random.default_rng(sum(shape)).integers(-4, 5, shape).astype(np.float32)


def check(session: ingot.Session, inputs: list[Any], *expected: Any) -> None:
    outputs = session.run([np.asarray(value) for value in inputs])
    for got, want in zip(outputs.values(), expected, strict=True):
        assert got.shape == np.shape(want)
        np.testing.assert_allclose(got, want, rtol=1e-5)


@pytest.fixture(scope="module", params=DEVICES)
def device(request: pytest.FixtureRequest) -> ingot.Device:
    return ingot.Device(request.param)


def test_nested_branches_give_different_shapes(device: ingot.Device) -> None:
    text = """g (float[n, 3] x, bool a, bool b) => (float[?, ?] y, float[?, ?] z) {
      doubled = Add(x, x)
      y = If(a) <then_branch = t () => (float[?, ?] flipped) { flipped = Transpose(doubled) },
                 else_branch = e () => (float[?, ?] inner) {
        inner = If(b) <
          then_branch = t () => (float[?, ?] two) { two = Concat<axis = 0>(x, doubled) },
          else_branch = e () => (float[?, ?] same) { same = Identity(x) }>
      }>
      z = Neg(y)
    }"""
    session = session_of(text, device, dims={"n": (0, 9)})
    for x in floats(5, 3), floats(0, 3), floats(9, 3):
        for a, b, want in (True, True, 2 * x.T), (False, True, np.r_[x, 2 * x]), (False, False, x):
            check(session, [x, a, b], want, -want)


def test_a_branch_that_cannot_run_fails_only_when_taken(gl: ingot.Device) -> None:
    text = """g (float[2, 3] x, bool a) => (float[?, ?] y) {
      y = If(a) <then_branch = t () => (float[?, ?] bad) { bad = MatMul(x, x) },
                 else_branch = e () => (float[?, ?] good) { good = Abs(x) }>
    }"""
    session, x = session_of(text, gl), floats(2, 3)
    with pytest.raises(ingot.Error, match=r"takes a branch that cannot run \(MatMul"):
        session.run([x, np.array(True)])
    check(session, [x, False], abs(x))


HALVING = """g (float[4] x, int64 most) => (float[4] last, float[?, 4] all, int64 turns) {
  half = Constant<value = float {0.5}>()
  one = Constant<value = int64 {1}>()
  none = Constant<value = int64 {0}>()
  top = ReduceMax<keepdims = 0>(x)
  starts = Greater(top, half)
  last, turns, all = Loop(most, starts, x, none) <body =
    b (int64 i, bool go, float[4] v, int64 n) => (bool more, float[4] w, int64 m, float[4] kept) {
      w = Mul(v, half)
      m = Add(n, one)
      kept = Identity(v)
      peak = ReduceMax<keepdims = 0>(w)
      more = Greater(peak, half)
    }>
}"""


def test_a_loop_ends_by_its_count_or_its_condition(device: ingot.Device) -> None:
    session = session_of(HALVING, device, max_computed_size=20)
    for top, most, turns in (
        (8, 2**62, 4),
        (8, 2, 2),
        (0, 5, 0),
        (8, 0, 0),
        (8, -3, 0),
        (2**19, 99, 20),
    ):
        x = np.array([top, 0, -2, -1], np.float32)
        steps = x / 2.0 ** np.arange(turns)[:, None]
        check(session, [x, most], x / 2**turns, steps, turns)


def test_a_loop_that_passes_its_limit_is_an_error(gl: ingot.Device) -> None:
    with pytest.raises(ingot.Error, match=r"model: Loop .* Bound it with max_computed_size=N"):
        session_of(HALVING, gl)
    session = session_of(HALVING, gl, max_computed_size=20)
    with pytest.raises(ingot.Error, match=r"not ended after 20 turns.*--max-computed-size"):
        session.run([np.full(4, np.inf, np.float32), np.array(99)])
    check(session, [np.ones(4, np.float32), 9], np.full(4, 0.5), np.ones((1, 4)), 1)


def test_an_endless_loop_ends(gl: ingot.Device) -> None:
    text = """g (float[1] x, bool yes) => (float[1] y) {
      most = Constant<value = int64 {9223372036854775807}>()
      y = Loop(most, yes, x) <body = b (int64 i, bool go, float[1] v) => (bool more, float[1] w) {
        more = Identity(go)
        w = Identity(v)
      }>
    }"""
    with pytest.raises(ingot.Error, match="not ended after 100000 turns"):
        session_of(text, gl).run([floats(1), np.array(True)])


def test_nested_loops_swap_and_grow_what_they_carry(device: ingot.Device) -> None:
    text = """g (float[2] x, float[2] y, int64 n) => (float[2] a, float[2] b, float[2, ?] grown) {
      yes = Constant<value = bool {1}>()
      last = Constant<value = int64[1] {1}>()
      seed = Unsqueeze(x, last)
      a, b, grown = Loop(n, yes, x, y, seed) <body =
        outer (int64 i, bool go, float[2] p, float[2] q, float[2, ?] g)
            => (bool more, float[2] r, float[2] s, float[2, ?] h) {
          more = Identity(go)
          r = Identity(q)
          s = Loop(i, yes, p) <body =
              inner (int64 j, bool on, float[2] u) => (bool still, float[2] v) {
            still = Identity(on)
            v = Add(u, q)
          }>
          column = Unsqueeze(s, last)
          h = Concat<axis = 1>(g, column)
        }>
    }"""
    session = session_of(text, device, max_computed_size=6)
    x, y = np.array([1, 2], np.float32), np.array([3, -1], np.float32)
    for turns in 5, 0, 2:
        a, b, columns = x, y, [x]
        for turn in range(turns):
            a, b = b, a + turn * b
            columns.append(b)
        check(session, [x, y, turns], a, b, np.stack(columns, 1))
    with pytest.raises(ingot.Error, match="a carried value's size exceeds 6"):
        session.run([x, y, np.array(6)])


SCAN = """g (float[3] start, float[3, t] x) => (float[3] total, float[3, t] sums) {
  total, sums = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [1],
      scan_input_directions = [1], scan_output_axes = [1],
      body = b (float[3] s, float[3] e) => (float[3] next, float[3] shown) {
    next = Add(s, e)
    shown = Neg(next)
  }>
}"""


def test_a_scan_takes_any_length(device: ingot.Device) -> None:
    session, start = session_of(SCAN, device, dims={"t": (0, 50)}), floats(3)
    for x in floats(3, 50), floats(3, 0), floats(3, 1):
        check(session, [start, x], start + x.sum(1), -(start[:, None] + x[:, ::-1].cumsum(1)))


def test_a_loop_appends_to_a_sequence(gl: ingot.Device) -> None:
    text = """g (float[n, 2] x) => (float[?] y, int64 count) {
      yes = Constant<value = bool {1}>()
      rows = SplitToSequence<axis = 0, keepdims = 0>(x)
      n = SequenceLength(rows)
      top = ReduceMax<axes = [0], keepdims = 0>(x)
      start = SequenceConstruct(top)
      all = Loop(n, yes, start) <body = b (int64 i, bool go, float[2] s) => (bool on, float[2] u) {
        on = Identity(go)
        row = SequenceAt(rows, i)
        negated = Neg(row)
        t = SequenceInsert(s, row)
        u = SequenceInsert(t, negated)
      }>
      y = ConcatFromSequence<axis = 0>(all)
      count = SequenceLength(all)
    }"""
    session = session_of(text, gl, dims={"n": (1, 40)})
    for x in floats(40, 2), floats(1, 2):
        check(session, [x], np.r_[x.max(0), np.c_[x, -x].ravel()], 2 * len(x) + 1)


def test_sequences_that_swap_are_not_confused(gl: ingot.Device) -> None:
    text = """g (float[1] x, int64 n) => (float[?] y) {
      yes = Constant<value = bool {1}>()
      minus = Neg(x)
      none = SequenceEmpty()
      a, b = Loop(n, yes, none, none) <body =
          b (int64 i, bool go, float[1] p, float[1] q) => (bool on, float[1] r, float[1] s) {
        on = Identity(go)
        r = SequenceInsert(q, x)
        s = SequenceInsert(p, minus)
      }>
      y = ConcatFromSequence<axis = 0>(a)
    }"""
    with pytest.raises(ingot.Error, match="other than by appending"):
        session_of(text, gl, max_computed_size=50)
    check(session_of(text, gl, constants={"n": 40}), [np.ones(1, np.float32)], [-1, 1] * 20)


def test_turns_serve_as_sizes_and_counters_take_long_steps(gl: ingot.Device) -> None:
    text = """g (int64 n) => (int64 offset, int64 cells) {
      yes = Constant<value = bool {1}>()
      zero = Constant<value = int64 {0}>()
      one = Constant<value = int64 {1}>()
      hop = Constant<value = int64 {48000}>()
      last = Constant<value = int64[1] {1}>()
      offset, cells = Loop(n, yes, zero, zero) <body =
          b (int64 i, bool go, int64 p, int64 q) => (bool on, int64 r, int64 s) {
        on = Identity(go)
        r = Add(p, hop)
        row = Range(zero, i, one)
        column = Unsqueeze(row, last)
        square = Add(row, column)
        total = ReduceSum<keepdims = 0>(square)
        s = Add(q, total)
      }>
    }"""
    check(session_of(text, gl, max_computed_size=10), [4], 4 * 48000, 0 + 0 + 4 + 18)


def test_a_constant_loop_broadcasts_what_it_carries(gl: ingot.Device) -> None:
    text = """g (float[1] x, float[3] z, int64 n) => (float[3] y) {
      yes = Constant<value = bool {1}>()
      y = Loop(n, yes, x) <body = b (int64 i, bool go, float[?] p) => (bool on, float[?] q) {
        on = Identity(go)
        q = Add(p, z)
      }>
    }"""
    x, z = floats(1), floats(3)
    check(session_of(text, gl, constants={"n": 50}), [x, z], x + 50 * z)


def test_the_bound_is_on_a_size_and_not_its_operands(gl: ingot.Device) -> None:
    text = """g (int64[2] pixels) => (float[?, ?] y) {
      stride = Constant<value = int64 {8}>()
      shape = Div(pixels, stride)
      y = ConstantOfShape(shape)
    }"""
    check(session_of(text, gl, max_computed_size=10), [[64, 32]], np.zeros((8, 4)))


def test_a_long_scan_is_not_unrolled(gl: ingot.Device) -> None:
    def file_size(turns: int) -> int:
        session, x = session_of(SCAN, gl, dims={"t": turns}), floats(3, turns)
        check(session, [np.zeros(3, np.float32), x], x.sum(1), -x[:, ::-1].cumsum(1))
        return Path("flow.ingot").stat().st_size

    assert file_size(1000) < 1.2 * file_size(100)


def test_branches_share_their_weights(gl: ingot.Device) -> None:
    text = """g (float[5, 512] x, bool a) => (float[?, 512] y) {
      shape = Constant<value = int64[2] {512, 512}>()
      w = ConstantOfShape(shape)
      y = If(a) <then_branch = t () => (float[?, 512] all) { all = MatMul(x, w) },
                 else_branch = e () => (float[?, 512] one) {
        mean = ReduceMax<axes = [0]>(x)
        one = MatMul(mean, w)
      }>
    }"""
    proto, w, x = onnx.load_from_string(model_of(text)), floats(512, 512), floats(5, 512)
    del proto.graph.node[:2]
    proto.graph.initializer.append(numpy_helper.from_array(w, "w"))
    model = ingot.compile(proto.SerializeToString(), gl, cache=False)
    assert w.nbytes <= model.weight_bytes < 1.1 * w.nbytes
    check(model.session(), [x, True], x @ w)
    check(model.session(), [x, False], x.max(0, keepdims=True) @ w)


def unique(x: np.ndarray) -> list[np.ndarray]:
    values, firsts, places, counts = np.unique(x, True, True, True, axis=0)
    return [values, firsts, places.ravel(), counts]


SELECTIONS: dict[str, tuple[str, Callable[[np.ndarray], list[np.ndarray]]]] = {
    "non_zero": ("(int64[2, ?] y) { y = NonZero(x) }", lambda x: [np.array(np.nonzero(x))]),
    "compress": (
        """(float[?, 2] y) {
          zero = Constant<value = int64 {0}>()
          first = Gather<axis = 1>(x, zero)
          kept = Cast<to = 9>(first)
          y = Compress<axis = 0>(x, kept)
        }""",
        lambda x: [x[x[:, 0] != 0]],
    ),
    "unique": (
        """(float[?, 2] y, int64[?] firsts, int64[?] places, int64[?] counts) {
          y, firsts, places, counts = Unique<axis = 0>(x)
        }""",
        unique,
    ),
}


@pytest.mark.parametrize("name", SELECTIONS)
def test_selections(device: ingot.Device, name: str) -> None:
    body, expected = SELECTIONS[name]
    session = session_of("g (float[n, 2] x) => " + body, device, dims={"n": (0, 70)})
    for x in (
        floats(70, 2),
        np.zeros((3, 2), np.float32),
        floats(0, 2),
        np.ones((64, 2), np.float32),
    ):
        check(session, [x], *expected(x))


def test_computed_slices_and_counts_need_no_bound(device: ingot.Device) -> None:
    text = """g (float[9] x, int64[1] start, int64[1] end, int64[1] k)
        => (float[?] y, float[?] best) {
      y = Slice(x, start, end)
      best, places = TopK(y, k)
    }"""
    session, x = session_of(text, device), floats(9)
    for start, end, k in (0, 2**63 - 1, 9), (-4, -1, 2), (5, 2, 0), (-(2**40), 3, 1):
        part = x[start:end]
        check(session, [x, [start], [end], [k]], part, -np.sort(-part)[:k])
    with pytest.raises(ingot.Error, match=r"TopK .* out of range"):
        session.run([x, np.array([0]), np.array([2]), np.array([3])])


@pytest.mark.parametrize("dtype", ["float", "int64"])
def test_ranges(device: ingot.Device, dtype: str) -> None:
    text = f"g ({dtype} a, {dtype} b, {dtype} c) => ({dtype}[?] y) {{ y = Range(a, b, c) }}"
    session = session_of(text, device, max_computed_size=10)
    kind = np.float32 if dtype == "float" else np.int64
    for arguments in (0, 30, 3), (1, 8, 2), (5, -2, -3), (4, 1, 1), (1000, 1021, 7):
        check(session, [kind(number) for number in arguments], np.arange(*arguments))
    if dtype == "float":  # Three such steps fall just short.
        check(session, [kind(0), kind(0.3), kind(0.1)], [0, 0.1, 0.2, 0.3])
    for arguments in (0, 31, 3), (0, 1, 0):
        with pytest.raises(ingot.Error, match=r"Range .* from 0 to 10"):
            session.run([np.array(number, kind) for number in arguments])


def test_a_count_bounds_itself(gl: ingot.Device) -> None:
    text = """g (bool[6] mask) => (int64[?] y) {
      zero = Constant<value = int64 {0}>()
      one = Constant<value = int64 {1}>()
      ones = Cast<to = 7>(mask)
      count = ReduceSum<keepdims = 0>(ones)
      y = Range(zero, count, one)
    }"""
    session = session_of(text, gl)
    for count in 6, 0, 2:
        check(session, [np.arange(6) < count], np.arange(count))


def test_a_computed_size_leaves_the_other_axes_fixed(gl: ingot.Device) -> None:
    text = """g (float[1, 3] x, int64[1] rows) => (float[?, 3] y) {
      three = Constant<value = int64[1] {3}>()
      shape = Concat<axis = 0>(rows, three)
      y = Expand(x, shape)
    }"""
    with pytest.raises(ingot.Error, match=r'{"rows": VALUE}.* max_computed_size=N'):
        ingot.compile(model_of(text), gl, cache=False)
    model, x = ingot.compile(model_of(text), gl, cache=False, max_computed_size=7), floats(1, 3)
    assert model.outputs[0].shape == (7, 3)
    check(model.session(), [x, [4]], x.repeat(4, 0))
    with pytest.raises(ingot.Error, match="larger --max-computed-size"):
        model.session().run([x, np.array([2**32 + 1])])


def test_verify_follows_loops_and_computed_sizes(gl: ingot.Device) -> None:
    inputs = [np.array([8, 0, -2, -1], np.float32), np.array(9)]
    result = ingot.verify(model_of(HALVING), gl, inputs=inputs, max_computed_size=20)
    assert (result.operators.count, result.outputs.count, result.outputs.error) == (3, 3, 0)
    selection = model_of("g (float[9, 2] x) => " + SELECTIONS["unique"][0])
    assert ingot.verify(selection, gl, inputs=floats(9, 2)).outputs.count == 4


def test_fp16_keeps_angles_exact_for_a_later_branch(gl: ingot.Device) -> None:
    text = """g (float[4, 1] x, bool a) => (float[4, 2] y) {
      rates = Constant<value = float[1, 2] {1.2345, 0.54321}>()
      angles = MatMul(x, rates)
      y = If(a) <then_branch = t () => (float[4, 2] s) { s = Sin(angles) },
                 else_branch = e () => (float[4, 2] c) { c = Cos(angles) }>
    }"""
    x = 2000 + floats(4, 1)
    (y,) = session_of(text, gl, precision="fp16").run([x, np.array(True)]).values()
    np.testing.assert_allclose(y, np.sin(x * np.array([1.2345, 0.54321], np.float32)), atol=1e-3)
