"""Models as TensorFlow's converter writes them, for operators that never come alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

from cases import floats


@dataclass
class Converted:
    name: str  # The operator that the case is about.
    model: bytes
    inputs: list[np.ndarray]


Models = Iterator[Converted]


def convert(name: str, function: Callable[..., Any], *inputs: Any, owner: Any = None) -> Converted:
    arrays = [np.asarray(x) for x in inputs]
    specs = [tf.TensorSpec(x.shape, x.dtype, f"x{index}") for index, x in enumerate(arrays)]
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    model = tf.lite.TFLiteConverter.from_concrete_functions(
        [traced], owner or tf.Module()
    ).convert()
    stored = schema.ModelT.InitFromPackedBuf(model, 0)
    if getattr(schema.BuiltinOperator, name) not in [c.builtinCode for c in stored.operatorCodes]:
        raise ValueError(f"the converter wrote no {name}")
    # It also reorders the inputs.
    main = stored.subgraphs[0]
    names = [main.tensors[index].name.decode() for index in main.inputs]
    order = [int(text.removeprefix("serving_default_x").removesuffix(":0")) for text in names]
    return Converted(name, model, [arrays[index] for index in order])


def spectra() -> Models:
    yield convert("COMPLEX_ABS", lambda x: tf.abs(tf.signal.stft(x, 200, 80, 256)), floats(2, 500))
    yield convert("REAL", lambda x: tf.math.real(tf.signal.rfft(x)), floats(3, 16))
    yield convert("IMAG", lambda x: tf.math.imag(tf.signal.rfft(x, [8])), floats(3, 11))
    yield convert("RFFT2D", lambda x: tf.math.imag(tf.signal.rfft2d(x, [8, 4])), floats(2, 5, 6))


def suppression() -> Models:
    def hard(boxes: Any, scores: Any, limit: Any, least: Any, most: int) -> Any:
        return tf.raw_ops.NonMaxSuppressionV4(
            boxes=boxes,
            scores=scores,
            max_output_size=most,
            iou_threshold=limit,
            score_threshold=least,
            pad_to_max_output_size=True,
        )

    def soft(boxes: Any, scores: Any, limit: Any, sigma: Any) -> Any:
        return tf.raw_ops.NonMaxSuppressionV5(
            boxes=boxes,
            scores=scores,
            max_output_size=25,
            iou_threshold=limit,
            score_threshold=0.3,
            soft_nms_sigma=sigma,
            pad_to_max_output_size=True,
        )

    given = floats(40, 4), floats(40, low=0, high=1)
    for most, least in ((5, 0.1), (50, 0.4), (3, 2)):
        settings = np.float32(0.2), np.float32(least)
        yield convert("NON_MAX_SUPPRESSION_V4", partial(hard, most=most), *given, *settings)
    for limit, sigma in ((0.3, 0), (1, 0.1), (0.3, 0.5)):
        yield convert("NON_MAX_SUPPRESSION_V5", soft, *given, np.float32(limit), np.float32(sigma))


def variables() -> Models:
    owner = tf.Module()
    owner.window = tf.Variable(floats(4, 3))

    def slide(x: Any) -> Any:
        owner.window.assign(tf.concat([owner.window[1:], x], 0))
        return tf.reduce_sum(owner.window, 0)

    yield convert("ASSIGN_VARIABLE", slide, floats(1, 3), owner=owner)


def converted_models() -> Models:
    for group in (spectra, suppression, variables):
        yield from group()
