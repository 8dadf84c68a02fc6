"""Saves small ONNX models as cases, with ONNX Runtime's results.

They cover what ONNX 1.12's own tests do not: later operator sets, rare attributes, and
ONNX Runtime's operators.

Usage: make_onnx_cases.py FOLDER    Needs onnx and onnxruntime.
"""

import sys
from collections import Counter
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.reference import ReferenceEvaluator

from cases import bools, floats, integers, new_case, save_tensors
from onnx_decoder_cases import decoder_operators
from onnx_fused_cases import fused_operators
from onnx_writer import MICROSOFT, Case, Cases, constant, op, parsed, run_onnx, weights


def element_wise() -> Cases:
    x = floats(3, 4, 5, low=-6, high=6)
    yield op("Mish", x)
    yield op("Gelu", x)
    yield op("Gelu", x, approximate="tanh")
    for name in ("BiasGelu", "FastGelu"):
        yield op(name, x, weights(5), domain=MICROSOFT)
    for name in ("Gelu", "QuickGelu"):
        yield op(name, x, domain=MICROSOFT)
    for name in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        yield op(name, integers(3, 5), integers(5))
    for dtype in (np.int32, np.uint8):
        yield op("BitwiseNot", integers(7, low=0, dtype=dtype))
    yield op("Add", x.astype(np.float16), constant(floats(5).astype(np.float16)))
    yield op("Cast", floats(9) * 100, to=onnx.TensorProto.FLOAT16)


def reductions() -> Cases:
    x = floats(3, 4, 5)
    for name in ("L1", "L2", "LogSumExp", "Max", "Mean", "Prod", "SumSquare"):
        yield op(f"Reduce{name}", x, [0, -1], keepdims=0)
    yield op("ReduceMax", bools(9, 2), [1])
    yield op("ReduceSum", floats(3, 0, 2), [1])
    yield op("Softmax", x, opset=11)
    yield op("Hardmax", x, opset=11)
    yield op("GroupNormalization", floats(2, 6, 5), weights(6), weights(6), num_groups=3)
    yield op("RMSNormalization", x, weights(4, 5), axis=1, opset=23)
    yield op("SimplifiedLayerNormalization", x, weights(5), opset=17)
    yield op("GlobalLpPool", x, p=3)
    for p in (1, 2):
        yield op("LpNormalization", x, axis=1, p=p)
    yield op("MatMul", floats(4), x)
    yield op("MatMul", x, floats(5))
    yield op("Einsum", x, floats(3, 5, 2), floats(2, 4), equation="bij,bjk,ki->kb")
    yield op("Einsum", x, floats(1, 6, 5), equation="...qd,...kd")
    yield op("Einsum", floats(3, 2, 3), floats(4), equation="iji,k->kji")


def attention() -> Cases:
    q, k, v = floats(2, 4, 5, 8), floats(2, 2, 5, 8), floats(2, 2, 5, 6)
    yield op("Attention", q, k, v, is_causal=1, opset=23)
    yield op(
        "Attention",
        q,
        k,
        v,
        floats(5, 8),
        floats(2, 2, 3, 8),
        floats(2, 2, 3, 6),
        count=3,
        opset=23,
    )
    x = floats(2, 5, 16)
    mask = bools(5, 5) | np.eye(5, dtype=bool)
    yield op("Attention", x, x * 2, -x, mask, q_num_heads=2, kv_num_heads=2, scale=0.2, opset=23)
    positions = integers(2, 5, low=0, dtype=np.int64)
    yield op(
        "RotaryEmbedding",
        q,
        weights(10, 2),
        weights(10, 2),
        positions,
        rotary_embedding_dim=4,
        opset=23,
    )
    yield op(
        "RotaryEmbedding",
        x,
        weights(2, 5, 4),
        weights(2, 5, 4),
        num_heads=2,
        interleaved=1,
        opset=23,
    )
    for name, parameters in (
        ("SkipLayerNormalization", 3),
        ("SkipSimplifiedLayerNormalization", 2),
    ):
        yield op(
            name, x, floats(2, 5, 16), *[weights(16) for _ in range(parameters)], domain=MICROSOFT
        )


