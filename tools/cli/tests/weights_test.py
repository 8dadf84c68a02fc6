"""Weights stay compressed, whether a model or --weights quantized them."""

from typing import Any

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

from command import fail, report, run, saved, succeed

DEPTH, WIDTH = 256, 96
FLOAT_BYTES = 4 * DEPTH * WIDTH
RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((1, DEPTH), np.float32)


def model_with(nodes: list[Any], x: np.ndarray, **constants: np.ndarray) -> str:
    element = numpy_helper.from_array(x).data_type
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", element, x.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    sets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    save(helper.make_model(graph, opset_imports=sets), "model.onnx")
    return "model.onnx"


def expect_kept(model: str, x: np.ndarray, expected: np.ndarray, share: float) -> None:
    words = (model, "-i", saved(x), "--device=gl")
    np.testing.assert_allclose(run(*words), expected, atol=1e-5 * np.abs(expected).max())
    assert report("run", *words)["weight_bytes"] <= share * FLOAT_BYTES


def test_blocks_of_dequantize_linear_stay_in_eight_bits() -> None:
    codes = RANDOM.integers(-128, 128, (DEPTH, WIDTH), np.int8)
    scales = RANDOM.random((6, WIDTH), np.float32)
    nodes = [
        helper.make_node("DequantizeLinear", ["codes", "scales"], ["w"], axis=0, block_size=48),
        helper.make_node("MatMul", ["x", "w"], ["y"]),
    ]
    weights = codes * scales.repeat(48, axis=0)[:DEPTH]
    expect_kept(model_with(nodes, X, codes=codes, scales=scales), X, X @ weights, 0.28)


def test_matmul_n_bits_stays_in_four() -> None:
    def nibbles(packed: np.ndarray) -> np.ndarray:
        return np.stack([packed & 15, packed >> 4], -1).reshape(WIDTH, 8, -1).astype(np.float32)

    codes = RANDOM.integers(0, 256, (WIDTH, 8, 16), np.uint8)
    zeros = RANDOM.integers(0, 256, WIDTH * 4, np.uint8)
    scales = RANDOM.random(WIDTH * 8, np.float32)
    inputs = ["x", "codes", "scales", "zeros"]
    node = helper.make_node(
        "MatMulNBits", inputs, ["y"], domain="com.microsoft", K=DEPTH, N=WIDTH, block_size=32
    )
    weights = (nibbles(codes) - nibbles(zeros)) * scales.reshape(WIDTH, 8, 1)
    model = model_with([node], X, codes=codes, scales=scales, zeros=zeros)
    expect_kept(model, X, X @ weights.reshape(WIDTH, DEPTH).T, 0.18)


def test_matmul_integer_stays_in_eight_bits() -> None:
    x = RANDOM.integers(0, 256, (3, DEPTH), np.uint8)
    codes = RANDOM.integers(-128, 128, (DEPTH, WIDTH), np.int8)
    zeros = RANDOM.integers(-9, 9, WIDTH, np.int8)
    nodes = [
        helper.make_node("MatMulInteger", ["x", "codes", "", "zeros"], ["sums"]),
        helper.make_node("Cast", ["sums"], ["y"], to=TensorProto.FLOAT),
    ]
    expected = x.astype(int) @ (codes.astype(int) - zeros)
    expect_kept(model_with(nodes, x, codes=codes, zeros=zeros), x, expected, 0.26)


@pytest.mark.parametrize(("kind", "share", "error"), [("int8", 0.26, 0.01), ("int4", 0.15, 0.11)])
def test_the_option_has_its_own_cache_entry(kind: str, share: float, error: float) -> None:
    weights = RANDOM.standard_normal((DEPTH, WIDTH), np.float32)
    model = model_with([helper.make_node("MatMul", ["x", "w"], ["y"])], X, w=weights)
    words = [model, "-i", saved(X)]
    assert report("run", *words, "--device=gl")["weight_bytes"] == FLOAT_BYTES

    words.append(f"--weights={kind}")
    compressed = report("run", *words, "--device=gl")
    assert compressed["cache"] == "miss"
    assert compressed["weight_bytes"] <= share * FLOAT_BYTES
    got = run(*words, "--device=gl")
    assert 0 < np.linalg.norm(got - X @ weights) < error * np.linalg.norm(X @ weights)
    np.testing.assert_allclose(got, run(*words, "--device=cpu"), atol=1e-4)
    succeed("verify", *words, "--device=gl")


def test_an_unknown_kind_is_a_wrong_call() -> None:
    assert "keep|int8|int4" in fail("run", "model.onnx", "--weights=int2", status=2)
