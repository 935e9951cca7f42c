"""A short seeded pass of each fuzz target, and the inputs that once broke one."""

import subprocess
from pathlib import Path

import pytest

from tests.fuzz import seeds
from tests.harness import BIN, TIMEOUT_S

PROGRAMS = BIN.parent / "tests"
FINDINGS = Path(__file__).with_name("findings")
MUTATIONS = 3000
# What each finding gives now.
OUTCOMES = {
    "pte/misaligned_list": "value 21474836480 is named, but there are 18",
    "pte/nan_scale": "input 2: it needs 103079215056 bytes",
    "profile/accented_key": "line 1: this is not TOML",
    "profile/table_without_a_name": "line 1: this is not TOML",
    "stream/input_of_a_gibibyte": "input 1: the checks need 268468361 bytes or more",
    "tosa/shifts_at_run_time": "the NPU cannot run 1 of the model's operators",
}


def replay(*arguments):
    command = [PROGRAMS / "replay", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, errors="replace", timeout=TIMEOUT_S)
    assert done.returncode == 0, f"{command[1:5]}: {done.stderr}"
    return done.stdout.split("\n")[:-1]


def test_a_seeded_pass_of_each_target(tmp_path):
    seeds.write_seeds(tmp_path / "seeds", PROGRAMS)
    targets = replay()
    assert len(targets) == 11
    for target in targets:
        files = sorted((tmp_path / "seeds" / target).iterdir())
        outcomes = replay(target, "--mutate", MUTATIONS, tmp_path / f"last.{target}", *files)
        assert len(outcomes) == MUTATIONS
        # Mutations that all passed, or all failed at one check, would try little.
        assert outcomes.count("ok") > MUTATIONS / 100, target
        assert len(set(outcomes)) > 3, target


@pytest.mark.parametrize("path", sorted(FINDINGS.glob("*/*")), ids=lambda path: path.name)
def test_a_finding_stays_mended(path):
    (outcome,) = replay(path.parent.name, path)
    assert OUTCOMES[f"{path.parent.name}/{path.name}"] in outcome
