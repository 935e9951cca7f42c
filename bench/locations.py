"""Where the programs and the cached files are."""

import importlib.util
import os
from pathlib import Path

from bench.process import BenchError, Command, Environment

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TOSAC_BUILD_DIR", ROOT / "build")).resolve()
TOSAC = BUILD / "bin/tosac"
TOOLCHAIN = ROOT / ".toolchain"
PEERS = TOOLCHAIN / "peers/bin"
PEERS_PINS = ROOT / "third_party/bench-requirements.txt"
CORPUS = ROOT.parent / "shared/corpus"


def package_file(package: str, path: str) -> Path:
    """A file inside one of Arm's packages."""
    spec = importlib.util.find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        raise BenchError(f"the package {package} is not installed")
    return Path(spec.submodule_search_locations[0]) / path


def peers_module(name: str) -> tuple[Command, Environment]:
    """How to run a module of this checkout with the peers' packages."""
    return [PEERS / "python", "-P", "-m", name], {"PYTHONPATH": str(ROOT)}
