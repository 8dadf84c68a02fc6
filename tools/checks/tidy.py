"""Runs clang-tidy in parallel, and not again on content that it has found clean.

Nearly all of its time goes into the libraries' headers, so it reads many sources as one. A batch
with a complaint is halved, so that each complaint in the end comes from one source alone.

Usage, in the project's root: tidy.py CACHE_FOLDER FILE...
"""

import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from includes import includes_of

GENERATED = Path("bazel-bin")
FLAGS = [
    "-xc++",
    "-std=c++20",
    "-DXXH_INLINE_ALL",
    "-iquote.",
    f"-isystem{GENERATED}",
    f"-isystem{sysconfig.get_path('include')}",
    "-fdelayed-template-parsing",  # Skips the libraries' unused templates.
]
BATCH_SIZE = 16
# The name that an unindented line declares, unless it has a class before it.
DECLARED = re.compile(
    r"^(?!namespace|template|static_assert|[A-Z_]+\()\w[^=({;\n]*?(?<![:\w])(\w+)"
    r"(?:\(| =|\[| \{| final| : |;)",
    re.MULTILINE,
)


def with_headers(source: Path) -> list[Path]:
    """The file, and each of the project's headers that it includes, directly or not."""
    found = [source]
    for path in found:
        for name in includes_of(path):
            headers = (Path(name), GENERATED / name)
            found += [header for header in headers if header.is_file() and header not in found]
    return found


@dataclass
class Batch:
    sources: list[Path] = field(default_factory=list)
    own_names: set[str] = field(default_factory=set)
    private_names: set[str] = field(default_factory=set)
    all_names: set[str] = field(default_factory=set)


def in_batches(sources: list[Path]) -> list[list[Path]]:
    """Keeps apart sources that declare one name, which would only make their batch be halved."""
    batches: list[Batch] = []
    for source in sources:
        own, *included = (set(DECLARED.findall(path.read_text())) for path in with_headers(source))
        private, names = own.difference(*included), own.union(*included)
        fitting = (
            batch
            for batch in batches
            if len(batch.sources) < BATCH_SIZE
            and not own & batch.own_names
            and not (private & batch.all_names or names & batch.private_names)
        )
        if not (batch := next(fitting, None)):
            batches.append(batch := Batch())
        batch.sources.append(source)
        batch.own_names |= own
        batch.private_names |= private
        batch.all_names |= names
    return [batch.sources for batch in batches]


def complaints_about(batch: list[Path]) -> dict[Path, str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as joined:
        joined.writelines(f'#include "{source}"\n' for source in batch)
        joined.flush()
        checked = str(batch[0]) if len(batch) == 1 else joined.name
        command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", checked, "--", *FLAGS]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return {}
    if len(batch) == 1:
        return {batch[0]: done.stdout or f"{batch[0]}: clang-tidy failed\n{done.stderr}"}
    half = len(batch) // 2
    return complaints_about(batch[:half]) | complaints_about(batch[half:])


def stamp_of(source: Path, cache: Path, setup: bytes) -> Path:
    digest = hashlib.sha256(setup)
    for path in with_headers(source):
        digest.update(bytes(path) + b"\0" + path.read_bytes() + b"\0")
    return cache / digest.hexdigest()


def main() -> int:
    cache, *files = (Path(word) for word in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"])
    setup = version + Path(".clang-tidy").read_bytes() + " ".join(FLAGS).encode()

    # A header is checked with the sources that include it, and alone only if none does.
    sources = [path for path in files if path.suffix == ".cc"]
    covered = {path for source in sources for path in with_headers(source)}
    sources += [path for path in files if path not in covered]
    stamps = {source: stamp_of(source, cache, setup) for source in sources}
    batches = in_batches([source for source in sources if not stamps[source].exists()])

    clean = True
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for batch, complaints in zip(batches, pool.map(complaints_about, batches), strict=True):
            print("".join(complaints.values()), end="", flush=True)
            clean = clean and not complaints
            for source in set(batch) - complaints.keys():
                stamps[source].touch()
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
