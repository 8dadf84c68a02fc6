#!/usr/bin/env python3
"""Times float32 .onnx models of fixed shape on PoCL and on ONNX Runtime's CPU provider.

Usage: against_onnxruntime.py INGOT MODEL...
Both use every core. Needs onnxruntime.
"""

import json
import statistics
import subprocess
import sys
import timeit

import numpy as np
import onnxruntime

RUNS = 15


def time_ingot(ingot: str, model: str) -> float:
    command = [ingot, "bench", model, "--device", "cl:pocl", "--runs", str(RUNS), "--json"]
    return float(json.loads(subprocess.check_output(command))["median_ms"])


def time_onnxruntime(model: str) -> float:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    random = np.random.default_rng(0)
    inputs = {port.name: random.random(port.shape, np.float32) for port in session.get_inputs()}
    seconds = timeit.repeat(lambda: session.run(None, inputs), number=1, repeat=RUNS + 1)
    return 1e3 * statistics.median(seconds[1:])


def main() -> int:
    if len(sys.argv) < 3:
        print(__doc__, file=sys.stderr)
        return 2
    print("| Model | Ingot on PoCL, ms | ONNX Runtime, ms |\n|---|---|---|")
    for model in sys.argv[2:]:
        ours, theirs = time_ingot(sys.argv[1], model), time_onnxruntime(model)
        print(f"| {model} | {ours:.1f} | {theirs:.1f} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
