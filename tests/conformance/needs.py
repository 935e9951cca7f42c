"""MLIR's validator judges the profiles and extensions that `tosac inspect` names."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from tests import harness
from tests.conformance.case import Case

_NAMES = {"PRO-INT": "pro_int", "PRO-FP": "pro_fp"}


def _accepted(texts: list[str], needs: frozenset[str]) -> int:
    profiles = ",".join(_NAMES[name] for name in needs if name in _NAMES)
    extensions = ",".join(name[4:].lower() for name in needs if name not in _NAMES)
    target = f"profiles={profiles}" + (f" extensions={extensions}" if extensions else "")
    command = [
        str(Path(sys.executable).with_name("tosa-opt")),
        "--split-input-file",
        f"--tosa-attach-target={target}",
        "--tosa-validate=strict-op-spec-alignment",
    ]
    done = subprocess.run(command, input="\n// -----\n".join(texts), capture_output=True, text=True)
    return done.stdout.count("tosa.target_env = ")


def _can_be_judged(operator: str, types: str) -> bool:
    """MLIR checks only operators, and lacks TOSA 1.0.2's row for an int16 CONCAT."""
    return operator != "CONST" and (operator, types) != ("CONCAT", "int16")


def disagreements(cases: list[Case], folder: Path, step: int = 1) -> list[str]:
    """What it names must be enough, and no part of that may be spared."""
    groups = defaultdict(list)
    kinds = {(case.operator, case.types): case for case in cases if case.is_valid}
    for case in [case for kind, case in kinds.items() if _can_be_judged(*kind)][::step]:
        model = case.folder / "test.tosa"
        report = harness.report("inspect", model)
        text = harness.convert(model, folder / "model.mlir").read_text()
        groups[frozenset(report["profiles"] + report["extensions"])].append((case, text))
    found = []
    for needs, members in groups.items():
        enough = [needs] if needs & _NAMES.keys() else [needs | {name} for name in _NAMES]
        # Without its profile a model gets the other one, as the validator wants one.
        other = {"PRO-INT": {"PRO-FP"}, "PRO-FP": {"PRO-INT"}}
        short = [(enough[0] | other.get(name, set())) - {name} for name in needs]
        for given, expected in [(each, 1) for each in enough] + [(each, 0) for each in short]:
            if _accepted([text for _, text in members], given) == expected * len(members):
                continue
            found += [
                f"{case.operator} {case.types}: said {sorted(needs)}, tried {sorted(given)}"
                for case, text in members
                if _accepted([text], given) != expected
            ]
    return found
