"""Reads a C++ file's #include lines."""

import re
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def includes_of(path: Path) -> list[str]:
    """A file that is not there, such as one yet to be generated, includes nothing."""
    return INCLUDE.findall(path.read_text()) if path.is_file() else []
