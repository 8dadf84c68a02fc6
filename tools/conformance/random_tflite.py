"""Random TFLite models."""

from collections.abc import Callable
from typing import Any

import numpy as np

import tflite_writer as writer
from random_model import Node, RandomModel, UnsuitableError, Value, require, with_size

# The operators whose names do not follow from ONNX's, and their tables of options.
NAMES = {
    "And": "LOGICAL_AND", "Concat": "CONCATENATION", "GreaterOrEqual": "GREATER_EQUAL",
    "HardSwish": "HARD_SWISH", "LessOrEqual": "LESS_EQUAL", "MatMul": "BATCH_MATMUL",
    "Max": "MAXIMUM", "Min": "MINIMUM", "Mod": "FLOOR_MOD", "Not": "LOGICAL_NOT",
    "Or": "LOGICAL_OR", "Sigmoid": "LOGISTIC", "Where": "SELECT_V2",
}  # fmt: skip
TABLES = {
    "ADD": "Add", "SUB": "Sub", "MUL": "Mul", "DIV": "Div", "BATCH_MATMUL": "BatchMatMul",
    "CONCATENATION": "Concatenation",
}  # fmt: skip


class RandomTflite(RandomModel):
    suffix = ".tflite"
    channel_axis = 3
    index_type = np.int32
    exact_kinds = """
        ABS BATCH_TO_SPACE_ND BROADCAST_TO CAST CEIL CONCATENATION DEPTH_TO_SPACE EXPAND_DIMS FLOOR
        GATHER GATHER_ND MAXIMUM MAX_POOL_2D MINIMUM MIRROR_PAD NEG PACK PAD PADV2 REDUCE_MAX
        REDUCE_MIN RELU RESHAPE RESIZE_NEAREST_NEIGHBOR REVERSE_V2 ROUND SELECT_V2 SIGN SLICE
        SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT STRIDED_SLICE TILE TOPK_V2 TRANSPOSE UNPACK
    """
    arithmetic_kinds = "ADD SUB MUL SUM CUMSUM FLOOR_DIV FLOOR_MOD"

    def name_of(self, kind: str) -> str:
        return NAMES.get(kind, kind.upper())

    def serialize(self, nodes: list[Node], inputs: list[Value], outputs: list[Value]) -> bytes:
        tensors: dict[Value, writer.Tensor] = {}

        def tensor(x: Value) -> writer.Tensor:
            step, zero = x.quantization or (0, 0)
            return tensors.setdefault(
                x, writer.Tensor(x.array, x.role, [step] if step else [], zero)
            )

        operators = []
        for node in nodes:
            fields = {"kind": TABLES.get(node.kind), **node.attributes}
            operands = [tensor(x) if x else None for x in node.operands]
            options = writer.options(**fields) if fields["kind"] else None
            operators.append(
                writer.Operator(node.kind, operands, [tensor(x) for x in node.results], options)
            )
        return writer.serialize_graphs(
            [writer.Graph(operators, [tensor(x) for x in inputs], [tensor(x) for x in outputs])]
        )

    def evaluate(self, model: bytes, inputs: list[Value]) -> list[np.ndarray]:
        try:
            return writer.run_tflite(model, [x.array for x in inputs], reference=True)
        except (RuntimeError, ValueError) as error:
            raise UnsuitableError from error

    def reduce(self, kind: str, x: Value, axes: list[int], keep: bool = True) -> Value:
        name = kind if kind in ("Sum", "Mean") else f"REDUCE_{kind}"
        return self.apply(name, x, axes, kind="Reducer", keepDims=keep)

    def transpose(self, x: Value, order: list[int]) -> Value:
        return self.apply("TRANSPOSE", x, order)

    def pad(self, x: Value, before: list[int], after: list[int], fill: float) -> Value:
        margins = list(zip(before, after, strict=True))
        if fill == 0:
            return self.apply("PAD", x, margins)
        return self.apply("PADV2", x, margins, x.array.dtype.type(fill))

    def cast(self, x: Value, dtype: type) -> Value:
        return self.apply("CAST", x, gives=[dtype])

    def softmax(self, x: Value) -> Value:
        return self.apply("SOFTMAX", x, kind="Softmax", beta=self.usually(1.0, 0.6))

    def activation(self) -> dict[str, Any]:
        choices = [0, 0, writer.RELU, writer.RELU6, writer.RELU_N1_TO_1]
        return {"fusedActivationFunction": self.among(choices)}

    def window(self) -> dict[str, Any]:
        down, across = self.among([[1, 1], self.several(2, 1, 3)])
        return {
            "padding": self.among([writer.SAME, writer.VALID]),
            "strideH": down,
            "strideW": across,
        }

    def convolution(self, x: Value, channels: int, plain: bool = False) -> Callable[[], Value]:
        height, width = self.among([[3, 3], [1, 1], self.several(2, 1, 4)])
        down, across = self.usually([1, 1], self.several(2, 1, 3))
        fields = (
            self.window() | self.activation() | {"dilationHFactor": down, "dilationWFactor": across}
        )
        if plain:
            height, width, fields = 3, 3, self.window() | {"strideH": 1, "strideW": 1}
        name, shape = "CONV_2D", [channels, height, width, x.shape[3]]
        fields["kind"] = "Conv2D"
        if not plain and self.one_in(3):
            multiplier = self.usually(1, 2)
            channels = x.shape[3] * multiplier
            name, shape = "DEPTHWISE_CONV_2D", [1, height, width, channels]
            fields |= {"kind": "DepthwiseConv2D", "depthMultiplier": multiplier}
        depth = height * width * x.shape[3]
        return lambda: self.apply(
            name, x, self.weights(*shape, depth=depth), self.weights(channels), **fields
        )

    def draw_convolution(self) -> Value:
        return self.convolution(self.pick(4), self.size())()

    def draw_transposed_convolution(self) -> Value:
        x, fields, sizes = self.pick(4), self.window(), self.several(2, 1, 4)
        channels = self.between(1, 9)
        shape = [x.shape[0], 0, 0, channels]
        for axis, stride in ((1, fields["strideH"]), (2, fields["strideW"])):
            reach = 1 if fields["padding"] == writer.SAME else sizes[axis - 1]
            shape[axis] = (x.shape[axis] - 1) * stride + reach + self.between(0, stride - 1)
        operands = [shape, self.weights(channels, *sizes, x.shape[3], depth=x.shape[3]), x]
        operands += self.among([[], [self.weights(channels)]])
        fields |= self.activation()
        return self.apply(
            "TRANSPOSE_CONV", *operands, gives=[np.float32], kind="TransposeConv", **fields
        )

    def draw_pooling(self) -> Value:
        height, width = self.several(2, 1, 4)
        fields = self.window() | self.activation() | {"filterHeight": height, "filterWidth": width}
        return self.apply(
            self.word("AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D"),
            self.pick(4),
            kind="Pool2D",
            **fields,
        )

    def draw_fully_connected(self) -> Value:
        x, channels, keeps = self.pick(2), self.size(), self.one_in(2)
        depth = x.shape[-1] * (1 if keeps else self.among([1, x.shape[-2]]))
        operands = [
            self.weights(channels, depth, depth=depth),
            self.among([None, self.weights(channels)]),
        ]
        return self.apply(
            "FULLY_CONNECTED",
            x,
            *operands,
            kind="FullyConnected",
            keepNumDims=keeps,
            **self.activation(),
        )

    def draw_adjoint_product(self) -> Value:
        x, flips = self.pick(2), self.several(2, 0, 1)
        matrix = [x.shape[-1 - flips[0]], self.size()]
        other = self.fresh([*x.shape[:-2], *(matrix[::-1] if flips[1] else matrix)])
        return self.apply("BATCH_MATMUL", x, other, adjX=flips[0], adjY=flips[1])

    def draw_resize(self) -> Value:
        x = self.pick(4)
        aligns, centers = self.among([(0, 0), (1, 0), (0, 1)])
        fields = {"alignCorners": aligns, "halfPixelCenters": centers}
        if self.one_in(2):
            return self.apply(
                "RESIZE_BILINEAR", x, self.several(2, 1, 20), kind="ResizeBilinear", **fields
            )
        # The positions are exact in float32 too, so its ties fall as ours do.
        sizes = [2 ** self.between(0, 4) + aligns for _ in range(2)]
        return self.apply(
            "RESIZE_NEAREST_NEIGHBOR", x, sizes, kind="ResizeNearestNeighbor", **fields
        )

    def draw_activation(self) -> Value:
        x = self.pick()
        choices: list[tuple[str, list[Any], dict[str, Any]]] = [
            (self.word("ELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 SQUARE LOG_SOFTMAX"), [], {}),
            ("GELU", [], {"kind": "Gelu", "approximate": self.one_in(2)}),
            ("LEAKY_RELU", [], {"kind": "LeakyRelu", "alpha": self.among([0.1, 1.5])}),
            ("PRELU", [self.per_channel(x, -1)], {}),
            ("SQUARED_DIFFERENCE", [self.partner(x)], {}),
            (self.word("ADD SUB MUL"), [self.partner(x)], self.activation()),
            (
                "CUMSUM",
                [self.axis(x)],
                {"kind": "Cumsum", "exclusive": self.one_in(2), "reverse": self.one_in(2)},
            ),
        ]
        kind, operands, fields = self.among(choices)
        return self.apply(kind, x, *operands, **fields)

    def draw_integer_arithmetic(self) -> Value:
        x = self.pick(dtype=np.int32)
        y = self.like(x, x.shape[-1:])
        y.array[(y.array == 0) | (y.array == -1)] = 3
        if self.one_in(4):
            return self.reduce("Mean", x, self.axes(x), self.one_in(2))
        return self.apply(self.word("DIV FLOOR_DIV FLOOR_MOD BITWISE_XOR"), x, y)

    def draw_ranking(self) -> Value:
        x = self.pick(exact=True)
        if self.one_in(2):
            return self.apply(
                "TOPK_V2", x, self.between(1, x.shape[-1]), gives=[np.float32, np.int32]
            )
        name, table = self.among([("ARG_MAX", "ArgMax"), ("ARG_MIN", "ArgMin")])
        dtype, code = self.among([(np.int32, writer.INT32), (np.int64, writer.INT64)])
        return self.apply(name, x, self.axis(x), gives=[dtype], kind=table, outputType=code)

    def draw_strided_slice(self) -> Value:
        x = self.pick(dtype=None)
        begins = [self.between(-size, size - 1) for size in x.shape]
        steps = [self.among([1, 1, 2, -1, -2]) for _ in x.shape]
        masks = dict(zip(("beginMask", "endMask"), self.several(2, 0, 2**x.rank - 1), strict=True))
        if self.one_in(3):
            axis = self.between(0, x.rank - 1)
            steps[axis] = 1
            masks = {name: mask & ~(1 << axis) for name, mask in masks.items()}
            masks["shrinkAxisMask"] = 1 << axis
        return self.apply(
            "STRIDED_SLICE",
            x,
            begins,
            self.several(x.rank, -9, 9),
            steps,
            kind="StridedSlice",
            **masks,
        )

    def draw_rearrangement(self) -> Value:
        x = self.pick(dtype=None)
        axis = self.axis(x)
        size = x.shape[axis]
        require(size <= 6)
        margins = [self.several(2, 0, min(n - 1, 2)) for n in x.shape]
        begins = [self.between(0, n - 1) for n in x.shape]
        choices: list[tuple[str, list[Any], dict[str, Any]]] = [
            ("EXPAND_DIMS", [axis], {}),
            ("REVERSE_V2", [[axis % x.rank]], {}),
            ("SLICE", [begins, [self.among([1, -1]) for _ in begins]], {}),
            ("BROADCAST_TO", [[n if n > 1 else self.between(1, 3) for n in [1, *x.shape]]], {}),
            ("MIRROR_PAD", [margins], {"kind": "MirrorPad", "mode": self.between(0, 1)}),
            ("PACK", [self.like(x)], {"kind": "Pack", "valuesCount": 2, "axis": axis}),
            (
                "UNPACK",
                [],
                {"kind": "Unpack", "num": size, "axis": axis, "gives": [x.array.dtype] * size},
            ),
        ]
        kind, operands, fields = self.among(choices)
        return self.apply(kind, x, *operands, **fields)

    def draw_blocks(self) -> Value:
        x = self.pick(4)
        if self.one_in(2):
            name, table = self.among(
                [("SPACE_TO_DEPTH", "SpaceToDepth"), ("DEPTH_TO_SPACE", "DepthToSpace")]
            )
            return self.apply(name, x, kind=table, blockSize=2)
        blocks = self.several(2, 1, 3)
        margins = [
            [n, -(size + n) % block]
            for n, size, block in zip(self.several(2, 0, 2), x.shape[1:3], blocks, strict=True)
        ]
        x = self.apply("SPACE_TO_BATCH_ND", x, blocks, margins)
        x = self.convolution(x, self.size())() if self.one_in(2) else x
        return self.apply("BATCH_TO_SPACE_ND", x, blocks, [self.several(2, 0, 1) for _ in blocks])

    def draw_gather(self) -> Value:
        x = self.pick(dtype=None)
        if self.one_in(3):
            count = self.between(1, x.rank)
            return self.apply(
                "GATHER_ND", x, self.integers([3, count], 0, min(x.shape[:count]) - 1)
            )
        axis = self.between(0, x.rank - 1)
        batch = self.between(0, axis)
        indices = self.integers([*x.shape[:batch], self.between(1, 5)], 0, x.shape[axis] - 1)
        return self.apply("GATHER", x, indices, kind="Gather", axis=axis, batchDims=batch)

    def quantized(self, x: Value, step: float) -> Value:
        x.quantization = step, self.between(-20, 20)
        return x

    def draw_quantized_operator(self) -> Value:
        """Its result may be one step off, so nothing reads that."""
        x = self.quantized(self.fresh(self.sizes(4), np.int8), self.dice.uniform(0.01, 0.05))
        result = self.quantized(
            Value(np.zeros((), np.int8), "result"), self.dice.uniform(0.05, 0.2)
        )
        if self.one_in(2):
            other = self.quantized(
                self.like(x, with_size(x.shape, 1, 1)), self.dice.uniform(0.01, 0.05)
            )
            return self.apply(
                self.word("ADD SUB MUL"), x, other, gives=[result], **self.activation()
            )
        assert x.quantization
        channels = self.size()
        filters = self.integers(
            [channels, *self.several(2, 1, 3), x.shape[3]], -127, 127, np.int8, "constant"
        )
        bias = self.fresh([channels], np.int32, "constant")
        filters.quantization, bias.quantization = (2**-8, 0), (x.quantization[0] * 2**-8, 0)
        fields = self.window() | self.activation()
        return self.apply("CONV_2D", x, filters, bias, gives=[result], kind="Conv2D", **fields)