def movements() -> Cases:
    x = floats(3, 4, 5)
    for mode in ("constant", "reflect", "edge", "wrap"):
        yield op("Pad", x, [2, 1, 1, 2], 1.5, [-1, 0], mode=mode)
    yield op("Pad", x, [0, -1, 1, 0, 2, -2], mode="edge")
    yield op("Pad", x, [0, 1, 1, 0, 2, 0], floats())
    yield op("Slice", x, [-1, 1], [-(2**63), 2**63 - 1], [2, 0], [-2, 1])
    yield op("Split", x, count=3, num_outputs=3, axis=2)
    yield op("CenterCropPad", x, [7, 2], axes=[1, 2])
    yield op("Concat", floats(3, 0, 5), x, axis=1)
    yield op("Compress", x, [True, False, True], axis=1)
    yield op("NonZero", constant(bools(3, 4)))
    indices = integers(2, 3, 2, low=-4, high=4, dtype=np.int64)
    yield op("GatherElements", x, indices, axis=1)
    yield op("GatherND", x, integers(3, 6, 2, low=-4, high=4, dtype=np.int64), batch_dims=1)
    for reduction in ("add", "mul", "min", "max"):
        yield op("ScatterElements", x, indices, floats(2, 3, 2), axis=1, reduction=reduction)
        yield op("ScatterND", x, indices % 3, floats(2, 3, 5), reduction=reduction)


def windows() -> Cases:
    x = floats(2, 4, 7, 8)
    window: dict[str, Any] = {"kernel_shape": [3, 2], "strides": [2, 3]}
    for mode in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        yield op("Conv", x, weights(6, 2, 3, 2), weights(6), group=2, auto_pad=mode, **window)
        yield op("ConvTranspose", x, weights(4, 3, 3, 4), group=2, auto_pad=mode, strides=[2, 3])
    yield op(
        "ConvTranspose",
        x,
        weights(4, 1, 3, 2),
        group=4,
        pads=[1, 0, 0, 1],
        output_padding=[1, 2],
        **window,
    )
    yield op(
        "Conv",
        floats(2, 3, 4, 5, 6),
        weights(5, 3, 2, 2, 3),
        dilations=[2, 1, 2],
        pads=[1, 0, 2, 0, 1, 1],
    )
    for ceil_mode, counted in product((0, 1), repeat=2):
        yield op(
            "AveragePool",
            x,
            ceil_mode=ceil_mode,
            count_include_pad=counted,
            pads=[1, 1, 0, 1],
            **window,
        )
        yield op(
            "MaxPool",
            x,
            count=2,
            ceil_mode=ceil_mode,
            storage_order=counted,
            pads=[1, 1, 0, 1],
            **window,
        )
    yield op("AveragePool", x, dilations=[2, 2], **window)
    yield op("LpPool", x, p=3, pads=[1, 0, 1, 1], **window)
    yield op("DFT", floats(2, 6, 3, 2), 8, 1, inverse=1)
    yield op("STFT", floats(2, 40, 1), 5, weights(16), 16)
    transforms = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric")
    for mode, transform in product(("nearest", "linear", "cubic"), transforms):
        yield op(
            "Resize", x, None, [1, 1, 1.7, 0.6], mode=mode, coordinate_transformation_mode=transform
        )
    for mode in ("linear", "cubic"):
        yield op("Resize", x, None, None, [2, 4, 3, 5], mode=mode, antialias=1, exclude_outside=1)
    for policy in ("not_larger", "not_smaller"):
        yield op("Resize", x, None, None, [11, 5], axes=[2, 3], keep_aspect_ratio_policy=policy)
    yield op("Resize", x, [1, 1, 0.6, 2.5], opset=10)
    yield op("Resize", integers(1, 1, 3, 4), None, [1, 1, 2.0, 1.5])
    for mode, padding, align in product(
        ("linear", "nearest", "cubic"), ("zeros", "reflection"), (0, 1)
    ):
        yield op(
            "GridSample",
            x,
            floats(2, 3, 5, 2),
            mode=mode,
            padding_mode=padding,
            align_corners=align,
        )
    yield op("GridSample", floats(1, 2, 3, 4, 5), floats(1, 2, 3, 2, 3), padding_mode="border")


