#!/usr/bin/env python3
"""Times float32 .onnx models of fixed shape on PoCL and on ONNX Runtime's CPU provider.

The two take turns, and each one's best round counts, so other work on the machine matters little.
Needs onnxruntime.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnxruntime

RUNS = 7


def compare(model: Path, folder: Path, options: argparse.Namespace) -> str:
    environment = os.environ | {"POCL_MAX_PTHREAD_COUNT": str(options.threads)}

    def ingot(*words: str | Path) -> bytes:
        return subprocess.check_output([options.ingot, *words, "--device=cl:pocl"], env=environment)

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    session = onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])
    random = np.random.default_rng(0)
    inputs = {port.name: random.random(port.shape, np.float32) for port in session.get_inputs()}
    np.savez(folder / "inputs.npz", **inputs)

    plan = folder / "model.ingot"
    ingot("compile", model, "-o", plan, "--tune", options.tune, "--no-cache")
    ingot("run", plan, "-i", folder / "inputs.npz", "-o", folder)
    expected = session.run(None, inputs)[0]
    error = np.linalg.norm(np.load(folder / "output_0.npy") - expected) / np.linalg.norm(expected)

    ours, theirs = [], []
    for _ in range(options.rounds):
        ours.append(json.loads(ingot("bench", plan, f"--runs={RUNS}", "--json"))["median_ms"])
        seconds = timeit.repeat(lambda: session.run(None, inputs), number=1, repeat=RUNS)
        theirs.append(1e3 * statistics.median(seconds))
    ratio = min(ours) / min(theirs)
    return f"| {model.stem} | {min(ours):.1f} | {min(theirs):.1f} | {ratio:.2f} | {error:.1e} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ingot", type=Path, help="the command, as //tools/cli:ingot builds it")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--tune", default="off")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    options.ingot = options.ingot.resolve()
    print("| Model | Ingot on PoCL, ms | ONNX Runtime, ms | Ratio | Error |\n|---|---|---|---|---|")
    for model in options.models:
        with tempfile.TemporaryDirectory() as folder:
            print(compare(model, Path(folder), options), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
