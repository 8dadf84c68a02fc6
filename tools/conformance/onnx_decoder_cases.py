"""Cases of the operators that language models are exported with."""

import math
from itertools import product
from typing import Any

import numpy as np
import onnx
from onnx import helper

from cases import floats, integers
from onnx_fused_cases import ints
from onnx_writer import MICROSOFT, Case, Cases, constant, op, weights

HEADS, SHARED, WIDTH = 4, 2, 16


def grouped(
    count: int, past: int, lengths: list[int], *more: Any, packed: bool = False, **attributes: Any
) -> Case:
    """`lengths` has each row's number of positions, the `count` new ones included."""
    rows = len(lengths)
    parts: list[Any] = [floats(rows, count, heads * WIDTH) for heads in (HEADS, SHARED, SHARED)]
    if packed:
        parts = [np.concatenate(parts, 2), None, None]
    caches = [floats(rows, SHARED, past, WIDTH) if past else None for _ in range(2)]
    case = op(
        "GroupQueryAttention",
        *parts,
        *caches,
        ints(*lengths) - 1,
        constant(np.int32(max(lengths))),
        *more,
        domain=MICROSOFT,
        count=3,
        num_heads=HEADS,
        kv_num_heads=SHARED,
        **attributes,
    )
    for port in case.model.graph.output:  # ONNX Runtime does not infer them without a past.
        port.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    return case


def grouped_attention() -> Cases:
    tables = weights(12, WIDTH // 2), weights(12, WIDTH // 2)
    # A prompt, a further one, a token, rows of different lengths, and a buffer with room.
    steps = (5, 0, [5, 5]), (3, 4, [7]), (1, 6, [7, 7]), (1, 6, [4, 7]), (1, 10, [3, 6])
    for count, past, lengths in steps:
        yield grouped(count, past, lengths)
        yield grouped(count, past, lengths, *tables, packed=True, do_rotary=1, local_window_size=3)
    yield grouped(3, 4, [7], *tables, do_rotary=1, rotary_interleaved=1, softcap=2.0, scale=0.7)
    yield grouped(1, 4, [5, 5], *tables, np.array([[9], [2]]), do_rotary=1, smooth_softmax=1)
    yield grouped(3, 4, [7], None, None, None, floats(1, HEADS, 3, 7), floats(HEADS))


def rotations() -> Cases:
    for interleaved, positions in product(
        (0, 1), (np.array([4]), np.array([[5, 0, 2], [1, 1, 8]]))
    ):
        settings = {"domain": MICROSOFT, "interleaved": interleaved}
        tables = weights(9, 4), weights(9, 4)
        yield op("RotaryEmbedding", floats(2, 3, 16), positions, *tables, **settings)
        settings |= {"num_heads": 2, "rotary_embedding_dim": 8}
        yield op("RotaryEmbedding", floats(2, 2, 3, 12), positions, *tables, **settings)


def quantized_tables() -> Cases:
    def lookup(*operands: Any, **attributes: Any) -> Case:
        return op("GatherBlockQuantized", *operands, domain=MICROSOFT, block_size=16, **attributes)

    def octets(*shape: int) -> Any:
        return constant(integers(*shape, low=0, high=256).astype(np.uint8))

    def nibbles(data_type: int, *shape: int) -> Any:
        stored = octets(math.prod(shape) // 2).raw_data
        return helper.make_tensor("", data_type, shape, stored, raw=True)

    rows = np.array([[5, 0, -2], [1, 1, 3]])
    for bits in (4, 8):
        operands = octets(6, 6 * bits), rows, weights(6, 3)
        yield lookup(*operands, bits=bits)
        yield lookup(*operands, octets(6, (3 * bits + 7) // 8), bits=bits)
    for data_type in (onnx.TensorProto.INT4, onnx.TensorProto.UINT4):
        yield lookup(nibbles(data_type, 6, 40), rows, weights(6, 3))
        operands = nibbles(data_type, 20, 6), rows, weights(2, 6)
        yield lookup(*operands, nibbles(data_type, 2, 6), gather_axis=1, quantize_axis=0)


def onnx_attention() -> Cases:
    inputs = floats(2, 4, 3, 8), floats(2, 2, 7, 8), floats(2, 2, 7, 8)
    yield op("Attention", *inputs, floats(3, 7), opset=24, softcap=1.5)
    yield op("Attention", *inputs, None, None, None, np.array([4, 7]), opset=24, is_causal=1)
    for mode in ("linear", "circular"):
        starts = np.array([1, 5 if mode == "circular" else 3])
        yield op(
            "TensorScatter", floats(2, 2, 6, 4), floats(2, 2, 3, 4), starts, opset=24, mode=mode
        )


def decoder_operators() -> Cases:
    for group in (grouped_attention, rotations, quantized_tables, onnx_attention):
        yield from group()
