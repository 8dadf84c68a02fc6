"""An app that links the runtime, with all backends, stays small."""

import subprocess
from pathlib import Path

MOST_APP_BYTES = 1_500_000


def test_an_app_with_only_the_runtime_is_small(tmp_path: Path) -> None:
    subprocess.check_call(["strip", "-o", tmp_path / "app", "examples/load_and_run"])
    assert (tmp_path / "app").stat().st_size < MOST_APP_BYTES
