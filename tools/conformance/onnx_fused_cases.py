"""Cases of the fused operators that ONNX Runtime's optimizer writes."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import onnx

from cases import floats, integers
from onnx_writer import MICROSOFT, Case, Cases, constant, op, run_onnx, weights

BATCH, LENGTH, PAST, ROOM, HEADS, WIDTH = 2, 5, 3, 11, 3, 4
HIDDEN, TOTAL = HEADS * WIDTH, PAST + LENGTH


def ints(*values: int) -> np.ndarray:
    return np.array(values, np.int32)


def bits(*shape: int) -> np.ndarray:
    """A mask that hides no query's first key."""
    mask = integers(*shape, low=0, high=2)
    mask[..., 0] = 1
    return mask


def in_buffer(past: np.ndarray, fill: float = 7) -> np.ndarray:
    room = [(0, 0)] * (past.ndim - 2) + [(0, ROOM - past.shape[-2]), (0, 0)]
    return np.pad(past, room, constant_values=fill)


def multi_head(*operands: Any, **attributes: Any) -> Case:
    case = op("MultiHeadAttention", *operands, domain=MICROSOFT, num_heads=HEADS, **attributes)
    for port in case.model.graph.output:  # ONNX Runtime does not infer the type of `qk`.
        port.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    return case


def projected_attention() -> Cases:
    x, matrix, bias = floats(BATCH, LENGTH, 7), floats(7, 3 * HIDDEN) / 3, floats(3 * HIDDEN)
    past = floats(2, BATCH, HEADS, PAST, WIDTH)

    def attention(*more: Any, **attributes: Any) -> Case:
        operands = x, constant(matrix), constant(bias), *more
        case = op("Attention", *operands, domain=MICROSOFT, num_heads=HEADS, **attributes)
        return replace(case, name="ProjectedAttention")

    yield attention()
    masks = ints(5, 2), ints(4, 5, 0, 2), bits(BATCH, LENGTH), bits(BATCH, LENGTH, LENGTH)
    for mask in masks:
        yield attention(mask)
        yield attention(mask, unidirectional=1, scale=0.3, mask_filter_value=-2.0)
    yield attention(None, None, floats(1, HEADS, LENGTH, LENGTH), qkv_hidden_sizes=[9, 9, 18])
    mask = bits(BATCH, TOTAL)
    with_past = attention(mask, past, unidirectional=1, count=2)
    yield with_past

    result, present = run_onnx(with_past)
    shared = attention(
        mask,
        in_buffer(past),
        None,
        ints(PAST),
        unidirectional=1,
        past_present_share_buffer=1,
        count=2,
    )
    yield replace(shared, expected=[result, in_buffer(present)])
    square = bits(BATCH, 1, ROOM, ROOM)
    part = np.ascontiguousarray(square[:, 0, PAST:TOTAL, :TOTAL])
    yield replace(
        attention(square, past, count=2), expected=run_onnx(attention(part, past, count=2))
    )

    q, k, v = np.split(x @ matrix + bias, 3, axis=2)
    angles = np.arange(TOTAL)[:, None] / 10000 ** (np.arange(0, WIDTH, 2) / WIDTH)
    tables = (
        np.tile(np.arange(PAST, TOTAL), (BATCH, 1)),
        constant(np.cos(angles)),
        constant(np.sin(angles)),
    )
    q, k = (run_onnx(op("RotaryEmbedding", y, *tables, domain=MICROSOFT))[0] for y in (q, k))
    result, keys, values = run_onnx(multi_head(q, k, v, None, None, None, *past, count=3))
    yield replace(
        attention(None, past, do_rotary=1, count=2), expected=[result, np.stack([keys, values])]
    )


