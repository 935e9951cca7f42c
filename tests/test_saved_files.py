"""Text as editors save it, and paths as people name them: the clean file's result, or the cause."""

import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.harness import (
    BIN,
    CASES,
    UPSCALERS,
    assert_identical,
    convert,
    load_all,
    model_converter,
    package_dir,
    refusal,
    report,
    tosac,
)
from tests.shader_models import Builder, buffer, buffers, glsl
from tests.test_python import tosac as package

CASE = CASES / "conv_padding_and_zero_points"
MODEL = CASE / "model.tosa"
PROFILE = """# Für das Board
target_type = "ethos-u65"
[config]
mac = 512
system_config = "Ethos_U65_High_End"
memory_mode = "Shared_Sram"
"""
INI = """; Für das Board
[System_Config.Board]
inherit=System_Config.Ethos_U65_High_End
axi1_port=OffChipFlash
[Memory_Mode.Shared_Sram]
arena_cache_size=99000
"""
SHADER = glsl(buffers("int", "a", "b"), "b[x] = \\\n a[x] + 1; // Für alle")
SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "Notepad": lambda text: text.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
}


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    """For each kind of file, a clean one's text and the arguments of a conversion that reads it."""
    folder = tmp_path_factory.mktemp("kinds")
    build = Builder(folder)
    x = build.input(np.int32([1]))
    shaded = build.save(build.shader(None, [buffer(x)], [buffer(build.like(x))]))
    npu = [MODEL, "--format=bin", "--target"]
    board = ["ethos-u65-256", "--system-config=Board", "--memory-mode=Shared_Sram"]
    return {
        "toml": (PROFILE, npu),
        "ini": (INI, [*npu, *board, "--config=Arm/vela.ini", "--config"]),
        "mlir": (convert(MODEL, folder / "m.mlir").read_text(), []),
        "json": (convert(MODEL, folder / "m.json").read_text(), []),
        "comp": (SHADER, [shaded, "--shader"]),
    }


@pytest.fixture(params=["toml", "ini", "mlir", "json", "comp"])
def kind(request, kinds, tmp_path):
    text, arguments = kinds[request.param]
    path = tmp_path / f"FILE.{request.param.upper()}"
    return text, path, ["convert", "-o", tmp_path / "out", *arguments, path]


def result(path, arguments, data):
    path.write_bytes(data)
    done = tosac(*arguments, "--json")
    return done.stdout, done.stderr, (path.parent / "out").read_bytes()


def test_windows_text_gives_the_same_result(kind):
    text, path, arguments = kind
    expected = result(path, arguments, text.encode())
    for name, save in SAVED.items():
        assert result(path, arguments, save(text)) == expected, name


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_is_named(kind, encoding):
    text, path, arguments = kind
    path.write_bytes(f"\ufeff{text}".encode(encoding))
    error = refusal(3, *arguments)
    assert path.name in error and "this is UTF-16 text" in error and "save it as UTF-8" in error
    path.write_bytes(text.encode(encoding))
    assert "UTF-8" in refusal(3, *arguments)


@pytest.mark.parametrize("kind", ["toml", "ini"], indirect=True)
def test_settings_in_any_letter_case(kind):
    text, path, arguments = kind
    # The report spells a section as its file does.
    expected, *rest = result(path, arguments, text.encode())
    for other in (text.upper(), text.lower()):
        printed, *others = result(path, arguments, other.encode())
        assert (printed.lower(), others) == (expected.lower(), rest)


def test_a_target_in_any_letter_case(tmp_path):
    options = ["--target=Ethos-U55-128", "--memory-mode=SRAM_ONLY"]
    converted = report("convert", MODEL, "-o", tmp_path / "M.NPZ", *options)
    assert (converted["target"], converted["memory_mode"]) == ("ethos-u55-128", "Sram_Only")


def test_the_converters_schema(tmp_path):
    text = (package_dir("tosa_tools") / "bin/tosa.fbs").read_text()
    options = ["-i", MODEL, "--tosa-flatbuffer", "--tosa-flatbuffer-schema", tmp_path / "tosa.fbs"]
    (tmp_path / "tosa.fbs").write_bytes(SAVED["Notepad"](text))
    assert b'"CONV2D"' in model_converter(*options).stdout
    (tmp_path / "tosa.fbs").write_bytes(text.encode("utf-16"))
    assert "tosa.fbs: this is UTF-16" in model_converter(*options, status=3).stderr


@pytest.mark.parametrize(
    "name", ["Mes modèles (été) 模型", "e\u0301 a=b#1, 'c' 50% {}", "caf\udce9"]
)
def test_paths_with_spaces_and_accents(tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    model = shutil.copy(MODEL, folder / f"{name}.tosa")
    [x] = load_all(CASE, "input")
    np.savez(folder / f"{name}.npz", x)
    (folder / f"{name}.ini").write_text("[System_Config.Board]\n[Memory_Mode.Plain]")
    settings = 'target="ethos-u55"\nmac=128\nsystem_config="Board"\nmemory_mode="Plain"'
    (folder / f"{name}.toml").write_text(settings)
    board = ["--config", folder / f"{name}.ini"]
    vgf = folder / f"{name}.vgf"

    assert report("convert", model, "-o", vgf)["size_bytes"] == vgf.stat().st_size
    places = ["--output-dir", folder / name, "--cache-dir", folder / "cache"]
    report("run", vgf, "--input", folder / f"{name}.npz", *places)
    assert_identical(load_all(folder / name, "output"), load_all(CASE, "output"))
    assert any((folder / "cache").rglob("*.entry"))
    checked = report("check", model, "-t", folder / f"{name}.toml", *board)
    assert checked["results"][0]["status"] == "ok"
    report("inspect", model, "--html", folder / f"{name}.html")
    assert "CONV2D" in (folder / f"{name}.html").read_text()
    model_converter("-i", model, "-o", folder / f"{name}.other")
    assert package.convert(model, folder / f"{name}.own") == vgf.read_bytes()
    assert package.load(folder / f"{name}.other").inputs[0].shape == x.shape

    Image.new("RGB", (2, 3)).save(folder / f"{name}.png")
    shutil.copy(UPSCALERS[0], model)
    scales = UPSCALERS[0].with_suffix(".json").read_text()
    model.with_suffix(".json").write_bytes(SAVED["Notepad"](scales))
    upscale = [BIN / "upscaler", folder / f"{name}.png", "--model", model, "--backend=reference"]
    subprocess.run([*upscale, "-o", folder / f"{name} 2.PNG"], check=True, capture_output=True)
    assert Image.open(folder / f"{name} 2.PNG").size == (4, 6)


def test_an_unknown_file_is_told_every_format(tmp_path):
    (tmp_path / "m").write_bytes(bytes(100))
    error = refusal(3, "inspect", tmp_path / "m")
    assert all(
        name in error for name in ("flatbuffer", "VGF", "JSON", "MLIR", ".pte", ".npz", ".bin")
    )
