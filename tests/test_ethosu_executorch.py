"""The Python package on Ethos-U targets, and under ExecuTorch's own packaging code."""

import importlib.util
import os
import subprocess
import sys

import pytest

from tests import harness
from tests.ethosu import vela
from tests.harness import CASES, ROOT, TIMEOUT_S, UPSCALERS, library_environment, missing
from tests.test_python import tosac

UPSCALER = UPSCALERS[0]
PACKAGER = "executorch.backends.arm.arm_vela"
DEFAULTS = {
    "u55": ("Ethos_U55_High_End_Embedded", "Shared_Sram"),
    "u65": ("Ethos_U65_High_End", "Dedicated_Sram_384KB"),
    "u85": ("Ethos_U85_SYS_DRAM_Mid", "Sram_Only"),
}


@pytest.fixture
def packager(monkeypatch):
    """ExecuTorch's module alone, as its package would import PyTorch."""
    path = ROOT / ".toolchain/older-exporter" / f"{PACKAGER.replace('.', '/')}.py"
    if not path.exists():
        missing("ExecuTorch, which ./dev test installs")
    spec = importlib.util.spec_from_file_location(PACKAGER, path)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, PACKAGER, module)
    spec.loader.exec_module(module)
    return module


def package(packager, model, *extra_flags, target="ethos-u55-128", **options):
    """With the flags of ExecuTorch's EthosUCompileSpec."""
    system, mode = DEFAULTS[target.split("-")[1]]
    flags = [f"--accelerator-config={target}", "--config=Arm/vela.ini", "--output-format=raw"]
    flags += [f"--system-config={system}", f"--memory-mode={mode}"]
    with tosac.executorch.replace_vela():
        result = packager.vela_compile(model.read_bytes(), [*extra_flags, *flags], **options)
    return result.processed_bytes


def our_bin(folder, model, *options):
    return harness.convert(model, folder / "model.bin", *options).read_bytes()


@pytest.mark.parametrize("target", vela.TARGETS + vela.U85_TARGETS)
@pytest.mark.parametrize(
    "case", ["upscaler_random_weights", "io_order_and_unused_input", "identity_only"]
)
def test_executorch_builds_our_bin_from_our_npz(tmp_path, packager, target, case):
    model = CASES / case / "model.tosa"
    system, mode = DEFAULTS[target.split("-")[1]]
    flags = (f"--target={target}", f"--system-config={system}", f"--memory-mode={mode}")
    assert package(packager, model, target=target) == our_bin(tmp_path, model, *flags)


@pytest.mark.parametrize(
    ("flags", "options", "default"),
    [
        ("--optimise Size", "--optimise=size", "--memory-mode=Shared_Sram"),
        ("--arena-cache-size=40000", "--arena-cache-size=40000", "--optimise=performance"),
    ],
)
def test_velas_flags_are_honoured(tmp_path, packager, flags, options, default):
    built = package(packager, UPSCALER, flags, "--verbose-operators", "", verbose=True)
    assert built == our_bin(tmp_path, UPSCALER, "--target=ethos-u55-128", options)
    assert built != our_bin(tmp_path, UPSCALER, "--target=ethos-u55-128", default)


@pytest.mark.parametrize(
    ("flag", "error", "words"),
    [
        ("--separate-io-regions", tosac.UnsupportedError, "--separate-io-regions"),
        ("--tensor-allocator Greedy", tosac.UnsupportedError, "--tensor-allocator"),
        ("--cop-format=COP2", tosac.UsageError, "COP2"),
        ("--optimise=Speed", tosac.UsageError, "no goal 'speed'"),
        ("--config=absent.ini", tosac.MalformedError, "absent.ini"),
        ("--arena-cache-size=16", tosac.UnsupportedError, "16"),
        ("other.tosa", tosac.UsageError, "left over"),
    ],
)
def test_a_failure_raises_rather_than_serve_an_earlier_file(tmp_path, packager, flag, error, words):
    package(packager, UPSCALER, intermediate_path=str(tmp_path))
    with pytest.raises(error, match=words):
        package(packager, UPSCALER, flag, intermediate_path=str(tmp_path))


def test_vela_is_absent_again_after_a_failure(packager):
    assert not packager.has_vela
    with pytest.raises(tosac.UnsupportedError, match="ethos-u55-64"):
        package(packager, UPSCALER, target="ethos-u55-64")
    assert not packager.has_vela


def test_an_installed_vela_still_works(tmp_path, packager):
    script = f"""
import sys, types
from pathlib import Path
import tosac
from ethosu.vela import vela

packager = sys.modules["{PACKAGER}"] = types.ModuleType("{PACKAGER}")
exec(Path(sys.argv[1]).read_text(), vars(packager))

def build(name):
    flags = ["--accelerator-config=ethos-u55-128", "--output-format=raw"]
    result = packager.vela_compile(Path(sys.argv[2]).read_bytes(), flags)
    Path(name).write_bytes(result.processed_bytes)

main = vela.main
with tosac.executorch.replace_vela():
    build("inside.bin")
    assert sys.modules["ethosu.vela.vela"].main is main
build("after.bin")
"""
    model = CASES / "linear_640_128/model.tosa"
    command = [vela.program("python"), "-c", script, packager.__file__, model]
    env = os.environ | library_environment() | {"PYTHONPATH": str(ROOT / "python")}
    subprocess.run(command, cwd=tmp_path, env=env, check=True, timeout=TIMEOUT_S)
    inside, after = (tmp_path / name for name in ("inside.bin", "after.bin"))
    assert inside.read_bytes() == our_bin(tmp_path, model, "--target=ethos-u55-128")
    assert after.read_bytes() != inside.read_bytes()
    assert harness.report("validate", model, after)["bit_exact"]


def test_python_converts_as_the_command_does(tmp_path):
    board = tmp_path / "board.ini"
    board.write_text("[Memory_Mode.Mine]\ninherit=Memory_Mode.Dedicated_Sram")
    options = {"system_config": "Ethos_U65_Mid_End", "memory_mode": "Mine", "optimise": "size"}
    options |= {"target": "ethos-u65-512", "arena_cache_size": 9000}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    flags += ["--config=Arm/vela.ini", f"--config={board}"]
    for name in ("model.bin", "model.npz"):
        data = tosac.convert(UPSCALER, tmp_path / name, config=["Arm/vela.ini", board], **options)
        assert data == harness.convert(UPSCALER, tmp_path / f"cli_{name}", *flags).read_bytes()
    assert tosac.convert(UPSCALER, target="ethos-u55-128", config="Arm/vela.ini")[:2] == b"PK"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format": "npz"}, "need an Ethos-U target"),
        ({"arena_cache_size": 0}, "need an Ethos-U target"),
        ({"target": "ethos-u55-128", "format": "vgf"}, "'npz' or 'bin'"),
        ({"target": "ethos-u55-128", "output": "model.vgf"}, "'npz' or 'bin'"),
        ({"target": "ethos-u55-128", "arena_cache_size": 2**64 + 10**6}, "cannot have"),
        ({"target": "gpu"}, "no target 'gpu'"),
    ],
)
def test_python_refuses_wrong_options(options, words):
    with pytest.raises(tosac.UsageError, match=words):
        tosac.convert(UPSCALER, **options)
