"""Trains the digit classifier, and writes it with a sample input and TFLite's output for that.

Usage: make_digits.py    Needs tensorflow and scikit-learn, and takes about half a minute.
"""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

FOLDER = Path(__file__).parent
SHAPE = (8, 8, 1)
DARKEST = 16


def make_network(batch_size: int | None) -> Any:
    layers = tf.keras.layers
    return tf.keras.Sequential(
        [
            layers.Input(SHAPE, batch_size=batch_size, name="pixels"),
            layers.Conv2D(12, 3, padding="same", activation="relu", name="conv"),
            layers.DepthwiseConv2D(3, padding="same", activation="relu6", name="depthwise"),
            layers.Conv2D(18, 1, activation="relu", name="pointwise"),
            layers.MaxPool2D(name="pool"),
            layers.Flatten(name="flatten"),
            layers.Dropout(0.2),
            layers.Dense(10, name="dense"),
            layers.Softmax(name="softmax"),
        ],
        name="digits",
    )


def train_to_tflite(pictures: np.ndarray, labels: np.ndarray) -> bytes:
    network = make_network(batch_size=None)
    network.compile(tf.keras.optimizers.Adam(3e-3), "sparse_categorical_crossentropy")
    network.fit(pictures, labels, epochs=40, batch_size=64, verbose=0)
    fixed = make_network(batch_size=1)
    fixed.set_weights(network.get_weights())
    return tf.lite.TFLiteConverter.from_keras_model(fixed).convert()


def run(model: bytes, picture: np.ndarray) -> np.ndarray:
    interpreter = tf.lite.Interpreter(model_content=model)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], picture[np.newaxis])
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def main() -> None:
    tf.keras.utils.set_random_seed(1)
    tf.config.experimental.enable_op_determinism()
    digits = load_digits()
    pictures = (digits.images / DARKEST).astype(np.float32).reshape(-1, *SHAPE)
    train_pictures, test_pictures, train_labels, test_labels = train_test_split(
        pictures, digits.target, test_size=0.2, random_state=1
    )
    model = train_to_tflite(train_pictures, train_labels)

    scores = np.concatenate([run(model, picture) for picture in test_pictures])
    right = scores.argmax(axis=1) == test_labels
    print(f"{right.sum()} of {len(right)} held-out digits are right")

    # A doubtful digit spreads its scores, so that a wrong kernel shows in more than one of them.
    sample = np.where(right, np.abs(scores.max(axis=1) - 0.8), np.inf).argmin()
    print(f"The sample is a {test_labels[sample]}: {scores[sample]}")
    (FOLDER / "digits.tflite").write_bytes(model)
    np.save(FOLDER / "digits_input.npy", test_pictures[sample : sample + 1])
    np.save(FOLDER / "digits_expected.npy", scores[sample : sample + 1])


if __name__ == "__main__":
    main()
