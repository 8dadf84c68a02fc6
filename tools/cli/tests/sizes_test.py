"""One file for a range of input sizes."""

import shlex
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

from command import call, fail, report, run, saved, succeed

GL = "--device=gl"
COLUMNS = Path("testdata/columns.onnx").absolute()
RANGES = ["--dim=rows=0..9", "--dim=past=0..4", "--dim=new=1..3"]
MODEL = """<ir_version: 8, opset_import: ["": 17]>
    test (float[rows, past] a, float[rows, new] b, float[total] mask) => (float[rows, total] y) {
        joined = Concat<axis = 1>(a, b)
        masked = Add(joined, mask)
        y = Softmax(masked)
    }"""


def write_model(path: str = "model.onnx") -> str:
    model = onnx.parser.parse_model(MODEL)
    for port in model.graph.input:
        for dim in port.type.tensor_type.shape.dim:
            if dim.dim_param == "total":
                dim.dim_param = "past + new"
    onnx.save(model, path)
    return path


def inputs_of(rows: int, past: int, new: int) -> tuple[list[str], np.ndarray]:
    """The words that give them, and the right output."""
    random = np.random.default_rng(rows)
    a, b, mask = (random.random(s, "f4") for s in ((rows, past), (rows, new), past + new))
    powers = np.exp(np.hstack([a, b]) + mask)
    words = [f"--input={saved(array, f'{index}.npy')}" for index, array in enumerate([a, b, mask])]
    return words, powers / powers.sum(1, keepdims=True)


@pytest.fixture(scope="module")
def ranged(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("ranged")
    model = write_model(path=str(folder / "model.onnx"))
    succeed("compile", model, "-o", folder / "ranged.ingot", *RANGES, GL, "--no-cache")
    return folder / "ranged.ingot"


@pytest.mark.parametrize("sizes", [(9, 4, 3), (1, 0, 1), (0, 2, 2), (5, 3, 2)])
def test_one_file_serves_every_size(ranged: Path, sizes: tuple[int, int, int]) -> None:
    words, want = inputs_of(*sizes)
    result = report("run", ranged, *words, "-o", "out", GL)
    assert (result["programs_compiled"], result["outputs"][0]["shape"]) == (0, [*want.shape])
    np.testing.assert_allclose(np.load("out/output_0.npy"), want, rtol=1e-5)


def test_a_wrong_size_is_named(ranged: Path) -> None:
    message = fail("run", ranged, *inputs_of(10, 1, 1)[0], GL)
    assert 'ranged.ingot: axis 0 of input "a" is 10 (rows), outside the range 0..9' in message
    words, _ = inputs_of(2, 1, 1)
    saved(np.zeros(3, "f4"), "2.npy")
    assert 'axis 0 of input "mask" is 3, but must be 2' in fail("run", ranged, *words, GL)


def test_bench_takes_its_sizes_from_one_shape(ranged: Path) -> None:
    result = report("bench", ranged, "--shape=a=7x0", "--runs=1", "--profile", GL)
    a, b, mask = (port["shape"] for port in result["inputs"])
    assert (a, b[0], mask) == ([7, 0], 7, [b[1]])
    assert len(result["profile"]) == result["dispatches"]


def test_inspect_shows_ranges(ranged: Path) -> None:
    for file in ([ranged], [write_model(), *RANGES]):
        assert "float32 [rows: 0..9]x[past: 0..4]" in succeed("inspect", *file)
    [variant] = report("inspect", ranged)["variants"]
    assert variant["dims"][0] == {"name": "rows", "min": 0, "max": 9}
    [output] = variant["outputs"]
    assert (output["shape"], output["axes"][1]["min"]) == ([9, 7], 1)


def test_inspect_fails_for_sizes_that_are_all_given_and_wrong() -> None:
    assert "Reshape" in fail("inspect", COLUMNS, "--dim=length=4")


def test_a_condition_is_shown_and_checked() -> None:
    model = COLUMNS
    succeed("compile", model, "-o", "plan", "--shape=x=1..20", GL)
    assert "Reshape" in report("inspect", "plan")["variants"][0]["conditions"][0]
    assert run("plan", "-i", saved(np.ones(18, "f4")), GL).shape == (3, 6)
    message = fail("run", "plan", "-i", saved(np.ones(19, "f4")), GL)
    assert 'axis 0 of input "x" is 19' in message
    assert "Reshape" in message
    # Inputs that are made up meet it.
    for command, device in (("verify", GL), ("bench", "--device=cpu")):
        succeed(command, model, "--shape=x=1..20", device)


def test_run_advises_the_ranges_that_spare_it_compiling() -> None:
    model = write_model()
    note = call("run", model, *inputs_of(2, 1, 1)[0], GL).stderr
    advice = shlex.split(note[note.index("--dim") :].replace("MIN..MAX", "1..5"))
    assert advice[1::2] == ["rows=1..5", "past=1..5", "new=1..5"]
    for sizes, cache in (((2, 1, 1), "miss"), ((5, 3, 2), "hit")):
        done = call("run", model, *inputs_of(*sizes)[0], *advice, GL, "--json")
        assert (f'"cache":"{cache}"' in done.stdout, done.stderr) == (True, "")
    wider = [*advice[:-1], "new=1..6"]
    assert report("run", model, *inputs_of(2, 1, 1)[0], *wider, GL)["cache"] == "miss"


@pytest.mark.parametrize("device", [GL, "--device=cpu"])
def test_the_inputs_fix_only_what_no_option_settles(device: str) -> None:
    words, want = inputs_of(3, 2, 1)
    got = run(write_model(), *words, "--dim=past=0..4", device)
    np.testing.assert_allclose(got, want, rtol=1e-5)
    assert 'input "a"' in fail("run", write_model(), *words, "--dim=past=0..1", device)


def test_verify_runs_the_plan_for_the_ranges() -> None:
    assert "is right" in succeed("verify", write_model(), *RANGES, *inputs_of(3, 0, 2)[0], GL)


@pytest.mark.parametrize("option", ["--dim=rows", "--dim=rows=5..2", "--shape=a=1x..4"])
def test_a_malformed_range_is_a_wrong_call(option: str) -> None:
    assert option[:5] in fail("inspect", write_model(), option, status=2)
