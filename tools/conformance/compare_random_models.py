"""Compares Ingot with ONNX Runtime and LiteRT on random models: ONNX for even seeds, else TFLite.

Needs the ingot package, onnx, onnxruntime and ai-edge-litert. tools/test_random_models.sh has them.
"""

import argparse
import faulthandler
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import ingot
from cases import new_case, save_tensors
from random_model import RandomModel, UnsuitableError, Value
from random_onnx import RandomOnnx
from random_tflite import RandomTflite

OPTIONS: list[dict[str, Any]] = [{}, {}, {}, {"fuse": False}, {"storage": "texture"}]


def difference(got: np.ndarray, expected: np.ndarray, tolerance: float) -> str | None:
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"{got.dtype} {got.shape}, not {expected.dtype} {expected.shape}"
    is_right = got == expected
    if tolerance > 0:
        is_right = np.abs(got.astype(np.float64) - expected) <= tolerance
    wrong = np.flatnonzero(~is_right)
    if wrong.size == 0:
        return None
    at = wrong[0]
    return f"{got.flat[at]} at {at}, not {expected.flat[at]} ({wrong.size} of {got.size} differ)"


def origin(model: RandomModel, output: Value) -> str:
    node = next(node for node in model.nodes if output in node.results)
    return f"{node.kind}{[x.shape for x in node.operands if x]} {node.attributes}"


def open_an_axis(model: RandomModel) -> int | None:
    """Declares an axis of an input as the symbol "n", and gives its size."""
    axes = [(x, axis) for x in model.inputs for axis, size in enumerate(x.shape) if size > 1]
    if not axes:
        return None
    x, axis = model.among(axes)
    x.open_axis = axis
    return x.shape[axis]


def run(
    file: bytes, model: RandomModel, device: ingot.Device, options: dict[str, Any]
) -> list[np.ndarray]:
    session = ingot.compile(file, device, tune="off", cache=False, **options).session()
    return list(session.run([x.array for x in model.inputs]).values())


def compare(seed: int, device: ingot.Device, keep: Path | None) -> str | None:
    """Gives what went wrong, if anything."""
    model = (RandomTflite if seed % 2 else RandomOnnx)(seed)
    options = model.among(OPTIONS) | {"max_computed_size": 8}
    size = open_an_axis(model) if seed % 8 == 0 else None
    if size:
        options = options | {"dims": {"n": (model.between(2, size), size + model.between(1, 9))}}
    file = model.serialize(model.nodes, model.inputs, model.outputs)
    try:
        expected = model.evaluate(file, model.inputs)
    except UnsuitableError:
        # ONNX Runtime infers shapes by ONNX's text, which its own kernels may contradict.
        return compare(seed + 2**32, device, keep)
    try:
        try:
            outputs = run(file, model, device, options)
        except ingot.Error as error:
            # Some sizes must be fixed, and the refusal says so.
            if not size or "--dim" not in str(error):
                raise
            outputs = run(file, model, device, options | {"dims": {"n": size}})
        results = zip(model.outputs, outputs, expected, strict=True)
        faults = [
            f"{origin(model, output)} gives {fault}"
            for output, got, right in results
            if (fault := difference(got, right, output.tolerance))
        ]
    except ingot.Error as error:
        faults = [str(error)]
    if faults and keep:
        folder = new_case(keep, str(seed))
        (folder / f"model{model.suffix}").write_bytes(file)
        save_tensors(folder, [x.array for x in model.inputs], expected)
    return f"{options} {faults[0]}" if faults else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="gl")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=np.inf, help="stop early after this time")
    parser.add_argument(
        "--keep", type=Path, help="a folder for failures, which run_cases.py replays"
    )
    arguments = parser.parse_args()

    faulthandler.enable()
    device = ingot.Device(arguments.device)
    deadline = time.monotonic() + arguments.seconds
    passed = failed = 0
    for seed in range(arguments.first, arguments.first + arguments.count):
        if time.monotonic() > deadline:
            break
        if fault := compare(seed, device, arguments.keep):
            print(f"Seed {seed}: {fault}", flush=True)
        passed, failed = passed + (not fault), failed + bool(fault)
    print(f"{passed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
