"""Runs clang-tidy in parallel, and not again on content that it has found clean.

Usage, in the project's root: tidy.py CACHE_FOLDER FILE...
"""

import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from includes import includes_of

GENERATED = Path("bazel-bin")
FLAGS = [
    "-xc++",
    "-std=c++20",
    "-DXXH_INLINE_ALL",
    "-iquote.",
    f"-isystem{GENERATED}",
    "-fdelayed-template-parsing",  # Skips the libraries' unused templates.
]


def with_headers(source: Path) -> list[Path]:
    """The file, and each of the project's headers that it includes, directly or not."""
    found = [source]
    for path in found:
        for name in includes_of(path):
            headers = (Path(name), GENERATED / name)
            found += [header for header in headers if header.is_file() and header not in found]
    return found


def complaints_about(source: Path, cache: Path, setup: bytes) -> str:
    digest = hashlib.sha256(setup)
    for path in with_headers(source):
        digest.update(bytes(path) + b"\0" + path.read_bytes() + b"\0")
    stamp = cache / digest.hexdigest()
    if stamp.exists():
        return ""
    command = ["clang-tidy", "--quiet", str(source), "--", *FLAGS]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return done.stdout or f"{source}: clang-tidy failed\n{done.stderr}"
    stamp.touch()
    return ""


def main() -> int:
    cache, *files = (Path(word) for word in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"])
    setup = version + Path(".clang-tidy").read_bytes() + " ".join(FLAGS).encode()

    # A header is checked with the sources that include it, and alone only if none does.
    sources = [path for path in files if path.suffix == ".cc"]
    covered = {path for source in sources for path in with_headers(source)}
    sources += [path for path in files if path not in covered]

    clean = True
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for text in pool.map(lambda source: complaints_about(source, cache, setup), sources):
            print(text, end="", flush=True)
            clean = clean and not text
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
