"""Draws a model step by step, in terms that ONNX and TFLite share.

The format's own runtime evaluates each operator as it is added. That gives its shape, and shows
whether its numbers are tame enough for two right implementations to agree on.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar, TypeVar

import numpy as np

T = TypeVar("T")

LARGEST_FLOAT = 256
MOST_ELEMENTS = 60_000
TOLERANCE = 5e-5


class UnsuitableError(Exception):
    """The step is dropped: its runtime refuses it, or its numbers are not tame."""


@dataclass(eq=False)
class Value:
    array: np.ndarray
    role: str  # "input", "constant" or "result".
    # No right implementation has rounded it, so it may be compared, floored or sorted.
    is_exact: bool = True
    # The largest float that went into it, to which its error is proportional.
    scale: float = 1
    # Of a quantized TFLite tensor: its step and zero point.
    quantization: tuple[float, int] | None = None
    # Of an ONNX input: the axis that is declared as the symbol "n".
    open_axis: int | None = None

    @property
    def shape(self) -> list[int]:
        return list(self.array.shape)

    @property
    def rank(self) -> int:
        return self.array.ndim

    @property
    def tolerance(self) -> float:
        if self.is_exact:
            return 0
        return TOLERANCE * self.scale if self.array.dtype.kind == "f" else 1


@dataclass
class Node:
    kind: str
    operands: list[Value | None]
    attributes: dict[str, Any]
    results: list[Value]

    def reads(self) -> list[Value]:
        """Its operands, and what its bodies take from outside."""
        values = [x for x in self.operands if x]
        for body in self.attributes.values():
            if isinstance(body, Body):
                own = body.inputs + [x for node in body.nodes for x in node.results]
                values += [x for node in body.nodes for x in node.reads() if x not in own]
        return values


@dataclass(repr=False)
class Body:
    nodes: list[Node]
    inputs: list[Value]
    outputs: list[Value]


class RandomModel(ABC):
    """A step is a method whose name starts with `draw_`."""

    suffix: ClassVar[str]
    channel_axis: ClassVar[int]
    index_type: ClassVar[type]
    # Operators that round nothing, and that round nothing where their results have few digits.
    exact_kinds: ClassVar[str]
    arithmetic_kinds: ClassVar[str]

    def __init__(self, seed: int) -> None:
        self.dice = Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.nodes: list[Node] = []
        self.pool: list[Value] = []
        steps = [getattr(self, name) for name in dir(self) if name.startswith("draw_")]
        for _ in range(self.between(2, 3)):
            while not self.attempt(self.among(steps)):
                pass
        used = dict.fromkeys(x for node in self.nodes for x in node.reads())
        self.inputs = [x for x in used if x.role == "input"]
        # A second use of a value in the middle must stop a rewrite from changing it.
        results = [x for node in self.nodes for x in node.results]
        self.outputs = [x for x in results if x not in used or self.one_in(12)]

    @abstractmethod
    def serialize(self, nodes: list[Node], inputs: list[Value], outputs: list[Value]) -> bytes: ...
    @abstractmethod
    def evaluate(self, model: bytes, inputs: list[Value]) -> list[np.ndarray]: ...
    @abstractmethod
    def reduce(self, kind: str, x: Value, axes: list[int], keep: bool = True) -> Value: ...
    @abstractmethod
    def transpose(self, x: Value, order: list[int]) -> Value: ...
    @abstractmethod
    def pad(self, x: Value, before: list[int], after: list[int], fill: float) -> Value: ...
    @abstractmethod
    def cast(self, x: Value, dtype: type) -> Value: ...
    @abstractmethod
    def softmax(self, x: Value) -> Value: ...
    @abstractmethod
    def convolution(self, x: Value, channels: int, plain: bool = False) -> Callable[[], Value]:
        """Draws the attributes, or with `plain` only pads a 3x3 window.

        Each call of the result adds a layer with new weights.
        """

    def name_of(self, kind: str) -> str:
        """The steps in this file use ONNX's names."""
        return kind

    def attempt(self, step: Callable[[], Value]) -> bool:
        count = len(self.nodes)
        try:
            result = step()
        except UnsuitableError:
            del self.nodes[count:]
            return False
        if not result.quantization:
            self.pool.append(result)
        return True

    def add(self, node: Node) -> Value:
        operands = node.reads()
        inputs = list(dict.fromkeys(x for x in operands if x.role != "constant"))
        arrays = self.evaluate(self.serialize([node], inputs, node.results), inputs)
        for result, array in zip(node.results, arrays, strict=True):
            require(0 < array.size <= MOST_ELEMENTS and array.ndim <= 5)
            result.array = array
            if array.dtype.kind != "f":
                result.is_exact = not result.quantization
                continue
            largest = float(np.abs(array).max())
            require(largest <= LARGEST_FLOAT)
            result.scale = max(largest, *(x.scale for x in operands))
            is_short = all(has_few_digits(x.array) for x in [result, *operands])
            result.is_exact = all(x.is_exact for x in operands) and (
                node.kind in self.exact_kinds.split()
                or (node.kind in self.arithmetic_kinds.split() and is_short)
            )
        self.nodes.append(node)
        return node.results[0]

    def apply(self, kind: str, /, *operands: Any, **attributes: Any) -> Value:
        """Numbers and lists become constants. An attribute `gives` lists the results' types."""
        values = [x if x is None or isinstance(x, Value) else self.constant(x) for x in operands]
        types = attributes.pop("gives", None) or [next(x.array.dtype for x in values if x)]
        results = [x if isinstance(x, Value) else Value(np.zeros((), x), "result") for x in types]
        return self.add(Node(self.name_of(kind), values, attributes, results))

    # Chance.

    def between(self, least: int, most: int) -> int:
        return self.dice.randint(least, most)

    def several(self, count: int, least: int, most: int) -> list[int]:
        return [self.between(least, most) for _ in range(count)]

    def one_in(self, count: int) -> bool:
        return self.dice.randrange(count) == 0

    def among(self, choices: Sequence[T]) -> T:
        return self.dice.choice(choices)

    def word(self, words: str) -> str:
        return self.among(words.split())

    def usually(self, usual: T, other: T) -> T:
        """Makes a pattern a near miss, now and then."""
        return other if self.one_in(7) else usual

    def axis(self, x: Value) -> int:
        return self.between(-x.rank, x.rank - 1)

    def axes(self, x: Value) -> list[int]:
        chosen = self.dice.sample(range(x.rank), self.between(1, x.rank))
        return [axis - x.rank * self.between(0, 1) for axis in chosen]

    def size(self) -> int:
        return self.among([1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17])

    def sizes(self, rank: int) -> list[int]:
        while True:
            shape = [self.size() for _ in range(rank)]
            if math.prod(shape) <= 1500:
                return shape

    # Values.

    def constant(self, values: Any) -> Value:
        array = np.asarray(values)
        if not isinstance(values, np.ndarray | np.generic):
            array = array.astype(np.float32 if array.dtype.kind == "f" else self.index_type)
        return Value(array, "constant")

    def fresh(self, shape: Sequence[int], dtype: Any = np.float32, role: str = "input") -> Value:
        """Floats are eighths, so that they tie, and their sums and products are exact."""
        if dtype == np.float32:
            return Value(np.asarray(self.numbers.integers(-16, 17, shape) / 8, dtype), role)
        if dtype == np.bool_:
            return self.integers(shape, 0, 1, dtype, role)
        limits = np.iinfo(dtype)
        return self.integers(shape, max(limits.min, -200), min(limits.max, 200), dtype, role)

    def integers(
        self, shape: Sequence[int], least: int, most: int, dtype: Any = None, role: str = ""
    ) -> Value:
        array = np.asarray(self.numbers.integers(least, most, shape, endpoint=True))
        return Value(array.astype(dtype or self.index_type), role or self.word("input constant"))

    def weights(self, *shape: int, depth: int = 1) -> Value:
        array = np.asarray(self.numbers.uniform(-1, 1, shape) / math.sqrt(depth), np.float32)
        return Value(array, "constant")

    def pick(
        self, least: int = 1, most: int = 4, dtype: Any = np.float32, exact: bool = False
    ) -> Value:
        """An earlier result of such a rank, or else an input. A `dtype` of None is any."""
        fitting = [
            x
            for x in self.pool
            if least <= x.rank <= most
            and (dtype is None or x.array.dtype == dtype)
            and (x.is_exact or not exact)
        ]
        if fitting:
            return self.usually(fitting[-1], self.among(fitting))
        dtype = dtype or self.among([np.float32] * 4 + [np.int32, np.int64])
        return self.fresh(self.sizes(self.between(least, most)), dtype)

    def like(self, x: Value, shape: Sequence[int] | None = None) -> Value:
        return self.fresh(
            x.shape if shape is None else shape, x.array.dtype, self.word("input constant")
        )

    def partner(self, x: Value) -> Value:
        """Of the same type, and broadcasts with `x`. It is exact if `x` is."""
        for y in self.pool:
            is_alike = y.shape == x.shape and y.array.dtype == x.array.dtype
            if is_alike and y.is_exact >= x.is_exact and self.one_in(2):
                return y
        shape = [
            self.among([size, size, 1]) if size > 1 else self.between(1, 3) for size in x.shape
        ]
        return self.like(x, shape[self.among([0, self.between(0, x.rank)]) :])

    def either_way(self, kind: str, /, x: Value, y: Any, **attributes: Any) -> Value:
        return self.apply(kind, *self.among([(x, y), (y, x)]), **attributes)

    def positive(self, x: Value) -> Value:
        return self.apply("Add", self.apply("Abs", x), 0.5)

    def per_channel(self, x: Value, axis: int) -> Value:
        return self.weights(*[size if i == axis % x.rank else 1 for i, size in enumerate(x.shape)])

    # Operators that both formats have.

    def draw_function(self) -> Value:
        kind = self.word("Abs Neg Relu Sigmoid Tanh Exp Sin Cos HardSwish Log Sqrt")
        x = self.pick(0)
        return self.apply(kind, self.positive(x) if kind in ("Log", "Sqrt") else x)

    def draw_rounding(self) -> Value:
        return self.apply(self.word("Floor Ceil Round Sign"), self.pick(0, exact=True))

    def draw_arithmetic(self) -> Value:
        x = self.pick(0, dtype=None)
        require(x.array.dtype in (np.float32, np.int32, np.int64))
        return self.either_way(self.word("Add Sub Mul Min Max"), x, self.partner(x))

    def draw_quotient_or_power(self) -> Value:
        x = self.pick(0)
        if self.one_in(2):
            return self.apply("Div", self.partner(x), self.positive(x))
        return self.apply(
            "Pow", self.positive(x), self.among([-1.0, -0.5, 0.5, 1.0, 1.5, 2.0, 3.0])
        )

    def draw_choice(self) -> Value:
        x = self.pick(dtype=None, exact=True)
        require(x.array.size > 1)  # Else LiteRT keeps whatever shape the result is declared with.
        kind = self.word("Less LessOrEqual Greater GreaterOrEqual Equal")
        condition = self.either_way(kind, x, self.partner(x), gives=[np.bool_])
        if self.one_in(3):
            condition = self.apply(
                self.word("And Or"), self.apply("Not", condition), self.partner(condition)
            )
        return self.apply("Where", condition, x, self.partner(x), gives=[x.array.dtype])

    def draw_cast(self) -> Value:
        x = self.pick(0, dtype=None, exact=True)
        return self.cast(x, self.among([np.float32, np.float32, np.int32, np.int64, np.bool_]))

    def draw_large_integers(self) -> Value:
        """Their products exceed 32 bits and stay within 63."""
        x = self.integers(self.sizes(self.between(1, 3)), -(2**40), 2**40, np.int64, "input")
        y = self.integers(x.shape[-1:], 1, 2 ** self.between(1, 17), np.int64)
        if self.one_in(3):
            y = self.constant(np.int64(self.among([-1, 1, 2, -3, 65536])))
        x = self.apply(self.word("Add Sub Mul Mod Max"), x, y)
        if self.one_in(2):
            x = self.reduce(self.word("Max Min"), x, self.axes(x))
        return self.apply("Mod", x, np.int64(self.among([1009, 2**31 - 1, 2**33 + 1])))

    def draw_reduction(self) -> Value:
        x = self.pick()
        return self.reduce(self.word("Sum Mean Max Min Prod"), x, self.axes(x), self.one_in(2))

    def draw_views(self) -> Value:
        """Runs of these are joined, and some cancel."""
        x = self.pick(dtype=None)
        for _ in range(self.between(1, 3)):
            order = self.dice.sample(range(x.rank), x.rank)
            if self.one_in(2):
                x = self.transpose(x, order)
            elif self.one_in(2):
                shape = [x.shape[axis] for axis in order]
                x = self.apply("Reshape", x, self.among([shape, [*shape[2:], -1], [1, *shape]]))
            else:
                margins = self.several(x.rank, 0, 1), self.several(x.rank, 0, 2)
                x = self.pad(x, *margins, self.among([0, 0, 1]))
        return x

    def draw_tile(self) -> Value:
        x = self.pick(dtype=None)
        return self.apply("Tile", x, self.several(x.rank, 1, 3))

    def draw_concatenation(self) -> Value:
        x = self.pick(dtype=None)
        axis = self.axis(x)
        parts = [x] * self.between(1, 2)
        for _ in range(self.between(1, 3)):
            parts.append(self.like(x, with_size(x.shape, axis, self.between(1, 5))))
        return self.apply("Concat", *self.dice.sample(parts, len(parts)), axis=axis)

    # What the compiler's passes rewrite, and its near misses.

    def draw_no_op(self) -> Value:
        x = self.pick(dtype=np.float32)
        kind, neutral = self.among([("Add", 0), ("Sub", 0), ("Mul", 1), ("Pow", 1)])
        operand = np.full(self.among([[], x.shape[-1:], [2, *x.shape]]), neutral, np.float32)
        if kind == "Pow":
            return self.apply(kind, x, operand)
        operand.flat[-1] = self.usually(neutral, 2)
        return self.either_way(kind, x, operand)

    def draw_spelled_out_norm(self) -> Value:
        x = self.pick(2)
        axes = self.among([[-1], self.axes(x)])
        centered = self.apply("Sub", x, self.reduce("Mean", x, self.usually(axes, self.axes(x))))
        top = self.among([centered, centered, x])
        base = self.usually(top, self.among([centered, x]))
        square = self.among(
            [("Mul", base, self.usually(base, x)), ("Pow", base, self.usually(2.0, 4.0))]
        )
        variance = self.reduce(self.usually("Mean", "Sum"), self.apply(*square), axes)
        deviation = self.apply("Sqrt", self.either_way("Add", variance, self.among([0.01, 0.5])))
        require(float(deviation.array.min()) >= 0.09)
        if self.one_in(2):
            return self.apply("Div", top, deviation)
        inverse = self.apply("Div", self.usually(1.0, 2.0), deviation)
        if self.one_in(2):
            return self.either_way("Mul", top, inverse)
        # As Keras writes it.
        factor = self.apply("Mul", inverse, self.per_channel(x, -1))
        mean = self.reduce("Mean", x, self.usually(axes, self.axes(x)))
        shift = self.apply("Mul", mean, self.usually(factor, inverse))
        offset = self.apply(self.usually("Sub", "Add"), self.per_channel(x, -1), shift)
        return self.apply("Add", self.apply("Mul", x, factor), offset)

    def draw_spelled_out_softmax(self) -> Value:
        x = self.pick(2)
        axes = self.usually([self.axis(x)], self.axes(x))
        greatest = self.reduce(self.usually("Max", "Mean"), x, self.usually(axes, self.axes(x)))
        powers = self.apply("Exp", self.apply("Sub", x, greatest))
        total = self.reduce(self.usually("Sum", "Max"), powers, axes, self.usually(True, False))
        require(float(total.array.min()) >= 0.01)
        return self.apply("Div", powers, total)

    def scaled(self, x: Value) -> Value:
        if self.one_in(2):
            return x
        factor = self.usually(
            self.constant(self.among([0.125, 0.3, -2.0, 0.001])), self.per_channel(x, -1)
        )
        return self.apply(self.usually("Mul", "Add"), x, factor)

    def draw_product(self) -> Value:
        x = self.scaled(self.pick(2))
        if self.one_in(4):
            x = self.pad(x, [0] * x.rank, self.several(x.rank, 0, 1), self.among([0, 1]))
        batch = [self.among([size, 1]) for size in x.shape[self.between(0, x.rank - 2) : -2]]
        shape = [*batch, x.shape[-1], self.size()]
        other = (
            self.scaled(self.fresh(shape))
            if self.one_in(2)
            else self.weights(*shape, depth=shape[-2])
        )
        return self.apply("MatMul", x, other)

    def draw_attention(self) -> Value:
        queries = self.pick(3)
        *batch, _, depth = queries.shape
        length, width = self.sizes(2)
        keys = self.fresh([*batch, length, depth])
        keys = self.transpose(keys, [*range(len(batch)), len(batch) + 1, len(batch)])
        scores = self.scaled(self.apply("MatMul", queries, keys))
        if self.one_in(2):
            scores = self.apply("Add", scores, self.partner(scores))
        weights = (
            self.softmax(scores) if self.usually(True, False) else self.apply("Sigmoid", scores)
        )
        return self.apply(
            "MatMul", self.usually(weights, scores), self.fresh([*batch, length, width])
        )

    def draw_padded_convolution(self) -> Value:
        x = self.pick(4)
        if not self.one_in(3):
            before, after = self.several(4, 0, 2), self.several(4, 0, 2)
            for axis in (0, self.channel_axis):
                before[axis], after[axis] = 0, self.usually(0, 1)
            x = self.pad(x, before, after, self.usually(0, 1))
        x = self.convolution(x, self.size())()
        bias = self.per_channel(x, self.usually(self.channel_axis, self.axis(x)))
        return self.either_way(self.usually("Add", "Sub"), x, bias)

    def draw_large_convolution(self) -> Value:
        """Large enough for Winograd's method on a software device. It is slow, so it is rare."""
        require(self.one_in(4))
        shape = [1, *self.several(2, 25, 28)]
        shape.insert(self.channel_axis, self.between(50, 55))
        x = self.convolution(self.fresh(shape), self.between(50, 55), self.usually(True, False))()
        return self.reduce("Max", x, [self.channel_axis])

    def draw_siblings(self) -> Value:
        x = self.pick(2)
        channels, depth = self.usually(8, 6), x.shape[-1]
        convolution = self.convolution(x, channels) if x.rank == 4 and self.one_in(2) else None
        axis = self.channel_axis if convolution else -1
        results = []
        for _ in range(self.between(2, 3)):
            y = (
                convolution()
                if convolution
                else self.apply("MatMul", x, self.weights(depth, channels, depth=depth))
            )
            y = self.apply(
                self.usually("Add", "Mul"), y, self.per_channel(y, self.usually(axis, 0))
            )
            y = self.apply(self.usually("Max", "Min"), y, self.usually(0.0, 0.5))
            results.append(self.reduce("Sum", y, [self.axis(y)]))
        return results[-1]


def require(condition: bool) -> None:
    if not condition:
        raise UnsuitableError


def has_few_digits(array: np.ndarray) -> bool:
    return array.dtype.kind != "f" or bool(np.all(array % 2**-6 == 0))


def with_size(shape: Sequence[int], axis: int, size: int) -> list[int]:
    return [size if i == axis % len(shape) else old for i, old in enumerate(shape)]
