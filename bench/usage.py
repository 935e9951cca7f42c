"""Measures the time and peak memory of a short-lived program."""

import ctypes
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Container
from dataclasses import dataclass

from bench.process import TIMEOUT_S, BenchError, Command, cause

_PR_SET_CHILD_SUBREAPER = 36
# Prints the id of a process that becomes the command once standard input closes.
_LAUNCHER = 'exec 3<&0; (read -r _ <&3; exec "$@") >/dev/null & echo $!'


@dataclass(frozen=True)
class Usage:
    wall_ms: float
    cpu_ms: float
    peak_bytes: int


def _adopt_orphans(enabled: bool) -> None:
    if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (enabled, 0, 0, 0))):
        raise BenchError("this process may not adopt its orphans")


def measure(
    command: Command, timeout_s: float = TIMEOUT_S, statuses: Container[int] = (0,)
) -> Usage:
    """Linux counts the memory of whoever forked a program in its peak, so a small shell forks it.

    The shell then exits, which leaves the program for this process to wait for.
    """
    _adopt_orphans(True)
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(
            ["sh", "-c", _LAUNCHER, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as shell,
    ):
        assert shell.stdin and shell.stdout
        pid = int(shell.stdout.readline())
        shell.wait()
        _adopt_orphans(False)
        deadline = threading.Timer(timeout_s, os.kill, (pid, signal.SIGKILL))
        deadline.start()
        try:
            start = time.perf_counter()
            shell.stdin.close()
            _, status, usage = os.wait4(pid, 0)
            wall_ms = (time.perf_counter() - start) * 1e3
        finally:
            deadline.cancel()
        if os.waitstatus_to_exitcode(status) not in statuses:
            if wall_ms >= timeout_s * 1e3:
                raise BenchError(f"no result in {timeout_s:g} s")
            errors.seek(0)
            raise BenchError(cause(errors.read()))
    return Usage(wall_ms, (usage.ru_utime + usage.ru_stime) * 1e3, usage.ru_maxrss * 1024)
