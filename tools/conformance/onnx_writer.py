"""Writes ONNX models of a few operators, and runs ONNX Runtime on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from cases import floats

MICROSOFT = "com.microsoft"


@dataclass
class Case:
    name: str
    model: Any
    inputs: list[np.ndarray]
    # For a form that ONNX Runtime has only on a GPU: the same results, by forms that it can run.
    expected: list[np.ndarray] | None = None


Cases = Iterator[Case]


def constant(values: Any) -> Any:
    """Python's own numbers become int64 or float32."""
    array = np.asarray(values)
    return numpy_helper.from_array(array.astype(np.float32) if array.dtype == np.float64 else array)


def op(name: str, /, *operands: Any, opset: int = 21, count: int = 1, **attributes: Any) -> Case:
    """Arrays are inputs, None is absent, and the rest are initializers."""
    names = ["" if x is None else f"x{index}" for index, x in enumerate(operands)]
    outputs = [f"y{index}" for index in range(count)]
    node = helper.make_node(name, names, outputs, **attributes)
    graph = helper.make_graph([node], name, [], [onnx.ValueInfoProto(name=y) for y in outputs])
    for label, x in zip(names, operands, strict=True):
        if isinstance(x, np.ndarray):
            data_type = helper.np_dtype_to_tensor_dtype(x.dtype)
            graph.input.append(helper.make_tensor_value_info(label, data_type, x.shape))
        elif x is not None:
            graph.initializer.append(x if isinstance(x, onnx.TensorProto) else constant(x))
            graph.initializer[-1].name = label
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid(MICROSOFT, 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return Case(name, model, [x for x in operands if isinstance(x, np.ndarray)])


def parsed(name: str, text: str, *inputs: np.ndarray) -> Case:
    header = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'
    return Case(name, onnx.parser.parse_model(header + text), list(inputs))


def weights(*shape: int) -> Any:
    return constant(floats(*shape, low=-0.5, high=0.5))


def run_onnx(case: Case) -> list[np.ndarray]:
    if case.expected is not None:
        return case.expected
    session = onnxruntime.InferenceSession(case.model.SerializeToString())
    names = [port.name for port in session.get_inputs()]
    return session.run(None, dict(zip(names, case.inputs, strict=True)))
