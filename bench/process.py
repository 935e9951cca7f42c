"""Runs child processes, and turns their failures into one line."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]
Environment = Mapping[str, str]

TIMEOUT_S = 900
_CAUSE_LENGTH = 240


class BenchError(Exception):
    """Something could not be measured. The text says why, in one line."""


def cause(stderr: str) -> str:
    """A compiler's first error says most, and otherwise the last line does."""
    lines = [line.strip() for line in stderr.splitlines() if line.strip()] or ["no message"]
    errors = (found[1] for line in lines if (found := re.search(r"\berror: (.+)", line)))
    return next(errors, lines[-1])[:_CAUSE_LENGTH]


def call(command: Command, env: Environment | None = None, timeout_s: float = TIMEOUT_S) -> str:
    """Returns the standard output. `env` is added to this process's environment."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"no result in {timeout_s:g} s") from None
    except OSError as error:
        raise BenchError(f"cannot start {name}: {error.strerror}") from None
    if done.returncode < 0:
        raise BenchError(f"{signal.strsignal(-done.returncode)}: {cause(done.stderr)}")
    if done.returncode:
        raise BenchError(cause(done.stderr))
    return done.stdout