def recurrent_layers() -> Cases:
    x, lengths = floats(4, 3, 2), np.array([4, 1, 3], np.int32)

    def layer(name: str, gates: int, *more: Any, **attributes: Any) -> Case:
        parameters = weights(2, 5 * gates, 2), weights(2, 5 * gates, 5), weights(2, 10 * gates)
        return op(
            name,
            x,
            *parameters,
            lengths,
            floats(2, 3, 5),
            *more,
            hidden_size=5,
            direction="bidirectional",
            **attributes,
        )

    yield layer("RNN", 1, count=2, activations=["Relu", "Tanh"])
    for reset in (0, 1):
        yield layer("GRU", 3, count=2, linear_before_reset=reset)
    yield layer("LSTM", 4, floats(2, 3, 5), weights(2, 15), count=3)
    yield layer("LSTM", 4, count=3, input_forget=1, clip=0.5)
    yield layer(
        "LSTM",
        4,
        count=3,
        activations=["HardSigmoid", "Softsign", "LeakyRelu"] * 2,
        activation_alpha=[0.3, 0.1, 0.2, 0.4],
        activation_beta=[0.4, 0.6],
    )


def control_flow() -> Cases:
    yield parsed(
        "Loop",
        """g (float[3] x) => (float[3] y, float[4,3] all) <int64 n = {4}> {
        y, all = Loop(n, "", x) <body = b (int64 i, bool go, float[3] a)
                                     => (bool on, float[3] c, float[3] d) {
            on = Identity(go)  f = Cast<to = 1>(i)  c = Add(a, f)  d = Mul(c, x) }> }""",
        floats(3),
    )
    yield parsed(
        "Sequences",
        """g (float[3,4] x) => (float[3,5] y, int64 n) <int64 at = {-1}> {
        s = SplitToSequence<axis = 1, keepdims = 0>(x)  last = SequenceAt(s, at)  e = Exp(last)
        t = SequenceInsert(s, e, at)  y = ConcatFromSequence<axis = 1, new_axis = 1>(t)
        n = SequenceLength(t) }""",
        floats(3, 4),
    )
    yield parsed(
        "Function",
        """g (float[5] x) => (float[5] y) { y = local.Leak<slope = 0.3>(x) }
        <domain: "local", opset_import: ["": 21]>
        Leak<slope>(a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }""",
        floats(5),
    )


def quantized() -> Cases:
    def octets(*shape: int) -> np.ndarray:
        return integers(*shape, low=0, high=256, dtype=np.uint8)

    def scales(*shape: int) -> Any:
        return constant(floats(*shape, low=0.002, high=0.004))

    x, y = (octets(2, 4, 5, 6), 0.02, np.uint8(120)), (octets(2, 4, 5, 6), 0.01, np.uint8(99))
    to = 0.03, np.uint8(110)
    for name in ("QLinearAdd", "QLinearMul"):
        yield op(name, *x, *y, *to, domain=MICROSOFT)
    for name in ("QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"):
        yield op(name, *x, *to, domain=MICROSOFT)
    yield op("QLinearAveragePool", *x, *to, domain=MICROSOFT, kernel_shape=[2, 3])
    yield op("QLinearConcat", *to, *x, *y, domain=MICROSOFT, axis=1)
    softmax = op("QLinearSoftmax", *x, 1 / 256, np.uint8(0), domain=MICROSOFT, axis=-1)
    softmax.model.graph.node[0].attribute.append(helper.make_attribute("opset", 13))
    yield softmax
    zeros, bias = constant(np.zeros(3, np.int8)), constant(integers(3) * 500)
    kernel = constant(integers(3, 4, 3, 3, low=-60, high=60, dtype=np.int8))
    yield op("QLinearConv", *x, kernel, scales(3), zeros, *to, bias, pads=[1, 1, 1, 1])
    matrix = constant(integers(3, 6, low=-60, high=60, dtype=np.int8))
    yield op(
        "QGemm",
        octets(5, 6),
        *x[1:],
        matrix,
        scales(3),
        zeros,
        bias,
        *to,
        domain=MICROSOFT,
        transB=1,
    )
    yield op("MatMulInteger", x[0], constant(octets(6, 3)), x[2], constant(octets(3)))
    yield op("QuantizeLinear", floats(3, 7) / 5, scales(3, 2), constant(octets(3, 2)), block_size=4)
    nibbles = helper.make_tensor("", onnx.TensorProto.INT4, [3, 7], integers(21, low=-8, high=8))
    yield op("DequantizeLinear", nibbles, floats(3, 2), block_size=4)
    yield parsed(
        "Int4",
        """g (float[9] x) => (float[9] y) <float s = {0.125}, int4 z = {1}> {
        q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) }""",
        floats(9),
    )
    for zero_points in (None, constant(octets(5 * 2))):
        yield op(
            "MatMulNBits",
            floats(2, 3, 40),
            constant(octets(5, 3, 8)),
            scales(15),
            zero_points,
            domain=MICROSOFT,
            K=40,
            N=5,
            bits=4,
            block_size=16,
        )


