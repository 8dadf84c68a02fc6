"""Random ONNX models. They leave out the forms that docs/numbers.md lists as disputed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from random_model import Body, Node, RandomModel, UnsuitableError, Value, require, with_size

INT64 = np.iinfo(np.int64)


class RandomOnnx(RandomModel):
    suffix = ".onnx"
    channel_axis = 1
    index_type = np.int64
    exact_kinds = """
        Abs Cast Ceil Clip Concat DepthToSpace Expand Flatten Floor Gather GatherElements GatherND
        Hardmax Max MaxPool Min Mod Neg OneHot Pad ReduceMax ReduceMin Relu Reshape ReverseSequence
        Round Sign Slice SpaceToDepth Split Squeeze ThresholdedRelu Tile TopK Transpose Trilu
        Unsqueeze Where
    """
    arithmetic_kinds = "Add Sub Mul CumSum ReduceSum ScatterElements ScatterND"

    def serialize(self, nodes: list[Node], inputs: list[Value], outputs: list[Value]) -> bytes:
        names: dict[Value | None, str] = {None: ""}

        def name(x: Value | None) -> str:
            return names.setdefault(x, f"t{len(names)}")

        def port(x: Value) -> Any:
            shape = ["n" if axis == x.open_axis else size for axis, size in enumerate(x.shape)]
            data_type = helper.np_dtype_to_tensor_dtype(x.array.dtype)
            return helper.make_tensor_value_info(name(x), data_type, shape)

        def graph_of(body: Body) -> Any:
            graph = helper.make_graph([], "random", [port(x) for x in body.inputs], [])
            for node in body.nodes:
                ends = [name(x) for x in node.operands], [name(x) for x in node.results]
                attributes = {
                    key: graph_of(value) if isinstance(value, Body) else value
                    for key, value in node.attributes.items()
                }
                graph.node.append(helper.make_node(node.kind, *ends, **attributes))
            graph.output.extend(onnx.ValueInfoProto(name=name(x)) for x in body.outputs)
            return graph

        graph = graph_of(Body(nodes, inputs, outputs))
        graph.initializer.extend(
            numpy_helper.from_array(x.array, name(x)) for x in names if x and x.role == "constant"
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        return model.SerializeToString()

    def evaluate(self, model: bytes, inputs: list[Value]) -> list[np.ndarray]:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            session = onnxruntime.InferenceSession(
                model, options, ["CPUExecutionProvider"], enable_fallback=0
            )
            ports = zip(session.get_inputs(), inputs, strict=True)
            return session.run(None, {port.name: x.array for port, x in ports})
        except Exception as error:  # Its errors have no other base.
            raise UnsuitableError from error

    def reduce(self, kind: str, x: Value, axes: list[int], keep: bool = True) -> Value:
        return self.apply(f"Reduce{kind}", x, axes, keepdims=keep)

    def transpose(self, x: Value, order: list[int]) -> Value:
        return self.apply("Transpose", x, perm=order)

    def pad(self, x: Value, before: list[int], after: list[int], fill: float) -> Value:
        return self.apply("Pad", x, before + after, x.array.dtype.type(fill) if fill else None)

    def cast(self, x: Value, dtype: type) -> Value:
        return self.apply("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def softmax(self, x: Value) -> Value:
        return self.apply("Softmax", x, axis=self.usually(-1, -2))

    def windows(self, x: Value) -> dict[str, Any]:
        count = x.rank - 2
        sizes = self.among([[3] * count, self.several(count, 1, 4)])
        windows: dict[str, Any] = {"kernel_shape": sizes}
        if self.one_in(2):
            windows["strides"] = self.several(count, 1, 3)
        if self.one_in(4):
            # Where a stride exceeds its window, SAME padding can be negative.
            require(all(s <= k for s, k in zip(windows.get("strides", sizes), sizes, strict=True)))
            return windows | {"auto_pad": self.word("SAME_UPPER SAME_LOWER")}
        if self.one_in(3):
            windows["dilations"] = self.several(count, 1, 2)
        return windows | {"pads": [self.between(0, size - 1) for size in sizes * 2]}

    def groups(self, x: Value) -> int:
        divisors = [n for n in range(1, x.shape[1] + 1) if x.shape[1] % n == 0]
        return self.among([1, x.shape[1], self.among(divisors)])

    def filters(self, *shape: int) -> Value:
        """Constant floats, computed ones, or quantized ones."""
        if self.one_in(5):
            scales = np.abs(self.weights(shape[0]).array) / 500
            codes = self.fresh(shape, np.int8, "constant")
            return self.apply("DequantizeLinear", codes, scales, axis=0)
        weights = self.weights(*shape, depth=int(np.prod(shape[1:])))
        weights.role = self.usually("constant", "input")
        return weights

    def convolution(self, x: Value, channels: int, plain: bool = False) -> Callable[[], Value]:
        windows, groups = self.windows(x), self.groups(x)
        if plain:
            windows, groups = {"kernel_shape": [3, 3], "pads": self.several(4, 0, 2)}, 1
        channels = channels if groups == 1 else groups * self.between(1, 2)
        shape = [channels, x.shape[1] // groups, *windows["kernel_shape"]]
        return lambda: self.apply(
            "Conv",
            x,
            self.filters(*shape),
            self.usually(self.weights(channels), None),
            group=groups,
            **windows,
        )

    def draw_convolution(self) -> Value:
        return self.convolution(self.pick(3, 5), self.size())()

    def draw_transposed_convolution(self) -> Value:
        x = self.pick(3, 5)
        windows, groups, channels = self.windows(x), self.groups(x), self.between(1, 5)
        if "pads" in windows and "strides" in windows and self.one_in(2):
            windows["output_padding"] = [self.between(0, s - 1) for s in windows["strides"]]
        filters = self.filters(x.shape[1], channels, *windows["kernel_shape"])
        bias = self.among([self.weights(channels * groups), None])
        return self.apply("ConvTranspose", x, filters, bias, group=groups, **windows)

    def draw_pooling(self) -> Value:
        x = self.pick(3, 5)
        if self.one_in(6):
            return self.apply(self.word("GlobalAveragePool GlobalMaxPool"), x)
        windows = self.windows(x)
        windows["ceil_mode"] = self.one_in(3)
        if "pads" in windows:
            # A window must fit its padded input, and reach more than padding.
            dilations = windows.get("dilations", [1] * 3)
            spans = [
                (k - 1) * d + 1 for k, d in zip(windows["kernel_shape"], dilations, strict=False)
            ]
            require(all(span <= size for span, size in zip(spans, x.shape[2:], strict=True)))
        if self.one_in(2):
            return self.apply("AveragePool", x, count_include_pad=self.one_in(2), **windows)
        if self.one_in(4):
            return self.apply("LpPool", self.positive(x), p=self.between(1, 3), **windows)
        return self.apply("MaxPool", x, **windows)

    def draw_resize(self) -> Value:
        x = self.pick(4)
        mode = self.word("nearest linear cubic")
        transform = self.word(
            "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric"
        )
        attributes: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": transform}
        sizes = self.several(2, 2, 20)
        if mode == "nearest":
            # The positions are exact in float32 too, so its ties fall as ours do.
            attributes["nearest_mode"] = self.word(
                "round_prefer_floor round_prefer_ceil floor ceil"
            )
            factors = [self.among([0.25, 0.5, 1, 2, 4]) for _ in sizes]
            require(transform != "align_corners")
            return self.apply("Resize", x, None, [1.0, 1.0, *factors], **attributes)
        attributes["antialias"] = self.one_in(4)
        if mode == "cubic":
            attributes |= {
                "cubic_coeff_a": self.among([-0.5, -0.75]),
                "exclude_outside": self.one_in(2),
            }
        return self.apply("Resize", x, None, None, x.shape[:2] + sizes, **attributes)

    def draw_grid_sample(self) -> Value:
        x = self.pick(4)
        grid = self.fresh([x.shape[0], *self.several(2, 1, 5), 2])
        return self.apply(
            "GridSample",
            x,
            grid,
            mode=self.word("linear nearest"),
            padding_mode=self.word("zeros border reflection"),
            align_corners=self.one_in(2),
        )

    def draw_activation(self) -> Value:
        x = self.pick(0)
        alpha = self.among([0.1, 0.7, 1.5])
        choices: list[tuple[str, dict[str, Any]]] = [
            (self.word("Softplus Softsign Mish Erf Atan Asinh Sinh Cosh"), {}),
            (self.word("Elu Celu Selu LeakyRelu HardSigmoid"), {"alpha": alpha}),
            ("Gelu", {"approximate": self.word("none tanh")}),
        ]
        kind, attributes = self.among(choices)
        return self.apply(kind, x, **attributes)

    def draw_rarer_operator(self) -> Value:
        x = self.pick(2, exact=True)
        lengths = self.integers(x.shape[:1], 0, x.shape[1])
        choices: list[tuple[str, list[Any], dict[str, Any]]] = [
            ("ThresholdedRelu", [], {"alpha": self.among([-0.5, 1.0])}),
            ("Shrink", [], {"bias": 0.5, "lambd": self.among([0.0, 1.25])}),
            ("Hardmax", [], {"axis": self.axis(x)}),
            ("PRelu", [self.per_channel(x, self.axis(x))], {}),
            ("Sum", [self.partner(x), self.like(x)], {}),
            ("Mean", [self.like(x), self.like(x)], {}),
            ("LRN", [], {"size": self.among([1, 3, 5]), "alpha": 0.4, "beta": 0.6}),
            ("LpNormalization", [], {"axis": self.axis(x), "p": self.between(1, 2)}),
            ("ReverseSequence", [lengths], {"batch_axis": 0, "time_axis": 1}),
        ]
        kind, operands, attributes = self.among(choices)
        return self.apply(kind, x, *operands, **attributes)

    def draw_integer_product(self) -> Value:
        x = self.fresh(self.sizes(self.between(3, 4)), np.uint8)
        zeros = [self.fresh([], np.uint8, "constant") for _ in range(2)]
        if self.one_in(2):
            other = self.like(x, [x.shape[-1], self.size()])
            return self.apply("MatMulInteger", x, other, *zeros)
        windows = self.windows(x)
        filters = self.like(x, [self.between(1, 9), x.shape[1], *windows["kernel_shape"]])
        return self.apply("ConvInteger", x, filters, *zeros, **windows)

    def draw_clip(self) -> Value:
        x = self.pick(0, dtype=None)
        require(x.array.dtype != np.bool_)
        limits = np.finfo(np.float32) if x.array.dtype.kind == "f" else np.iinfo(x.array.dtype)
        ends = [[None, limits.min, max(limits.min, -1), 2], [None, limits.max, 0, 6]]
        bounds = [self.among(end) for end in ends]
        return self.apply("Clip", x, *[b if b is None else x.array.dtype.type(b) for b in bounds])

    def draw_integer_arithmetic(self) -> Value:
        x = self.pick(dtype=self.among([np.int32, np.int64, np.uint8, np.int8]))
        y = self.like(x, x.shape[-1:])
        y.array[(y.array == 0) | (y.array == -1)] = 3
        kind = self.word("Div Mod Mul BitwiseAnd BitwiseOr BitwiseXor")
        return self.apply(kind, x, y, **({"fmod": self.one_in(2)} if kind == "Mod" else {}))

    def draw_integer_reduction(self) -> Value:
        dtype, largest = self.among([(np.int32, 2**18), (np.int64, 2**40)])
        x = self.integers(self.sizes(self.between(1, 3)), -largest, largest, dtype, "input")
        if self.one_in(3):
            return self.apply("CumSum", x, self.axis(x), reverse=self.one_in(2))
        return self.reduce(self.word("Sum Mean L1 Max"), x, self.axes(x), self.one_in(2))

    def draw_norm_of_axes(self) -> Value:
        x = self.pick()
        kind = self.word("L1 L2 SumSquare LogSumExp LogSum")
        return self.reduce(
            kind, self.positive(x) if kind == "LogSum" else x, self.axes(x), self.one_in(2)
        )

    def draw_along_axis(self) -> Value:
        x = self.pick()
        if self.one_in(3):
            return self.apply(
                "CumSum", x, self.axis(x), exclusive=self.one_in(2), reverse=self.one_in(2)
            )
        return self.apply(self.word("Softmax LogSoftmax"), x, axis=self.axis(x))

    def draw_ranking(self) -> Value:
        x = self.pick(dtype=None, exact=True)
        axis = self.axis(x)
        if self.one_in(2):
            count = [self.between(1, x.shape[axis])]
            return self.apply(
                "TopK", x, count, gives=[None, None], axis=axis, largest=self.one_in(2)
            )
        flags = {"keepdims": self.one_in(2), "select_last_index": self.one_in(2)}
        return self.apply(self.word("ArgMax ArgMin"), x, axis=axis, **flags)

    def draw_normalization(self) -> Value:
        x = self.pick(3)
        kind = self.word("Batch Instance Layer Group")
        axis = self.axis(x)
        shape = x.shape[axis:] if kind == "Layer" else x.shape[1:2]
        operands = [self.weights(*shape), self.weights(*shape)]
        attributes: dict[str, Any] = {"epsilon": self.among([0.01, 0.3])}
        if kind == "Batch":
            operands += [self.weights(*shape), self.constant(self.weights(*shape).array + 1.5)]
        attributes |= {"Layer": {"axis": axis}, "Group": {"num_groups": self.groups(x)}}.get(
            kind, {}
        )
        return self.apply(f"{kind}Normalization", x, *operands, **attributes)

    def draw_gemm(self) -> Value:
        x, flips = self.pick(2, 2), self.several(2, 0, 1)
        rows, depth = x.shape[::-1] if flips[0] else x.shape
        columns = self.size()
        other = self.filters(*((columns, depth) if flips[1] else (depth, columns)))
        bias = self.among(
            [None, self.weights(columns), self.weights(rows, 1), self.fresh([rows, columns])]
        )
        factors = {"alpha": self.among([1.0, -0.5]), "beta": self.among([1.0, 0.0, 2.0])}
        return self.apply("Gemm", x, other, bias, transA=flips[0], transB=flips[1], **factors)

    def draw_einsum(self) -> Value:
        x = self.pick()
        sizes = dict(zip("abcde", [*x.shape, *self.several(5, 1, 4)], strict=False))
        left, right = "abcde"[: x.rank], "".join(self.dice.sample("abcde", self.between(1, 3)))
        letters = sorted(set(left + right))
        result = "".join(self.dice.sample(letters, self.between(0, min(len(letters), 4))))
        other = self.like(x, [sizes[letter] for letter in right])
        return self.apply("Einsum", x, other, equation=f"{left},{right}->{result}")

    def draw_slice(self) -> Value:
        x = self.pick(dtype=None)
        axes = self.axes(x)
        steps = [self.among([1, 1, 2, 3, -1, -2]) for _ in axes]
        starts = [self.between(-x.shape[axis] - 1, x.shape[axis]) for axis in axes]
        ends = [self.among([self.between(-9, 9), INT64.max, INT64.min]) for _ in axes]
        return self.apply("Slice", x, starts, ends, axes, steps)

    def draw_border(self) -> Value:
        x = self.pick()
        mode = self.word("constant reflect edge wrap")
        least = -1 if mode == "constant" else 0
        pads = [self.between(least, min(size - 1, 3)) for size in x.shape * 2]
        return self.apply("Pad", x, pads, mode=mode)

    def draw_rearrangement(self) -> Value:
        x = self.pick(dtype=None)
        axis = self.axis(x)
        cut = self.between(0, x.shape[axis])
        choices: list[tuple[str, list[Any], dict[str, Any]]] = [
            ("Flatten", [], {"axis": axis}),
            ("Unsqueeze", [[axis]], {}),
            ("Squeeze", [], {}),
            ("Reshape", [[0, -1]], {}),
            ("Expand", [[self.between(1, 3) if size == 1 else 1 for size in [1, *x.shape]]], {}),
            ("Trilu", [self.usually(self.between(-3, 3), 2**32)], {"upper": self.one_in(2)}),
            ("Split", [[cut, x.shape[axis] - cut]], {"axis": axis, "gives": [None] * 2}),
            ("Split", [], {"axis": axis, "num_outputs": 3, "gives": [None] * 3}),
            ("DepthToSpace", [], {"blocksize": 2, "mode": self.word("DCR CRD")}),
            ("SpaceToDepth", [], {"blocksize": self.between(1, 3)}),
        ]
        kind, operands, attributes = self.among(choices)
        return self.apply(kind, x, *operands, **attributes)

    def draw_gather(self) -> Value:
        x = self.pick(dtype=None)
        axis = self.axis(x)
        size = x.shape[axis]
        if self.one_in(2):
            indices = self.integers(self.several(self.between(0, 2), 1, 4), -size, size - 1)
            return self.apply("Gather", x, indices, axis=axis)
        if self.one_in(2):
            shape = with_size([self.between(1, n) for n in x.shape], axis, self.between(1, 9))
            return self.apply("GatherElements", x, self.integers(shape, -size, size - 1), axis=axis)
        batch = self.between(0, x.rank - 1)
        count = self.between(1, x.rank - batch)
        size = min(x.shape[batch : batch + count])
        indices = self.integers([*x.shape[:batch], 3, count], -size, size - 1)
        return self.apply("GatherND", x, indices, batch_dims=batch)

    def draw_scatter(self) -> Value:
        x = self.pick(dtype=None)
        require(x.array.dtype != np.bool_)
        axis, reduction = self.axis(x), self.word("none add mul max min")
        count = 1 if reduction == "none" else self.between(1, 3)
        if self.one_in(2):
            indices = self.integers([count, 1], -x.shape[0], x.shape[0] - 1)
            return self.apply(
                "ScatterND", x, indices, self.like(x, [count, *x.shape[1:]]), reduction=reduction
            )
        shape = with_size([self.between(1, n) for n in x.shape], axis, count)
        indices = self.integers(shape, -x.shape[axis], x.shape[axis] - 1)
        return self.apply(
            "ScatterElements", x, indices, self.like(x, shape), axis=axis, reduction=reduction
        )

    def draw_one_hot(self) -> Value:
        indices = self.integers(self.sizes(self.between(1, 2)), -6, 6, role="input")
        indices.array.flat[0] += self.usually(0, 2**32)
        return self.apply(
            "OneHot", indices, self.between(1, 6), [-1.0, 2.0], axis=self.axis(indices)
        )

    def draw_quantization(self) -> Value:
        """The step is a power of two, so that ties are real ones."""
        x = self.pick(exact=True)
        axis = self.axis(x)
        shape = self.among([[], [x.shape[axis]]])
        steps = np.asarray(2.0 ** self.numbers.integers(-7, 1, shape), np.float32)
        zeros = self.fresh(shape, self.among([np.int8, np.uint8]), "constant")
        codes = self.apply("QuantizeLinear", x, steps, zeros, axis=axis)
        return self.apply("DequantizeLinear", codes, steps, zeros, axis=axis)

    def draw_recurrence(self) -> Value:
        x = self.pick(3, 3)
        kind, gates = self.among([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
        direction = self.word("forward reverse bidirectional")
        ways, width = 1 + (direction == "bidirectional"), self.between(1, 9)
        steps, batch, depth = x.shape
        require(steps <= 6)
        operands = [
            self.weights(ways, gates * width, depth, depth=depth),
            self.weights(ways, gates * width, width, depth=width),
            self.among([None, self.weights(ways, 2 * gates * width)]),
            self.among([None, self.integers([batch], 0, steps, np.int32)]),
            self.among([None, self.fresh([ways, batch, width])]),
        ]
        extra = {"linear_before_reset": self.one_in(2)} if kind == "GRU" else {}
        return self.apply(
            kind, x, *operands, gives=[None] * 2, hidden_size=width, direction=direction, **extra
        )

    def body(self, inputs: list[Value], draw: Callable[[], list[Value]]) -> Body:
        first = len(self.nodes)
        outputs = draw()
        self.nodes, nodes = self.nodes[:first], self.nodes[first:]
        return Body(nodes, inputs, outputs)

    def layer(self, x: Value) -> Value:
        """Keeps the shape, and does not magnify errors, so that it can be repeated."""
        width = x.shape[-1]
        choices: list[Callable[[], Value]] = [
            lambda: self.apply(
                "Tanh", self.apply("MatMul", x, self.weights(width, width, depth=width))
            ),
            lambda: self.apply("Softmax", x, axis=self.axis(x)),
            lambda: self.apply("Add", x, self.like(x)),
            lambda: self.apply("Identity", x),
            lambda: self.branch(x),
        ]
        return self.among(choices)()

    def flag(self) -> Value:
        return self.apply("Less", self.reduce("Sum", self.fresh([3]), [0], False), 0.0)

    def branch(self, x: Value) -> Value:
        bodies = [self.body([], lambda: [self.layer(x)]) for _ in range(2)]
        return self.apply("If", self.flag(), then_branch=bodies[0], else_branch=bodies[1])

    def draw_branch(self) -> Value:
        return self.branch(self.pick())

    def draw_loop(self) -> Value:
        """The number of turns, or the turn that ends it early, may be known only in a run."""
        x = self.pick()
        turn, goes_on, carried = self.integers([], 0, 0), self.fresh([], np.bool_), self.like(x)
        turn.role = goes_on.role = carried.role = "result"

        def draw() -> list[Value]:
            y = self.layer(carried)
            scanned = self.apply("Mul", y, self.cast(turn, np.float32))
            return [self.apply("Less", turn, self.integers([], 0, 5)), y, scanned]

        body = self.body([turn, goes_on, carried], draw)
        return self.apply("Loop", self.integers([], 1, 4), np.True_, x, gives=[None] * 2, body=body)

    def draw_computed_size(self) -> Value:
        """Later steps assume fixed shapes, so they get only the operand."""
        x = self.pick(exact=True)
        kind, axis = self.word("NonZero Compress Unique"), self.axis(x)
        if kind == "Compress":
            found = self.apply(kind, x, self.fresh([x.shape[axis]], np.bool_), axis=axis)
        elif kind == "Unique":
            require(x.array.size <= 200)
            found = self.apply(kind, x, gives=[None] * 4, sorted=self.one_in(2))
        else:
            found = self.apply(kind, x)
        self.reduce(self.word("Sum Max"), found, self.axes(found))
        return x
