#!/usr/bin/env python3
"""Times Ingot and PyTorch with cuDNN on one NVIDIA GPU, in one run, and prints a Markdown table.

A case is NAME:PRECISION:BATCH, such as resnet50:fp16:32, with a name from zoo.py.
Ingot runs from a reloaded .ingot file, and its output is compared with PyTorch's in float32 on
the processor. Needs torch, torchvision, onnx and a CUDA GPU.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from zoo import CASES, Recurrent, make_input, make_network

TYPES = {"fp32": torch.float32, "fp16": torch.float16}
LARGEST_ERRORS = {"fp32": 1e-4, "fp16": 1e-2}


@dataclass
class Case:
    model: str
    precision: str
    batch: int
    folder: Path

    @property
    def plan(self) -> Path:
        return self.folder / f"{self.precision}.ingot"


def export(network: torch.nn.Module, case: Case) -> float:
    """Writes the model, an input and its output. Gives the operations of one inference."""
    case.folder.mkdir(exist_ok=True)
    images = make_input(case.model, network, case.batch)
    # With gradients on, attention stays off a fused path that neither exports nor is counted.
    with torch.enable_grad(), warnings.catch_warnings(action="ignore"):
        if not (case.folder / "model.onnx").exists():
            torch.onnx.export(
                network, (images,), case.folder / "model.onnx", opset_version=17, dynamo=False
            )
            torch.save(network, case.folder / "network.pt")
            np.save(case.folder / "input.npy", images.numpy())
            np.save(case.folder / "expected.npy", network(images).detach().numpy())
        if isinstance(network, Recurrent):
            return 2.0 * sum(p.numel() for p in network.parameters()) * network.steps * case.batch
        with FlopCounterMode(display=False) as counter:
            network(images[:1])
    return float(counter.get_total_flops() * case.batch)


def median_ms(run: Callable[[], object], runs: int = 200) -> float:
    samples = []
    for _ in range(runs + runs // 10):
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        samples.append(1e3 * (time.perf_counter() - start))
    return statistics.median(samples[-runs:])


def time_torch(case: Case, compiled: bool, when_ready: Callable[[], object]) -> float:
    """As a CUDA graph, with channels last."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    placement = {"dtype": TYPES[case.precision], "memory_format": torch.channels_last}
    network = torch.load(case.folder / "network.pt", weights_only=False).to("cuda", **placement)
    images = torch.from_numpy(np.load(case.folder / "input.npy")).cuda()
    if images.is_floating_point():
        images = images.to(placement["dtype"])
    if images.dim() == 4:
        images = images.contiguous(memory_format=torch.channels_last)
    run = torch.compile(network, options={"freezing": True}) if compiled else network
    median_ms(lambda: run(images), runs=3)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run(images)
    when_ready()
    return median_ms(graph.replay)


@torch.no_grad()
def serve_compiled(case: Case, pipe: Connection) -> None:
    torch.set_num_threads(1)

    def wait_for_turn() -> None:
        pipe.send("ready")
        pipe.recv()

    pipe.send(time_torch(case, compiled=True, when_ready=wait_for_turn))


class Compiled:
    """torch.compile, which takes about a minute, at work in a process of its own."""

    def __init__(self, case: Case) -> None:
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        context.Process(target=serve_compiled, args=(case, theirs), daemon=True).start()

    def wait(self) -> None:
        self.pipe.recv()

    def time(self) -> float:
        self.pipe.send("time")
        return float(self.pipe.recv())


def measure_ceilings() -> tuple[dict[str, float], float]:
    """The card's operations a millisecond in each precision, and its bytes a millisecond."""
    size = 8192

    def rate(dtype: torch.dtype) -> float:
        square = torch.randn(size, size, device="cuda", dtype=dtype)
        return 2 * size**3 / median_ms(lambda: square @ square, runs=10)

    data = torch.randn(1 << 28, device="cuda")
    bandwidth = 2 * data.nbytes / median_ms(data.clone, runs=10)
    return {precision: rate(dtype) for precision, dtype in TYPES.items()}, bandwidth


class Ingot:
    def __init__(self, command: str, tune: str) -> None:
        self.command = command
        self.tune = tune

    def call(self, *words: object) -> str:
        command = [self.command, *map(str, words), "--device", "cl:nvidia"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def compile(self, case: Case) -> float:
        start = time.perf_counter()
        options = ["--precision", case.precision, "--tune", self.tune, "--no-cache"]
        self.call("compile", case.folder / "model.onnx", "-o", case.plan, *options)
        print(f"Compiled {case.plan}", file=sys.stderr, flush=True)
        return time.perf_counter() - start

    def error(self, case: Case) -> float:
        self.call("run", case.plan, "-i", case.folder / "input.npy", "-o", case.folder)
        expected = np.load(case.folder / "expected.npy")
        difference = np.load(case.folder / "output_0.npy") - expected
        return float(np.linalg.norm(difference) / np.linalg.norm(expected))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ingot", help="the ingot command")
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--tune", default="fast", choices=["off", "fast", "full"])
    parser.add_argument("--torch-compile", action="store_true", help="add torch.compile")
    parser.add_argument("--jobs", type=int, default=1, help="more disturbs the tuner's timings")
    parser.add_argument("--keep", type=Path, help="an existing folder for models and plans")
    return parser.parse_intermixed_args()


@torch.no_grad()
def compare(arguments: argparse.Namespace, folder: Path) -> bool:
    cases = []
    for text in arguments.cases:
        model, precision, batch = text.split(":")
        cases.append(Case(model, precision, int(batch), folder / f"{model}_{batch}"))
    networks = {model: make_network(model) for model in {case.model for case in cases}}
    ingot = Ingot(arguments.ingot, arguments.tune)
    started = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for case in cases:
            operations = export(networks[case.model], case)
            peer = Compiled(case) if arguments.torch_compile else None
            started.append((operations, pool.submit(ingot.compile, case), peer))
    for _, _, peer in started:
        if peer:
            peer.wait()

    rates, bandwidth = measure_ceilings()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; times in ms\n")
    print("| Case | Ingot | cuDNN | Ratio | torch.compile | Floor | Error | Launches | Compile s |")
    print("|---" * 9 + "|")
    all_right = True
    for case, (operations, compiling, peer) in zip(cases, started, strict=True):
        compile_seconds = compiling.result()
        error = ingot.error(case)
        all_right &= error < LARGEST_ERRORS[case.precision]
        report = json.loads(ingot.call("bench", case.plan, "--json"))
        ours = report["median_ms"]
        cudnn = time_torch(case, compiled=False, when_ready=torch.cuda.synchronize)
        compiled = f"{peer.time():.3f}" if peer else "-"
        least_bytes = report["weight_bytes"] + (case.folder / "input.npy").stat().st_size
        floor = max(operations / rates[case.precision], least_bytes / bandwidth)
        print(
            f"| {case.model}, {case.precision}, batch {case.batch} | {ours:.3f} | {cudnn:.3f} "
            f"| {ours / cudnn:.2f} | {compiled} | {floor:.3f} | {error:.1e} "
            f"| {report['dispatches']} | {compile_seconds:.0f} |",
            flush=True,
        )
    return all_right


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        if compare(arguments, arguments.keep or Path(scratch)):
            return 0
    print("An output is wrong: see the Error column.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
