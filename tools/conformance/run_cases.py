"""Runs saved cases through the ingot command, and compares. Needs only NumPy.

Usage: run_cases.py INGOT FOLDER [--only PATTERN] [INGOT_OPTION...]
Example: run_cases.py bazel-bin/tools/cli/ingot /tmp/cases --only 'CONV*' --device cl
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from cases import QUANTIZED_MARK

RELATIVE_L2_LIMIT = 1e-4


def numbered(folder: Path, role: str) -> list[Path]:
    count = len(list(folder.glob(f"{role}_*.npy")))
    return [folder / f"{role}_{index}.npy" for index in range(count)]


def error_and_limit(got: np.ndarray, want: np.ndarray, quantized: bool) -> tuple[float, float]:
    is_float = want.dtype.kind == "f"
    # Half floats are rounded once here, and perhaps after every operator there.
    limit = max(RELATIVE_L2_LIMIT, 2 * float(np.finfo(want.dtype).eps)) if is_float else 0
    got, want = got.astype(np.float64), want.astype(np.float64)
    differences = (got - want)[got != want]
    if not is_float:
        return float(np.abs(differences).max(initial=0)), int(quantized)
    size = np.linalg.norm(want[np.abs(want) < np.finfo(np.float32).max]) or 1
    return float(np.linalg.norm(differences) / size), limit


def run_case(ingot: str, folder: Path, options: list[str]) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory() as scratch:
        command = [ingot, "run", str(next(folder.glob("model.*"))), "-o", scratch, "--no-cache"]
        for path in numbered(folder, "input"):
            command += ["-i", str(path)]
        done = subprocess.run(command + options, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            return False, f"exit {done.returncode}: {done.stderr.strip()[:500]}"
        results = [np.load(path) for path in numbered(Path(scratch), "output")]
    expected = [np.load(path) for path in numbered(folder, "expected")]
    got_types, want_types = ([f"{x.dtype}{x.shape}" for x in xs] for xs in (results, expected))
    if got_types != want_types:
        return False, f"got {got_types}, not {want_types}"
    worst = 0.0
    for index, (got, want) in enumerate(zip(results, expected, strict=True)):
        error, limit = error_and_limit(got, want, (folder / QUANTIZED_MARK).exists())
        if not error <= limit:  # NaN fails too.
            return False, f"output {index}: error {error:.3g}, limit {limit:.3g}"
        worst = max(worst, error)
    return True, f"error {worst:.3g}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("ingot")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="*")
    arguments, options = parser.parse_known_args()
    results = []
    for folder in sorted(arguments.folder.glob(arguments.only)):
        passed, detail = run_case(arguments.ingot, folder, options)
        print(f"{'ok  ' if passed else 'FAIL'} {folder.name}: {detail}", flush=True)
        results.append(passed)
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
