#!/usr/bin/env python3
"""Measures how much more a run costs from Python than from C++. Needs only the wheel.

Both run the same session, in short rounds that take turns, so that they meet the same driver and
the same noise. Python's time includes checking the inputs, and making and freeing the outputs.
"""

import argparse
import statistics
import sys
import time

import numpy as np

import ingot
from ingot import _native

LIMIT_MICROSECONDS = 15
RUNS_IN_A_ROUND = 25


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a small .tflite or .onnx model: testdata/digits.tflite")
    parser.add_argument("--device", default="")
    parser.add_argument("--rounds", type=int, default=400)
    args = parser.parse_args()

    model = ingot.compile(args.model, args.device, tune="off", cache=False)
    session = model.session()
    inputs = {port.name: np.zeros(port.shape, port.dtype) for port in model.inputs}
    arrays = list(inputs.values()), list(session.run(inputs).values())

    def time_python() -> float:
        start = time.perf_counter()
        session.run(inputs)
        return time.perf_counter() - start

    native, python = [], []
    for _ in range(args.rounds):
        seconds = _native.time_runs(session._handle, *arrays, RUNS_IN_A_ROUND)
        native.append(1e6 * statistics.median(seconds))
        python.append(1e6 * statistics.median(time_python() for _ in range(RUNS_IN_A_ROUND)))

    low, extra, high = np.percentile(np.subtract(python, native), [25, 50, 75])
    print(f"{model.device.info.name}, {len(inputs)} in and {len(model.outputs)} out")
    print(f"C++ {np.median(native):.1f} us, Python {np.median(python):.1f} us")
    print(f"Python adds {extra:.1f} us (quartiles {low:.1f} to {high:.1f})")
    return 0 if extra <= LIMIT_MICROSECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
