"""No program writes over a file that it reads, or one output over another, however it is spelt."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.faults.injection import contents
from tests.harness import BIN, TIMEOUT_S, UPSCALERS, random_int8, tosac
from tests.programs import write_program
from tests.shader_models import Builder, buffer, buffers, glsl
from tests.test_python import tosac as package

PROFILE = """target_type = "ethos-u55"
[config]
mac = 128
config = "board.ini"
system_config = "Board"
memory_mode = "Plain"
"""


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    picture = random_int8((1, 16, 16, 3))
    build = Builder(folder)
    x = build.input(np.int32([1]))
    build.save(build.shader(None, [buffer(x)], [buffer(build.like(x))])).rename(folder / "s.tosa")
    (folder / "s.comp").write_text(glsl(buffers("int", "a", "b"), "b[x] = a[x];"))
    shutil.copy(UPSCALERS[0], folder / "m.tosa")
    write_program(folder / "p.pte", UPSCALERS[0].read_bytes())
    shutil.copy(UPSCALERS[0].with_suffix(".json"), folder / "m.json")
    np.savez(folder / "x.npz", first=picture, second=picture)
    Image.fromarray(picture[0].view(np.uint8)).save(folder / "x.png")
    (folder / "boards").mkdir()
    (folder / "boards/board.toml").write_text(PROFILE)
    (folder / "boards/board.ini").write_text("[System_Config.Board]\n[Memory_Mode.Plain]\n")
    os.link(folder / "m.tosa", folder / "hard")
    (folder / "soft").symlink_to("m.tosa")
    (folder / "here").symlink_to(".")
    (folder / "ahead").symlink_to("a.png")
    (folder / "output_0.npy").symlink_to("x.npz")
    return folder


@pytest.fixture
def folder(originals, monkeypatch):
    before = contents(originals), set(os.listdir(originals))
    monkeypatch.chdir(originals)
    yield originals
    assert (contents(originals), set(os.listdir(originals))) == before


def refused(line):
    program, *arguments = line.split()
    done = subprocess.run(
        [BIN / program, *arguments], capture_output=True, text=True, timeout=TIMEOUT_S
    )
    return done.returncode, done.stderr


@pytest.mark.parametrize("output", ["./m.tosa", "soft", "hard", "here/m.tosa", "boards/../m.tosa"])
def test_any_spelling_of_the_model(folder, output):
    for line in ("tosac convert m.tosa", "model-converter -i m.tosa", "upscaler --model m.tosa"):
        status, message = refused(f"{line} -o {output}")
        assert status == 2 and "input" in message
    with pytest.raises(package.UsageError, match="overwritten"):
        package.convert("m.tosa", output)


@pytest.mark.parametrize("output", ["absent/../m.tosa", "m.tosa/", "m.tosa/.", "m.json/../m.tosa"])
def test_a_path_that_only_looks_like_the_models(folder, output):
    for line in ("tosac convert m.tosa", "model-converter -i m.tosa"):
        status, message = refused(f"{line} -o {output}")
        assert status == 5 and f"{output}: cannot write" in message
    assert refused(f"upscaler x.png --backend reference --model m.tosa -o {output}")[0] in (2, 5)
    with pytest.raises(package.UsageError, match="overwritten"):
        package.convert("m.tosa", output)


@pytest.mark.parametrize(
    "line",
    [
        "tosac convert p.pte#0 -o p.pte",
        "tosac convert s.tosa --shader 0=s.comp -o s.comp",
        "tosac convert m.tosa --target boards/board.toml --format bin -o boards/board.toml",
        "tosac convert m.tosa --target boards/board.toml --format bin -o boards/board.ini",
        "tosac inspect m.tosa --target boards/board.toml --dot boards/board.ini",
        "tosac inspect s.tosa --shader s.comp --dot s.comp",
        "tosac inspect p.pte --extract new/folder --dot new/../p.pte",
        "tosac diff m.tosa p.pte#0 --html p.pte",
        "tosac diff m.tosa m.tosa --input x.npz#first --dot x.npz",
        "tosac run m.tosa --backend reference --input x.npz#first --output-dir .",
        "tosac run m.tosa --backend reference --input x.npz#first --output-dir new/..",
        "tosac bench m.tosa --backend reference --input x.npz#first --output-dir here",
        "upscaler x.png -o absent/../x.png",
        "upscaler x.png --model m.tosa -o a.png --side-by-side m.json",
    ],
)
def test_every_kind_of_input(folder, line):
    status, message = refused(line)
    assert status == 2 and ("is an input" in message or "overwrite the input" in message), message


@pytest.mark.parametrize(
    ("output", "options"),
    [
        ("boards/board.toml", {"target": "boards/board.toml"}),
        ("boards/board.ini", {"target": "boards/board.toml"}),
        (
            "boards/board.ini",
            {"target": "ethos-u55-128", "config": ["Arm/vela.ini", "here/boards/board.ini"]},
        ),
    ],
)
def test_the_options_files_in_python(folder, output, options):
    with pytest.raises(package.UsageError, match="overwritten"):
        package.convert("m.tosa", output, format="bin", **options)


@pytest.mark.parametrize("other", ["./a.png", "here/a.png", "ahead"])
def test_two_outputs_that_are_one_file(folder, other):
    for line, words in [
        (f"tosac inspect m.tosa --html a.png --dot {other}", "are one file"),
        (f"upscaler x.png -o a.png --side-by-side {other}", "the same file"),
        (f"engine -o a.png --rendered {other}", "the same file"),
    ]:
        status, message = refused(line)
        assert status == 2 and words in message


def test_an_output_keeps_its_link_and_its_permissions(tmp_path):
    (tmp_path / "link").symlink_to("ahead")
    for write in (
        lambda: tosac("convert", UPSCALERS[0], "-o", tmp_path / "link"),
        lambda: package.convert(UPSCALERS[0], tmp_path / "link"),
    ):
        write()
        (tmp_path / "ahead").chmod(0o604)
        write()
        assert (tmp_path / "link").is_symlink()
        assert (tmp_path / "ahead").stat().st_mode & 0o777 == 0o604
        (tmp_path / "ahead").unlink()
