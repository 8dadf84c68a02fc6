#!/usr/bin/env python3
"""Says what a photo shows, by any image classifier with one input. Needs Pillow."""

import argparse
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import ingot


def pixels_for(port: ingot.Port, photo: Path, mean: list[float], std: list[float]) -> np.ndarray:
    """The middle of the photo, in the size, order and type that the model takes."""
    channels_first = port.shape[1] in (1, 3)
    channels = port.shape[1 if channels_first else 3]
    height, width = port.shape[2:] if channels_first else port.shape[1:3]
    picture = ImageOps.exif_transpose(Image.open(photo)).convert("RGB" if channels == 3 else "L")
    pixels = np.asarray(ImageOps.fit(picture, (width, height))).reshape(1, height, width, channels)
    if port.dtype.kind == "f":
        values = (pixels / 255 - mean) / std
    else:  # A quantized classifier spreads the pixels over its type's range.
        values = pixels.astype(int) + np.iinfo(port.dtype).min
    return (values.transpose(0, 3, 1, 2) if channels_first else values).astype(port.dtype)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a .tflite or .onnx file")
    parser.add_argument("photo", type=Path)
    parser.add_argument("--labels", type=Path, help="a label on each line")
    parser.add_argument("--mean", type=float, nargs="+", default=[0], help="of pixels from 0 to 1")
    parser.add_argument("--std", type=float, nargs="+", default=[1])
    parser.add_argument("--device", default="")
    args = parser.parse_args()

    model = ingot.compile(args.model, args.device)  # From the cache, after the first time.
    pixels = pixels_for(model.inputs[0], args.photo, args.mean, args.std)
    output = model.outputs[0]
    scores = model.session().run(pixels)[output.name].ravel().astype(float)
    if output.scale:
        scores = output.scale * (scores - output.zero_point)

    labels = dict(enumerate(args.labels.read_text().splitlines())) if args.labels else {}
    for best in np.argsort(-scores)[:5]:
        print(f"{scores[best]:.3f} {labels.get(best, f'class {best}')}")


if __name__ == "__main__":
    try:
        main()
    except (ingot.Error, OSError) as error:
        sys.exit(str(error))