def multi_head_attention() -> Cases:
    q, k, v = (floats(BATCH, LENGTH, HIDDEN) for _ in range(3))
    bias, past = weights(3 * HIDDEN), floats(2, BATCH, HEADS, PAST, WIDTH)
    others = floats(BATCH, 6, HIDDEN), floats(BATCH, 6, 2 * HIDDEN), weights(4 * HIDDEN)
    for mask in (
        None,
        ints(6, 3),
        ints(6, 3, 0, 5, 10, 0, 6, 12),
        bits(BATCH, 6),
        bits(BATCH, LENGTH, 6),
    ):
        yield multi_head(q, *others, mask)
    yield multi_head(q, k, v, unidirectional=1)
    yield multi_head(q[:, :1], *others, unidirectional=1)
    yield multi_head(q, *past, bias)
    masks = bits(BATCH, TOTAL), floats(BATCH, 1, LENGTH, TOTAL)
    yield multi_head(q, k, v, bias, *masks, *past, mask_filter_value=-3.0, scale=0.4, count=4)
    yield multi_head(q, k, v, None, None, None, *past, unidirectional=1, count=3)

    expected = run_onnx(multi_head(q, k, v, bias))
    packed = np.stack([y.reshape(BATCH, LENGTH, HEADS, WIDTH) for y in (q, k, v)], axis=3)
    yield replace(multi_head(packed, None, None, bias), expected=expected)
    yield replace(multi_head(q, packed[:, :, :, 1:], None, bias), expected=expected)

    result, keys, values, scores = run_onnx(multi_head(q, k, v, bias, *masks, *past, count=4))
    shared = multi_head(q, k, v, bias, *masks, *in_buffer(past), constant(ints(PAST)), count=4)
    yield replace(shared, expected=[result, in_buffer(keys), in_buffer(values), scores])

    step, beams = [y[:, :1] for y in (q, k, v)], integers(1, BATCH, ROOM, low=0, high=BATCH)
    followed = np.take_along_axis(past, beams[:, :, None, :PAST, None], axis=1)
    searched = multi_head(*step, None, None, None, *in_buffer(past), ints(PAST), beams)
    result = run_onnx(multi_head(*step, None, None, None, *followed, count=3))[0]
    yield replace(searched, expected=[result])


def embeddings() -> Cases:
    words, segments = (integers(BATCH, LENGTH, low=0, high=n) for n in (9, 2))
    tables, norm = (weights(9, 6), weights(7, 6)), (weights(6), weights(6))
    mask = (np.arange(LENGTH) < [[LENGTH], [2]]).astype(np.int32)
    name = "EmbedLayerNormalization"
    yield op(name, words, segments, *tables, weights(2, 6), *norm, mask, domain=MICROSOFT, count=3)
    for rows in (1, BATCH):
        positions = integers(rows, LENGTH, low=0, high=7)
        operands = words, None, *tables, None, *norm, None, positions
        yield op(name, *operands, domain=MICROSOFT, epsilon=0.01, count=2)


def products() -> Cases:
    for flags in product((0, 1), repeat=4):
        names = "transA", "transB", "transBatchA", "transBatchB"
        attributes: dict[str, Any] = dict(zip(names, flags, strict=True))
        operands = floats(3, 3, 3, 3), floats(3, 3, 3, 3)
        yield op("FusedMatMul", *operands, domain=MICROSOFT, alpha=0.5, **attributes)
    yield op("FusedMatMul", floats(4), floats(2, 5, 4), domain=MICROSOFT, transA=1, transB=1)

    x = floats(2, 4, 5, 6)
    activations: list[dict[str, Any]] = [
        {},
        *({"activation": name} for name in ("Relu", "Tanh", "Sigmoid", "HardSwish")),
        {"activation": "LeakyRelu", "activation_params": [0.2]},
        {"activation": "Clip", "activation_params": [-0.5, 1.0]},
        {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]},
    ]
    for activation in activations:
        parameters = weights(6, 2, 3, 3), weights(6)
        yield op(
            "FusedConv", x, *parameters, domain=MICROSOFT, group=2, pads=[1, 0, 1, 2], **activation
        )
    addend = floats(2, 3, 5, 6)
    yield op("FusedConv", x, weights(3, 4, 1, 1), None, addend, domain=MICROSOFT, activation="Relu")


def fused_operators() -> Cases:
    for group in (projected_attention, multi_head_attention, embeddings, products):
        yield from group()
