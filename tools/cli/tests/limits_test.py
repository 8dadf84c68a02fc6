"""A model past a limit is refused by name, within a second and 200 MB."""

import os
import resource
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper
from onnx.helper import make_node

from command import fail, succeed


def graph_of(nodes: list[NodeProto], inputs: str = "", outputs: str = "y") -> GraphProto:
    """Each letter of `inputs` and `outputs` is the name of one."""
    takes = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in inputs]
    gives = [helper.make_empty_tensor_value_info(name) for name in outputs]
    return helper.make_graph(nodes, "", takes, gives)


def model(*nodes: NodeProto, **constants: object) -> ModelProto:
    graph = graph_of([*nodes], "x")
    for name, value in constants.items():
        graph.initializer.append(numpy_helper.from_array(np.array(value), name))
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def repeated(part: ModelProto, times: int) -> bytes:
    """Messages that are joined merge their lists."""
    return part.SerializeToString() + ModelProto(
        graph=GraphProto(node=part.graph.node)
    ).SerializeToString() * (times - 1)


def endless(*nodes: NodeProto, **constants: object) -> ModelProto:
    """An axis that changes with the turn makes it unroll."""
    turning = [
        make_node("Mod", ["i", "two"], ["odd"]),
        make_node("Neg", ["odd"], ["axis"]),
        make_node("CumSum", ["s", "axis"], ["sums"]),
    ]
    loop = make_node("Loop", ["", "", "x"], ["y"], body=graph_of([*turning, *nodes], "ics", "cs"))
    return model(loop, two=2, **constants)


def nested(depth: int) -> ModelProto:
    node = make_node("Neg", ["x"], ["y"])
    other = graph_of([node])
    for _ in range(depth):
        node = make_node("If", ["yes"], ["y"], then_branch=graph_of([node]), else_branch=other)
    return model(node, yes=True)


def recursive() -> ModelProto:
    call = make_node("Again", ["x"], ["y"], domain="own")
    made = model(call)
    made.functions.append(helper.make_function("own", "Again", ["x"], ["y"], [call], []))
    return made


def of_rank(rank: int) -> ModelProto:
    made = model(make_node("Neg", ["x"], ["y"]))
    made.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", TensorProto.FLOAT, [1] * rank))
    return made


def shape_from(size: list[int], *steps: NodeProto) -> ModelProto:
    """Reshapes to the largest element of what the steps make of the tensor `a`."""
    return model(
        make_node("Expand", ["one", "size"], ["a"]),
        *steps,
        make_node("ReduceMax", ["a"], ["most"]),
        make_node("Cast", ["most"], ["shape"], to=TensorProto.INT64),
        make_node("Reshape", ["x", "shape"], ["y"]),
        one=np.float32(1),
        size=size,
    )


NEGATE = make_node("Neg", ["x"], ["y"])
EXPAND = make_node("Expand", ["x", "size"], ["y"])
FOLDING = "8388608 steps"

# Each gives the file, and part of the message.
MODELS: dict[str, tuple[Callable[[], ModelProto | bytes], str]] = {
    "input_rank": (lambda: of_rank(9), "rank 9; the limit is 8"),
    "inner_rank": (lambda: model(EXPAND, size=[1] * 13), "limit of 12"),
    "size": (lambda: model(EXPAND, size=[2**16, 2**15]), "2147483647 elements"),
    "operators": (lambda: repeated(model(NEGATE), 1_000_000), "100000 operators"),
    "attributes": (
        lambda: repeated(model(make_node("Neg", [], [], a=1, b=1, c=1, d=1, e=1, f=1)), 99_000),
        "500000 nodes",
    ),
    "endless_loop": (
        lambda: endless(*[make_node("Identity", ["s"], ["t"])] * 9),
        "100000 operators",
    ),
    "long_names": (
        lambda: endless(make_node("Neg", ["s"], ["t"], "n" * 99_000)),
        "100000 operators",
    ),
    "many_inputs": (
        lambda: endless(make_node("Concat", ["s"] * 9000, ["t"], axis=0)),
        "100000 operators",
    ),
    "primitives": (lambda: endless(make_node("Sum", ["s"] * 9000, ["t"])), "250000 primitives"),
    "nested_branches": (lambda: nested(33), "32 levels"),
    "recursion": (recursive, "32 levels"),
    "vast_constant": (lambda: shape_from([2**30]), FOLDING),
    "many_constants": (
        lambda: shape_from([2**20], *[make_node("Sin", ["a"], ["a"])] * 999),
        FOLDING,
    ),
    "constant_product": (
        lambda: shape_from([1400, 1400], make_node("MatMul", ["a", "a"], ["a"])),
        FOLDING,
    ),
    "constant_window": (
        lambda: shape_from([1, 1, 2**20], make_node("MaxPool", ["a"], ["a"], kernel_shape=[2**19])),
        FOLDING,
    ),
}


def confine() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (200_000_000, 200_000_000))
    resource.setrlimit(resource.RLIMIT_CPU, (3, 3))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_past_a_limit_is_refused_at_once(name: str) -> None:
    make, message = MODELS[name]
    made = make()
    Path("model").write_bytes(made if isinstance(made, bytes) else made.SerializeToString())
    before = os.times()
    said = fail("inspect", "model", preexec_fn=confine)
    after = os.times()
    assert message in said
    # Processor time, which other work on the machine does not stretch.
    assert sum(after[2:4]) - sum(before[2:4]) < 1


def test_a_model_just_within_the_limits_is_taken() -> None:
    for content in (
        repeated(model(NEGATE), 99_990),
        nested(32).SerializeToString(),
        of_rank(6).SerializeToString(),
        shape_from([2**21]).SerializeToString(),
    ):
        Path("model").write_bytes(content)
        assert "float32" in succeed("inspect", "model")


@pytest.mark.parametrize("tune", ["off", "fast"])
def test_a_tensor_that_does_not_fit_the_device_says_by_how_much(tune: str) -> None:
    made = model(EXPAND, make_node("Softmax", ["y"], ["y"]), size=[2**15, 2**15])
    Path("model").write_bytes(made.SerializeToString())
    said = fail("compile", "model", "-o", "out", "--device=gl", "--tune", tune)
    assert "needs 4294967296 bytes" in said
    assert "holds at most" in said
