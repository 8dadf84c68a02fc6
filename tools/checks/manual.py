"""Checks that the manual's C and C++ comes from files that are built, and that its links work.

A block of code may leave out lines of its file, and have remarks of its own.

Usage, in the project's root: manual.py PAGE.md...
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

CODE = re.compile(r"^```(?:c|cpp|cmake|yaml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
BUILT = ["*.c", "*.cc", "*.h", "*.yml", "*CMakeLists.txt"]


@cache
def bare(code: str) -> str:
    """Without remarks and white space."""
    return re.sub(r"//.*|(?<!\S)# .*|\s", "", code)


def is_excerpt(block: str, source: str) -> bool:
    remaining = bare(source)
    for line in filter(None, map(bare, block.splitlines())):
        _, found, remaining = remaining.partition(line)
        if not found:
            return False
    return True


def anchors_of(page: Path) -> set[str]:
    headings = HEADING.findall(page.read_text())
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def faults_of_page(page: Path, sources: list[str]) -> Iterator[str]:
    text = page.read_text()
    for block in CODE.findall(text):
        if not any(is_excerpt(block, source) for source in sources):
            yield f"{page}: no example or test has the code that starts: {block.splitlines()[0]}"
    for name, anchor in LINK.findall(re.sub(r"```.*?```", "", text, flags=re.DOTALL)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield f"{page}: a link leads nowhere: {name}#{anchor}"


def main() -> int:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *BUILT]
    paths = (Path(name) for name in subprocess.check_output(listing, text=True).splitlines())
    sources = [path.read_text() for path in paths if path.exists()]
    faults = [fault for page in sys.argv[1:] for fault in faults_of_page(Path(page), sources)]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
