"""Keeps what is slow to make, such as a peer's compiled model, in build/bench/cache."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from bench.locations import BUILD

FOLDER = BUILD / "bench/cache"


def cached(name: str, sources: Iterable[Path], make: Callable[[Path], None]) -> Path:
    """The folder that `make` filled, now or when the sources last had these contents."""
    digest = hashlib.sha256()
    for source in sources:
        digest.update(hashlib.sha256(source.read_bytes()).digest())
    parent = FOLDER / name
    folder = parent / digest.hexdigest()[:16]
    if not folder.exists():
        shutil.rmtree(parent, ignore_errors=True)
        parent.mkdir(parents=True)
        # An interrupted entry must not look like a finished one.
        partial = Path(tempfile.mkdtemp(dir=parent))
        make(partial)
        partial.rename(folder)
    return folder
