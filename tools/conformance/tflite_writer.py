"""Writes TFLite models of a few operators, exactly as given, and runs TFLite on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import flatbuffers
import numpy as np

from cases import floats

# The saved cases need TensorFlow's converter, and so use its copy of the runtime.
if find_spec("tensorflow"):
    from tensorflow.lite.python import schema_py_generated as schema
    from tensorflow.lite.python.interpreter import Interpreter, OpResolverType
else:
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
INT32, INT64 = 2, 4


@dataclass
class Tensor:
    """An operand with its values, or a result with only the type of `values`."""

    values: np.ndarray
    role: str = "input"  # Or "constant", "variable" or "result".
    scales: Sequence[float] = ()
    zero_point: int = 0
    axis: int = 0
    four_bits: bool = False


def constant(values: Any, **quantization: Any) -> Tensor:
    """Python's own numbers become int32 or float32."""
    array = np.asarray(values)
    if not isinstance(values, np.ndarray | np.generic):
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
    return Tensor(array, "constant", **quantization)


def result(dtype: Any, **quantization: Any) -> Tensor:
    return Tensor(np.zeros((), dtype), "result", **quantization)


def state(*shape: int) -> Tensor:
    return Tensor(np.zeros(shape, np.float32), "variable")


def options(kind: str, **fields: Any) -> Any:
    table = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        getattr(table, name)  # Fails for a field that the table lacks.
        setattr(table, name, value)
    return table


@dataclass
class Operator:
    name: str
    operands: Sequence[Tensor | None]
    results: Sequence[Tensor]
    options: Any = None  # Bytes for a custom operator.
    callees: Sequence["Operator"] = field(default_factory=list)  # Become subgraphs 1, 2, ...

    def inputs(self) -> list[Tensor]:
        return [tensor for tensor in self.operands if tensor and tensor.role == "input"]


@dataclass
class Graph:
    operators: Sequence[Operator]
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]


Cases = Iterator[Operator]


def op(name: str, /, *operands: Any, gives: Any = None, count: int = 1, **fields: Any) -> Operator:
    """Arrays are inputs, and Python's own numbers and lists are constants.

    `gives` lists the results or their types; the default is `count` like the first input.
    The field `kind` names the table of options that has the other fields.
    """
    tensors = [
        x
        if x is None or isinstance(x, Tensor)
        else Tensor(x)
        if isinstance(x, np.ndarray)
        else constant(x)
        for x in operands
    ]
    operator = Operator(name, tensors, [], options(**fields) if fields else None)
    if gives is None:
        like = operator.inputs()[0]
        gives = [
            result(like.values.dtype, scales=like.scales, zero_point=like.zero_point)
            for _ in range(count)
        ]
    operator.results = [x if isinstance(x, Tensor) else result(x) for x in gives]
    return operator


def weights(*shape: int) -> Tensor:
    return constant(floats(*shape, low=-0.5, high=0.5))


def store_tensor(model: Any, tensor: Tensor, name: str) -> Any:
    stored = schema.TensorT()
    stored.name, stored.shape = name, list(tensor.values.shape)
    type_name = "int4" if tensor.four_bits else tensor.values.dtype.name
    stored.type = getattr(schema.TensorType, type_name.upper())
    stored.isVariable = tensor.role == "variable"
    if len(tensor.scales) > 0:
        stored.quantization = schema.QuantizationParametersT()
        stored.quantization.scale = list(tensor.scales)
        stored.quantization.zeroPoint = [tensor.zero_point] * len(tensor.scales)
        stored.quantization.quantizedDimension = tensor.axis
    if tensor.role == "constant":
        data = np.frombuffer(tensor.values.tobytes(), np.uint8)
        stored.buffer = len(model.buffers)
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = (data[::2] & 15) | (data[1::2] << 4) if tensor.four_bits else data
    return stored


def store_operator(model: Any, operator: Operator) -> Any:
    code = schema.OperatorCodeT()
    is_custom = isinstance(operator.options, bytes)
    code.builtinCode = getattr(schema.BuiltinOperator, "CUSTOM" if is_custom else operator.name)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    code.version = 2 if operator.name == "BROADCAST_TO" else 1  # It has no version 1.
    stored = schema.OperatorT()
    stored.opcodeIndex = len(model.operatorCodes)
    model.operatorCodes.append(code)
    if is_custom:
        code.customCode, stored.customOptions = operator.name, list(operator.options)
    elif operator.options:
        kind = type(operator.options).__name__.removesuffix("T")
        if hasattr(schema.BuiltinOptions, kind):
            stored.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            stored.builtinOptions = operator.options
        else:
            stored.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
            stored.builtinOptions2 = operator.options
    return stored


def store_subgraph(model: Any, graph: Graph) -> Any:
    used = [t for operator in graph.operators for t in [*operator.operands, *operator.results]]
    tensors = {id(t): t for t in [*graph.inputs, *used] if t}

    def indices(listed: Sequence[Tensor | None]) -> list[int]:
        return [list(tensors).index(id(tensor)) if tensor else -1 for tensor in listed]

    subgraph = schema.SubGraphT()
    subgraph.tensors = [store_tensor(model, t, f"t{i}") for i, t in enumerate(tensors.values())]
    subgraph.operators = [store_operator(model, operator) for operator in graph.operators]
    for stored, operator in zip(subgraph.operators, graph.operators, strict=True):
        stored.inputs, stored.outputs = indices(operator.operands), indices(operator.results)
    subgraph.inputs, subgraph.outputs = indices(graph.inputs), indices(graph.outputs)
    return subgraph


def serialize(operator: Operator) -> bytes:
    operators = [operator, *operator.callees]
    return serialize_graphs([Graph([each], each.inputs(), each.results) for each in operators])


def serialize_graphs(graphs: Sequence[Graph]) -> bytes:
    model = schema.ModelT()
    model.version, model.operatorCodes, model.buffers = 3, [], [schema.BufferT()]
    model.subgraphs = [store_subgraph(model, graph) for graph in graphs]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def run_tflite(model: bytes, inputs: list[np.ndarray], reference: bool) -> list[np.ndarray]:
    kinds = OpResolverType
    kernels = kinds.BUILTIN_REF if reference else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=kernels)
    for port, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.resize_tensor_input(port["index"], values.shape)
    interpreter.allocate_tensors()
    for port, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(port["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]
