"""Runs a program with a fault at each call in turn that changes its output folder."""

import itertools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from tests.harness import BIN, TIMEOUT_S, missing

SHIM = BIN.parent / "tests/libfile_faults.so"


def preloading():
    if not SHIM.exists():
        missing("./dev build file_faults")
    # AddressSanitizer otherwise insists on being the first library.
    options = f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
    libraries = f"{os.environ.get('LD_PRELOAD', '')} {SHIM.name}"
    # LD_PRELOAD cannot hold a path with a space.
    folders = [str(SHIM.parent), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {"LD_PRELOAD": libraries, "LD_LIBRARY_PATH": ":".join(folders), "ASAN_OPTIONS": options}


def command(*arguments):
    """A writer: it takes further variables, and returns the exit status and standard error."""

    def write(variables):
        done = subprocess.run(
            list(map(str, arguments)),
            env={**os.environ, **preloading(), **variables},
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
        return done.returncode, done.stderr

    return write


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def restore(folder, files):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


@dataclass
class Outcome:
    call: str
    status: int
    message: str
    files: dict


def each_fault(write, folder, earlier, variables):
    """Before each run, the folder holds only the files of `earlier`."""
    for number in itertools.count(1):
        restore(folder, earlier)
        place = {"FAULT_FOLDER": str(folder), "FAULT_CALL": str(number)}
        status, message = write(place | variables)
        call = re.search(r"fault in (\w+)", message)
        if not call:
            # Any writer opens, writes and names a file.
            assert (status, number > 3) == (0, True), message
            return
        yield Outcome(call[1], status, message, contents(folder))
