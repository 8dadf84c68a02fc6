"""A case is a folder: a model, input_N.npy, and expected_N.npy from the format's own runtime."""

import shutil
from pathlib import Path

import numpy as np

# A file of this name says that integer outputs are quantized, and may be one step off.
QUANTIZED_MARK = "quantized"

random = np.random.default_rng(0)


def floats(*shape: int, low: float = -2, high: float = 2) -> np.ndarray:
    return np.asarray(random.uniform(low, high, shape), np.float32)


def integers(*shape: int, low: int = -9, high: int = 10, dtype: type = np.int32) -> np.ndarray:
    return np.asarray(random.integers(low, high, shape), dtype)


def bools(*shape: int) -> np.ndarray:
    return floats(*shape) > 0


def new_case(root: Path, name: str) -> Path:
    folder = root / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def save_tensors(
    folder: Path, inputs: list[np.ndarray], expected: list[np.ndarray], quantized: bool = False
) -> None:
    for role, tensors in (("input", inputs), ("expected", expected)):
        for index, tensor in enumerate(tensors):
            np.save(folder / f"{role}_{index}.npy", tensor)
    if quantized:
        (folder / QUANTIZED_MARK).touch()
