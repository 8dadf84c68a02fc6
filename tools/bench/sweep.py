#!/usr/bin/env python3
"""Times each kind of work at awkward shapes, and lists its launches by their time over their floor.

The floors are those of `ingot bench --profile`. The cases are divided among a few models, which are
compiled side by side and then timed one at a time. Needs numpy and onnx.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from sweep_cases import Build, Model, all_cases

LEAST_MICROSECONDS = 20
LARGEST_RATIO = 4


def call(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def prepare(cases: dict[str, Build], folder: Path, options: argparse.Namespace) -> list[str]:
    """Compiles the cases as one model. Gives the arguments that run it."""
    model = Model(np.float16 if options.precision == "fp16" else np.float32)
    for name, build in cases.items():
        model.add(name, build)
    folder.mkdir()
    onnx.save(model.finish(), folder / "cases.onnx")
    words = [str(folder / "cases.ingot"), f"--device={options.device}"]
    flags = [f"--precision={options.precision}", f"--tune={options.tune}", "--no-chain"]
    call(options.ingot, "compile", folder / "cases.onnx", "-o", *words, *flags, "--no-cache")
    for name, values in model.inputs.items():
        np.save(folder / f"{name}.npy", values)
        words += ["-i", f"{name}={folder / name}.npy"]
    return words


def case_of(launch: dict[str, Any]) -> str:
    found = re.search("<(.*?)>", " ".join(reversed(launch["operators"])))
    return found[1] if found else "shared by cases"


def print_table(launches: list[dict[str, Any]], shows_all: bool) -> None:
    totals: Counter[str] = Counter()
    for launch in launches:
        totals[case_of(launch)] += launch["ms"]
    print("| Over floor | µs | Whole case, µs | Case | Kernel |\n|---|---|---|---|---|")
    cliffs = 0
    for launch in sorted(launches, key=lambda each: each["floor_ms"] / each["ms"]):
        ratio, micros, case = launch["ms"] / launch["floor_ms"], 1e3 * launch["ms"], case_of(launch)
        is_cliff = micros > LEAST_MICROSECONDS and ratio > LARGEST_RATIO
        cliffs += is_cliff
        if is_cliff or shows_all:
            times = f"{ratio:.1f} | {micros:.0f} | {1e3 * totals[case]:.0f}"
            print(f"| {times} | {case} | `{launch['kernel']}` |")
    print(
        f"\n{cliffs} of {len(launches)} launches, in {len(totals)} cases, take more than "
        f"{LEAST_MICROSECONDS} µs and {LARGEST_RATIO} times their floor."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ingot", type=Path, help="the command, as //tools/cli:ingot builds it")
    parser.add_argument("patterns", nargs="*", default=["*"], help="of cases, as 'scan *'")
    parser.add_argument("--device", default="cl")
    parser.add_argument("--precision", choices=["fp32", "fp16"], default="fp32")
    parser.add_argument("--tune", default="off")
    parser.add_argument("--jobs", type=int, default=4, help="models to divide the cases among")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--all", action="store_true", help="list the other launches too")
    options = parser.parse_args()
    options.ingot = options.ingot.resolve()
    cases = [
        case for case in all_cases().items() if any(fnmatch(case[0], p) for p in options.patterns)
    ]
    if not cases:
        parser.error("no case matches")
    jobs = min(options.jobs, len(cases))

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        parts = [dict(cases[i::jobs]) for i in range(jobs)]
        plans = list(
            pool.map(lambda i: prepare(parts[i], Path(folder) / str(i), options), range(jobs))
        )
        flags = [f"--runs={options.runs}", "--profile", "--json"]
        reports = [json.loads(call(options.ingot, "bench", *plan, *flags)) for plan in plans]
    print_table([launch for report in reports for launch in report["profile"]], options.all)
    print(reports[0]["device"])
    return 0


if __name__ == "__main__":
    sys.exit(main())
