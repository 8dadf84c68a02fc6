"""Compiles, stores, loads and runs on each software device."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from command import (
    DIGITS,
    EXPECTED,
    MANUAL,
    NO_DEVICE,
    NO_OPENCL,
    NO_OPENGL,
    SAMPLE,
    call,
    fail,
    model_of,
    report,
    run,
    saved,
    succeed,
)

GL = "--device=gl"


@pytest.mark.parametrize("device", ["--device=cl:PoCL", "--device=cl:rusticl", GL, "--device=vk"])
def test_a_second_process_needs_only_the_file(device: str) -> None:
    shutil.copy(DIGITS, "model")
    first = report("run", "model", "-i", SAMPLE, "-o", "first", device, "--no-cache")
    succeed("compile", "model", "-o", "plan", device, "--no-cache")
    Path("model").unlink()
    second = report("run", "plan", "-i", SAMPLE, "-o", "second/deep", device)

    assert (first["cache"], second["cache"], second["programs_compiled"]) == ("off", "hit", 0)
    assert first["programs_compiled"] > 0
    for key in ("dispatches", "weight_bytes", "activation_bytes"):
        assert first[key] == second[key] > 0
    assert Path("first/output_0.npy").read_bytes() == Path("second/deep/output_0.npy").read_bytes()
    np.testing.assert_allclose(np.load("first/output_0.npy"), EXPECTED, rtol=1e-4)


def test_each_listed_device_can_be_chosen() -> None:
    devices = report("devices")["devices"]
    assert {device["api"] for device in devices} == {"cl", "gl", "vk"}
    for device in devices:
        text = succeed("inspect", DIGITS, "--kernels=kernels", "--device", device["selector"])
        assert device["name"] in text


def test_a_machine_with_only_opengl() -> None:
    assert {device["api"] for device in report("devices", env=NO_OPENCL)["devices"]} == {"gl", "vk"}
    np.testing.assert_allclose(run(DIGITS, "-i", SAMPLE, env=NO_OPENCL), EXPECTED, rtol=1e-4)


def test_the_automatic_cache() -> None:
    assert [report("run", DIGITS, "-i", SAMPLE, GL)["cache"] for _ in "12"] == ["miss", "hit"]
    assert "float32 1x8x8x1\n1 model," in succeed("cache", "list")
    Path("cache/ingot/notes.txt").write_text("mine")
    assert "Removed 1 model," in succeed("cache", "clear", "--cache-dir", "cache/ingot")
    assert succeed("cache", "--cache-dir=cache/ingot", "list").startswith("0 models")
    assert Path("cache/ingot/notes.txt").read_text() == "mine"


def test_a_cache_that_cannot_be_written_is_only_a_note() -> None:
    done = call("run", DIGITS, "-i", SAMPLE, GL, "--cache-dir", SAMPLE / "cache", "--json")
    assert (done.returncode, json.loads(done.stdout)["cache"]) == (0, "off")
    assert "note:" in done.stderr


def test_a_rebuilt_plan_can_be_saved() -> None:
    succeed("compile", DIGITS, "-o", "plan", "--device=cl:rusticl")
    assert report("run", "plan", "-i", SAMPLE, "--device=cl:pocl")["cache"] == "rebuilt"
    succeed("compile", "plan", "-o", "plan", "--device=cl:pocl")
    for device in ("cl:pocl", "cl:rusticl"):
        assert report("run", "plan", "-i", SAMPLE, "--device", device)["cache"] == "hit"


def test_the_input_chooses_among_variants() -> None:
    model = model_of("Neg", ["count"])
    succeed("compile", model, "-o", "some", "--shape=x=2", GL)
    succeed("compile", model, "-o", "some", "--shape=x=3", GL, "--add")
    succeed("compile", model, "-o", "more", "--shape=x=5", GL)
    succeed("merge", "some", "more", "-o", "all")
    assert len(report("inspect", "all")["variants"]) == 3
    for count in (2, 3, 5):
        values = np.arange(count) / 4
        np.testing.assert_array_equal(run("all", "-i", saved(values), GL), -values)
    assert "all" in fail("run", "all", "-i", saved(np.zeros(4)), GL)


def test_a_dynamic_batch() -> None:
    batch = saved(np.random.default_rng(1).random((3, 8, 8, 1)))
    succeed("compile", DIGITS, "-o", "plan", "--dynamic-batch=4", GL)
    want = run(DIGITS, "-i", batch, "--dynamic-batch=4", "--device=cpu")
    assert want.shape == (3, 10)
    np.testing.assert_allclose(run("plan", "-i", batch, GL), want, rtol=1e-3)
    assert "is right" in succeed("verify", DIGITS, "-i", batch, "--dynamic-batch=4", GL)
    assert "4" in fail("run", "plan", "-i", saved(np.zeros((5, 8, 8, 1))), GL)


@pytest.mark.parametrize(
    "flag",
    [
        "--precision=fp16",
        "--storage=texture",
        "--weight-storage=texture",
        "--no-fuse",
        "--no-fuse-reads",
        "--inline-parameters",
        "--no-chain",
        "--no-in-place",
        "--sampler-textures",
    ],
)
def test_each_option_reaches_the_compiler(flag: str, compiled: Path) -> None:
    succeed("compile", DIGITS, "-o", "plan", GL, flag)
    plain, changed = (report("inspect", path)["variants"][0] for path in (compiled, "plan"))
    assert plain["options"] != changed["options"]
    np.testing.assert_allclose(run("plan", "-i", SAMPLE, GL), EXPECTED, atol=1e-2)


def test_tuning_results_make_compiling_repeatable() -> None:
    words = ["compile", model_of("Softmax", [3, 70]), GL, "--tune=fast", "--no-cache"]
    succeed(*words, "-o", "first", "--export-tuning=results")
    succeed(*words, "-o", "second", "--import-tuning=results")
    assert Path("first").read_bytes() == Path("second").read_bytes()
    assert "absent" in fail(*words, "-o", "third", "--import-tuning=absent")


def test_run_summarizes_its_outputs(compiled: Path) -> None:
    assert "max 0.8369" in succeed("run", compiled, "-i", SAMPLE, GL)


def test_bench_profiles_each_dispatch(compiled: Path) -> None:
    result = report("bench", compiled, GL, "--runs=7", "--profile", "--trace=trace.json")
    assert result["runs"] == 7
    assert 0 < result["median_ms"] <= result["p90_ms"]
    assert len(result["profile"]) == result["dispatches"]
    assert any("depthwise" in name for each in result["profile"] for name in each["operators"])
    assert all(0 < each["floor_ms"] < each["ms"] for each in result["profile"])
    largest = max(result["profile"], key=lambda each: each["bytes_moved"] + each["flops"])
    assert largest["floor_ms"] > min(each["floor_ms"] for each in result["profile"])
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    times = [event["dur"] / 1000 for event in events if event["ph"] == "X"]
    assert times == pytest.approx([each["ms"] for each in result["profile"]])
    assert "x floor" in succeed("bench", compiled, GL, "--runs=1", "--profile")


def test_verify_names_the_first_operator_that_departs() -> None:
    assert "7 operators" in succeed("verify", DIGITS, GL)
    assert "is right" in succeed("verify", DIGITS, GL, "--precision=fp16")
    message = fail("verify", DIGITS, "-i", SAMPLE, GL, "--precision=fp16", "--tolerance=1e-6")
    assert 'operator CONV_2D "digits/conv/' in message


def test_verify_names_the_operator_that_overflows_fp16() -> None:
    words = ["verify", DIGITS, "-i", saved(np.load(SAMPLE) * 1e6), GL]
    assert "is right" in succeed(*words)
    done = call(*words, "--precision=fp16")
    assert done.returncode == 1
    assert re.search(r'CONV_2D "digits/conv/[^"]*" is the first to exceed', done.stderr)


@pytest.mark.parametrize(
    ("device", "suffix"), [("cl", ".cl"), ("gl:mali", ".comp"), ("vk:adreno", ".vk.comp")]
)
def test_kernels_need_no_device(device: str, suffix: str) -> None:
    succeed("inspect", DIGITS, "--kernels=out", "--device", device, env=NO_DEVICE)
    kernels = json.loads(Path("out/kernels.json").read_text())["kernels"]
    assert kernels
    for kernel in kernels:
        assert kernel["source"].endswith(suffix)
        entry = kernel["entry"] if suffix == ".cl" else "main"
        assert f"void {entry}(" in Path("out", kernel["source"]).read_text()


def keys_in(value: object) -> set[str]:
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item)}
    return set()


def test_the_manual_has_every_json_key(compiled: Path) -> None:
    Path("labels").write_text("digit\n" * 10)
    succeed("inspect", DIGITS, "--kernels=out", GL, "--storage=texture")
    reports = [
        report("devices"),
        report("run", compiled, "-i", SAMPLE, "--labels=labels", GL),
        report("bench", compiled, "--runs=1", "--profile", GL),
        report("inspect", compiled),
        json.loads(Path("out/kernels.json").read_text()),
    ]
    listed = set(re.findall(r"`(\w+)`", MANUAL.split("## JSON")[1]))
    assert keys_in(reports) - listed == set()


def test_inspect(compiled: Path) -> None:
    model = report("inspect", DIGITS)
    assert (model["inputs"][0]["shape"], model["operators"]["CONV_2D"]) == ([1, 8, 8, 1], 2)
    assert sum(model["operators"].values()) == 7
    [variant] = report("inspect", compiled, "--kernels=out", env=NO_OPENGL)["variants"]
    assert (variant["api"], variant["outputs"]) == ("gl", model["outputs"])
    assert len(list(Path("out").glob("*.comp"))) == variant["programs"]
