"""Saves small models of each TFLite operator as cases, with TFLite's own results.

Usage: make_tflite_cases.py FOLDER    Needs tensorflow.
"""

import sys
from collections import Counter
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from cases import bools, floats, integers, new_case, save_tensors
from tflite_converted import converted_models
from tflite_layers import detection, layers, quantized, recurrent_layers
from tflite_writer import (
    INT32,
    INT64,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    Cases,
    constant,
    op,
    run_tflite,
    serialize,
    weights,
)


def element_wise() -> Cases:
    x, positive = floats(3, 5, 7, low=-7, high=7), floats(3, 5, 7, low=0.1)
    names = (
        "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 "
    )
    for name in (names + "ROUND SIGN SIN SQUARE TANH ZEROS_LIKE LOG_SOFTMAX").split():
        yield op(name, x)
    for name in ("LOG", "RSQRT", "SQRT"):
        yield op(name, positive)
    yield op("ROUND", np.arange(-3, 3, 0.5, np.float32))
    yield op("LEAKY_RELU", x, kind="LeakyRelu", alpha=1.3)
    yield op("PRELU", x, weights(1, 7))
    yield op("POW", positive, floats(5, 1))
    yield op("POW", x, 3.0)
    yield op("ATAN2", x, floats(3, 5, 7))
    yield op("ADD_N", x, positive, floats(3, 5, 7))
    yield op("FAKE_QUANT", x, kind="FakeQuant", min=-1.3, max=5.0, numBits=5)
    yield op("BUCKETIZE", x, gives=[np.int32], kind="Bucketize", boundaries=[-1.0, 0.5, 4.0])
    for approximate in (False, True):
        yield op("GELU", x, kind="Gelu", approximate=approximate)
    for a, b in ((floats(3, 1, 7), floats(5, 1)), (integers(3, 1, 7), integers(5, 1) * 2 + 1)):
        for name, activation in (("Add", RELU), ("Sub", 0), ("Mul", RELU6), ("Div", RELU_N1_TO_1)):
            yield op(name.upper(), a, b, kind=name, fusedActivationFunction=activation)
        yield op("SUB", constant(b), a, kind="Sub")
        for name in ("FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"):
            yield op(name, a, b)
        for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
            yield op(name, a, b, gives=[np.bool_])
        yield op("SELECT_V2", bools(7), a, b, gives=[a.dtype])
    yield op("SELECT", bools(3), x, positive, gives=[np.float32])
    yield op("LOGICAL_NOT", bools(9))
    yield op("LOGICAL_AND", bools(3, 9), bools(9))
    yield op("LOGICAL_OR", bools(3, 9), bools(9))
    yield op("BITWISE_XOR", integers(3, 9), integers(9))
    yield op("RIGHT_SHIFT", integers(3, 9) * 100, integers(9, low=0))
    for source, target in product(
        (x, integers(9) * 50, bools(9)), (np.int64, np.float32, np.bool_)
    ):
        yield op("CAST", source, gives=[target])
    yield op("CAST", integers(9) * 50, gives=[np.uint8])
    yield op("DEQUANTIZE", x.astype(np.float16), gives=[np.float32])


