"""Saves public models from Hugging Face as ONNX cases, with ONNX Runtime's results.

Usage: make_hub_cases.py FOLDER    Needs torch, timm, transformers, onnx and onnxruntime.
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download

from cases import floats, integers, new_case, save_tensors


def export(network: Any, example: np.ndarray, path: Path) -> list[np.ndarray]:
    torch.onnx.export(
        network.eval(),
        (torch.from_numpy(example),),
        path,
        input_names=["input"],
        dynamic_axes={"input": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    return [example]


def minilm(path: Path) -> list[np.ndarray]:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    tokens = integers(1, 128, low=1000, high=30000, dtype=np.int64)
    mask = (np.arange(128) < 100).astype(np.int64)[None]
    return [tokens, mask, np.zeros_like(tokens)]


def resnet50(path: Path) -> list[np.ndarray]:
    network = timm.create_model("hf_hub:timm/resnet50.a1_in1k", pretrained=True)
    return export(network, floats(1, 3, 224, 224), path)


def vit(path: Path) -> list[np.ndarray]:
    network = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return export(network, floats(1, 3, 224, 224, low=-1, high=1), path)


def whisper_encoder(path: Path) -> list[np.ndarray]:
    network = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    return export(network, floats(1, 80, 3000, low=-1, high=1), path)


MODELS: list[Callable[[Path], list[np.ndarray]]] = [minilm, resnet50, vit, whisper_encoder]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for write_model in MODELS:
        folder = new_case(Path(sys.argv[1]), write_model.__name__)
        inputs = write_model(folder / "model.onnx")
        session = onnxruntime.InferenceSession(folder / "model.onnx")
        names = [port.name for port in session.get_inputs()]
        save_tensors(folder, inputs, session.run(None, dict(zip(names, inputs, strict=True))))


if __name__ == "__main__":
    main()
