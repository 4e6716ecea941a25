"""Running native code that may crash or never end."""

import os
import pickle
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn


class Stopped(Exception):
    """The work did not come to an end of its own."""


class TimedOut(Stopped):
    pass


def isolated[T](work: Callable[[], T], seconds: float = 0, spare_bytes: int = 0) -> T:
    """Calls `work` in a copy of this process, within `seconds` and, on Linux, `spare_bytes` more memory, if given.

    Its errors keep only their text.
    """
    if sys.platform == "win32":
        return work()
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.close(reader)
        _serve(work, seconds, spare_bytes, writer)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        try:
            result: T
            failure, result = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            failure = "it ended without an answer"
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGALRM:
        raise TimedOut(f"it did not end within {seconds:.0f} s")
    if status < 0:
        cause = ", as an integer division by zero does" if status == -signal.SIGFPE else ""
        raise Stopped(f"it crashed ({signal.strsignal(-status)}){cause}")
    if failure is not None:
        raise RuntimeError(failure)
    return result


def _serve(work: Callable[[], object], seconds: float, spare_bytes: int, writer: int) -> NoReturn:
    try:
        # The copy stops itself, so that it cannot outlive a parent that is killed.
        for number in (signal.SIGALRM, signal.SIGINT, signal.SIGFPE, signal.SIGSEGV, signal.SIGABRT):
            signal.signal(number, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            if spare_bytes and sys.platform == "linux":
                _limit_memory(spare_bytes)
            answer: tuple[str | None, object] = (None, work())
        except Exception as error:
            answer = (str(error) or type(error).__name__, None)
        signal.setitimer(signal.ITIMER_REAL, 0)
        with os.fdopen(writer, "wb") as pipe:
            pickle.dump(answer, pipe, pickle.HIGHEST_PROTOCOL)
    finally:
        os._exit(0)


def _limit_memory(spare_bytes: int) -> None:
    import resource  # not on Windows

    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (used + spare_bytes, hard))
