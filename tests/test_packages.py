"""The installed package and the wheel, made from this build. ./dev check-packages starts afresh."""

import re
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.harness import BIN, ROOT, TOOLCHAIN, judge
from tests.packages.user import USERS_DRIVER, User


@pytest.fixture
def user(tmp_path):
    if (ROOT / "build/bin").resolve() != BIN:
        pytest.skip("needs the build of ./dev, whose libraries are bundled")
    yield User(tmp_path / "user")
    shutil.rmtree(tmp_path)  # pytest would keep a quarter of a gigabyte for each run.


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_the_installed_package_works_after_a_move(user, tmp_path):
    first = tmp_path / "first"
    judge("cmake", "--install", BIN.parent, "--prefix", first)
    manifest = (BIN.parent / "install_manifest.txt").read_text().splitlines()
    assert set(map(Path, manifest)) == set(files_under(first))
    prefix = first.rename(tmp_path / "the prefix")

    for path in files_under(prefix):
        content = path.read_bytes()
        assert bytes(TOOLCHAIN.resolve()) not in content and bytes(first) not in content, path
    headers = {path.name for path in (ROOT / "include/tosac").iterdir()}
    assert {path.name for path in (prefix / "include/tosac").iterdir()} == headers
    licences = prefix / "share/licenses/tosac"
    assert "LLVM Exceptions" in next(licences.glob("libllvm*/llvm/LICENSE.TXT")).read_text()

    user.check_cmake_project(prefix)
    loaded = user.check_commands(prefix, **USERS_DRIVER)
    assert "libvulkan_lvp.so" in loaded and "tosac-libvulkan_lvp.so" not in loaded


def newest_glibc_needed(files):
    readelf = next(TOOLCHAIN.glob("bin/*-conda-linux-gnu-readelf")).name
    versions = re.findall(r"GLIBC_(\d+)\.(\d+)", judge(readelf, "--version-info", *files))
    return max((int(major), int(minor)) for major, minor in versions)


def test_the_wheel_without_the_software_driver(user, tmp_path):
    options = ["--wheel-dir", tmp_path, "-C", "cmake.define.TOSAC_SOFTWARE_DRIVER=OFF"]
    user.shell(ROOT / "dev", "wheel", *options)
    (wheel,) = tmp_path.glob("*.whl")
    names = "\n".join(zipfile.ZipFile(wheel).namelist())
    assert "tosac/py.typed" in names and "LLVM" not in names
    for licence in (
        "LICENSE",
        "glslang/LICENSE.txt",
        "libstdcxx/COPYING3",
        "tomlplusplus/LICENSE",
        "volk/LICENSE",
    ):
        assert f".dist-info/licenses/{licence}" in names

    # NumPy is borrowed, so that the test needs no network.
    borrowed = tmp_path / "borrowed"
    borrowed.mkdir()
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (borrowed / folder.name).symlink_to(folder)
    venv, target = tmp_path / "the venv", tmp_path / "target"
    python, pip = venv / "bin/python", [sys.executable, "-m", "pip"]
    user.shell(sys.executable, "-m", "venv", "--without-pip", venv)
    user.shell(*pip, "--python", python, "install", "--no-deps", wheel)
    user.shell(*pip, "install", "--no-deps", "--target", target, wheel)

    assert (venv / "bin/model-converter").read_bytes().startswith(b"\x7fELF")
    tag = re.search(r"-py3-none-manylinux_(\d+)_(\d+)_", wheel.name)
    binaries = [*venv.glob("bin/tosac*"), *files_under(venv / "libexec")]
    assert newest_glibc_needed(binaries) <= (int(tag[1]), int(tag[2]))

    user.check_commands(venv, **USERS_DRIVER)
    user.check_python(venv, python, PYTHONPATH=str(borrowed), **USERS_DRIVER)
    user.check_commands(target, "tosac-model-converter", **USERS_DRIVER)
    user.check_python(target, python, PYTHONPATH=f"{target}:{borrowed}", **USERS_DRIVER)
