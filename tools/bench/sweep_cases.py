"""The operators and awkward shapes that sweep.py times, as parts of an ONNX model."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Shape = tuple[int, ...]
M = 1 << 20


class Model:
    """Holds many cases. They share inputs of equal size, and each node has its case's name."""

    def __init__(self, floats: type) -> None:
        self.floats = floats
        self.case = ""
        self.inputs: dict[str, np.ndarray] = {}
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.outputs: list[str] = []
        self.random = np.random.default_rng(0)

    def add(self, case: str, build: "Build") -> None:
        self.case = case
        self.outputs.append(build(self))

    def op(self, kind: str, *inputs: Any, result: int = 0, **attributes: Any) -> str:
        """An input that is not a name becomes a constant."""
        name = f"<{self.case}>{len(self.nodes)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        results = [f"{name}.{i}" for i in range(2 if kind == "TopK" else 1)]
        self.nodes.append(helper.make_node(kind, names, results, name, **attributes))
        return results[result]

    def constant(self, values: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def weights(self, *shape: int) -> np.ndarray:
        return (self.random.random(shape, np.float32) - 0.5).astype(self.floats)

    def input(self, shape: Shape, channels_last: bool = False, which: str = "x") -> str:
        """With `channels_last`, axis 1 lies innermost, as it does after a convolution."""
        name = f"{which}{math.prod(shape)}"
        if name not in self.inputs:
            self.inputs[name] = self.weights(math.prod(shape))
        if not channels_last:
            return self.op("Reshape", name, shape)
        stored = self.op("Reshape", name, (shape[0], *shape[2:], shape[1]))
        return self.op("Transpose", stored, perm=[0, len(shape) - 1, *range(1, len(shape) - 1)])

    def indices(self, shape: Shape, limit: int) -> str:
        name = f"i{math.prod(shape)}_{limit}"
        if name not in self.inputs:
            self.inputs[name] = self.random.integers(limit, size=math.prod(shape))
        return self.op("Reshape", name, shape)

    def finish(self) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "sweep", inputs, outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


Build = Callable[[Model], str]
Cases = Iterator[tuple[str, Build]]


def text(shape: Shape) -> str:
    return "x".join(map(str, shape))


def layout(channels_last: bool) -> str:
    return " nhwc" if channels_last else ""


def along(kind: str, shape: Shape, axis: int, m: Model) -> str:
    x = m.input(shape)
    if kind == "sum":
        return m.op("ReduceSum", x, [axis])
    if kind == "softmax":
        return m.op("Softmax", x, axis=axis)
    if kind == "scan":
        return m.op("CumSum", x, axis)
    if kind == "argmax":
        return m.op("ArgMax", x, axis=axis)
    return m.op("LayerNormalization", x, m.weights(*shape[axis:]), axis=axis)


def top(shape: Shape, count: int, m: Model) -> str:
    return m.op("TopK", m.input(shape), [count], result=1)


def rows() -> Cases:
    by_rows = [(1, 8 * M), (64, M // 8), (2039, 4099), (M // 8, 64), (2 * M, 3)]
    by_columns = [(2 * M, 3), (M // 8, 64), (2039, 4099), (3, 2 * M)]
    for kind in ("sum", "softmax", "norm", "scan", "argmax"):
        for shape in by_rows:
            yield f"{kind} rows {text(shape)}", partial(along, kind, shape, 1)
        for shape in by_columns if kind != "norm" else []:
            yield f"{kind} columns {text(shape)}", partial(along, kind, shape, 0)
    for shape, count in [
        ((1, 128256), 50),
        ((1, M), 1000),
        ((64, M // 8), 10),
        ((8192, 1024), 5),
        ((M // 8, 64), 8),
        ((1, 16384), 16384),
        ((2048, 512), 512),
    ]:
        yield f"top {count} of {text(shape)}", partial(top, shape, count)


def on_picture(kind: str, shape: Shape, last: bool, attributes: dict[str, Any], m: Model) -> str:
    x = m.input(shape, last)
    if kind == "InstanceNormalization":
        return m.op(kind, x, m.weights(shape[1]), m.weights(shape[1]))
    if kind == "Resize":
        rest = {key: value for key, value in attributes.items() if key != "sizes"}
        return m.op(kind, x, "", "", (*shape[:2], *attributes["sizes"]), **rest)
    return m.op(kind, x, **attributes)


def pictures() -> Cases:
    def window(size: int, stride: int) -> dict[str, Any]:
        pad = size // 2 if stride < size else 0
        return {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [pad] * 4}

    deep, color, gray = (2, 64, 256, 256), (1, 3, 1080, 1920), (1, 1, 2048, 2048)
    table: list[tuple[str, str, Shape, dict[str, Any]]] = [
        ("global pool", "GlobalAveragePool", deep, {}),
        ("global pool", "GlobalAveragePool", color, {}),
        ("instance norm", "InstanceNormalization", deep, {}),
        ("instance norm", "InstanceNormalization", color, {}),
        ("max pool 3/2", "MaxPool", deep, window(3, 2)),
        ("max pool 3/1", "MaxPool", color, window(3, 1)),
        ("max pool 13/1", "MaxPool", deep, window(13, 1)),
        ("average pool 31/1", "AveragePool", gray, window(31, 1)),
        ("average pool 64/64", "AveragePool", deep, window(64, 64)),
        ("resize nearest up", "Resize", (2, 64, 128, 128), {"sizes": (256, 256)}),
        ("resize linear up", "Resize", (1, 21, 65, 65), {"sizes": (513, 513), "mode": "linear"}),
        ("resize cubic", "Resize", color, {"sizes": (1440, 2560), "mode": "cubic"}),
        ("resize linear", "Resize", gray, {"sizes": (3001, 3001), "mode": "linear"}),
        ("resize smooth", "Resize", color, {"sizes": (224, 224), "mode": "linear", "antialias": 1}),
        ("depth to space", "DepthToSpace", deep, {"blocksize": 2, "mode": "CRD"}),
        ("space to depth", "SpaceToDepth", color, {"blocksize": 2}),
    ]
    for name, kind, shape, attributes in table:
        for last in (False, True) if shape[1] > 1 else (False,):
            build = partial(on_picture, kind, shape, last, attributes)
            yield f"{name} {text(shape)}{layout(last)}", build


def transpose(shape: Shape, order: Shape, m: Model) -> str:
    return m.op("Transpose", m.input(shape), perm=order)


def gather(shape: Shape, axis: int, count: int, m: Model) -> str:
    return m.op("Gather", m.input(shape), m.indices((count,), shape[axis]), axis=axis)


def scatter(shape: Shape, axis: int, count: int, how: str, m: Model) -> str:
    updates = (*shape[:axis], count, *shape[axis + 1 :])
    inputs = m.input(shape), m.indices(updates, shape[axis]), m.input(updates, which="y")
    return m.op("ScatterElements", *inputs, axis=axis, reduction=how)


def scatter_rows(shape: Shape, count: int, how: str, m: Model) -> str:
    indices = m.indices((count, 1), shape[0]) if how != "fixed" else 2 * np.arange(count)[:, None]
    updates = m.input((count, *shape[1:]), which="y")
    reduction = "none" if how == "fixed" else how
    return m.op("ScatterND", m.input(shape), indices, updates, reduction=reduction)


def movement() -> Cases:
    orders: list[tuple[Shape, Shape]] = [
        ((2039, 4099), (1, 0)),
        ((2 * M, 3), (1, 0)),
        ((3, 2 * M), (1, 0)),
        ((M // 8, 8, 8), (0, 2, 1)),
        ((1024, 2048, 3), (1, 0, 2)),
        ((32, 64, 64, 64), (3, 2, 1, 0)),
    ]
    for shape, order in orders:
        yield f"transpose {text(shape)} to {text(order)}", partial(transpose, shape, order)
    for shape, axis, count in [
        ((8192, 1024), 0, 8192),
        ((2 * M, 3), 0, 2 * M),
        ((8 * M,), 0, 2 * M),
        ((2039, 4099), 1, 4099),
    ]:
        yield f"gather {count} on {axis} of {text(shape)}", partial(gather, shape, axis, count)
    for shape, axis, count, how in [
        ((M,), 0, M, "none"),
        ((M,), 0, M, "add"),
        ((256,), 0, M, "add"),
        ((8 * M,), 0, 100, "none"),
        ((8192, 1024), 1, 32, "none"),
        ((8192, 1024), 1, 1024, "max"),
    ]:
        name = f"scatter {how} {count} on {axis} of {text(shape)}"
        yield name, partial(scatter, shape, axis, count, how)
    for how in ("none", "add", "fixed"):
        yield f"scatter {how} 32768 rows", partial(scatter_rows, (M // 8, 64), 32768, how)
    odd, color = (2039, 4099), (2 * M, 3)
    yield "add column 2039x4099", lambda m: m.op("Add", m.input(odd), m.input((2039, 1)))
    yield "add row 2097152x3", lambda m: m.op("Add", m.input(color), m.input((3,)))
    yield "erf 2039x4099", lambda m: m.op("Erf", m.input(odd))
    yield "pad 2039x4099", lambda m: m.op("Pad", m.input(odd), [3, 3, 3, 3], mode="reflect")
    yield "tile 2097152x1", lambda m: m.op("Tile", m.input((2 * M, 1)), [1, 3])
    yield "slice 2097152x3", lambda m: m.op("Slice", m.input(color), [2], [-4], [1], [-1])
    yield "concat 3+1", lambda m: m.op("Concat", m.input(color), m.input((2 * M, 1)), axis=1)


def product(left: Shape, right: Shape, m: Model) -> str:
    other = m.weights(*right) if len(right) == 2 else m.input(right, which="y")
    return m.op("MatMul", m.input(left), other)


def convolution(shape: Shape, outputs: int, size: int, stride: int, groups: int, m: Model) -> str:
    rank = len(shape) - 2
    weights = m.weights(outputs, shape[1] // groups, *[size] * rank)
    windows: dict[str, Any] = {
        "strides": [stride] * rank,
        "pads": [size // 2] * 2 * rank,
        "group": groups,
    }
    result = m.op("Conv", m.input(shape, channels_last=True), weights, **windows)
    return m.op("Transpose", result, perm=[0, *range(2, rank + 2), 1])


def attention(heads: int, queries: int, keys: int, depth: int, m: Model) -> str:
    turned = m.op("Transpose", m.input((heads, keys, depth), which="k"), perm=[0, 2, 1])
    weights = m.op("Softmax", m.op("MatMul", m.input((heads, queries, depth)), turned))
    return m.op("MatMul", weights, m.input((heads, keys, depth), which="v"))


def products() -> Cases:
    sides: list[tuple[Shape, Shape]] = [
        ((64, M // 8), (M // 8, 64)),
        ((1, M), (M, 8)),
        ((2 * M, 3), (3, 3)),
        ((8192, 1024), (1024, 1)),
        ((1023, 1025), (1025, 1027)),
        ((16, 4096), (4096, 4096)),
        ((M // 2, 4, 4), (M // 2, 4, 4)),
        ((512, 49, 32), (512, 32, 49)),
    ]
    for left, right in sides:
        yield f"product {text(left)} by {text(right)}", partial(product, left, right)
    layers: list[tuple[Shape, int, int, int, int]] = [
        ((1, 3, 1080, 1920), 3, 3, 1, 1),
        ((1, 1, 2048, 2048), 1, 15, 1, 1),
        ((8, 3, 224, 224), 64, 7, 2, 1),
        ((2, 64, 256, 256), 3, 3, 1, 1),
        ((1, 512, 7, 7), 512, 7, 1, 1),
        ((8, 128, 56, 56), 128, 3, 1, 32),
        ((8, 128, 56, 56), 128, 31, 1, 128),
        ((1, 3, 1080, 1920), 3, 5, 1, 3),
        ((1, 1, 160000), 512, 400, 160, 1),
        ((1, 16, 32, 64, 64), 16, 3, 1, 1),
    ]
    for layer in layers:
        shape, outputs, size, stride, groups = layer
        name = f"convolution {size}/{stride} {text(shape)} to {outputs} in {groups}"
        yield name, partial(convolution, *layer)
    for sizes in [(1, 4096, 4096, 512), (8, 16, 16384, 64), (4096, 49, 49, 32), (8, 4096, 77, 40)]:
        yield f"attention {text(sizes)}", partial(attention, *sizes)


def all_cases() -> dict[str, Build]:
    return dict([*rows(), *pictures(), *movement(), *products()])
