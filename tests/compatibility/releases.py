"""What each release's folder holds, and how to compare a later build with it.

python -m tests.compatibility.releases FOLDER  records a new folder's reports and checksums.
"""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.harness import BIN, TIMEOUT_S

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/commands.txt"))


def checksum(path):
    data = path.read_bytes()
    # A later formatter may lay a program out otherwise.
    is_program = path.suffix in (".c", ".h", ".py")
    return hashlib.sha256(b"".join(data.split()) if is_program else data).hexdigest()[:16]


def checksums(release):
    files = (p for p in sorted(release.rglob("*")) if p.is_file() and p.suffix != ".pyc")
    return {str(p.relative_to(release)): checksum(p) for p in files if p.name != "checksums.json"}


def command_lines(release):
    """Each line's exit code, and the rest of it."""
    lines = (release / "commands.txt").read_text().splitlines()
    pairs = (line.split(" ", 1) for line in lines if line and not line.startswith("#"))
    return [(int(status), line) for status, line in pairs]


def fields(value, path=""):
    """Each field's path and type. A list's elements share a path, but metrics go by name."""
    kinds = {dict: "object", list: "list", str: "text", bool: "bool", type(None): "null"}
    found = {f"{path}: {kinds.get(type(value), 'number')}"}
    if isinstance(value, dict):
        found = found.union(*(fields(each, f"{path}.{key}") for key, each in value.items()))
    elif isinstance(value, list):
        for each in value:
            found |= fields(each, f"{path}[{each['name'] if path.endswith('.metrics') else ''}]")
    return found


def lost_fields(then, now):
    """A field that was null may since have gained a value."""
    paths = {field.rsplit(": ", 1)[0] for field in now}
    return [f for f in then if f not in now and f.removesuffix(": null") not in paths]


def observe(release, line, folder):
    """Runs a command line in a copy of the stored files. Returns its result, and what to record."""
    work = shutil.copytree(release / "stored", folder / "work")
    before = set(work.rglob("*"))
    program, *arguments = shlex.split(line)
    done = subprocess.run(
        [BIN / program, *arguments],
        cwd=work,
        env={**os.environ, "TOSAC_CACHE_DIR": str(folder / "cache")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    written = (path for path in set(work.rglob("*")) - before if path.is_file())
    return done, {
        "files": sorted(str(p.relative_to(work)) for p in written if p.suffix != ".entry"),
        "fields": sorted(fields(json.loads(done.stdout))) if done.stdout.startswith("{") else [],
    }


def record(release):
    reports = {}
    for status, line in command_lines(release):
        with tempfile.TemporaryDirectory() as folder:
            done, seen = observe(release, line, Path(folder))
        assert done.returncode == status, f"{line}\n{done.stderr}"
        reports[line] = seen
    lines = (f"{json.dumps(line)}:\n  {json.dumps(seen)}" for line, seen in reports.items())
    (release / "reports.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    (release / "checksums.json").write_text(json.dumps(checksums(release), indent=0) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