def reductions() -> Cases:
    x = floats(3, 5, 2, 7)
    for axes, keep in (([1, 2], True), ([-1, 0, 0], False), ([0, 1, 2, 3], False)):
        for name in ("SUM", "MEAN", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
            yield op(name, x, axes, kind="Reducer", keepDims=keep)
    yield op("MEAN", integers(3, 5), [1], kind="Reducer")
    yield op("REDUCE_ALL", bools(9, 2), [1], kind="Reducer")
    yield op("REDUCE_ANY", bools(9, 2), [1], kind="Reducer")
    yield op("ARG_MAX", integers(9, 17), 1, gives=[np.int64], kind="ArgMax", outputType=INT64)
    yield op("ARG_MIN", x, -3, gives=[np.int32], kind="ArgMin", outputType=INT32)
    yield op("TOPK_V2", x.round(), 3, gives=[np.float32, np.int32])
    for exclusive, reverse in product((False, True), repeat=2):
        yield op("CUMSUM", x, 1, kind="Cumsum", exclusive=exclusive, reverse=reverse)
    yield op("SEGMENT_SUM", floats(5, 3), [0, 0, 1, 1, 2])
    for name in ("MAX", "MIN", "PROD", "SUM"):
        yield op(f"UNSORTED_SEGMENT_{name}", floats(5, 3), np.array([2, -1, 0, 2, 3], np.int32), 4)


def movements() -> Cases:
    x = floats(2, 4, 6, 8)
    yield op("RESHAPE", x, [-1, 3, 1, 2, 4, 2])
    yield op("RESHAPE", x, kind="Reshape", newShape=[8, -1])
    yield op("SQUEEZE", floats(1, 3, 1, 5), kind="Squeeze", squeezeDims=[-2])
    yield op("SQUEEZE", floats(1, 3, 1, 5), kind="Squeeze")
    yield op("EXPAND_DIMS", x, -2)
    yield op("TRANSPOSE", floats(2, 3, 1, 5, 4, 2), [5, 0, 3, 1, 4, 2])
    yield op("SHAPE", x, gives=[np.int32], kind="Shape", outType=INT32)
    yield op("RANK", x, gives=[np.int32])
    yield op("FILL", [3, 5], floats())
    yield op("RANGE", 7, -3, -4, gives=[np.int32])
    yield op("RANGE", 0.0, 1.0, 0.1, gives=[np.float32])
    yield op("BROADCAST_TO", floats(3, 1), [2, 3, 5])
    yield op("BROADCAST_ARGS", [3, 1], [2, 1, 5], gives=[np.int32])
    yield op("TILE", floats(1, 3, 2), [2, 1, 3])
    yield op("CONCATENATION", x, floats(2, 4, 6, 3), kind="Concatenation", axis=-1)
    yield op("PACK", floats(3, 5), floats(3, 5), kind="Pack", valuesCount=2, axis=-2)
    yield op("UNPACK", x, count=4, kind="Unpack", num=4, axis=1)
    yield op("SPLIT", 2, x, count=3, kind="Split", numSplits=3)
    yield op("SPLIT_V", x, [3, -1, 1], -1, count=3, kind="SplitV", numSplits=3)
    yield op("SLICE", x, [1, 0, 2, 3], [1, -1, 3, -1])
    yield op("SLICE", x, np.array([1, 0, 2, 3], np.int32), [1, 4, 3, 2])
    sliced: list[dict[str, Any]] = [
        {}, {"beginMask": 5, "endMask": 2}, {"shrinkAxisMask": 1}, {"ellipsisMask": 2},
        {"newAxisMask": 2, "ellipsisMask": 1},
    ]  # fmt: skip
    for masks in sliced:
        yield op("STRIDED_SLICE", x, [1, 1, 3], [2, 3, 0], [1, 1, -2], kind="StridedSlice", **masks)
    yield op("STRIDED_SLICE", floats(9), [2], [5], [2], kind="StridedSlice", offset=True)
    yield op("REVERSE_V2", x, [1, 2])
    yield op("REVERSE_SEQUENCE", x, np.array([5, 1], np.int32), kind="ReverseSequence", seqDim=2)
    margins = [[0, 1], [1, 0], [2, 3], [0, 5]]
    yield op("PAD", x, margins)
    yield op("PADV2", x, margins, -3.0)
    yield op("PADV2", x, margins, floats())
    for mode in (0, 1):
        yield op("MIRROR_PAD", x, margins, kind="MirrorPad", mode=mode)
    yield op("SPACE_TO_DEPTH", x, kind="SpaceToDepth", blockSize=2)
    yield op("DEPTH_TO_SPACE", x, kind="DepthToSpace", blockSize=2)
    yield op("SPACE_TO_BATCH_ND", x, [2, 3], [[1, 1], [0, 3]])
    yield op("SPACE_TO_BATCH_ND", floats(2, 5, 3), [2], [[1, 0]])
    yield op("BATCH_TO_SPACE_ND", floats(12, 3, 2, 5), [2, 3], [[1, 0], [0, 2]])
    yield op("GATHER", x, integers(3, 2, low=0, high=6), kind="Gather", axis=2)
    yield op("GATHER", x, integers(2, 3, low=0, high=6), kind="Gather", axis=2, batchDims=1)
    yield op("GATHER", x, 3, kind="Gather", axis=-1)
    yield op("GATHER_ND", x, integers(5, 3, 2, low=0, high=2))
    yield op("EMBEDDING_LOOKUP", integers(5, low=0), weights(10, 3), gives=[np.float32])
    yield op(
        "SCATTER_ND", integers(7, 2, low=0, high=2), floats(7, 3), [2, 4, 3], gives=[np.float32]
    )
    yield op("SPARSE_TO_DENSE", [[0, 1], [2, 0]], [3, 2], floats(2), 7.0, kind="SparseToDense")
    yield op("DYNAMIC_UPDATE_SLICE", x, floats(2, 1, 3, 5), np.array([0, 2, 9, 1], np.int32))
    yield op(
        "ONE_HOT",
        integers(3, 4, low=-1, high=6),
        5,
        2.0,
        -1.0,
        gives=[np.float32],
        kind="OneHot",
        axis=1,
    )
    yield op("MATRIX_DIAG", floats(2, 3))
    yield op("MATRIX_SET_DIAG", floats(2, 5, 3), floats(2, 3))
    yield op("MATRIX_SET_DIAG", floats(2, 3, 5), floats(2, 3))


def control_flow() -> Cases:
    x = floats(3, 5)
    for condition in (False, True):
        branch = op(
            "IF",
            constant(np.array([condition])),
            x,
            kind="If",
            thenSubgraphIndex=1,
            elseSubgraphIndex=2,
        )
        branch.callees = [op("SIN", x), op("COS", x)]
        yield branch
    composite = op(
        "STABLEHLO_COMPOSITE",
        x,
        kind="StableHLOComposite",
        name="wave",
        decompositionSubgraphIndex=1,
        compositeAttributes=[0],
    )
    composite.callees = [op("SIN", x)]
    yield composite
    count = np.zeros((), np.int32)
    loop = op("WHILE", 1, gives=[np.int32], kind="While", condSubgraphIndex=1, bodySubgraphIndex=2)
    loop.callees = [op("LESS", count, 100, gives=[np.bool_]), op("MUL", count, 3, kind="Mul")]
    yield loop


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    seen: Counter[str] = Counter()
    groups = (
        element_wise,
        reductions,
        movements,
        layers,
        recurrent_layers,
        control_flow,
        quantized,
        detection,
    )
    for operator in chain.from_iterable(group() for group in groups):
        seen[operator.name] += 1
        folder = new_case(Path(sys.argv[1]), f"{operator.name}_{seen[operator.name]}")
        model = serialize(operator)
        (folder / "model.tflite").write_bytes(model)
        inputs = [tensor.values for tensor in operator.inputs()]
        # The optimized kernels round more loosely. In floats they are the safer guide: the
        # reference LOCAL_RESPONSE_NORMALIZATION disagrees with them and with the definition.
        is_quantized = len(operator.results[0].scales) > 0
        expected = run_tflite(model, inputs, reference=is_quantized)
        save_tensors(folder, inputs, expected, is_quantized)
    for case in converted_models():
        seen[case.name] += 1
        folder = new_case(Path(sys.argv[1]), f"{case.name}_{seen[case.name]}")
        (folder / "model.tflite").write_bytes(case.model)
        save_tensors(folder, case.inputs, run_tflite(case.model, case.inputs, reference=False))
    print(f"{seen.total()} cases of {len(seen)} operators")


if __name__ == "__main__":
    main()
