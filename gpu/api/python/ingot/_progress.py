"""Compiles on a thread of its own, so that the caller's can show progress and take Ctrl-C."""

import sys
import threading
from collections.abc import Callable
from concurrent import futures

from ingot import _native
from ingot._errors import InvalidTypeError

Progress = bool | Callable[[int, int], object] | None

_POLL_SECONDS = 0.1


class _Line:
    """One line of standard error, which terminals and notebooks both redraw."""

    def __init__(self) -> None:
        self._width = 0

    def show(self, done: int, total: int) -> None:
        filled = 30 * done // total
        self._draw(f"Tuning [{'#' * filled:<30}] {done}/{total}")

    def erase(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, text: str) -> None:
        self._width = max(self._width, len(text))
        print(f"\r{text:<{self._width}}", end="" if text else "\r", file=sys.stderr, flush=True)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def watch(work: Callable[[object], object], progress: Progress) -> object:
    """Gives the result of `work`, which takes a native progress. Any exception here stops it."""
    line = _Line()
    if progress is None:
        progress = _is_watched()
    if not isinstance(progress, bool) and not callable(progress):
        raise InvalidTypeError(f"progress: expected True, False or a function, not {progress!r}")
    show = line.show if progress is True else progress
    state = _native.new_progress()
    result: futures.Future[object] = futures.Future()

    def run() -> None:
        try:
            result.set_result(work(state))
        except BaseException as error:
            result.set_exception(error)

    worker = threading.Thread(target=run, name="ingot.compile")
    try:
        worker.start()
        shown, is_done = (0, 0), False
        while not is_done:
            is_done = bool(futures.wait([result], _POLL_SECONDS).done)
            steps = _native.steps_of(state)
            if show and steps != shown:
                show(*(shown := steps))
    finally:
        _native.stop(state)
        if worker.is_alive():
            worker.join()
        line.erase()
    return result.result()