def spectra() -> Cases:
    # One matrix, two stages, three, a prime length, and a prime factor beyond the largest radix.
    for length in (97, 400, 8192, 131, 2 * 137):
        x = floats(1, length, 1)
        spectrum = np.fft.rfft(x[..., 0].astype(np.float64))
        case = op("DFT", x, onesided=1)
        # ONNX Runtime's own error passes the tolerance where the length is no power of two.
        case.expected = [np.stack([spectrum.real, spectrum.imag], -1).astype(np.float32)]
        yield case
    yield op("DFT", floats(2, 200, 2), 256, inverse=1)
    yield op("DFT", floats(2, 9, 2), inverse=1, onesided=1)
    yield op("DFT", floats(2, 8, 2), 15, inverse=1, onesided=1)
    yield op("STFT", floats(1, 700, 2), 150, None, 256, onesided=0)


def regions() -> Cases:
    x = floats(2, 6, 9, 11)
    # Some lie partly or wholly outside, or are far larger than the image.
    inner = np.sort(floats(6, 2, 2, low=-5, high=28), 1).reshape(6, 4)
    corners = np.concatenate([inner, [[-90, -70, 80, 101], [40, 3, 51, 9]]], dtype=np.float32)
    images = integers(8, low=0, high=2, dtype=np.int64)
    for mode, samples, transform in product(("avg", "max"), (0, 2), ("", "output_")):
        yield op(
            "RoiAlign",
            x,
            corners,
            images,
            mode=mode,
            output_height=3,
            output_width=2,
            sampling_ratio=samples,
            spatial_scale=0.5,
            coordinate_transformation_mode=f"{transform}half_pixel",
        )
    yield op("DeformConv", x, weights(5, 6, 2, 3), floats(2, 12, 8, 9))
    yield op(
        "DeformConv",
        x,
        weights(4, 3, 3, 2),
        floats(2, 36, 5, 10),
        weights(4),
        floats(2, 18, 5, 10),
        group=2,
        offset_group=3,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 1],
    )
    yield op("Col2Im", floats(2, 12, 12), [5, 5], [2, 3])
    settings: Any = {"strides": [2, 3], "dilations": [2, 1], "pads": [1, 0, 2, 1]}
    yield op("Col2Im", floats(2, 12, 12), [7, 8], [2, 3], **settings)
    yield op("Col2Im", floats(1, 8, 24), [3, 4, 5], [2, 2, 2])
    for align in (0, 1):
        yield op("AffineGrid", floats(2, 2, 3), [2, 3, 5, 4], align_corners=align)
        yield op("AffineGrid", floats(2, 3, 4), [2, 1, 3, 2, 4], align_corners=align)
    given = floats(2, 50, 4, low=0), floats(2, 3, 50)
    most, limit, least = np.array([9]), np.array([0.2], np.float32), np.array([1.5], np.float32)
    yield op("NonMaxSuppression", *given, most, limit, least)
    yield op("NonMaxSuppression", *given, [2**62], [0.4], center_point_box=1)
    yield op("NonMaxSuppression", *given, [5], None, [9.0])
    yield op("NonMaxSuppression", *given)


