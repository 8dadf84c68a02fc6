"""Refusals, --constant, --keep-output, --state and --function."""

import numpy as np
import pytest
from onnx import TensorProto, helper, save

from command import DIGITS, EXPECTED, SAMPLE, fail, report, run, saved, succeed

CPU = "--device=cpu"
GL = "--device=gl"
VALUES = np.arange(6, dtype=np.float32)
FIXED = ["--constant=size=2,3", "--constant=gain=0.5"]


@pytest.fixture
def model() -> str:
    """Its output `grid` needs the value of `size`, and `odd` an operator that does not exist."""
    port, real = helper.make_tensor_value_info, TensorProto.FLOAT
    nodes = [
        helper.make_node("Mul", ["x", "gain"], ["scaled"]),
        helper.make_node("Bogus", ["scaled"], ["odd"]),
        helper.make_node("Reshape", ["scaled", "size"], ["grid"], name="fold"),
    ]
    takes = [port("x", real, [6]), port("size", TensorProto.INT64, [2]), port("gain", real, [6])]
    gives = [port("odd", real, None), port("grid", real, ["rows", 3]), port("scaled", real, [6])]
    graph = helper.make_graph(nodes, "test", takes, gives)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)]), "model.onnx")
    return "model.onnx"


@pytest.mark.parametrize(
    "words", [["inspect"], ["run"], ["verify", GL], ["compile", GL, "-o", "out"]]
)
def test_a_refusal_lists_every_cause(model: str, words: list[str]) -> None:
    message = fail(*words, model)
    assert 'Bogus (node "odd")' in message
    assert 'Reshape (node "fold")' in message
    assert "--constant size=VALUE" in message


@pytest.mark.parametrize("device", [CPU, GL])
def test_a_float64_output_is_written_so(device: str) -> None:
    x, y = (helper.make_tensor_value_info(name, TensorProto.DOUBLE, [6]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "test", [x], [y])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)]), "model.onnx")
    values = VALUES.astype(np.float64)
    np.testing.assert_array_equal(
        run("model.onnx", device, "-i", saved(values)), -values, strict=True
    )


def test_inspect_shows_the_ports_of_a_refused_model(model: str) -> None:
    rows = [line.split() for line in fail("inspect", model).splitlines()]
    assert ["input", "size", "int64", "2"] in rows
    assert ["output", "grid", "float32", "[rows]x3"] in rows


def test_fixed_inputs_and_dropped_outputs_are_no_ports(model: str) -> None:
    kept = ["--keep-output=scaled", "--keep-output=grid"]
    succeed("compile", model, GL, *FIXED, *kept, "-o", "plan")
    [variant] = report("inspect", "plan")["variants"]
    assert [port["name"] for port in variant["inputs"] + variant["outputs"]] == [
        "x",
        "grid",
        "scaled",
    ]
    np.testing.assert_array_equal(run("plan", GL, "-i", saved(VALUES)), VALUES.reshape(2, 3) / 2)
    succeed("verify", model, GL, *FIXED, *kept)
    fail("compile", model, GL, *FIXED, kept[0], "-o", "plan", "--add")


def test_the_cache_tells_constants_and_outputs_apart(model: str) -> None:
    words = [
        model,
        GL,
        "--cache-dir=cache",
        "-i",
        saved(VALUES),
        FIXED[0],
        "--constant=gain=gain.npy",
    ]
    for gain, output, shape in ((2, "grid", (2, 3)), (3, "grid", (2, 3)), (3, "scaled", (6,))):
        saved(np.full(6, gain, np.float64), "gain.npy")
        result = run(*words, "--keep-output", output)
        np.testing.assert_array_equal(result, VALUES.reshape(shape) * gain)
    assert report("run", *words, "--keep-output=grid")["cache"] == "hit"


@pytest.mark.parametrize(
    ("word", "status", "message"),
    [
        ("--constant=rate=1", 1, 'no input "rate"; it has "x", "size", "gain"'),
        ("--keep-output=y", 1, 'no output "y"; it has "odd", "grid", "scaled"'),
        ("--keep-last=y", 1, 'no output "y"; it has "odd", "grid", "scaled"'),
        ("--constant=size=2.5,3", 1, "is int64, which cannot hold 2.5"),
        ("--constant=size=1,2,3", 1, "has the shape 2, which the 3 values"),
        ("--constant=size=absent.npy", 1, "absent.npy"),
        ("--constant=size=large", 2, "--constant"),
        ("--constant=size", 2, "--constant"),
    ],
)
def test_a_wrong_name_or_value_is_explained(
    model: str, word: str, status: int, message: str
) -> None:
    assert message in fail("bench", model, CPU, "--keep-output=grid", word, status=status)


def test_state_is_no_port_and_starts_as_zeros() -> None:
    port, real = helper.make_tensor_value_info, TensorProto.FLOAT
    nodes = [
        helper.make_node("Concat", ["past", "x"], ["present"], axis=0),
        helper.make_node("Neg", ["present"], ["y"]),
    ]
    takes = [port("past", real, ["n"]), port("x", real, [6])]
    graph = helper.make_graph(nodes, "test", takes, [port(n, real, None) for n in ("present", "y")])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)]), "model.onnx")
    words = ["model.onnx", "--state=present=past", "--dim=n=1..20"]
    succeed("compile", *words, GL, "-o", "plan")
    for described in report("inspect", "plan")["variants"][0], report("inspect", *words):
        names = [port["name"] for key in ("inputs", "outputs", "state") for port in described[key]]
        assert names == ["x", "y", "past"]
    for subject in ["plan", GL], [*words, CPU]:
        np.testing.assert_array_equal(run(*subject, "-i", saved(VALUES)), [0, *-VALUES])
        assert report("bench", *subject, "--runs=30")["outputs"][0]["shape"] == [7]
    succeed("verify", *words, GL)
    fail("inspect", "model.onnx", "--state=present", status=2)


def test_a_signature_names_a_function_and_its_ports() -> None:
    [function] = report("inspect", DIGITS)["functions"]
    succeed("compile", DIGITS, GL, "-o", "plan")
    [described] = report("inspect", "plan")["variants"][0]["functions"]
    assert described["name"] == function
    given = f"--input={described['inputs'][0]['alias']}={SAMPLE}"
    for subject in ["plan", GL], [DIGITS, CPU]:
        np.testing.assert_allclose(
            run(*subject, given, "--function", function), EXPECTED, atol=1e-5
        )
        assert f'no function "f"; it has "{function}"' in fail(
            "run", *subject, given, "--function=f"
        )
