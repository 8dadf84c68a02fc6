#!/usr/bin/env python3
"""Prints the error that --weights int8 and int4 add to two trained models, as a Markdown table.

FOLDER is what tools/conformance/make_hub_cases.py writes. ResNet-50 gets crops of the two
photographs in scikit-learn, and MiniLM gets sentences. Needs numpy, scikit-learn, pillow and
tokenizers.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images
from tokenizers import Tokenizer

SENTENCES = [
    "The train to the coast leaves at seven in the morning.",
    "She repaired the bicycle with a borrowed wrench.",
    "Interest rates rose for the third month in a row.",
    "A cold front will bring snow to the mountains tonight.",
    "The compiler reports an error on the last line.",
    "Add the flour slowly and stir until the dough is smooth.",
    "Our team lost the final after extra time.",
    "How do I reset the password of my account?",
]
TOKENS = 16
# The left, top and side of a square, in photographs of 640 x 427 pixels.
CROPS = [(0, 0, 427), (106, 0, 427), (213, 0, 427), (160, 50, 320)]


def pictures() -> list[np.ndarray]:
    crops = [
        Image.fromarray(photograph).crop((x, y, x + side, y + side)).resize((224, 224))
        for photograph in load_sample_images().images
        for x, y, side in CROPS
    ]
    normalized = (np.stack(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return [np.ascontiguousarray(normalized.transpose(0, 3, 1, 2), np.float32)]


def sentences() -> list[np.ndarray]:
    tokenizer = Tokenizer.from_pretrained("Xenova/all-MiniLM-L6-v2")
    tokenizer.enable_padding(length=TOKENS)
    encodings = tokenizer.encode_batch(SENTENCES)
    fields = ("ids", "attention_mask", "type_ids")
    return [np.array([getattr(row, field) for row in encodings]) for field in fields]


def output_of(command: list[str], inputs: list[np.ndarray]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        for index, values in enumerate(inputs):
            np.save(f"{folder}/{index}.npy", values)
        flags = [f"-i{folder}/{index}.npy" for index in range(len(inputs))]
        subprocess.run([*command, *flags, "-o", folder], check=True, stdout=subprocess.DEVNULL)
        return np.asarray(np.load(f"{folder}/output_0.npy"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ingot", help="the command, as //tools/cli:ingot builds it")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    print("| Model | Weights | Relative error | Least cosine | Same best class |")
    print("|---|---|---|---|---|")
    for model, inputs in (("resnet50", pictures()), ("minilm", sentences())):
        command = [options.ingot, "run", str(options.folder / model / "model.onnx")]
        command += ["--device", options.device]
        if model == "resnet50":
            command += ["--dynamic-batch", str(len(inputs[0]))]
        results = {}
        for weights in ("keep", "int8", "int4"):
            result = output_of([*command, "--weights", weights], inputs)
            if model == "minilm":
                result = (result * inputs[1][..., None]).sum(1) / inputs[1].sum(1, keepdims=True)
            results[weights] = result
        exact = results.pop("keep")
        for weights, result in results.items():
            error = np.linalg.norm(result - exact) / np.linalg.norm(exact)
            lengths = np.linalg.norm(result, axis=1) * np.linalg.norm(exact, axis=1)
            cosine = ((result * exact).sum(1) / lengths).min()
            same = f"{(result.argmax(1) == exact.argmax(1)).sum()} of {len(exact)}"
            print(
                f"| {model} | {weights} | {error:.3f} | {cosine:.4f} "
                f"| {same if model == 'resnet50' else ''} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
