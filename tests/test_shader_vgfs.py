"""Compute segments that are written by hand with Arm's VGF library, as no converter would."""

import importlib
import io

import numpy as np
import pytest

from tests import arm_sdk
from tests.harness import assert_identical, convert, package_dir, run
from tests.shader_models import buffers, glsl, random, tensors

BUFFER, TENSOR = 7, 1000460000
INT8, INT16, INT32 = 14, 75, 99
X = random("int32", (4,))


class Writer:
    def __init__(self, path):
        package_dir("vgf_lib")
        self.vgf = importlib.import_module("vgfpy")
        self.encoder = self.vgf.CreateEncoder(1)
        self.path = path

    def slots(self, resources):
        return [self.encoder.AddBindingSlot(*each) for each in resources.items()]

    def segment(self, code, inputs, outputs, groups=4):
        """`inputs` and `outputs` give a resource for each binding."""
        module = self.encoder.AddModule(
            self.vgf.ModuleType.Compute, "shader", "main", self.vgf.ShaderType.Glsl, code
        )
        sets = [self.encoder.AddDescriptorSetInfo(self.slots(outputs | inputs))]
        slots = self.slots(inputs), self.slots(outputs)
        self.encoder.AddSegmentInfo(module, "segment", sets, *slots, [], [groups, 1, 1])

    def assert_gives(self, source, target, expected):
        inputs, outputs = self.slots({0: source}), self.slots({1: target})
        self.encoder.AddModelSequenceInputsOutputs(inputs, ["x"], outputs, ["y"])
        self.encoder.Finish()
        with io.FileIO(self.path, "wb") as file:
            assert self.encoder.WriteTo(file)
        package_dir("scenario_runner")
        assert_identical(arm_sdk.run(self.path, [X]), [expected])
        for backend in ("compute", "data-graph"):
            assert_identical(run(self.path, [X], backend), [expected])
        again = convert(self.path, self.path.with_name("again.vgf"))
        assert_identical(run(again, [X], "compute"), [expected])


@pytest.fixture
def writer(tmp_path):
    return Writer(tmp_path / "model.vgf")


def test_buffers_are_bytes_whatever_their_aliases_are(writer):
    add = writer.encoder
    x = add.AddInputResource(BUFFER, INT32, [4], [])
    written = add.AddIntermediateResource(BUFFER, INT8, [16], [], 7)
    halves = add.AddIntermediateResource(TENSOR, INT16, [8], [], 7)
    words = add.AddIntermediateResource(BUFFER, INT32, [4], [], 7)
    y = add.AddOutputResource(BUFFER, INT32, [4], [])
    writer.segment(glsl(buffers("int", "a", "r"), "r[x] = a[x] * 70000;"), {0: x}, {1: written})
    code = glsl(
        tensors("int16_t", 1, "h")
        + "layout(binding = 1) buffer W { int w[]; }; layout(binding = 2) buffer R { int r[]; };",
        "int16_t high; tensorReadARM(h, uint[](x * 2 + 1), high); r[x] = w[x] + high;",
    )
    writer.segment(code, {0: halves, 1: words}, {2: y})
    writer.assert_gives(x, y, X * 70000 + (X * 70000 >> 16))


def test_two_shaders_write_half_an_output_each(writer):
    x = writer.encoder.AddInputResource(BUFFER, INT32, [4], [])
    y = writer.encoder.AddOutputResource(BUFFER, INT32, [8], [])
    for body in ("r[x] = a[x];", "r[x + 4] = -a[x];"):
        writer.segment(glsl(buffers("int", "a", "r"), body), {0: x}, {1: y})
    writer.assert_gives(x, y, np.concatenate([X, -X]))


def test_one_resource_is_read_and_written_through_two_bindings(writer):
    x = writer.encoder.AddInputResource(BUFFER, INT32, [4], [])
    y = writer.encoder.AddOutputResource(BUFFER, INT32, [4], [])
    code = glsl(buffers("int", "a", "r"), "r[x] = a[x] * 3;")
    writer.segment(code, {0: x}, {1: y})
    writer.segment(code, {0: y}, {1: y})
    writer.assert_gives(x, y, X * 9)
