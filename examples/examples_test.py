"""Runs the examples, and with them the rules that compile, merge and embed a model."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

MOST_APP_BYTES = 1_500_000


def digits_in(output: str) -> list[str]:
    return re.findall(r"is a (\d)", output)


@pytest.mark.parametrize("has_opencl", [True, False])
def test_a_file_from_the_build_needs_no_compiling(has_opencl: bool, tmp_path: Path) -> None:
    hidden = {} if has_opencl else {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    command = ["examples/load_and_run", "examples/digits.ingot"]
    output = subprocess.check_output(command, text=True, env=os.environ | hidden)
    assert digits_in(output) == ["2", "4", "7"]
    assert "compiled 0 programs" in output


def test_an_embedded_model_needs_no_file(tmp_path: Path) -> None:
    program = shutil.copy("examples/embedded", tmp_path)
    assert digits_in(subprocess.check_output([program], text=True, cwd=tmp_path)) == ["2"]


def test_an_app_with_only_the_runtime_is_small(tmp_path: Path) -> None:
    subprocess.check_call(["strip", "-o", tmp_path / "app", "examples/load_and_run"])
    assert (tmp_path / "app").stat().st_size < MOST_APP_BYTES
