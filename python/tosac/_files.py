"""Paths, and the files that the package reads and writes itself."""

import contextlib
import errno
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

from tosac._errors import MalformedError, UsageError

FilePath: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = bytes | bytearray | memoryview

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


def _quietly(call: Callable[..., object], *arguments: object) -> None:
    with contextlib.suppress(OSError):
        call(*arguments)


def _write_as(name: Path, target: Path, data: bytes, *, unnamed: bool) -> None:
    flags = os.O_TMPFILE if unnamed else os.O_CREAT | os.O_EXCL
    file = os.open(name.parent if unnamed else name, flags | os.O_WRONLY, 0o666)
    try:
        with contextlib.suppress(OSError):
            os.fchmod(file, target.stat().st_mode & 0o777)
        _write_all(file, data)
        if unnamed:
            # Given a descriptor, Python calls linkat(), which alone follows the link.
            os.link(f"/proc/self/fd/{file}", name, src_dir_fd=file)
    finally:
        _quietly(os.close, file)


def _replace(path: Path, data: bytes) -> None:
    partial = path.with_name(f".tosac-{os.urandom(8).hex()}")
    try:
        try:
            # Even a kill leaves nothing of an unnamed file, but it cannot replace another.
            name = partial if path.exists() else path
            _write_as(name, path, data, unnamed=True)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            # Not every file system or sandbox has unnamed files and links.
            name = partial
            _write_as(name, path, data, unnamed=False)
        if name == partial:
            partial.replace(path)
    finally:
        _quietly(os.unlink, partial)


def _descriptor_named(path: Path) -> int | None:
    if not _STREAM.fullmatch(str(path)):
        return None
    return int({"stdout": "1", "stderr": "2"}.get(path.name, path.name))


def write_whole(path: Path, data: bytes) -> None:
    """A failure leaves an earlier file as it was. A device, pipe or open stream is added to."""
    try:
        number = _descriptor_named(path)
        if number is not None or (path.exists() and not path.is_file()):
            # Opening the path anew would give another offset than the stream's own.
            with open(path if number is None else os.dup(number), "wb") as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
