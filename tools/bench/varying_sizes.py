#!/usr/bin/env python3
"""Times one plan for a range of sizes beside plans for fixed sizes, and prints a Markdown table.

The networks are BERT-base and ResNet-50 with seeded weights, in fp16. Times are medians of
`ingot bench`. The cost of a change of size is how much longer runs from Python take when two sizes
alternate than when each repeats. Needs torch, torchvision, onnx and the ingot package.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import Tensor, nn

import ingot
from zoo import WORDS, Bert

CHANGES = 1000


@dataclass
class Network:
    make: Callable[[], nn.Module]
    input_of: Callable[[int], Tensor]
    axes: dict[int, str]
    bounds: str
    sizes: tuple[int, ...]


NETWORKS = {
    "bert_base": Network(
        make=Bert,
        input_of=lambda size: torch.randint(1, WORDS, (1, size)),
        axes={1: "tokens"},
        bounds="1..512",
        sizes=(16, 128, 512),
    ),
    "resnet50": Network(
        make=torchvision.models.resnet50,
        input_of=lambda size: torch.randn(1, 3, size, size),
        axes={2: "height", 3: "width"},
        bounds="64..1024",
        sizes=(224, 640),
    ),
}


def command(*words: object) -> str:
    return subprocess.check_output(["ingot", *map(str, words)], text=True)


def export(network: Network, folder: Path) -> None:
    torch.manual_seed(0)
    model = network.make().eval()
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        model,
        (network.input_of(network.sizes[0]),),
        str(folder / "model.onnx"),
        input_names=["x"],
        dynamic_axes={"x": network.axes},
        opset_version=17,
        dynamo=False,
    )
    for size in network.sizes:
        given = network.input_of(size)
        np.save(folder / f"{size}.npy", given.numpy())
        np.save(folder / f"{size}_expected.npy", model(given).detach().numpy())


def compile_plan(network: Network, folder: Path, size: object, device: str) -> float:
    dims = [f"--dim={name}={size}" for name in network.axes.values()]
    options = ["--precision=fp16", "--no-cache", f"--device={device}", *dims]
    start = time.perf_counter()
    command("compile", folder / "model.onnx", "-o", folder / f"{size}.ingot", *options)
    return time.perf_counter() - start


def milliseconds(plan: Path, given: Path, device: str) -> float:
    report = command("bench", plan, "-i", given, "--json", f"--device={device}")
    return float(json.loads(report)["median_ms"])


def microseconds_to_change(session: ingot.Session, first: np.ndarray, second: np.ndarray) -> float:
    def after(earlier: np.ndarray, timed: np.ndarray) -> float:
        seconds = []
        for _ in range(CHANGES):
            session.run(earlier)
            start = time.perf_counter()
            session.run(timed)
            seconds.append(time.perf_counter() - start)
        return statistics.median(seconds)

    # With a copy, the timed array has left the processor's caches in both cases.
    return 1e6 * (after(first, second) - after(second.copy(), second))


def report(name: str, folder: Path, device: str) -> None:
    network = NETWORKS[name]
    plan = folder / f"{network.bounds}.ingot"
    session = ingot.load(plan, ingot.Device(device)).session()
    for size in network.sizes:
        given, expected = folder / f"{size}.npy", np.load(folder / f"{size}_expected.npy")
        [got] = session.run(np.load(given)).values()
        error = np.linalg.norm(got - expected) / np.linalg.norm(expected)
        fixed = milliseconds(folder / f"{size}.ingot", given, device)
        varying = milliseconds(plan, given, device)
        # The neighbouring size has the same launches, all of whose parameters must be set anew.
        change = microseconds_to_change(session, network.input_of(size - 1).numpy(), np.load(given))
        cells = f"{fixed:.3f} | {varying:.3f} | {varying / fixed:.2f} | {change:.0f} | {error:.1e}"
        print(f"| {name} | {size} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS), metavar="NETWORK")
    parser.add_argument("--device", default="")
    parser.add_argument("--jobs", type=int, default=1, help="compiles at once; they disturb tuning")
    parser.add_argument("--folder", type=Path, help="keeps the models and plans")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        root = args.folder or Path(scratch)
        compiles = {}
        for name in args.networks:
            network = NETWORKS[name]
            export(network, root / name)
            for size in (network.bounds, *network.sizes):
                job = pool.submit(compile_plan, network, root / name, size, args.device)
                compiles[f"{name} at {size}"] = job
        print("; ".join(f"{job.result():.0f} s for {label}" for label, job in compiles.items()))
        print("\n| Network | Size | Fixed, ms | Varying, ms | Ratio | Change, µs | Error |")
        print("|---|---|---|---|---|---|---|")
        for name in args.networks:
            report(name, root / name, args.device)


if __name__ == "__main__":
    main()
