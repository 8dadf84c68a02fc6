"""What the package's tests share."""

import ctypes
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper

ROOT = Path(__file__).absolute().parents[4]
DIGITS = ROOT / "testdata/digits.tflite"
PIXELS = np.load(ROOT / "testdata/digits_input.npy")
EXPECTED = np.load(ROOT / "testdata/digits_expected.npy")
DEVICES = ["cl:pocl", "gl"]

Ports = dict[str, tuple[str, list[int | str]]]
_ONNX_TYPES = {
    "float32": 1,
    "uint8": 2,
    "int8": 3,
    "int32": 6,
    "int64": 7,
    "bool": 9,
    "float16": 10,
    "float64": 11,
}


def onnx_model(inputs: Ports, outputs: list[str], *nodes: Any) -> bytes:
    """Each input is a dtype and a shape, and each node an operator, its inputs and its output.

    A dict of attributes may follow those.
    """
    first_dtype, _ = next(iter(inputs.values()))  # The outputs have it too.
    graph = helper.make_graph(
        [
            helper.make_node(kind, operands, [result], result, **dict(*attributes))
            for kind, operands, result, *attributes in nodes
        ],
        "test",
        [
            helper.make_tensor_value_info(name, _ONNX_TYPES[dtype], shape)
            for name, (dtype, shape) in inputs.items()
        ],
        [helper.make_tensor_value_info(name, _ONNX_TYPES[first_dtype], None) for name in outputs],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def check_digit(outputs: dict[str, np.ndarray], tolerance: float = 1e-5) -> None:
    (scores,) = outputs.values()
    assert (scores.dtype, scores.shape) == (np.float32, EXPECTED.shape)
    np.testing.assert_allclose(scores, EXPECTED, rtol=0, atol=tolerance)


def start_script(code: str, **streams: Any) -> subprocess.Popen[str]:
    """Another interpreter, which has imported ingot and this module's names."""
    prelude = f"import os, sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    prelude += "import ingot\nfrom python_support import *\n"
    command = [sys.executable, "-B", "-c", prelude + textwrap.dedent(code)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(command, text=True, **streams)


def finish(process: subprocess.Popen[str]) -> str:
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output


def allocated_bytes() -> int:
    """What malloc has handed out. Resident memory also grows in steps that are no leak."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    fields = [("counts", ctypes.c_size_t * 10)]
    mallinfo.restype = type("Mallinfo", (ctypes.Structure,), {"_fields_": fields})
    counts = mallinfo().counts
    mapped, in_arenas = counts[4], counts[7]
    return int(mapped + in_arenas)
