"""./dev check-packages: builds HEAD from nothing, in each of the ways that a user installs it."""

import argparse
import tempfile
from pathlib import Path

from tests.harness import ROOT
from tests.packages.user import User


def say(text):
    print(f"==> {text}", flush=True)


def pip_install(user, python, name, requirement):
    venv = user.folder / name
    user.shell(python, "-m", "venv", venv)
    user.shell(venv / "bin/pip", "install", requirement, timeout=None)
    return venv


def check_environment(user, venv):
    user.check_commands(venv)
    user.check_python(venv, venv / "bin/python")


def check(folder, python):
    user = User(folder / "user")
    # pip's clone is then as deep as ours, so that a compiler cache can serve the second build.
    user.env["TMPDIR"] = str(folder)
    clone, prefix = folder / "clone", folder / "prefix"
    user.shell("git", "clone", "--quiet", ROOT, clone)

    say("pip install git+file://..., which installs a toolchain and compiles")
    from_git = pip_install(user, python, "from-git", f"git+{clone.as_uri()}")
    check_environment(user, from_git)

    say("./dev wheel and ./dev install in a clone, which compiles again")
    (toolchain,) = user.folder.glob("cache/tosac/toolchain-*")
    (clone / ".toolchain").symlink_to(toolchain)
    user.shell(clone / "dev", "wheel", timeout=None)
    user.shell(clone / "dev", "install", prefix)
    (wheel,) = clone.glob("build/dist/*.whl")
    say(f"{wheel.name} is {wheel.stat().st_size / 1e6:.1f} MB")
    from_wheel = pip_install(user, python, "from-wheel", wheel)
    check_environment(user, from_wheel)

    say("The same, with the clone, the toolchain and the prefix moved")
    clone.rename(folder / "moved clone")
    toolchain.rename(folder / "moved toolchain")
    prefix = prefix.rename(folder / "moved prefix")
    check_environment(user, from_wheel)
    check_environment(user, from_git)
    user.check_commands(prefix)
    user.check_cmake_project(prefix)
    say("Each converted, ran and validated the upscaler")


def main():
    parser = argparse.ArgumentParser(prog="./dev check-packages", description=__doc__)
    parser.add_argument("--python", default="python3", help="makes the virtual environments")
    python = parser.parse_args().python
    with tempfile.TemporaryDirectory(prefix="tosac-packages-") as folder:
        check(Path(folder).resolve(), python)


if __name__ == "__main__":
    main()
