"""Replays the saved cases on the interpreter, where TensorFlow and ONNX Runtime are absent.

To renew the archive:
    make_tflite_cases.py DIR/tflite && make_onnx_cases.py DIR/onnx
    tar -C DIR --sort=name --owner=0 --group=0 --mtime=@0 -cJf saved_cases.tar.xz tflite onnx
"""

import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from run_cases import run_case

ARCHIVE = Path("tools/conformance/saved_cases.tar.xz")
INGOT = "tools/cli/ingot"

with tarfile.open(ARCHIVE) as listed:
    CASES = [member.name for member in listed if member.isdir() and "/" in member.name]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("cases")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.parametrize("case", CASES)
def test_matches_the_formats_own_runtime(unpacked: Path, case: str) -> None:
    passed, detail = run_case(
        INGOT, unpacked / case, ["--device", "cpu", "--max-computed-size", "64"]
    )
    assert passed, detail


@pytest.mark.parametrize("case", [case for case in CASES if "/Keras" in case])
def test_only_keras_cells_become_recurrent_layers(
    unpacked: Path, tmp_path: Path, case: str
) -> None:
    model = unpacked / case / "model.tflite"
    shape = re.findall(rb"serving_default_\w+:0", model.read_bytes())[0].decode() + "=2x7x5"
    command = [INGOT, "inspect", str(model), "--shape", shape, "--device", "cl:mali"]
    subprocess.run([*command, "--passes", str(tmp_path)], check=True, capture_output=True)
    imported = min(tmp_path.iterdir()).read_text()
    assert bool(re.search(r"= (lstm|gru|rnn)\w*\(", imported)) == ("KerasLayer" in case)


def test_every_tflite_operator_has_a_case() -> None:
    page = Path("docs/operators.md").read_text()
    names = page.split("## TFLite operators")[1].split("|")[0]
    covered = {case.rsplit("_", 1)[0].removeprefix("tflite/") for case in CASES}
    # These come with ASSIGN_VARIABLE.
    covered |= {"CALL_ONCE", "READ_VARIABLE", "VAR_HANDLE"}
    # The importer's own tests cover these, which TFLite lacks or has other random numbers for.
    covered |= {"DENSIFY", "Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D"}
    covered |= {"MULTINOMIAL", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"}
    assert set(re.findall(r"`(\w+)`", names)) - covered == set()
