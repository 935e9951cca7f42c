"""Compares the simulator, running a stream of Vela's, with a reference that runs the model."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests import harness
from tests.ethosu import vela
from tests.ethosu.tosa_builder import Builder
from tests.ethosu.u85_cases import BEYOND_VELA


@dataclass
class Model:
    path: Path
    inputs: list
    expected: np.ndarray
    flags: tuple = ()
    target: str | None = None

    @property
    def name(self):
        return self.path.parent.name

    def target_after(self, steps, targets):
        """As many steps as there are targets give each of them once."""
        chosen = self.target in targets
        first = targets.index(self.target) if chosen else zlib.crc32(self.name.encode())
        return targets[(first + steps) % len(targets)]


def covered_modes(name="covered_modes.txt"):
    lines = (harness.ROOT / "ethosu/simulator" / name).read_text().splitlines()
    return {line for line in lines if not line.startswith("#")}


def tosa_model(case, folder, seed=0):
    builder = Builder([seed, zlib.crc32(case.name.encode())])
    (folder / case.name).mkdir()
    path = builder.write(folder / case.name / "model.tosa", case.build(builder))
    (expected,) = harness.arm_reference(path, builder.arrays)
    return Model(path, builder.arrays, expected, case.flags, case.target)


def mobilenet(folder):
    (folder / "mobilenet").mkdir()
    path = Path(shutil.copy(harness.corpus("tosa/mobilenet_v2_int8.tosa"), folder / "mobilenet"))
    inputs = [harness.random_int8((1, 3, 224, 224))]
    return Model(path, inputs, *harness.arm_reference(path, inputs), target="ethos-u85-256")


def litert_models(folder, u85=False):
    """Vela compiles some of them only for a U85."""
    python = harness.ROOT / ".toolchain/litert/bin/python"
    if not python.exists():
        harness.missing("LiteRT, which ./dev test installs")
    command = [python, "-m", "tests.ethosu.litert_cases", folder / "litert"]
    subprocess.run(command, cwd=harness.ROOT, check=True, timeout=harness.TIMEOUT_S)
    return [
        Model(path, harness.load_all(path.parent, "input"), np.load(path.parent / "output_0.npy"))
        for path in sorted(folder.glob("litert/*/model.tflite"))
        if u85 or not path.parent.name.startswith("u85_")
    ]


@contextlib.contextmanager
def vela_compiler():
    """Gives a function from a model and a target to the path of Vela's .npz."""
    command = [vela.program("python"), "-P", Path(__file__).with_name("vela_server.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # Forking needs a process without threads.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command, **pipes, env=environment, text=True) as server:

        def compile_model(model, target):
            folder = model.path.parent / target
            folder.mkdir(exist_ok=True)
            options = [f"--accelerator-config={target}", f"--output-dir={folder}", *model.flags]
            request = [str(folder / "log"), "--output-format=raw", *options, str(model.path)]
            print(json.dumps(request), file=server.stdin, flush=True)
            stream = folder / f"{model.path.stem}_vela.npz"
            if server.stdout.readline() != "0\n" or not stream.exists():
                raise vela.VelaError((folder / "log").read_text(errors="replace")[-1000:])
            return stream

        yield compile_model


def modes_of(stream):
    payload = np.load(stream)["cmd_data"].tobytes()
    program = harness.BIN.parent / "tests/print_modes"
    done = subprocess.run([program], input=payload, capture_output=True, timeout=harness.TIMEOUT_S)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.decode().splitlines())


def simulate(stream, inputs):
    """The static checks come first. The outputs are flat, and signed whatever the model says."""
    signed = [array.view(f"i{array.itemsize}") for array in inputs]
    with tempfile.TemporaryDirectory() as scratch:
        files = [f"--input={path}" for path in harness.save_all(Path(scratch), signed)]
        harness.tosac("run", stream, *files, "--output-dir", scratch)
        return [array.flatten() for array in harness.load_all(Path(scratch), "output")]


def count_differences(stream, model):
    (actual,) = simulate(stream, model.inputs)
    return np.count_nonzero(actual.view(model.expected.dtype) != model.expected.flatten())


def prove_each(models, steps=0, targets=vela.TARGETS):
    """Requires each model's stream to be exact, and returns the modes of each."""
    modes, failures = [], []
    with vela_compiler() as compile_model:
        for model in models:
            target = model.target_after(steps, targets)
            if (model.name, target) in BEYOND_VELA:
                continue
            stream = compile_model(model, target)
            modes.append(modes_of(stream))
            try:
                assert len(np.unique(model.expected)) > 15, "a result this uniform proves little"
                assert count_differences(stream, model) == 0
            except AssertionError as error:
                failures.append(f"{model.name} on {target}: {error}")
    assert not failures, "\n".join(failures)
    return modes


def prove(models, steps=0, targets=vela.TARGETS):
    """As `prove_each`, but returns the modes of them all."""
    return set().union(*prove_each(models, steps, targets))
