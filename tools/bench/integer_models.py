#!/usr/bin/env python3
"""Times torchvision's models, quantized to int8 by ONNX Runtime, beside their floats in fp16.

Both get seeded weights. An error is the relative L2 distance from ONNX Runtime's result on the
quantized model, unoptimized. Needs torch, torchvision, onnx, onnxruntime and an NVIDIA GPU.
"""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import quantization

from against_cudnn import Case, Ingot, export
from zoo import make_network


class OneSample(quantization.CalibrationDataReader):
    def __init__(self, feeds: dict[str, np.ndarray]) -> None:
        self.samples = iter([feeds])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.samples, None)


def quantize(floats: Case, folder: Path, per_channel: bool) -> float:
    """Writes the model, its input and its output. Gives how far that is from the floats' output."""
    folder.mkdir(exist_ok=True)
    images = np.load(floats.folder / "input.npy")
    source = floats.folder / "model.onnx"
    feeds = {onnxruntime.InferenceSession(source).get_inputs()[0].name: images}
    model = folder / "model.onnx"
    quantization.quantize_static(source, model, OneSample(feeds), per_channel=per_channel)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    expected = onnxruntime.InferenceSession(model, options).run(None, feeds)[0]
    np.save(folder / "input.npy", images)
    np.save(folder / "expected.npy", expected)
    difference = np.load(floats.folder / "expected.npy") - expected
    return float(np.linalg.norm(difference) / np.linalg.norm(expected))


def compare(arguments: argparse.Namespace, folder: Path) -> bool:
    ingot = Ingot(arguments.ingot, arguments.tune)
    rows = []
    compiling = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for model in arguments.models:
            floats = Case(model, "fp16", arguments.batch, folder / model)
            export(make_network(model), floats)
            compiling.append(pool.submit(ingot.compile, floats))
            noise = quantize(floats, folder / f"{model}_int8", not arguments.per_tensor)
            for precision in arguments.precisions:
                case = Case(model, precision, arguments.batch, folder / f"{model}_int8")
                compiling.append(pool.submit(ingot.compile, case))
                rows.append((floats, case, noise))
    for each in compiling:
        each.result()

    print("| Model | `--precision` | int8, ms | Floats in fp16, ms | Ratio | Error | Of floats |")
    print("|---" * 7 + "|")
    all_right = True
    for floats, case, noise in rows:
        ours, halves = (
            json.loads(ingot.call("bench", each.plan, "--json"))["median_ms"]
            for each in (case, floats)
        )
        # A code that rounds the other way changes later ones, up to quantizing's own noise.
        error = ingot.error(case)
        all_right &= error < 1.5 * noise
        print(
            f"| {case.model} | {case.precision} | {ours:.3f} | {halves:.3f} "
            f"| {ours / halves:.2f} | {error:.3f} | {noise:.3f} |",
            flush=True,
        )
    return all_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ingot", help="the ingot command")
    parser.add_argument("models", nargs="*", default=["resnet50", "mobilenet_v2"])
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--per-tensor", action="store_true", help="one scale for a layer's weights")
    parser.add_argument("--precisions", nargs="+", default=["fp32"], choices=["fp32", "fp16"])
    parser.add_argument("--tune", default="fast", choices=["off", "fast", "full"])
    parser.add_argument("--jobs", type=int, default=1, help="more disturbs the tuner's timings")
    parser.add_argument("--keep", type=Path, help="an existing folder for models and plans")
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        if compare(arguments, arguments.keep or Path(scratch)):
            return 0
    print("An output is wrong: see the Error column.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
