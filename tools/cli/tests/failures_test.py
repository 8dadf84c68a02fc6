"""A failure is one message and a status, never a signal, and it leaves files as they were."""

import os
import pty
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from command import DIGITS, INGOT, NO_DEVICE, SAMPLE, fail, model_of, saved, succeed

GL = "--device=gl"
CALLS: list[list[object]] = [
    ["run", "-i", SAMPLE],
    ["compile", "-o", "out"],
    ["bench"],
    ["verify"],
    ["inspect"],
]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "launch",
        "run",
        "run MODEL",
        "run MODEL -i",
        "run MODEL MODEL -i x",
        "compile MODEL",
        "compile MODEL -o x --device cpu",
        "bench MODEL --device vulkan",
        "bench MODEL --device cl:",
        "bench MODEL --device cpu --profile",
        "bench MODEL --precision fp8",
        "bench MODEL --tune 1",
        "bench MODEL --shape x",
        "bench MODEL --shape x=1x-2",
        "bench MODEL --shape x=99999999999999999999",
        "bench MODEL --dynamic-batch 0",
        "bench MODEL --std 0",
        "bench MODEL --fast",
        "bench MODEL --no-fuse=false",
        "bench MODEL --export-tuning x",
        "compile MODEL -o x --export-tuning x",
        "cache",
        "cache burn",
        "merge -o x",
    ],
)
def test_a_wrong_call_exits_with_2(line: str) -> None:
    fail(*(DIGITS if word == "MODEL" else word for word in line.split()), status=2)


def test_help() -> None:
    assert "ingot compile" in succeed("--help")
    assert "--dynamic-batch" in succeed("compile", "--help")
    assert "--cache-dir" in succeed("cache", "--help")


@pytest.mark.parametrize("words", CALLS, ids=lambda words: words[0])
@pytest.mark.parametrize("name", ["missing", "folder", "empty", "text", "cut", "short", "flipped"])
def test_a_bad_file_is_named(words: list[object], name: str, compiled: Path) -> None:
    plan = bytearray(compiled.read_bytes())
    Path("folder").mkdir()
    Path("empty").touch()
    Path("text").write_text("This is not a model.\n" * 9)
    Path("cut").write_bytes(DIGITS.read_bytes()[:5000])
    Path("short").write_bytes(plan[:-1])
    plan[len(plan) // 2] ^= 1
    Path("flipped").write_bytes(plan)
    assert fail(*words, name).startswith(f"ingot: {name}: ")
    assert not Path("out").exists()


def test_a_bad_input_is_named(compiled: Path) -> None:
    assert "missing.npy" in fail("run", compiled, "-i", "missing.npy")
    assert "not a .npy" in fail("run", compiled, "-i", DIGITS)
    message = fail("run", compiled, "-i", saved(np.zeros((1, 9, 9, 1))))
    assert "1x9x9x1" in message
    assert "1x8x8x1" in message


def test_an_unsupported_operator_is_named() -> None:
    assert "Bogus" in fail("compile", model_of("Bogus", [1]), "-o", "out", GL)


def test_names_cannot_command_the_terminal() -> None:
    assert "\x1b" not in succeed("inspect", model_of("Relu", [1], inputs="\x1b"))


@pytest.mark.parametrize("words", [["devices"], *([*words, DIGITS] for words in CALLS[:-1])])
def test_no_device(words: list[object]) -> None:
    message = fail(*words, env=NO_DEVICE)
    assert "OpenCL" in message
    assert "Vulkan: no driver" in message
    assert "install" in message.lower()


def test_a_device_that_is_not_there() -> None:
    assert "abacus" in fail("bench", DIGITS, "--device=cl:abacus")


def test_a_file_for_another_api(compiled: Path) -> None:
    assert "OpenGL" in fail("bench", compiled, "--device=cl")
    assert "no operators" in fail("bench", compiled, "--device=cpu")


def test_the_model_is_never_overwritten() -> None:
    shutil.copy(DIGITS, "model")
    assert "would replace" in fail("compile", "model", "-o", "./model", GL)
    assert "model" in fail("compile", DIGITS, "-o", "model", "--add", GL)
    assert Path("model").read_bytes() == DIGITS.read_bytes()
    assert "no/plan" in fail("compile", "model", "-o", "no/plan", GL)


@pytest.mark.parametrize(
    "line",
    [
        "compile model -o plan --export-tuning ./model",
        "compile model -o tuning --import-tuning tuning",
        "bench model --trace model",
        "bench model -i input --trace input",
        "inspect model --import-tuning tuning --graph tuning",
    ],
)
def test_a_file_that_is_read_is_never_replaced(line: str) -> None:
    files = {"model": DIGITS.read_bytes(), "input": SAMPLE.read_bytes(), "tuning": b"mine"}
    for name, content in files.items():
        Path(name).write_bytes(content)
    assert "would replace" in fail(*line.split(), GL)
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == files


def test_outputs_are_checked_before_a_device_is_opened() -> None:
    Path("notes").write_text("This is no .ingot file.\n" * 9)
    words = ["compile", DIGITS, "--device=cl:abacus"]
    assert fail(*words, "-o", "notes", "--add").startswith("ingot: notes: ")
    assert fail(*words, "-o", "plan", "--export-tuning=no/file").startswith("ingot: no/file: ")


def test_a_full_disk_leaves_the_old_output() -> None:
    Path("out").mkdir()
    Path("out/output_0.npy").write_text("old")
    words = ["run", DIGITS, "-i", SAMPLE, "-o", "out", "--device=cpu"]
    message = fail(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)))
    assert "output_0.npy" in message
    assert [path.read_text() for path in Path("out").iterdir()] == ["old"]


def test_a_closed_pipe_is_not_a_signal() -> None:
    reader, writer = os.pipe()
    os.close(reader)
    assert "standard output" in fail("inspect", DIGITS, stdout=writer)


@pytest.mark.parametrize("sent", [signal.SIGHUP, signal.SIGTERM])
def test_progress_shows_on_a_terminal_until_an_interrupt(sent: signal.Signals) -> None:
    screen, terminal = pty.openpty()
    command = [INGOT, "bench", DIGITS, "--device=cpu", "--runs=10000000"]
    with subprocess.Popen(
        [str(word) for word in command],
        stderr=terminal,
        preexec_fn=lambda: signal.signal(sent, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        first = os.read(screen, 1000)
        process.send_signal(sent)
    assert b" s] " in first
    assert b"interrupted" in os.read(screen, 1000)
    assert process.returncode == 1
