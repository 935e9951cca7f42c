""".ci/run fails if any of its steps does, and waits for the one that it runs in the background."""

import os
import shutil
import subprocess

import pytest

from tests.harness import ROOT, TIMEOUT_S

DEV = """#!/bin/sh
if [ "$1" = lint ]; then sleep 0.2; fi
echo "$1" >>finished
[ "$1" != "$FAILING" ]
"""


def write_program(path, text):
    path.write_text(text)
    path.chmod(0o755)


@pytest.mark.parametrize("failing", ["", "lint", "test", "demo"])
def test_its_exit_code_covers_every_step(tmp_path, failing):
    shutil.copytree(ROOT / ".ci", tmp_path / ".ci")
    write_program(tmp_path / "dev", DEV)
    write_program(tmp_path / "apt-get", "#!/bin/sh\n")
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "FAILING": failing}
    done = subprocess.run([tmp_path / ".ci/run"], env=env, timeout=TIMEOUT_S)
    assert (done.returncode != 0) == bool(failing)
    assert {"lint", "test"} <= set((tmp_path / "finished").read_text().split())
