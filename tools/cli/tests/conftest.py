from pathlib import Path

import pytest

from command import DIGITS, succeed


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def compiled(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The digit classifier, for OpenGL, whose software driver compiles fastest."""
    path = tmp_path_factory.mktemp("compiled") / "digits.ingot"
    succeed("compile", DIGITS, "-o", path, "--device=gl", "--no-cache")
    return path
