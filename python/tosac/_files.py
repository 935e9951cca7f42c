"""Paths, and the files that the package reads and writes itself."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import TypeAlias

from tosac._errors import MalformedError, UsageError

FilePath: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = bytes | bytearray | memoryview


def checked_path(path: FilePath) -> FilePath:
    if isinstance(path, str) and "\n" in path and not os.path.exists(path):
        raise UsageError("a str is a path; give a file's text as bytes, with text.encode()")
    return path


def read_file(path: FilePath) -> bytes:
    try:
        return Path(checked_path(path)).read_bytes()
    except OSError as error:
        raise MalformedError(f"{os.fspath(path)}: cannot read: {error.strerror}") from None


def write_whole(path: Path, data: bytes) -> None:
    """A failure leaves an earlier file as it was."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    path = path.resolve()
    partial = path.with_name(f".tosac-{os.urandom(8).hex()}")
    try:
        partial.write_bytes(data)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
