"""./dev check-manual: tries the examples of the README and the manual, as a new user would."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from tests.harness import BIN, LAVAPIPE, ROOT, TOOLCHAIN
from tests.manual import files
from tests.manual.examples import Failure, Reader, imitate_checkout, new_users_environment
from tests.manual.pages import all_pages

WITH_A_SHADER = {"docs/custom-shaders.md", "docs/python.md"}
ARMS_TOOLS = [ROOT / ".toolchain" / part / "bin" for part in ("judges", "vela", "mlia-peer")]


def prepare(page, folder, usual):
    """Gives the page's reader what its text assumes."""
    imitate_checkout(folder)
    env = new_users_environment(folder)
    if page.name == "README.md":
        return env
    shutil.copytree(usual, folder, dirs_exist_ok=True)
    before, after = [BIN], []
    env |= {"PYTHONPATH": ROOT / "python", "TOSAC_LIBRARY": BIN.parent / "lib/libtosac.so"}
    if page.name in WITH_A_SHADER:
        files.write_shader_model(folder)
    if page.name == "docs/building.md":
        after = [TOOLCHAIN / "bin"]  # For CMake, where the system has none.
        env["CC"] = next(TOOLCHAIN.glob("bin/*-conda-linux-gnu-gcc"))
    if page.name == "docs/from-arm.md":
        after = ARMS_TOOLS
        env["VK_ADD_DRIVER_FILES"] = LAVAPIPE
        env["HOME"] = folder  # MLIA keeps its state there.
        env["LD_LIBRARY_PATH"] = TOOLCHAIN / "lib"
    env["PATH"] = ":".join(map(str, [*before, env["PATH"], *after]))
    return env


def check(pages, scratch):
    """Returns how many blocks were tried, and how many of those failed."""
    usual = scratch / "files"
    usual.mkdir()
    files.write_usual(usual)
    tried = failed = 0
    for page in pages:
        print(page.name, flush=True)
        folder = scratch / "reader"
        folder.mkdir()
        reader = Reader(folder, prepare(page, folder, usual))
        for block in page.blocks():
            try:
                tried += reader.follow(block)
            except Failure as failure:
                print(f"FAILED {page.name}:{block.line}: {failure}", flush=True)
                tried, failed = tried + 1, failed + 1
        shutil.rmtree(folder)
    return tried, failed


def main():
    parser = argparse.ArgumentParser(prog="./dev check-manual", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PAGE", help="part of its path; or else all")
    names = parser.parse_args().names or [""]
    pages = [p for p in all_pages() if any(name in p.name for name in names) and any(p.blocks())]
    if not pages:
        parser.error("no page with examples has such a name")
    with tempfile.TemporaryDirectory(prefix="tosac-manual-") as scratch:
        tried, failed = check(pages, Path(scratch))
    print(f"{tried - failed} of {tried} examples work")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
