"""A case is a folder in the layout of Arm's generator: test.tosa, desc.json and the inputs."""

import hashlib
import importlib.metadata
import importlib.util
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("TOSAC_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))


def arm_package() -> Path:
    spec = importlib.util.find_spec("tosa_tools")
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError("the conformance run needs the package tosa-tools")
    return Path(spec.submodule_search_locations[0])


@dataclass(frozen=True)
class Case:
    operator: str
    types: str  # Such as "int8 x int4 -> int32". Empty for an invalid graph.
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def is_valid(self) -> bool:
        return bool(self.types)

    def description(self) -> dict[str, Any]:
        contents: dict[str, Any] = json.loads((self.folder / "desc.json").read_text())
        return contents


def cached(folder: Path, source: str, generate: Callable[[Path], list[Case]]) -> list[Case]:
    """Generates into `folder`, unless the same source file and Arm's same tools already have."""
    stamp = hashlib.sha256(Path(source).read_bytes()).hexdigest()
    stamp += importlib.metadata.version("tosa-tools")
    index = folder / "index.json"
    if index.exists() and (kept := json.loads(index.read_text()))["stamp"] == stamp:
        return [Case(operator, types, folder / path) for operator, types, path in kept["cases"]]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    cases = generate(folder)
    rows = [(case.operator, case.types, str(case.folder.relative_to(folder))) for case in cases]
    index.write_text(json.dumps({"stamp": stamp, "cases": rows}))
    return cases