def newest_sets() -> Cases:
    """ONNX Runtime has few of these yet, so ONNX's own evaluator gives their results."""
    x, y = floats(3, 5), floats(3, 5)
    places, steps = np.array([[0, 2, 0, 1, 1], [0, 0, 2, 1, 1]]), integers(2, 5, low=-9, high=9)
    amounts = np.array([-1, 0, 3, 8, 40], np.int8)
    tokens = floats(2, 40, 8), floats(2, 40, 4) / 4, floats(2, 40, 6), floats(2, 2, 2, 3)
    gates = -abs(floats(2, 40, 4)), abs(floats(2, 40, 1)) / 4
    heads: Any = {"q_num_heads": 4, "kv_num_heads": 2}
    newest = partial(op, opset=29)
    for case in (
        newest("Expm1", x / 1000),
        newest("Log1p", abs(x) / 1000),
        newest("GeGLU", x, y),
        newest("SwiGLU", x, y, alpha=0.5),
        newest("CumProd", x, 1, exclusive=1, reverse=1),
        newest("LogCumSumExp", 100 * x, axis=1),
        newest("Gemm", floats(2, 3, 4), x, floats(5), transA=1),
        newest("GroupedMatMul", x, weights(3, 4, 5), places.T[:3].copy(), weights(3, 4), transB=1),
        newest("BitShift", steps.astype(np.int8), amounts, direction="RIGHT"),
        newest("ScatterElements", x, places, floats(2, 5), reduction="mean"),
        newest("ScatterND", steps, np.array([[1], [1]]), -steps, reduction="mean"),
        newest("SpaceToDepth", floats(1, 3, 4, 6), blocksize=2, mode="CRD"),
        newest("CausalConvWithState", floats(2, 3, 5), weights(3, 1, 3), dilation=2, count=2),
        newest("LinearAttention", *tokens, *gates, count=3, **heads),
    ):
        inputs = {port.name: x for port, x in zip(case.model.graph.input, case.inputs, strict=True)}
        case.expected = ReferenceEvaluator(case.model).run(None, inputs)
        yield case


def trees() -> Cases:
    def tensor(dtype: Any, *values: float) -> Any:
        return constant(np.array(values, dtype))

    for aggregate in range(4):
        case = op(
            "TreeEnsemble",
            np.array([[0, 1], [2, np.nan], [3, -1], [np.nan, 4], [1, 7]], np.float32),
            domain="ai.onnx.ml",
            n_targets=2,
            aggregate_function=aggregate,
            tree_roots=[0, 2],
            nodes_featureids=[0, 1, 1],
            nodes_modes=tensor(np.uint8, 0, 6, 3),
            nodes_splits=tensor(np.float32, 1.5, 0, 0),
            membership_values=tensor(np.float32, 1, 4, np.nan),
            nodes_missing_value_tracks_true=[1, 0, 0],
            nodes_truenodeids=[1, 0, 3],
            nodes_trueleafs=[0, 1, 1],
            nodes_falsenodeids=[2, 1, 4],
            nodes_falseleafs=[1, 1, 1],
            leaf_targetids=[0, 1, 0, 0, 1],
            leaf_weights=tensor(np.float32, 1, -2, 4, -8, 16),
        )
        case.model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 5))
        yield case


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    seen: Counter[str] = Counter()
    groups = (
        element_wise,
        reductions,
        attention,
        movements,
        windows,
        recurrent_layers,
        control_flow,
        quantized,
        fused_operators,
        decoder_operators,
        spectra,
        regions,
        newest_sets,
        trees,
    )
    for case in chain.from_iterable(group() for group in groups):
        seen[case.name] += 1
        folder = new_case(Path(sys.argv[1]), f"{case.name}_{seen[case.name]}")
        expected = run_onnx(case)
        for port, values in zip(case.model.graph.output, expected, strict=True):
            port.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(values.dtype)
        onnx.save(case.model, folder / "model.onnx")
        save_tensors(folder, case.inputs, expected, quantized=case.name.startswith("Q"))
    print(f"{seen.total()} cases")


if __name__ == "__main__":
    main()
