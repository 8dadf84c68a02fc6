"""Threads, lifetimes, memory, signals and forks."""

import gc
import itertools
import os
import pty
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import ingot
from python_support import (
    DEVICES,
    DIGITS,
    PIXELS,
    allocated_bytes,
    check_digit,
    finish,
    onnx_model,
    start_script,
)

pytest_plugins = ["python_fixtures"]

PRODUCT = onnx_model({"x": ("float32", [64, 64])}, ["y"], ("MatMul", ["x", "x"], "y"))


@pytest.mark.parametrize("shares_session", [False, True])
def test_four_threads_get_their_own_results(digits: ingot.Model, shares_session: bool) -> None:
    shared = digits.session()
    check_digit(shared.run(PIXELS))
    pictures = [np.roll(PIXELS, shift, 2) for shift in range(4)]
    name = digits.outputs[0].name
    wanted = [shared.run(picture)[name] for picture in pictures]
    assert len({scores.tobytes() for scores in wanted}) == 4
    together = threading.Barrier(4)

    def work(index: int) -> None:
        session = shared if shares_session else digits.session()
        together.wait(60)
        for _ in range(200):
            np.testing.assert_array_equal(session.run(pictures[index])[name], wanted[index])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_memory_stays_flat_over_10000_runs(digits: ingot.Model) -> None:
    session = digits.session()

    def run(count: int) -> tuple[int, int, int]:
        for _ in range(count):
            session.run(PIXELS)
        gc.collect()
        return allocated_bytes(), sys.getallocatedblocks(), sys.getrefcount(PIXELS)

    before = run(1000)
    allocated, blocks, references = np.subtract(run(10_000), before)
    assert allocated < 256 << 10
    assert blocks < 100
    assert references == 0


def test_another_thread_goes_on_during_a_compile_and_a_run(digits: ingot.Model) -> None:
    """With this switch interval, the other thread has a turn only where Ingot gives it one."""
    session = digits.session()
    turns = 0
    finished = False

    def count() -> None:
        nonlocal turns
        while not finished:
            turns += 1
            time.sleep(1e-5)

    def turns_during(work: Callable[[], object]) -> int:
        before = turns
        work()
        return turns - before

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    other = threading.Thread(target=count)
    other.start()
    try:
        assert turns_during(lambda: sum(range(1_000_000))) == 0
        assert turns_during(lambda: [session.run(PIXELS) for _ in range(500)]) > 0
        assert turns_during(lambda: ingot.compile(DIGITS, digits.device, cache=False)) > 2
    finally:
        finished = True
        other.join()
        sys.setswitchinterval(interval)


def test_objects_are_dropped_in_any_order(digits: ingot.Model) -> None:
    file = digits.to_bytes()
    for last, order in itertools.product(["session", "scores", "fence"], [1, -1]):
        device = ingot.Device(digits.device.info.selector)
        model = ingot.load(bytearray(file), device)
        session = model.session()
        pixels, scores = map(device.allocate, model.inputs + model.outputs)
        pixels.write(PIXELS)
        held: dict[str, Any] = {"device": device, "model": model, "session": session}
        held |= {"pixels": pixels, "scores": scores, "fence": session.enqueue(pixels, scores)}
        del device, model, session, pixels, scores
        kept = held.pop(last)
        for name in list(held)[::order]:
            del held[name]
        if last == "fence":
            kept.wait()
            assert kept.is_done
        else:
            check_digit(kept.run(PIXELS) if last == "session" else {"scores": kept.read()})


@pytest.mark.parametrize("selector", DEVICES)
def test_a_fork_gets_an_error_and_both_sides_end_cleanly(selector: str) -> None:
    code = f"""
        if os.fork() == 0:  # Only an import came before this one.
            check_digit(ingot.compile(DIGITS, {selector!r}).session().run(PIXELS))
            sys.exit()
        assert os.wait()[1] == 0

        model = ingot.compile(DIGITS, {selector!r})
        session = model.session()
        session.run(PIXELS)
        if os.fork() == 0:
            for use in lambda: session.run(PIXELS), model.session, ingot.Device, ingot.devices:
                try:
                    use()
                except ingot.Error as error:
                    print(error)
            del session, model
            sys.exit()
        assert os.wait()[1] == 0
        check_digit(session.run(PIXELS))
    """
    assert finish(start_script(code)).count('get_context("spawn")') == 4


@pytest.mark.parametrize("selector", DEVICES)
def test_ctrl_c_stops_tuning(selector: str) -> None:
    code = f"""
        device = ingot.Device({selector!r})
        try:
            ingot.compile(DIGITS, device, tune="full", progress=lambda *s: print(s[1], flush=True))
        except KeyboardInterrupt:
            print("stopped after", device.programs_compiled)
        check_digit(ingot.compile(DIGITS, device, tune="off", cache=False).session().run(PIXELS))
    """
    process = start_script(code)
    assert process.stdout is not None
    assert int(process.stdout.readline()) > 0
    process.send_signal(signal.SIGINT)
    assert "stopped after" in finish(process)
    # Tuning that had gone on to its end would have left the model in the cache.
    assert not list(Path("cache").rglob("*.ingot"))


def test_reports_progress_on_the_callers_thread(gl: ingot.Device) -> None:
    seen = []
    model = ingot.compile(
        PRODUCT,
        gl,
        tune="fast",
        progress=lambda *steps: seen.append((steps, threading.get_ident())),
    )
    assert model.report.is_tuned
    assert {thread for _, thread in seen} == {threading.get_ident()}
    assert all(0 < done <= total for (done, total), _ in seen)


def test_shows_progress_in_a_terminal_or_a_notebook_and_not_in_a_log() -> None:
    tune = f"ingot.compile({PRODUCT!r}, 'gl', tune='fast', cache=False)"
    terminal, other_end = pty.openpty()
    finish(start_script(tune, stderr=other_end))
    os.close(other_end)
    assert b"\rTuning [" in os.read(terminal, 1000)
    os.close(terminal)

    redirected = "sys.stderr = sys.stdout; "
    assert "Tuning [" in finish(start_script(f"{redirected}sys.modules['ipykernel'] = os; {tune}"))
    assert finish(start_script(redirected + tune)) == ""
