"""A program written against a released interface keeps working. See docs/compatibility.md."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.compatibility.releases import (
    RELEASES,
    checksums,
    command_lines,
    fields,
    lost_fields,
    observe,
)
from tests.harness import (
    BIN,
    LAVAPIPE,
    ROOT,
    TIMEOUT_S,
    library_environment,
    load_all,
    missing,
    report,
    tosac,
    validation_environment,
)

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@each_release
def test_a_releases_folder_is_as_it_was(release):
    assert checksums(release) == json.loads((release / "checksums.json").read_text())


def assert_program_works(release, tmp_path, command, **variables):
    """Each leaves the network in every format, as new.FORMAT."""
    work = shutil.copytree(release / "stored", tmp_path / "work")
    env = {**os.environ, **validation_environment(False), **variables}
    env["TOSAC_CACHE_DIR"] = str(tmp_path / "cache")
    done = subprocess.run(
        command, cwd=work, env=env, capture_output=True, text=True, timeout=TIMEOUT_S
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    for name in ("vgf", "tosa", "json", "mlir", "npz", "bin"):
        assert report("inspect", work / f"new.{name}")["format"] == name
    for name in ("new.npz", "new.bin"):
        tosac("run", name, "--input=network/input_0.npy", "--output-dir=out", cwd=work)
        pairs = zip(
            load_all(work / "out", "output"), load_all(work / "network", "output"), strict=True
        )
        assert all(np.array_equal(actual.ravel(), right.ravel()) for actual, right in pairs)


@each_release
@pytest.mark.parametrize("headers", ["frozen", "present"])
def test_the_c_program(release, headers, tmp_path):
    program = BIN.parent / f"tests/program_{release.name}_{headers}"
    if not program.exists():
        missing("./dev build compatibility_c")
    drivers = str(LAVAPIPE)
    assert_program_works(release, tmp_path, [program], VK_ADD_DRIVER_FILES=drivers)


@each_release
def test_the_c_programs_use_every_name_of_the_headers(release):
    headers = "".join(path.read_text() for path in release.glob("include/tosac/*.h"))
    names = set(re.findall(r"tosac_\w+(?=\()|TOSAC_\w+(?= =)", headers))
    assert len(names) > 70
    programs = "".join((each / "program.c").read_text() for each in RELEASES)
    assert names - set(re.findall(r"\w+", programs)) == set()


@each_release
def test_the_python_script(release, tmp_path):
    package = {"PYTHONPATH": str(ROOT / "python"), "TOSAC_LIBRARY": str(BIN / "../lib/libtosac.so")}
    assert_program_works(
        release,
        tmp_path,
        [sys.executable, release / "script.py"],
        **package,
        **library_environment(),
    )


@pytest.mark.parametrize(
    ("release", "status", "line"),
    [
        pytest.param(release, status, line, id=f"{release.name} {line[:60]}")
        for release in RELEASES
        for status, line in command_lines(release)
    ],
)
def test_a_command_line(release, status, line, tmp_path):
    then = json.loads((release / "reports.json").read_text())[line]
    done, now = observe(release, line, tmp_path)
    assert done.returncode == status, done.stderr
    assert now["files"] == then["files"]
    assert lost_fields(then["fields"], now["fields"]) == []


def test_a_field_may_be_added_but_not_lost_or_changed():
    then = sorted(fields({"a": [{"b": 1}], "c": None, "metrics": [{"name": "d"}]}))
    grown = {"a": [{"b": 2.5, "e": 1}], "c": "text", "metrics": [{"name": "f"}, {"name": "d"}]}
    assert lost_fields(then, fields(grown)) == []
    assert lost_fields(then, fields({"a": [{"b": "1"}], "metrics": [{"name": "f"}]})) == [
        ".a[].b: number",
        ".c: null",
        ".metrics[d].name: text",
        ".metrics[d]: object",
    ]
