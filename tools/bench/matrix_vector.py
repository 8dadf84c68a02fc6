#!/usr/bin/env python3
"""Times a chain of matrix-vector products with each kind of weights, and prints a Markdown table.

Every product has a matrix of its own, so the chain is far larger than a GPU's cache. Each plan is
tuned, reloaded from its file, and compared with the interpreter. Needs numpy and onnx.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

KINDS = {
    "fp32": ["--precision", "fp32"],
    "fp16": ["--precision", "fp16"],
    "int8": ["--precision", "fp16", "--weights", "int8"],
    "int4": ["--precision", "fp16", "--weights", "int4"],
}
LARGEST_ERROR = 1e-2


def write_matrix(path: Path, size: int, seed: int) -> TensorProto:
    """Normally distributed halves that keep a vector's length."""
    values = np.random.default_rng(seed).standard_normal((size, size), np.float32)
    (values / np.float32(size**0.5)).astype(np.float16).tofile(path)
    matrix = TensorProto(name=path.name, data_type=TensorProto.FLOAT16, dims=[size, size])
    matrix.data_location = TensorProto.EXTERNAL
    matrix.external_data.add(key="location", value=path.name)
    return matrix


def write_chain(folder: Path, size: int, length: int, rows: int) -> None:
    with ThreadPoolExecutor() as pool:
        matrices = list(pool.map(lambda i: write_matrix(folder / f"w{i}", size, i), range(length)))
    nodes = []
    for i in range(length):
        nodes.append(helper.make_node("Cast", [f"w{i}"], [f"f{i}"], to=TensorProto.FLOAT))
        nodes.append(helper.make_node("MatMul", [f"x{i}", f"f{i}"], [f"x{i + 1}"]))
    ends = [
        [helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [rows, size])]
        for i in (0, length)
    ]
    graph = helper.make_graph(nodes, "chain", ends[0], ends[1], matrices)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "chain.onnx")
    np.save(folder / "x.npy", np.random.default_rng(length).standard_normal((rows, size), "f"))


def call(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def output_of(ingot: Path, file: Path, name: str, *flags: str) -> np.ndarray:
    call(ingot, "run", file, "-i", file.parent / "x.npy", "-o", file.parent / name, *flags)
    return np.asarray(np.load(file.parent / name / "output_0.npy"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ingot", type=Path, help="the command, as //tools/cli:ingot builds it")
    parser.add_argument("--device", default="cl")
    parser.add_argument("--tune", default="fast")
    parser.add_argument("--size", type=int, default=8192)
    parser.add_argument("--length", type=int, default=8)
    parser.add_argument("--rows", type=int, default=1)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    options = parser.parse_args()
    ingot = options.ingot.resolve()
    device = ["--device", options.device]

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        model = Path(name) / "chain.onnx"
        write_chain(model.parent, options.size, options.length, options.rows)
        references = {
            kind: pool.submit(output_of, ingot, model, f"cpu_{kind}", "--device=cpu", *KINDS[kind])
            for kind in options.kinds
        }
        plans = {kind: model.with_name(f"{kind}.ingot") for kind in options.kinds}
        flags = [*device, "--tune", options.tune, "--no-cache", "--no-chain"]
        compiles = [
            pool.submit(call, ingot, "compile", model, "-o", plan, *flags, *KINDS[kind])
            for kind, plan in plans.items()
        ]
        wait(references.values())
        for job in compiles:
            job.result()

        print("| Weights | µs a product | MB a product | GB/s | Error | Kernel |")
        print("|---|---|---|---|---|---|")
        errors = []
        for kind, plan in plans.items():
            expected = references[kind].result()
            gap = output_of(ingot, plan, kind, *device) - expected
            errors.append(np.linalg.norm(gap) / np.linalg.norm(expected))
            report = json.loads(call(ingot, "bench", plan, *device, "--profile", "--json"))
            micros = 1000 * report["median_ms"] / options.length
            megabytes = report["weight_bytes"] / 1e6 / options.length
            kernel = report["profile"][options.length // 2]["kernel"]
            print(
                f"| {kind} | {micros:.1f} | {megabytes:.1f} | {1000 * megabytes / micros:.0f} "
                f"| {errors[-1]:.1e} | `{kernel}` |",
                flush=True,
            )
        print(f"\n{report['device']}")
    return 0 if all(error < LARGEST_ERROR for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main())
