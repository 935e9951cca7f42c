"""Paths, and the files that the package reads and writes itself."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

from tosac._errors import MalformedError, UsageError

FilePath: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = bytes | bytearray | memoryview

_OPEN_FILES = "/proc/self/fd"
_STREAM = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")


def checked_path(path: FilePath) -> FilePath:
    if isinstance(path, str) and "\n" in path and not os.path.exists(path):
        raise UsageError("a str is a path; give a file's text as bytes, with text.encode()")
    return path


def read_file(path: FilePath) -> bytes:
    try:
        return Path(checked_path(path)).read_bytes()
    except OSError as error:
        raise MalformedError(f"{os.fspath(path)}: cannot read: {error.strerror}") from None


def refuse_to_overwrite(output: FilePath, inputs: Iterable[FilePath]) -> None:
    for path in inputs:
        with contextlib.suppress(OSError):
            if os.path.samefile(os.path.realpath(output), path):
                raise UsageError(f"{os.fspath(output)} is an input, and would be overwritten")


def _write_all(file: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(file, rest) :]
    # A network file system reports a full disk only when a descriptor is closed.
    os.close(os.dup(file))


def _open_unnamed(folder: Path) -> int | None:
    """Even a kill leaves nothing of such a file. Not every file system has them."""
    with contextlib.suppress(OSError):
        if os.path.isdir(_OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def _quietly(call: Callable[..., object], *arguments: object) -> None:
    with contextlib.suppress(OSError):
        call(*arguments)


def _replace(path: Path, data: bytes) -> None:
    partial = path.with_name(f".tosac-{os.urandom(8).hex()}")
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(_quietly, os.unlink, partial)
        file = unnamed = _open_unnamed(path.parent)
        if file is None:
            file = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        cleanup.callback(_quietly, os.close, file)
        if replaces := path.exists():
            _quietly(os.fchmod, file, path.stat().st_mode & 0o777)
        _write_all(file, data)
        if unnamed is not None:
            # Given a descriptor, Python calls linkat(), which alone follows the link.
            os.link(f"{_OPEN_FILES}/{file}", partial if replaces else path, src_dir_fd=file)
        if unnamed is None or replaces:
            partial.replace(path)


def write_whole(path: Path, data: bytes) -> None:
    """A failure leaves an earlier file as it was. A device, pipe or open stream is added to."""
    try:
        if _STREAM.fullmatch(str(path)) or (path.exists() and not path.is_file()):
            with path.open("ab") as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
