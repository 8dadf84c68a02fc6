"""Models as TensorFlow's converter writes them, for operators that never come alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from cases import floats, integers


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


def computed_sizes() -> Models:
    x, two = floats(6, 5), np.int32(2)
    yield convert("WHERE", lambda x: tf.where(x > 0), floats(3, 4, 2))
    yield convert("WHERE", lambda x: tf.boolean_mask(x, x[:, 0] > 0) * 2, x)
    yield convert("UNIQUE", tf.unique, integers(20))
    yield convert("RANGE", tf.range, np.int32(9), np.int32(-4), np.int32(-3))
    yield convert("RANGE", tf.range, np.float32(0.5), np.float32(4), np.float32(0.75))
    yield convert("TOPK_V2", tf.math.top_k, x, two)
    yield convert("FILL", lambda n, v: tf.fill([n, 3], v), two, np.float32(7))
    yield convert("RESHAPE", lambda x, n: tf.reshape(x, [n, -1]), x, two)
    yield convert("TILE", lambda x, n: tf.tile(x, [1, n]), x, two)
    yield convert("PAD", lambda x, n: tf.pad(x, [[n, 0], [1, n]]), x, two)
    yield convert("SLICE", lambda x, n: tf.slice(x, [n, 1], [-1, n]), x, two)
    yield convert("SLICE", tf.slice, x, np.array([1, 2], np.int32), np.array([3, -1], np.int32))
    yield convert("STRIDED_SLICE", lambda x, n: (x[n], x[-n:, : n + 9], x[n::-1, -n]), x, two)
    yield convert("SEGMENT_SUM", tf.math.segment_sum, x, np.array([0, 0, 1, 2, 2, 2], np.int32))

    def detect(boxes: Any, scores: Any) -> Any:
        return tf.gather(boxes, tf.image.non_max_suppression(boxes, scores, 30, 0.2, 0.5))

    yield convert("NON_MAX_SUPPRESSION_V4", detect, floats(40, 4), floats(40))


def branches_and_loops() -> Models:
    def choose(x: Any) -> Any:
        return tf.cond(x[0, 0] > 0, lambda: tf.sin(x[:2]), lambda: tf.concat([x, x], 0))

    def halve(x: Any) -> Any:
        return tf.while_loop(lambda x, _: tf.reduce_max(x) > 1, lambda x, n: (x / 2, n + 1), (x, 5))

    def nest(x: Any, turns: Any) -> Any:
        def inner(i: Any, x: Any) -> Any:
            def step(j: Any, x: Any) -> Any:
                return j + 1, tf.cond(x[0] > 0, lambda: x - 0.7, lambda: tf.cos(x))

            return i + 1, tf.while_loop(lambda j, _: j < i, step, (0, x))[1]

        return tf.while_loop(lambda i, _: i < turns, inner, (1, x))

    for sign in (1, -1):
        yield convert("IF", choose, floats(3, 4, low=0.1) * sign)
    for scale in (0.1, 50):
        yield convert("WHILE", halve, floats(7) * scale)
    for turns in (-2, 5):
        yield convert("WHILE", nest, floats(7), np.int32(turns))
    yield convert("WHILE", lambda x: tf.scan(lambda a, b: a * b + 1, x, x[0]), floats(40, 3))

    owner = tf.Module()
    owner.total = tf.Variable(floats(3))

    def accumulate(x: Any, turns: Any) -> Any:
        def step(i: Any) -> Any:
            tf.cond(i % 2 > 0, lambda: owner.total.assign(owner.total * x), lambda: x)
            owner.total.assign(owner.total + 1)
            return (i + 1,)

        tf.while_loop(lambda i: i < turns, step, (0,))
        return owner.total * 2

    yield convert("WHILE", accumulate, floats(3), np.int32(5), owner=owner)


def keras_layers() -> Models:
    """Those named KerasLayer become the recurrent primitive, and the others stay loops."""
    layers, every = keras.layers, {"return_sequences": True}

    def converted(name: str, layer: Any, steps: int | None = 7, weights: Any = ()) -> Converted:
        given = keras.Input((steps, 5), batch_size=2)
        model = keras.Model(given, layer(given))
        model.set_weights([floats(*w.shape) / 4 for w in model.get_weights()])
        converter = tf.lite.TFLiteConverter.from_keras_model(model)
        if weights:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.target_spec.supported_types = weights
        x = floats(2, 7, 5)
        x[0, 2] = 0
        return Converted(name, converter.convert(), [x])

    for layer in (
        layers.LSTM(6, return_state=True, **every),
        layers.LSTM(5, activation="relu", use_bias=False, go_backwards=True),
        layers.Bidirectional(layers.LSTM(3, **every)),
        layers.GRU(6, **every),
        layers.GRU(5, reset_after=False),
        layers.GRU(6, activation="relu", return_state=True),
        layers.SimpleRNN(6, **every),
        layers.SimpleRNN(5, activation="relu"),
    ):
        yield converted("KerasLayer", layer)
    yield converted("KerasLayer", layers.GRU(6, **every), steps=None)
    yield converted("KerasLayer", layers.LSTM(6, **every), weights=[tf.float16])
    for layer in (
        keras.Sequential([layers.Masking(), layers.LSTM(6, **every)]),
        layers.GRU(6, recurrent_activation="hard_sigmoid", **every),
        layers.RNN([layers.SimpleRNNCell(5), layers.SimpleRNNCell(5)], **every),
    ):
        yield converted("KerasLoop", layer)


def converted_models() -> Models:
    groups = (spectra, suppression, variables, computed_sizes, branches_and_loops, keras_layers)
    for group in groups:
        yield from group()
