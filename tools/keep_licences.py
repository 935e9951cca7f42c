"""Copies the licences of a conda environment's packages: keep_licences.py ENV FOLDER

conda leaves most of them in its cache, which may be emptied before `cmake --install` needs them.
"""

import json
import shutil
import sys
from pathlib import Path


def keep_licences(env: Path, folder: Path) -> None:
    folder.mkdir()
    for record in env.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        cached = Path(package["link"]["source"]) / "info/licenses"
        if cached.is_dir():
            shutil.copytree(cached, folder / package["name"])


if __name__ == "__main__":
    keep_licences(Path(sys.argv[1]), Path(sys.argv[2]))
