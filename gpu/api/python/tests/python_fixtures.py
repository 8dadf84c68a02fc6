"""Not a conftest.py, because mypy takes only one module of a name."""

from pathlib import Path

import pytest

import ingot
from python_support import DEVICES, DIGITS


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def gl() -> ingot.Device:
    """For what does not depend on the device: its software driver compiles fastest."""
    return ingot.Device("gl")


@pytest.fixture(scope="session", params=DEVICES)
def digits(request: pytest.FixtureRequest) -> ingot.Model:
    return ingot.compile(DIGITS, request.param, tune="off", cache=False)
