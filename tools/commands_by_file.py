"""Rewrites a compile_commands.json to compile each file alone, without GCC's precompiled header."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def sources_of(file: Path) -> list[str]:
    if file.parent.name != "Unity":
        return [str(file)]
    return re.findall(r'^#include "(.*)"$', file.read_text(), re.MULTILINE)


def by_file(entry: dict[str, str]) -> Iterator[dict[str, Any]]:
    *words, _source = shlex.split(entry["command"])
    if "-Winvalid-pch" in words:
        start = words.index("-Winvalid-pch")
        end = words.index("-include", start) + 2
        del words[start:end]
    for source in sources_of(Path(entry["file"])):
        yield {"directory": entry["directory"], "file": source, "arguments": [*words, source]}


if __name__ == "__main__":
    entries = json.loads(Path(sys.argv[1]).read_text())
    json.dump([each for entry in entries for each in by_file(entry)], sys.stdout, indent=1)
