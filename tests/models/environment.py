"""Starts the exporter, in which an unmodified ExecuTorch finds tosac's model-converter."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.conformance.case import BUILD
from tests.models.catalogue import FOLDER, Model, Route

CONVERTER = BUILD / "bin/model-converter"
_ROOT = Path(__file__).resolve().parents[2]
_EXPORTER = _ROOT / ".toolchain/exporter"
_OLDER_EXECUTORCH = _ROOT / ".toolchain/older-exporter"


def _python_with_converter() -> Path:
    """An environment of its own, so that the toolchain stays as it was installed."""
    prefix = FOLDER / "environment"
    packages = Path(sysconfig.get_path("purelib")).relative_to(sys.prefix)
    venv.create(prefix, clear=True, symlinks=True)
    (prefix / packages / "exporter.pth").write_text(f"{_EXPORTER / packages}\n")
    shutil.copy(CONVERTER, prefix / "bin")
    return prefix / "bin/python"


def _export(route: Route, names: list[str]) -> bool:
    python = _python_with_converter() if route == "pte" else _EXPORTER / "bin/python"
    env = dict(os.environ)
    if route == "pte_by_path":
        env |= {"MODEL_CONVERTER_PATH": str(CONVERTER), "PYTHONPATH": str(_OLDER_EXECUTORCH)}
    if route == "ethos_u":
        env |= {
            "TOSAC_LIBRARY": str(BUILD / "lib/libtosac.so"),
            "PYTHONPATH": str(_ROOT / "python"),
        }
    command = [str(python), "-m", "tests.models.export", *names]
    return subprocess.run(command, cwd=_ROOT, env=env, stdout=sys.stderr).returncode == 0


def export(models: list[Model]) -> bool:
    return all(
        _export(route, [model.name for model in models if model.route == route])
        for route in dict.fromkeys(model.route for model in models)
    )
