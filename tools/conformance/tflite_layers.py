"""The TFLite cases that have weights: float and quantized layers."""

from itertools import product
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from cases import floats, integers
from tflite_writer import (
    INT32,
    RELU,
    RELU6,
    SAME,
    TANH,
    VALID,
    Cases,
    Tensor,
    constant,
    op,
    result,
    state,
    weights,
)


def layers() -> Cases:
    x, volume = floats(3, 9, 8, 6), floats(2, 5, 6, 7, 3)
    for padding, (down, across, dilation) in product((SAME, VALID), ((1, 1, 2), (2, 3, 1))):
        step: dict[str, Any] = {"padding": padding, "strideH": down, "strideW": across}
        window = {**step, "dilationHFactor": dilation, "fusedActivationFunction": RELU6}
        for depth in (6, 2):
            yield op("CONV_2D", x, weights(9, 3, 2, depth), weights(9), kind="Conv2D", **window)
        for multiplier in (1, 2):
            kernel, bias = weights(1, 3, 2, 6 * multiplier), weights(6 * multiplier)
            yield op(
                "DEPTHWISE_CONV_2D",
                x,
                kernel,
                bias,
                kind="DepthwiseConv2D",
                depthMultiplier=multiplier,
                **window,
            )
        yield op(
            "CONV_3D",
            volume,
            weights(2, 3, 2, 3, 5),
            weights(5),
            kind="Conv3D",
            strideD=2,
            **window,
        )
        for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"):
            yield op(name, x, kind="Pool2D", filterHeight=3, filterWidth=2, **step)
        extra = 2 if padding == VALID else 0
        shape = [3, 9 * down + extra - (down - 1), 8 * across + extra // across, 5]
        yield op(
            "TRANSPOSE_CONV",
            shape,
            weights(5, 3, 3, 6),
            x,
            weights(5),
            kind="TransposeConv",
            **step,
        )
    yield op(
        "CONV_3D_TRANSPOSE",
        [2, 10, 6, 13, 4],
        weights(3, 2, 3, 4, 3),
        volume,
        weights(4),
        kind="Conv3D",
        strideD=2,
        strideH=1,
        strideW=2,
    )
    for size, (align, half) in product(([20, 13], [4, 3], [1, 8]), ((0, 0), (1, 0), (0, 1))):
        for name, kind in (("BILINEAR", "Bilinear"), ("NEAREST_NEIGHBOR", "NearestNeighbor")):
            yield op(
                f"RESIZE_{name}",
                x,
                size,
                kind=f"Resize{kind}",
                alignCorners=align,
                halfPixelCenters=half,
            )
    yield op("SOFTMAX", x, kind="Softmax", beta=0.7)
    yield op("L2_NORMALIZATION", x, kind="L2Norm")
    yield op(
        "LOCAL_RESPONSE_NORMALIZATION",
        x,
        kind="LocalResponseNormalization",
        radius=2,
        bias=0.5,
        alpha=0.3,
        beta=0.7,
    )
    yield op("FULLY_CONNECTED", x, weights(5, 48), None, kind="FullyConnected")
    yield op(
        "FULLY_CONNECTED",
        x,
        weights(5, 6),
        weights(5),
        kind="FullyConnected",
        keepNumDims=True,
        fusedActivationFunction=RELU,
    )
    yield op("BATCH_MATMUL", x, floats(9, 6, 5), kind="BatchMatMul")
    yield op("BATCH_MATMUL", x, floats(9, 5, 8), kind="BatchMatMul", adjX=True, adjY=True)
    yield op("BATCH_MATMUL", x, floats(3, 1, 5, 6), kind="BatchMatMul", adjY=True)


def lstm_weights(coupled: bool, peepholes: bool, width: int) -> list[Tensor | None]:
    """For 3 inputs and 5 cells, projected to `width` unless that is 5."""

    def gates(count: int, *shape: int) -> list[Tensor | None]:
        return [None if coupled and gate == 0 else weights(*shape) for gate in range(count)]

    projection = [None, None] if width == 5 else [weights(width, 5), weights(width)]
    peeps = gates(3, 5) if peepholes else [None, None, None]
    return [*gates(4, 5, 3), *gates(4, 5, width), *peeps, *gates(4, 5), *projection]


def recurrent_layers() -> Cases:
    x = floats(4, 2, 3)
    for time_major in (False, True):
        batch = 2 if time_major else 4
        fields: dict[str, Any] = {"timeMajor": time_major, "fusedActivationFunction": TANH}
        forward, backward = (
            [weights(5, 3), weights(5, 5), weights(5), state(batch, 5)] for _ in "fb"
        )
        both: dict[str, Any] = {
            **fields,
            "mergeOutputs": time_major,
            "count": 1 if time_major else 2,
        }
        yield op("UNIDIRECTIONAL_SEQUENCE_RNN", x, *forward, kind="SequenceRNN", **fields)
        yield op(
            "BIDIRECTIONAL_SEQUENCE_RNN",
            x,
            *forward,
            *backward,
            None,
            None,
            None,
            kind="BidirectionalSequenceRNN",
            **both,
        )
        for coupled, peepholes, width, normalized in ((0, 0, 5, 0), (1, 1, 2, 0), (0, 1, 5, 1)):
            scales = [weights(5) if normalized else None for _ in range(4)]
            yield op(
                "UNIDIRECTIONAL_SEQUENCE_LSTM",
                x,
                *lstm_weights(bool(coupled), bool(peepholes), width),
                state(batch, width),
                state(batch, 5),
                *scales,
                kind="UnidirectionalSequenceLSTM",
                cellClip=0.4,
                projClip=0.3,
                **fields,
            )
        yield op(
            "BIDIRECTIONAL_SEQUENCE_LSTM",
            x,
            *lstm_weights(False, True, 5),
            *lstm_weights(False, False, 5),
            *[state(batch, 5) for _ in range(4)],
            *[None] * 9,
            kind="BidirectionalSequenceLSTM",
            **both,
        )


def quantized() -> Cases:
    for dtype, zero in ((np.uint8, 120), (np.int8, -5)):
        limits = np.iinfo(dtype)
        values = integers(2, 7, 6, 8, low=limits.min, high=limits.max + 1, dtype=dtype)
        x = Tensor(values, scales=[0.02], zero_point=zero)
        y = Tensor(values[0, 0].copy(), scales=[0.013], zero_point=zero + 7)
        gives = [result(dtype, scales=[0.031], zero_point=zero - 20)]
        unit = [result(dtype, scales=[1 / 256], zero_point=limits.min)]
        signed = [result(dtype, scales=[1 / 128], zero_point=limits.min + 128)]
        yield op("QUANTIZE", floats(5, 9, low=-6, high=6), gives=gives)
        yield op("DEQUANTIZE", x, gives=[np.float32])
        for name in ("QUANTIZE", "RELU", "RELU6", "HARD_SWISH"):
            yield op(name, x, gives=gives)
        yield op("LEAKY_RELU", x, gives=gives, kind="LeakyRelu", alpha=0.2)
        yield op("LOGISTIC", x, gives=unit)
        yield op("SOFTMAX", x, gives=unit, kind="Softmax", beta=1.0)
        yield op("TANH", x, gives=signed)
        yield op("L2_NORMALIZATION", x, gives=signed, kind="L2Norm")
        for name in ("Add", "Sub", "Mul"):
            yield op(name.upper(), x, y, gives=gives, kind=name, fusedActivationFunction=RELU)
        yield op("MEAN", x, [1, 2], gives=gives, kind="Reducer", keepDims=True)
        yield op("PAD", x, [[0, 0], [1, 2], [0, 1], [0, 0]])
        yield op("RESIZE_BILINEAR", x, [9, 11], kind="ResizeBilinear", halfPixelCenters=True)
        yield op("ARG_MAX", x, 3, gives=[np.int32], kind="ArgMax", outputType=INT32)
        yield op("CAST", x, gives=[np.float32])
        step: dict[str, Any] = {"strideH": 2, "strideW": 1}
        for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
            yield op(name, x, kind="Pool2D", filterHeight=3, filterWidth=2, **step)

        for four_bits in (False, True) if dtype is np.int8 else (False,):
            conv, depthwise, dense = (
                quantized_weights(x, shape, axis, four_bits)
                for shape, axis in (((5, 3, 2, 8), 0), ((1, 3, 3, 8), 3), ((5, 48), 0))
            )
            yield op("CONV_2D", x, *conv, gives=gives, kind="Conv2D", **step)
            yield op(
                "DEPTHWISE_CONV_2D",
                x,
                *depthwise,
                gives=gives,
                kind="DepthwiseConv2D",
                depthMultiplier=1,
                **step,
            )
            yield op("FULLY_CONNECTED", x, *dense, gives=gives, kind="FullyConnected")
    wide = Tensor(integers(5, 9, low=-30000, high=30000, dtype=np.int16), scales=[1e-4])
    yield op("MUL", wide, Tensor(wide.values[0].copy(), scales=[3e-5]), kind="Mul")
    table = constant(integers(10, 4, dtype=np.int8), scales=floats(10, low=0.1).tolist())
    yield op("EMBEDDING_LOOKUP", integers(5, low=0), table, gives=[np.float32])


def quantized_weights(
    x: Tensor, shape: tuple[int, ...], axis: int, four_bits: bool
) -> list[Tensor]:
    """Weights and a bias: per tensor for uint8, and per channel for int8."""
    largest = 7 if four_bits else 127
    steps = integers(*shape, low=-largest, high=largest + 1)
    if x.values.dtype == np.uint8:
        kernel = constant((steps + 128).astype(np.uint8), scales=[0.003], zero_point=128)
    else:
        scales = (floats(shape[axis], low=0.1, high=0.4) / largest).tolist()
        kernel = constant(steps.astype(np.int8), scales=scales, axis=axis, four_bits=four_bits)
    bias_scales = [scale * x.scales[0] for scale in kernel.scales]
    return [kernel, constant(integers(shape[axis]) * largest, scales=bias_scales)]


def detection() -> Cases:
    anchors = constant(floats(60, 4, low=0.3, high=0.6))
    for by_class, least_score in product((False, True), (0.2, 0.9)):
        settings = {
            "max_detections": 5,
            "max_classes_per_detection": 1,
            "detections_per_class": 2,
            "use_regular_nms": by_class,
            "num_classes": 3,
            "nms_score_threshold": least_score,
            "nms_iou_threshold": 0.4,
            "y_scale": 10.0,
            "x_scale": 9.0,
            "h_scale": 5.0,
            "w_scale": 4.0,
        }
        scores = floats(1, 60, 4, low=0, high=1)
        operator = op("TFLite_Detection_PostProcess", floats(1, 60, 4), scores, anchors, count=4)
        operator.options = bytes(flexbuffers.Dumps(settings))
        yield operator
