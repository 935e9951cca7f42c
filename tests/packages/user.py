"""A user's folder and shell, and what they do there with the upscaler."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np

from tests.harness import (
    LAVAPIPE,
    ROOT,
    TIMEOUT_S,
    TOOLCHAIN,
    arm_reference,
    assert_identical,
    random_int8,
)
from tests.shader_models import Builder, glsl, tensors

UPSCALER = ROOT / "samples/upscaler/models/upscaler_qat.tosa"
# This checkout's Vulkan stands in for a GPU's. Its driver has its own libstdc++, LLVM and zlib.
USERS_DRIVER = {"VK_ADD_DRIVER_FILES": str(LAVAPIPE)}
SCRIPT = """
import numpy as np, tosac
tosac.convert("model.tosa", "python.vgf")
np.save("python.npy", tosac.run("python.vgf", np.load("input.npy"), cache=False)[0])
report = tosac.validate("model.tosa", "python.vgf")
assert report.passed and report.bit_exact and report.backend == "compute", report
"""
# What the packages may expect of the system.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s))\.so\.\d")
# A line of LD_DEBUG. A program holds glibc's `stderr` and the like, so those do not count.
BINDING = re.compile(
    r"binding file (.+?) \[0\] to (.+?) \[0\]: \w+ symbol `(?!tosac_|\S+ \[GLIBC_)"
)


def users_environment():
    """This one, less the toolchain and whatever points at libraries."""
    path = os.environ["PATH"].split(os.pathsep)
    toolchain = (ROOT / ".toolchain").resolve()
    ours = ("PYTHON", "LD_", "VK_", "TOSAC_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    path = [folder for folder in path if not Path(folder).resolve().is_relative_to(toolchain)]
    return {**env, "PATH": os.pathsep.join(path)}


def save_shader_model(folder):
    """Its GLSL makes the converter load glslang, which the upscaler does not."""
    folder.mkdir()
    build = Builder(folder)
    x = build.input(np.int32([0]))
    body = "int v; tensorReadARM(a, uint[](x), v); tensorWriteARM(b, uint[](x), v);"
    build.save(build.shader(glsl(tensors("int", 1, "a", "b"), body), [x], [build.like(x)]))


class User:
    def __init__(self, folder):
        self.folder = folder
        self.env = {**users_environment(), "XDG_CACHE_HOME": str(folder / "cache")}
        folder.mkdir()
        shutil.copy(UPSCALER, folder / "model.tosa")
        self.input = random_int8((1, 16, 16, 3))
        np.save(folder / "input.npy", self.input)
        self.expected = arm_reference(UPSCALER, [self.input])
        save_shader_model(folder / "shader")

    def shell(self, *command, status=0, timeout=TIMEOUT_S, **env):
        options = {"cwd": self.folder, "env": {**self.env, **env}, "timeout": timeout}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, f"{command}:\n{done.stdout}{done.stderr}"
        return done.stdout if status == 0 else done.stderr

    def remove_outputs(self):
        """So that no check can pass on the files of an earlier one."""
        for pattern in ("*.vgf", "*.raw", "python.npy", "out/*"):
            for path in self.folder.glob(pattern):
                path.unlink()

    def isolated(self, prefix, *command, **env):
        """Runs the command, and returns its output and the files that it loaded.

        No symbol may be bound between the prefix's libraries and others, but for glibc's and the
        C API, so neither can break the other.
        """
        log = self.folder / "bindings"
        shutil.rmtree(log, ignore_errors=True)
        log.mkdir()
        output = self.shell(*command, LD_DEBUG="bindings", LD_DEBUG_OUTPUT=f"{log}/log", **env)
        pairs = {pair for path in log.iterdir() for pair in BINDING.findall(path.read_text())}
        loaded = {name: Path(name).resolve() for pair in pairs for name in pair}
        ours = {
            name
            for name, path in loaded.items()
            if path.is_relative_to(prefix) and ("tosac" in path.name or "converter" in path.name)
        }
        assert ours
        for user, owner in pairs:
            if not SYSTEM.fullmatch(loaded[owner].name):
                assert (user in ours) == (owner in ours), f"{user} uses a symbol of {owner}"
        return output, {path.name for path in loaded.values()}

    def check_commands(self, prefix, converter="model-converter", **env):
        """Returns the names of the libraries that a run loads."""
        self.remove_outputs()
        tosac = prefix / "bin/tosac"
        self.shell(tosac, "convert", "model.tosa", "-o", "command.vgf")
        run = ["run", "command.vgf", "--input", "input.npy", "--output-dir", "out", "--no-cache"]
        _, loaded = self.isolated(prefix, tosac, *run, **env)
        assert_identical([np.load(self.folder / "out/output_0.npy")], self.expected)
        assert "tosac" in self.shell(prefix / "bin" / converter, "--version")
        self.shell(prefix / "bin" / converter, "-i", "model.tosa", "-o", "drop-in.vgf")
        for artifact in ("command.vgf", "drop-in.vgf"):
            report = json.loads(
                self.shell(tosac, "validate", "model.tosa", artifact, "--json", **env)
            )
            assert (report["passed"], report["bit_exact"]) == (True, True)
            assert report["backend"] == "compute"
        shader = ["-i", "shader/model.tosa", "-o", "shader.vgf"]
        _, compiler = self.isolated(prefix, prefix / "bin" / converter, *shader)
        assert any(name.startswith("tosac-libglslang.so") for name in compiler)
        return loaded

    def check_python(self, prefix, python, **env):
        self.remove_outputs()
        self.isolated(prefix, python, "-c", SCRIPT, **env)
        assert_identical([np.load(self.folder / "python.npy")], self.expected)

    def check_cmake_project(self, prefix):
        """With the system's own compiler, and its CMake if it has one."""
        self.remove_outputs()
        project = self.folder / "project"
        shutil.rmtree(project, ignore_errors=True)
        shutil.copytree(Path(__file__).with_name("consumer"), project)
        tools = {"PATH": self.env["PATH"] + os.pathsep + str(TOOLCHAIN / "bin")}
        options = ["-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"]
        options += [f"-DVulkan_INCLUDE_DIR={TOOLCHAIN}/include"]
        options += [f"-DVulkan_LIBRARY={TOOLCHAIN}/lib/libvulkan.so"]
        self.shell("cmake", "-S", project, "-B", project / "build", *options, **tools)
        self.shell("cmake", "--build", project / "build", **tools)
        self.input.tofile(self.folder / "input.raw")
        program = project / "build/consumer"
        output, _ = self.isolated(prefix, program, "model.tosa", "input.raw", "output.raw")
        assert output == "passed 1, back end 1\n"
        assert (self.folder / "output.raw").read_bytes() == self.expected[0].tobytes()
        assert "absent.tosa" in self.shell(program, "absent.tosa", "a", "b", status=1)

        program = project / "build/embedded"
        self.isolated(prefix, program, "model.tosa", "input.raw", "embedded.raw", **USERS_DRIVER)
        assert (self.folder / "embedded.raw").read_bytes() == self.expected[0].tobytes()
