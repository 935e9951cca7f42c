"""Runs Vela, which lives in an environment of its own."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.harness import ROOT, TIMEOUT_S, missing

# Finds Vela's streams in one of ExecuTorch's programs.
BLOCK_STREAM = re.compile(b"vela_bin_stream.*?vela_end_stream.{17}", re.DOTALL)
TARGETS = ("ethos-u55-128", "ethos-u55-256", "ethos-u65-256", "ethos-u65-512")
U85_TARGETS = tuple(f"ethos-u85-{macs}" for macs in (128, 256, 512, 1024, 2048))
# MLIA's profiles, which are tosac's defaults too: a system configuration and a memory mode.
_PROFILES = {
    **dict.fromkeys(TARGETS[:2], ("Ethos_U55_High_End_Embedded", "Shared_Sram")),
    **dict.fromkeys(TARGETS[2:], ("Ethos_U65_High_End", "Dedicated_Sram_384KB")),
    **{
        target: (f"Ethos_U85_SYS_DRAM_{speed}", "Dedicated_Sram_384KB")
        for target, speed in zip(U85_TARGETS, ("Low", "Mid", "Mid", "High", "High"), strict=True)
    },
}


class VelaError(Exception):
    """Vela refused a model or crashed. The text is the end of what it said."""


def program(name="vela"):
    """`program("python")` can import `ethosu`."""
    path = ROOT / ".toolchain/vela/bin" / name
    return path if path.exists() else missing("Vela, which ./dev test installs")


def run(model, output, target, *flags, system_config=None, memory_mode=None, config="Arm/vela.ini"):
    """Compiles a .tosa file to the raw .npz `output`, and returns what Vela printed."""
    default_system, default_mode = _PROFILES.get(target, _PROFILES[TARGETS[0]])
    with tempfile.TemporaryDirectory() as scratch:
        # Vela goes by the extension.
        source = shutil.copy(model, Path(scratch) / "model.tosa")
        command = [
            program(),
            f"--accelerator-config={target}",
            f"--config={config}",
            f"--system-config={system_config or default_system}",
            f"--memory-mode={memory_mode or default_mode}",
            "--output-format=raw",
            f"--output-dir={scratch}",
            *map(str, flags),
            source,
        ]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S
        )
        result = Path(scratch) / "model_vela.npz"
        if done.returncode != 0 or not result.exists():
            raise VelaError(f"exit code {done.returncode}: {(done.stdout + done.stderr)[-1000:]}")
        shutil.move(result, output)
    return done.stdout


def convert(model, output, target, *flags, **options):
    """As `run`, but returns `output`."""
    run(model, output, target, *flags, **options)
    return output
