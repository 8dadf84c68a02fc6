"""Writes ONNX models that each have one extreme number, for the fuzzer to start from.

libFuzzer seldom finds these itself: a longer number changes the length of every message around it.

Usage: extreme_seeds.py OUTPUT_FOLDER MODEL...
"""

import sys
from collections.abc import Iterator, MutableSequence, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

INTEGERS = [0, -1, 2**31 - 1, 2**63 - 1, -(2**63)]
FLOATS = [0, 1e30, float("nan")]
LONGEST_LIST = 8


def with_constant_settings(path: Path) -> onnx.ModelProto:
    """ONNX's node tests make inputs of shapes and axes, which the importer refuses."""
    model = onnx.load(str(path))
    for index, port in list(enumerate(model.graph.input))[1:]:
        data = path.parent / "test_data_set_0" / f"input_{index}.pb"
        if data.exists() and port.type.tensor_type.elem_type:
            tensor = onnx.load_tensor(str(data))
            tensor.name = port.name
            if np.prod(tensor.dims) <= LONGEST_LIST:
                model.graph.initializer.append(tensor)
    return model


def vary(numbers: MutableSequence[Any], extremes: Sequence[float]) -> Iterator[None]:
    """Changes the first and the last in place, pausing at each change."""
    for index in {0, len(numbers) - 1} if len(numbers) else ():
        usual = numbers[index]
        for numbers[index] in extremes:
            yield
        numbers[index] = usual


def variations(graph: onnx.GraphProto) -> Iterator[None]:
    yield
    for attribute in (each for node in graph.node[:2] for each in node.attribute):
        yield from vary(attribute.ints, INTEGERS)
        if attribute.type == onnx.AttributeProto.INT:
            usual = attribute.i
            for attribute.i in INTEGERS:
                yield
            attribute.i = usual
    for tensor in graph.initializer:
        is_float = tensor.data_type == onnx.TensorProto.FLOAT
        is_short = np.prod(tensor.dims) <= LONGEST_LIST
        if is_short and (is_float or tensor.data_type == onnx.TensorProto.INT64):
            numbers: Any = tensor.float_data if is_float else tensor.int64_data
            numbers[:] = numpy_helper.to_array(tensor).ravel().tolist()
            tensor.ClearField("raw_data")
            yield from vary(numbers, FLOATS if is_float else INTEGERS)


def main(folder: Path, paths: list[Path]) -> None:
    forms = set()
    for path in paths:
        model = with_constant_settings(path)
        node = model.graph.node[0]
        form = (node.op_type, len(node.input), *sorted(each.name for each in node.attribute))
        if form in forms or model.ByteSize() > 8192:
            continue
        forms.add(form)
        for number, _ in enumerate(variations(model.graph)):
            (folder / f"{path.parent.name}_{number}").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(word) for word in sys.argv[2:]])
